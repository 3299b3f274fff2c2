"""Iceberg's REST catalog: SeaweedFS's, and a stand-in from the specification."""

import itertools
import json
import os
import re
import sys
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote, urlencode

import pyarrow.parquet as pq
import pytest
from catalog_servers import WRITE_ORDERS, RestStandIn, by_id, refusal, rows_of, run_pyiceberg, run_seaweed
from fault_proxy import Proxy, one_in_five, reply
from s3_server import KEY_ID, REGION, SECRET
from servers import StandIn, free_port, ranged
from small_tables import csv_of

sys.path.append(str(Path(__file__).parents[1] / "lakehouse"))
import iceberg_model

SIGNED = ["--sigv4", "s3tables", "--warehouse", "s3://lake"]


# The stand-in.


@pytest.fixture
def catalog():
    with RestStandIn() as server:
        yield server


@pytest.fixture
def table_at(tmp_path_factory, monkeypatch):
    """`table_at(location, *ids)` is the folder of a table with a commit for each id, and a catalog's answer."""

    def make(location, *ids):
        monkeypatch.setattr(iceberg_model, "LOCATION", location)
        model = iceberg_model.ModelTable(tmp_path_factory.mktemp("table"))
        for number in ids:
            model.append([{"id": number}])
            model.commit()
        metadata = json.loads((model.folder / f"metadata/v{model.saves}.metadata.json").read_text())
        for file in model.folder.glob("metadata/*.json"):
            file.unlink()
        return model.folder, {"metadata-location": f"{location}/metadata/v.metadata.json", "metadata": metadata}

    return make


@pytest.fixture
def table(table_at, bucket):
    """`table(*ids)` is a catalog's answer for a new table on S3."""
    numbers = itertools.count()

    def make(*ids):
        key = f"t{next(numbers)}"
        folder, answer = table_at(f"{bucket.url}/{key}", *ids)
        bucket.upload(folder, key)
        return answer

    return make


def keys_from(s3, allowed="*"):
    """What a catalog would vend: new keys from the server's STS, which read only the objects that match."""
    rule = {"Effect": "Allow", "Action": ["s3:GetObject"], "Resource": [f"arn:aws:s3:::{allowed}"]}
    form = {"Action": "AssumeRole", "Version": "2011-06-15"}
    form |= {"Policy": json.dumps({"Version": "2012-10-17", "Statement": [rule]})}
    headers = {"content-type": "application/x-www-form-urlencoded"}
    text = s3.request("POST", "/", urlencode(form).encode(), service="sts", headers=headers).decode()
    names = {"access-key-id": "AccessKeyId", "secret-access-key": "SecretAccessKey", "session-token": "SessionToken"}
    return {f"s3.{name}": re.search(f"<{tag}>(.*?)<", text)[1] for name, tag in names.items()}


def key_ids(proxy):
    return [re.search("Credential=(.*?)/", one.headers["authorization"])[1] for one in proxy.requests]


@pytest.mark.parametrize("options", [[], ["--allow-other"]])
def test_listing_loads_no_table(mount, catalog, table, options):
    answer = table(1)
    catalog.tables = {("big", f"t{number}"): answer for number in range(10_000)}
    folder = mount(catalog.source, *options) / "big"
    names = os.listdir(folder)
    assert sorted(names) == sorted(name for _, name in catalog.tables)
    assert all((folder / name).is_dir() for name in names[::20])
    assert catalog.loads == []
    assert (folder / "t9999/id.csv").read_bytes() == csv_of([1])
    assert len(catalog.loads) == 1


def test_a_catalog_lists_rows_and_has_an_error_log(parquetfs, mount, catalog, table):
    catalog.tables = {("a", "one"): table(1), ("a", "b", "two"): table(2)}
    folder = mount(catalog.source, "--list", "rows")
    assert (os.listdir(folder), os.listdir(folder / "a"), catalog.loads) == (["a"], ["b", "one"], [])
    assert [os.listdir(folder / name) for name in ("a/one", "a/b/two")] == [["@all.csv"]] * 2
    assert not (folder / "a/onr").exists()
    assert "did you mean 'one'" in (folder / ".meta/errors.log").read_text()
    assert b"did you mean 'two'" in parquetfs.run("why", folder / "a/b/twi/id.csv").stdout


