"""Filters typed as SQL or pandas would have them keep their meaning, and are told the right spelling."""

import json
import re
import shlex
from datetime import datetime

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = {
    "id": range(8),
    "country": ["IE", "GB", "IE", "=IE", "AT&T", "O'Brien", None, "ie"],
    "device": ["ios", "ios", "web", "web", None, "ios", "web", "tv"],
    "amount": [5, 10, 15, 20, 25, None, 35, 40],
    "ts": [datetime(2025 + i % 2, 9 + i % 3, 1 + i, 10) for i in range(8)],
    "tags": [["gift"], ["sale"], [], None, ["gift,sale"], ["new", "sale"], ["new"], []],
}


@pytest.fixture
def table(tmp_path):
    pq.write_table(pa.table(ROWS), tmp_path / "t.parquet")
    return tmp_path / "t.parquet"


def meant(message):
    (path,) = re.findall(r"did you mean '(.*?)'\?", message)
    return path


def ids(parquetfs, table, path):
    """The rows of a path that gets no note."""
    done = parquetfs.run("cat", table, f"{path}/id.txt")
    assert (done.returncode, done.stderr) == (0, b"")
    return list(map(int, done.stdout.split()))


def sql_ids(table, condition):
    return [row for (row,) in duckdb.sql(f"SELECT id FROM '{table}' WHERE {condition} ORDER BY id").fetchall()]


@pytest.mark.parametrize(
    ("typed", "rows", "condition"),
    [
        ("country==IE", [3], "country = 'IE'"),
        ("country<>IE", [3], "country <> 'IE'"),
        ("country='IE'", [], "country = 'IE'"),
        ("country=IE~and~device=ios", [], "country = 'IE' AND device = 'ios'"),
        ("country=IE&device=ios", [], "country = 'IE' AND device = 'ios'"),
        ("country~in~IE, GB", [0, 2], "country IN ('IE', 'GB')"),
        ("country=IE,GB", [], "country IN ('IE', 'GB')"),
        ("country=IE|GB", [], "country IN ('IE', 'GB')"),
        ("country~ne~IE,GB", [0, 1, 2, 3, 4, 5, 7], "country NOT IN ('IE', 'GB')"),
        ("tags~has~gift,sale", [4], "list_has_any(tags, ['gift', 'sale'])"),
        ("country=I*", [], "country LIKE 'I%'"),
        ("country=None", [], "country IS NULL"),
        ("country=NULL", [], "country IS NULL"),
        ("amount~between~20,5", [], "amount BETWEEN 5 AND 20"),
        ("country~between~IE,GB", [], "country BETWEEN 'GB' AND 'IE'"),
        ("ts~month=2026-10-02", [], "year(ts) = 2026 AND month(ts) = 10"),
    ],
)
def test_a_slip_keeps_its_meaning_and_gets_one_note(parquetfs, table, typed, rows, condition):
    done = parquetfs.run("cat", table, f"{typed}/id.txt")
    assert (done.returncode, list(map(int, done.stdout.split()))) == (0, rows)
    (note,) = done.stderr.decode().splitlines()
    assert ids(parquetfs, table, meant(note)) == sql_ids(table, condition)
    assert ids(parquetfs, table, re.findall(r"write '(.*)'$", note)[0]) == rows
    assert parquetfs.run("ls", table, typed).stderr == done.stderr


@pytest.mark.parametrize(
    "condition",
    [
        "country = 'O''Brien'",
        "amount==5",
        "amount<>5",
        "amount>5 AND device='ios' OR country IS NULL",
        "NOT (amount BETWEEN 10 AND 20 AND device = 'web')",
        "country NOT IN ('IE', 'GB')",
        "lower(country)='ie'",
        "country LIKE '_E'",
        "country NOT LIKE '%E'",
        "country ILIKE 'I%'",
    ],
)
def test_the_spelling_in_an_error_means_what_the_sql_does(parquetfs, table, condition):
    expected = sql_ids(table, condition)
    assert expected
    for before in ("", "@sort~id/"):
        path = meant(parquetfs.error("cat", table, f"{before}{condition}/id.txt"))
        assert ids(parquetfs, table, before + path) == expected


