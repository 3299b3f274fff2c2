"""Files at http:// and https:// URLs."""

import errno
import hashlib
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from email.utils import formatdate

import pytest
from clients import run_client
from fault_proxy import Proxy, one_in_five, reply
from mount.mounts import wait_until
from s3_server import KEY_ID, SECRET
from servers import StandIn, free_port, ranged
from small_tables import csv_of, parquet_of
from web_server import run_nginx

ROWS = 400_000
PLAIN = {"row_group_size": 20_000, "compression": "none", "use_dictionary": False}


@pytest.fixture(scope="module")
def nginx(tmp_path_factory):
    with run_nginx(tmp_path_factory.mktemp("nginx")) as server:
        server.put("large.parquet", parquet_of(range(ROWS), **PLAIN))
        server.put("small.parquet", parquet_of([1, 2]))
        yield server


@pytest.fixture(scope="module")
def all_rows():
    return csv_of(range(ROWS))


@pytest.fixture
def front(nginx):
    with closing(Proxy(nginx.port)) as running:
        yield running


class Site(StandIn):
    def __init__(self, answer):
        self.answer = answer
        super().__init__()


@pytest.fixture
def site():
    """`site(answer)` starts a StandIn."""
    with ExitStack() as cleanup:
        yield lambda answer: cleanup.enter_context(Site(answer))


def serving(data, **headers):
    return lambda asked: ranged(asked, data, headers or {"ETag": f'"{hashlib.md5(data).hexdigest()}"'})


def test_a_selective_query_reads_little(parquetfs, nginx, front):
    data = parquet_of(range(3_000_000), write_page_index=True, data_page_size=16 << 10, **PLAIN)
    url = front.url + nginx.put("sorted.parquet", data)
    assert parquetfs.cat(url, "id~ge~1000000/id~lt~1000282/id.csv") == csv_of(range(1_000_000, 1_000_282))
    assert len(front.requests) <= 10 and front.body_bytes <= len(data) / 100
    assert all("if-match" in request.headers for request in front.requests if request.method == "GET")


def test_a_mount_and_a_listing(parquetfs, mount, nginx, all_rows):
    url = f"{nginx.url}/large.parquet"
    assert (mount(url) / "id.csv").read_bytes() == all_rows
    assert "id.csv" in parquetfs.ls(url)


def test_several_urls_form_a_table(parquetfs, nginx, site):
    nginx.put("t/day=1/a b+é.parquet", parquet_of([1]))
    nginx.put("t/day=x%3Ay/b.parquet", parquet_of([2]))
    urls = [f"{nginx.url}/t/day=1/a b+é.parquet", f"{nginx.url}/t/day%3Dx%253Ay/b.parquet"]
    assert parquetfs.output("cat", *urls, urls[0], "id,day.csv") == b"id,day\n1,1\n2,x:y\n"
    other = site(serving(parquet_of([3])))
    lines = parquetfs.output("cat", f"{nginx.url}/small.parquet", f"{other.url}/small.parquet", "id.txt").split()
    assert sorted(lines) == [b"1", b"2", b"3"]


@pytest.mark.parametrize("name", ["id", "Signature", "X-Amz-Id"])
def test_urls_that_differ_only_in_their_query_are_different_files(parquetfs, site, tmp_path, name):
    server = site(lambda asked: serving(parquet_of([int(asked.query[name])]), ETag='"same"')(asked))
    urls = [f"{server.url}/download?{name}={number}" for number in (1, 2, 3)]
    for _ in range(2):
        assert parquetfs.output("cat", *urls, "id.csv", "--cache-dir", tmp_path) == csv_of([1, 2, 3])
    assert parquetfs.cat(urls[2], "id.csv", "--cache-dir", tmp_path) == csv_of([3])


def test_https_is_verified(parquetfs, mount, nginx, monkeypatch, tmp_path):
    url = f"{nginx.tls_url}/small.parquet"
    assert "cannot verify the certificate" in parquetfs.error("cat", url, "id.csv")
    monkeypatch.chdir(nginx.folder)
    monkeypatch.setenv("SSL_CERT_FILE", "cert.pem")
    assert (mount(url) / "id.csv").read_bytes() == csv_of([1, 2])
    monkeypatch.setenv("CURL_CA_BUNDLE", "no-such-file")
    shutil.copy(nginx.certificate, tmp_path)
    subprocess.run(["openssl", "rehash", tmp_path], capture_output=True, check=True)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path))
    assert "which is not encrypted" in parquetfs.error("cat", f"{nginx.tls_url}/to-http/small.parquet", "id.csv")