@pytest.mark.parametrize("overrides", [{}, {"prefix": "a/b", "namespace-separator": "%3A"}])
def test_names(parquetfs, mount, catalog, table, overrides):
    folders = {
        ("a.b", "c.d"): "a.b/c.d",
        ("a", "b", "c d"): "a/b~namespace/c d",
        ("a", "b"): "a/b",
        ("a", "b~namespace"): "a/b%7Enamespace",
        ("é/+?#&", "x/y%41"): "é%2F+?#&/x%2Fy%2541",
        ("k=v", "@head~1"): "k=v/@head~1",
        ("@recursive", "id>1"): "@recursive/id>1",
        (".meta", "id.csv"): "%2Emeta/id.csv",
    }
    catalog.overrides, catalog.page_size = overrides, 2
    catalog.tables = {name: table(number, 100) for number, name in enumerate(folders)}
    top = mount(catalog.source, "--warehouse", "lake")
    assert sorted(os.listdir(top)) == sorted({folder.split("/")[0] for folder in folders.values()})
    assert sorted(os.listdir(top / "a")) == ["b", "b%7Enamespace", "b~namespace"]
    for number, folder in enumerate(folders.values()):
        assert (top / folder / "@sort~id/id.csv").read_bytes() == csv_of([number, 100])
        assert parquetfs.cat(f"{catalog.source}#{folder}", "@back~1/id.csv") == csv_of([number])
    assert parquetfs.ls(f"{catalog.source}#a/b~namespace") == ["c d/"]


def test_a_name_that_holds_the_separator_is_not_taken_for_another(parquetfs, catalog, table):
    catalog.overrides["namespace-separator"] = "%2E"
    catalog.tables = {("a.b", "t"): table(1), ("a", "b", "t"): table(2)}
    assert parquetfs.cat(catalog.source, "a/b/t/id.csv") == csv_of([2])
    assert "holds the catalog's own separator" in parquetfs.error("cat", catalog.source, "a.b/t/id.csv")


@pytest.mark.parametrize("tokens", [itertools.cycle("ab"), map(str, itertools.count())])
def test_a_listing_that_would_never_end(parquetfs, catalog, tokens):
    catalog.page = lambda asked, key, items: (200, {key: [["a"]], "next-page-token": next(tokens)})
    assert "never ends" in parquetfs.error("ls", catalog.source)


def test_a_table_fails_alone(parquetfs, mount, catalog, table, table_at, tmp_path):
    good = table(1)
    local_folder, local = table_at(f"file://{tmp_path}/t", 2)
    local_folder.rename(tmp_path / "t")
    reasons = {
        "server-side scan planning": good | {"config": {"scan-planning-mode": "server"}},
        "remote signing": good | {"config": {"s3.remote-signing-enabled": "true"}},
        "read restrictions": good | {"read-restrictions": {"required-column-projections": [{"field-id": 1}]}},
        "format version 9": good | {"metadata": good["metadata"] | {"format-version": 9}},
        "may lie only in S3": local,
        "access denied": lambda asked: refusal(403, "ForbiddenException"),
        "no such table": lambda asked: refusal(404, "NoSuchTableException"),
    }
    catalog.tables = {("n", f"t{number}"): answer for number, answer in enumerate(reasons.values())}
    catalog.tables["n", "good"] = good | {"read-restrictions": {"required-column-projections": []}}
    folder = mount(catalog.source) / "n"
    for number, reason in enumerate(reasons):
        assert reason in parquetfs.error("cat", catalog.source, f"n/t{number}/id.csv")
        with pytest.raises(OSError):  # noqa: PT011
            (folder / f"t{number}/id.csv").read_bytes()
        assert reason in (folder / "good/.meta/errors.log").read_text()
    assert (folder / "good/id.csv").read_bytes() == csv_of([1])


def test_recorded_paths_are_not_relocated(parquetfs, catalog, table):
    answer, other = table(1), table(2)
    catalog.tables["n", "t"] = answer | {"metadata-location": other["metadata-location"]}
    assert parquetfs.cat(catalog.source, "n/t/id.csv") == csv_of([1])


