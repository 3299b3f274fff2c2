"""`mount` returns once the folder is ready, or says why not; `unmount` undoes it."""

import os
import shutil
import subprocess

import pytest
from mounts import PATIENCE, is_mounted, shell, wait_until
from needs import need_root


@pytest.fixture
def folder(tmp_path):
    """An empty folder, where the test must leave nothing mounted."""
    path = tmp_path / "folder"
    path.mkdir()
    yield path
    if is_mounted(path):
        subprocess.run(["fusermount3", "-u", "-z", path], timeout=PATIENCE, check=True)
        pytest.fail(f"{path} was left mounted")


def test_mount_and_unmount_with_relative_paths(parquetfs, numbers, folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    assert parquetfs.output("mount", os.path.relpath(numbers.source), "folder/") == b""
    assert (folder / "id=0/n.txt").read_bytes() == numbers.text[:16]
    assert sorted(os.listdir(folder)) == sorted(name.rstrip("/") for name in parquetfs.ls(numbers.source))
    parquetfs.output("unmount", "folder/")
    assert os.listdir(folder) == []


def test_the_mount_table_names_the_source_and_the_type(mount, numbers, tmp_path):
    source = shutil.copytree(numbers.source, tmp_path / "a,b c")
    folder = mount(source, "-o", "ro,nofail,allow_other" if os.geteuid() == 0 else "ro,nofail")
    assert (
        shell('findmnt -n -o SOURCE "$1"; findmnt -n -o FSTYPE "$1"', folder).decode() == f"{source}\nfuse.parquetfs\n"
    )
    assert os.statvfs(folder).f_flag & os.ST_RDONLY


def test_root_gets_a_wide_read_ahead(mount, numbers):
    need_root()
    folder = mount(numbers.source)
    device = folder.stat().st_dev
    setting = f"/sys/class/bdi/{os.major(device)}:{os.minor(device)}/read_ahead_kb"
    if not os.access(setting, os.W_OK):
        pytest.skip("read-ahead cannot be set here")
    assert shell('cat "$1"', setting) == b"4096\n"


def test_a_bad_source_is_refused(parquetfs, folder, tmp_path):
    assert "missing" in parquetfs.error("mount", tmp_path / "missing", folder)
    (tmp_path / "text").mkdir()
    (tmp_path / "text/notes.txt").write_text("words")
    assert "Parquet" in parquetfs.error("mount", tmp_path / "text", folder)


def test_a_bad_folder_is_refused(parquetfs, numbers, folder):
    (folder / "file").touch()
    assert "No such file" in parquetfs.error("mount", numbers.source, folder / "missing")
    assert "Not a directory" in parquetfs.error("mount", numbers.source, folder / "file")
    assert "not empty" in parquetfs.error("mount", numbers.source, folder)


def test_a_folder_inside_the_source_is_refused(parquetfs, numbers, folder):
    shutil.copy(numbers.source / "part-0.parquet", folder.parent)
    assert "inside the source" in parquetfs.error("mount", folder.parent, folder)


@pytest.mark.parametrize("target", ["", "id=0", "id=0/../id=1"])
@pytest.mark.parametrize("route", ["link", "chain", "bind"])
def test_a_route_from_the_source_into_the_mount_is_not_followed(serve, spawn, numbers, tmp_path, route, target):
    if route == "bind":
        need_root()
    source, middle, log = tmp_path / "source", tmp_path / "middle", tmp_path / "log"
    shutil.copytree(numbers.source, source)
    daemon = serve(source, "--refresh", "0", "--log-file", log)
    if route == "bind":
        middle.mkdir()
        if subprocess.run(["mount", "--bind", daemon.folder, middle], capture_output=True, check=False).returncode != 0:
            pytest.skip("no right to bind")
    else:
        middle.symlink_to(daemon.folder)
    (source / "loop").symlink_to(daemon.folder / target if route == "link" else f"../middle/{target}")
    try:
        reader = spawn("cat", daemon.folder / "id=0/n.txt", stdout=subprocess.PIPE)
        assert reader.communicate(timeout=PATIENCE)[0] == numbers.text[:16]
        wait_until(lambda: "loop: left out, since it leads into the mount" in log.read_text())
    finally:
        # Only a forced unmount frees a reader and a daemon that wait for each other.
        subprocess.run(["umount", "-f", daemon.folder], capture_output=True, timeout=PATIENCE, check=False)
        if route == "bind":
            subprocess.run(["umount", "-l", middle], timeout=PATIENCE, check=True)


def test_a_busy_folder_is_refused(parquetfs, mount, numbers):
    folder = mount(numbers.source)
    assert "busy" in parquetfs.error("mount", numbers.source, folder)
    with (folder / "n.txt").open():
        assert "busy" in parquetfs.error("unmount", folder)


def test_unmount_ends_the_process(parquetfs, serve, numbers):
    daemon = serve(numbers.source)
    parquetfs.output("unmount", daemon.folder)
    assert daemon.process.wait(PATIENCE) == 0
    assert "not a parquetfs mount" in parquetfs.error("unmount", daemon.folder)


def test_a_dead_mount_is_explained_and_can_be_removed(parquetfs, serve, numbers):
    daemon = serve(numbers.source)
    daemon.process.kill()
    daemon.process.wait(PATIENCE)
    assert f"parquetfs unmount {daemon.folder}" in parquetfs.error("mount", numbers.source, daemon.folder)
    parquetfs.output("unmount", f"{daemon.folder}/")
    assert not is_mounted(daemon.folder)
    assert (serve(numbers.source).folder / "n.txt").read_bytes() == numbers.text


def test_a_missing_device_is_explained(parquetfs, numbers, folder):
    need_root()
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True, check=False).returncode != 0:
        pytest.skip("no private mount namespace")
    hide_devices = 'mount -t tmpfs none /dev && exec "$@"'
    command = ["unshare", "--mount", "sh", "-c", hide_devices, "sh", parquetfs, "mount", numbers.source, folder]
    done = subprocess.run(command, capture_output=True, timeout=PATIENCE, check=False)
    assert done.returncode == 1
    assert b"/dev/fuse" in done.stderr
