"""Rows that join a table which another writer, or an earlier write, has made."""

import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest


@pytest.fixture
def dest(tmp_path):
    return tmp_path / "dest"


@pytest.fixture
def write_csv(parquetfs, tmp_path, dest):
    """Writes the text to `dest`, and returns the messages."""

    def write(text, *options):
        (tmp_path / "in.csv").write_text(text)
        done = parquetfs.run("write", tmp_path / "in.csv", dest, *options)
        assert done.returncode == 0, done.stderr
        return done.stderr.decode()

    return write


@pytest.mark.parametrize("mode", ["append", "overwrite-partitions"])
def test_a_summary_that_would_hide_the_new_rows_goes(write_csv, dest, mode):
    footers, schema = [], pa.schema({"id": pa.int64()})
    pq.write_to_dataset(pa.table({"id": [1], "k": ["a"]}), dest, partition_cols=["k"], metadata_collector=footers)
    pq.write_metadata(schema, dest / "_metadata", metadata_collector=footers)
    pq.write_metadata(schema, dest / "_common_metadata")
    (dest / "._metadata.crc").touch()
    (dest / "_SUCCESS").touch()
    write_csv("id,k\n2,b\n", "--mode", mode)
    assert sorted(path.name for path in dest.iterdir()) == ["_SUCCESS", "_common_metadata", "k=a", "k=b"]
    assert pq.read_table(dest)["id"].to_pylist() == [1, 2]


@pytest.mark.parametrize(
    "value",
    ["TRUE", "2020-01-01 10:00:00", "2020-01-01T10:00:00.123456789+01:00", "1:05 PM", "1/13/2020", "1.50", "007"],
)
def test_the_same_text_replaces_the_same_partition(write_csv, dest, value):
    write_csv(f"id,k\n1,{value}\n2,\n", "--partition-by", "k")
    write_csv(f"id,k\n3,{value}\n", "--mode", "overwrite-partitions")
    assert sorted(pq.read_table(dest, partitioning=None)["id"].to_pylist()) == [2, 3]


def test_partitions_of_text_keep_their_spelling(write_csv, dest):
    write_csv("id,k\n1,true\n2,maybe\n", "--partition-by", "k")
    write_csv("id,k\n3,TRUE\n", "--mode", "overwrite-partitions")
    assert sorted(path.name for path in dest.iterdir()) == ["k=TRUE", "k=maybe", "k=true"]


@pytest.mark.parametrize("mode", ["append", "overwrite-partitions"])
def test_a_job_whose_first_run_had_no_rows_goes_on(write_csv, dest, mode):
    for rows in ["", "", "1,a\n", "", "2,b\n"]:
        write_csv("id,k\n" + rows, "--partition-by", "k", "--mode", mode)
    assert pq.read_table(dest).to_pylist() == [{"id": 1, "k": "a"}, {"id": 2, "k": "b"}]


def test_a_name_in_another_case_makes_no_second_column(parquetfs, write_csv, dest, tmp_path):
    write_csv("id,zip\n1,007\n")
    write_csv("ID,Zip\n2,8\n", "--mode", "append")
    pq.write_table(pa.table({"ID": [3]}), tmp_path / "in.parquet")
    assert "'id' is spelt 'ID'" in parquetfs.error("write", tmp_path / "in.parquet", dest, "--mode", "append")
    assert pq.read_table(dest).to_pylist() == [{"id": 1, "zip": "007"}, {"id": 2, "zip": "8"}]


def test_columns_that_differ_only_in_case_stay_apart(parquetfs, write_csv, dest):
    write_csv("A,a\n007,1\n")
    write_csv("a\n2\n", "--mode", "append")
    assert parquetfs.lines(dest, "@all.jsonl") == ['{"A":"007","a":1}', '{"A":null,"a":2}']


def test_a_partition_for_empty_text_comes_with_a_note(write_csv):
    assert "Spark" not in write_csv("id,k\n1,a=\n2,\n", "--partition-by", "k")
    assert "Spark cannot open a table that has the folder k=/" in write_csv('id,k\n3,""\n', "--mode", "append")


@pytest.mark.parametrize(
    ("calls", "error", "words"), [("renameat2", "EINVAL", "cannot swap"), ("?link,linkat", "EPERM", "needs hard links")]
)
def test_a_filesystem_that_lacks_a_call_takes_new_tables_and_single_files(
    parquetfs, dest, tmp_path, calls, error, words
):
    pq.write_table(pa.table({"id": [1, 2]}), tmp_path / "in.parquet")
    tracer = ["strace", "-f", "-o", tmp_path / "trace", f"-etrace={calls}", f"-einject={calls}:error={error}"]
    command = [*tracer, parquetfs, "write", tmp_path / "in.parquet", dest, "--mode", "append"]
    for _ in range(2):
        subprocess.run(command, capture_output=True, timeout=60, check=True)
    again = subprocess.run([*command, "--file-rows=1"], capture_output=True, text=True, timeout=60, check=False)
    assert again.returncode == 1
    assert words in again.stderr
    assert pq.read_table(dest)["id"].to_pylist() == [1, 2, 1, 2]
    assert not list(tmp_path.glob(".parquetfs-*"))