def test_a_commit_that_expires_what_a_mount_has_not_read(mount, catalog, table, bucket):
    catalog.tables["n", "t"] = old = table(1, 2)
    folder = mount(catalog.source, "--refresh", "3600") / "n/t"
    assert (folder / ".meta/history.csv").exists()
    catalog.tables["n", "t"] = table(3, 4)
    bucket.delete(old["metadata"]["snapshots"][0]["manifest-list"].removeprefix(f"{bucket.url}/"))
    assert (folder / "@back~1/id.csv").read_bytes() == csv_of([3])


def test_pyiceberg_and_we_agree_on_the_stand_in(parquetfs, catalog, s3, bucket, monkeypatch):
    storage = {"s3.endpoint": s3.url, "s3.region": REGION}
    own = {"type": "sql", "uri": "sqlite:///:memory:", "warehouse": bucket.url} | storage
    written = """
catalog.create_namespace("n")
table = catalog.create_table("n.t", orders([0]).schema)
table.append(orders([1, 2, 3]))
metadata = json.loads(table.metadata.model_dump_json())
print(json.dumps({"metadata-location": table.metadata_location, "metadata": metadata}))
"""
    answer = run_pyiceberg(own, written)
    catalog.tables["shop", "eu", "orders"] = answer | {"config": storage | keys_from(s3)}
    catalog.tokens = set()
    read = """
assert catalog.list_namespaces("shop") == [("shop", "eu")]
print(json.dumps(catalog.load_table(*catalog.list_tables("shop.eu")).scan().to_arrow().to_pylist()))
"""
    rows = run_pyiceberg({"uri": f"{catalog.url}/api", "credential": "reader:client-secret", "warehouse": "lake"}, read)
    theirs, catalog.requests = catalog.requests, []
    for name in ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_ENDPOINT_URL"]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("ICEBERG_CREDENTIAL", "reader:client-secret")
    assert rows_of(parquetfs, catalog.source, "shop/eu/orders", "--warehouse", "lake") == rows
    assert len(rows) == 3
    assert {asked.path for asked in theirs} <= {asked.path for asked in catalog.requests}
    assert catalog.requests[0].body == theirs[0].body
    assert catalog.loads[0].headers["x-iceberg-access-delegation"] == "vended-credentials"


def test_tokens(parquetfs, catalog, table, proxy, monkeypatch, tmp_path):
    catalog.tables["n", "t"], catalog.tokens = table(1), {"right-token"}
    assert "no credentials; set ICEBERG_TOKEN" in parquetfs.error("ls", catalog.source)
    monkeypatch.setenv("ICEBERG_TOKEN", "wrong-token")
    message = parquetfs.error("ls", catalog.source)
    assert "the catalog refused the credentials" in message
    assert "wrong-token" not in message
    command = f"sh -c 'test -e {tmp_path}/ran && echo right-token || echo old-token; touch {tmp_path}/ran'"
    assert parquetfs.cat(catalog.source, "n/t/id.csv", "--token-command", command) == csv_of([1])
    monkeypatch.setenv("ICEBERG_TOKEN", "right-token")
    assert parquetfs.cat(catalog.source, "n/t/id.csv") == csv_of([1])
    assert "no such catalog or warehouse" in parquetfs.error("ls", catalog.source, "--warehouse", "other")
    assert set(key_ids(proxy)) == {KEY_ID}
    assert "right-token" not in str(proxy.requests)


def test_oauth2(parquetfs, mount, catalog, table, monkeypatch):
    catalog.tables["n", "t"], catalog.tokens = table(1), set()
    with RestStandIn() as issuer:
        issuer.tokens, issuer.scope, issuer.token_life = catalog.tokens, "PRINCIPAL_ROLE:ALL", 1
        monkeypatch.setenv("ICEBERG_OAUTH2_SERVER_URI", f"{issuer.url}/realm/oauth/tokens")
        monkeypatch.setenv("ICEBERG_CREDENTIAL", "reader:wrong-secret")
        message = parquetfs.error("ls", catalog.source)
        assert "the token service refused the credentials" in message
        assert "wrong-secret" not in message
        monkeypatch.setenv("ICEBERG_CREDENTIAL", "reader:client-secret")
        assert "invalid_scope" in parquetfs.error("ls", catalog.source)
        monkeypatch.setenv("ICEBERG_SCOPE", issuer.scope)
        folder = mount(catalog.source, "--refresh", "0")
        issuer.token_life, before = 3600, len(issuer.issued)
        time.sleep(0.6)
        assert os.listdir(folder) == ["n"]
        assert len(issuer.issued) == before + 1
        catalog.tokens.clear()
        assert (folder / "n/t/id.csv").read_bytes() == csv_of([1])
        assert len(issuer.issued) == before + 2


