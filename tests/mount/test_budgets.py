"""However many readers there are, a mount keeps to its memory, its threads and few descriptors."""

import os
import resource
import statistics
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from mounts import opened, read_to_end, ready_reader, shell, wait_until, waits_for_a_mount
from parquet_by_hand import write_parquet

LINE = 16


@contextmanager
def paused_readers(views):
    """A descriptor for each view, from which `LINE` bytes have been read."""
    with ExitStack() as cleanup:
        files = []
        for view in views:
            files.append(cleanup.enter_context(opened(view)))
            assert len(os.read(files[-1], LINE)) == LINE
        yield files


def test_paused_readers_stay_within_the_budget(parquetfs, serve, tmp_path):
    # A reader that pauses inside a row group has a page and a dictionary of each column at hand.
    ids = range(10**6, 10**6 + 120_000)
    columns = {"id": ids, "a": [n * 7919 for n in ids], "b": [f"name-{n}" for n in ids], "c": [-n for n in ids]}
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    parquetfs.write_rows(tmp_path / "wide.parquet", rows)
    text = "".join(",".join(map(str, row)) + "\n" for row in zip(*columns.values(), strict=True)).encode()
    width = text.index(b"\n") + 1  # Of every line.
    daemon = serve(tmp_path / "wide.parquet", "--memory", "64M")
    # Views that differ, so that no two readers share their bytes.
    with paused_readers(daemon.folder / f"id~ge~{first}/@all.csv" for first in ids[:200]) as files:
        daemon.wait_until_still()
        for skipped, file in enumerate(files):
            rest = (b"id,a,b,c\n" + text[skipped * width :])[LINE:]
            # All read on past what the kernel has read ahead. To save time, only some go to the end.
            is_right = os.read(file, 1 << 19) == rest[: 1 << 19] if skipped % 20 else read_to_end(file) == rest
            assert is_right, skipped
    parquetfs.skip_if_sanitized("freed memory stays resident")
    assert daemon.peak_megabytes() < 128


def test_counts_of_many_values_share_the_budget(parquetfs, serve, tmp_path):
    names = [f"name-{n:07}" for n in range(300_000)]
    write_parquet(tmp_path / "t.parquet", {"id": range(len(names)), "name": names}, row_group_size=50_000)
    lines = [f"{name},1\n".encode() for name in names]
    daemon = serve(tmp_path / "t.parquet", "--memory", "64M")

    def is_right(first):
        text = shell('cat "$1"', daemon.folder / f"id~ge~{first}/.meta/values/name.csv")
        return text == b"value,count\n" + b"".join(lines[first:])

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(is_right, range(16))) == [True] * 16
    parquetfs.skip_if_sanitized("freed memory stays resident")
    assert daemon.peak_megabytes() < 160


def test_paused_readers_hold_no_source_file_open(serve, numbers):
    daemon = serve(numbers.source, "--memory", "64M")
    with paused_readers(daemon.folder / f"id~ge~{first}/n.txt" for first in range(20)) as files:
        wait_until(lambda: numbers.source / "part-0.parquet" not in daemon.open_files())
        assert read_to_end(files[0]) == numbers.text[LINE:]


def test_the_soft_limit_on_open_files_is_raised(serve, numbers):
    daemon = serve(numbers.source, launcher=["prlimit", "--nofile=256:1000"])
    assert shell('head -n 1 "$1"', daemon.folder / "n.txt") == numbers.text[:LINE]
    assert resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE) == (1000, 1000)


def test_many_readers_share_one_decoding_thread(serve, spawn, endless):
    daemon = serve(endless, "--threads", "1", "--refresh", "600")
    # No row matches, so decoding is all that there is to do.
    steps = "file = os.open(f'{folder}/n=3/n.txt', os.O_RDONLY)", "os.read(file, 100)"
    readers = [ready_reader(spawn, daemon.folder / f"n~lt~{9 + n}", *steps) for n in range(16)]
    for reader in readers:
        reader.stdin.close()
    wait_until(lambda: all(map(waits_for_a_mount, readers)))
    daemon.wait_until_scanning()
    start, running = daemon.cpu_ticks(), []

    def has_sampled_enough():
        running.append(daemon.thread_states().count("R"))
        return len(running) >= 50 and daemon.cpu_ticks() > start + 50

    wait_until(has_sampled_enough)
    # A thread that hands over its turn, or that keeps house, is ready to run too.
    assert statistics.median(running) <= 4


def test_readers_that_share_one_thread_get_their_own_bytes(mount, numbers):
    folder = mount(numbers.source, "--threads", "1")
    with ThreadPoolExecutor(16) as pool:
        texts = pool.map(lambda first: shell('cat "$1"', folder / f"id~ge~{first}/n.txt"), range(16))
        assert [text == numbers.text[first * LINE :] for first, text in enumerate(texts)] == [True] * 16
