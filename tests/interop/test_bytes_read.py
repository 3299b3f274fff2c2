"""`bytes_read` in an explanation is what the kernel saw read from the source."""

import json
import re
import subprocess

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = 120_000
CALL = re.compile(r"^\w+\(\d+<(.*?)>.* = (\d+)$", re.MULTILINE)


def reported_and_traced(parquetfs, source, path, traces, *options):
    tracer = ["strace", "-ff", "-y", "-s0", "-etrace=read,readv,pread64,preadv,preadv2", "-o", traces / "trace"]
    done = subprocess.run(
        [*tracer, parquetfs, "cat", source, path, *options], capture_output=True, timeout=60, check=True
    )
    calls = [call for trace in traces.glob("trace.*") for call in CALL.findall(trace.read_text())]
    return json.loads(done.stdout)["bytes_read"], sum(int(size) for name, size in calls if name.startswith(str(source)))


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources").resolve()
    rows = duckdb.sql(
        f"SELECT i AS id, hash(i) % 1000000 * 2 AS key, 'k' || i % 9 * 2 AS kind, md5(i::VARCHAR) AS word, "
        f"[i, i + 1] AS list, i // 20000 AS day FROM range({ROWS}) t(i)"
    )
    table = pa.table(rows)
    indexes = {"write_page_index": True, "max_rows_per_page": 2000, "bloom_filter_options": {"key": {"ndv": 30_000}}}
    pq.write_table(table, folder / "pyarrow", row_group_size=30_000, **indexes)
    pq.write_table(table, folder / "one_group")
    pq.write_table(table.slice(0, 20_000), folder / "long_footer", row_group_size=100)
    pq.write_table(table.slice(0, 5), folder / "tiny")
    rows.write_parquet(str(folder / "duckdb"), row_group_size=30_000)
    pl.DataFrame(table).write_parquet(folder / "polars", row_group_size=30_000)
    rows.write_parquet(str(folder / "by_day"), partition_by=["day"])
    (folder / "no_suffix").mkdir()
    (folder / "named_by_hand").mkdir()
    for i in range(300):
        pq.write_table(pa.table({"id": [i]}), folder / f"no_suffix/part-{i:05}")
    for i in range(3):
        pq.write_table(table.slice(i * 500, 500), folder / f"named_by_hand/{'abc'[i]}.parquet")
    return folder


QUERIES = ["word", "@all", "id=70001/word", "key=777/id", "kind=k3/id", "id~lt~9000/kind=k2/list", "@tail~3/word"]
CASES = [
    *((source, query) for source in ("pyarrow", "duckdb", "polars", "one_group", "by_day") for query in QUERIES),
    ("long_footer", "id=5/word"),
    ("tiny", "@all"),
    ("by_day", "day=2/id"),
    ("by_day", "day=2/@all"),
    ("by_day", "day=99/id"),
    ("no_suffix", "id"),
    ("no_suffix", "@file=part-00007/id"),
    ("named_by_hand", "@file=b.parquet/id"),
]


@pytest.mark.parametrize(("source", "query"), CASES)
def test_agrees_with_strace(parquetfs, sources, tmp_path, source, query):
    reported, traced = reported_and_traced(parquetfs, sources / source, f"{query}.meta.json", tmp_path)
    assert traced > 0
    assert reported == pytest.approx(traced, rel=0.01)


@pytest.mark.parametrize("source", ["pyarrow", "duckdb", "polars", "one_group", "long_footer", "by_day"])
@pytest.mark.parametrize("query", ["@all", "key~gt~1990000/kind~in~k2,k4/@all", "key~lt~900/@all", "word~ne~x/@all"])
def test_no_byte_is_read_twice(parquetfs, sources, source, query):
    report = parquetfs.json(sources / source, f"{query}.meta.json")
    assert report["rows"] > 0
    assert report["bytes_read"] <= 1.02 * report["bytes_total"]


@pytest.mark.parametrize("threads", [2, 8])
@pytest.mark.parametrize("query", ["@all", "key~gt~9999999999999999/@all"])
def test_threads_that_share_a_row_group_read_its_pages_once(parquetfs, tmp_path, query, threads):
    """With no page index, only the next page tells whether a list goes on. A full dictionary shifts the other pages."""
    rows = duckdb.sql("SELECT hash(i) AS key, [i % 1000, i % 7] AS list FROM range(1000000) t(i)")
    pq.write_table(pa.table(rows), file := tmp_path / "t.parquet")
    report = parquetfs.json(file, f"{query}.meta.json", "--threads", threads)
    assert report["bytes_read"] <= 1.02 * report["bytes_total"]


def test_a_parquet_view_reads_the_source_once(parquetfs, tmp_path):
    """Each thread encodes a row group of its own, so they stand far apart in the source."""
    rows = duckdb.sql("SELECT i, i + 1 AS j, i % 9 AS k, i % 7 AS l, i % 5 AS m, i % 3 AS n FROM range(1500000) t(i)")
    rows.write_parquet(str(file := tmp_path / "t.parquet"))
    script = '"$1" cat "$2" @all.parquet --threads 4 >"$3"; grep rchar /proc/$$/io'
    counts = subprocess.check_output(["sh", "-c", script, "sh", parquetfs, file, tmp_path / "out"], timeout=60)
    parquetfs.skip_if_sanitized("the runtime reads files of its own")
    assert file.stat().st_size * 0.9 < int(counts.split()[1]) <= file.stat().st_size * 1.02


def test_agrees_without_skipping(parquetfs, sources, tmp_path):
    reported, traced = reported_and_traced(
        parquetfs, sources / "by_day", "day=2/id.meta.json", tmp_path, "--no-skipping"
    )
    assert reported == pytest.approx(traced, rel=0.01)
