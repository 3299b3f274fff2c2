"""Delta and Iceberg tables on S3."""

import json
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cloud_cases import ObjectCases
from deltalake import DeltaTable, write_deltalake
from small_tables import csv_of

sys.path.append(str(Path(__file__).parents[1] / "lakehouse"))
from iceberg_model import ModelTable


class TestS3(ObjectCases):
    pass


@pytest.fixture
def delta(bucket, tmp_path):
    """The URL of a table with one data file, and that file's local copy."""
    write_deltalake(tmp_path / "t", pa.table({"id": [1, 2]}))
    return bucket.upload(tmp_path / "t"), next((tmp_path / "t").glob("*.parquet"))


def test_a_file_that_the_log_names_is_checked(parquetfs, bucket, delta):
    table, file = delta
    assert parquetfs.cat(table, "id.csv") == csv_of([1, 2])
    bucket.put(f"t/{file.name}", file.read_bytes() + b"more")
    assert f"but the table says {file.stat().st_size}" in parquetfs.error("cat", table, "id.csv")
    bucket.delete(f"t/{file.name}")
    assert "the table names this file, but it is not there" in parquetfs.error("cat", table, "id.csv")


def test_a_log_may_lead_to_another_bucket_but_not_to_a_local_file(parquetfs, s3, bucket, delta):
    table, file = delta

    def add(path):
        action = {"path": path, "size": file.stat().st_size, "partitionValues": {}, "modificationTime": 0}
        bucket.put(f"t/_delta_log/{1:020}.json", json.dumps({"add": action | {"dataChange": True}}).encode())

    add(s3.bucket("elsewhere").upload(file).replace("s3:", "s3a:"))
    assert parquetfs.cat(table, "id.csv") == csv_of([1, 2, 1, 2])
    for path in [file.as_uri(), str(file), f"{s3.url}/elsewhere/{file.name}"]:
        add(path)
        assert file.name in parquetfs.error("cat", table, "id.csv")


def test_write_copies_the_live_rows_of_any_version(parquetfs, bucket, tmp_path):
    rows = pa.table({"id": [1, 2, 3], "zip": ["007", "7", "7"], "open": [True, False, False]})
    write_deltalake(tmp_path / "t", rows, partition_by=["zip", "open"])
    DeltaTable(tmp_path / "t").delete("id = 2")
    table = bucket.upload(tmp_path / "t")
    for select, expected in [("@all", rows.take([0, 2])), ("@version~0", rows)]:
        parquetfs.output("write", table, tmp_path / "out", "--select", select, "--sort-by", "id", "--mode", "overwrite")
        assert pq.read_table(tmp_path / "out").to_pylist() == expected.to_pylist()


def fetched_by(proxy, read):
    """What `read` gives, and the names of the files of metadata that were fetched meanwhile."""
    start = len(proxy.requests)
    answer = read()
    targets = [one.target for one in proxy.requests[start:] if one.method == "GET" and not one.is_listing]
    return answer, {target.rpartition("/")[2] for target in targets if "/metadata/" in target or "_log/" in target}


def test_only_the_files_of_a_delta_log_that_are_needed_and_new_are_fetched(parquetfs, bucket, proxy, mount, tmp_path):
    local = tmp_path / "t"
    for version in range(6):
        write_deltalake(local, pa.table({"id": [version]}), mode="append")
        if version in (1, 4):
            DeltaTable(local).create_checkpoint()
    table = bucket.upload(local)

    _, fetched = fetched_by(proxy, lambda: parquetfs.cat(table, "id.txt"))
    assert fetched == {"_last_checkpoint", f"{4:020}.checkpoint.parquet", f"{5:020}.json"}
    listings = [one.target for one in proxy.requests if one.is_listing and "_delta_log/" in one.target]
    assert [f"start-after=t/_delta_log/{4:020}" in target for target in listings if "max-keys" not in target] == [True]
    rows, fetched = fetched_by(proxy, lambda: parquetfs.lines(table, "@version~2/id.txt"))
    assert sorted(rows) == ["0", "1", "2"]
    assert fetched == {"_last_checkpoint", f"{1:020}.checkpoint.parquet", f"{2:020}.json"}

    view = mount(table, "--refresh", "0") / "id~gt~4/id.txt"
    assert view.read_text() == "5\n"
    write_deltalake(local, pa.table({"id": [6]}), mode="append")
    bucket.upload(local)
    assert fetched_by(proxy, lambda: sorted(view.read_text().split())) == (["5", "6"], {f"{6:020}.json"})


def test_only_the_iceberg_manifests_that_are_needed_and_new_are_fetched(bucket, proxy, mount, tmp_path):
    model = ModelTable(tmp_path / "t", ("identity", "n"))

    def commit(number):
        manifest = model.append([{"id": number, "n": number % 3}])
        model.commit()
        listed = model.snapshots[-1]["manifest-list"]
        return [name.rpartition("/")[2] for name in (manifest, listed, f"v{model.saves}.metadata.json")]

    names = [commit(number) for number in range(3)]
    table = bucket.upload(model.folder)
    folder, fetched = fetched_by(proxy, lambda: mount(table, "--refresh", "0"))

    def read():
        return sorted((folder / "n=1/id.txt").read_text().split())

    rows, more = fetched_by(proxy, read)
    assert (rows, fetched | more) == (["1"], {names[1][0], *names[2][1:]})
    for number, expected in [(3, ["1"]), (4, ["1", "4"])]:
        manifest, *rest = commit(number)
        bucket.upload(model.folder)
        assert fetched_by(proxy, read) == (expected, {*rest, *[manifest] * (number == 4)})
