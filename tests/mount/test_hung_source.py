"""A source that hangs holds up only those who need it, and they can be killed."""

import shutil
import signal

import pytest
from mounts import PATIENCE, PROMPTLY, output_of, ready_reader, shell, wait_until, waits_for_a_mount

# What a reader does while the source answers, and what it does once the source hangs.
WAITS = {
    "lookup": ("pass", "os.open(f'{folder}/n.txt', os.O_PATH)"),
    "stat of a folder": ("file = os.open(folder, os.O_PATH)", "os.fstat(file)"),
    "stat of a view": ("file = os.open(f'{folder}/n.txt', os.O_PATH)", "os.fstat(file)"),
    "listing": ("pass", "os.listdir(folder)"),
    "read": ("file = os.open(f'{folder}/n.txt', os.O_RDONLY)", "os.pread(file, 100, 1 << 30)"),
    "direct read": ("file = os.open(f'{folder}/n.txt', os.O_DIRECT)", "os.pread(file, 4096, 1 << 30)"),
}


@pytest.fixture
def host(serve, numbers):
    """A mount to keep a source on. The kernel caches none of its names, so they hang as soon as it stops."""
    return serve(numbers.source, "--refresh", "0", name="host")


def make_table(folder, numbers, host):
    """The numbers twice. The second file is on the host, too far in to be read ahead."""
    shutil.copytree(numbers.source, folder)
    (folder / "part-1.parquet").symlink_to(host.folder / "@all.parquet")
    return folder


@pytest.mark.parametrize("wait", WAITS)
def test_a_killed_reader_does_not_wait_for_the_source(serve, spawn, numbers, host, tmp_path, wait):
    daemon = serve(make_table(tmp_path / "table", numbers, host), "--refresh", "0", "--memory", "16M")
    reader = ready_reader(spawn, daemon.folder, *WAITS[wait])
    with host.stopped():
        reader.stdin.close()
        wait_until(lambda: waits_for_a_mount(reader) and waits_for_a_mount(daemon.process))
        reader.kill()
        assert reader.wait(PROMPTLY) == -signal.SIGKILL
    assert shell('cat "$1"', daemon.folder / "n.txt") == numbers.text * 2


def test_a_lookup_that_hangs_does_not_hold_up_its_folder(serve, spawn, numbers, host, tmp_path):
    shutil.copytree(numbers.source, tmp_path / "table/k=1")
    make_table(tmp_path / "table/k=2", numbers, host)
    daemon = serve(tmp_path / "table", "--refresh", "600")
    assert (daemon.folder / "k=1/id=0/n.txt").read_bytes() == numbers.text[:16]
    with host.stopped():
        # Only the last footer can tell that no file has this column.
        reader = spawn("stat", daemon.folder / "nope.txt")
        wait_until(lambda: waits_for_a_mount(reader) and waits_for_a_mount(daemon.process))
        assert output_of(spawn, "cat", daemon.folder / "k~lt~2/id=0/n.txt") == numbers.text[:16]
        assert reader.poll() is None
    assert reader.wait(PATIENCE) == 1
