"""`parquetfs write` of JSON, with Python's json as the model and pyarrow as the reader."""

import datetime as dt
import json
import math
import random
import shlex
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from text_writing import TextWriter, json_lines

ROWS = [
    {"id": 1, "name": 'a "{[b\\', "tags": ["x", None], "at": {"lat": 1.5, "seen": [{"ok": True}]}},
    {"id": -2, "name": "é😀\n\0", "tags": [], "at": None},
]
LINES = json_lines(ROWS)


@pytest.fixture
def writer(parquetfs, tmp_path):
    return TextWriter(parquetfs, tmp_path)


def column_of(writer, values, *options):
    """The column that comes of some values, given as JSON text."""
    return writer.table("".join(f'{{"v": {value}}}\n' for value in values).encode(), *options)["v"]


def filler(mebibytes):
    """Rows enough to pass the sample that the first types come from, and their number."""
    count = mebibytes * 256
    return json_lines([{"n": 2**53 + 1, "x": 1, "s": {"a": 1}, "pad": "p" * 4096}]) * count, count


SAVED_FORMS = {
    "plain": LINES,
    "escaped": "".join(json.dumps(row) + "\n" for row in ROWS).encode(),
    "byte order mark": b"\xef\xbb\xbf" + LINES,
    "joined files with marks": b"".join(b"\xef\xbb\xbf" + json_lines([row]) for row in ROWS),
    "CRLF": LINES.replace(b"\n", b"\r\n"),
    "blank lines and spaces": b"\n" + LINES.replace(b"\n", b" \t\n\n  "),
    "no last line break": LINES.rstrip(),
    "no line breaks": LINES.replace(b"\n", b""),
    "an array": json.dumps(ROWS).encode(),
    "an indented array": json.dumps(ROWS, indent=2).encode(),
    "indented objects": "\n".join(json.dumps(row, indent=0) for row in ROWS).encode(),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_saved_forms(writer, form):
    assert writer.rows(SAVED_FORMS[form]) == ROWS


def test_rows_across_blocks(writer):
    rows = [{"i": i, "s": '\\"}' * (200_000 if i == 7 else i % 50)} for i in range(20_000)]
    assert writer.rows(json_lines(rows)) == rows
    assert writer.rows(json.dumps(rows, indent=1).encode(), name="-") == rows


def random_maker(rng, depth):
    """A function that makes values of one random type, and the function that fills in their missing keys."""
    kind = rng.choice(["int", "float", "bool", "text"] + ["list", "struct", "struct"] * (depth > 0))
    if kind == "list":
        make, fill = random_maker(rng, depth - 1)
        return nullable(rng, lambda: [make() for _ in range(rng.randrange(4))], lambda items: list(map(fill, items)))
    if kind == "struct":
        members = {f"k{i}": random_maker(rng, depth - 1) for i in range(rng.randint(1, 4))}
        return nullable(
            rng,
            lambda: {key: members[key][0]() for key in rng.sample(list(members), rng.randint(0, len(members)))},
            lambda value: {key: fill(value.get(key)) for key, (_, fill) in members.items()},
        )
    scalars = {
        "int": lambda: rng.randrange(-(2**63), 2**63),
        "float": lambda: rng.random() * 10.0 ** rng.randint(-300, 300),
        "bool": lambda: rng.random() < 0.5,
        "text": lambda: "".join(rng.choices('ab1 "\\{}[],\né😀', k=rng.randrange(30))),
    }
    return nullable(rng, scalars[kind], lambda value: value)


def nullable(rng, make, fill):
    return (lambda: None if rng.random() < 0.1 else make()), (lambda value: None if value is None else fill(value))


@pytest.mark.parametrize("seed", range(8))
def test_random_nested_rows(writer, seed):
    rng = random.Random(seed)
    columns = {name: random_maker(rng, 4) for name in "abcd"}
    rows = [{name: make() for name, (make, _) in columns.items()} for _ in range(2000)]
    assert writer.rows(json_lines(rows)) == [{name: columns[name][1](row[name]) for name in row} for row in rows]


def test_keys_come_in_order_of_first_appearance(writer):
    table = writer.table(b'{"b": 1}\n{}\n{"a": 2, "B": 3, "b": 4}')
    assert list(table.to_pydict().items()) == [("b", [1, None, 4]), ("a", [None, None, 2]), ("B", [None, None, 3])]


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        ([2**63 - 1, -(2**63)], pa.int64(), [2**63 - 1, -(2**63)]),
        ([2**64 - 1, -1], pa.decimal128(38, 0), [2**64 - 1, -1]),
        ([10**40, 1], pa.string(), [str(10**40), "1"]),
        ([1, 2.5, "1E3"], pa.float64(), [1, 2.5, 1000]),
        ([2**53 + 1, 0.5], pa.decimal128(38, 1), [2**53 + 1, Decimal("0.5")]),
        (["12345678901234567890.12"], pa.decimal128(38, 2), [Decimal("12345678901234567890.12")]),
        ([1.5, '"inf"', '"-inf"'], pa.float64(), [1.5, math.inf, -math.inf]),
        (['"inf"', '"NaN"'], pa.string(), ["inf", "NaN"]),
        (['"12"', '"007"'], pa.string(), ["12", "007"]),
        (['"true"'], pa.string(), ["true"]),
        (['"2026-10-01"', "null"], pa.date32(), [dt.date(2026, 10, 1), None]),
        (['"2026-10-01"', '""'], pa.string(), ["2026-10-01", ""]),
        (['"2026-10-01T12:00:00+02:00"'], pa.timestamp("us", "UTC"), [dt.datetime(2026, 10, 1, 10, tzinfo=dt.UTC)]),
        (['"03/04/2026"', '"25/04/2026"'], pa.date32(), [dt.date(2026, 4, 3), dt.date(2026, 4, 25)]),
        (["null"], pa.string(), [None]),
        (["[]", "null"], pa.list_(pa.string()), [[], None]),
        (["{}", "null"], pa.map_(pa.string(), pa.string()), [[], None]),
        (["1.50", '"a"', "true", '[1, {"b": 2}]', "null"], pa.string(), ["1.50", "a", "true", '[1,{"b":2}]', None]),
        (['[1, "a"]', "[[2]]"], pa.list_(pa.string()), [["1", "a"], ["[2]"]]),
    ],
)
def test_inference_changes_no_value(writer, values, kind, expected):
    column = column_of(writer, values)
    assert (column.type, column.to_pylist()) == (kind, expected)


