"""A source may change under a mount. Every read gives one version of it, or an error with its reason."""

import errno
import os
import shutil

import pytest
from mounts import opened, outcome, publish, read_to_end, wait_until
from parquet_by_hand import parquet_bytes

SOON = 15  # Seconds. Ample for a local listing to expire, and too few for one that is trusted as on S3.
ROWS = 1_000_000  # More than the kernel and the mount read ahead.


def plain_file(values):
    """Its size depends only on the number of values."""
    return parquet_bytes({"n": values}, row_group_size=50_000)


def rewrite_in_place(path, data):
    """Leaves the inode, the size and the modification time as they were."""
    before = path.stat()
    assert len(data) == before.st_size
    with path.open("r+b") as file:
        file.write(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def errors(folder):
    return (folder / ".meta/errors.log").read_text()


def test_every_kind_of_change_shows_in_time(mount, tmp_path):
    changes = {
        "added": (lambda table: publish(table / "k=1/part-1.parquet", plain_file([3])), "1 3 2"),
        "replaced": (lambda table: publish(table / "k=1/part-0.parquet", plain_file([4, 5])), "4 5 2"),
        "rewritten": (lambda table: rewrite_in_place(table / "k=1/part-0.parquet", plain_file([6])), "6 2"),
        "deleted": (lambda table: (table / "k=1/part-0.parquet").unlink(), "2"),
        "grown": (lambda table: publish(table / "k=3/part-0.parquet", plain_file([7])), "1 2 7"),
        "shrunk": (lambda table: shutil.rmtree(table / "k=2"), "1"),
    }
    for name in changes:
        for k in (1, 2):
            publish(tmp_path / name / f"k={k}/part-0.parquet", plain_file([k]))
    folder = mount(tmp_path)

    def partitions(table):
        return sorted(path.name for path in table.glob("k=*"))

    for name, (change, _) in changes.items():
        assert (folder / name / "n.txt").read_text() == "1\n2\n"
        assert (folder / name / "k=3/n.txt").read_text() == ""
        assert partitions(folder / name) == ["k=1", "k=2"]
        change(tmp_path / name)

    texts = {f"{name}/n.txt": rows.replace(" ", "\n") + "\n" for name, (_, rows) in changes.items()}
    texts["grown/k=3/n.txt"] = "7\n"
    wait_until(lambda: all(outcome((folder / view).read_text) == text for view, text in texts.items()), SOON)
    for view, text in texts.items():
        assert (folder / view).stat().st_size == len(text), view
    assert [partitions(folder / name) for name in ("grown", "shrunk")] == [["k=1", "k=2", "k=3"], ["k=1"]]


@pytest.mark.parametrize("cached", [False, True])
@pytest.mark.parametrize("change", [publish, rewrite_in_place])
def test_a_handle_never_mixes_versions(mount, tmp_path, change, cached):
    old, new = 10**14, 2 * 10**14
    part = tmp_path / "part-0.parquet"
    publish(part, plain_file([old] * ROWS))
    view = mount(tmp_path, "--refresh", "0.05", "--memory", "16M") / "n.txt"

    def is_new():
        found = outcome(view.read_bytes)
        if found in (b"%d\n" % old * ROWS, errno.ESTALE):
            return False
        assert found == b"%d\n" % new * ROWS
        return True

    if cached:
        assert view.read_bytes() == b"%d\n" % old * ROWS
    with opened(view) as handle:
        seen, failure = bytearray(os.read(handle, 4096)), None
        change(part, plain_file([new] * ROWS))
        wait_until(is_new)
        try:
            while chunk := os.read(handle, 1 << 17):
                seen += chunk
        except OSError as error:
            failure = error.errno
    assert (b"%d\n" % old * ROWS).startswith(seen)
    assert failure == (None if len(seen) == 16 * ROWS else errno.ESTALE)


@pytest.mark.parametrize("written", [2, 4, 100, -1])
def test_a_file_being_written_says_so_and_reads_once_complete(mount, tmp_path, written):
    publish(tmp_path / "k=1/part-0.parquet", plain_file([1]))
    whole = plain_file([2])
    publish(tmp_path / "k=2/part-0.parquet", whole[:written])
    folder = mount(tmp_path, "--refresh", "0.05")
    with pytest.raises(OSError, match=os.strerror(errno.EIO)):
        (folder / "n.txt").read_text()
    assert "k=2/part-0.parquet" in errors(folder)
    assert "still being written" in errors(folder)
    assert (folder / "k=1/n.txt").read_text() == "1\n"

    with (tmp_path / "k=2/part-0.parquet").open("ab") as file:
        file.write(whole[written:])
    wait_until(lambda: outcome((folder / "n.txt").read_text) not in (errno.EIO, errno.ESTALE))
    assert (folder / "n.txt").read_text() == "1\n2\n"


def test_a_vanished_source_says_so_and_may_return(mount, numbers, tmp_path):
    source = shutil.copytree(numbers.source, tmp_path / "table")
    folder = mount(source, "--refresh", "0.05")
    with opened(folder / "n.txt") as handle:
        source.rename(tmp_path / "away")
        with pytest.raises(OSError, match=os.strerror(errno.ESTALE)):
            read_to_end(handle)
    wait_until(lambda: outcome(lambda: os.listdir(folder)) == errno.EIO)
    wait_until(lambda: outcome((folder / "n.txt").read_bytes) != errno.ESTALE)
    assert outcome((folder / "n.txt").read_bytes) == errno.EIO
    assert f"{source}: no such file or folder" in errors(folder)

    (tmp_path / "away").rename(source)
    assert (folder / "n.txt").read_bytes() == numbers.text


def test_one_damaged_page_is_logged_once(mount, numbers, tmp_path):
    part = numbers.source / "part-0.parquet"
    start = numbers.first_page[1]["n"]
    damaged = bytearray(part.read_bytes())
    damaged[start : start + 64] = b"\xff" * 64
    publish(tmp_path / "table" / part.name, damaged)
    folder = mount(tmp_path / "table", "--log-file", tmp_path / "log")
    with opened(folder / "n.txt") as handle, pytest.raises(OSError, match=os.strerror(errno.EIO)):
        read_to_end(handle)
    assert (tmp_path / "log").read_text().count("column 'n'") == 1
    assert (folder / "id.txt").read_bytes().count(b"\n") == numbers.text.count(b"\n")
