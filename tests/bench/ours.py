"""Runs and times parquetfs, as a command and as a mount."""

import json
import os
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from workloads import Report, Workload

Command = list[Path | str]
KERNEL_READ_AHEAD_KIB = 128


def milliseconds_since(start: float) -> float:
    return (time.perf_counter() - start) * 1000


def timed(command: Command) -> float:
    """The milliseconds of a whole process whose output is discarded."""
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return milliseconds_since(start)


def memory_of(pid: int, field: str = "VmHWM") -> int:
    """The peak resident size of a process, or with VmRSS the present one, in bytes."""
    return int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024


@dataclass(frozen=True)
class Usage:
    milliseconds: float
    peak_bytes: int
    busy_cores: float


@dataclass(frozen=True)
class Mount:
    view: Path
    pid: int

    def memory(self, field: str) -> int:
        return memory_of(self.pid, field)


@dataclass(frozen=True)
class Parquetfs:
    program: Path
    tables: Path
    scratch: Path
    runs: int

    @property
    def folder(self) -> Path:
        (folder := self.scratch / "mount").mkdir(exist_ok=True)
        return folder

    def cat(self, workload: Workload, *options: str) -> Command:
        return [self.program, "cat", *options, self.tables / workload.table, workload.view]

    def best(self, command: Command) -> float:
        return min(timed(command) for _ in range(self.runs))

    @contextmanager
    def saved(self, workload: Workload) -> Iterator[Path]:
        """The view as a plain file. Making it warms the page cache."""
        path = self.scratch / f"plain{Path(workload.view).suffix}"
        with path.open("wb") as file:
            subprocess.run(self.cat(workload), stdout=file, check=True)
        yield path
        path.unlink()

    def usage(self, workload: Workload, *options: str) -> Usage:
        figures = self.scratch / "usage"
        elapsed = timed(["time", "--format=%M %P", "--output", figures, *self.cat(workload, *options)])
        kibibytes, percent = figures.read_text().split()
        return Usage(elapsed, int(kibibytes) * 1024, int(percent.rstrip("%")) / 100)

    def read(self, workload: Workload, path: Path | str) -> bytes:
        return subprocess.check_output([self.program, "cat", self.tables / workload.table, path])

    def report(self, workload: Workload) -> Report:
        return json.loads(self.read(workload, Path(workload.view).with_suffix(".meta.json")))

    def pages(self, workload: Workload, file: str) -> list[Report]:
        return [json.loads(line) for line in self.read(workload, f".meta/files/{file}/pages.jsonl").splitlines()]

    @contextmanager
    def mounted(self, workload: Workload, *options: str) -> Iterator[Mount]:
        command = [self.program, "mount", "--foreground", *options, self.tables / workload.table, self.folder]
        with subprocess.Popen(command) as server:
            while not os.path.ismount(self.folder):
                if server.poll() is not None:
                    raise ChildProcessError(f"{workload.table} could not be mounted")
                time.sleep(0.002)
            try:
                yield Mount(self.folder / workload.view, server.pid)
            finally:
                self.unmount()

    def narrow_read_ahead(self) -> None:
        """Undoes the one thing that a mount does only as root."""
        device = self.folder.stat().st_dev
        if os.geteuid() == 0:
            setting = Path(f"/sys/class/bdi/{os.major(device)}:{os.minor(device)}/read_ahead_kb")
            setting.write_text(str(KERNEL_READ_AHEAD_KIB))

    def unmount(self) -> None:
        subprocess.run([self.program, "unmount", self.folder], check=True)

    def cold(self, workload: Workload, *command: str, as_user: bool = False) -> float:
        """The best time of a command that is the first to touch the view on a fresh mount."""
        times = []
        for _ in range(self.runs):
            with self.mounted(workload) as mount:
                if as_user:
                    self.narrow_read_ahead()
                times.append(timed([*command, mount.view]))
        return min(times)