def test_nan_and_negative_zero(writer):
    assert list(map(repr, column_of(writer, ['"NaN"', "-0.0", "-0"]).to_pylist())) == ["nan", "-0.0", "-0.0"]


def test_bare_nan_and_infinities_as_python_writes_them(writer):
    nan, inf = float("nan"), float("inf")
    rows = [{"n": -1, "s": 'NaN \\" 7, NaN', "a": nan, "in": {"NaN": [0.0, inf, -1e-7, -inf]}, "z": 0}] * 2
    assert repr(writer.rows(json_lines(rows))) == repr(rows)
    gaps = json_lines([{"s": "x", "n": 1}, {"s": nan, "n": nan}])
    assert writer.rows(gaps, "--null", "NaN") == [{"s": "x", "n": 1}, {"s": None, "n": None}]
    assert "line 2" in writer.refusal(gaps, "--schema", "n int")


def test_guesses_come_with_notes(writer):
    assert writer.rows(b'{"d": "03/04/2026", "m": 1}\n{"m": "a"}')[0] == {"d": "03/04/2026", "m": "1"}
    assert "--date-format" in writer.messages
    assert "'m' stays text" in writer.messages
    assert column_of(writer, ['"03/04/2026"'], "--date-format", "%m/%d/%Y").to_pylist() == [dt.date(2026, 3, 4)]


def test_null_and_skip_lines_options(writer):
    rows = writer.rows(b'Export {\n{"a": "NA"}\n{"a": 1}', "--null", "NA", "--skip-lines", "1")
    assert rows == [{"a": None}, {"a": 1}]


