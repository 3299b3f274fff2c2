"""hf:// sources, from a stand-in for the Hub that its official client reads too."""

import hashlib
import re
from contextlib import closing
from urllib.parse import unquote

import pytest
from clients import run_client
from deltalake import write_deltalake
from fault_proxy import Proxy, one_in_five
from mount.mounts import wait_until
from pyarrow import table
from servers import StandIn, free_port, ranged
from small_tables import csv_of, parquet_of

TOKEN = "hf_not-to-be-shown"
PAGE = 3
SOURCE = "hf://datasets/me/set"


def blob_id(data):
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data)).hexdigest()


class Blobs(StandIn):
    """Where the Hub redirects to for the bytes of large files."""

    def __init__(self):
        super().__init__()
        self.blobs = {}

    def answer(self, asked):
        return ranged(asked, self.blobs[asked.path[1:]], {"ETag": f'"stored-{asked.path[1:]}"'})


class Hub(StandIn):
    def __init__(self, blobs):
        super().__init__()
        self.blobs = blobs
        self.commits, self.branches = {}, {}
        self.is_private = False

    def commit(self, files, branch="main"):
        sha = hashlib.sha1(b"%d" % len(self.commits)).hexdigest()
        self.blobs.blobs.update({blob_id(data): data for data in files.values()})
        self.commits[sha] = files
        self.branches[branch] = sha
        return sha

    def answer(self, asked):
        def error(status, code):
            return status, {"error": f"{code} for {asked.headers.get('authorization')}"}, {"X-Error-Code": code}

        sent = asked.headers.get("authorization")
        if sent not in (None, f"Bearer {TOKEN}"):
            return 401, {"error": f"Invalid credentials: {sent}"}
        asks = re.fullmatch(r"(?:/api)?/datasets/me/set(?:/(revision|tree|resolve)/([^/]+)/?(.*))?", asked.path)
        if not asks or (self.is_private and not sent):
            return error(404 if sent else 401, "RepoNotFound")
        action, revision, path = asks[1], unquote(asks[2] or "main"), unquote(asks[3] or "")
        sha = self.branches.get(revision, revision)
        if sha not in self.commits:
            return error(404, "RevisionNotFound")
        files = self.commits[sha]
        if action == "resolve" and path in files:
            oid = blob_id(files[path])
            facts = {"X-Repo-Commit": sha, "X-Linked-ETag": f'"{oid}"', "X-Linked-Size": len(files[path])}
            return 302, b"", {"Location": f"{self.blobs.url}/{oid}?Signature=also-not-to-be-shown", **facts}
        if action == "tree" and (entries := self.entries(files, path)):
            start = int(asked.query.get("cursor", 0))
            link = f'<http://{asked.headers["host"]}{asked.path}?cursor={start + PAGE}>; rel="next"'
            return 200, entries[start : start + PAGE], {"Link": link} if start + PAGE < len(entries) else {}
        if action in ("resolve", "tree"):
            return error(404, "EntryNotFound")
        return 200, {"id": "me/set", "sha": sha, "lastModified": "2024-01-02T03:04:05.000Z"}

    @staticmethod
    def entries(files, folder):
        prefix, entries = folder and f"{folder}/", {}
        for path, data in sorted(files.items()):
            if path.startswith(prefix):
                own = prefix + path.removeprefix(prefix).split("/")[0]
                kind = {"type": "file", "size": len(data)} if own == path else {"type": "directory", "size": 0}
                entries[own] = {"path": own, "oid": blob_id(data), **kind}
        return list(entries.values())


def days(first_id, count=8):
    files = {f"data/day={day}/a b+%.parquet": parquet_of([first_id + day]) for day in range(count)}
    return files | {"README.md": b"# A data set", ".gitattributes": b""}


@pytest.fixture
def hub(monkeypatch):
    with Blobs() as blobs, Hub(blobs) as server:
        server.commit(days(0))
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        yield server


def test_the_official_client_finds_the_same_files_and_rows(parquetfs, hub, monkeypatch):
    hub.is_private = True
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    hub.commit(days(100, 5), "refs/convert/parquet")
    code = """
import io, huggingface_hub, pyarrow.parquet as pq
hub = huggingface_hub.HfFileSystem()
def ids(folder):
    files = [hub.ls(day, detail=False)[0] for day in hub.ls(folder, detail=False)]
    return [pq.read_table(io.BytesIO(hub.cat_file(file)))["id"][0].as_py() for file in sorted(files)]
print(json.dumps([ids(folder) for folder in given]))
"""
    sources = [f"{SOURCE}/data", f"{SOURCE}@refs/convert/parquet/data"]
    theirs = run_client(code, sources)
    assert theirs == [list(range(8)), list(range(100, 105))]
    assert [parquetfs.cat(source, "id.csv") for source in sources] == [csv_of(ids) for ids in theirs]


