"""Tables in Azure Blob Storage, as Azurite serves them."""

import json
import sys
from contextlib import closing
from pathlib import Path
from urllib.parse import parse_qsl, quote, unquote

import pyarrow as pa
import pytest
from azure_server import ACCOUNT, ENDPOINT, KEY, Gateway, run_azurite
from cloud_cases import StoreCases
from deltalake import write_deltalake
from fault_proxy import Proxy, reply
from small_tables import csv_of, parquet_of

sys.path.append(str(Path(__file__).parents[1] / "lakehouse"))
import iceberg_model

WRONG_KEY = "d3Jvbmcga2V5IGZvciB0aGUgYWNjb3VudA=="


@pytest.fixture(scope="module")
def azurite(tmp_path_factory):
    with run_azurite(tmp_path_factory.mktemp("azurite")) as server:
        yield server


@pytest.fixture(autouse=True)
def use(azurite, home, monkeypatch):
    """`use(NAME=value)` sets those AZURE_STORAGE_ variables, in place of the last ones."""
    names = []

    def set_variables(**variables):
        while names:
            monkeypatch.delenv(names.pop())
        for name, value in variables.items():
            names.append(f"AZURE_STORAGE_{name}")
            monkeypatch.setenv(names[-1], value)

    set_variables(ACCOUNT=ACCOUNT, KEY=KEY, SERVICE_ENDPOINT=ENDPOINT)
    return set_variables


@pytest.fixture
def bucket(azurite):
    return azurite.bucket()


@pytest.fixture
def table(bucket):
    bucket.put("t/part.parquet", parquet_of([1, 2]))
    return f"{bucket.url}/t"


@pytest.fixture
def proxy(azurite, use):
    with closing(Proxy(azurite.port)) as running:
        use(ACCOUNT=ACCOUNT, KEY=KEY, SERVICE_ENDPOINT=f"{running.url}/{ACCOUNT}")
        yield running


@pytest.fixture
def gateway(azurite, use):
    with Gateway(azurite) as running:
        use(SERVICE_ENDPOINT=f"{running.url}/{ACCOUNT}")
        yield running


@pytest.fixture
def few_to_a_page(gateway):
    return gateway


def signature_in(sas):
    return dict(parse_qsl(sas))["sig"]


class TestAzure(StoreCases):
    pass


def test_each_spelling_of_a_source(parquetfs, bucket, table):
    name, host = bucket.name, f"{ACCOUNT}.dfs.core.windows.net"
    roots = [f"azure://{name}", f"abfs://{name}", f"abfss://{name}@{host}", f"ABFS://{name}@{host.upper()}"]
    roots += [f"wasbs://{name}@{ACCOUNT}.blob.core.windows.net", f"az://{host}/{name}"]
    for root in roots:
        assert parquetfs.cat(f"{root}/t", "id.csv") == csv_of([1, 2]), root
    assert parquetfs.cat(f"{bucket.long_url}/**/*.parquet", "id.csv") == csv_of([1, 2])


def test_each_way_to_give_credentials(parquetfs, azurite, use):
    source = azurite.bucket("signed").put("t/part.parquet", parquet_of([1])).rpartition("/")[0]
    sas = azurite.sas["one container"]
    for variables in [
        {"CONNECTION_STRING": f"AccountName={ACCOUNT};AccountKey={KEY};BlobEndpoint={ENDPOINT};"},
        {"CONNECTION_STRING": f"blobendpoint={ENDPOINT}/; sharedaccesssignature={sas}", "KEY": WRONG_KEY},
        {"ACCOUNT_NAME": ACCOUNT, "ACCOUNT_KEY": KEY, "ENDPOINT": ENDPOINT},
        {"ACCOUNT": ACCOUNT, "SAS_TOKEN": f"?{azurite.sas['read']}\n", "SERVICE_ENDPOINT": ENDPOINT},
        {"SAS_TOKEN": unquote(sas), "SERVICE_ENDPOINT": ENDPOINT},
    ]:
        use(**variables)
        assert parquetfs.cat(source, "id.csv") == csv_of([1]), variables
    use(ACCOUNT=ACCOUNT, KEY=KEY, SERVICE_ENDPOINT="http://127.0.0.1:1")
    assert parquetfs.cat(source, "id.csv", "--endpoint-url", ENDPOINT) == csv_of([1])
    use(CONNECTION_STRING="UseDevelopmentStorage=true")
    assert parquetfs.cat(azurite.bucket(development=True).put("a.parquet", parquet_of([2])), "id.csv") == csv_of([2])


