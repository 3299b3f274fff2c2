"""A change to a few partitions touches those alone, and fails no reader of the files that stay."""

import os
import re
import shutil
import signal
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from committing import LAST_LOOK, WORK, Call, state, traced, under_way
from mount.mounts import opened, read_to_end


def put(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)
    return path


def make_table(table, folders):
    """Each folder gets one row, whose id is 0."""
    first = put(table / folders[0] / "part-00000.parquet", id=[0]).read_bytes()
    for folder in folders[1:]:
        (table / folder).mkdir(parents=True)
        (table / folder / "part-00000.parquet").write_bytes(first)
    return table


def grid(table):
    return make_table(table, [f"a={a}/b={b}" for a in range(8) for b in range(4)])


def flat(table, count=100):
    return make_table(table, [f"k={k}" for k in range(count)])


@pytest.fixture
def adding(parquetfs, tmp_path):
    """The command that adds some text to a table."""

    def command(table, text, *options, mode="append"):
        (source := tmp_path / f"{threading.get_ident()}.csv").write_text(text)
        return [parquetfs, "write", source, table, "--threads=1", f"--mode={mode}", *options]

    return command


@pytest.fixture
def append(parquetfs, adding):
    return lambda *arguments: parquetfs.output(*adding(*arguments)[1:])


def changes(done, table):
    """How many calls of each kind gave or took a name in the table, or linked one of its files."""
    assert done.status == 0, done.said
    kinds = Counter()
    for call in done.calls:
        if re.match("link|rename|unlink|mkdir|rmdir", call.name) and re.search(f'"{table}["/]', call.line):
            kinds["swap" if "RENAME_EXCHANGE" in call.line else call.name.removesuffix("2").removesuffix("at")] += 1
    return kinds


def inodes(table):
    return {str(path.relative_to(table)): path.stat().st_ino for path in [table, *table.rglob("*")]}


def outermost_change(before, after):
    return min((name for name in before | after if before.get(name) != after.get(name)), key=len)


@pytest.mark.parametrize(
    ("mode", "rows", "changed", "calls"),
    [
        ("append", ["3,1"], "a=3/b=1/part-00001.parquet", {"link": 1}),
        ("append", ["3,9"], "a=3/b=9", {"rename": 1}),
        ("append", ["9,1", "9,2"], "a=9", {"rename": 1}),
        ("append", ["3,1", "3,1"], "a=3/b=1", {"link": 1, "swap": 1}),
        ("append", ["3,1", "3,9"], "a=3", {"link": 4, "swap": 1}),
        ("append", ["3,1", "4,1"], ".", {"link": 32, "swap": 1}),
        ("overwrite-partitions", ["3,1"], "a=3/b=1", {"swap": 1}),
        ("overwrite-partitions", ["3,9"], "a=3/b=9", {"rename": 1}),
        ("overwrite-partitions", ["3,1", "3,2"], "a=3", {"link": 2, "swap": 1}),
    ],
)
def test_new_rows_take_the_smallest_step(adding, tmp_path, mode, rows, changed, calls):
    table = grid(tmp_path / "t")
    before = inodes(table)
    text = "id,a,b\n" + "".join(f"1,{row}\n" for row in rows)
    assert changes(traced(adding(table, text, "--file-rows=1", mode=mode)), table) == calls
    assert outermost_change(before, inodes(table)) == changed
    expected = [f"0,{a},{b}" for a in range(8) for b in range(4) if mode == "append" or f"{a},{b}" not in rows]
    found = ["{id},{a},{b}".format(**row) for row in pq.read_table(table).to_pylist()]
    assert sorted(found) == sorted(expected + text.split()[1:])
    assert not list(tmp_path.rglob(".*"))


@pytest.mark.parametrize(
    ("filters", "changed", "calls", "left"),
    [
        ("id=1", "a=3/b=1/part-00001.parquet", {"swap": 1}, 33),
        ("id~gt~0", "a=3/b=1", {"link": 1, "swap": 1}, 32),
        ("a=3/b=1", "a=3", {"link": 3, "swap": 1}, 31),
        ("a=3", ".", {"link": 28, "swap": 1}, 28),
    ],
)
def test_a_deletion_takes_the_smallest_step(parquetfs, tmp_path, filters, changed, calls, left):
    table = grid(tmp_path / "t")
    put(table / "a=3/b=1/part-00001.parquet", id=[1, 2])
    before = inodes(table)
    assert changes(traced([parquetfs, "write", table, table, "--threads=1", "--delete", filters]), table) == calls
    assert (outermost_change(before, inodes(table)), pq.read_table(table).num_rows) == (changed, left)
    assert all(any(path.iterdir()) for path in table.rglob("*") if path.is_dir())