def test_a_proxy_is_used(parquetfs, site, monkeypatch):
    proxy = site(serving(parquet_of([7])))
    monkeypatch.setenv("http_proxy", proxy.url.replace("//", "//user:hidden@"))
    url = f"http://127.0.0.1:{free_port()}/a.parquet"
    assert parquetfs.cat(url, "id.csv") == csv_of([7])
    assert {asked.path for asked in proxy.requests} == {url}
    monkeypatch.setenv("http_proxy", proxy.url.replace("//", "//user:also/hidden@"))
    assert "hidden" not in parquetfs.error("cat", url, "id.csv")


@pytest.mark.parametrize("has_ranges", [True, False])
def test_a_redirect_that_moves_to_a_file_with_the_same_etag(parquetfs, mount, site, tmp_path, has_ranges):
    latest = [1]

    def answer(asked):
        if asked.path == "/latest.parquet":
            return 302, b"", {"Location": f"/{latest[-1]}"}
        data, headers = parquet_of([int(asked.path[1:])]), {"ETag": '"same"'}
        return ranged(asked, data, headers) if has_ranges else (200, data, headers)

    url = site(answer).url + "/latest.parquet"
    view = mount(url, "--refresh", "0", "--cache-dir", tmp_path) / "id.csv"
    for number in (1, 2):
        latest.append(number)
        assert view.read_bytes() == parquetfs.cat(url, "id.csv", "--cache-dir", tmp_path) == csv_of([number])


def test_a_place_that_has_gone_down_is_asked_for_again(parquetfs, site, all_rows):
    answer = serving(parquet_of(range(ROWS), **PLAIN))
    failing = site(lambda asked: answer(asked) if len(failing.requests) <= 2 else (502, b""))
    sound = site(answer)
    first = site(lambda asked: (302, b"", {"Location": (sound if len(first.requests) > 2 else failing).url + "/a"}))
    assert parquetfs.cat(f"{first.url}/a.parquet", "id.csv", "--threads", "1") == all_rows


def test_a_server_that_fails_at_head(parquetfs, site):
    answer = serving(parquet_of([1]))
    server = site(lambda asked: (500, b"") if asked.method == "HEAD" else answer(asked))
    assert parquetfs.cat(f"{server.url}/a.parquet", "id.csv") == csv_of([1])


@pytest.mark.parametrize(
    "words",
    [
        "URL",
        "catt URL id.csv",
        "cat t --threads URL",
        "mount t URL",
        "cat t --with URL",
        "cat t -o with=s=URL",
        "cat http:/h/a?sig=a//hidden id.csv",
        "cat s3://absent/k?secret=hidden id.csv",
        "cat URL id.csv --token-command hidden",
    ],
)
def test_a_slip_shows_no_secret(parquetfs, nginx, words):
    done = parquetfs.run(*words.replace("URL", f"{nginx.url}/small.parquet?a=1&sig=hidden").split())
    assert done.returncode != 0 and b"hidden" not in done.stderr


def test_a_redirect_is_followed_once_for_all_reads(parquetfs, front, nginx, site, all_rows):
    first = site(lambda asked: (302, b"", {"Location": f"{front.url}/large.parquet"}))
    assert parquetfs.cat(f"{first.url}/a.parquet", "id.csv") == all_rows
    assert len(first.requests) == 2 and len(front.requests) > 5
    assert parquetfs.cat(f"{nginx.url}/moved/small.parquet", "id.csv") == csv_of([1, 2])
    assert "redirected more than 10 times" in parquetfs.error("cat", f"{nginx.url}/loop", "id.csv")
    assert "not http or https" in parquetfs.error("cat", f"{nginx.url}/to-file", "id.csv")


def test_a_place_that_has_expired_is_asked_for_again(parquetfs, site, all_rows):
    data, uses = parquet_of(range(ROWS), **PLAIN), {}

    def for_three_uses(asked):
        uses[asked.query["ticket"]] = uses.get(asked.query["ticket"], 0) + 1
        return serving(data)(asked) if uses[asked.query["ticket"]] <= 3 else (403, b"")

    store = site(for_three_uses)
    first = site(lambda asked: (302, b"", {"Location": f"{store.url}/blob?ticket={os.urandom(8).hex()}"}))
    assert parquetfs.cat(f"{first.url}/a.parquet", "id.csv", "--threads", "1") == all_rows
    assert len(uses) > 3