@pytest.mark.parametrize(
    ("typed", "slip", "spelling"),
    [
        ("@sort~device,{}/id.txt", "-amount", "amount~desc"),
        ("@sort~{}/id.txt", "amount DESC", "amount~desc"),
        ("device,{}.csv", "count", "@count"),
        ("{}.csv", "count(*)", "@count"),
        ("{}.csv", "sum(amount)", "amount~sum"),
        ("@by~device/device,{}.csv", "AVG(amount)", "amount~mean"),
        ("{}/id.txt", "country~IE", "country=IE"),
        ("country~{}~IE/id.txt", "inn", "in"),
        ("country~{}~IE/id.txt", "eg", "eq"),
        ("{}/id.txt", "@limit~5", "@head~5"),
        ("{}/id.txt", "@head=5", "@head~5"),
        ("{}/id.txt", "head~5", "@head~5"),
        ("{}/id.txt", "LIMIT 5", "@head~5"),
        ("{}/@all.csv", "@groupby~country", "@by~country"),
        ("{}/id.txt", "@orderby~amount", "@sort~amount"),
        ("{}/id.txt", "ts~year=2026", "ts~year=2026-01-01"),
        ("{}/id.txt", "ts~month=2026-10", "ts~month=2026-10-01"),
        ("{}/id.txt", "id=0~or~ts~in~2026-09,2026-10", "id=0~or~ts~month~in~2026-09-01,2026-10-01"),
    ],
)
def test_an_error_gives_a_spelling_that_works(parquetfs, table, typed, slip, spelling):
    assert meant(parquetfs.error("cat", table, typed.format(slip))) == spelling
    assert parquetfs.lines(table, typed.format(spelling))


def test_the_number_of_a_month_gets_an_example(parquetfs, table):
    assert "the start of the month, such as 2026-10-01" in parquetfs.error("cat", table, "ts~month=10/id.txt")


def test_a_join_lists_the_columns_of_its_side_table(parquetfs, table, tmp_path):
    (side := tmp_path / "countries.csv").write_text("code,name\nIE,Ireland\n")
    message = parquetfs.error("cat", table, "@join~countries~country/name.txt", "--with", side)
    assert "its columns are code, name" in message
    (step,) = re.findall(r"as in '(.*)'", message)
    assert parquetfs.run("cat", table, f"id=0/{step}/name.txt", "--with", side).stdout == b"Ireland\n"


def test_a_path_joined_to_its_source_gets_the_command(parquetfs, tmp_path):
    pq.write_to_dataset(pa.table(ROWS).slice(0, 3), source := tmp_path / "my table", partition_cols=["device"])
    for operands in ([source / "device=ios/country=IE/id.txt"], [source / "device=ios/country=IE", "id.txt"]):
        command = shlex.split(parquetfs.error("cat", *operands).split("SOURCE and PATH: parquetfs ")[1])
        assert command == ["cat", str(source), "device=ios/country=IE/id.txt"]
    assert parquetfs.run(*command).stdout == b"0\n"
    assert "space" not in parquetfs.error("cat", source / "missing.parquet")


def test_a_source_of_text_is_pointed_to_write(parquetfs, tmp_path):
    (text := tmp_path / "march.csv").write_text("a\n1\n")
    assert f"parquetfs write {text} march.parquet" in parquetfs.error("cat", text, "@head~2/@all.csv")


