"""Fields of variants and of JSON text, against Python's json, DuckDB and a model of the filters."""

import csv
import io
import json
import operator
import random
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from interop.test_variant import NAMES, NULL, SEVEN, TRUE, array, pair, record, row, variant, write

PATHS = ["plan", "n", "user", "user.id", "user.name", "tags", "rare", "absent", "plan.deeper", "user.id.deeper"]


def document(rng, i):
    text = rng.choice(["", "é\n", 'say "hi", \\', "😀" * 20, "x" * 63, "y" * 70, "5", "tab\t"])
    fields = {
        "plan": rng.choice(["free", "pro", "pro", "enterprise", None, 7, text]),
        "n": rng.choice([i, i, i, i, -i, i + 0.5, 2**53 + 1, "many", True, None]),
        "user": rng.choice([{"name": text, "id": i}, {"id": i, "more": [{}]}, {"id": str(i)}, {}, [i], None]),
        "tags": rng.choice([["a", "b"], ["b", None, 5], [], [["a"]], {"a": 1}, "a"]),
    }
    fields = dict(rng.sample(list(fields.items()), rng.choice([0, 2, 4, 4, 4])))
    if i % 50 == 0:
        fields |= {"rare": {"z": i, "a": [text]}} | {f"k{k}": k for k in range(20)}
    return fields if i % 13 else rng.choice([None, [fields], "plan", 3])


DOCUMENTS = [document(random.Random(i), i) for i in range(1500)]


def field(value, path):
    for name in path.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value


def write_texts(file, texts, **options):
    pq.write_table(pa.table({"id": range(len(texts)), "v": pa.array(texts, pa.string())}), file, **options)
    return file


def write_variants(file, texts, shredding=None, first=0):
    connection = duckdb.connect()
    connection.register("texts", pa.table({"id": range(first, first + len(texts)), "text": texts}))
    option = f", SHREDDING {{'v': '{shredding}'}}" if shredding else ""
    query = "SELECT id, text::JSON::VARIANT AS v FROM texts"
    connection.execute(f"COPY ({query}) TO '{file}' (FORMAT parquet, ROW_GROUP_SIZE 2048{option})")
    return file


@pytest.fixture(scope="module", params=["text", "dictionary", "variants"])
def events(request, tmp_path_factory):
    """The source, and its documents. The files of variants are each shredded in another way."""
    folder = tmp_path_factory.mktemp(request.param)
    texts = [json.dumps(one, indent=[None, 1][i % 2], ensure_ascii=i % 3 == 0) for i, one in enumerate(DOCUMENTS)]
    if request.param == "text":
        return write_texts(folder / "t.parquet", texts, use_dictionary=False, row_group_size=700), DOCUMENTS
    if request.param == "dictionary":
        return write_texts(folder / "t.parquet", texts[:300] * 5), DOCUMENTS[:300] * 5
    shreddings = [
        None,
        "BOOLEAN",
        "STRUCT(plan VARCHAR, n BIGINT, user STRUCT(id BIGINT), tags VARCHAR[])",
        "STRUCT(n DOUBLE, user STRUCT(id VARCHAR, name VARCHAR), plan BIGINT)",
        "STRUCT(user BIGINT[], n VARCHAR)",
    ]
    for i, shredding in enumerate(shreddings):
        write_variants(folder / f"{i}.parquet", texts[300 * i : 300 * i + 300], shredding, 300 * i)
    return folder, DOCUMENTS


def compact(value):
    return json.dumps(value, separators=(",", ":"), sort_keys=True, ensure_ascii=False)


def bare(value):
    return "" if value is None else value if isinstance(value, str) else compact(value)


def ids(parquetfs, source, filters):
    found = parquetfs.lines(source, f"{filters}/id.txt")
    assert parquetfs.lines(source, f"{filters}/id.txt", "--no-skipping") == found
    return list(map(int, found))


