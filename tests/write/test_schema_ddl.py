"""`.meta/schema.ddl` is what `--schema` takes, so a table that is exported as text comes back as it was."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from samples import KINDS, SCALARS, by_pyarrow, columns

ODD_NAMES = [
    "first name",
    "a`b",
    'a"b',
    "it's",
    "a,b",
    "a.b",
    "a:b",
    "x<y>",
    "1st",
    "not",
    "comment",
    "é",
    "a\nb",
    "$x",
]


def ddl_of(parquetfs, source, path=""):
    return parquetfs.cat(source, f"{path}/.meta/schema.ddl").decode()


def round_trip(parquetfs, source, tmp_path, suffix, path=""):
    ddl = ddl_of(parquetfs, source, path)
    (text := tmp_path / f"export{suffix}").write_bytes(parquetfs.cat(source, f"{path}/@all{suffix}"))
    parquetfs.output("write", text, copy := tmp_path / "copy.parquet", "--schema", ddl)
    assert ddl_of(parquetfs, copy) == ddl
    assert parquetfs.cat(copy, f"@all{suffix}") == text.read_bytes()
    return pq.read_schema(copy)


@pytest.mark.parametrize(("suffix", "names"), [(".csv", SCALARS), (".jsonl", KINDS)])
def test_every_type(parquetfs, tmp_path, suffix, names):
    source = by_pyarrow(columns(names), tmp_path / "t.parquet")
    copied, original = round_trip(parquetfs, source, tmp_path, suffix), pq.read_schema(source)
    assert [name for name in names if copied.field(name).type != original.field(name).type] == ["json", "fixed"]
    assert parquetfs.cat(source, "@all.jsonl", "--schema", ddl_of(parquetfs, source)) == parquetfs.cat(
        source, "@all.jsonl"
    )


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_odd_names(parquetfs, tmp_path, suffix):
    table = {name: ["007"] for name in ODD_NAMES} | {"wait": pa.array([5], pa.duration("ms"))}
    if suffix == ".jsonl":
        table |= {"nested": [[dict.fromkeys(ODD_NAMES, 1)]], "nothing": [None]}
    pq.write_table(pa.table(table), source := tmp_path / "t.parquet")
    assert round_trip(parquetfs, source, tmp_path, suffix).types == pq.read_schema(source).types


def test_partitions_and_steps(parquetfs, tmp_path):
    rows = pa.table({"n": pa.array([1, 2], pa.int8()), "year": [2025, 2026], "month": ["01", "12"]})
    pq.write_to_dataset(rows, source := tmp_path / "t", partition_cols=["year", "month"])
    assert ddl_of(parquetfs, source) == "n tinyint,\nyear bigint,\nmonth string\n"
    assert ddl_of(parquetfs, source, "@by~year") == "year bigint,\ncount bigint\n"
    round_trip(parquetfs, source, tmp_path, ".csv", "year=2026")


def test_what_the_option_cannot_state_fails_by_name(parquetfs, tmp_path):
    pq.write_table(pa.table([[1], [2]], ["twice", "twice"]), tmp_path / "twice.parquet")
    pq.write_table(pa.table({"a\0b": [1]}), tmp_path / "nul.parquet")
    assert "column 'twice': --schema cannot" in parquetfs.error("cat", tmp_path / "twice.parquet", ".meta/schema.ddl")
    assert "NUL" in parquetfs.error("cat", tmp_path / "nul.parquet", ".meta/schema.ddl")

    (source := tmp_path / "t").mkdir()
    for number, value in enumerate([1, "a"]):
        pq.write_table(pa.table({"id": [number], "clash": [value]}), source / f"part-{number}.parquet")
    assert "column 'clash'" in parquetfs.error("cat", source, ".meta/schema.ddl")
    assert ddl_of(parquetfs, source, "@drop~clash") == "id bigint\n"


def test_names_that_differ_in_case_keep_their_own_values(parquetfs, tmp_path):
    for file, name in enumerate(["Name", "name"]):
        row = {name: ["top"], "s": [{name: "field"}], "list": [[{name: "element"}]]}
        pq.write_table(pa.table(row), tmp_path / f"part-{file}.parquet")
    schema = ("--schema", parquetfs.cat(tmp_path, ".meta/schema.ddl").decode())
    for path in ("@all.jsonl", "name.jsonl", "s.Name.jsonl", "name=top/.meta/count", "s.name~null/.meta/count"):
        assert parquetfs.cat(tmp_path, path, *schema) == parquetfs.cat(tmp_path, path)
    assert parquetfs.lines(tmp_path, "Name,name.csv", *schema)[1:] == ["top,", ",top"]
    # Only a name at the same level keeps a field from another.
    other_levels = ("--schema", "name string, s struct<Name:string>")
    assert parquetfs.lines(tmp_path, "name,s.Name.csv", *other_levels)[1:] == ["top,field"] * 2


def test_a_csv_column_is_not_taken_for_its_namesake(parquetfs, tmp_path):
    (text := tmp_path / "t.csv").write_text("Name,id\nA,1\n")
    error = parquetfs.error("write", text, tmp_path / "t", "--schema", "Name string, name string", status=2)
    assert "--schema names 'name'" in error