def test_a_token_does_not_follow_the_catalog_to_another_server(parquetfs, catalog, monkeypatch):
    catalog.namespaces = {("here",)}
    with RestStandIn() as other:
        other.namespaces = {("there",)}
        catalog.overrides |= {"uri": f"{other.url}/api", "oauth2-server-uri": f"{other.url}/oauth/tokens"}
        assert parquetfs.ls(catalog.source) == ["there/"]
        other.requests, catalog.tokens = [], set()
        monkeypatch.setenv("ICEBERG_CREDENTIAL", "reader:client-secret")
        assert parquetfs.ls(catalog.source) == ["here/"]
        assert other.requests == []


def test_the_users_keys_go_to_no_endpoint_that_only_the_catalog_names(parquetfs, catalog, table, s3, bucket):
    with closing(Proxy(s3.port)) as named:
        catalog.tables["n", "t"], catalog.defaults = table(1), {"s3.endpoint": named.url}
        assert f"names the endpoint {named.url}" in parquetfs.error("cat", catalog.source, "n/t/id.csv")
        assert parquetfs.cat(catalog.source, "n/t/id.csv", "--endpoint-url", s3.url) == csv_of([1])
        assert named.requests == []
        bucket.make_public()
        assert parquetfs.cat(catalog.source, "n/t/id.csv", "--no-sign-request") == csv_of([1])
        assert {"authorization" in one.headers for one in named.requests} == {False}
        catalog.overrides["s3.endpoint"] = s3.url
        assert parquetfs.cat(catalog.source, "n/t/id.csv") == csv_of([1])


def test_the_longest_prefix_chooses_the_keys(parquetfs, catalog, table, s3, bucket, proxy, monkeypatch):
    for_data, for_metadata = keys_from(s3, f"{bucket.name}/t0/*.bin"), keys_from(s3, f"{bucket.name}/t0/metadata/*")
    wrong = {"s3.access-key-id": "wrong", "s3.secret-access-key": "wrong", "s3.remote-signing-enabled": "true"}
    grants = {"s3": wrong, f"s3a://{bucket.name}/t0/metadata/": for_metadata, f"{bucket.url}/t0": for_data}
    credentials = [{"prefix": prefix, "config": config} for prefix, config in grants.items()]
    catalog.tables["n", "t"] = table(1) | {"config": wrong, "storage-credentials": credentials}
    assert parquetfs.cat(catalog.source, "n/t/id.csv") == csv_of([1])
    assert set(key_ids(proxy)) == {for_data["s3.access-key-id"], for_metadata["s3.access-key-id"]}
    proxy.reset_counts()
    monkeypatch.setenv("ICEBERG_ACCESS_DELEGATION", "none")
    assert parquetfs.cat(catalog.source, "n/t/id.csv") == csv_of([1])
    assert set(key_ids(proxy)) == {KEY_ID}
    assert "x-iceberg-access-delegation" not in catalog.loads[-1].headers


@pytest.mark.parametrize("code", [None, "ExpiredToken", "AccessDenied"])
def test_vended_keys_are_renewed(mount, catalog, table, s3, proxy, code):
    """Before they expire, or else once the server refuses them with that code."""
    answer, vended = table(1, 2), []

    def load(asked):
        vended.append(keys_from(s3))
        is_brief = code is None and len(vended) == 1
        expiry = {"s3.session-token-expires-at-ms": str(int(time.time() * 1000) + 2000)} if is_brief else {}
        return 200, answer | {"config": vended[-1] | expiry}

    catalog.tables["n", "t"] = load
    folder = mount(catalog.source, "--refresh", "3600") / "n/t"
    assert (folder / ".meta/history.csv").exists()
    first = vended[0]["s3.access-key-id"]
    denial = reply(403, f"<Error><Code>{code or 'NotRenewedInTime'}</Code></Error>".encode())
    proxy.fault = lambda request: denial if first in request.headers["authorization"] else None
    time.sleep(0 if code else 2)
    assert (folder / "@sort~id/id.csv").read_bytes() == csv_of([1, 2])
    assert len(vended) == 2


