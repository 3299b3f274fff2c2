"""A mistake is ENOENT and damage is EIO, each with its reason logged."""

import errno
import os
import subprocess

import pytest
from mounts import PATIENCE


@pytest.mark.parametrize(
    ("path", "reason"),
    [("nope.csv", "nope"), ("nope=1/n.csv", "nope"), ("n=abc/n.csv", "abc"), ("n~near~1/n.csv", "near")],
)
def test_a_mistake_does_not_exist_and_is_explained(mount, numbers, tmp_path, path, reason):
    folder = mount(numbers.source, "--log-file", tmp_path / "log")
    assert reason not in (folder / ".meta/errors.log").read_text()
    with pytest.raises(FileNotFoundError):
        os.open(folder / path, os.O_RDONLY)
    assert reason in (folder / ".meta/errors.log").read_text()
    assert reason in (tmp_path / "log").read_text()


@pytest.mark.parametrize("use", [os.stat, os.listdir, os.chdir])
def test_a_mistaken_folder_does_not_exist(mount, numbers, use):
    with pytest.raises(FileNotFoundError):
        use(mount(numbers.source) / "nope=1")


@pytest.mark.parametrize("reader", ["cat", "tail", "wc -c", "wc -l", "grep -c 7"])
def test_damage_is_an_error_and_never_a_short_file(mount, numbers, tmp_path, reader):
    part = numbers.source / "part-0.parquet"
    start = numbers.first_page[8]["n"]
    damaged = bytearray(part.read_bytes())
    damaged[start : start + 64] = b"\xff" * 64
    (tmp_path / part.name).write_bytes(damaged)
    folder = mount(tmp_path)

    done = subprocess.run([*reader.split(), folder / "n.txt"], capture_output=True, timeout=PATIENCE, check=False)
    assert done.returncode != 0
    assert os.strerror(errno.EIO) in done.stderr.decode()
    assert reader != "cat" or numbers.text.startswith(done.stdout)
    assert "part-0.parquet: column 'n'" in (folder / ".meta/errors.log").read_text()


def test_nothing_can_be_written_or_run(mount, numbers):
    folder = mount(numbers.source)
    for change in (lambda: os.open(folder / "n.csv", os.O_WRONLY), (folder / "n.csv").unlink):
        with pytest.raises(OSError, match=os.strerror(errno.EROFS)):
            change()
    assert [os.access(folder / "n.csv", mode) for mode in (os.R_OK, os.W_OK, os.X_OK)] == [True, False, False]
