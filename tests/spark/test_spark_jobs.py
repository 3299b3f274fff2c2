"""The Spark program, on a cluster of two executors."""

import multiprocessing
import shlex
from concurrent.futures import ProcessPoolExecutor

import cluster
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake
from needs import need_module
from parquetfs_spark import JobError


@pytest.fixture(scope="module")
def submit(parquetfs, tmp_path_factory):
    need_module("pyspark")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as driver:
        driver.submit(cluster.start, tmp_path_factory.mktemp("spark")).result()
        yield lambda *words: driver.submit(cluster.run, [*map(str, words), f"--parquetfs={parquetfs.path}"]).result()
        driver.submit(cluster.stop).result()


@pytest.fixture
def table(tmp_path):
    folder = tmp_path / "it's $(a) table"
    folder.mkdir()
    rows = pa.table({"id": range(1000), "note": ["é\r", "x; y", "`z`", None] * 250})
    pq.write_table(rows, folder / "part-0.parquet", row_group_size=50)
    return folder


def test_the_answer_is_that_of_one_cat(parquetfs, submit, table, tmp_path):
    path, log = "note~ne~x; y/id,note.txt", tmp_path / "executors"
    assert submit(table, path, f"cat; pwd >> {log}", "--shards=6") == parquetfs.cat(table, path)
    assert len(set(log.read_text().splitlines())) == 2


def test_saved_parts_keep_their_bytes(parquetfs, submit, table, tmp_path):
    folder = tmp_path / "out"
    assert submit(table, "id.txt", r"tr '\n' '\377'", "--shards=3", "--output", folder) == b""
    success, *parts = sorted(folder.iterdir())
    assert [file.name for file in [success, *parts]] == ["_SUCCESS", "part-00001", "part-00002", "part-00003"]
    assert b"".join(part.read_bytes() for part in parts) == parquetfs.cat(table, "id.txt").replace(b"\n", b"\xff")
    with pytest.raises(JobError, match="exists"):
        submit(table, "id.txt", "cat", "--output", folder)


def test_a_commit_during_the_job_is_not_seen(parquetfs, submit, tmp_path):
    for first in [0, 100, 200]:
        write_deltalake(tmp_path / "t", pa.table({"id": range(first, first + 100)}), mode="append")
    commit, held_back = tmp_path / f"t/_delta_log/{2:020}.json", tmp_path / "commit"
    commit.rename(held_back)
    before = parquetfs.cat(tmp_path / "t", "id.txt")
    assert submit(tmp_path / "t", "id.txt", f"cat; ln {held_back} {commit} || true", "--shards=6") == before
    assert (before.count(b"\n"), parquetfs.lines(tmp_path / "t", ".meta/count")) == (200, ["300"])


def test_a_change_to_plain_files_fails_the_job(submit, table):
    # Reads to the end first: a link made during the read would make the file stale, and fail the task instead.
    pipeline = f"wc -l; cd {shlex.quote(str(table))}; ln part-0.parquet part-1.parquet"
    with pytest.raises(JobError, match="changed during the job"):
        submit(table, "id.txt", pipeline, "--shards=1")


def test_a_failing_pipeline_fails_the_job(submit, table, tmp_path):
    pipeline = "{ cat; ((PARQUETFS_SHARD != 2)) || { echo broken >&2; exit 3; }; } | sort"
    with pytest.raises(JobError, match=r"shard 2 of 3: the pipeline ended with status 3\s+broken"):
        submit(table, "id.txt", pipeline, "--shards=3", "--output", tmp_path / "out")
    assert not {"_SUCCESS", "part-00002"} & {file.name for file in (tmp_path / "out").iterdir()}


def test_a_mistake_is_found_before_any_task(submit, table):
    with pytest.raises(JobError, match="^parquetfs: .*unknown column"):
        submit(table, "absent.txt", "cat")


def test_a_grouping_is_combined(parquetfs, submit, table, tmp_path):
    path = "id~gt~5/@by~note/@sort~id~sum~desc/@head~3/note,@count,id~mean.csv"
    expected = parquetfs.cat(table, path)
    assert submit(table, path, "--shards=3") == expected
    assert submit(table, path, "tr a-z A-Z", "--shards=2", "--output", tmp_path / "out") == b""
    saved = {file.name: file.read_bytes() for file in (tmp_path / "out").iterdir()}
    assert saved == {"part-00001": expected.upper(), "_SUCCESS": b""}
