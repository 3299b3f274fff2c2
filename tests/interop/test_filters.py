"""Every filter keeps the rows that a row-by-row model keeps, with skipping and without."""

import operator
import random
import re
from fnmatch import fnmatchcase

import pyarrow as pa
import pytest
from samples import SCALARS, WRITERS, by_pyarrow, column, kept_by
from text_model import text, ticks_a_day

COMPARISONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}


def escape(literal):
    return re.sub("[%/~,\0]", lambda match: f"%{ord(match[0]):02X}", literal)


def is_ordered(value):
    return value is not None and value == value


def rows_where(values, test):
    return [row for row, value in enumerate(values) if value is not None and test(value)]


@pytest.fixture
def check(parquetfs):
    def check_rows(file, step, rows):
        for options in ([], ["--no-skipping"]):
            assert list(map(int, parquetfs.lines(file, f"{step}/id.txt", *options))) == rows, (step, options)

    return check_rows


def write(tmp_path, kind, values, writer="pyarrow"):
    return WRITERS[writer]({"id": (pa.int32(), range(len(values))), "v": (kind, values)}, tmp_path / "t.parquet")


# Python orders str by code point, which is also the order of the UTF-8 bytes; and its NaN and -0.0 compare as ours do.
@pytest.mark.parametrize(("writer", "name"), [(w, name) for w in WRITERS for name in kept_by(w, SCALARS)])
def test_comparisons(check, tmp_path, writer, name):
    kind, drawn = column(name)
    ordered = sorted(filter(is_ordered, drawn))
    # A sorted part, where bounds can skip; a run of nulls; and a part in no order.
    values = ordered + [None] * 150 + drawn[:100]
    file = write(tmp_path, kind, values, writer)
    draw = random.Random(writer + name)

    for word, compare in COMPARISONS.items():
        pivot = draw.choice([ordered[0], ordered[-1], *draw.sample(ordered, 4)])
        check(file, f"v~{word}~{escape(text(kind, pivot))}", rows_where(values, lambda v: compare(v, pivot)))  # noqa: B023
    pair = low, high = sorted(draw.sample(ordered, 2))
    literals = ",".join(escape(text(kind, value)) for value in pair)
    check(file, f"v~between~{literals}", rows_where(values, lambda v: low <= v <= high))
    check(file, f"v~in~{literals}", rows_where(values, lambda v: v in pair))
    check(file, f"v~notin~{literals}", rows_where(values, lambda v: v not in pair))
    check(file, "v~null", [row for row, value in enumerate(values) if value is None])
    check(file, "v~notnull", rows_where(values, lambda _: True))


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("kind", [pa.float32(), pa.float64()], ids=str)
def test_nan_and_zeros(check, tmp_path, writer, kind):
    values = [1.0] * 120 + [float("nan"), 5.0] + [1.0] * 120 + [-0.0] * 120 + [0.0, None]
    file = write(tmp_path, kind, values, writer)
    check(file, "v=NaN", [120])
    check(file, "v~in~5,NaN", [120, 121])
    check(file, "v~gt~1", [121])
    check(file, "v~ne~1", rows_where(values, lambda v: v != 1))
    check(file, "v~ne~NaN", rows_where(values, is_ordered))
    check(file, "v~le~5", rows_where(values, is_ordered))
    for zero in ("0", "-0.0"):
        check(file, f"v={zero}", rows_where(values, lambda v: v == 0))


