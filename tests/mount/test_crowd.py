"""Many readers at once on a table that keeps changing.

PARQUETFS_CROWD_SECONDS sets the least length of each run; `pytest -s` prints its figures.
"""

import errno
import os
import random
import threading
import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor

import pytest
from mounts import PATIENCE, opened, publish, wait_until
from parquet_by_hand import parquet_bytes

SECONDS = float(os.environ.get("PARQUETFS_CROWD_SECONDS", "3"))
READERS = 32
FEWEST_CHANGES = 3
FIRST_PARTS, MOST_PARTS = 4, 12
CHUNK = 1 << 17


def make_part(number):
    """A file and its text. Every line says which file it is from."""
    values = range(10**14 + number * 10**7, 10**14 + number * 10**7 + 100_000 + number % 3 * 1001)
    return parquet_bytes({"n": values}, row_group_size=40_000), b"".join(b"%d\n" % value for value in values)


class Table:
    """Changes one file at a time, and remembers each version as the texts of its parts."""

    def __init__(self, folder):
        self.folder = folder
        self.stock = [make_part(number) for number in range(9)]
        self.versions = [()]
        self.random = random.Random(1)
        for part in range(FIRST_PARTS):
            self.put(part)
        del self.versions[:-1]

    def put(self, part):
        data, text = self.random.choice(self.stock)
        texts = self.versions[-1]
        self.versions.append((*texts[:part], text, *texts[part + 1 :]))
        publish(self.folder / f"part-{part:02}.parquet", data)

    def change(self):
        parts = len(self.versions[-1])
        adds = parts < MOST_PARTS and self.random.random() < 0.3
        self.put(parts if adds else self.random.randrange(parts))


def slice_of(texts, offset, size):
    found = b""
    for text in texts:
        found += text[offset : offset + size - len(found)]
        offset = max(offset - len(text), 0)
    return found


def read_once(table, view, generator):
    """Reads through one handle, and checks that a single version explains all that it gave."""
    manner = generator.choice(["whole", "seeks", "early exit"])
    try:
        with opened(view) as handle:
            versions = list(table.versions)

            def read(offset):
                data = os.pread(handle, CHUNK, offset)
                versions[:] = [texts for texts in versions if slice_of(texts, offset, len(data) or 1) == data]
                assert versions, f"{manner}: the {len(data)} bytes at {offset} fit no version"
                # Only the end or an error may follow a short read.
                return len(data) + (read(offset + len(data)) if 0 < len(data) < CHUNK else 0)

            if manner == "seeks":
                for _ in range(5):
                    read(generator.randrange(os.fstat(handle).st_size if generator.random() < 0.3 else 8 << 20))
            else:
                offset, end = 0, generator.randrange(1 << 20) if manner == "early exit" else 1 << 40
                while offset <= end and (size := read(offset)):
                    offset += size
    except OSError as error:
        if error.errno != errno.ESTALE:
            raise
        return "stale"
    return manner


@pytest.mark.parametrize("budget", [512, 64])
def test_a_crowd_reads_true_versions_in_bounded_memory(parquetfs, serve, tmp_path, budget):
    table = Table(tmp_path / "table")
    daemon = serve(table.folder, "--memory", f"{budget}M", "--log-level", "off")
    assert (daemon.folder / "n.txt").read_bytes() == b"".join(table.versions[-1])
    idle_descriptors, idle_threads = daemon.count("fd"), daemon.count("task")
    deadline, over, ends = time.monotonic() + SECONDS, threading.Event(), []

    def keep_reading(seed):
        generator = random.Random(seed)
        while not over.is_set():
            # Filters that keep every row, so that readers do not all share one view.
            view = daemon.folder / f"n~gt~{generator.randrange(READERS)}/n.txt"
            ends.append(read_once(table, view, generator))

    def wait_for_reads(count):
        """Stale reads do not count, or changes could come so fast that no read ends well."""
        start = len(ends)
        wait_until(lambda: sum(end != "stale" for end in ends[start:]) >= count or any(map(Future.done, readers)))

    with ThreadPoolExecutor(READERS) as pool:
        readers = [pool.submit(keep_reading, seed) for seed in range(READERS)]
        try:
            while time.monotonic() < deadline or len(table.versions) <= FEWEST_CHANGES:
                wait_for_reads(table.random.randint(1, READERS))
                if any(map(Future.done, readers)):
                    break  # Its failure is raised below.
                table.change()
        finally:
            over.set()
        for reader in readers:
            reader.result(PATIENCE)

    outcomes = Counter(ends)
    peak = daemon.peak_megabytes()
    spare_workers = 8  # The mount keeps this many.
    wait_until(lambda: daemon.count("fd") <= idle_descriptors and daemon.count("task") <= idle_threads + spare_workers)
    print(
        f"{dict(outcomes)} over {len(table.versions)} versions; peak {peak:.0f} MB of {budget}; "
        f"descriptors {idle_descriptors} then {daemon.count('fd')}; threads {idle_threads} then {daemon.count('task')}"
    )
    assert outcomes.total() > outcomes["stale"]
    parquetfs.skip_if_sanitized("freed memory stays resident")
    assert peak < budget + 64
