"""Filters typed as SQL or pandas would have them keep their meaning, and are told the right spelling."""

import re

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = {
    "id": range(8),
    "country": ["IE", "GB", "IE", "=IE", "AT&T", "O'Brien", None, "ie"],
    "device": ["ios", "ios", "web", "web", None, "ios", "web", "tv"],
    "amount": [5, 10, 15, 20, 25, None, 35, 40],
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
        (table, table, "--delete", "country='IE'"),
    ):
        done = parquetfs.run("write", *arguments)
        assert (done.returncode, meant(done.stderr.decode())) == (0, "country=IE")
    assert parquetfs.lines(table, ".meta/count") == ["8"]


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