def test_a_token_is_renewed_and_follows_no_redirect(parquetfs, site, tmp_path):
    (tmp_path / "token.py").write_text(
        "import pathlib, sys\nruns = pathlib.Path(sys.argv[1])\nruns.open('a').write('x')\n"
        "print(f'hidden-{runs.stat().st_size}')"
    )
    store = site(serving(parquet_of([1])))

    def for_the_second_token(asked):
        if asked.headers.get("authorization") == "Bearer hidden-2":
            return 302, b"", {"Location": f"{store.url}/blob"}
        return 401, {"error": f"bad {asked.headers.get('authorization')}"}

    url = site(for_the_second_token).url + "/a.parquet"
    command = ["--token-command", f"{sys.executable} -I {tmp_path}/token.py '{tmp_path}/the runs; $HOME'"]
    assert parquetfs.cat(url, "id.csv", *command) == csv_of([1])
    assert store.requests and not any("authorization" in asked.headers for asked in store.requests)
    message = parquetfs.error("cat", url, "id.csv", *command)
    assert "the server refuses the token" in message and "hidden" not in message
    assert "with no credentials" in parquetfs.error("cat", url, "id.csv", "--no-sign-request", *command)
    assert "--token-command: 'false' failed with status 1" in parquetfs.error("cat", url, "--token-command", "false")


def test_a_server_that_ignores_ranges_is_read_once(parquetfs, front, nginx, all_rows, tmp_path):
    url = f"{front.url}/no-ranges/large.parquet"
    assert parquetfs.cat(url, "id.csv", "--temp-dir", tmp_path) == all_rows
    assert [request.method for request in front.requests] == ["HEAD", "GET"]
    assert not list(tmp_path.iterdir())
    assert "cannot write its temporary copy in /proc" in parquetfs.error("cat", url, "id.csv", "--temp-dir", "/proc")


@pytest.mark.parametrize("headers", [{"Server": "bare"}, {"Last-Modified": None}], ids=["none", "always now"])
def test_a_server_that_cannot_show_a_change_is_read_once(mount, site, headers):
    files = [parquet_of(range(10**15, 10**15 + ROWS), **PLAIN)]

    def answer(asked):
        now = formatdate(usegmt=True)
        return ranged(asked, files[-1], {name: value or now for name, value in headers.items()})

    server = site(answer)
    folder = mount(f"{server.url}/a.parquet", "--refresh", "0.2", "--memory", "4M")
    with (folder / "id.txt").open("rb", buffering=0) as handle:
        assert handle.read(17) == b"%d\n" % 10**15
        files.append(parquet_of(range(2 * 10**15, 2 * 10**15 + ROWS), **PLAIN))
        wait_until(lambda: (folder / "@head~1/id.csv").read_bytes() == csv_of([2 * 10**15]))
        with pytest.raises(OSError, match=os.strerror(errno.ESTALE)):
            while more := handle.read(1 << 20):
                assert b"\n2" not in more


@pytest.mark.parametrize("place", ["", "/no-etag"])
def test_a_file_that_changes_under_an_open_handle(mount, nginx, place):
    nginx.put("changing.parquet", parquet_of(range(10**15, 10**15 + 2_000_000), **PLAIN))
    folder = mount(f"{nginx.url}{place}/changing.parquet", "--memory", "4M")
    with (folder / "id.txt").open("rb", buffering=0) as handle:
        seen = handle.read(17)
        nginx.put("changing.parquet", parquet_of(range(2 * 10**15, 2 * 10**15 + 2_000_000), **PLAIN))
        with pytest.raises(OSError, match=os.strerror(errno.ESTALE)):
            while more := handle.read(1 << 20):
                seen += more
    assert seen.startswith(b"1") and b"\n2" not in seen
    with (folder / "id.txt").open("rb") as handle:
        assert int(handle.readline()) == 2 * 10**15


def test_a_weak_etag_is_compared_but_not_sent(parquetfs, site, all_rows):
    answer = serving(parquet_of(range(ROWS), **PLAIN), ETag='W/"1"')
    server = site(lambda asked: (412, b"") if "if-match" in asked.headers else answer(asked))
    assert parquetfs.cat(f"{server.url}/a.parquet", "id.csv") == all_rows


