"""The public test files, against pyarrow and against the cases that come with them."""

import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import reported_tables
from cases import failed_reads, failed_writes
from needs import clients_python
from pyarrow_model import NotJudgedError, jsonl_by_pyarrow
from text_model import assert_same

# It holds two keys of 1 GiB. A case covers it.
TOO_LARGE = "large_string_map.brotli.parquet"
# pyarrow refuses three, and its timestamps overflow in the last. Cases cover them.
NOT_JUDGED = {"datapage_v1-corrupt-checksum", "rle-dict-uncompressed-corrupt-checksum", "incorrect_map_schema"}
NOT_JUDGED |= {"int96_from_spark"}


def differences_from_pyarrow(printed, files):
    """Why each file differs, and the names of those that pyarrow cannot judge. `printed(file)` is ours."""
    differences, not_judged = {}, set()
    for file in files:
        try:
            expected = jsonl_by_pyarrow(file)
            assert_same(printed(file), expected)
        except NotJudgedError:
            not_judged.add(file.stem)
        except AssertionError as error:
            differences[file.name] = str(error)
    return differences, not_judged


def test_parquet_testing_against_pyarrow(parquetfs, shared):
    files = sorted(file for file in (shared / "data/parquet-testing").glob("*.parquet") if file.name != TOO_LARGE)
    differences, not_judged = differences_from_pyarrow(lambda file: parquetfs.cat(file, "@all.jsonl"), files)
    assert differences == {}
    assert not_judged <= NOT_JUDGED
    assert len(files) - len(not_judged) >= 60


@pytest.mark.parametrize(
    ("right", "wrong"),
    [(b"1.5", b"1.50"), (b"1.5", b'"1.5"'), (b"null", b"[]"), (b"001", b"002"), (b'"x"', b'"y"'), (b"}\n", b"}\n{}\n")],
)
def test_any_difference_from_pyarrow_is_found(tmp_path, right, wrong):
    file = tmp_path / "t.parquet"
    columns = {"x": [1.5], "list": pa.array([None], pa.list_(pa.int8())), "at": pa.array([1], pa.timestamp("ns"))}
    pq.write_table(pa.table(columns), file, use_deprecated_int96_timestamps=True)
    text = b'{"x":1.5,"list":null,"at":"1970-01-01T00:00:00.000000001"}\n'
    assert differences_from_pyarrow(lambda _: text, [file]) == ({}, set())
    assert differences_from_pyarrow(lambda _: text.replace(right, wrong), [file])[0].keys() == {"t.parquet"}


@pytest.mark.parametrize("folder", ["parquet-testing", "quirks", "lakehouse", "reported"])
def test_cases(parquetfs, shared, folder):
    assert failed_reads(parquetfs, shared / "data" / folder / "cases.jsonl") == []


def test_reported_write_cases(parquetfs, shared, tmp_path):
    assert failed_writes(parquetfs, shared / "data/reported/write_cases.jsonl", tmp_path) == []


def test_what_releases_stored_and_printed(parquetfs, shared):
    releases = sorted(shared.glob("data/released/*/cases.jsonl"))
    assert releases
    assert [failure for cases in releases for failure in failed_reads(parquetfs, cases)] == []


def test_lakehouse_faults(parquetfs, shared, tmp_path):
    reported_tables.make_delta_tables(tmp_path)
    subprocess.run([clients_python(), Path(reported_tables.__file__), tmp_path], check=True, timeout=240)
    assert failed_reads(parquetfs, shared / "faults/lakehouse/cases.jsonl", sources=tmp_path) == []
