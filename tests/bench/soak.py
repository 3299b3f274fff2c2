"""Commits to a mounted table under eight readers that keep naming new paths, and checks every answer.

Commit `n` appends ten ids of its own to a day that gets twenty commits. So an answer tells which commits it has seen,
and it is that of some version if they are the first few. A plain table has no log to order the commits of different
folders, so there each day is held to that rule alone.
"""

import itertools
import os
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import make_lake
from make_lake import FILES_IN_DAY, ROWS_IN_FILE, day

UNTENDED = "Iceberg, never expired or merged"
KINDS = {
    "Delta": (make_lake.make_delta, make_lake.commit_to_delta),
    "Iceberg": (make_lake.make_iceberg, make_lake.commit_to_tended_iceberg),
    UNTENDED: (make_lake.make_iceberg, make_lake.commit_to_iceberg),
    "plain": (make_lake.make_hive, make_lake.new_file),
}
# Short enough to see most commits, and long enough for the kernel to keep some names past one.
MOUNT_OPTIONS = ("--refresh", "0.01")
READERS, COMMITS_IN_DAY, FIRST_NEW_DAY, FIRST_NEW_ID = 8, 20, 10_000, 10**9
COMMIT_BYTES = ROWS_IN_FILE * len(f"{FIRST_NEW_ID}\n")
PATIENCE = 60


@dataclass(frozen=True)
class Sample:
    resident_bytes: int
    descriptors: int


def ids_of(first_commit: int, end_commit: int) -> range:
    return range(FIRST_NEW_ID + first_commit * ROWS_IN_FILE, FIRST_NEW_ID + end_commit * ROWS_IN_FILE)


def day_of(commit: int) -> int:
    return FIRST_NEW_DAY + commit // COMMITS_IN_DAY


def read_ids(view: Path, asks_size: bool = False) -> list[int]:
    descriptor = os.open(view, os.O_RDONLY)
    try:
        size = os.fstat(descriptor).st_size if asks_size else None
        text = b"".join(iter(lambda: os.read(descriptor, 1 << 16), b""))
    finally:
        os.close(descriptor)
    if size not in (None, len(text)):
        raise ValueError(f"{view} has {len(text)} bytes, but its size is {size}")
    return sorted(map(int, text.split()))


class Soak:
    """The table must be mounted on `folder`, by process `pid`. A failed read or a wrong answer raises."""

    def __init__(self, kind: str, table: Path, folder: Path, pid: int) -> None:
        self.kind, self.table, self.folder, self.process = kind, table, folder, Path(f"/proc/{pid}")
        self.commits = self.reads = 0
        while self.commits < COMMITS_IN_DAY:
            self.commit()
        self.await_last_commit()

    def commit(self) -> None:
        KINDS[self.kind][1](self.table, day_of(self.commits), ids_of(self.commits, self.commits + 1))
        self.commits += 1

    def await_last_commit(self) -> None:
        view, deadline = self.folder / f"day~ge~{day(day_of(self.commits - 10))}/id.txt", time.monotonic() + PATIENCE
        while ids_of(0, self.commits)[-1] not in read_ids(view):
            if time.monotonic() > deadline:
                raise TimeoutError(f"commit {self.commits} does not show")

    def check(self, view: Path, ids: list[int], first_commit: int) -> None:
        runs = [(first_commit, ids)]
        if self.kind == "plain":
            by_day = itertools.groupby(ids, lambda n: (n - FIRST_NEW_ID) // ROWS_IN_FILE // COMMITS_IN_DAY)
            runs = [(max(number * COMMITS_IN_DAY, first_commit), list(of_day)) for number, of_day in by_day]
        for first, run in runs:
            end = first + len(run) // ROWS_IN_FILE
            if run != list(ids_of(first, end)) or end > self.commits + 1:
                raise ValueError(f"{view} is no version of the table, at commit {self.commits}: {ids}")

    def read(self, number: int) -> None:
        """Five kinds of read in turn. All but one name a path that is new."""
        first = max(self.commits - COMMITS_IN_DAY // 2, 0) // COMMITS_IN_DAY * COMMITS_IN_DAY
        one_day, since, new = f"day={day(day_of(first))}", f"day~ge~{day(day_of(first))}", f"id~gt~-{number + 1}"
        if number % 5 == 0:
            view = self.folder / one_day / new / "id.txt"
            if os.stat(view).st_size not in range(0, COMMIT_BYTES * COMMITS_IN_DAY + 1, COMMIT_BYTES):
                raise ValueError(f"{view} has the size of no version")
        elif number % 5 == 1:
            view, rows = self.folder / f"day={day(0)}" / new / "@count,id~max.txt", FILES_IN_DAY * ROWS_IN_FILE
            if read_ids(view) != [rows - 1, rows]:
                raise ValueError(f"{view} has changed, though its day has had no commit")
        else:
            view = self.folder / [f"{one_day}/{new}", f"{since}/{new}", since][number % 5 - 2] / "id.txt"
            self.check(view, read_ids(view, asks_size=number % 2 == 0), first)

    def run_until(self, commits: int, reads_per_commit: int = READERS) -> Sample:
        """The sample is taken as the readers stop, long before the mount would count as idle."""
        with ThreadPoolExecutor(READERS) as readers:
            under_way: list[Future[None]] = []
            while self.commits < commits:
                earlier = under_way
                under_way = [readers.submit(self.read, self.reads + n) for n in range(reads_per_commit)]
                self.reads += reads_per_commit
                self.commit()
                for read in earlier + (under_way if self.commits == commits else []):
                    read.result()
        self.await_last_commit()
        # The kernel tells of a closed file a moment later.
        time.sleep(0.2)
        pages = int((self.process / "statm").read_text().split()[1])
        return Sample(pages * os.sysconf("SC_PAGE_SIZE"), len(os.listdir(self.process / "fd")))
