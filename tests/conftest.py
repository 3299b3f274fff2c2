"""Fixtures for the tests that drive the built program from outside."""

import ctypes
import json
import os
import re
import signal
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path

import pytest
from mount.mounts import Daemon, is_mounted, wait_until
from needs import lack, pytest_collection_finish, pytest_terminal_summary  # noqa: F401 (hooks)

ROOT = Path(__file__).resolve().parent.parent

# A shell starts a background job with SIGINT ignored, and the programs that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_configure(config):
    """Moves the run, and all that it starts, into a network namespace that has only loopback."""
    clone_newnet = 0x40000000
    config.has_own_network = ctypes.CDLL(None).unshare(clone_newnet) == 0
    if config.has_own_network:
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


class Program:
    """The parquetfs binary. It can stand wherever a path can: `subprocess.Popen([parquetfs, "mount", ...])`."""

    def __init__(self, path):
        self.path = path

    def __fspath__(self):
        return str(self.path)

    @cached_property
    def is_sanitized(self):
        return (
            self.path.is_file()
            and re.search(rb"__(asan_init|tsan_init|ubsan_handle)", self.path.read_bytes()) is not None
        )

    def skip_if_sanitized(self, reason):
        """Call it as late as possible, so that the assertions before it still count."""
        __tracebackhide__ = True
        if self.is_sanitized:
            pytest.skip(f"under a sanitizer, {reason}")

    def is_running_with(self, setting):
        """Whether any process of the program has this text in its environment."""
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (process / "exe").readlink() == self.path and setting.encode() in (process / "environ").read_bytes():
                    return True
        return False

    def run(self, *arguments, timeout=60):
        """The finished process, whatever its status, with its output as bytes."""
        command = [self.path, *map(str, arguments)]
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout, check=False)

    def output(self, *arguments):
        """The standard output of a command that must succeed."""
        done = self.run(*arguments)
        assert done.returncode == 0, f"{done.args}: status {done.returncode}: {done.stderr.decode(errors='replace')}"
        return done.stdout

    def error(self, *arguments, status=1):
        """The message of a command that must fail."""
        done = self.run(*arguments)
        assert done.returncode == status, f"{done.args}: status {done.returncode}, printed {done.stdout[:200]}"
        return done.stderr.decode(errors="replace")

    def cat(self, source, path, *options):
        """The bytes of a view."""
        return self.output("cat", source, path, *options)

    def lines(self, source, path, *options):
        """The lines of a view, as text."""
        return self.cat(source, path, *options).decode().split("\n")[:-1]

    def write_rows(self, path, rows, *options):
        """Makes a table from dicts, for an input that is nested, or compressed and dictionary-encoded."""
        text = "".join(json.dumps(row) + "\n" for row in rows)
        with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
            print(text, end="", file=file, flush=True)
            self.output("write", file.name, path, *options)
        return path

    def json(self, source, path, *options):
        return json.loads(self.cat(source, path, *options))

    def ls(self, source, *path_and_options):
        return self.output("ls", source, *path_and_options).decode().split("\n")[:-1]


PROGRAM = Program(Path(os.environ.get("PARQUETFS", ROOT / "build/parquetfs")).resolve())


@pytest.fixture(scope="session")
def parquetfs():
    if not PROGRAM.path.is_file():
        pytest.fail(f"{PROGRAM.path} is not built: run tests/run.sh, or set PARQUETFS", pytrace=False)
    return PROGRAM


@pytest.fixture(autouse=True)
def no_sanitizer_reports(tmp_path_factory):
    """Reports go to files, since a daemon has no standard error and a command may be expected to fail."""
    if not PROGRAM.is_sanitized:
        yield
        return
    folder = tmp_path_factory.mktemp("sanitizer")
    setting = f"log_path={folder}/report"
    with pytest.MonkeyPatch.context() as patch:
        for name in ("ASAN_OPTIONS", "TSAN_OPTIONS", "UBSAN_OPTIONS"):
            patch.setenv(name, f"{os.environ.get(name, '')}:{setting}")
        yield
    try:
        # A daemon outlives its mount for a moment, and leaks are reported last.
        wait_until(lambda: not PROGRAM.is_running_with(setting))
    finally:
        if reports := [report.read_text(errors="replace") for report in folder.iterdir()]:
            pytest.fail("\n".join(reports), pytrace=False)


def unmount(folder):
    # Lazy, so that a descriptor that a failed test left open cannot keep the mount.
    if is_mounted(folder):
        subprocess.run(["fusermount3", "-u", "-z", folder], timeout=60, check=True)


@pytest.fixture
def mount(parquetfs, tmp_path_factory):
    """`mount(source, *options)` returns a fresh mount point, which is unmounted after the test if it is still there."""
    with ExitStack() as cleanup:

        def mount_source(source, *options):
            folder = tmp_path_factory.mktemp("mount")
            cleanup.callback(unmount, folder)
            parquetfs.output("mount", source, folder, *options)
            return folder

        yield mount_source


@pytest.fixture
def spawn():
    """Like Popen, for a process that is killed after the test."""
    processes = []
    with ExitStack() as cleanup:

        def start(*command, stdin=subprocess.DEVNULL, **options):
            processes.append(cleanup.enter_context(subprocess.Popen(command, stdin=stdin, **options)))
            return processes[-1]

        yield start
        # All are killed before any is waited for, since one may be unable to end before another.
        for process in processes:
            process.kill()


@pytest.fixture
def serve(parquetfs, spawn, tmp_path):
    """`serve(source, *options)` mounts in the foreground, so that the test can watch the process."""
    with ExitStack() as cleanup:

        def start(source, *options, name="mount", launcher=()):
            folder = tmp_path / name
            folder.mkdir(exist_ok=True)
            cleanup.callback(unmount, folder)
            process = spawn(*launcher, parquetfs, "mount", "-f", source, folder, *options)
            wait_until(lambda: is_mounted(folder) or process.poll() is not None)
            assert is_mounted(folder)
            # fusermount3 mounts before it hands over, and unmounts if the daemon has gone by then.
            os.statvfs(folder)
            return Daemon(process, folder)

        yield start


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """One local Spark for the whole run, since starting it takes seconds."""
    from pyspark.sql import SparkSession

    settings = {
        "spark.master": "local[1]",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.log.level": "ERROR",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        "spark.ui.enabled": "false",
    }
    session = SparkSession.builder.config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="session")
def shared():
    """The folder of public test files, which is kept outside the repository."""
    folder = Path(os.environ.get("PARQUETFS_SHARED", ROOT.parent / "shared")).resolve()
    if not (folder / "data").is_dir():
        lack("the public test files", f"put them in {folder}, or set PARQUETFS_SHARED")
    return folder