def test_public_containers(parquetfs, azurite, proxy, use, table):
    listed, unlisted = azurite.bucket(public="container"), azurite.bucket(public="blob")
    listed.put("t/part.parquet", parquet_of([1]))
    assert parquetfs.cat(f"{listed.url}/t", "id.csv", "--no-sign-request") == csv_of([1])
    use(SERVICE_ENDPOINT=f"{proxy.url}/{ACCOUNT}")
    for name in ["part.parquet", "part"]:
        assert parquetfs.cat(unlisted.put(name, parquet_of([2])), "id.csv") == csv_of([2])
    assert "access denied to a request with no credentials" in parquetfs.error("cat", table, "id.csv")
    assert not any("authorization" in request.headers for request in proxy.requests)


def test_each_refusal_has_its_own_message(parquetfs, azurite, use, table):
    assert "az://nowhere/t: no such container" in parquetfs.error("cat", "az://nowhere/t", "id.csv")
    assert "no such container" in parquetfs.error("cat", "az://nowhere/a.parquet", "id.csv")
    use(KEY=WRONG_KEY, SERVICE_ENDPOINT=ENDPOINT)
    message = parquetfs.error("cat", table, "id.csv")
    assert f"{table}: access denied: the account's key is wrong" in message and WRONG_KEY not in message
    for sas in [azurite.sas["expired"], azurite.sas["one container"]]:
        use(SAS_TOKEN=sas, SERVICE_ENDPOINT=ENDPOINT)
        message = parquetfs.error("cat", table, "id.csv")
        assert "access denied: the SAS is wrong, has expired" in message and "sig=" not in message
    message = parquetfs.error("cat", f"{table}?{azurite.sas['read']}", "id.csv", status=2)
    assert "AZURE_STORAGE_SAS_TOKEN" in message and "sig=" not in message


def test_a_refusal_of_a_head_has_its_code_in_a_header(parquetfs, proxy, table):
    refusal = reply(409, headers={"x-ms-error-code": "BlobArchived"})
    proxy.fault = lambda request: refusal if request.method == "HEAD" and "part" in request.target else None
    assert "is archived, and must be brought back first (HTTP 409 BlobArchived)" in parquetfs.error(
        "cat", f"{table}/part.parquet", "id.csv"
    )


def test_a_token_is_fetched_again_when_it_is_refused(parquetfs, mount, gateway, table, tmp_path):
    def issue(token):
        gateway.tokens = {token}
        (tmp_path / "token").write_text(json.dumps({"accessToken": token, "tokenType": "Bearer"}))

    options = ["--token-command", f"cat {tmp_path / 'token'}", "--refresh", "0"]
    issue("first-token")
    view = mount(table, *options) / "id.csv"
    assert view.read_bytes() == csv_of([1, 2])
    issue("second-token")
    assert view.read_bytes() == csv_of([1, 2])
    assert gateway.requests[-1].headers["authorization"] == "Bearer second-token"
    gateway.tokens = set()
    message = parquetfs.error("cat", table, "id.csv", *options)
    assert "access denied: the token is wrong" in message and "second-token" not in message


@pytest.mark.parametrize("kind", ["KEY", "SAS_TOKEN"])
def test_no_secret_is_shown(all_that_is_shown, azurite, proxy, use, table, kind):
    sas = azurite.sas["read"]
    use(SERVICE_ENDPOINT=f"{proxy.url}/{ACCOUNT}", **{kind: KEY if kind == "KEY" else sas})

    def repeat(request):
        said = f"{request.headers.get('authorization', '')} {request.target} {quote(request.target)}"
        return reply(403, f"<Error><Code>Echo</Code><Message><![CDATA[{said}]]></Message></Error>".encode())

    shown = all_that_is_shown(table, "--refresh", "0", disturb=lambda: setattr(proxy, "fault", repeat))
    assert "HTTP 403 Echo" in shown
    proofs = [one.headers["authorization"].partition(":")[2] for one in proxy.requests if kind == "KEY"]
    for secret in [KEY, signature_in(sas), quote(signature_in(sas)), quote(signature_in(sas), safe=""), *proofs]:
        assert secret not in shown


