"""Runs the checkers that are kept beside the public test files."""

import os
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest


def run_checker(*command):
    environment = os.environ | {
        "PYTHON": sys.executable,
        "PYARROW_PYTHON": sys.executable,
        "DELTA_PYTHON": sys.executable,
        "ICEBERG_PYTHON": str(Path(sys.prefix) / "pyiceberg/bin/python"),
    }
    done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=900, check=False)
    print(done.stdout, done.stderr)
    assert done.returncode == 0


def test_parquet_testing_against_pyarrow(parquetfs, shared):
    files = (shared / "data/parquet-testing").glob("*.parquet")
    # This one holds two keys of 1 GiB; cases.jsonl covers it.
    files = sorted(file for file in files if file.name != "large_string_map.brotli.parquet")
    run_checker(sys.executable, shared / "tools/against_pyarrow.py", parquetfs, *files)


def test_parquet_testing_cases(parquetfs, shared):
    run_checker(sys.executable, shared / "tools/run_cases.py", parquetfs, shared / "data/parquet-testing/cases.jsonl")


def test_quirks_cases(parquetfs, shared):
    run_checker(sys.executable, shared / "tools/run_cases.py", parquetfs, shared / "data/quirks/cases.jsonl")


def test_lakehouse_cases(parquetfs, shared):
    run_checker(sys.executable, shared / "tools/run_cases.py", parquetfs, shared / "data/lakehouse/cases.jsonl")


def test_reported_cases(parquetfs, shared):
    run_checker(sys.executable, shared / "tools/run_cases.py", parquetfs, shared / "data/reported/cases.jsonl")


def test_reported_write_cases(parquetfs, shared):
    cases = shared / "data/reported/write_cases.jsonl"
    run_checker(sys.executable, shared / "tools/run_write_cases.py", parquetfs, cases)


def test_what_releases_stored_and_printed(parquetfs, shared):
    cases = sorted(shared.glob("data/released/*/cases.jsonl"))
    run_checker(sys.executable, shared / "tools/run_cases.py", parquetfs, *cases)


def test_lakehouse_faults(parquetfs, shared):
    run_checker("bash", shared / "faults/run.sh", parquetfs, shared / "faults/lakehouse")


def test_scale_faults(parquetfs, shared):
    parquetfs.skip_if_sanitized("freed memory stays resident")
    if not (shared / "faults/scale").is_dir():
        pytest.skip(f"no reproductions at {shared / 'faults/scale'}")
    run_checker("bash", shared / "faults/run.sh", parquetfs, shared / "faults/scale")


def test_everyday_programs_read_a_view(parquetfs, shared, tmp_path):
    rows = "SELECT i AS id, md5(i::VARCHAR) AS word, i / 8 AS amount FROM range(80000) t(i)"
    duckdb.execute(f"COPY ({rows}) TO '{tmp_path}/t.parquet' (ROW_GROUP_SIZE 10000)")
    assert len(parquetfs.cat(tmp_path / "t.parquet", "@all.csv")) > 3 << 20
    run_checker("bash", shared / "tools/check_tools.sh", parquetfs, tmp_path / "t.parquet", "@all.csv")