@pytest.mark.parametrize("is_delta", [False, True])
def test_a_listed_partition_gets_no_note(parquetfs, tmp_path, mount, is_delta):
    values = ["None", "A*", "IE|GB", "IE,GB"]
    source = tmp_path / "parts"
    fields = [{"name": name, "type": kind, "nullable": True} for name, kind in (("id", "long"), ("kind", "string"))]
    schema = json.dumps({"type": "struct", "fields": fields})
    described = {"id": "t", "format": {"provider": "parquet"}, "schemaString": schema, "partitionColumns": ["kind"]}
    log = [{"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}}, {"metaData": described}]
    for row, value in enumerate(values):
        (file := source / (f"{row}" if is_delta else f"kind={value}") / "t.parquet").parent.mkdir(parents=True)
        pq.write_table(pa.table({"id": [row]}), file)
        added = {"path": f"{row}/t.parquet", "partitionValues": {"kind": value}, "size": file.stat().st_size}
        log.append({"add": added})
    if is_delta:
        (source / "_delta_log").mkdir()
        (source / "_delta_log" / f"{0:020}.json").write_text("".join(json.dumps(line) + "\n" for line in log))
    root = mount(source)
    for row, value in enumerate(values):
        assert ids(parquetfs, source, f"kind={value}") == ids(parquetfs, source, f"id~ge~0/kind={value}") == [row]
        assert (root / f"kind={value}" / "id.txt").read_text() == f"{row}\n"
    assert "note" not in (root / ".meta/errors.log").read_text()
    assert meant(parquetfs.run("cat", source, "kind=B*/id.txt").stderr.decode()) == "kind~glob~B*"


def test_a_misspelt_column_keeps_its_own_suggestion(parquetfs, table):
    assert meant(parquetfs.error("cat", table, "contry==IE/id.txt")) == "country"


def test_honest_values_and_real_folders_get_no_note(parquetfs, table, tmp_path):
    for path, rows in {"country=AT&T": [4], "country=O'Brien": [5], "country=IE&colour=red": []}.items():
        assert ids(parquetfs, table, path) == rows
    (folder := tmp_path / "parts" / "kind='a'").mkdir(parents=True)
    table.rename(folder / "t.parquet")
    assert ids(parquetfs, folder.parent, "kind='a'") == list(ROWS["id"])


def test_partitions_know_the_stored_columns(parquetfs, tmp_path):
    pq.write_to_dataset(pa.table(ROWS).slice(0, 3), tmp_path, partition_cols=["country"])
    done = parquetfs.run("cat", tmp_path, "country=IE&device=ios/id.txt")
    assert (done.returncode, meant(done.stderr.decode())) == (0, "country=IE/device=ios")


def test_write_gives_the_note(parquetfs, table, tmp_path):
    (text := tmp_path / "t.csv").write_bytes(parquetfs.cat(table, "@all.csv"))
    for arguments in (
        (table, tmp_path / "a", "--select", "country='IE'"),
        (text, tmp_path / "b", "--select", "country='IE'/id"),
        (table, tmp_path / "a", "--select", "country='IE'", "--mode", "overwrite"),
    ):
        done = parquetfs.run("write", *arguments)
        assert (done.returncode, meant(done.stderr.decode())) == (0, "country=IE")
    assert parquetfs.lines(table, ".meta/count") == ["8"]


@pytest.mark.parametrize("partitions", [[], ["country"]])
@pytest.mark.parametrize(
    "options",
    [
        ["--delete", "country!=IE&device=ios"],
        ["--delete", "country==IE"],
        ["--select", "country==IE", "--mode", "overwrite"],
        ["--select", "country==IE", "--mode", "overwrite", "--allow-fewer-rows"],
        ["--select", "@sort~id/country==IE", "--mode", "overwrite", "--allow-fewer-rows"],
    ],
)
def test_a_slip_costs_a_table_no_rows(parquetfs, tmp_path, partitions, options):
    pq.write_to_dataset(pa.table(ROWS).slice(0, 3), folder := tmp_path / "t", partition_cols=partitions)
    before = {path: path.read_bytes() for path in folder.rglob("*.parquet")}
    done = parquetfs.run("write", folder, folder, *options)
    note, error = done.stderr.decode().splitlines()
    assert done.returncode == 1
    assert "did you mean" in note
    assert "looks mistyped" in error
    assert {path: path.read_bytes() for path in folder.rglob("*.parquet")} == before


def test_the_escaped_spelling_deletes_the_text(parquetfs, tmp_path):
    pq.write_table(pa.table({"country": ["IE", "=IE"]}), file := tmp_path / "t.parquet")
    note = parquetfs.run("write", file, file, "--delete", "country==IE").stderr.decode().splitlines()[0]
    parquetfs.output("write", file, file, "--delete", re.findall(r"write '(.*)'$", note)[0])
    assert pq.read_table(file).to_pydict() == {"country": ["IE"]}


@pytest.mark.parametrize("report", ["id.meta", ".meta/advice.txt"])
def test_reports_start_with_the_note(parquetfs, table, report):
    assert meant(parquetfs.lines(table, f"country==IE/{report}")[0]) == "country=IE"
    assert b"Note" not in parquetfs.cat(table, f"country=IE/{report}")


def test_the_json_report_has_notes_only_for_a_slip(parquetfs, table):
    assert [meant(note) for note in parquetfs.json(table, "country==IE/id.meta.json")["notes"]] == ["country=IE"]
    assert "notes" not in parquetfs.json(table, "country=IE/id.meta.json")


def test_a_mount_logs_the_note_once(table, mount):
    root = mount(table)
    for name in ("id.txt", "@all.csv", ".meta/count", "id.txt"):
        (root / "country==IE" / name).read_bytes()
    with pytest.raises(FileNotFoundError):
        (root / "country in (IE,GB)").stat()
    log = (root / ".meta/errors.log").read_text()
    assert re.findall(r"did you mean '(.*?)'", log) == ["country=IE", "country~in~IE,GB"]


def test_the_help_spells_alternatives_without_an_equals_sign(parquetfs, table):
    (example,) = (line for line in parquetfs.lines(table, "@help.txt") if "cat " in line and "~or~" in line)
    assert "~eq~" in example
    assert "=" not in example
