"""Measures tables of very many files, partitions, commits and columns, beside DuckDB, delta-rs and PyIceberg."""

import json
import os
import select
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import make_lake
import pyarrow.compute as pc
import pyarrow.parquet as pq
import scale_faults
import soak
from ours import Command, Mount, Parquetfs, memory_of, milliseconds_since
from peer import WORKERS
from results import Results
from workloads import whole

PEER_SECONDS = 30
REPEAT_SECONDS = 15
DAY_NUMBER = 4
DAY = make_lake.day(DAY_NUMBER)
ONE_PARTITION = f"day={DAY}/id.csv"
LOGGED_FILES, SOAK_FILES, SOAK_COMMITS, APPEND_PARTITIONS = 200_000, 20_000, 2000, 50_000
DEFAULT_BUDGET = 512 << 20
PAST_REFRESH = 1.1
IDS = range(make_lake.ROWS_IN_FILE)


@dataclass(frozen=True)
class Run:
    milliseconds: float
    peak_bytes: int
    answer: object
    """What the work gave, in a form that is the same for every engine. None if a peer was stopped."""
    engine: str = "parquetfs"

    @property
    def megabytes(self) -> float:
        return self.peak_bytes / 1e6

    @property
    def cells(self) -> list[object]:
        if self.answer is None:
            return [self.engine, f"over {PEER_SECONDS * 1000}", f"over {self.megabytes:.0f}"]
        return [self.engine, self.milliseconds, self.megabytes]


def best(ours: Parquetfs, measure: Callable[[], Run]) -> Run:
    """The least time and the highest peak. Long work is repeated less."""
    runs = [measure()]
    while len(runs) < ours.runs and sum(run.milliseconds for run in runs) < REPEAT_SECONDS * 1000:
        runs.append(measure())
    if any(run.answer != runs[0].answer for run in runs):
        raise ValueError(f"{runs[0].engine} answers differently from run to run")
    least, peak = min(run.milliseconds for run in runs), max(run.peak_bytes for run in runs)
    return Run(least, peak, runs[0].answer, runs[0].engine)


def compare(results: Results, work: str, own: Run, peer: Run) -> str:
    if peer.answer is None:
        return "not compared"
    return "same" if own.answer == peer.answer else results.verdict(False, f"{work}: the answer of {peer.engine}")


def table_named(ours: Parquetfs, name: str) -> Path:
    return make_lake.made(ours.tables / name, make_lake.TABLES[name])


@contextmanager
def scratch_table(ours: Parquetfs, make: Callable[[Path], None]) -> Iterator[Path]:
    """For work that changes its table."""
    table = make_lake.made(ours.scratch / "table", make)
    yield table
    shutil.rmtree(table)


def output_of(ours: Parquetfs) -> Path:
    return ours.scratch / "answer"


def rows_in(text: Path) -> list[bytes]:
    """Of a CSV file, in any order."""
    return sorted(text.read_bytes().splitlines()[1:])


def timed_into(output: Path, command: Command) -> float:
    with output.open("wb") as file:
        start = time.perf_counter()
        subprocess.run(command, stdout=file, check=True)
        return milliseconds_since(start)


def run_command(ours: Parquetfs, *arguments: Path | str, answer: Callable[[Path], object] = rows_in) -> Run:
    figures = ours.scratch / "usage"
    elapsed = timed_into(output_of(ours), ["time", "--format=%M", "--output", figures, ours.program, *arguments])
    return Run(elapsed, int(figures.read_text()) * 1024, answer(output_of(ours)))


def cat(ours: Parquetfs, table: Path, view: str, *options: str) -> Run:
    return best(ours, lambda: run_command(ours, "cat", table, view, *options))


def read_mounted(ours: Parquetfs, mount: Mount) -> Run:
    return Run(timed_into(output_of(ours), ["cat", mount.view]), mount.memory("VmHWM"), rows_in(output_of(ours)))


def mount_and_read(ours: Parquetfs, table: Path, view: str, *options: str) -> Run:
    start = time.perf_counter()
    with ours.mounted(whole(view, str(table), view), *options) as mount:
        mounting, read = milliseconds_since(start), read_mounted(ours, mount)
    return Run(mounting + read.milliseconds, read.peak_bytes, read.answer)