@pytest.mark.parametrize("key", [7, 1000])
def test_the_calls_of_an_append_grow_no_faster_than_the_table(adding, tmp_path, key):
    def calls(count):
        done = traced(adding(flat(tmp_path / str(count), count), f"id,k\n1,{key}\n"))
        assert changes(done, tmp_path / str(count)).total() == 1
        return len(done.calls)

    assert calls(200) <= 10 * calls(20)


@pytest.mark.parametrize("above", ["", "y=1/"])
def test_one_folder_that_is_no_number_keeps_a_new_key_as_it_is(append, tmp_path, above):
    table = make_table(tmp_path / "t", [f"{above}ver={ver}" for ver in ["11.2.3", *(f"{n}.1" for n in range(10, 90))]])
    before = state(table)
    append(table, "id,y,ver\n1,1,12.10\n" if above else "id,ver\n1,12.10\n")
    assert state(table).keys() - before.keys() == {f"{above}ver=12.10/part-00000.parquet"}


@pytest.mark.parametrize("key", [103, 150])
@pytest.mark.parametrize(
    ("usual", "odd", "text", "stored"),
    [(pa.float32(), pa.float64(), "0.123456789012", 0.123456789012), (pa.int64(), pa.string(), "007", "007")],
)
def test_one_file_of_another_type_decides_how_text_is_read(append, tmp_path, usual, odd, text, stored, key):
    for k in range(100, 200):
        put(tmp_path / f"t/k={k}/part-00000.parquet", v=pa.array([1]).cast(odd if k == 103 else usual))
    append(tmp_path / "t", f"k,v\n{key},{text}\n")
    assert pq.ParquetFile(tmp_path / f"t/k={key}/part-00001.parquet").read()["v"].to_pylist() == [stored]


def test_a_new_column_is_checked_against_every_file(parquetfs, append, tmp_path):
    table = flat(tmp_path / "t")
    for k in (1, 2):
        put(table / f"k={k}/part-00000.parquet", id=[0], **{f"zip{k}": ["007"]})
    for k in (1, 2):
        clashing = put(tmp_path / "in.parquet", id=[1], k=[5], **{f"zip{k}": [8]})
        assert f"'zip{k}' is string" in parquetfs.error("write", clashing, table, "--mode", "append")
        append(table, f"id,ZIP{k},k\n1,8,5\n")
        assert parquetfs.lines(table, f"zip{k}~notnull/zip{k}.jsonl") == [f'{{"zip{k}":"{z}"}}' for z in ("007", "8")]


@pytest.mark.parametrize("text", ["id,ZIP{k},k\n1,8,5\n", '{{"id": 1, "ZIP{k}": 8, "k": 5}}'])
def test_a_pipe_is_read_as_the_columns_that_one_file_has(parquetfs, tmp_path, text):
    table = flat(tmp_path / "t")
    for k in (1, 2):
        put(table / f"k={k}/part-00000.parquet", id=[0], **{f"zip{k}": ["007"]})
    for k in (1, 2):
        command = [parquetfs, "write", "-", table, "--mode=append"]
        subprocess.run(command, input=text.format(k=k), text=True, timeout=60, check=True)
        assert pq.read_table(table / f"k=5/part-0000{k}.parquet")[f"zip{k}"].to_pylist() == ["8"]


def test_a_partition_with_partitions_of_its_own_is_refused(parquetfs, adding, tmp_path):
    table = make_table(tmp_path / "t", [f"k={k}/hour=0" if k == 1 else f"k={k}" for k in range(100)])
    assert "partitioned by 'hour'" in parquetfs.error(*adding(table, "id,k\n1,1\n")[1:])


def test_a_wider_type_is_checked_against_every_value(parquetfs, tmp_path):
    table = flat(tmp_path / "t")
    put(table / "k=1/part-00000.parquet", id=[2**53 + 1])
    floats = put(tmp_path / "in.parquet", id=[0.5], k=[5])
    assert "nothing was added" in parquetfs.error("write", floats, table, "--mode", "append")


def test_partitions_keep_their_spelling(parquetfs, tmp_path):
    table = make_table(tmp_path / "t", [f"y={y}/m={m:02}" for y in range(2000, 2040) for m in range(1, 4)])
    before = state(table)
    rows = put(tmp_path / "in.parquet", id=[1, 1], y=[2001, 2050], m=[2, 2])
    parquetfs.output("write", rows, table, "--mode=append")
    assert state(table).keys() - before.keys() == {"y=2001/m=02/part-00001.parquet", "y=2050/m=02/part-00000.parquet"}


