"""Writes under strace, which can fail, kill or pause them at any system call, and what they must leave behind."""

import fcntl
import os
import re
import shutil
import signal
import subprocess
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq

KEPT = ".parquetfs-kept-*"
WORK = ".parquetfs-write-*"
THEIRS = b"another program's rows"
NO_SWAP = "renameat2:error=EINVAL"
NO_LOCKS = "flock:retval=0"
CAST = ("--schema", "id int")


@dataclass(frozen=True)
class Call:
    """The `nth` system call of a name that a write's main thread makes."""

    name: str
    nth: int = 1
    line: str = ""

    def fail(self):
        return f"{self.name}:when={self.nth}:error=EIO"

    def kill(self):
        """Before the call."""
        return f"{self.name}:when={self.nth}:signal=KILL"

    def pause(self):
        """After the call."""
        return f"{self.name}:when={self.nth}:signal=STOP"


# It syncs the journal, so it comes after a write's last look at the old table, and before the swap.
LAST_LOOK = Call("fdatasync")


@dataclass
class Outcome:
    status: int
    said: str
    calls: list[Call]


def traced(command, *injections, when_paused=None):
    """Runs a command to its end. `when_paused` gets its process."""
    options = [f"-einject={injection}" for injection in injections]
    reading, writing = os.pipe()
    tracer = ["strace", "-D", "-o", f"/dev/fd/{writing}", "-etrace=%file,%desc", *options]
    calls, counts = [], Counter()
    with (
        subprocess.Popen([*tracer, *command], stderr=subprocess.PIPE, pass_fds=[writing], text=True) as process,
        open(reading) as trace,
    ):
        os.close(writing)
        try:
            for line in trace:
                if line.startswith("--- stopped by SIGSTOP"):
                    when_paused(process)
                    process.send_signal(signal.SIGCONT)
                elif name := re.match(r"\w+(?=\()", line):
                    counts[name[0]] += 1
                    calls.append(Call(name[0], counts[name[0]], line))
            said = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    return Outcome(process.returncode, said, calls)


def state(path):
    if not path.is_dir():
        return path.read_bytes() if path.exists() else None
    return {str(file.relative_to(path)): file.read_bytes() for file in path.rglob("*") if file.is_file()}


@contextmanager
def under_way(parquetfs, dest, mode):
    """A write that has looked at DEST and waits for the end of its input."""
    command = [parquetfs, "write", "-", dest, "--mode", mode]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as writer:
        # More than the pipe holds, so this returns only once the writer reads.
        writer.stdin.write(b"id,k,x\n" + b"-1,0,0.5\n" * fcntl.fcntl(writer.stdin, fcntl.F_GETPIPE_SZ))
        writer.stdin.flush()
        yield writer


@dataclass(frozen=True)
class Case:
    name: str  # DEST's.
    mode: str = "error"  # With any other, DEST is there at first.
    options: tuple[str, ...] = ()
    filesystem: tuple[str, ...] = ()  # Injections that take a feature away.
    keys: tuple[int, ...] = (0,)  # The partition of each new row.
    ids: tuple[int, ...] = (1,)  # Of the rows of the first old file.
    swaps: bool = True  # Or else it only adds a name.

    @property
    def is_file(self):
        return self.name.endswith(".parquet")

    @property
    def keeps(self):
        return "--schema" in self.options


CASES = {
    "new": Case("t", options=("--partition-by", "k")),
    "append": Case("t", "append", keys=(0, 1)),
    "append a file": Case("t", "append", swaps=False),
    "append a folder": Case("t", "append", keys=(2,), swaps=False),
    "overwrite": Case("t", "overwrite"),
    "overwrite-partitions": Case("t", "overwrite-partitions"),
    "cast": Case("t", "overwrite", CAST),
    "cast a partition": Case("t", "overwrite-partitions", (*CAST, "--select", "k=0")),
    "delete": Case("t", "overwrite", ("--delete", "id=1")),  # One file is rewritten, and one partition goes.
    "delete in a file": Case("t", "overwrite", ("--delete", "id=2"), ids=(1, 2)),
    "new file": Case("t.parquet"),
    "overwrite a file": Case("t.parquet", "overwrite"),
    "cast a file": Case("t.parquet", "overwrite", CAST),
    "new file with no swap": Case("t.parquet", filesystem=(NO_SWAP,)),
    "cast a file with no swap": Case("t.parquet", "overwrite", CAST, (NO_SWAP,)),
}


