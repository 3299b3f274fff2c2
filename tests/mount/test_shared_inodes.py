"""A reader's bytes depend on no other process that has the same inode, however it came by it."""

import errno
import mmap
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from mounts import PATIENCE, is_mounted, opened, read_to_end, shell, wait_until, waits_for_a_mount
from needs import need_root

LINE = 16
ROWS = 15_001
VIEW = f"id~lt~{ROWS}/n.txt"


@pytest.fixture
def text(numbers):
    return numbers.text[: ROWS * LINE]


@pytest.fixture(params=[[], ["--allow-other"]], ids=["private", "shared"])
def options(request):
    if request.param:
        need_root()  # Only root may always share a mount.
    return request.param


@pytest.fixture
def bind(kernel_mount, tmp_path_factory):
    def bind_view(view):
        target = tmp_path_factory.mktemp("bind") / "view"
        target.touch()
        return kernel_mount("--bind", view, target)

    return bind_view


@pytest.fixture
def overlay(kernel_mount, tmp_path):
    def cover(lower):
        for name in ("memory", "merged"):
            (tmp_path / name).mkdir()
        memory = kernel_mount("-t", "tmpfs", "-o", "size=64m", "tmpfs", tmp_path / "memory")
        for name in ("upper", "work"):
            (memory / name).mkdir()
        layers = f"lowerdir={lower},upperdir={memory}/upper,workdir={memory}/work"
        return kernel_mount("-t", "overlay", "-o", layers, "overlay", tmp_path / "merged")

    return cover


@pytest.fixture(params=["name", "descriptor", "bind", "overlay"])
def shared_view(request, mount, numbers):
    """A path by which every process reaches one inode."""
    folder = mount(numbers.source)
    if request.param == "descriptor":
        with opened(folder / VIEW, os.O_PATH) as file:
            yield f"/proc/{os.getpid()}/fd/{file}"
    elif request.param == "bind":
        yield request.getfixturevalue("bind")(folder / VIEW)
    elif request.param == "overlay":
        yield request.getfixturevalue("overlay")(folder) / VIEW
    else:
        yield folder / VIEW


def through_pipe(move):
    """A reader that has `move(file, pipe, count)` fill a pipe."""

    def read(file, most):
        source, sink = os.pipe()
        with open(source, "rb", buffering=0) as output, open(sink, "wb"):
            data = b""
            while len(data) < most and (count := move(file, sink, 1 << 15)):
                data += output.read(count)
        return data

    return read


def by_mmap(file, _most):
    with mmap.mmap(file, 0, prot=mmap.PROT_READ) as mapped:
        return mapped[:]


READERS = {
    "read": lambda file, most: b"".join(os.read(file, 1 << 16) for _ in range(most >> 16)),
    "sendfile": through_pipe(lambda file, pipe, count: os.sendfile(pipe, file, None, count)),
    "splice": through_pipe(os.splice),
    "mmap": by_mmap,
}


@pytest.mark.parametrize("reader", READERS)
def test_others_ask_for_the_size_before_and_after_a_reader_opens(shared_view, text, reader):
    ask = 'find -L "$1" -printf %s && test -s "$1"'
    assert shell(ask, shared_view) == b"0"
    with opened(shared_view) as file:
        assert shell(ask, shared_view) == b"0"
        assert READERS[reader](file, 2 * len(text)) == text


def test_a_listing_stays_out_of_the_inode(shared_view, text):
    """Nothing that follows the listing asks the mount for a size."""
    with opened(shared_view) as file:
        assert shell('find -L "$1" -printf %s', shared_view) == b"0"
        assert READERS["sendfile"](file, 2 * len(text)) == text


def test_the_end_is_found_while_others_list(shared_view, spawn, text):
    with opened(shared_view) as file:
        spawn("ls", "-lL", *[shared_view] * 2000, stdout=subprocess.DEVNULL)
        shell('ls -lL "$1"', shared_view)
        assert os.lseek(file, 0, os.SEEK_END) == len(text)


def test_many_cats_of_one_bound_view(mount, bind, numbers):
    folder = mount(numbers.source)
    for rows in range(ROWS, ROWS + 10):
        script = 'nice -n "$2" cat "$1" | head -c 1M'
        bound = bind(folder / f"id~lt~{rows}/n.txt")
        with ThreadPoolExecutor(6) as pool:
            outputs = set(pool.map(shell, [script] * 6, [bound] * 6, ["0", "10"] * 3))
        assert outputs == {numbers.text[: rows * LINE]}