@pytest.mark.parametrize("refresh", ["0", "3600"])
def test_keys_for_a_new_endpoint_do_not_go_to_the_old(mount, catalog, table, s3, refresh):
    answer, first, second = table(1), keys_from(s3), keys_from(s3)
    with closing(Proxy(s3.port)) as old:
        catalog.tables["n", "t"] = answer | {"config": first | {"s3.endpoint": old.url}}
        folder = mount(catalog.source, "--refresh", refresh) / "n/t"
        assert (folder / ".meta/history.csv").exists()
        catalog.tables["n", "t"] = answer | {"config": second | {"s3.endpoint": s3.url}}
        old.fault = lambda request: reply(403)
        assert (folder / "id.csv").read_bytes() == csv_of([1])
        assert second["s3.access-key-id"] not in key_ids(old)


def test_a_refusal_to_load_is_not_always_a_missing_table(parquetfs, catalog, table):
    catalog.tables = {("a", "b"): lambda asked: (403, {}), ("a", "b", "t"): table(1), ("a", "c"): lambda _: (404, b"")}
    assert parquetfs.ls(f"{catalog.source}#a/b") == ["t/"]
    assert "HTTP 404" in parquetfs.error("ls", f"{catalog.source}#a/c")


def test_tables_with_keys_of_their_own_share_connections(mount, catalog, table, s3, proxy):
    catalog.tables = {("n", f"t{number}"): table(number) | {"config": keys_from(s3)} for number in range(8)}
    folder = mount(catalog.source, "--threads", "1")
    assert [(folder / f"n/t{number}/id.csv").read_bytes() for number in range(8)] == [csv_of([n]) for n in range(8)]
    assert len(set(key_ids(proxy))) == 8
    assert proxy.connections < 4


class Files(StandIn):
    """Serves a folder's files to those whom `is_allowed`, wherever their names end the path."""

    folder, is_allowed = None, None

    def answer(self, asked):
        if not self.is_allowed(asked):
            return 403, b""
        name = unquote(asked.path).partition("/t/")[2]
        data = (self.folder / name).read_bytes()
        if asked.path.startswith("/storage/v1/"):
            return 200, {
                "name": f"x/t/{name}",
                "size": str(len(data)),
                "generation": "1",
                "updated": "2026-01-01T00:00:00Z",
            }
        return ranged(asked, data, {"ETag": '"1"', "x-goog-generation": "1"})


@pytest.mark.parametrize("store", ["azure", "gcs", "web"])
def test_other_stores(parquetfs, catalog, table_at, store):
    """The first credentials that are vended are refused, and the catalog's own token is never sent."""
    with Files() as files:
        account = "acct.dfs.core.windows.net"
        location, config, proof = {
            "azure": (
                f"abfss://lake@{account}/t",
                lambda n: {
                    f"adls.sas-token.{account}": f"sv=1&sig={n}",
                    f"adls.connection-string.{account}": files.url,
                },
                lambda asked: asked.query["sig"] == "1" and "authorization" not in asked.headers,
            ),
            "gcs": (
                "gs://lake/x/t",
                lambda n: {"gcs.oauth2.token": f"token-{n}", "gcs.service.host": files.url},
                lambda asked: asked.headers["authorization"] == "Bearer token-1",
            ),
            "web": (f"{files.url}/t", lambda n: {}, lambda asked: "authorization" not in asked.headers),
        }[store]
        files.folder, answer = table_at(location, 5)
        files.is_allowed, numbers = proof, itertools.count()
        catalog.tables["n", "t"] = lambda asked: (
            200,
            answer | {"storage-credentials": [{"prefix": location, "config": config(next(numbers))}]},
        )
        catalog.tokens = {"for-the-catalog"}
        assert parquetfs.cat(catalog.source, "n/t/id.csv", "--token-command", "echo for-the-catalog") == csv_of([5])
        assert "for-the-catalog" not in str(files.requests)