class LakePeer:
    """A process of peers/lake_worker.py. Its start-up is not timed, but its peak includes Python's own memory."""

    def __init__(self, ours: Parquetfs, engine: str) -> None:
        python = Path(sys.prefix) / "pyiceberg/bin/python" if engine == "PyIceberg" else sys.executable
        self.output, pipe = output_of(ours), subprocess.PIPE
        command = [python, WORKERS / "lake_worker.py", engine]
        self.worker = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, cwd=ours.scratch)
        self.name = f"{engine} {self.reply()}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.worker.kill()
        self.worker.communicate()

    def reply(self) -> str:
        if line := self.worker.stdout.readline().strip():
            return line
        raise ChildProcessError(f"{self.worker.args[-1]} ended with status {self.worker.wait()}")

    def run(self, request: dict[str, object], answer: Callable[[Path], object] = rows_in) -> Run:
        self.output.unlink(missing_ok=True)
        print(json.dumps(request, default=str), file=self.worker.stdin, flush=True)
        if not select.select([self.worker.stdout], [], [], PEER_SECONDS)[0]:
            return Run(PEER_SECONDS * 1000, memory_of(self.worker.pid), None, self.name)
        return Run(float(self.reply()), memory_of(self.worker.pid), answer(self.output), self.name)


def fresh_peer(
    ours: Parquetfs, engine: str, request: dict[str, object], answer: Callable[[Path], object] = rows_in
) -> Run:
    with LakePeer(ours, engine) as peer:
        return peer.run(request, answer)


def duckdb_copy(ours: Parquetfs, rows: str, form: str = "csv", answer: Callable[[Path], object] = rows_in) -> Run:
    request = {"sql": f"COPY ({rows}) TO '{output_of(ours)}' (FORMAT {form})"}
    return best(ours, lambda: fresh_peer(ours, "DuckDB", request, answer))


def reproductions(ours: Parquetfs, results: Results) -> None:
    results.table("Regression checks for scaling bugs", "check", "what it measured", "holds")
    for fault in scale_faults.FAULTS:
        with tempfile.TemporaryDirectory(dir=ours.scratch) as folder:
            measured, holds = fault(ours.program, Path(folder))
        results.row(f"`{fault.__name__}`", measured, results.verdict(holds, f"`{fault.__name__}` holds"))


PEER_COLUMNS = ["peer", "peer, ms", "peer, MB", "answer"]


def million_files(ours: Parquetfs, results: Results) -> None:
    table, columns = table_named(ours, "hive_1m"), ["work", "ms", "peak MB", *PEER_COLUMNS, "target"]
    results.table("A Hive table of 1,000,000 files in 10,000 partitions", *columns)

    def row(work: str, own: Run, peer: Run, claim: str = "", holds: bool = True) -> None:
        verdict = f"{claim}: {results.verdict(holds, f'1,000,000 files, {work}: {claim}')}" if claim else "no target"
        results.row(work, own.milliseconds, own.megabytes, *peer.cells, compare(results, work, own, peer), verdict)

    filtered = duckdb_copy(ours, f"SELECT id FROM '{table}/*/*.parquet' WHERE day = '{DAY}'")
    own = best(ours, lambda: mount_and_read(ours, table, ONE_PARTITION))
    holds = own.milliseconds < 100 and own.megabytes < 50
    row("mounting, and reading one column of one partition", own, filtered, "under 100 ms and 50 MB", holds)
    in_folder = duckdb_copy(ours, f"SELECT id FROM '{table}/day={DAY}/*.parquet'")
    row("the same by `parquetfs cat`, and DuckDB given only that directory", cat(ours, table, ONE_PARTITION), in_folder)
    own = cat(ours, table, "@count.csv")
    if own.answer != [b"%d" % (sum(len(files) for *_, files in os.walk(table)) * make_lake.ROWS_IN_FILE)]:
        raise ValueError(f"{table} is counted as {own.answer}")
    counted = duckdb_copy(ours, f"SELECT count(*) FROM '{table}/*/*.parquet'")
    row("counting all the rows", own, counted, "within 512 MiB", own.peak_bytes <= DEFAULT_BUDGET)


def logged_requests(ours: Parquetfs, kind: str, table: Path, day: str | None = DAY) -> list[dict[str, object]]:
    """One for each form in which the peer can do the work."""
    request = {"table": table, "day": day, "output": output_of(ours)}
    return [request | {"form": form} for form in ("query", "files")] if kind == "Delta" else [request]