def test_values(parquetfs, events):
    source, documents = events
    names = ",".join(f"v.{path}" for path in PATHS)
    expected = [{f"v.{path}": field(one, path) for path in PATHS} for one in documents]
    for options in [], ["--no-skipping"]:
        assert list(map(json.loads, parquetfs.lines(source, f"{names}.jsonl", *options))) == expected
    rows = list(csv.reader(io.StringIO(parquetfs.cat(source, f"{names}.csv").decode(), newline="")))
    assert rows == [names.split(",")] + [list(map(bare, one.values())) for one in expected]
    some = parquetfs.lines(source, f"id~in~3,700,701,1400/{names}.jsonl")
    assert list(map(json.loads, some)) == [expected[i] for i in (3, 700, 701, 1400)]


def test_text_agrees_with_duckdb(parquetfs, tmp_path):
    texts = [*map(json.dumps, DOCUMENTS), '{"n":1,"n":2}', '{"n":1.10}', '{"n":1e2}', '{"n":-0}', r'{"\u006e":10.0}']
    file = write_texts(tmp_path / "t.parquet", texts)
    theirs = duckdb.sql(f"SELECT coalesce(v->>'n', ''), coalesce(v->>'$.user.name', '') FROM '{file}'").fetchall()
    ours = csv.reader(io.StringIO(parquetfs.cat(file, "v.n,v.user.name.csv").decode(), newline=""))
    assert list(map(tuple, ours))[1:] == theirs


def read_as_kind_of(value, operand):
    if isinstance(value, bool):
        return {"true": True, "false": False}.get(operand)
    if isinstance(value, int | float):
        return Decimal(operand) if operand.lstrip("-")[0].isdigit() else None
    return operand if isinstance(value, str) else None


def matches(value, op, operands):
    if op in ("null", "notnull"):
        return (value is None) == (op == "null")
    if op == "has":
        return isinstance(value, list | dict) and any(matches(item, "eq", operands) for item in value)
    if op in ("prefix", "contains"):
        return isinstance(value, str) and (value.startswith(operands[0]) if op == "prefix" else operands[0] in value)
    if op in ("notprefix", "notcontains"):
        return isinstance(value, str) and not matches(value, op.removeprefix("not"), operands)
    read = [one for operand in operands if (one := read_as_kind_of(value, operand)) is not None]
    if op == "between":
        return len(read) == 2 and read[0] <= value <= read[1]
    if op in ("in", "notin"):
        return bool(read) and (value in read) == (op == "in")
    return bool(read) and getattr(operator, op)(value, read[0])


CONDITIONS = """
    plan~eq~pro plan~ne~pro plan~eq~7 plan~in~free,7.0 plan~notin~pro,7 plan~prefix~e plan~contains~r plan~null
    n~eq~true n~eq~1 n~ne~4 n~gt~1400.5 n~le~-1000 n~between~299.5,901 n~eq~9007199254740993 n~eq~9007199254740992
    n~notnull user.id~lt~700 user.id~eq~1001 user.id~null user~notnull user~has~name tags~has~a tags~has~5
    tags~eq~a rare.z~ge~1000 absent~null absent~ne~1 plan~notprefix~p plan~notcontains~o absent~notprefix~a
"""


def test_filters(parquetfs, events):
    source, documents = events
    for condition in CONDITIONS.split():
        path, op, *rest = condition.split("~")
        operands = rest[0].split(",") if rest else []
        expected = [i for i, one in enumerate(documents) if matches(field(one, path), op, operands)]
        assert ids(parquetfs, source, f"v.{condition}") == expected, condition


def test_fields_in_a_pipeline(parquetfs, events):
    source, documents = events
    plans = [plan for one in documents if isinstance(plan := field(one, "plan"), str) and plan.isalpha()]
    counts = parquetfs.lines(source, "v.plan~regex~^%5CpL+$/v.plan,@count.csv")
    assert counts == ["v.plan,count"] + [f"{plan},{plans.count(plan)}" for plan in sorted(set(plans))]
    numbers = [n for one in documents if type(n := field(one, "n")) in (int, float) and n < 0]
    assert parquetfs.lines(source, "v.n~lt~0/@sort~v.n/v.n.txt") == list(map(str, sorted(numbers)))
    backwards = [bare(field(one, "user.id")) for one in reversed(documents) if field(one, "plan") == "pro"]
    assert parquetfs.lines(source, "@sort~id~desc/@head~1500/v.plan=pro/v.user.id.txt") == backwards


