"""Measures `parquetfs write` against DuckDB with the same codec, and the memory of a sort that spills."""

import subprocess
import time
from pathlib import Path

import duckdb
from ours import Command, Parquetfs, milliseconds_since, timed
from results import Results
from workloads import BY_NAME, Workload, whole

EVENTS = BY_NAME["whole-table"]
AS_JSON = [
    whole("events", "events_unsorted", "@head~1000000/@all.jsonl"),
    BY_NAME["nested"],
    BY_NAME["documents"],
    whole("orders", "orders", "@head~1500000/@all.jsonl"),
    whole("sensors", "sensors", "@all.jsonl"),
]
SORT_KEYS = "event_date,country"


def write_command(ours: Parquetfs, source: Path, output: Path, *options: str) -> Command:
    return [ours.program, "write", source, output, "--mode=overwrite", *options]


def time_duckdb(rows: str, output: Path, codec: str) -> float:
    with duckdb.connect() as connection:
        connection.execute("SET enable_progress_bar = false")
        start = time.perf_counter()
        connection.execute(f"COPY ({rows}) TO '{output}' (FORMAT parquet, COMPRESSION {codec})")
        return milliseconds_since(start)


def race(ours: Parquetfs, source: Path, rows: str, codec: str, *options: str) -> tuple[list[object], float, float]:
    """The cells of a row, and our time and size over DuckDB's."""
    outputs = ours.scratch / "ours.parquet", ours.scratch / "duckdb.parquet"
    our_time = ours.best(write_command(ours, source, outputs[0], f"--compression={codec}", *options))
    their_time = min(time_duckdb(rows, outputs[1], codec) for _ in range(ours.runs))
    counts = {duckdb.sql(f"SELECT count(*) FROM '{output}'").fetchone() for output in outputs}
    if len(counts) != 1:
        raise ValueError(f"{source}: the two files have {counts} rows")
    our_size, their_size = (output.stat().st_size / 1e6 for output in outputs)
    slower, larger = our_time / their_time, our_size / their_size
    return [our_time, their_time, f"{slower:.2f}", our_size, their_size, f"{larger:.2f}"], slower, larger


def sort_peak(ours: Parquetfs) -> tuple[float, float]:
    """The milliseconds and the resident megabytes."""
    figures, output = ours.scratch / "usage", ours.scratch / "ours.parquet"
    command = write_command(ours, ours.tables / "events_20m", output, f"--sort-by={SORT_KEYS}", "--memory=256M")
    elapsed = timed(["time", "--format=%M", "--output", figures, *command])
    if subprocess.check_output([ours.program, "cat", output, ".meta/count"]) != b"20000000\n":
        raise ValueError("the sorted table has lost or gained rows")
    output.unlink()
    return elapsed, int(figures.read_text()) * 1024 / 1e6


def convert(ours: Parquetfs, results: Results, workload: Workload, codecs: list[str]) -> None:
    kind, reader = ("JSON Lines", "read_ndjson") if workload.is_jsonl else ("CSV", "read_csv")
    with ours.saved(workload) as text:
        for codec in codecs:
            work = f"{workload.table}, {text.stat().st_size / 1e6:.0f} MB of {kind} to {codec}"
            cells, slower, larger = race(ours, text, f"FROM {reader}('{text}')", codec)
            claim = "as fast" if workload.is_jsonl else "as fast, and at most 5% larger"
            holds = slower <= 1 and (workload.is_jsonl or larger <= 1.05)
            results.row(work, *cells, f"{claim}: {results.verdict(holds, f'{work}, against DuckDB: {claim}')}")


def write(ours: Parquetfs, results: Results) -> None:
    columns = ["parquetfs, ms", "DuckDB, ms", "time ratio", "parquetfs, MB", "DuckDB, MB", "size ratio", "target"]
    results.table("Writing", "work", *columns)
    convert(ours, results, EVENTS, ["zstd", "snappy"])
    for workload in AS_JSON:
        convert(ours, results, workload, ["zstd"])
    table = ours.tables / "events_unsorted"
    rows = f"FROM '{table}/*.parquet' ORDER BY {SORT_KEYS}"
    results.row("sorting 2,000,000 rows", *race(ours, table, rows, "zstd", f"--sort-by={SORT_KEYS}")[0], "no target")

    results.table("Sorting on disk", "work", "ms", "peak MB", "under 400 MB")
    elapsed, peak = sort_peak(ours)
    work = "20,000,000 rows with `--memory 256M`"
    results.row(work, elapsed, peak, results.verdict(peak < 400, f"sorting {work} stays under 400 MB"))