class Scene:
    """A case's DEST before and after an undisturbed write, and fresh copies of it to disturb."""

    def __init__(self, parquetfs, case, folder):
        self.parquetfs, self.case, self.folder = parquetfs, case, folder
        self.source, self.pristine = folder / "source.parquet", folder / "pristine"
        pq.write_table(pa.table({"id": [3] * len(case.keys), "x": [0.5] * len(case.keys), "k": case.keys}), self.source)
        self.pristine.mkdir()
        if case.mode != "error":
            for name in [""] if case.is_file else ["k=0/part-00000.parquet", "k=1/part-00000.parquet"]:
                (file := self.pristine / case.name / name).parent.mkdir(parents=True, exist_ok=True)
                ids = [1] if name.startswith("k=1") else case.ids
                pq.write_table(pa.table({"id": ids, "x": [len(name) / 2] * len(ids)}), file)
        dest = self.fresh("undisturbed")
        self.old = state(dest)
        done = self.write(dest)
        self.new, self.calls = state(dest), done.calls
        assert done.status == 0, done.said
        assert self.new != self.old

    def fresh(self, label):
        return shutil.copytree(self.pristine, self.folder / str(label)) / self.case.name

    def command(self, dest):
        case = self.case
        source = dest if case.keeps or "--delete" in case.options else self.source
        return [self.parquetfs, "write", source, dest, "--threads=1", f"--mode={case.mode}", *case.options]

    def write(self, dest, *injections, when_paused=None):
        return traced(self.command(dest), *self.case.filesystem, *injections, when_paused=when_paused)

    def clearing(self, dest):
        """A write that clears up after the last one, and then fails."""
        return [self.parquetfs, "write", self.folder / "missing.parquet", dest, "--threads=1"]

    def intrude(self, dest):
        """Does what another program would: makes a file under a hidden name, and renames it."""
        to = dest if self.case.is_file else dest / "k=0/theirs.parquet"
        to.parent.mkdir(parents=True, exist_ok=True)
        (made := dest.with_name(".theirs")).write_bytes(THEIRS)
        made.rename(to)

    def ours(self, dest):
        """DEST, less what `intrude` put in a folder."""
        found = state(dest)
        if not isinstance(found, dict):
            return found
        return {name: data for name, data in found.items() if data != THEIRS} or None

    def check(self, dest, done, *, has_intruder=False):
        """Returns whether DEST is the new table."""
        found = self.ours(dest)
        is_new = found == self.new
        assert is_new or found == (THEIRS if has_intruder and self.case.is_file else self.old)
        assert done.status == -signal.SIGKILL or (done.status == 0) == is_new, done.said
        can_speak = not any(call.line.startswith("write(2,") and "INJECTED" in call.line for call in done.calls)
        assert not can_speak or done.status <= 0 or done.said.startswith("parquetfs: ")
        assert set(dest.parent.glob("[!.]*")) <= {dest}

        said = done.said
        for work in list(dest.parent.glob(WORK)):
            assert done.status < 0 or "the next write" in said or not os.listdir(work), said
            said += self.parquetfs.error(*self.clearing(dest)[1:])
        assert self.ours(dest) == found
        kept = list(dest.parent.glob(KEPT))
        assert set(dest.parent.iterdir()) <= {dest, *kept}, said
        if has_intruder and self.case.is_file:
            assert [state(path) for path in kept] == [THEIRS] * is_new
        else:
            assert [state(path) for path in kept] == [self.old] * (is_new and self.case.keeps)
        if has_intruder and not self.case.is_file:
            assert [name for name, data in state(dest).items() if data == THEIRS] == ["k=0/theirs.parquet"]
        assert not can_speak or done.status < 0 or all(path.name in said for path in kept)
        return is_new
