"""Any part of a view can be read, in any order and by any means, before its size is known."""

import errno
import mmap
import os
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from mounts import opened, read_to_end, shell, wait_until
from parquet_by_hand import write_parquet

PAGE = 4096
LINE = 16


@pytest.mark.parametrize("size", [0, LINE, PAGE - LINE, PAGE, PAGE + LINE, 1 << 17, 1 << 20, 1 << 23])
@pytest.mark.parametrize("reader", ["cat", "dd status=none bs=4M iflag=direct <"])
def test_views_of_no_bytes_and_of_whole_pages(mount, numbers, reader, size):
    view = mount(numbers.source) / f"id~lt~{size // LINE}/n.txt"
    assert shell(f'{reader} "$1"', view) == numbers.text[:size]


def test_read_ahead_past_the_end_never_pads_a_view(mount, numbers):
    folder = mount(numbers.source)
    for rows in random.Random(2).sample(range(1, 300_000), 60):
        with opened(folder / f"id~lt~{rows}/n.txt") as file:
            assert read_to_end(file) == numbers.text[: rows * LINE]


@pytest.mark.parametrize("beyond", [0, 1, PAGE, 100 * PAGE, 1 << 40])
def test_a_read_beyond_the_end_gives_no_bytes_and_does_no_harm(mount, numbers, beyond):
    with opened(mount(numbers.source) / "n.txt") as file:
        assert os.pread(file, 10 * PAGE, len(numbers.text) + beyond) == b""
        assert read_to_end(file) == numbers.text
        assert os.fstat(file).st_size == len(numbers.text)


@pytest.mark.parametrize("threads", [1, 8])
def test_random_reads_are_slices_of_the_whole(mount, numbers, threads):
    generator = random.Random(threads)
    ranges = [(generator.randrange(len(numbers.text) + 100_000), generator.randrange(200_000)) for _ in range(300)]
    with opened(mount(numbers.source, "--memory", "16M") / "n.txt") as file, ThreadPoolExecutor(threads) as pool:
        answers = pool.map(lambda span: os.pread(file, span[1], span[0]), ranges)
        for (offset, size), answer in zip(ranges, answers, strict=True):
            assert answer == numbers.text[offset : offset + size], (offset, size)


def test_tail(mount, numbers):
    assert shell('tail -n 3 "$1"', mount(numbers.source) / "n.txt") == numbers.text[-3 * LINE :]


def test_mmap(mount, numbers):
    with opened(mount(numbers.source) / "n.txt") as file, mmap.mmap(file, 0, prot=mmap.PROT_READ) as mapped:
        assert mapped[-100:] == numbers.text[-100:]
        assert mapped[:] == numbers.text


def test_a_duplicate_reads_on_after_a_close(mount, numbers):
    with opened(mount(numbers.source) / "n.txt") as file:
        pieces = []
        while piece := os.read(file, 1 << 16):
            pieces.append(piece)
            os.close(os.dup(file))
    assert b"".join(pieces) == numbers.text


def cached_bytes(view):
    return int(shell('fincore --bytes --noheadings --output RES "$1"', view))


@pytest.mark.parametrize(("path", "reader"), [("id~ge~0/n~gt~0/n.txt", "cat"), ("n.txt", "sed '' <")])
def test_a_second_read_comes_from_the_kernel(mount, numbers, path, reader):
    view = mount(numbers.source, "--refresh", "60") / path
    assert shell(f'{reader} "$1"', view) == numbers.text
    assert cached_bytes(view) >= len(numbers.text)


@pytest.mark.parametrize("reader", ["cat", "grep ''"])
def test_a_view_that_is_quick_to_make_is_cached_only_when_cat_or_grep_comes_back(mount, numbers, reader):
    view = mount(numbers.source, "--refresh", "60") / "n.txt"
    assert shell(f'{reader} "$1"', view) == numbers.text
    assert cached_bytes(view) == 0
    assert shell(f'{reader} "$1"', view) == numbers.text
    assert cached_bytes(view) >= len(numbers.text)


def test_a_changed_table_is_new_to_the_next_open_only(mount, tmp_path):
    write_parquet(tmp_path / "part-0.parquet", {"n": [1]})
    view = mount(tmp_path, "--refresh", "0.05") / "n.txt"
    assert view.stat().st_size == 2
    with opened(view) as old:
        write_parquet(tmp_path / "_new", {"n": [2]})
        (tmp_path / "_new").rename(tmp_path / "part-1.parquet")
        wait_until(lambda: view.read_bytes() == b"1\n2\n")
        assert read_to_end(old) == b"1\n"


def test_a_file_replaced_under_a_handle_is_stale(mount, numbers, tmp_path):
    part = tmp_path / "part-0.parquet"
    part.write_bytes((numbers.source / part.name).read_bytes())
    view = mount(tmp_path) / "n.txt"
    with opened(view) as old:
        write_parquet(part, {"n": [7]})
        with pytest.raises(OSError, match=os.strerror(errno.ESTALE)):
            read_to_end(old)
    assert view.read_bytes() == b"7\n"