def test_objects_with_very_many_keys_become_maps(writer):
    rows = [{"m": {f"user{i}": {"n": i}, "all": {"n": 0}}} for i in range(20_000)]
    assert writer.rows(json_lines(rows)) == [{"m": list(row["m"].items())} for row in rows]
    assert "limit of 10000" in writer.refusal(json_lines(row["m"] for row in rows))


def test_schema_with_nested_types(writer):
    schema = "s struct<x: smallint, y: date>, m map<int, array<float>>, raw string, ID decimal(5,2), absent int"
    table = writer.table(b'{"id": "1.5", "m": {"7": [1, 0.5]}, "s": {"x": 3}, "raw": {"a": [1.0]}}', "--schema", schema)
    assert table.column_names == ["s", "m", "raw", "ID", "absent"]
    assert table["s"].type == pa.struct({"x": pa.int16(), "y": pa.date32()})
    values = [{"x": 3, "y": None}, [(7, [1.0, 0.5])], '{"a":[1.0]}', Decimal("1.50"), None]
    assert list(table.to_pylist()[0].values()) == values
    assert "'absent'" in writer.messages


def test_keys_that_the_schema_leaves_out_are_kept(writer):
    table = writer.table(b'{"a": 1, "b": 2, "c": 3}', "--schema", "b string")
    assert list(table.to_pydict().items()) == [("a", [1]), ("b", ["2"]), ("c", [3])]


@pytest.mark.parametrize(
    ("value", "kind"),
    [("300", "tinyint"), ("1.5", "int"), ('""', "int"), ("[1]", "int"), ("1", "array<int>"), ("[]", "struct<a: int>")],
)
def test_a_value_that_the_schema_does_not_hold(writer, value, kind):
    message = writer.refusal(f'{{"v": null}}\n{{"v": {value}}}'.encode(), "--schema", f"v {kind}")
    assert f"line 2: 'v' holds {value}" in message


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b'{"a": 1, "a": 1}', "the key 'a' twice"),
        (b'{"a": [{"b": 1, "\\u0062": 2}]}', "the key 'b' twice"),
        (b'{"a": "\xff"}', "UTF-8"),
        (b'{"a": "\\ud800"}', "surrogate"),
        (b'{"a": "\\udc00"}', "surrogate"),
        (b'{"a": 1', "not valid JSON"),
        (b'{"a": "cut', "not valid JSON"),
        (b'{"a": 1,', "not valid JSON"),
        (b'{"a":', "not valid JSON"),
        (b'{"a": 01}', "not valid JSON"),
        (b'{"a": 1\0}', "zero byte"),
        (b'{"a": -NaN}', "not valid JSON"),
        (b'{"a": NaN1}', "not valid JSON"),
        (b'{"a": NaN, NaN: 1}', "at its byte 12"),
        (b'{"a": 1e999}', "too large"),
        (b'{"a": 1} junk', "'junk'"),
        (b"null", "must be a JSON object"),
        (b"[1, 2]", "must be a JSON object"),
        (b'[{"a": 1} {"a": 2}]', "a comma"),
        (b'{"a":' * 65 + b"1" + b"}" * 65, "limit of 64"),
        (b'{"a":' + b"[" * 5000, "nested past the limit"),
    ],
)
def test_a_bad_row_stops_the_write_with_its_line(writer, row, cause):
    message = writer.refusal(b'{"a": 0}\n\n' + row + b'\n{"a": 2}\n{"a": 3}\n')
    assert "in.jsonl: line 3: " in message
    assert cause in message


def test_bad_text_far_into_a_file(writer):
    data, count = filler(5)
    assert f"line {count + 1}: " in writer.refusal(data + b'{"x": tru}\n' + data)
    assert "ends inside its array" in writer.refusal(b"[" + data.replace(b"\n", b",\n"))


@pytest.mark.parametrize("data", [b"", b"\n", b"[]", b"{}\n{}"])
def test_no_keys_need_a_schema(writer, data):
    assert "no columns" in writer.refusal(data)
    assert writer.rows(data, "--schema", "a int") == [{"a": None}] * data.count(b"{")


