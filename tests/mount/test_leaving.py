"""Readers that leave stop their scans, and a mount gives back what it no longer needs."""

import os
import signal
import subprocess
import sys

import pytest
from mounts import PATIENCE, is_mounted, shell, wait_until, waits_for_a_mount
from needs import need_root

NO_ROWS_EVER = "n=3/n.txt"  # Within the bounds of every page of the endless table, and in none.
PYTHON_READS = (sys.executable, "-c", "import os, sys; os.read(os.open(sys.argv[1], 0), 100)")


@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGKILL], ids=lambda sign: sign.name)
@pytest.mark.parametrize(
    "reader", [("cat",), ("head",), ("stat",), PYTHON_READS], ids=["cat", "head", "stat", "python"]
)
def test_a_signal_ends_a_waiting_reader_and_its_scan(serve, spawn, endless, reader, sign):
    daemon = serve(endless)
    process = spawn(*reader, daemon.folder / NO_ROWS_EVER, stderr=subprocess.DEVNULL)
    daemon.wait_until_scanning()
    process.send_signal(sign)
    assert process.wait(PATIENCE) == -sign
    daemon.wait_until_still()


def test_a_harmless_signal_does_not_fail_a_waiting_stat(serve, spawn, endless):
    daemon = serve(endless)
    script = "import os, signal, sys; signal.signal(signal.SIGUSR1, print); os.stat(sys.argv[1])"
    process = spawn(sys.executable, "-c", script, daemon.folder / "n.txt")
    daemon.wait_until_scanning()
    process.send_signal(signal.SIGUSR1)
    daemon.wait_until_scanning()
    process.terminate()
    assert process.wait(PATIENCE) == -signal.SIGTERM


@pytest.mark.parametrize("sign", [signal.SIGHUP, signal.SIGTERM], ids=lambda sign: sign.name)
def test_a_trapped_signal_does_not_make_a_view_look_empty(serve, spawn, endless, sign):
    daemon = serve(endless)
    process = spawn("bash", "-c", 'trap : HUP TERM; test -s "$0"', daemon.folder / NO_ROWS_EVER)
    daemon.wait_until_scanning()
    process.send_signal(sign)
    daemon.wait_until_scanning()
    assert process.poll() is None


def test_a_closed_reader_stops_its_scan(serve, endless):
    daemon = serve(endless)
    file = os.open(daemon.folder / "n.txt", os.O_RDONLY)
    assert os.read(file, 4) == b"0\n1\n"
    os.close(file)
    daemon.wait_until_still()


def test_many_waiting_readers_leave_the_mount_answering(serve, spawn, endless):
    daemon = serve(endless)
    readers = [spawn("head", daemon.folder / f"n~lt~{9 + n}" / NO_ROWS_EVER) for n in range(40)]
    wait_until(lambda: all(map(waits_for_a_mount, readers)))
    assert shell('head -n 1 "$1"', daemon.folder / "n.txt") == b"0\n"
    for reader in readers:
        reader.kill()
    daemon.wait_until_still()


@pytest.mark.parametrize("sign", [signal.SIGTERM, signal.SIGINT], ids=lambda sign: sign.name)
def test_a_signal_unmounts_and_fails_the_readers(serve, spawn, endless, sign):
    daemon = serve(endless)
    reader = spawn("head", daemon.folder / NO_ROWS_EVER, stderr=subprocess.DEVNULL)
    daemon.wait_until_scanning()
    daemon.process.send_signal(sign)
    assert daemon.process.wait(PATIENCE) == 0
    assert not is_mounted(daemon.folder)
    assert reader.wait(PATIENCE) == 1


@pytest.mark.parametrize("threads", ["2", "16"])
def test_an_idle_mount_gives_its_memory_back(parquetfs, serve, endless, threads):
    daemon = serve(endless, "--threads", threads)
    shell('head -c 200M "$1" >/dev/null', daemon.folder / "n.txt")
    parquetfs.skip_if_sanitized("freed memory stays resident")
    wait_until(lambda: daemon.resident_megabytes() < 20)


def test_lookups_leave_memory_flat(parquetfs, serve, numbers):
    daemon = serve(numbers.source)

    def look_up(ids):
        assert all(os.access(f"{daemon.folder}/id={id_}/n.csv", os.R_OK) for id_ in ids)
        return daemon.resident_megabytes()

    settled = look_up(range(10_000))
    parquetfs.skip_if_sanitized("freed memory stays resident")
    final = look_up(range(10_000, 100_000))
    print(f"{settled:.1f} MB after 10,000 lookups, {final:.1f} MB after 100,000")
    assert final < settled + 8


@pytest.mark.parametrize("options", [[], ["--allow-other"]])
def test_a_current_folder_outlasts_any_number_of_lookups(mount, numbers, monkeypatch, options):
    if options:
        need_root()  # Only root may always share a mount.
    folder = mount(numbers.source, *options) / "id~gt~5/id~lt~9"
    monkeypatch.chdir(folder)
    assert all(os.access(f"id={id_}", os.R_OK) for id_ in range(10_000))
    assert os.getcwd() == str(folder)
