"""An installation of the built program, and a shell in which mount(8) finds its helper."""

import subprocess

import pytest
from needs import need_root


@pytest.fixture(scope="session")
def prefix(parquetfs, tmp_path_factory):
    """Given at install time, relative, and with a space in it."""
    folder = tmp_path_factory.mktemp("install")
    command = ["cmake", "--install", parquetfs.path.parent, "--prefix", "some prefix"]
    subprocess.run(command, cwd=folder, capture_output=True, timeout=60, check=True)
    return folder / "some prefix"


@pytest.fixture
def system(prefix, tmp_path):
    """`system(script)` runs in `tmp_path`, which has the folder `table`. Its mounts and processes end with it."""
    need_root()
    (tmp_path / "table").mkdir()
    (tmp_path / "sbin").mkdir()
    for helper in (prefix / "sbin").iterdir():
        (tmp_path / "sbin" / helper.name).symlink_to(helper)

    def run(script):
        private = ["unshare", "--mount-proc", "--pid", "--kill-child"]
        command = [*private, "sh", "-ec", f"mount --bind sbin /sbin\n{script}"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60, check=False)

    return run