def after_commits(ours: Parquetfs, kind: str, engine: str) -> tuple[Run, Run]:
    """The first read of a partition after a commit to it, by a mount and by a peer that both had read it before."""
    make, commit = soak.KINDS[kind]
    with scratch_table(ours, partial(make, files=LOGGED_FILES)) as table:
        requests = logged_requests(ours, kind, table)
        with LakePeer(ours, engine) as first, LakePeer(ours, engine) as second:
            peers = list(zip((first, second), requests, strict=False))
            peers = [(peer, request) for peer, request in peers if peer.run(request).answer is not None]
            with ours.mounted(whole(kind, str(table), ONE_PARTITION), "--memory=64M") as mount:
                read_mounted(ours, mount)
                own = []
                for _ in range(ours.runs):
                    commit(table, DAY_NUMBER, IDS)
                    time.sleep(PAST_REFRESH)
                    own.append(read_mounted(ours, mount))
            # The peers catch up first, so that they too are timed over one commit.
            for peer, request in peers:
                caught_up = peer.run(request)
            commit(table, DAY_NUMBER, IDS)
            fastest = min((peer.run(request) for peer, request in peers), key=lambda run: run.milliseconds)
    rows = [(make_lake.FILES_IN_DAY + 1 + n) * make_lake.ROWS_IN_FILE for n in range(ours.runs)]
    if [len(run.answer) for run in own] != rows:
        raise ValueError(f"a commit to the {kind} table did not show within --refresh")
    return (
        Run(min(run.milliseconds for run in own), own[-1].peak_bytes, own[-1].answer),
        Run(fastest.milliseconds, fastest.peak_bytes, caught_up.answer, fastest.engine),
    )


def logged_tables(ours: Parquetfs, results: Results) -> None:
    columns = ["table", "work", "ms", "peak MB", *PEER_COLUMNS, "speed-up", "target"]
    results.table("One partition of 200,000 files, at `--memory 64M`", *columns)

    def row(kind: str, work: str, own: Run, peer: Run, claim: str, holds: bool) -> None:
        name, gain = f"{kind}, {work}", f"{peer.milliseconds / own.milliseconds:.1f}"
        cells = [own.milliseconds, own.megabytes, *peer.cells, compare(results, name, own, peer), gain]
        results.row(kind, work, *cells, f"{claim}: {results.verdict(holds, f'{name}: {claim}')}")

    for kind, engine in (("Delta", "delta-rs"), ("Iceberg", "PyIceberg")):
        table = table_named(ours, f"{kind.lower()}_200k")
        peer = fastest_form(ours, engine, logged_requests(ours, kind, table))
        for work, own in {
            "`parquetfs cat`": cat(ours, table, ONE_PARTITION, "--memory=64M"),
            "mounting and reading": best(ours, partial(mount_and_read, ours, table, ONE_PARTITION, "--memory=64M")),
        }.items():
            holds = 2 * own.milliseconds <= peer.milliseconds and own.megabytes < 128
            row(kind, work, own, peer, "twice as fast, under 128 MB", holds)
        own, peer = after_commits(ours, kind, engine)
        row(kind, "the next read after a commit", own, peer, "under 50 ms", own.milliseconds < 50)


def fastest_form(ours: Parquetfs, engine: str, requests: list[dict[str, object]]) -> Run:
    runs = [best(ours, partial(fresh_peer, ours, engine, request)) for request in requests]
    return min(runs, key=lambda run: run.milliseconds)


def soaks(ours: Parquetfs, results: Results) -> None:
    early, late = SOAK_COMMITS // 10, SOAK_COMMITS
    columns = [f"{figure} at {commit:,}" for figure in ("MB", "descriptors") for commit in (early, late)]
    results.table(f"{late:,} commits while eight readers read", "table", "answers checked", *columns, "within 10%")
    for kind, (make, _) in soak.KINDS.items():
        with (
            scratch_table(ours, partial(make, files=SOAK_FILES)) as table,
            ours.mounted(whole(kind, str(table), ""), *soak.MOUNT_OPTIONS) as mount,
        ):
            run = soak.Soak(kind, table, mount.view, mount.pid)
            before, after = run.run_until(early), run.run_until(late)
        figures = [before.resident_bytes / 1e6, after.resident_bytes / 1e6, before.descriptors, after.descriptors]
        is_level = figures[1] <= 1.1 * figures[0] and figures[3] <= 1.1 * figures[2]
        target = f"{kind}: memory and descriptors at commit {late:,} within 10% of those at {early:,}"
        results.row(kind, f"{run.reads:,}", *figures, results.verdict(is_level, target))


def list_partitions(ours: Parquetfs, table: Path) -> Run:
    with ours.mounted(whole("ls", str(table), "")) as mount:
        elapsed = timed_into(output_of(ours), ["bash", "-c", 'cd "$0" && ls */', mount.view])
        peak = mount.memory("VmHWM")
    listed = output_of(ours).read_text().splitlines()
    if [line[:-2] for line in listed if line.endswith("/:")] != sorted(os.listdir(table)):
        raise ValueError(f"`ls */` does not list the partitions of {table}")
    return Run(elapsed, peak, listed.count("id.csv"))


