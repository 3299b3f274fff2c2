"""Tables in Google Cloud Storage, as a stand-in serves them. Google's own client vouches for the stand-in."""

import gzip
import json
import re
import time
from contextlib import closing

import pytest
from clients import run_client
from cloud_cases import AWKWARD_NAMES, StoreCases
from fault_proxy import Proxy
from gcs_server import USER, Gcs
from small_tables import csv_of, parquet_of


@pytest.fixture(scope="module")
def gcs():
    with Gcs() as server:
        yield server


@pytest.fixture(autouse=True)
def use(gcs, home, monkeypatch):
    """`use(credentials)` makes them the application default credentials. At first they are a service account's."""
    file = home / "credentials.json"

    def write(credentials):
        file.write_text(json.dumps(credentials))

    gcs.reset()
    write(gcs.service_account())
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", gcs.url)
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(file))
    return write


@pytest.fixture
def bucket(gcs):
    return gcs.bucket()


@pytest.fixture
def table(bucket):
    bucket.put("t/part.parquet", parquet_of([1, 2]))
    return f"{bucket.url}/t"


@pytest.fixture
def proxy(gcs, use, monkeypatch):
    with closing(Proxy(gcs.port)) as running:
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", running.url)
        use(gcs.service_account(token_uri=f"{running.url}/token"))
        yield running


@pytest.fixture
def few_to_a_page(gcs, use):
    gcs.page_size = 3
    return gcs


class TestGcs(StoreCases):
    pass


OFFICIAL_CLIENT = """
from google.api_core.exceptions import NotFound, PreconditionFailed
from google.auth.exceptions import RefreshError
from google.cloud import storage
from google.oauth2 import credentials, service_account

def bucket(who, name=given["bucket"]):
    return storage.Client("project", who, client_options={"api_endpoint": given["url"]}).bucket(name)

def raises(kind, call):
    try:
        call()
    except kind:
        return True
    return False

right, wrong = map(service_account.Credentials.from_service_account_info, given["accounts"])
user = credentials.Credentials(None, token_uri=given["url"] + "/token", **given["user"])
level = bucket(user).list_blobs(prefix="t/", delimiter="/")
names = [blob.name for blob in level]
top = bucket(right).get_blob("t/top")
print(json.dumps({
    "parts": {blob.name: blob.download_as_text(start=1, end=3) for blob in bucket(right).list_blobs(prefix="t/")},
    "level": [names, sorted(level.prefixes)],
    "top": [top.size, top.generation, top.updated.year],
    "unpacked": bucket(right).blob("packed").download_as_text(),
    "refusals": [
        raises(PreconditionFailed, lambda: top.download_as_bytes(if_generation_match=1)),
        raises(NotFound, lambda: list(bucket(right, "nowhere").list_blobs())),
        raises(RefreshError, lambda: list(bucket(wrong).list_blobs())),
    ],
}))
"""


def test_the_official_client_takes_the_stand_in_for_gcs(gcs, bucket, few_to_a_page, monkeypatch):
    monkeypatch.setenv("DISABLE_GCS_PYTHON_CLIENT_OTEL_BUCKET_METADATA", "true")
    keys = ["t/top", *(f"t/{name}/{name}" for name in AWKWARD_NAMES)]
    for key in keys:
        bucket.put(key, b"01234")
    bucket.put("packed", gzip.compress(b"text"), "gzip")
    accounts = [gcs.service_account(), gcs.service_account(private_key=gcs.other_key)]
    assert run_client(OFFICIAL_CLIENT, {"url": gcs.url, "bucket": bucket.name, "accounts": accounts, "user": USER}) == {
        "parts": dict.fromkeys(keys, "123"),
        "level": [["t/top"], sorted(f"t/{name}/" for name in AWKWARD_NAMES)],
        "top": [5, bucket.objects["t/top"].generation, time.gmtime().tm_year],
        "unpacked": "text",
        "refusals": [True] * 3,
    }


def test_each_spelling_of_a_source_and_an_emulator(parquetfs, gcs, table, monkeypatch):
    for host in [f"127.0.0.1:{gcs.port}", f"{gcs.url}/", f"{gcs.url}/storage/v1/"]:
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", host)
        assert parquetfs.cat(table.replace("gs:", "gcs:"), "id.csv") == csv_of([1, 2])
    assert all("ifGenerationMatch" in asked.query for asked in gcs.requests if "range" in asked.headers)


@pytest.mark.parametrize("folder", [".config/gcloud", "elsewhere"])
def test_the_credentials_that_gcloud_leaves(parquetfs, gcs, table, home, monkeypatch, folder):
    monkeypatch.delenv("GOOGLE_APPLICATION_CREDENTIALS")
    if folder == "elsewhere":
        monkeypatch.setenv("CLOUDSDK_CONFIG", str(home / folder))
    (home / folder).mkdir(parents=True)
    (home / folder / "application_default_credentials.json").write_text(json.dumps(gcs.user(quota_project_id="quota")))

    # An emulator gets them only if it asks.
    assert parquetfs.cat(gcs.bucket(public=True).put("a.parquet", parquet_of([3])), "id.csv") == csv_of([3])
    assert not gcs.tokens
    assert parquetfs.cat(table, "id.csv") == csv_of([1, 2])
    gcs.reset()
    assert parquetfs.cat(table, "id.csv", "--endpoint-url", gcs.url) == csv_of([1, 2])
    assert {asked.headers.get("x-goog-user-project") for asked in gcs.requests if asked.method == "GET"} == {"quota"}