def test_one_word_among_many_numbers_keeps_new_text_as_it_is(append, tmp_path):
    table = make_table(tmp_path / "t", [*(f"k={k}" for k in range(100)), "k=1x"])
    append(table, "id,k\n1,1e3\n")
    assert (table / "k=1e3").is_dir()


def test_a_summary_goes_in_the_same_step(adding, tmp_path):
    table = flat(tmp_path / "t", 20)
    (table / "_metadata").write_text("stale")
    assert changes(traced(adding(table, "id,k\n1,7\n")), table) == {"link": 20, "swap": 1}
    assert not (table / "_metadata").exists()


def test_a_partition_that_is_a_delta_table_is_refused(parquetfs, adding, tmp_path):
    table = flat(tmp_path / "t")
    (table / "k=1/_delta_log").mkdir()
    assert "Delta" in parquetfs.error(*adding(table, "id,k\n1,1\n")[1:])


@pytest.mark.parametrize(("key", "theirs"), [(7, "k=7/part-00001.parquet"), (500, "k=500/part-00000.parquet")])
def test_a_name_that_is_taken_at_the_last_moment_is_left_to_its_owner(parquetfs, adding, tmp_path, key, theirs):
    table = flat(tmp_path / "t", 20)
    journal = Call("rename", 2)
    done = traced(adding(table, f"id,k\n2,{key}\n"), journal.pause(), when_paused=lambda _: put(table / theirs, id=[1]))
    assert "/journal" in [call for call in done.calls if call.name == journal.name][1].line
    assert (done.status, parquetfs.lines(table, "id~gt~0/id.txt")) == (0, ["1", "2"])
    assert not list(tmp_path.rglob(".*"))


def test_a_table_and_its_partition_are_never_swapped_at_once(parquetfs, adding, tmp_path):
    table = flat(tmp_path / "t", 2)
    with under_way(parquetfs, table, "append") as writer:
        two_files = adding(table / "k=0", "id\n1\n1\n", "--file-rows=1")
        assert f"{table}: another parquetfs write" in parquetfs.error(*two_files[1:])
        parquetfs.output(*adding(table / "k=0", "id\n2\n")[1:])
        writer.communicate()
    assert (writer.returncode, parquetfs.lines(table, "id~gt~0/id.txt")) == (0, ["2"])


def test_appends_to_a_table_and_to_its_partition_lose_no_row(parquetfs, adding, tmp_path):
    table = flat(tmp_path / "t", 20)

    def attempt(number):
        count = 1 + number // 2 % 2
        dest, head, row = (table, "id,k", f"{number},7") if number % 2 else (table / "k=7", "id", f"{number}")
        done = parquetfs.run(*adding(dest, "\n".join([head, *[row] * count]), "--file-rows=1")[1:])
        return [str(number)] * count * (done.returncode == 0)

    with ThreadPoolExecutor(3) as pool:
        written = [row for rows in pool.map(attempt, range(1, 41)) for row in rows]
    assert written
    assert sorted(parquetfs.lines(table, "id~gt~0/id.txt")) == sorted(written)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_a_commit_that_has_many_links_to_make(adding, tmp_path, number):
    table = flat(tmp_path / "t", 200)
    before = state(table)
    command = adding(table, "id,k\n1,1\n1,2\n")
    # Slow links leave the thread that takes the signal all the time that it needs.
    slow = "mkdir:when=10+:delay_exit=50000"
    done = traced(command, slow, Call("link").pause(), when_paused=lambda process: process.send_signal(number))
    assert (done.status, state(table), list(tmp_path.glob(WORK))) == (-number, before, [])
    assert sum(call.name == "link" for call in done.calls) < 200


def test_a_signal_just_before_the_swap_leaves_one_table_and_no_litter(adding, tmp_path):
    table = flat(tmp_path / "t", 20)
    command = adding(table, "id,k\n1,1\n1,2\n")
    done = traced(command, LAST_LOOK.pause(), when_paused=lambda process: process.terminate())
    assert (done.status, pq.read_table(table).num_rows) in {(-signal.SIGTERM, 20), (0, 22)}
    assert not list(tmp_path.glob(WORK))


def test_a_signal_cuts_a_long_clearing_up_short(adding, append, tmp_path):
    table = flat(tmp_path / "t", 2)
    for number in range(2000):
        (table / f"k=0/_{number}").touch()
    command = adding(table, "id,k\n1,0\n1,1\n")
    swap = Call("renameat2", 4)  # After the trial of a swap, and the naming of two files.
    slow = "unlink:when=900:delay_exit=1100000"
    done = traced(command, slow, swap.pause(), when_paused=lambda process: process.terminate())
    assert "the next write" in done.said
    assert (done.status, pq.read_table(table).num_rows) == (0, 4)
    append(table, "id,k\n1,0\n")
    assert (list(tmp_path.glob(".*")), len(os.listdir(table / "k=0"))) == ([], 2003)


