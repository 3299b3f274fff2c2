"""A filter folder that the kernel holds for someone outlasts any number of other lookups."""

import ctypes
import os
import sys
from contextlib import contextmanager

import pytest
from mounts import look_up_many, output_of

IN_CREATE = 0x100
FOLDERS = ["id~gt~5", "id~gt~5/id~lt~9"]


@contextmanager
def watched(folder):
    libc = ctypes.CDLL(None, use_errno=True)
    watcher = libc.inotify_init1(os.O_CLOEXEC)
    assert watcher >= 0, os.strerror(ctypes.get_errno())
    try:
        assert libc.inotify_add_watch(watcher, bytes(folder), IN_CREATE) >= 0, os.strerror(ctypes.get_errno())
        yield
    finally:
        os.close(watcher)


@pytest.mark.parametrize("name", FOLDERS)
def test_a_watched_folder_still_lists(serve, spawn, numbers, name):
    daemon = serve(numbers.source)
    names = os.listdir(daemon.folder / name)
    with watched(daemon.folder / name):
        look_up_many(spawn, daemon.folder, "id")
        daemon.wait_until_still()
        assert os.listdir(daemon.folder / name) == names


@pytest.mark.parametrize("name", FOLDERS)
def test_a_bound_folder_still_has_its_path(serve, spawn, kernel_mount, numbers, tmp_path, name):
    daemon = serve(numbers.source)
    (tmp_path / "bound").mkdir()
    bound = kernel_mount("--bind", daemon.folder / name, tmp_path / "bound")
    look_up_many(spawn, daemon.folder, "id")
    daemon.wait_until_still()
    script = "import os, sys; os.chdir(sys.argv[1]); print(os.getcwd(), 'n.csv' in os.listdir())"
    assert output_of(spawn, sys.executable, "-c", script, bound).decode() == f"{bound} True\n"
