"""Measures how time and memory follow threads and rows, and how far the whole-table workload is from its floor."""

import os
import subprocess
import time
from operator import attrgetter

from ours import Parquetfs, Usage, timed
from results import Results
from workloads import BY_NAME, Workload, whole

WHOLE_TABLE = BY_NAME["whole-table"]
PARALLEL = [WHOLE_TABLE, BY_NAME["one-row-group"]]
DEFAULT_BUDGET = 512 << 20
IDLE_SECONDS = 7  # A mount gives memory back after five.


def best_usage(ours: Parquetfs, workload: Workload, *options: str) -> Usage:
    return min((ours.usage(workload, *options) for _ in range(ours.runs)), key=attrgetter("milliseconds"))


def threads(ours: Parquetfs, results: Results, workloads: list[Workload] = PARALLEL) -> None:
    results.table(
        "One thread and two",
        "workload",
        "one thread, ms",
        "two threads, ms",
        "cores busy with two",
        "speed-up",
        "at least 1.7",
    )
    for workload in workloads:
        one, two = (best_usage(ours, workload, f"--threads={count}") for count in (1, 2))
        gain = one.milliseconds / two.milliseconds
        verdict = results.verdict(gain >= 1.7, f"{workload.name}: two threads are 1.7 times as fast as one")
        results.row(workload.name, one.milliseconds, two.milliseconds, f"{two.busy_cores:.2f}", f"{gain:.2f}", verdict)


def mount_peak(ours: Parquetfs, workload: Workload, *options: str) -> int:
    with ours.mounted(workload, *options) as mount:
        timed(["cat", mount.view])
        return mount.memory("VmHWM")


def scale(ours: Parquetfs, results: Results) -> None:
    times = ["2,000,000 rows, ms", "20,000,000 rows, ms", "growth", "at most 11"]
    peaks = ["peak MB", "within 512 MiB", "peak MB at `--memory 64M`", "the same in a mount", "within 128 MB"]
    results.table("Ten times the rows", "table", *times, *peaks)
    for name, table in {"events": "events", "orders, one row group": "orders"}.items():
        small, large = (whole(name, f"{table}_{rows}") for rows in ("2m", "20m"))
        tight = [ours.usage(large, "--memory=64M").peak_bytes, mount_peak(ours, large, "--memory=64M")]
        runs = [ours.usage(large) for _ in range(min(ours.runs, 2))]
        before, after = best_usage(ours, small).milliseconds, min(run.milliseconds for run in runs)
        peak = max(run.peak_bytes for run in runs)
        grows = results.verdict(after <= 11 * before, f"{name}: time grows at most 11 times")
        fits = results.verdict(peak <= DEFAULT_BUDGET, f"{name}: stays within the default budget")
        squeezes = results.verdict(max(tight) <= 128e6, f"{name}: stays within 128 MB at --memory 64M")
        memory = [peak / 1e6, fits, *(size / 1e6 for size in tight), squeezes]
        results.row(name, before, after, f"{after / before:.2f}", grows, *memory)


def idle(ours: Parquetfs, results: Results) -> None:
    results.table("Memory of an idle mount", "when", "resident MB", "under 20 MB")
    with ours.mounted(WHOLE_TABLE) as mount:
        sizes = {"before any read": mount.memory("VmRSS")}
        timed(["cat", mount.view])
        time.sleep(IDLE_SECONDS)
        sizes[f"{IDLE_SECONDS} seconds after reading the whole table"] = mount.memory("VmRSS")
    for when, size in sizes.items():
        results.row(when, size / 1e6, results.verdict(size < 20e6, f"an idle mount holds under 20 MB {when}"))


def floor(ours: Parquetfs, results: Results) -> None:
    (file,) = (ours.tables / WHOLE_TABLE.table).glob("*.parquet")
    pages = ours.pages(WHOLE_TABLE, file.name)
    places = "".join(f"{page['offset'] + page['header_bytes']} {page['compressed_bytes']}\n" for page in pages)
    with ours.saved(WHOLE_TABLE) as plain:
        size = plain.stat().st_size
    command = [os.environ["PARQUETFS_FLOOR"], file, str(size), str(len(os.sched_getaffinity(0)))]
    runs = [subprocess.check_output(command, input=places, text=True).split() for _ in range(ours.runs)]
    expand, copy = (min(map(float, times)) for times in zip(*runs, strict=True))
    expanded = sum(page["uncompressed_bytes"] for page in pages)
    cat = ours.best(ours.cat(WHOLE_TABLE))
    results.table("A lower bound for the whole-table workload", "work", "ms", "time / lower bound")
    for work, elapsed in {
        f"decompressing {len(pages):,} pages to {expanded / 1e6:.0f} MB": expand,
        f"copying {size / 1e6:.0f} MB of text once": copy,
        "the lower bound: both": expand + copy,
        "`parquetfs cat`": cat,
    }.items():
        results.row(work, elapsed, f"{elapsed / (expand + copy):.2f}")
