"""Ways to watch a mount and its process from outside."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

PATIENCE = 60  # Seconds. Only a test that fails waits this long.
PROMPTLY = 3  # Seconds for a killed reader to be gone. One is promised; the rest is for a loaded machine.
PLACEHOLDER = 2**50


@dataclass
class Numbers:
    source: Path
    text: bytes  # Of `n.txt`.
    first_page: list[dict[str, int]]  # Where each column starts, in each row group of `part-0.parquet`.


def wait_until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)


def wait_until_steady(count, slack=0):
    """Until fifty looks in a row find that `count()` has grown by no more than `slack`."""
    counts = []

    def is_steady():
        counts.append(count())
        return len(counts) >= 50 and counts[-1] <= counts[-50] + slack

    wait_until(is_steady)


def outcome(action):
    """What `action()` returns, or the number of its error."""
    try:
        return action()
    except OSError as error:
        return error.errno


def of_each_thread(process, name):
    """The text of a file in /proc, for each thread that lives long enough."""
    texts = []
    for thread in Path(f"/proc/{process.pid}/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):
            texts.append((thread / name).read_text())
    return texts


def waits_for_a_mount(process):
    """Whether one of its threads sleeps until a request is answered or a page is filled."""
    places = ("request_wait_answer", "fuse_", "folio_wait", "wait_on_page")
    return any(
        any(place in channel for place in places) and "fuse_dev" not in channel
        for channel in of_each_thread(process, "wchan")
    )


def is_mounted(folder):
    return f" {folder} " in Path("/proc/self/mounts").read_text()


def shell(script, *arguments):
    """The output of a bash script that must succeed."""
    command = ["bash", "-c", script, "bash", *arguments]
    return subprocess.run(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, timeout=PATIENCE, check=True
    ).stdout


def ready_reader(spawn, folder, first, then):
    """A process that has run the Python code `first`, and runs `then` once its input is closed. Both see `folder`."""
    script = f"import os, sys; folder = sys.argv[1]; {first}; print(flush=True); sys.stdin.read(); {then}"
    reader = spawn(sys.executable, "-c", script, folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert reader.stdout.readline() == b"\n"
    return reader


def output_of(spawn, *command):
    """The output of a command that must succeed. One that hangs fails the test, even if it cannot be killed."""
    process = spawn(*command, stdout=subprocess.PIPE)
    output = process.communicate(timeout=PATIENCE)[0]
    assert process.returncode == 0
    return output


def look_up_many(spawn, folder, column):
    """More names than a mount keeps. They are filters, so none needs a scan."""
    output_of(spawn, "bash", "-c", 'for i in {1..3000}; do [ -d "$0/$1~gt~-$i" ] || exit; done', folder, column)


@contextmanager
def opened(path, flags=0):
    """A bare descriptor: Python's own files ask for the size first."""
    descriptor = os.open(path, os.O_RDONLY | flags)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def read_to_end(descriptor):
    return b"".join(iter(lambda: os.read(descriptor, 1 << 17), b""))


def publish(path, data):
    """Puts a file in place at a stroke, as a careful writer does."""
    path.parent.mkdir(parents=True, exist_ok=True)
    (path.parent / "_draft").write_bytes(data)
    (path.parent / "_draft").rename(path)


@dataclass
class Daemon:
    process: subprocess.Popen[bytes]
    folder: Path

    def cpu_ticks(self):
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return int(fields[11]) + int(fields[12])

    def resident_megabytes(self):
        return int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]) * 4096 / 2**20

    def peak_megabytes(self):
        return int(Path(f"/proc/{self.process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024

    def count(self, kind):
        """Of its descriptors, for "fd", or its threads, for "task"."""
        return len(os.listdir(f"/proc/{self.process.pid}/{kind}"))

    def open_files(self):
        return [outcome(link.readlink) for link in Path(f"/proc/{self.process.pid}/fd").iterdir()]

    def thread_states(self):
        """A letter for each: R is running or ready to run, and T is stopped."""
        return [text.rpartition(")")[2].split()[0] for text in of_each_thread(self.process, "stat") if text]

    def is_resting(self):
        """An idle mount turns huge pages off, once it has dropped what it does not keep."""
        return "THP_enabled:\t1" not in Path(f"/proc/{self.process.pid}/status").read_text()

    @contextmanager
    def stopped(self):
        """Meanwhile, whatever asks its mount hangs."""
        self.process.send_signal(signal.SIGSTOP)
        try:
            wait_until(lambda: set(self.thread_states()) == {"T"})
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def wait_until_scanning(self):
        before = self.cpu_ticks()
        wait_until(lambda: self.cpu_ticks() > before + 20)

    def wait_until_still(self):
        wait_until_steady(self.cpu_ticks, slack=1)