def test_fields_of_exploded_texts(parquetfs, tmp_path):
    texts = [['{"a":1}', None, '{"a":1.0}'], [], ['{"a":"1"}', '{"a":2.5}', "{}"]]
    pq.write_table(pa.table({"v": texts}), tmp_path / "t.parquet")
    assert parquetfs.lines(tmp_path, "@explode~v/v.a.txt") == ["1", "", "1.0", "1", "2.5", ""]
    groups = parquetfs.lines(tmp_path, "@explode~v/v.a,@count.jsonl")
    assert [tuple(json.loads(line).values()) for line in groups] == [(1, 2), (2.5, 1), ("1", 1), (None, 2)]


NUMBERS = [
    "0.1",
    "0.10000000000000001",
    "9007199254740993",
    "9007199254740992.0",
    "-9223372036854775808",
    "18446744073709551616",
    "9" * 38,
    "1" + "0" * 40,
    "0.12345678901234567890123456789012345678",
    "123456789012345.678",
    "-1.5E-300",
    "1e2",
    "100",
    "-0.000001",
]


def test_numbers_keep_their_values(parquetfs, tmp_path):
    file = write_texts(tmp_path / "t.parquet", [f'{{"n":{number},"in":[{number}]}}' for number in NUMBERS])
    exact = list(map(Decimal, NUMBERS))
    assert list(map(Decimal, parquetfs.lines(file, "v.n.txt"))) == exact
    assert [Decimal(line.strip("[]")) for line in parquetfs.lines(file, "v.in.txt")] == exact
    for operand in [*NUMBERS[:6], "0.099999999999999999", "100.0", "-0.00000100000000000000001", "inf"]:
        for op in ("eq", "ne", "lt", "ge"):
            expected = [i for i, number in enumerate(exact) if getattr(operator, op)(number, Decimal(operand))]
            assert list(map(int, parquetfs.lines(file, f"v.n~{op}~{operand}/id.txt"))) == expected, (op, operand)


@pytest.mark.parametrize("number", ["1" * 39, "0." + "3" * 39, "1e999", "1e-999"])
def test_a_number_that_would_change_fails_only_its_own_field(parquetfs, tmp_path, number):
    file = write_texts(tmp_path / "t.parquet", ["{}", f'{{"n":{number},"m":1}}'])
    assert parquetfs.lines(file, "v.m.txt") == ["", "1"]
    message = parquetfs.error("cat", file, "v.n.txt")
    assert "row 1" in message
    assert number[:20] in message


def test_spellings_of_json(parquetfs, tmp_path):
    deep = "[" * 900 + "]" * 900
    texts = [
        '\ufeff \r\n{ "a" :\t"x" } \n',
        r'{"b":{"a":1},"c":"\"a\":2","\u0061":"\ud83d\ude00\/\u0000"}',
        '{"a":{"z":1,"y":null,"z":2},"a":3}',
        f'{{"b":{deep},"a":{deep}}}',
        '{"A":1,"a.b":2,"":3}',
        '[{"a":1}]',
        "null",
        None,
    ]
    file = write_texts(tmp_path / "t.parquet", texts)
    assert parquetfs.lines(file, "v.a.txt") == ["x", "😀/\0", '{"y":null,"z":1}', deep, "", "", "", ""]
    assert parquetfs.lines(file, "id=4/V.A,v.a%2Eb,v.a.b.csv") == ["v.A,v.a.b,v.a.b", "1,2,"]
    file = write_texts(tmp_path / "deep.parquet", ["[" * 100_000])
    assert "nested past the limit of 1000" in parquetfs.error("cat", file, "v.a.txt")