def test_what_a_killed_write_of_the_last_release_left_is_finished(parquetfs, adding, append, tmp_path):
    """Its journal names no target, since it always swapped the whole table."""
    table = flat(tmp_path / "t", 2)
    traced(adding(table, "id,k\n1,0\n"), Call("link").kill())
    (own,) = tmp_path.glob(f"{WORK}/writer-*")
    shutil.rmtree(own)
    old = shutil.copytree(table, own / "staged", copy_function=os.link)
    lines = [f'{old.stat().st_ino} {table.stat().st_ino} ""']
    for path in sorted(old.rglob("*")):
        status = path.stat()
        stamp = "1 0 0 0" if path.is_dir() else f"0 {status.st_ino} {status.st_size} {status.st_mtime_ns}"
        lines.append(f'linked "{path.relative_to(old)}" {stamp}')
    (own / "journal").write_text("\n".join([*lines, "end\n"]))
    put(old / "k=1/late.parquet", id=[7])
    append(table, "id,k\n2,0\n")
    assert (parquetfs.lines(table, "id.txt"), list(tmp_path.glob(".*"))) == (["0", "2", "7", "0"], [])


ROWS = 300_000  # Of each file. Together they are more than the kernel and the mount read ahead.


@pytest.fixture
def served(mount, tmp_path):
    """A table of three partitions, its view, and that view's text."""
    ids = [range(10**14 + k * ROWS, 10**14 + (k + 1) * ROWS) for k in range(3)]
    for k in range(3):
        (tmp_path / f"t/k={k}").mkdir(parents=True)
        pq.write_table(pa.table({"id": ids[k]}), tmp_path / f"t/k={k}/part-00000.parquet", row_group_size=30_000)
    view = mount(tmp_path / "t", "--refresh", "0.05", "--memory", "16M") / "id.txt"
    return tmp_path / "t", view, b"".join(b"%d\n" % number for part in ids for number in part)


def test_an_open_reader_outlives_every_kind_of_append(served, append):
    table, view, text = served
    with opened(view) as handle:
        seen = os.read(handle, 4096)
        for keys in ([2], [3], [2, 2], [0, 1], [0, 2]):
            append(table, "id,k\n" + "".join(f"1,{key}\n" for key in keys), "--file-rows=1")
            seen += os.read(handle, 1 << 17)
        assert seen + read_to_end(handle) == text


def can_mark(folder):
    try:
        os.setxattr(folder, "user.trial", b"")
    except OSError:
        return False
    return True


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_an_open_reader_outlives_an_append_that_is_given_up(served, adding, append, number):
    table, view, text = served
    if not can_mark(table):
        pytest.skip("no extended attributes")
    with opened(view) as handle:
        seen = os.read(handle, 4096)
        command = adding(table, "id,k\n1,0\n1,1\n")
        slow = "fsync:when=3+:delay_exit=100000"  # Leaves time for the thread that takes the signal.
        done = traced(command, slow, Call("link", 3).pause(), when_paused=lambda process: process.send_signal(number))
        assert done.status == -number
        append(table, "id,k\n1,3\n")
        assert (table / "k=2/part-00000.parquet").stat().st_nlink == 1
        assert seen + read_to_end(handle) == text


def test_an_open_reader_outlives_appends_that_it_sees_only_under_way(served, adding):
    """At both reads the files have two names and are in the same folders."""
    table, view, text = served
    command = adding(table, "id,k\n1,0\n1,1\n")
    if not can_mark(table):
        pytest.skip("no extended attributes")
    with opened(view) as handle:
        seen = [os.read(handle, 4096)]
        swap = Call("renameat2", 4)  # After the trial of a swap, and the naming of two files.
        assert traced(command, swap.pause(), when_paused=lambda _: seen.append(os.read(handle, 5 << 20))).status == 0
        assert traced(command, LAST_LOOK.pause(), when_paused=lambda _: seen.append(read_to_end(handle))).status == 0
    assert b"".join(seen) == text


def test_an_open_reader_goes_on_in_the_middle_of_a_commit(served, adding):
    table, view, text = served
    with opened(view) as handle:
        seen = [os.read(handle, 4096)]
        command = adding(table, "id,k\n1,0\n1,1\n")
        assert traced(command, LAST_LOOK.pause(), when_paused=lambda _: seen.append(read_to_end(handle))).status == 0
    assert b"".join(seen) == text