@pytest.mark.parametrize("writer", WRITERS)
def test_text_operators(check, tmp_path, writer):
    kind, drawn = column("string", rows=600)
    values = [*sorted(filter(is_ordered, drawn)), None, "ÉCOLE", "école"]
    file = write(tmp_path, kind, values, writer)
    for step, test in {
        "v=": lambda v: v == "",
        "v=a,b": lambda v: v == "a,b",
        "v=a<b": lambda v: v == "a<b",
        "v=50%25%2F%7Eor%7E": lambda v: v == "50%/~or~",
        "v~prefix~a": lambda v: v.startswith("a"),
        "v~prefix~é": lambda v: v.startswith("é"),
        "v~suffix~C": lambda v: v.endswith("C"),
        "v~contains~ab": lambda v: "ab" in v,
        "v~ieq~nan": lambda v: v.lower() == "nan",
        "v~ieq~École": lambda v: v.lower() == "école",
        "v~glob~?b*[AB]": lambda v: fnmatchcase(v, "?b*[AB]"),
        "v~regex~[A-C]{2}a": lambda v: re.search("[A-C]{2}a", v),
        "v~regex~^c+$": lambda v: re.fullmatch("c+", v),
    }.items():
        rows = rows_where(values, test)
        assert rows, step
        check(file, step, rows)
        if step.startswith("v~"):
            others = [row for row, v in enumerate(values) if v is not None and row not in rows]
            check(file, step.replace("v~", "v~not"), others)


def test_integers_compare_exactly_outside_their_range(check, tmp_path):
    values = list(range(-128, 128))
    file = write(tmp_path, pa.int8(), values)
    for literal in ("1000", "-1000", "2.5", "-2.5", "3.0", "99999999999999999999999"):
        for word, compare in COMPARISONS.items():
            check(file, f"v~{word}~{literal}", [row for row, v in enumerate(values) if compare(v, float(literal))])


def test_a_date_stands_for_its_whole_day(check, tmp_path):
    day = ticks_a_day("us")
    values = [-1, 0, day - 1, day, day + 1, 2 * day - 1, 2 * day]
    file = write(tmp_path, pa.timestamp("us", "UTC"), values)
    for word, compare in COMPARISONS.items():
        check(file, f"v~{word}~1970-01-02", [row for row, v in enumerate(values) if compare(v // day, 1)])
    check(file, "v=1970-01-02 01:00:00+01:00", [3])


def test_steps_combine(check, tmp_path):
    values = [row % 7 for row in range(400)]
    file = write(tmp_path, pa.int32(), values)
    check(file, "v=3/id~lt~20", [3, 10, 17])
    check(file, "id<20/v>=3/v<=4/v!=4/id>3", [10, 17])
    check(file, "id=1~or~id~gt~397~or~v=9", [1, 398, 399])
    check(file, "id~lt~5~or~id~gt~390/v=0", [0, 392, 399])


def test_a_filter_on_a_field_of_a_struct(check, tmp_path):
    kind, values = column("struct_of_nested")
    file = write(tmp_path, kind, values)
    check(file, "v.n~gt~0", rows_where(values, lambda v: (v["n"] or 0) > 0))
    check(file, "v.n~null", [row for row, value in enumerate(values) if value is None or value["n"] is None])


@pytest.mark.parametrize("name", ["list_of_text", "map"])
def test_filters_on_lists_and_maps(check, tmp_path, name):
    kind, values = column(name)
    file = write(tmp_path, kind, values)
    rows = rows_where(values, lambda v: "" in (dict(v) if name == "map" else v))
    assert rows
    check(file, "v~has~", rows)
    check(file, "v~notnull", rows_where(values, lambda _: True))


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("amout.csv", ["amout", "amount"]),
        ("amout=1/amount.csv", ["amout", "amount"]),
        ("amount=abc/amount.csv", ["abc", "amount"]),
        ("amount~greater~1/amount.csv", ["greater"]),
        ("amount~between~1/amount.csv", ["between"]),
        ("@head~1/amount=abc/amount.csv", ["abc", "amount"]),
        ("amount.xlsx", ["xlsx"]),
    ],
)
def test_a_mistake_fails_with_its_reason(parquetfs, tmp_path, path, words):
    file = by_pyarrow({"amount": (pa.float64(), [1.0])}, tmp_path / "t.parquet")
    message = parquetfs.error("cat", file, path)
    assert all(word in message for word in words), message