def test_strings_print_as_any_text_does(parquetfs, tmp_path):
    strings = ["plain", "", None, 'a,"b"', "tab\tline\nback\\", "null"]
    pq.write_table(pa.table({"v.s": strings}), tmp_path / "plain.parquet")
    file = write_texts(tmp_path / "t.parquet", [json.dumps({"s": one}) for one in strings])
    for suffix in ("csv", "tsv", "txt", "jsonl"):
        assert parquetfs.cat(file, f"v.s.{suffix}") == parquetfs.cat(tmp_path / "plain.parquet", f"v.s.{suffix}")
    file = write_texts(tmp_path / "nested.parquet", [json.dumps({"s": strings})])
    assert parquetfs.lines(file, "v.s.txt") == [compact(strings)]


@pytest.mark.parametrize("use_dictionary", [False, True])
def test_text_that_is_not_json_fails_with_its_row(parquetfs, tmp_path, use_dictionary):
    for bad in ["", "plain", '{"a":1} x', '{"a":1,}', '{"a":1,"b":[01]}', '{"a":1,"b":"\n"}', '{"a":1,"b":NaN}']:
        texts = ['{"a":1}'] * 57 + [bad] + ['{"a":1}'] * 22
        file = write_texts(tmp_path / "t.parquet", texts, use_dictionary=use_dictionary, row_group_size=40)
        for path in ("v.a.csv", "id~gt~50/v.a=1/id.csv"):
            message = parquetfs.error("cat", file, path)
            assert all(part in message for part in ("t.parquet", "column 'v.a'", "row 57", "is not JSON")), message
    assert parquetfs.lines(file, "id~ne~57/v.a.txt") == ["1"] * 79


def test_damaged_text_fails_where_python_does(parquetfs, tmp_path):
    rng = random.Random(1)
    for _ in range(80):
        text = list('{"b":[-1.5e3,true,{"c":"long enough é\\n"},0.25],"a":10,"d":null}')
        text[rng.randrange(len(text))] = rng.choice(["", "", " ", *'"\\,:]}0.-e\t'])
        text = "".join(text)
        done = parquetfs.run("cat", write_texts(tmp_path / "t.parquet", [text]), "v.a.jsonl")
        try:
            expected = {"v.a": field(json.loads(text), "a")}
        except ValueError:
            expected = None
        assert (json.loads(done.stdout) if done.returncode == 0 else None) == expected, text


def test_an_unused_dictionary_entry_fails_nothing(parquetfs, tmp_path):
    texts = pa.DictionaryArray.from_arrays([1, None] * 20, ["not JSON", '{"a":"x"}'])
    pq.write_table(pa.table({"v": texts}), tmp_path / "t.parquet", compression="none", write_statistics=False)
    assert b"not JSON" in (tmp_path / "t.parquet").read_bytes()
    assert parquetfs.lines(tmp_path, "v.a.txt") == ["x", ""] * 20


def test_names_of_the_schema_come_first(parquetfs, tmp_path):
    text = '{"b":"member","c":"member"}'
    columns = {
        "a": [text, None],
        "a.b": ["column", None],
        "A.C": ["any case", None],
        "s": [{"t": text}, None],
        "by_text": pa.array([[("k", text), ("k.b", "entry")], []], pa.map_(pa.string(), pa.string())),
        "by_number": pa.array([[(1, text)], [(2, "not JSON")]], pa.map_(pa.int32(), pa.string())),
        "number": [1, 2],
    }
    (tmp_path / "part=x").mkdir()
    pq.write_table(pa.table(columns), tmp_path / "part=x/0.parquet")
    pq.write_table(pa.table({"number": [3]}), tmp_path / "part=x/1.parquet")
    lines = parquetfs.lines(tmp_path, "a.b,a.c,s.t.b,by_text.k.b,by_number.1.b.csv")
    assert lines[1:] == ["column,any case,member,entry,member", ",,,,", ",,,,"]
    assert parquetfs.lines(tmp_path, "s.t.b~null/number.txt") == ["2", "3"]
    for name in ("number.b", "part.b", "a..b"):
        assert "unknown column" in parquetfs.error("cat", tmp_path, f"{name}.csv")
    assert "not a valid pattern" in parquetfs.error("cat", tmp_path, "a.x~regex~(/number.csv")