def test_reads_at_and_beyond_the_end_all_at_once(mount, numbers, options):
    folder = mount(numbers.source, *options)
    for rows in range(ROWS, ROWS + 10):
        offsets = [(rows - 1) * LINE + (step << 16) for step in range(8)][::-1]
        with opened(folder / f"id~lt~{rows}/n.txt") as file, ThreadPoolExecutor(8) as pool:
            answers = list(pool.map(os.pread, [file] * 8, [100] * 8, offsets))
        assert answers == [b""] * 7 + [numbers.text[(rows - 1) * LINE : rows * LINE]]


def test_head_of_a_bound_view_needs_no_scan(mount, bind, endless, options):
    bound = bind(mount(endless, *options) / "n.txt")
    script = 'head -n 1 "$1"; ls -l "$1" >&2; cat "$1" | head -n 1; [ -s "$1" ] && { head -n 1; } <"$1"'
    assert shell(script, bound) == b"0\n0\n0\n"


def test_a_killed_reader_does_not_fail_one_that_waits_for_the_same_page(serve, spawn, endless):
    daemon = serve(endless)
    first = spawn("head", daemon.folder / "n=3/n.txt")
    daemon.wait_until_scanning()
    second = spawn("head", daemon.folder / "n=3/n.txt")
    wait_until(lambda: waits_for_a_mount(second))
    daemon.wait_until_scanning()
    first.kill()
    first.wait(PATIENCE)
    daemon.wait_until_scanning()
    assert second.poll() is None


def test_a_bound_view_outlives_its_mount(parquetfs, mount, bind, numbers, text):
    folder = mount(numbers.source)
    bound = bind(folder / VIEW)
    parquetfs.output("unmount", folder)
    with opened(bound) as file:
        shell('ls -l "$1"', bound)
        assert read_to_end(file) == text


def test_an_end_that_cannot_be_made_safe_is_an_error(mount, numbers, text):
    folder = mount(numbers.source)
    with opened(folder / VIEW) as file:
        shell('ls -l "$1"', folder / VIEW)
        subprocess.run(["fusermount3", "-u", "-z", folder], timeout=PATIENCE, check=True)
        with pytest.raises(OSError, match=os.strerror(errno.EIO)):
            os.pread(file, 100, len(text) - 10)


@pytest.mark.parametrize(
    "append",
    [
        'echo 7 >>"$1"',
        '[ -s "$1" ] && head "$1" >&2 && echo 7 >>"$1"',
        'exec 3<"$1" && awk \'BEGIN { print 7 >>ARGV[1] }\' "$1"',
        'echo 7 | tee -a "$1"',
    ],
)
def test_overlayfs_copies_up_the_true_bytes(mount, overlay, numbers, text, append, options):
    view = overlay(mount(numbers.source, *options)) / VIEW
    shell(append, view)
    assert view.stat().st_size == len(text) + 2
    assert view.read_bytes() == text + b"7\n"


def test_copy_file_range_within_an_overlay(mount, overlay, numbers, text):
    """cp uses it, and the kernel allows it only within one filesystem."""
    merged = overlay(mount(numbers.source))
    assert shell('ls -l "$1" >&2 && cp "$1" "$2" && cat "$2"', merged / VIEW, merged / "copy") == text


@pytest.fixture
def hidden_mount(parquetfs, spawn, numbers, tmp_path):
    """Its process is in a PID namespace of its own, and so sees none of its callers."""
    need_root()
    unshare = ["unshare", "--pid", "--fork", "--kill-child"]
    if subprocess.run([*unshare, "true"], timeout=PATIENCE, check=False).returncode != 0:
        pytest.skip("cannot make a PID namespace here")
    folder = tmp_path / "mount"
    folder.mkdir()
    # The search for leaks cannot find its threads in the /proc of another namespace.
    spawn(
        *unshare, parquetfs, "mount", "-f", numbers.source, folder, env=os.environ | {"LSAN_OPTIONS": "detect_leaks=0"}
    )
    wait_until(lambda: is_mounted(folder))
    yield folder
    subprocess.run(["fusermount3", "-u", "-z", folder], timeout=PATIENCE, check=True)


def test_signals_do_not_fail_a_hidden_caller(hidden_mount, numbers):
    script = """
import os, signal, sys
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.0005, 0.0005)
size = os.stat(sys.argv[1]).st_size
signal.setitimer(signal.ITIMER_REAL, 0)
print(size)
"""
    output = subprocess.check_output([sys.executable, "-c", script, hidden_mount / "n.txt"], timeout=PATIENCE)
    assert int(output) == len(numbers.text)


def test_hidden_callers_share_a_view(hidden_mount, text):
    with opened(hidden_mount / VIEW) as file:
        assert shell('head -n 1 "$1"', hidden_mount / VIEW) == text[:LINE]
        assert READERS["sendfile"](file, 2 * len(text)) == text