def test_no_credentials(parquetfs, gcs, table, monkeypatch):
    public = gcs.bucket(public=True).put("a.parquet", parquet_of([3]))
    assert parquetfs.cat(public, "id.csv", "--no-sign-request") == csv_of([3])
    monkeypatch.delenv("GOOGLE_APPLICATION_CREDENTIALS")
    assert parquetfs.cat(public, "id.csv") == csv_of([3])
    assert "access denied to a request with no credentials" in parquetfs.error("cat", table, "id.csv")
    assert not any("authorization" in asked.headers for asked in gcs.requests)


def test_each_refusal_has_its_own_message(parquetfs, gcs, use, table, home, monkeypatch):
    for source in ["gs://nowhere/t", "gs://nowhere/a.parquet"]:
        assert f"{source}: no such bucket" in parquetfs.error("cat", source, "id.csv")
    refused = "credentials.json: access denied: the token service refused the credentials"
    for credentials, expected in [
        (gcs.service_account(private_key=gcs.other_key), refused),
        (gcs.user(refresh_token="revoked-secret"), refused),
        (gcs.service_account(private_key="damaged-secret"), "private_key is not an RSA key"),
        (gcs.user(client_secret=None), "has no client_secret"),
        (gcs.user(type="external_account"), "the type external_account are not supported; use --token-command"),
        (gcs.user(universe_domain="other.invalid"), "another universe_domain"),
        ("only-a-secret", "has no type"),
    ]:
        use(credentials)
        message = parquetfs.error("cat", table, "id.csv")
        assert expected in message
        assert not any(secret in message for secret in ["-secret", USER["client_secret"], "eyJ"])
    message = parquetfs.error("cat", table, "id.csv", "--token-command", "echo unknown-token")
    assert "access denied: the token is wrong" in message and "unknown-token" not in message
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(home / "missing.json"))
    assert "missing.json, which cannot be read" in parquetfs.error("cat", table, "id.csv")
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", json.dumps(gcs.user()))
    assert USER["client_secret"] not in parquetfs.error("cat", table, "id.csv", status=2)


def test_a_token_from_a_command_comes_before_the_file(parquetfs, gcs, table):
    gcs.tokens["printed"] = time.time() + 3600
    assert parquetfs.cat(table, "id.csv", "--token-command", "echo printed") == csv_of([1, 2])
    assert {asked.headers.get("authorization") for asked in gcs.requests} == {"Bearer printed"}


def test_a_mount_outlives_its_tokens(mount, gcs, table):
    gcs.token_life = 1
    view = mount(table, "--refresh", "0") / "id.csv"
    deadline = time.monotonic() + 60
    while len(gcs.tokens) < 4:
        assert view.read_bytes() == csv_of([1, 2]) and time.monotonic() < deadline
        time.sleep(0.05)
    gcs.tokens.clear()
    assert view.read_bytes() == csv_of([1, 2])


@pytest.mark.parametrize("kind", ["service_account", "user"])
def test_no_secret_is_shown(all_that_is_shown, gcs, use, table, kind):
    use(getattr(gcs, kind)())

    def refuse_every_token():
        gcs.token_life, gcs.tokens = 0, dict.fromkeys(gcs.tokens, 0)

    shown = all_that_is_shown(table, "--refresh", "0", disturb=refuse_every_token)
    assert "HTTP 401" in shown
    for secret in [*gcs.tokens, *USER.values(), *gcs.private_key.split("\n")[1:-3], "eyJ"]:
        assert secret not in shown


def test_a_bucket_whose_requester_pays(parquetfs, gcs, use):
    source = gcs.bucket(requester_pays=True).put("a.parquet", parquet_of([1]))
    assert "--request-payer" in parquetfs.error("cat", source, "id.csv")
    assert parquetfs.cat(source, "id.csv", "--request-payer", "requester") == csv_of([1])
    assert gcs.requests[-1].query["userProject"] == "own-project"
    use(gcs.user())
    message = parquetfs.error("cat", source, "id.csv", "--request-payer", "requester", status=2)
    assert "needs a project to bill" in message


def test_an_emulator_that_ignores_generations(parquetfs, bucket, proxy, table):
    def without_generation(head, body):
        return re.sub(rb"X-Goog-Generation: \d+\r\n", b"", head) + body

    def replaced_meanwhile(head, body):
        bucket.put("t/part.parquet", parquet_of([3, 4]))
        return without_generation(head, body)

    proxy.fault = lambda request: without_generation
    assert parquetfs.cat(table, "id.csv") == csv_of([1, 2])
    proxy.fault = lambda request: replaced_meanwhile if "range" in request.headers else None
    assert "changed after it was listed" in parquetfs.error("cat", table, "id.csv")


def test_an_object_that_the_server_would_unpack_is_refused(parquetfs, bucket):
    source = bucket.put("a.parquet", gzip.compress(parquet_of([1])), "gzip")
    assert f"{source}: an object with Content-Encoding: gzip" in parquetfs.error("cat", source, "id.csv")
    assert "left out" not in parquetfs.error("cat", source, "id.csv", "--ignore-corrupt-files")
