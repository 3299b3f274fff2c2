"""Shapes of table on which memory or CPU time can grow out of bounds. The tests and the benchmark both measure them.

Each function takes the program and an empty folder. A cost is CPU time, and is held against that of a smaller job.
"""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import make_lake
from lakehouse import iceberg_by_hand
from mount.mounts import PATIENCE, Daemon, is_mounted, wait_until
from parquet_by_hand import parquet_bytes, write_parquet

BUDGET, MOST_MEGABYTES = ("--memory", "64M"), 128
IDS = {"id": [1, 2, 3]}


class Verdict(NamedTuple):
    measured: str
    holds: bool


class Cost(NamedTuple):
    cpu_ms: int
    megabytes: int
    lines: int


def cost_of(*command: object) -> Cost:
    """The command must succeed. GNU time starts it, since a child of Python would inherit Python's peak of memory."""
    timed = ["/usr/bin/time", "-f", "%U %S %M", *map(str, command)]
    done = subprocess.run(timed, stdin=subprocess.DEVNULL, capture_output=True, timeout=PATIENCE, check=True)
    user, system, kilobytes = map(float, done.stderr.split()[-3:])
    return Cost(round((user + system) * 1000), int(kilobytes) // 1024, done.stdout.count(b"\n"))


@contextmanager
def mounted(program: Path, table: Path, *options: str) -> Iterator[Daemon]:
    (folder := table.with_name("mount")).mkdir(exist_ok=True)
    with subprocess.Popen([program, "mount", "-f", table, folder, *options]) as process:
        try:
            wait_until(lambda: is_mounted(folder))
            yield Daemon(process, folder)
        finally:
            process.terminate()


def link_partitions(table: Path, partitions: int) -> Path:
    """Each has 100 files."""
    for partition in range(partitions):
        (folder := table / f"d={partition}").mkdir(parents=True)
        first = write_parquet(folder / "part-00000.parquet", IDS)
        for part in range(1, 100):
            os.link(first, f"{folder}/part-{part:05}.parquet")
    return table


def equality_deletes_quadratic(program: Path, folder: Path) -> Verdict:
    """Each commit adds 1,000 rows, and deletes one of the commit before."""

    def cpu_ms(commits: int) -> int:
        table = iceberg_by_hand.Table(folder / str(commits))
        for n in range(commits):
            added, deleted = range(n * 1000, (n + 1) * 1000), [(n - 1) * 1000]
            data, deletes = (parquet_bytes({"id": ids}, field_ids=table.ids) for ids in (added, deleted))
            table.add_manifests(n + 1, table.entry(data, 1000), table.entry(deletes, 1, content=2, equality_ids=[1]))
        cost = cost_of(program, "cat", table.commit(sequence=commits + 1), "id.txt")
        assert cost.lines == 999 * commits + 1
        return cost.cpu_ms

    few, many = cpu_ms(100), cpu_ms(1000)
    return Verdict(f"CPU ms: {few} for 100 commits, {many} for 1,000", many <= 20 * few + 200)


def json_long_row_memory(program: Path, folder: Path) -> Verdict:
    (folder / "row.json").write_text(json.dumps({"a": [1] * 2_000_001}, separators=(",", ":")) + "\n")
    peak = cost_of(program, "write", folder / "row.json", folder / "row.parquet", *BUDGET).megabytes
    return Verdict(f"peak MB for one row of 4 MB at --memory 64M: {peak}", peak < MOST_MEGABYTES)


def many_files_pass_budget(program: Path, folder: Path) -> Verdict:
    cost = cost_of(program, "cat", link_partitions(folder / "table", 1000), "@head~1/@all.csv", *BUDGET)
    assert cost.lines == 2
    measured = f"the first row of 100,000 files at --memory 64M: CPU ms {cost.cpu_ms}, peak MB {cost.megabytes}"
    return Verdict(measured, cost.megabytes < MOST_MEGABYTES)


def old_snapshots_pile_up(program: Path, folder: Path) -> Verdict:
    """Each version of a Delta table of 10,000 files is read by a path of its own."""
    table, file = folder / "table", write_parquet(folder / "ids.parquet", IDS)

    def commit(version: int, *actions: object) -> None:
        text = "".join(json.dumps(action) + "\n" for action in actions)
        make_lake.put(table / f"_delta_log/{version:020}.json", text.encode())

    fields = [{"name": name, "type": "long", "nullable": True, "metadata": {}} for name in ("id", "d")]
    metadata = {"id": "t", "format": {"provider": "parquet"}, "partitionColumns": ["d"], "configuration": {}}
    metadata["schemaString"] = json.dumps({"type": "struct", "fields": fields})
    common = {"size": file.stat().st_size, "modificationTime": 1, "dataChange": True}
    adds = [{"path": f"part-{n:05}.parquet", "partitionValues": {"d": str(n // 10)}} | common for n in range(10_000)]
    protocol = {"minReaderVersion": 1, "minWriterVersion": 2}
    commit(0, {"protocol": protocol}, {"metaData": metadata}, *({"add": add} for add in adds))
    for add in adds:
        os.link(file, table / add["path"])

    with mounted(program, table, *BUDGET, "--refresh", "0") as daemon:
        for version in range(1, 36):
            commit(version, {"commitInfo": {}})
            assert (daemon.folder / f"d={version}/id.txt").read_bytes() == b"1\n2\n3\n" * 10
        resident = int(daemon.resident_megabytes())
    return Verdict(f"resident MB after 35 commits at --memory 64M: {resident}", resident < MOST_MEGABYTES)


def relisting_blocks_every_read(program: Path, folder: Path) -> Verdict:
    """A read of one partition must not pay for a new listing of all."""
    table = link_partitions(folder / "table", 600)

    def cpu_ms(refresh: str, pause: float) -> int:
        with mounted(program, table, "--refresh", refresh) as daemon:
            ticks = []
            for partition in range(4):
                assert (daemon.folder / f"d={partition}/id.txt").read_bytes() == b"1\n2\n3\n" * 100
                ticks.append(daemon.cpu_ticks())
                time.sleep(pause * (partition < 3))
        return (ticks[3] - ticks[0]) * 1000 // os.sysconf("SC_CLK_TCK") // 3

    fresh, expired = cpu_ms("3600", pause=0), cpu_ms("1", pause=1.1)
    measured = f"CPU ms to read one partition of 60,000 files: {fresh} with --refresh 3600, {expired} by default"
    return Verdict(measured, expired <= 3 * fresh + 30)


def wide_table_quadratic(program: Path, folder: Path) -> Verdict:
    def cost(columns: int) -> Cost:
        table = make_lake.made(folder / str(columns), lambda table: make_lake.make_columns(table, columns))
        return cost_of(program, "cat", table, "@all.csv", *BUDGET)

    narrow, wide = cost(2000), cost(10_000)
    assert narrow.lines == wide.lines == 1001
    measured = f"CPU ms: {narrow.cpu_ms} for 2,000 columns, {wide.cpu_ms} for 10,000 (peak {wide.megabytes} MB)"
    return Verdict(measured, wide.cpu_ms <= 10 * narrow.cpu_ms and wide.megabytes < MOST_MEGABYTES)


FAULTS = [
    equality_deletes_quadratic,
    json_long_row_memory,
    many_files_pass_budget,
    old_snapshots_pile_up,
    relisting_blocks_every_read,
    wide_table_quadratic,
]
