"""What `.meta` says of a table whose deletion vectors remove some rows."""

import csv
import json
import struct
import uuid
import zlib

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

FILES = 60
ROWS = 100
GONE = range(0, ROWS, 3)
LIVE = [row for row in range(FILES * ROWS) if row % ROWS not in GONE]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """Many small Delta files that share one vector."""
    root = tmp_path_factory.mktemp("deleted")
    vector = struct.pack(f"<IQIIIHHI{len(GONE)}H", 0x6439D3D1, 1, 0, 12346, 1, 0, len(GONE) - 1, 16, *GONE)
    framed = b"\1" + struct.pack(">I", len(vector)) + vector + struct.pack(">I", zlib.crc32(vector))
    (root / f"deletion_vector_{uuid.UUID(int=0)}.bin").write_bytes(framed)
    deletes = {"storageType": "u", "pathOrInlineDv": "0" * 20, "offset": 1, "sizeInBytes": len(vector)}
    schema = {"type": "struct", "fields": [{"name": "id", "type": "long", "nullable": True, "metadata": {}}]}
    actions = [
        {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": ["deletionVectors"]}},
        {"metaData": {"format": {"provider": "parquet"}, "schemaString": json.dumps(schema), "partitionColumns": []}},
    ]
    for first in range(0, FILES * ROWS, ROWS):
        file = root / f"part-{first:05}.parquet"
        pq.write_table(pa.table({"id": range(first, first + ROWS)}), file)
        stats = {"numRecords": ROWS, "minValues": {"id": first}, "maxValues": {"id": first + ROWS - 1}}
        add = {"path": file.name, "size": file.stat().st_size, "partitionValues": {}, "stats": json.dumps(stats)}
        actions.append({"add": add | {"deletionVector": deletes | {"cardinality": len(GONE)}}})
    (root / "_delta_log").mkdir()
    (root / f"_delta_log/{0:020}.json").write_text("".join(json.dumps(action) + "\n" for action in actions))
    return root


def records(parquetfs, table, path):
    return list(csv.DictReader(parquetfs.lines(table, path)))


@pytest.mark.parametrize("options", [[], ["--no-skipping"]])
def test_views_and_counts_have_only_live_rows(parquetfs, table, options):
    assert parquetfs.lines(table, "id.txt", *options) == [str(row) for row in LIVE]
    assert parquetfs.lines(table, ".meta/count", *options) == [str(len(LIVE))]


def test_values_and_summary_have_only_live_rows(parquetfs, table):
    assert [int(row["value"]) for row in records(parquetfs, table, ".meta/values/id.csv")] == LIVE
    (summary,) = records(parquetfs, table, ".meta/summary/id.csv")
    assert [int(summary[key]) for key in ("count", "min", "max", "sum")] == [len(LIVE), LIVE[0], LIVE[-1], sum(LIVE)]


def test_a_report_counts_the_deletes_of_the_files_read(parquetfs, table):
    report = parquetfs.json(table, f"id~lt~{ROWS}/id.meta.json")
    assert (report["rows"], report["rows_deleted"]) == (ROWS - len(GONE), len(GONE))
    assert report["bytes_read_for_deletes"] == next(table.glob("*.bin")).stat().st_size - 1
    assert report["columns"][0]["max"] == ROWS - 1
    text = " ".join(parquetfs.cat(table, f"id~lt~{ROWS}/id.meta").decode().split())
    assert f"rows deleted {len(GONE)} " in text
    assert f"table statistics {FILES - 1} " in text


def test_reports_from_footers_say_that_they_include_deleted_rows(parquetfs, table):
    files = records(parquetfs, table, ".meta/files.csv")
    assert {(int(file["rows"]), int(file["deleted_rows"])) for file in files} == {(ROWS, len(GONE))}
    assert "deleted rows included" in records(parquetfs, table, ".meta/columns.csv")[0]["statistics"]


def test_advice_copies_the_table_and_not_its_data_files(parquetfs, table):
    (table / "removed.parquet").write_bytes((table / "part-00000.parquet").read_bytes())
    advice = parquetfs.cat(table, ".meta/advice.txt").decode()
    assert f"parquetfs write {table} {table}-fixed" in advice
    assert "plain Parquet copy" in advice
    assert "deleted ones included" in advice