def test_a_signed_url(parquetfs, bucket, proxy, all_that_is_shown, all_rows, tmp_path):
    bucket.put("a.parquet", parquet_of(range(ROWS), **PLAIN))
    code = """
import boto3, botocore.config
s3 = boto3.client("s3", endpoint_url=given["url"], aws_access_key_id=given["id"], aws_secret_access_key=given["secret"],
                  region_name="us-east-1", config=botocore.config.Config(signature_version="s3v4"))
urls = [s3.generate_presigned_url("get_object", {"Bucket": given["bucket"], "Key": "a.parquet"}, s) for s in (600, 700)]
print(json.dumps(urls))
"""
    url, signed_again = run_client(code, {"url": proxy.url, "id": KEY_ID, "secret": SECRET, "bucket": bucket.name})
    signature = url.split("X-Amz-Signature=")[1]
    assert parquetfs.cat(url, "id.csv", "--cache-dir", tmp_path) == all_rows
    proxy.reset_counts()
    assert parquetfs.cat(signed_again, "id.csv", "--cache-dir", tmp_path) == all_rows
    assert [request.headers.get("range") for request in proxy.requests] == [None, "bytes=0-0"]

    message = parquetfs.error("cat", url.replace("Expires=600", "Expires=601"), "id.csv", "--log-level", "debug")
    assert "signature may be wrong or have expired" in message and signature not in message

    def repeat_the_query():
        proxy.fault = lambda request: reply(
            400, f"<Error><Code>{request.target.split('&')[-1]}</Code></Error>".encode()
        )

    shown = all_that_is_shown(url, "--refresh", "0", disturb=repeat_the_query)
    assert "X-Amz-Signature=*" in shown and signature not in shown and KEY_ID not in shown


@pytest.mark.parametrize("place", ["", "/moved", "/no-ranges"])
def test_one_request_in_five_fails(parquetfs, nginx, front, all_rows, place):
    def stay_behind_the_proxy(head, body):
        return head.replace(nginx.url.encode(), front.url.encode()) + body

    fault = one_in_five()
    front.fault = lambda request: fault(request) or stay_behind_the_proxy
    for _ in range(4):
        assert parquetfs.cat(f"{front.url}{place}/large.parquet", "id.csv") == all_rows


def test_each_mistake_has_its_message(parquetfs, nginx):
    def message(url, status=1):
        said = parquetfs.error("cat", url, "id.csv", status=status)
        assert "hidden" not in said
        return said

    assert f"{nginx.url}/absent.parquet: no such file" in message(f"{nginx.url}/absent.parquet?key=hidden")
    assert "not a Parquet file" in message(nginx.url + nginx.put("page.html", b"<html></html>") + "?key=hidden")
    assert "cannot be listed" in message(f"{nginx.url}/t/*.parquet")
    assert "cannot be listed" in message(f"{nginx.url}/t/", status=2)
    assert "no user or password" in message(nginx.url.replace("//", "//me:hidden@") + "/small.parquet", status=2)
    mixed = parquetfs.error("cat", f"{nginx.url}/small.parquet?key=hidden", "s3://b/t", "id.csv", status=2)
    assert "cannot form one table" in mixed and "hidden" not in mixed


def test_a_server_that_takes_no_connection(parquetfs):
    """With its queue full, it drops them in silence, as a firewall does. It is given up long before --timeout."""
    with socket.create_server(("127.0.0.1", 0), backlog=0) as server, socket.create_connection(server.getsockname()):
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        message = parquetfs.error("cat", f"{url}/a.parquet?key=hidden", "id.csv", "--timeout", "600")
    assert f"cannot reach {url}" in message and "tried 3 times" in message and "hidden" not in message


def test_a_host_that_has_no_address(parquetfs):
    """A label of over 63 letters is refused before any name server is asked."""
    message = parquetfs.error("cat", f"http://{'a' * 64}/a.parquet", "id.csv")
    assert "Could not resolve host" in message and "tried 12 times" in message


def test_a_pause_that_the_server_asks_for(parquetfs, site):
    answer, times = serving(parquet_of([1])), []

    def busy_at_first(asked):
        times.append(time.monotonic())
        return (429, b"", {"Retry-After": 1}) if len(times) == 1 else answer(asked)

    assert parquetfs.cat(site(busy_at_first).url + "/a.parquet", "id.csv") == csv_of([1])
    assert times[1] - times[0] >= 1
