"""Row groups with more columns than the budget has pages for, which are read in bands and transposed on disk."""

import io
import os
import random
import re
import resource
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import samples
from lakehouse import iceberg_by_hand
from mount.mounts import opened, shell
from text_model import assert_same, render

TIGHT = ("--memory", "2M", "--threads", "3")
ROWS = 1500


def read(parquetfs, source, path, *options):
    """A view under a tight budget, and the rows that each transposed window ends at."""
    done = parquetfs.run("cat", source, path, *TIGHT, "--log-level", "debug", *options)
    assert done.returncode == 0, done.stderr
    assert b"may pass --memory" not in done.stderr
    return done.stdout, sorted(map(int, re.findall(rb"transposed rows \d+ to (\d+)", done.stderr)))


def numbers(rows, columns=300):
    """No two neighbours are alike, along a row or down a column."""
    values = pa.array(range(rows + 7 * columns), pa.int32())
    return pa.table({f"c{n}": values.slice(7 * n, rows) for n in range(columns)})


def as_csv(table):
    lines = pc.binary_join_element_wise(*(column.cast(pa.string()).fill_null("") for column in table.columns), ",")
    return "".join(line + "\n" for line in [",".join(table.column_names), *lines.to_pylist()]).encode()


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    path = tmp_path_factory.mktemp("wide") / "t.parquet"
    table = numbers(ROWS).append_column("mixed", [[n * 7919 % ROWS for n in range(ROWS)]])
    pq.write_table(table, path, write_page_index=True, data_page_size=1024, write_batch_size=250)
    return path, table


@pytest.mark.parametrize("in_struct", [False, True])
def test_every_type_is_transposed(parquetfs, tmp_path, in_struct):
    columns = samples.columns(samples.KINDS, rows=1000)
    kinds = samples.arrow(columns)
    if in_struct:
        kinds = pa.table({"s": kinds.to_struct_array()})
        values = [dict(zip(columns, row, strict=True)) for row in zip(*(v for _, v in columns.values()), strict=True)]
        columns = {"s": (kinds["s"].type, values)}
    table = numbers(1000)
    for field in kinds.schema:
        table = table.append_column(field, kinds[field.name])
    pq.write_table(table, tmp_path / "t.parquet")
    expected = render(columns, "jsonl").splitlines()
    for step, kept in [("", expected), (f"c0~in~{','.join(map(str, range(0, 1000, 25)))}/", expected[::25])]:
        text, windows = read(parquetfs, tmp_path, step + "@all.jsonl")
        assert windows == [1000]
        assert_same(b"\n".join(re.sub(rb'"c\d+":\d+,', b"", line) for line in text.splitlines()), b"\n".join(kept))


@pytest.mark.parametrize(
    ("steps", "rows", "spills"),
    [
        ("", lambda t: t, True),
        ("mixed~lt~200/", lambda t: t.filter(pc.field("mixed") < 200), True),
        ("c0~between~300,1400/mixed~gt~9/", lambda t: t.slice(300, 1101).filter(pc.field("mixed") > 9), True),
        ("mixed=77/", lambda t: t.filter(pc.field("mixed") == 77), False),
        ("@head~3/", lambda t: t.slice(0, 3), False),
        ("@head~1400/", lambda t: t.slice(0, 1400), True),
        ("@tail~1400/", lambda t: t.slice(100), True),
        ("mixed~lt~700/@tail~650/", lambda t: t.filter(pc.field("mixed") < 700).slice(50), True),
        ("@sort~mixed/", lambda t: t.sort_by("mixed"), True),
        ("@sort~mixed/@head~40/", lambda t: t.sort_by("mixed").slice(0, 40), True),
        ("@sort~mixed/@head~1/", lambda t: t.sort_by("mixed").slice(0, 1), False),
    ],
)
def test_filters_limits_and_sorts(parquetfs, wide, steps, rows, spills):
    path, table = wide
    text, windows = read(parquetfs, path, steps + "@all.csv")
    assert_same(text, as_csv(rows(table)))
    assert len(windows) == spills


@pytest.mark.parametrize("view", ["@sample~100/@row,@all,c3,@file.csv", "@all.parquet", "@all.arrow", "@all.table"])
def test_bytes_are_those_of_a_reading_side_by_side(parquetfs, wide, view):
    data, windows = read(parquetfs, wide[0], view)
    assert windows == [ROWS]
    assert read(parquetfs, wide[0], view, "--no-skipping") == (data, [])


def test_a_row_group_that_fits_is_not_transposed(parquetfs, wide):
    done = parquetfs.run("cat", wide[0], "@all.csv", "--log-level", "debug")
    assert_same(done.stdout, as_csv(wide[1]))
    assert b"transposed" not in done.stderr