def test_variants_below_a_struct_and_a_map(parquetfs, tmp_path):
    holder = pa.struct([variant(pa.struct([("a", pair(pa.int8()))]))])
    values = [{"v": row(record((1, TRUE)), {"a": {"typed_value": 1}})}, {"v": row(SEVEN)}, {"v": None}, None]
    file = write(tmp_path / "struct.parquet", pa.field("s", holder), values)
    assert parquetfs.lines(file, "s.v.a,s.v.b.csv")[1:] == ["1,true", ",", ",", ","]
    assert ids(parquetfs, file, "s.v.a~null") == [1, 2, 3]
    file = write(tmp_path / "map.parquet", pa.field("m", pa.map_(pa.string(), holder)), [[("k", v)] for v in values])
    assert parquetfs.lines(file, "m.k.v.a,m.k.v.b,m.l.v.a.csv")[1:] == ["1,true,", ",,", ",,", ",,"]
    assert ids(parquetfs, file, "m.k.v.a=1") == [0]


def test_kinds_that_json_lacks(parquetfs, tmp_path):
    kinds = "'2026-03-01'::DATE, '2026-03-01 10:00:00'::TIMESTAMP, 1.50::DECIMAL(5,2), 0.1::FLOAT, 'a\\x00'::BLOB"
    selects = [f"SELECT {i} AS id, {{'x': {kind}}}::VARIANT AS v" for i, kind in enumerate(kinds.split(", "))]
    duckdb.sql(f"COPY ({' UNION ALL '.join(selects)} ORDER BY id) TO '{tmp_path / 't.parquet'}'")
    assert parquetfs.lines(tmp_path, "v.x.txt") == ["2026-03-01", "2026-03-01T10:00:00.000000", "1.50", "0.1", "a\\x00"]
    assert ids(parquetfs, tmp_path, "v.x=2026-03-01") == [0, 1]
    assert ids(parquetfs, tmp_path, "v.x~in~1.5,0.1") == [2, 3]
    assert ids(parquetfs, tmp_path, "v.x~prefix~a") == [4]


def test_fields_of_the_public_cases(parquetfs, shared):
    folder = shared / "data/parquet-testing/shredded_variant"
    objects = 0
    for case in json.loads((folder / "cases.json").read_text()):
        if "VariantObject" not in str(case) or "error_message" in case or "INVALID" in case["parquet_file"]:
            continue
        file = folder / case["parquet_file"]
        wholes = [json.loads(line)["var"] for line in parquetfs.lines(file, "var.jsonl")]
        paths = ["a", "b", "c", "d", "c.a", "c.b"]
        parts = parquetfs.lines(file, ",".join(f"var.{path}" for path in paths) + ".jsonl")
        assert [list(json.loads(line).values()) for line in parts] == [[field(w, p) for p in paths] for w in wholes]
        objects += 1
    assert objects > 10


def test_bytes_lost_from_a_field_fail_the_read(parquetfs, tmp_path):
    file = write(tmp_path / "t.parquet", variant(), [row(record((0, b"\x01" + b"x" * 64), (1, SEVEN)))])
    assert "belong to no value" in parquetfs.error("cat", file, "v.a.csv")


