"""Times parquetfs against its peers, and checks that all give the same rows."""

import subprocess
from contextlib import ExitStack
from functools import partial
from statistics import geometric_mean

from judge import Judge, OrderJudge
from ours import Parquetfs
from peer import COMMANDS, Peer
from results import Results, Speedup
from workloads import MAIN, OTHER_SHAPES, SELECTIVE, Workload


def start_peers(ours: Parquetfs, results: Results, stack: ExitStack) -> list[Peer]:
    peers = []
    for engine in COMMANDS:
        try:
            peers.append(stack.enter_context(Peer(engine, ours.tables)))
        except ChildProcessError as error:
            results.paragraph(f"**{engine} is missing, so the speed-ups may be too high:** {error}.")
            results.missed.append(f"{engine} takes part")
    return peers


def wrong_rows(ours: Parquetfs, forms: dict[Peer, str], workload: Workload) -> list[str]:
    """Names those whose rows differ from the table's."""
    judge, wrong = (OrderJudge if workload.is_question else Judge)(workload, ours.tables), []
    with ours.saved(workload) as plain, ours.mounted(workload) as mount:
        if not judge.accepts(plain, is_ours=True):
            wrong.append("parquetfs cat")
        if subprocess.run(["cmp", plain, mount.view], check=False).returncode != 0:
            wrong.append("the mount")
    text = ours.scratch / "peer"
    for peer, form in forms.items():
        peer.export(workload, form, text)
        if not judge.accepts(text):
            wrong.append(peer.name)
        text.unlink()
    return wrong


def race(ours: Parquetfs, peers: list[Peer], results: Results, workload: Workload) -> Speedup:
    ours.usage(workload)  # Warms the page cache.
    our_times = ours.best(ours.cat(workload)), ours.cold(workload, "cat"), ours.cold(workload, "cat", as_user=True)
    times, forms = zip(*(peer.fastest(partial(peer.export, workload), ours.runs) for peer in peers), strict=True)
    wrong = wrong_rows(ours, dict(zip(peers, forms, strict=True)), workload)
    results.missed += [f"{workload.name}: {name} gives the right rows" for name in wrong]
    speedup = Speedup(workload.name, *(min(times) / time for time in our_times))
    rows = f"**wrong: {', '.join(wrong)}**" if wrong else "same"
    results.row(workload.name, *our_times, *times, f"{speedup.cat:.2f}", f"{speedup.mount:.2f}", rows)
    return speedup


def compare(ours: Parquetfs, results: Results, title: str, workloads: list[Workload]) -> list[Speedup]:
    with ExitStack() as stack:
        peers = start_peers(ours, results, stack)
        names = ["`parquetfs cat`", "mount", "non-root mount", *(peer.name for peer in peers)]
        results.table(f"{title}, in milliseconds", "workload", *names, "`cat` speed-up", "mount speed-up", "rows")
        results.speedups[title] = [race(ours, peers, results, workload) for workload in workloads]
    return results.speedups[title]


def sum_up(results: Results, group: str, speedups: list[Speedup], cat_mean: float, mount_mean: float | None) -> None:
    cats, mounts = [each.cat for each in speedups], [each.mount for each in speedups]
    results.sum_up(f"{group}: `parquetfs cat`, mean", geometric_mean(cats), cat_mean)
    results.sum_up(f"{group}: `parquetfs cat`, worst", min(cats), 1.2)
    results.sum_up(f"{group}: a mount, mean", geometric_mean(mounts), mount_mean)
    results.sum_up(f"{group}: a mount, worst", min(mounts), 1)
    results.sum_up(f"{group}: a non-root mount, mean", geometric_mean(each.user_mount for each in speedups))


def speed(ours: Parquetfs, results: Results, workloads: list[Workload] = MAIN) -> None:
    speedups = compare(ours, results, "The ten workloads", workloads)
    if workloads == MAIN:
        sum_up(results, "ten workloads", speedups, cat_mean=3, mount_mean=2.5)


def shapes(ours: Parquetfs, results: Results, workloads: list[Workload] = OTHER_SHAPES) -> None:
    speedups = compare(ours, results, "Other data shapes and writers", workloads)
    if workloads == OTHER_SHAPES:
        sum_up(results, "four other shapes", speedups, cat_mean=2.5, mount_mean=None)


def selective(ours: Parquetfs, results: Results, workloads: list[Workload] = SELECTIVE) -> None:
    compare(ours, results, "Filters that cannot use statistics", workloads)