def test_directories_that_are_blobs(parquetfs, bucket):
    """Hadoop and hierarchical namespaces keep a blob for each directory, also for one that is empty."""
    for name in ["t", "t/a=1", "t/a=1/b=1", "t/a=1/b=2", "t/a=2", "t/a=1/b=1/old.parquet", "empty"]:
        bucket.put(name, b"", hdi_isfolder="true")
    bucket.put("t/a=1/b=1/part.parquet", parquet_of([1]))
    for path in ["id,a,b.csv", "b=1/id,a,b.csv"]:
        assert parquetfs.lines(f"{bucket.url}/t", path) == ["id,a,b", "1,1,1"]
    assert parquetfs.cat(f"{bucket.url}/**/*.parquet", "id.csv") == csv_of([1])
    assert parquetfs.cat(bucket.url, "t/id.csv") == csv_of([1])
    assert "no Parquet files" in parquetfs.error("cat", f"{bucket.url}/empty", "id.csv")


def commit_to_delta(bucket, version, kind, path, size):
    action = {"path": path, "size": size, "partitionValues": {}, "modificationTime": 0, "dataChange": True}
    bucket.put(f"t/_delta_log/{version:020}.json", json.dumps({kind: action}).encode())


@pytest.fixture
def delta_file(bucket, tmp_path):
    """The local copy of the one data file of the table `t`."""
    write_deltalake(tmp_path / "t", pa.table({"id": [1, 2]}))
    bucket.upload(tmp_path / "t")
    return next((tmp_path / "t").glob("*.parquet"))


@pytest.mark.parametrize("recorded", ["url", "long_url"])
def test_a_delta_log_may_spell_its_files_otherwise(parquetfs, azurite, bucket, delta_file, recorded):
    other, data = azurite.bucket(), parquet_of([3])
    other.put("more.parquet", data)
    commit_to_delta(bucket, 1, "add", f"{getattr(other, recorded)}/more.parquet", len(data))
    commit_to_delta(bucket, 2, "remove", f"{getattr(bucket, recorded)}/t/{delta_file.name}", delta_file.stat().st_size)
    for root in [bucket.url, bucket.long_url]:
        assert sorted(parquetfs.lines(f"{root}/t", "@version~1/id.txt")) == ["1", "2", "3"]
        assert parquetfs.lines(f"{root}/t", "id.txt") == ["3"]


@pytest.mark.parametrize("recorded", ["url", "long_url"])
def test_iceberg_metadata_may_spell_its_files_otherwise(parquetfs, bucket, tmp_path, monkeypatch, recorded):
    monkeypatch.setattr(iceberg_model, "LOCATION", f"{getattr(bucket, recorded)}/t")
    model = iceberg_model.ModelTable(tmp_path / "t")
    model.append([{"id": number} for number in range(3)])
    model.commit()
    model.delete_positions(model.files(iceberg_model.DATA), 1)
    # This file is outside the table's location.
    monkeypatch.setattr(iceberg_model, "LOCATION", f"{getattr(bucket, recorded)}/elsewhere")
    model.append([{"id": 3}])
    monkeypatch.setattr(iceberg_model, "LOCATION", f"{getattr(bucket, recorded)}/t")
    model.commit()
    for name in ["t", "elsewhere"]:
        bucket.upload(model.folder, name)
    for root in [bucket.url, bucket.long_url]:
        assert sorted(parquetfs.lines(f"{root}/t", "id.txt")) == ["0", "2", "3"]


def test_a_table_leads_to_no_other_account(parquetfs, bucket, proxy, delta_file):
    for root in [f"abfss://{bucket.name}@other.dfs.core.invalid", f"{proxy.url}/{ACCOUNT}/{bucket.name}", "file://"]:
        commit_to_delta(bucket, 1, "add", f"{root}/foreign.parquet", delta_file.stat().st_size)
        assert "foreign.parquet" in parquetfs.error("cat", f"{bucket.url}/t", "id.csv")
    assert not any("foreign" in request.target for request in proxy.requests)
