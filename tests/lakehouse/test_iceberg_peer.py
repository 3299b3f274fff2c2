"""Iceberg tables that pyiceberg wrote give the rows that pyiceberg reads."""

import csv
import datetime as dt
import json
import shutil
import subprocess
from pathlib import Path
from urllib.parse import quote

import pytest
from needs import clients_python

TRANSFORMS = ["identity", "bucket", "truncate", "year", "month", "day", "hour"]


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("iceberg")
    python = clients_python()
    subprocess.run([python, Path(__file__).with_name("iceberg_writer.py"), folder], check=True, timeout=240)
    return folder


def metadata_files(table):
    return sorted((table / "metadata").glob("*.metadata.json"))


def rows(parquetfs, source, steps=""):
    return sorted(parquetfs.lines(source, f"{steps}@all.jsonl"))


@pytest.mark.parametrize("name", ["changes_v1", "changes_v2", "schemas", "imported", "bounded", *TRANSFORMS])
def test_every_version_has_pyicebergs_rows(parquetfs, written, name):
    table, expected = written / "db" / name, written / "expected" / name
    assert rows(parquetfs, table) == rows(parquetfs, expected / "main.parquet") != []
    for version in expected.iterdir():
        wanted = rows(parquetfs, version)
        assert rows(parquetfs, table, f"@version~{version.stem}/") == wanted, version.stem
        assert int(parquetfs.cat(table, f"@version~{version.stem}/.meta/count")) == len(wanted)


def test_a_moved_table_and_an_older_metadata_file(parquetfs, written, tmp_path):
    moved = shutil.copytree(written / "db/changes_v2", tmp_path / "a %41 b")
    assert rows(parquetfs, moved) == rows(parquetfs, written / "expected/changes_v2/main.parquet")
    created, appended = metadata_files(moved)[:2]
    assert parquetfs.lines(created, "@all.csv") == ["id,land,day,note"]
    assert rows(parquetfs, appended) == rows(parquetfs, written / "expected/changes_v2/first.parquet")
    shutil.rmtree(moved / "data")
    assert str(moved) in parquetfs.error("cat", moved, "id.txt")


def test_history_and_times(parquetfs, written):
    table = written / "db/changes_v2"
    metadata = json.loads(metadata_files(table)[-1].read_text())
    history = list(csv.DictReader(parquetfs.lines(table, ".meta/history.csv")))
    assert [(int(row["version"]), row["operation"]) for row in history] == [
        (snapshot["snapshot-id"], snapshot["summary"]["operation"]) for snapshot in metadata["snapshots"]
    ]
    assert [row["refs"] for row in history if row["refs"]] == ["first", "audit", "main"]

    def as_of(time_ms):
        return f"@asof~{(dt.datetime(1970, 1, 1) + dt.timedelta(milliseconds=time_ms)).isoformat()}Z/"

    for time_ms, snapshot in {e["timestamp-ms"]: e["snapshot-id"] for e in metadata["snapshot-log"]}.items():
        wanted = rows(parquetfs, written / f"expected/changes_v2/{snapshot}.parquet")
        assert rows(parquetfs, table, as_of(time_ms)) == wanted
    too_early = as_of(metadata["snapshot-log"][0]["timestamp-ms"] - 1)
    assert "no snapshot as of" in parquetfs.error("cat", table, too_early + "id.txt")
    assert "'nightly'" in parquetfs.error("cat", table, "@version~nightly/id.txt")


@pytest.mark.parametrize("step", ["id=-1", "id~gt~2", "ratio~lt~0.2", "price~lt~0", "again~null", "point.east=1"])
def test_bounds_from_before_a_schema_change(parquetfs, written, step):
    wanted = rows(parquetfs, written / "expected/schemas/main.parquet", f"{step}/")
    assert rows(parquetfs, written / "db/schemas", f"{step}/") == wanted != []


@pytest.mark.parametrize("name", [*TRANSFORMS, "bounded"])
def test_pruning_skips_files_and_keeps_every_row(parquetfs, mount, written, name):
    table = written / "db" / name
    skipping, reading_all = mount(table), mount(table, "--no-skipping")
    values = [json.loads(line) for line in rows(parquetfs, table)]
    for column in values[0]:
        texts = [row[column] for row in values if row[column] is not None]
        literals = [quote(text if isinstance(text, str) else json.dumps(text), safe="") for text in texts]
        steps = [f"{column}~{op}~{literal}" for op in ("eq", "ne", "lt", "le", "gt", "ge") for literal in literals]
        for step in [*steps, f"{column}~null", f"{column}~notnull", f"{column}~in~{literals[0]},{literals[-1]}"]:
            view = f"{step}/{column}.jsonl"
            assert (skipping / view).read_text() == (reading_all / view).read_text(), step
        if (name, column) == ("bounded", "c_uuid"):
            continue  # Writers disagree on the order of UUIDs.
        for literal in set(literals) - {"-1.28"}:  # And on the bytes that are hashed for this decimal.
            report = json.loads((skipping / f"{column}~eq~{literal}/{column}.meta.json").read_text())
            assert report["rows"] >= 1
            most_read = {"identity": 1, "bucket": 1, "truncate": 4}.get(name, 3)
            assert report["files"]["total"] - sum(report["files"]["skipped"].values()) <= most_read, (column, literal)
