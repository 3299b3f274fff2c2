"""Times a view into what users really read it into: a pipe to `wc -l`, and a file."""

import os
import subprocess
import time
from contextlib import ExitStack
from functools import partial

from ours import Command, Parquetfs, milliseconds_since
from peer import Peer
from results import Results
from speed import start_peers
from workloads import BY_NAME, Workload

WHOLE_TABLE = BY_NAME["whole-table"]
LARGE_VIEWS = [WHOLE_TABLE, BY_NAME["documents"]]


def count_lines(command: Command) -> tuple[float, int]:
    """The milliseconds of `command | wc -l`, and the count."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
        lines = int(subprocess.check_output(["wc", "-l"], stdin=writer.stdout))
    if writer.returncode != 0:
        raise subprocess.CalledProcessError(writer.returncode, command)
    return milliseconds_since(start), lines


def ours_into_file(ours: Parquetfs, workload: Workload) -> float:
    start = time.perf_counter()
    with ours.saved(workload):
        return milliseconds_since(start)


def peer_into_pipe(ours: Parquetfs, peer: Peer, workload: Workload, lines: int, form: str) -> float:
    os.mkfifo(pipe := ours.scratch / "pipe")
    # With a writer of our own, `wc` sees no end until the peer is done, however often that opens the pipe.
    with pipe.open("r+b", buffering=0), pipe.open("rb") as text:
        counter = subprocess.Popen(["wc", "-l"], stdin=text, stdout=subprocess.PIPE)
        elapsed = peer.export(workload, form, pipe)
    pipe.unlink()
    if (counted := int(counter.communicate()[0])) != lines:
        raise ValueError(f"{workload.name}: {peer.name} prints {counted} lines, and parquetfs {lines}")
    return elapsed


def peer_into_file(ours: Parquetfs, peer: Peer, workload: Workload, form: str) -> float:
    elapsed = peer.export(workload, form, file := ours.scratch / "peer")
    file.unlink()
    return elapsed


def race(ours: Parquetfs, peers: list[Peer], results: Results, workload: Workload) -> None:
    _, lines = count_lines(ours.cat(workload))  # Warms the page cache.
    our_pipe = min(count_lines(ours.cat(workload))[0] for _ in range(ours.runs))
    pipes = {peer.name: peer.fastest(partial(peer_into_pipe, ours, peer, workload, lines), ours.runs) for peer in peers}
    our_file = min(ours_into_file(ours, workload) for _ in range(ours.runs))
    files = {peer.name: peer.fastest(partial(peer_into_file, ours, peer, workload), ours.runs) for peer in peers}
    for sink, our_time, bests in [("`wc -l`", our_pipe, pipes), ("a file", our_file, files)]:
        times = [elapsed for elapsed, _ in bests.values()]
        results.row(workload.name, sink, our_time, *times, f"{min(times) / our_time:.2f}")
    if workload == WHOLE_TABLE:
        theirs = min(elapsed for name, (elapsed, _) in pipes.items() if not name.startswith("ClickHouse"))
        results.sum_up("the whole table into `wc -l`, against DuckDB and Polars", theirs / our_pipe, 6)


def sinks(ours: Parquetfs, results: Results, workloads: list[Workload] = LARGE_VIEWS) -> None:
    with ExitStack() as stack:
        peers = start_peers(ours, results, stack)
        names = ["`parquetfs cat`", *(peer.name for peer in peers)]
        results.table("Into a pipe and into a file, in milliseconds", "workload", "into", *names, "speed-up")
        for workload in workloads:
            race(ours, peers, results, workload)