def test_structs_that_are_null_or_lack_fields(parquetfs, tmp_path):
    def write(name, fields, kind):
        table = numbers(ROWS, fields)
        arrays = [column.chunk(0).cast(kind) for column in table.columns]
        inner = pa.StructArray.from_arrays(arrays[:40], table.column_names[:40], mask=every(3))
        outer = pa.StructArray.from_arrays([inner, *arrays], ["inner", *table.column_names], mask=every(5))
        table = pa.table({"s": outer, "id": arrays[1], name: arrays[0]})
        pq.write_table(table, tmp_path / f"part-{name}.parquet")
        return table

    def every(step):
        return pa.array([n % step == 0 for n in range(ROWS)])

    both = pa.concat_tables([write("a", 280, pa.int32()), write("b", 300, pa.int64())], promote_options="permissive")
    data, windows = read(parquetfs, tmp_path, "@all.parquet")
    assert windows == [ROWS, ROWS]
    assert pq.read_table(io.BytesIO(data)).equals(both)


def test_deleted_rows(parquetfs, tmp_path):
    rows, table = numbers(ROWS), iceberg_by_hand.Table(tmp_path)
    table.set_schema(*(iceberg_by_hand.column(n, name, "int") for n, name in enumerate(rows.column_names, 10)))
    deleted = {*range(400, 900), *random.Random(1).sample(range(ROWS), 200)}
    file = table.data(rows)
    table.commit(file, table.vector(file, sorted(deleted)))
    text, windows = read(parquetfs, tmp_path, "@all.csv")
    assert windows == [ROWS]
    assert_same(text, as_csv(rows.take([n for n in range(ROWS) if n not in deleted])))


def test_damage_fails_only_the_rows_that_it_is_in(parquetfs, tmp_path):
    table, path = numbers(2000), tmp_path / "t.parquet"
    options = {"use_dictionary": False, "write_page_checksum": True, "data_page_size": 1, "write_batch_size": 100}
    pq.write_table(table, path, **options)
    chunk = pq.read_metadata(path).row_group(0).column(200)
    data = bytearray(path.read_bytes())
    data[chunk.data_page_offset + chunk.total_compressed_size - 3] ^= 0xFF
    path.write_bytes(data)
    assert_same(read(parquetfs, path, "c0~lt~1900/@all.csv")[0], as_csv(table.slice(0, 1900)))
    message = parquetfs.error("cat", path, "@all.csv", *TIGHT)
    assert "t.parquet: column 'c200': row group 0" in message


@pytest.mark.parametrize(("folder", "cause"), [("missing", "cannot create"), (".", "cannot write")])
def test_without_room_on_disk_columns_are_read_side_by_side(parquetfs, wide, tmp_path, folder, cause):
    def fill_the_disk_early():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    command = [parquetfs, "cat", wide[0], "@all.csv", *TIGHT]
    environment = os.environ | {"TMPDIR": str(tmp_path / folder)}
    done = subprocess.run(command, env=environment, preexec_fn=fill_the_disk_early, capture_output=True, check=True)
    assert_same(done.stdout, as_csv(wide[1]))
    (warning,) = done.stderr.decode().splitlines()
    assert "a wide table may pass --memory" in warning
    assert cause in warning


def test_readers_in_several_places_of_a_mount(serve, tmp_path):
    table, log = numbers(4 * ROWS), tmp_path / "log"
    pq.write_table(table, tmp_path / "t.parquet", row_group_size=ROWS)
    text = as_csv(table)
    daemon = serve(tmp_path / "t.parquet", *TIGHT, "--log-level", "debug", "--log-file", log)
    draw = random.Random(1)
    offsets = [draw.randrange(len(text)) for _ in range(12)]
    with ExitStack() as cleanup, ThreadPoolExecutor(4) as pool:
        file = cleanup.enter_context(opened(daemon.folder / "@all.csv"))
        parts = list(pool.map(lambda offset: os.pread(file, 5000, offset), offsets))
    assert parts == [text[offset : offset + 5000] for offset in offsets]
    assert "transposed" in log.read_text()


def test_a_long_row_group_is_transposed_a_window_at_a_time(parquetfs, tmp_path):
    rows = 23_000
    marks = pa.array([n % 251 for n in range(rows + 256)], pa.int32())
    table = pa.table({f"c{n}": marks.slice(n, rows) for n in range(256)})
    pq.write_table(table, tmp_path / "t.parquet")
    text, windows = read(parquetfs, tmp_path, "c0~lt~3/@all.csv")
    assert windows == [20_480, rows]
    assert_same(text, as_csv(table.filter(pc.field("c0") < 3)))


def test_twenty_thousand_columns_stay_within_twice_the_budget(parquetfs, serve, tmp_path):
    parquetfs.skip_if_sanitized("freed memory stays resident")
    table = numbers(300, 20_000)
    pq.write_table(table, tmp_path / "t.parquet", store_schema=False)
    daemon = serve(tmp_path / "t.parquet", "--memory", "64M", "--threads", "2")
    assert_same(shell('cat "$1"', daemon.folder / "@all.csv"), as_csv(table))
    assert daemon.peak_megabytes() < 128
