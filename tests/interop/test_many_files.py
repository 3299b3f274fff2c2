"""Tables of more files than a plan reads in one wave, or than a tight budget keeps the footers of."""

import itertools
import random
from collections import Counter
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

TIGHT = ("--memory", "1M")


class Row(NamedTuple):
    id: int
    score: int
    day: int
    shop: str | None


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """Its folder, and its rows in order. Files have from none to three row groups."""
    folder, draw, rows = tmp_path_factory.mktemp("many"), random.Random(1), []
    schema = pa.schema({"id": pa.int64(), "score": pa.int64()})
    for day, shop, part in itertools.product(range(10, 60), [None, "a", "b"], range(2)):
        path = folder / f"day={day}/shop={shop or '__HIVE_DEFAULT_PARTITION__'}/part-{part}.parquet"
        path.parent.mkdir(parents=True, exist_ok=True)
        own = [Row(len(rows) + n, draw.randrange(200), day, shop) for n in range(draw.randrange(7))]
        pq.write_table(pa.Table.from_pylist([row._asdict() for row in own], schema), path, row_group_size=2)
        rows += own
    return folder, rows


@pytest.mark.parametrize(
    ("steps", "model"),
    [
        ("", lambda rows: rows),
        ("@head~500/", lambda rows: rows[:500]),
        ("@tail~500/", lambda rows: rows[-500:]),
        ("score~lt~150/@tail~400/", lambda rows: [row for row in rows if row.score < 150][-400:]),
        ("@sort~score~desc/@head~30/", lambda rows: sorted(rows, key=lambda row: -row.score)[:30]),
        ("day~in~59,10,33,99/shop=b/", lambda rows: [r for r in rows if r.day in (10, 33, 59) and r.shop == "b"]),
        ("shop~null~or~shop=a/day=21/", lambda rows: [r for r in rows if r.day == 21 and r.shop != "b"]),
        ("day=12~or~shop=a/", lambda rows: [r for r in rows if r.day == 12 or r.shop == "a"]),
        ("day~ne~12/shop~notin~a/", lambda rows: [r for r in rows if r.day != 12 and r.shop == "b"]),
    ],
)
def test_rows(parquetfs, table, steps, model):
    folder, rows = table
    expected = [f"{row.id}\t{row.score}" for row in model(rows)]
    assert expected
    assert parquetfs.lines(folder, steps + "id,score.txt", *TIGHT) == expected


def test_a_head_opens_only_the_first_files(parquetfs, table):
    counts = parquetfs.json(table[0], "@head~1/id.meta.json", "--schema", "id bigint")
    assert 0 < counts["files"]["read"] < 100


def test_groups_from_footers(parquetfs, table):
    folder, rows = table
    counts, last = Counter(row.day for row in rows), {row.day: row.id for row in rows}
    expected = [f"{day}\t{count}\t{last[day]}" for day, count in counts.items()]
    assert parquetfs.lines(folder, "@by~day/day,@count,id~max.txt", *TIGHT) == expected


def test_a_file_is_found_only_if_the_path_selects_it(parquetfs, table):
    name = ".meta/files/day=30/shop=a/part-1.parquet/check.txt"
    for steps in ("", "day=30/", "day~gt~20/shop~ne~b/"):
        assert parquetfs.lines(table[0], steps + name) == ["ok"]
    for steps in ("day~gt~30/", "day~lt~30/", "shop~ne~a/"):
        assert "is not among the files" in parquetfs.error("cat", table[0], steps + name)
