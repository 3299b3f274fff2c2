"""Times groupings and sorts against the peers, and measures how they grow past the memory."""

from operator import attrgetter
from statistics import geometric_mean

from ours import Parquetfs
from results import Results
from speed import compare
from workloads import OTHER_QUESTIONS, QUESTIONS, Workload

SPILLING = {
    "grouping distinct keys": "key,amount~sum.csv",
    "grouping distinct text": "name,@count.csv",
    "sorting": "@sort~key/@all.csv",
}


def questions(ours: Parquetfs, results: Results, workloads: list[Workload] = QUESTIONS) -> None:
    ratios = [speedup.cat for speedup in compare(ours, results, "Seven groupings and sorts", workloads)]
    if workloads == QUESTIONS:
        results.sum_up("seven groupings and sorts: `parquetfs cat`, mean", geometric_mean(ratios), 1.5)
        results.sum_up("seven groupings and sorts: `parquetfs cat`, worst", min(ratios), 1)


def other_questions(ours: Parquetfs, results: Results, workloads: list[Workload] = OTHER_QUESTIONS) -> None:
    compare(ours, results, "Other groupings and sorts", workloads)


def spilling(ours: Parquetfs, results: Results) -> None:
    times = ["2,000,000 rows, ms", "20,000,000 rows, ms", "growth", "at most 15"]
    results.table("Grouping and sorting at `--memory 128M`", "work", *times, "peak MB", "under 256 MB")
    for name, view in SPILLING.items():
        small, large = (
            [ours.usage(Workload(name, table, view, ""), "--memory=128M") for _ in range(runs)]
            for table, runs in [("keys_2m", ours.runs), ("keys_20m", min(ours.runs, 2))]
        )
        before, after = (min(map(attrgetter("milliseconds"), runs)) for runs in (small, large))
        peak = max(run.peak_bytes for run in large)
        grows = results.verdict(after <= 15 * before, f"{name}: time grows at most 15 times")
        fits = results.verdict(peak < 256e6, f"{name}: stays under 256 MB at --memory 128M")
        results.row(name, before, after, f"{after / before:.2f}", grows, peak / 1e6, fits)