def test_equal_values_are_written_as_equal_variants(parquetfs, tmp_path):
    source = tmp_path / "source"
    source.mkdir()
    inner = record((2, b"\x18\x07" + bytes(7)), (1, array(b"\x40\x01\0\0\0x")))
    write(source / "0.parquet", variant(), [row(record((0, inner)), metadata=NAMES)])
    write_variants(source / "1.parquet", ['{"z":0,"a":{"b":["x"],"c":7}}'])
    texts = write_texts(tmp_path / "t.parquet", ['{"a":{"c":7, "b":["\\u0078"]}}', '{"a":"text"}', "{}"])
    (tmp_path / "view.parquet").write_bytes(parquetfs.cat(source, "v.a.parquet"))
    parquetfs.output("write", texts, tmp_path / "written", "--select", "v.a")
    (written,) = (tmp_path / "written").glob("*.parquet")
    assert parquetfs.lines(written, "v.a.txt") == ['{"b":["x"],"c":7}', '"text"', ""]
    theirs = duckdb.sql(f"""SELECT typeof("v.a"), "v.a"::JSON FROM '{written}' LIMIT 2""").fetchall()
    assert theirs == [("VARIANT", '{"b":["x"],"c":7}'), ("VARIANT", '"text"')]
    stored = pq.read_table(tmp_path / "view.parquet")["v.a"].to_pylist() + pq.read_table(written)["v.a"].to_pylist()[:1]
    assert stored == stored[:1] * 3


def test_a_shredded_field_reads_and_skips_by_its_own_columns(parquetfs, tmp_path):
    file = tmp_path / "t.parquet"
    value = "{'user': {'id': id}, 'kept': md5(id::TEXT), 'rest': md5((-id)::TEXT)}::VARIANT"
    options = "ROW_GROUP_SIZE 2048, SHREDDING {'v': 'STRUCT(user STRUCT(id BIGINT), kept VARCHAR)'}"
    duckdb.sql(f"COPY (SELECT id, {value} AS v FROM range(8192) t(id)) TO '{file}' ({options})")
    assert parquetfs.json(file, "v.user.id.meta.json")["bytes_read"] < file.stat().st_size / 5
    assert parquetfs.json(file, "v.rest.meta.json")["bytes_read"] < file.stat().st_size * 0.7
    report = parquetfs.json(file, "v.user.id=5000/v.kept.meta.json")
    assert (report["rows"], report["row_groups"]["read"], report["row_groups"]["total"]) == (1, 1, 4)
    assert report["filters"][0]["stage"] == "pushed"
    for nothing in ("v.user.id=many", "v.user.id~null", "v.user.name=x"):
        assert parquetfs.json(file, f"{nothing}/id.meta.json")["row_groups"]["read"] == 0


@pytest.mark.parametrize("use_dictionary", [False, True])
def test_rows_kept_in_value_are_never_skipped(parquetfs, tmp_path, use_dictionary):
    """The typed numbers are even and ascend, so their statistics rule out the 7s that `value` holds."""
    parts = [{"typed_value": 100 + 2 * i} for i in range(4000)]
    parts[1500], parts[2500], parts[3500] = {"value": SEVEN}, {"value": NULL}, {}
    options = {"row_group_size": 1000, "max_rows_per_page": 100, "write_page_index": True}
    rows = [row(typed={"a": part}) for part in parts]
    shredded = variant(pa.struct([("a", pair(pa.int64()))]))
    file = write(tmp_path / "t.parquet", shredded, rows, use_dictionary=use_dictionary, **options)
    for condition, expected, most_decoded in [
        ("v.a=7", [1500], 100),
        ("v.a~lt~104", [0, 1, 1500], 200),
        ("v.a=2102", [1001], 200),
        ("v.a=5102", [2501], 200),
        ("v.a=7~or~v.a=8098", [1500, 3999], 200),
        ("v.a=101", [], 100 if use_dictionary else 200),
        ("v.a~null", [2500, 3500], 300),
        ("v.a~notnull", [i for i in range(4000) if i not in (2500, 3500)], 4000),
        ("v.a~ge~100", [i for i in range(4000) if i not in (1500, 2500, 3500)], 4000),
    ]:
        assert ids(parquetfs, file, condition) == expected, condition
        assert parquetfs.json(file, f"{condition}/id.meta.json")["rows_decoded"] <= most_decoded, condition