def append_row(ours: Parquetfs, partitions: int, with_peer: bool) -> list[Run]:
    with scratch_table(ours, partial(make_lake.make_hive, files=partitions, files_in_day=1)) as table:
        folder, row = table / f"day={DAY}", ours.scratch / "row.parquet"
        (old,) = folder.iterdir()
        pq.write_table(pq.ParquetFile(old).read().slice(0, 1).append_column("day", [[DAY]]), row)

        def take_new_ids(_: Path) -> list[int]:
            ids = []
            for file in set(folder.iterdir()) - {old}:
                ids += pq.ParquetFile(file).read()["id"].to_pylist()
                file.unlink()
            return ids

        command = ["write", row, table, "--mode=append", "--partition-by=day"]
        runs = [best(ours, lambda: run_command(ours, *command, answer=take_new_ids))]
        if with_peer:
            request = {"sql": f"COPY (FROM '{row}') TO '{table}' (FORMAT parquet, PARTITION_BY (day), APPEND)"}
            runs.append(best(ours, lambda: fresh_peer(ours, "DuckDB", request, take_new_ids)))
    return runs


def list_digest(file: Path) -> tuple[int, int]:
    values = pc.list_flatten(pq.read_table(file)["data"])
    return len(values), pc.sum(values).as_py()


def write_long_row(ours: Parquetfs, table: Path) -> Run:
    output = ours.scratch / "row.parquet"
    command = ["write", table / "row.jsonl", output, "--mode=overwrite"]
    return best(ours, lambda: run_command(ours, *command, answer=lambda _: list_digest(output)))


def growth(ours: Parquetfs, results: Results) -> None:
    columns = ["ms", "ten times, ms", "growth", "MB", "ten times, MB", "growth", "at most 12", *PEER_COLUMNS]
    results.table("Ten times the files, partitions, commits or columns", "work", *columns)

    def row(work: str, small: Run, large: Run, peer: Run | None = None) -> None:
        slower, larger = large.milliseconds / small.milliseconds, large.peak_bytes / small.peak_bytes
        verdict = results.verdict(max(slower, larger) <= 12, f"{work}: time and memory grow at most 12 times")
        cells = [small.milliseconds, large.milliseconds, slower, small.megabytes, large.megabytes, larger, verdict]
        results.row(work, *cells, *([*peer.cells, compare(results, work, large, peer)] if peer else [""] * 4))

    def tables(*names: str) -> list[Path]:
        return [table_named(ours, name) for name in names]

    def cats(view: str, *names: str) -> list[Run]:
        return [cat(ours, table, view) for table in tables(*names)]

    row("counting 100,000 plain files", *cats("@count.csv", "hive_100k", "hive_1m"))
    for kind in ("Delta", "Iceberg"):
        names = f"{kind.lower()}_20k", f"{kind.lower()}_200k"
        row(f"one partition of 20,000 {kind} files", *cats(ONE_PARTITION, *names))
    listings = [best(ours, partial(list_partitions, ours, table)) for table in tables("hive_400_days", "hive_4k_days")]
    row("`ls */` of 400 partitions", *listings)
    appends = append_row(ours, APPEND_PARTITIONS // 10, False) + append_row(ours, APPEND_PARTITIONS, True)
    row("appending a row to 5,000 partitions", *appends)

    (table,) = tables("delta_2k_commits")
    peer = fastest_form(ours, "delta-rs", logged_requests(ours, "Delta", table, None))
    row("reading 200 Delta commits with no checkpoint", *cats("id.csv", "delta_200_commits", table.name), peer)
    small, large = cats("id.csv", "upserts_100", "upserts_1k")
    if large.answer != sorted(b"%d" % n for n in make_lake.ids_after_upserts(1000)):
        raise ValueError("the table with equality deletes has the wrong rows")
    row("reading 100 Iceberg commits with equality deletes", small, large)

    (table,) = tables("columns_20k")
    peer = duckdb_copy(ours, f"FROM '{table}/*.parquet'")
    row("`@all.csv` of 2,000 columns", *cats("@all.csv", "columns_2k", table.name), peer)
    small, large = tables("long_row_4mb", "long_row_40mb")
    rows = f"FROM read_json('{large}/row.jsonl', maximum_object_size = {64 << 20})"
    peer = duckdb_copy(ours, rows, "parquet", list_digest)
    row("writing one JSON row of 4 MB", write_long_row(ours, small), write_long_row(ours, large), peer)


def lake(ours: Parquetfs, results: Results) -> None:
    for part in (reproductions, million_files, logged_tables, soaks, growth):
        part(ours, results)