def test_the_users_own_azure_credentials(parquetfs, catalog, table_at, monkeypatch):
    with Files() as own, Files() as named:
        own.folder, answer = table_at("abfss://lake@acct.dfs.core.windows.net/t", 5)
        own.is_allowed = lambda asked: asked.query["sig"] == "mine" and "authorization" not in asked.headers
        account = f"AccountName=acct;BlobEndpoint={own.url};SharedAccessSignature=sv=1&sig=mine"
        monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", account)
        catalog.tables["n", "t"] = answer
        assert parquetfs.cat(catalog.source, "n/t/id.csv", "--token-command", "echo for-the-catalog") == csv_of([5])
        catalog.overrides["adls.connection-string.acct"] = named.url
        assert f"names the endpoint {named.url}" in parquetfs.error("cat", catalog.source, "n/t/id.csv")
        assert named.requests == []


def test_an_answer_in_another_order_is_the_same_version(mount, catalog, table, proxy):
    answer = table(1, 2)
    catalog.tables["n", "t"] = answer
    view = mount(catalog.source, "--refresh", "0") / "n/t/@sort~id/id.csv"
    with view.open("rb") as held:
        assert held.read() == csv_of([1, 2])
        metadata = dict(reversed(answer["metadata"].items())) | {"snapshots": answer["metadata"]["snapshots"][::-1]}
        catalog.tables["n", "t"] = answer | {"metadata": metadata}
        proxy.reset_counts()
        assert view.read_bytes() == csv_of([1, 2])
        assert proxy.requests == []


def test_no_secret_is_shown(parquetfs, all_that_is_shown, catalog, table, s3, proxy, monkeypatch):
    keys = keys_from(s3)
    catalog.tables["n", "t"], catalog.tokens = table(1) | {"config": keys}, set()
    monkeypatch.setenv("ICEBERG_CREDENTIAL", "reader:client-secret")

    def disturb():
        catalog.tokens.clear()
        catalog.client = None

    shown = all_that_is_shown(f"{catalog.source}#n/t", "--refresh", "0", disturb=disturb)
    assert "the token service refused the credentials" in shown
    for source in [catalog.source.replace("//", "//user:client-secret@"), f"{catalog.source}?key=client-secret"]:
        shown += parquetfs.error("ls", source, status=2)
    assert [secret for secret in ["client-secret", SECRET, *catalog.issued, *keys.values()] if secret in shown] == []


# SeaweedFS.


@pytest.fixture(scope="module", autouse=True)
def empty_seaweed(tmp_path_factory):
    """It takes no write in its first 15 seconds, which pass while the tests above run."""
    with run_seaweed(tmp_path_factory.mktemp("seaweed")) as server:
        yield server


@pytest.fixture(scope="module")
def seaweed(empty_seaweed):
    empty_seaweed.versions = run_pyiceberg(empty_seaweed.properties, WRITE_ORDERS)
    return empty_seaweed