LATE = json_lines([{"x": 0.5}, {"n": 0.5, "s": {"it's new": [1]}}, {"late": "a"}])


def check_late_values(table, count):
    first, *late = table.drop_columns("pad").take([0, count, count + 1, count + 2]).to_pylist()
    assert table.num_rows == count + 3
    assert first == {"n": 2**53 + 1, "x": 1.0, "s": {"a": 1, "it's new": None}, "late": None}
    assert (late[0]["x"], late[1]["n"], late[1]["s"]["it's new"], late[2]["late"]) == (0.5, Decimal("0.5"), [1], "a")


def test_late_values_and_keys_widen_a_file(writer):
    data, count = filler(5)
    check_late_values(writer.table(data + LATE), count)


def test_late_values_in_a_pipe_name_a_schema_that_works(writer):
    data, count = filler(33)
    message = writer.refusal(data + LATE, name="-")
    assert f"standard input: line {count + 1}: " in message
    check_late_values(writer.table(data + LATE, *shlex.split(message[message.index("--schema") :]), name="-"), count)


def test_threads_do_not_change_the_file(writer):
    data = json_lines({"i": i, f"k{i % 7}": {f"m{i % 600}": i}} for i in range(30_000))
    writer.table(data, "--threads", "1")
    alone = writer.dest.read_bytes()
    writer.table(data, "--threads", "7")
    assert writer.dest.read_bytes() == alone


def test_appended_rows_take_the_types_of_the_table(parquetfs, tmp_path):
    first, more, table = tmp_path / "first.jsonl", tmp_path / "more.jsonl", tmp_path / "table"
    first.write_text('{"i": 1, "f": 0.5, "s": "a", "m": {"k": 1}, "l": [1]}')
    more.write_text('{"s": "2026-10-01", "f": 2, "i": 2, "m": {"j": 2}, "l": []}')
    parquetfs.output("write", first, table, "--schema", "i smallint, m map<string, int>")
    parquetfs.output("write", more, table, "--mode", "append")
    assert len({pq.read_schema(file) for file in table.glob("*.parquet")}) == 1
    added = {"i": 2, "f": 2.0, "s": "2026-10-01", "m": [("j", 2)], "l": []}
    assert added in pq.read_table(table).to_pylist()


def test_our_own_view_reads_back(parquetfs, writer, tmp_path):
    table = pa.table(
        {
            "f": [math.inf, 1e21, 1e-7],
            "d": [dt.date(1, 1, 1), None, dt.date(2026, 10, 1)],
            "t": pa.array([1, None, 10**18], pa.timestamp("ns", "UTC")),
            "n": [[{"a": 1}], [], None],
        }
    )
    pq.write_table(table, tmp_path / "source.parquet")
    assert writer.table(parquetfs.cat(tmp_path / "source.parquet", "@all.jsonl")).equals(table)


def test_numbers_are_never_codes_or_versions(writer):
    assert writer.rows(b'{"a": 12E3, "b": 3.1}\n{"a": 1, "b": 3.10}') == [{"a": 12000, "b": 3.1}, {"a": 1, "b": 3.1}]


def test_a_zone_that_is_not_certain_is_refused(writer):
    assert "'IST'" in writer.refusal(b'{"at": "14.03.26 13:05 IST"}', "--date-format", "%d.%m.%y %H:%M %Z")


def test_a_note_names_the_string_that_keeps_a_column_as_text(writer):
    rows = [{"n": n, "day": f"2026-03-0{n}", "name": "x"} for n in (1, 2)] + [{"n": "Total", "day": "soon"}]
    assert writer.rows(json_lines(rows))[1] == {"n": "2", "day": "2026-03-02", "name": "x"}
    assert "'Total' among numbers" in writer.messages
    assert "'soon' among dates" in writer.messages
    assert "'name'" not in writer.messages


def test_a_comma_after_the_last_row_is_named(writer):
    assert "line 2: JSON allows no comma before ']'" in writer.refusal(b'[{"a": 1},\n]')