def test_files_folders_globs_and_revisions(parquetfs, hub):
    first = hub.branches["main"]
    hub.commit(days(10))
    hub.commit(days(20), "team/work")
    hub.commit(days(30), "refs/convert/parquet")
    assert parquetfs.ls(SOURCE) == ["data/"]
    assert parquetfs.cat(SOURCE, "data/day=3/id,day.csv") == b"id,day\n13,3\n"
    assert parquetfs.cat(f"{SOURCE}/data/day=1/a b+%.parquet", "id.csv") == csv_of([11])
    assert parquetfs.cat(f"{SOURCE}/**/*.parquet", "id.csv") == csv_of(range(10, 18))
    for revision, start in [(first, 0), ("team%2Fwork", 20), ("~parquet", 30)]:
        assert parquetfs.cat(f"{SOURCE}@{revision}/data/day=[12]", "id.csv") == csv_of([start + 1, start + 2])


def test_a_delta_table(parquetfs, hub, tmp_path):
    write_deltalake(tmp_path / "t", table({"id": [1, 2]}))
    write_deltalake(tmp_path / "t", table({"id": [3]}), mode="overwrite")
    hub.commit({str(file.relative_to(tmp_path)): file.read_bytes() for file in tmp_path.rglob("*.*")})
    assert parquetfs.cat(f"{SOURCE}/t", "id.csv") == csv_of([3])
    assert parquetfs.cat(f"{SOURCE}/t", "@version~0/id.csv", "--cache-dir", tmp_path / "cache") == csv_of([1, 2])


def test_a_commit_during_a_listing_is_not_mixed_in(parquetfs, hub):
    answer = hub.answer

    def commit_at_each_request(asked):
        hub.commit(days(1000 * len(hub.commits)))
        return answer(asked)

    hub.answer = commit_at_each_request
    assert parquetfs.cat(f"{SOURCE}/data", "id.csv") == csv_of(range(1000, 1008))


def test_a_mount_follows_the_branch(mount, hub):
    folder = mount(SOURCE, "--refresh", "0.3") / "data"
    seen = {(folder / "id.csv").read_bytes()}
    hub.commit(days(10))
    wait_until(lambda: seen.add((folder / "id.csv").read_bytes()) or csv_of(range(10, 18)) in seen)
    assert seen == {csv_of(range(8)), csv_of(range(10, 18))}


def test_the_disk_cache_outlasts_a_commit(parquetfs, hub, tmp_path):
    assert parquetfs.cat(f"{SOURCE}/data", "id.csv", "--cache-dir", tmp_path) == csv_of(range(8))
    hub.commit(days(0) | {"data/day=0/a b+%.parquet": parquet_of([9])})
    hub.blobs.requests.clear()
    assert parquetfs.cat(f"{SOURCE}/data", "id.csv", "--cache-dir", tmp_path) == csv_of([9, *range(1, 8)])
    assert len(hub.blobs.requests) == 1


def test_the_token_goes_to_the_hub_alone(parquetfs, hub, home, monkeypatch, all_that_is_shown):
    hub.is_private = True
    assert "private and needs HF_TOKEN" in parquetfs.error("ls", SOURCE)
    (home / ".cache/huggingface").mkdir(parents=True)
    (home / ".cache/huggingface/token").write_text(f"{TOKEN}\r\n")
    shown = all_that_is_shown(f"{SOURCE}/data", "--refresh", "0", disturb=hub.commits.clear)
    assert "no such revision" in shown and "not-to-be-shown" not in shown
    assert hub.blobs.requests and not any("authorization" in asked.headers for asked in hub.blobs.requests)
    monkeypatch.setenv("HF_TOKEN", "hf_wrong")
    message = parquetfs.error("ls", SOURCE)
    assert "the server refuses the token" in message and "hf_wrong" not in message


def test_each_mistake_has_its_message(parquetfs, hub, monkeypatch):
    assert "no such data set" in parquetfs.error("ls", "hf://datasets/me/other")
    assert "no such revision" in parquetfs.error("ls", f"{SOURCE}@other")
    assert f"{SOURCE}/a/b: no such file" in parquetfs.error("ls", f"{SOURCE}/a/b")
    assert "hf://datasets/OWNER/NAME" in parquetfs.error("ls", "hf://me/set", status=2)
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{free_port()}")
    assert "cannot reach" in parquetfs.error("ls", SOURCE)


def test_a_listing_that_never_ends(parquetfs, hub):
    answer = hub.answer

    def with_a_link_to_itself(asked):
        return *answer(asked)[:2], {"Link": f'<{hub.url}{asked.path}>; rel="next"'}

    hub.answer = with_a_link_to_itself
    assert "goes on with no new files" in parquetfs.error("ls", SOURCE)


def test_one_request_in_five_fails(parquetfs, hub, monkeypatch):
    hub.commit(days(0, 40))
    with closing(Proxy(hub.port)) as front, closing(Proxy(hub.blobs.port)) as blobs:
        front.fault, blobs.fault, hub.blobs.url = one_in_five(), one_in_five(), blobs.url
        monkeypatch.setenv("HF_ENDPOINT", front.url)
        assert parquetfs.cat(f"{SOURCE}/data", "@sort~id/id.csv") == csv_of(range(40))
