"""Measures what a read costs beyond the first `cat`: later reads, seeks, first lines and skipping."""

import os
import random
import subprocess
import time

from ours import Parquetfs, milliseconds_since, timed
from results import Results
from workloads import BY_NAME, MAIN, OTHER_SHAPES, SELECTIVE, SKIPPING_ONLY, Workload

LARGE_VIEWS = [BY_NAME[name] for name in ("whole-table", "one-row-group", "nested")]
ONE_A_TABLE = list({workload.table: workload for workload in MAIN}.values())
SCANS = MAIN + OTHER_SHAPES + SELECTIVE + SKIPPING_ONLY
MOST_BYTES_READ = 1.02


def time_later_reads(ours: Parquetfs, workload: Workload) -> list[float]:
    with ours.mounted(workload) as mount:
        return [timed(["cat", mount.view]) for _ in range(4)][1:]


def reread(ours: Parquetfs, results: Results, workloads: list[Workload] = LARGE_VIEWS) -> None:
    columns = ["MB", "second read", "third read", "fourth read", "plain file", "third read / plain file"]
    results.table("Reading a view again, in milliseconds", "workload", *columns)
    for workload in workloads:
        with ours.saved(workload) as plain:
            size, theirs = plain.stat().st_size, ours.best(["cat", plain])
        runs = [time_later_reads(ours, workload) for _ in range(ours.runs)]
        second, third, fourth = map(min, zip(*runs, strict=True))
        results.row(workload.name, size / 1e6, second, third, fourth, theirs, f"{third / theirs:.2f}")


def time_random_reads(ours: Parquetfs, workload: Workload) -> list[float]:
    """Sorted times of 4 KiB reads after a cold `tail`. All the bytes are checked against a plain copy."""
    times = []
    with ours.saved(workload) as plain, ours.mounted(workload) as mount:
        if subprocess.check_output(["tail", mount.view]) != subprocess.check_output(["tail", plain]):
            raise ValueError(f"{workload.name}: tail prints the wrong lines")
        with mount.view.open("rb") as view, plain.open("rb") as copy:
            for offset in random.Random(1).sample(range(plain.stat().st_size), 50):
                start = time.perf_counter()
                got = os.pread(view.fileno(), 4096, offset)
                times.append(milliseconds_since(start))
                if got != os.pread(copy.fileno(), 4096, offset):
                    raise ValueError(f"{workload.name}: the bytes at {offset} are wrong")
    return sorted(times)


def seek(ours: Parquetfs, results: Results, workloads: list[Workload] = LARGE_VIEWS) -> None:
    cold = ["whole read", "`tail`", "`wc -c`", "slower of the two / whole read", "at most 0.4"]
    results.table(
        "Seeking in a cold view, in milliseconds", "workload", *cold, "median seek", "worst seek", "under 20 ms"
    )
    for workload in workloads:
        seeks = time_random_reads(ours, workload)
        whole, tail, count = (ours.cold(workload, *command.split()) for command in ("cat", "tail", "wc -c"))
        share = max(tail, count) / whole
        sized = results.verdict(share <= 0.4, f"{workload.name}: tail and wc -c in 0.4 of a whole read")
        sought = results.verdict(seeks[-1] < 20, f"{workload.name}: a read at any offset in under 20 ms")
        results.row(workload.name, whole, tail, count, f"{share:.2f}", sized, seeks[len(seeks) // 2], seeks[-1], sought)


def time_mount_and_head(ours: Parquetfs, table: str) -> float:
    start = time.perf_counter()
    subprocess.run([ours.program, "mount", ours.tables / table, ours.folder], check=True)
    try:
        lines = subprocess.check_output(["head", ours.folder / "@all.csv"]).splitlines()
        elapsed = milliseconds_since(start)
    finally:
        ours.unmount()
    if len(lines) != 10:
        raise ValueError(f"{table}: head prints {len(lines)} lines")
    return elapsed


def head(ours: Parquetfs, results: Results, workloads: list[Workload] = ONE_A_TABLE) -> None:
    """The target is for the events; the other tables show what their shapes cost."""
    results.table("Mounting a table and running `head`", "table", "best, ms", "worst, ms", "under 100 ms")
    for table in dict.fromkeys(workload.table for workload in workloads):
        times = [time_mount_and_head(ours, table) for _ in range(ours.runs)]
        target = f"{table}: mount and head in under 100 ms"
        verdict = results.verdict(min(times) < 100, target) if table.startswith("events") else "no target"
        results.row(table, min(times), max(times), verdict)


def skipping(ours: Parquetfs, results: Results, workloads: list[Workload] = SCANS) -> None:
    results.table(
        "How much of its table each view reads",
        "workload",
        "rows",
        "files",
        "row groups",
        "pages",
        "bytes",
        "at most 102%",
        "other targets",
    )
    for workload in workloads:
        report = ours.report(workload)
        shares = ["{read} of {total}".format(**report[level]) for level in ("files", "row_groups", "pages")]
        verdicts = [
            f"{claim}: {results.verdict(holds(report), f'{workload.name}: {claim}')}"
            for claim, holds in workload.skipping.items()
        ]
        read = report["bytes_read"] / report["bytes_total"]
        once = results.verdict(read <= MOST_BYTES_READ, f"{workload.name}: reads at most 102% of the table")
        results.row(workload.name, report["rows"], *shares, f"{read:.2%}", once, "; ".join(verdicts) or "none")