@pytest.fixture
def lake(seaweed, aws_folder, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", seaweed.s3.url)
    return f"iceberg+http://127.0.0.1:{seaweed.port}"


def test_each_version_has_the_rows_that_pyiceberg_reads(parquetfs, seaweed, lake):
    assert len(seaweed.versions) == 4
    for back, (version, rows) in enumerate(reversed(seaweed.versions)):
        for step in [f"@version~{version}", f"@back~{back}"]:
            assert rows_of(parquetfs, lake, f"shop/orders/{step}", *SIGNED) == by_id(rows)
    current = by_id(seaweed.versions[-1][1])
    assert rows_of(parquetfs, lake, "shop/orders/@asof~2200-01-01", *SIGNED) == current
    assert rows_of(parquetfs, f"{lake}#shop/orders", "country=IE", *SIGNED) == [
        row for row in current if row["country"] == "IE"
    ]
    history = parquetfs.lines(lake, "shop/orders/.meta/history.jsonl", *SIGNED)
    assert [json.loads(line)["version"] for line in history] == [version for version, _ in seaweed.versions]
    assert parquetfs.lines(lake, "shop/empty/@all.csv", *SIGNED) == ["id,country,amount"]


def test_a_mount_follows_the_catalog(mount, seaweed, lake):
    made = """
catalog.create_namespace("live")
for name in ["grows", "again", "goes"]:
    catalog.create_table(("live", name), orders([0]).schema).append(orders([1]))
"""
    changed = """
catalog.load_table("live.grows").append(orders([2]))
catalog.drop_table("live.goes")
catalog.drop_table("live.again")
catalog.create_namespace(("live", "inner"))
for name in ["live.again", "live.inner.new"]:
    catalog.create_table(name, orders([0]).schema).append(orders([7]))
"""
    folder = mount(lake, *SIGNED, "--refresh", "0") / "live"
    assert not folder.exists()
    run_pyiceberg(seaweed.properties, made)
    assert [(table / "id.csv").read_bytes() for table in folder.iterdir()] == [csv_of([1])] * 3
    run_pyiceberg(seaweed.properties, changed)
    assert sorted(os.listdir(folder)) == ["again", "grows", "inner"]
    assert (folder / "grows/@sort~id/id.csv").read_bytes() == csv_of([1, 2])
    assert (folder / "again/id.csv").read_bytes() == (folder / "inner/new/id.csv").read_bytes() == csv_of([7])
    assert not (folder / "goes").exists()


def test_a_warehouse_that_the_config_does_not_name(parquetfs, lake):
    assert "shop/" in parquetfs.ls(lake, "--sigv4", "s3tables", "--warehouse", "lake")
    assert parquetfs.ls(lake, "--sigv4", "s3tables") == []


def test_write_and_completion(parquetfs, seaweed, lake, tmp_path):
    parquetfs.output("write", lake, tmp_path / "copy", "--select", "shop/orders/id,amount", *SIGNED)
    expected = [{"id": row["id"], "amount": row["amount"]} for row in seaweed.versions[-1][1]]
    assert by_id(pq.read_table(tmp_path / "copy").to_pylist()) == by_id(expected)
    assert "name one with --select" in parquetfs.error("write", lake, tmp_path / "all", *SIGNED)
    assert "did you mean 'orders'" in parquetfs.error("write", lake, tmp_path / "no", "--select", "shop/order", *SIGNED)
    for typed, offer in [("shop/or", "shop/orders/"), ("shop/orders/amount.c", "shop/orders/amount.csv")]:
        assert offer.encode() in parquetfs.output("complete", "cat", lake, *SIGNED, typed)


def test_one_request_in_five_fails(parquetfs, seaweed, lake, monkeypatch):
    expected = parquetfs.cat(lake, "shop/orders/@all.csv", *SIGNED)
    with closing(Proxy(seaweed.port)) as catalog, closing(Proxy(seaweed.s3.port)) as storage:
        catalog.fault, storage.fault = one_in_five(), one_in_five()
        monkeypatch.setenv("AWS_ENDPOINT_URL", storage.url)
        for _ in range(8):
            assert parquetfs.cat(f"iceberg+{catalog.url}", "shop/orders/@all.csv", *SIGNED) == expected
        assert len(catalog.requests) > 8 * 6
        assert [one.target for one in storage.requests if one.is_listing or "metadata.json" in one.target] == []


def test_each_mistake_has_its_own_message(parquetfs, lake, monkeypatch):
    assert "has no table or namespace 'order'; did you mean" in parquetfs.error(
        "ls", lake, "shop/order/id.csv", *SIGNED
    )
    assert "#shop/none: no such table in the catalog" in parquetfs.error("ls", f"{lake}#shop/none", *SIGNED)
    assert "#none: no such namespace in the catalog" in parquetfs.error("ls", f"{lake}#none", *SIGNED)
    assert "cannot reach" in parquetfs.error("ls", f"iceberg+http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "a-wrong-secret")
    message = parquetfs.error("ls", lake, *SIGNED)
    assert "access denied" in message
    assert "a-wrong-secret" not in message
