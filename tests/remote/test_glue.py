"""AWS Glue, as moto emulates it, with the tables on the S3 server."""

import datetime as dt
import io
import itertools
import json
import os
from contextlib import closing
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from catalog_servers import WRITE_ORDERS, by_id, rows_of, run_glue, run_pyiceberg
from clients import run_client
from deltalake import write_deltalake
from fault_proxy import Proxy, one_in_five, reply
from s3_server import KEY_ID, REGION, SECRET
from servers import StandIn, free_port
from small_tables import csv_of, parquet_of

PARQUET = {
    "InputFormat": "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat",
    "SerdeInfo": {"SerializationLibrary": "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe"},
}
NULL = "__HIVE_DEFAULT_PARTITION__"
database_numbers = itertools.count()


@pytest.fixture(scope="module")
def glue(tmp_path_factory):
    with run_glue(tmp_path_factory.mktemp("moto")) as server:
        yield server


@pytest.fixture(autouse=True)
def glue_endpoint(glue, home, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL_GLUE", glue.url)


@pytest.fixture(scope="module")
def properties(glue, s3):
    places = {"glue.endpoint": glue.url, "glue.region": REGION, "s3.endpoint": s3.url, "s3.region": REGION}
    return {"type": "glue", "warehouse": s3.bucket("glue-warehouse").url} | places


@pytest.fixture(scope="module")
def versions(properties):
    return run_pyiceberg(properties, WRITE_ORDERS)


class Database:
    def __init__(self, glue):
        self.glue, self.name = glue, f"db{next(database_numbers)}"
        self.url = f"glue://{self.name}"
        glue("CreateDatabase", DatabaseInput={"Name": self.name})

    def table(self, name, location, columns=None, keys=None, storage=PARQUET, **more):
        """Returns the table's URL."""

        def listed(types):
            return [{"Name": column, "Type": kind} for column, kind in types.items()]

        described = {"Location": location, "Columns": listed(columns or {"id": "bigint"})} | storage
        table = {"Name": name, "StorageDescriptor": described, "PartitionKeys": listed(keys or {})} | more
        self.glue("CreateTable", DatabaseName=self.name, TableInput=table)
        return f"{self.url}/{name}"

    def partition(self, table, values, location, storage=PARQUET):
        partition = {"Values": values, "StorageDescriptor": {"Location": location} | storage}
        self.glue("CreatePartition", DatabaseName=self.name, TableName=table, PartitionInput=partition)


@pytest.fixture
def database(glue):
    return Database(glue)


def test_each_version_has_the_rows_that_pyiceberg_reads(parquetfs, versions, tmp_path):
    assert len(versions) == 4
    for version, rows in versions:
        assert rows_of(parquetfs, "glue://", f"shop/orders/@version~{version}") == by_id(rows)
    assert parquetfs.ls("glue://shop/") == ["empty/", "orders/"]
    parquetfs.output("write", "glue://shop/orders", tmp_path / "copy")
    assert by_id(pq.read_table(tmp_path / "copy").to_pylist()) == by_id(versions[-1][1])
    assert b"orders/" in parquetfs.output("complete", "cat", "glue://shop", "or")


def test_a_mount_follows_the_catalog(mount, properties, versions, glue, database):
    current = glue("GetTable", DatabaseName="shop", Name="orders")["Table"]["Parameters"]
    database.table("t", "", Parameters=current | {"metadata_location": current["previous_metadata_location"]})
    folder = mount(database.url, "--refresh", "0")
    # A higher metadata file lies beside the one that Glue names.
    assert int((folder / "t/.meta/count").read_text()) == len(versions[-2][1])
    changed = f"""
catalog.load_table("{database.name}.t").append(orders([99], note=["late"]))
catalog.create_table("{database.name}.new", orders([0]).schema).append(orders([7]))
"""
    run_pyiceberg(properties, changed)
    assert int((folder / "t/.meta/count").read_text()) == len(versions[-2][1]) + 1
    assert (folder / "new/id.csv").read_bytes() == csv_of([7])
    glue("DeleteTable", DatabaseName=database.name, Name="t")
    assert os.listdir(folder) == ["new"]


def test_delta_tables(parquetfs, database, bucket, tmp_path):
    for ids in [[1, 2], [3]]:
        write_deltalake(tmp_path / "t", pa.table({"id": ids}), mode="overwrite")
    location = bucket.upload(tmp_path / "t")
    as_spark = {
        "InputFormat": "org.apache.hadoop.mapred.SequenceFileInputFormat",
        "SerdeInfo": {"Parameters": {"path": location.replace("s3:", "s3a:")}},
    }
    provider = {"spark.sql.sources.provider": "delta"}
    for table in [
        database.table(
            "spark", f"{location}-__PLACEHOLDER__", {"col": "array<string>"}, {}, as_spark, Parameters=provider
        ),
        database.table("athena", f"{location}/", Parameters={"table_type": "DELTA"}),
    ]:
        assert parquetfs.cat(table, "@all.csv") == csv_of([3])
        assert parquetfs.cat(table, "@version~0/@all.csv") == csv_of([1, 2])
    for name, keys in {"crawled": {}, "crawled_with_keys": {"k": "int"}}.items():
        assert "holds the files of Delta" in parquetfs.error("cat", database.table(name, location, keys=keys), "id.csv")


def test_a_hive_table_inside_another_kind_is_refused(parquetfs, database, bucket, tmp_path):
    for ids in [[1, 2], [3]]:
        write_deltalake(
            tmp_path / "t", pa.table({"id": ids, "k": ["a"] * len(ids)}), mode="overwrite", partition_by="k"
        )
    partition = bucket.upload(tmp_path / "t") + "/k=a"
    bucket.put("ice/metadata/v1.metadata.json", b"{}")
    bucket.put("ice/data/f.parquet", parquet_of([1]))
    keyed = database.table("keyed", "hdfs://gone/t", keys={"k": "string"})
    database.partition("keyed", ["a"], partition)
    database.partition("keyed", ["b"], bucket.put("plain/f.parquet", parquet_of([7])))
    for table in [database.table("delta", partition), database.table("ice", f"{bucket.url}/ice/data/"), keyed]:
        assert "some of whose rows may be deleted" in parquetfs.error("cat", table, "id.csv")
    assert parquetfs.cat(keyed, "k=b/id.csv") == csv_of([7])


def test_a_location_that_is_not_there(parquetfs, database, bucket, proxy):
    bucket.put("t/k=1/f.parquet", parquet_of([1]))
    done = parquetfs.run("cat", database.table("new", f"{bucket.url}/typo"), "id.csv")
    assert done.stdout == csv_of([]) and f"{bucket.url}/typo, do not exist" in done.stderr.decode()
    # MinIO refuses a doubled `/` by itself, where S3 finds nothing.
    no_keys = reply(200, b"<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>")
    proxy.fault = lambda request: (no_keys if request.is_listing else reply(404)) if "t//" in request.target else None
    for name, place in {"pattern": "t/*/", "doubled": "t//k=1"}.items():
        assert "is not supported" in parquetfs.error("cat", database.table(name, f"{bucket.url}/{place}"), "id.csv")


def test_a_bad_partition_value_fails_only_the_paths_that_may_need_it(parquetfs, database, bucket):
    table = database.table("t", f"{bucket.url}/t", keys={"a": "int", "b": "int"})
    for values in [["1", "1"], ["2", "oops"]]:
        database.partition("t", values, bucket.put(f"t/{values[0]}.parquet", parquet_of([1])))
    assert parquetfs.cat(table, "a=1/id.csv") == csv_of([1])
    assert "'oops' of the partition key 'b'" in parquetfs.error("cat", table, "b=1/id.csv")


def test_a_struct_s_fields_may_have_any_names(parquetfs, database, bucket):
    rows = [{"s": {"a-b": 1, "@c d": [{"1st.x": Decimal("1.5")}]}}]
    pq.write_table(pa.Table.from_pylist(rows), file := io.BytesIO())
    kind = "struct<a-b:int,@c d:array<struct<1st.x:decimal(2,1)>>>"
    table = database.table("t", bucket.put("t/f", file.getvalue()), {"s": kind})
    assert parquetfs.lines(table, "@all.jsonl") == ['{"s":{"a-b":1,"@c d":[{"1st.x":1.5}]}}']


def test_glue_decides_the_columns(parquetfs, database, bucket):
    stored = {
        "ID": pa.array([1], pa.int32()),
        "Price": [Decimal("1.5")],
        "at": pa.array([dt.datetime(2026, 1, 2, 3, 4, 5, 6)], pa.timestamp("ns")),
        "who": [{"Name": "Ann", "Tags": ["a"]}],
        "unlisted": [0],
    }
    file = io.BytesIO()
    pq.write_table(pa.table(stored), file, use_deprecated_int96_timestamps=True)
    bucket.put("t/no-suffix", file.getvalue())
    columns = {"price": "decimal(9,2)", "id": "bigint", "at": "timestamp", "added": "varchar(5)"}
    table = database.table("t", f"{bucket.url}/t", columns | {"who": "struct<name:string,tags:array<string>>"})
    assert parquetfs.lines(table, "@all.jsonl") == [
        '{"price":1.50,"id":1,"at":"2026-01-02T03:04:05.000006Z","added":null,"who":{"name":"Ann","tags":["a"]}}'
    ]
    odd = database.table("odd", f"{bucket.url}/t", {"id": "int", "u": "uniontype<int,string>"})
    assert parquetfs.cat(odd, "id.csv") == csv_of([1])
    assert "the Hive type 'uniontype<int,string>'" in parquetfs.error("cat", odd, "u.csv")
    assert "only Delta and Iceberg tables" in parquetfs.error("cat", table, "@back~1/id.csv")
    assert "history.csv" not in parquetfs.ls(table, ".meta")
    bucket.put("t/notes.txt", b"no Parquet, though it lies among the data")
    assert "notes.txt" in parquetfs.error("cat", table, "id.csv")


@pytest.fixture
def events(database, bucket, s3):
    """A partitioned Hive table, and its rows."""
    elsewhere = s3.bucket(f"{bucket.name}-more")
    table = database.table("events", f"{bucket.url}/t/", keys={"day": "date", "country": "string"})
    for number, key in enumerate(["day=2026-01-01/country=IE/a", "day=2026-01-01/country=IE/below/b", "null/c"]):
        bucket.put(f"t/{key}", parquet_of([number]))
    elsewhere.put("day=1999-09-09/d.parquet", parquet_of([3]))
    for key in ["day=2026-01-01/country=unregistered/e.parquet", "null/_temporary/f.parquet", "null/.g", "null2/h"]:
        bucket.put(f"t/{key}", parquet_of([-1]))
    bucket.put("t/null/empty", b"")
    database.partition("events", ["2026-01-01", "IE"], f"{bucket.url}/t/day=2026-01-01/country=IE/")
    database.partition("events", [NULL, NULL], f"{bucket.url}/t/null")
    database.partition("events", ["2026-01-02", "a/b %"], f"s3a://{elsewhere.name}/day=1999-09-09")
    database.partition("events", ["2026-01-03", "FR"], f"{bucket.url}/t/not-written-yet")
    values = [("2026-01-01", "IE"), ("2026-01-01", "IE"), (None, None), ("2026-01-02", "a/b %")]
    return table, [{"id": number, "day": day, "country": country} for number, (day, country) in enumerate(values)]


def test_glue_decides_the_partitions(parquetfs, events):
    table, rows = events
    chosen = {"": [0, 1, 2, 3], "country=IE": [0, 1], "day>2026-01-01": [3], f"day={NULL}": [2], "country=FR": []}
    chosen |= {"country=a%2Fb %25": [3], "country!=IE": [3], "id=2~or~country=IE": [0, 1, 2]}
    for (path, ids), options in itertools.product(chosen.items(), [[], ["--no-skipping"]]):
        assert rows_of(parquetfs, table, path, *options) == [rows[number] for number in ids], path
    assert parquetfs.cat(table, ".meta/count") == b"4\n"
    assert [name for name in parquetfs.ls(table) if "=" in name] == [
        f"day={day}/" for day in ["2026-01-01", "2026-01-02", NULL]
    ]


def test_a_mount_follows_files_and_partitions(mount, events, database, bucket):
    folder = mount(events[0], "--refresh", "0")
    view = folder / "country=IE/@sort~id/id.csv"
    assert view.read_bytes() == csv_of([0, 1])
    bucket.put("t/day=2026-01-01/country=IE/new", parquet_of([5]))
    bucket.delete("t/day=2026-01-01/country=IE/a")
    assert view.read_bytes() == csv_of([1, 5])
    database.partition("events", ["2026-02-02", "IE"], bucket.put("one/file.parquet", parquet_of([6])))
    assert view.read_bytes() == csv_of([1, 5, 6])


def test_only_the_chosen_partitions_are_listed(parquetfs, database, bucket, proxy):
    table = database.table("t", f"{bucket.url}/t", keys={"n": "int"})
    for number in range(40):
        bucket.put(f"t/n={number}/f", parquet_of([number]))
        database.partition("t", [str(number)], f"{bucket.url}/t/n={number}")
    bucket.put("t/n=40/f", parquet_of([40]))

    def listed():
        return [one.target.rpartition("prefix=")[2] for one in proxy.requests if "prefix=t/n=" in one.target]

    assert parquetfs.cat(table, "@sort~id/id.csv") == csv_of(range(40))
    assert listed() == []
    assert parquetfs.cat(table, "n>8/n<11/@sort~id/id.csv") == csv_of([9, 10])
    assert sorted(listed()) == ["t/n=10/", "t/n=9/"]


def test_what_could_give_wrong_rows_is_refused(parquetfs, mount, database, bucket, tmp_path):
    location = bucket.put("t/f.parquet", parquet_of([1])).rpartition("/")[0]
    (tmp_path / "f.parquet").write_bytes(parquet_of([1]))
    orc = {"SerdeInfo": {"SerializationLibrary": "org.apache.hadoop.hive.ql.io.orc.OrcSerde"}}
    reasons = {
        "OrcSerde": {"storage": orc},
        "no stated format": {"storage": {}},
        "views are not": {"TableType": "VIRTUAL_VIEW"},
        "Hudi": {"storage": PARQUET | {"InputFormat": "org.apache.hudi.hadoop.HoodieParquetInputFormat"}},
        "symlink": {"storage": PARQUET | {"InputFormat": "org.apache.hadoop.hive.ql.io.SymlinkTextInputFormat"}},
        "transactional": {"Parameters": {"transactional": "TRUE"}},
        "partition projection": {"Parameters": {"projection.enabled": "true"}},
        "by position": {"Parameters": {"parquet.column.index.access": "true"}},
        "with paimon": {"Parameters": {"table_type": "paimon"}},
        "no metadata_location": {"Parameters": {"table_type": "ICEBERG"}},
        "has no _delta_log": {"Parameters": {"table_type": "delta"}},
        "has not registered": {"keys": {"k": "int"}, "Parameters": {"spark.sql.sources.provider": "parquet"}},
        "may lie only in S3": {"location": str(tmp_path)},
    }
    for number, (reason, given) in enumerate(reasons.items()):
        table = database.table(f"t{number}", **{"location": location} | given)
        message = parquetfs.error("cat", table, "id.csv")
        assert reason in message
        assert message.count(table) == 1
    for name, value, where, storage, reason in [
        ("orc", "2", location, orc, "its partition k=2/ is stored with"),
        ("local", "2", tmp_path.as_uri(), PARQUET, "may lie only in S3"),
        ("misfit", "two", location, PARQUET, "'two' of the partition key 'k' is no int"),
    ]:
        table = database.table(name, location, keys={"k": "int"})
        database.partition(name, [value], where, storage)
        assert reason in parquetfs.error("cat", table, "id.csv")
    database.table("good", location)
    folder = mount(database.url)
    with pytest.raises(OSError, match="Input/output"):
        os.listdir(folder / "t0")
    assert "OrcSerde" in (folder / "t0/.meta/errors.log").read_text()
    assert (folder / "good/id.csv").read_bytes() == csv_of([1])


class Paging(StandIn):
    """moto's answers, one item to a page, with an empty page first."""

    def __init__(self, glue):
        super().__init__()
        self.glue = glue

    def answer(self, asked):
        action, members = asked.headers["x-amz-target"].removeprefix("AWSGlue."), json.loads(asked.body)
        page = int(members.pop("NextToken", 0))
        answer = self.glue(action, **members)
        for key in {"DatabaseList", "TableList", "Partitions"} & set(answer):
            more = {"NextToken": str(page + 1)} if page < len(answer[key]) else {}
            answer = {key: answer[key][page - 1 : page] if page else []} | more
        return 200, answer


def test_pages_and_botocores_model(parquetfs, glue, events, database, monkeypatch):
    database.table("other", "")
    with Paging(glue) as paging:
        monkeypatch.setenv("AWS_ENDPOINT_URL_GLUE", paging.url)
        assert rows_of(parquetfs, "glue://", f"{database.name}/events") == events[1]
    assert all(f"/{REGION}/glue/aws4_request" in asked.headers["authorization"] for asked in paging.requests)
    check = """
import botocore.session, botocore.validate
model = botocore.session.get_session().get_service_model("glue")
for target, members in given:
    botocore.validate.validate_parameters(members, model.operation_model(target.split(".")[1]).input_shape)
"""
    sent = [(asked.headers["x-amz-target"], json.loads(asked.body)) for asked in paging.requests]
    assert len({target for target, _ in sent}) == 4
    run_client(check, sent)


def test_one_request_in_five_fails(parquetfs, glue, events, versions, proxy, monkeypatch):
    tables = ["glue://shop/orders", events[0]]
    expected = [parquetfs.cat(table, "@all.csv") for table in tables]
    with closing(Proxy(glue.port)) as catalog:
        catalog.fault, proxy.fault = one_in_five(), one_in_five()
        monkeypatch.setenv("AWS_ENDPOINT_URL_GLUE", catalog.url)
        for _ in range(5):
            assert [parquetfs.cat(table, "@all.csv") for table in tables] == expected
        assert len(catalog.requests) > 5 * 3


def test_each_mistake_has_its_own_message_and_no_secret(
    parquetfs, all_that_is_shown, glue, events, database, monkeypatch
):
    assert f"{database.url}/none: no such table in the catalog" in parquetfs.error("ls", f"{database.url}/none")
    assert "glue://none: no such namespace in the catalog" in parquetfs.error("ls", "glue://none")
    assert "a Glue source is" in parquetfs.error("ls", "glue://a/b/c", status=2)
    assert "must be the only source" in parquetfs.error("cat", events[0], events[0], "id.csv", status=2)

    def deny(request):
        said = {"__type": "InvalidSignatureException", "message": request.headers["authorization"]}
        return reply(400, json.dumps(said).encode())

    shown = all_that_is_shown(events[0])
    shown += parquetfs.error("ls", database.table("hadoop", f"s3a://{KEY_ID}:{SECRET}@bucket/t"))
    with closing(Proxy(glue.port)) as catalog:
        monkeypatch.setenv("AWS_ENDPOINT_URL_GLUE", catalog.url)
        catalog.fault = deny
        shown += parquetfs.error("ls", events[0])
    assert "access denied: the secret key is wrong" in shown
    assert [secret for secret in [KEY_ID, SECRET] if secret in shown] == []
    monkeypatch.setenv("AWS_ENDPOINT_URL_GLUE", f"http://127.0.0.1:{free_port()}")
    assert "cannot reach" in parquetfs.error("ls", "glue://")