@pytest.mark.parametrize("count", [2, 40])
def test_a_key_may_come_again_only_in_another_object(writer, count):
    members = ",".join(f'"k{i}": {{"k{i}": 1, "k": 2}}' for i in range(count))
    assert writer.rows(f"{{{members}}}".encode()) == [json.loads(f"{{{members}}}")]
    assert "the key 'k1' twice" in writer.refusal(f'{{{members}, "k1": null}}'.encode())


# Types are chosen from a sample at the start of the text. The rows past it are read straight from their tokens.
PAD = json_lines([{"pad": "p" * 4096}] * 1100)
SCALARS = {
    "integers": lambda r: str(r.randint(-(10 ** r.randint(0, 15)), 10 ** r.randint(0, 15))),
    "long integers": lambda r: str(r.randint(-(2**63), 2**63 - 1)),
    "short fractions": lambda r: f"{r.uniform(-1, 1) * 10 ** r.randint(0, 8):.{r.randint(1, 6)}f}",
    "doubles": lambda r: repr(r.uniform(-1, 1) * 10.0 ** r.randint(-6, 18)),
    "dates": lambda r: f'"{dt.date.fromordinal(r.randint(1, 3_000_000))}"',
    "times": lambda r: f'"{dt.date.fromordinal(r.randint(700_000, 760_000))}T01:02:03.{r.randint(0, 999_999):06}"',
    "booleans": lambda r: r.choice(["true", "false"]),
    "strings": lambda r: json.dumps("".join(r.choices('a\\"{]é\n', k=r.randint(0, 90)))),
    "lists": lambda r: json.dumps([{"a": r.random(), "b": None}] * r.randint(0, 3)),
}
ODD_VALUES = [
    *["-0", "-0.0", "0.5", "1e3", "9007199254740993", "9223372036854775808", "-9223372036854775808", "NaN", "true"],
    *["0.1234567890123456789", "0.30000000000000005", "18446744073709551617", "null", "[]", '{"k": 1}', '[{"c": 1}]'],
    *['"NaN"', '""', '"x"', '"2026-02-30"', '"2026-01-01T00:00:00Z"', '"2026-01-01T00:00:00.123456789"'],
]


@pytest.mark.parametrize("kind", SCALARS)
def test_a_late_row_gives_what_an_early_one_does(writer, kind):
    r = random.Random(kind)
    usual = [SCALARS[kind](r) for _ in range(300)]

    def rows(values):
        return "".join("{" + ", ".join(f'"v{n}": {v}' for n, v in enumerate(row)) + "}\n" for row in values).encode()

    first, others = rows([[usual[0]] * len(ODD_VALUES)]), rows([value] * len(ODD_VALUES) for value in usual)
    for last in (b"", rows([ODD_VALUES])):
        early = writer.table(first + others + last + others + PAD).drop_columns("pad")
        late = writer.table(first + PAD + others + last + others).drop_columns("pad")
        count = early.num_rows - 1101
        assert late.schema == early.schema
        assert repr(late.slice(1101).to_pylist()) == repr(early.slice(1, count).to_pylist())
        if not last and kind not in ("dates", "times"):
            assert late["v0"].slice(1101, len(usual)).to_pylist() == [json.loads(value) for value in usual]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b'{"n": 1, "n": 1}', "the key 'n' twice"),
        (b'{"n": null, "t": "", "n": null}', "the key 'n' twice"),
        (b'{"m": {"k": 1, "j": 1, "k": 2}}', "the key 'k' twice"),
        (b'{"t": 1e999}', "too large"),
        (b'{"t": "\xff"}', "UTF-8"),
        (b'{"n": 01}', "not valid JSON"),
        (b'{"n": "x"}', "'n' holds \"x\""),
    ],
)
def test_a_bad_row_past_the_sample(writer, row, cause):
    message = writer.refusal(PAD + row + b"\n", "--schema", "n bigint, t string, m map<string, int>")
    assert "in.jsonl: line 1101: " in message
    assert cause in message
