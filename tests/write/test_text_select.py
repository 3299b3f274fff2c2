"""`--select` on text gives what it gives on the same rows as Parquet, and reads the text directly."""

import subprocess

import pyarrow.parquet as pq
import pytest
from text_writing import TextWriter, json_lines

ROWS = 30_000  # Several blocks of text.


def row(n):
    user = None if n % 7 == 0 else {"name": f"u{n % 5}", "age": n % 90 if n % 3 else None}
    return {"id": n, "user": user, "tags": ["a", "b", "c"][: n % 4], "attrs": {"k": n % 11} if n % 2 else {}}


@pytest.fixture
def writer(parquetfs, tmp_path):
    return TextWriter(parquetfs, tmp_path)


@pytest.fixture(scope="module")
def text():
    return json_lines(map(row, range(ROWS)))


SCHEMA = ["--schema", "attrs map<string,bigint>"]


@pytest.fixture(scope="module")
def as_parquet(parquetfs, text, tmp_path_factory):
    writer = TextWriter(parquetfs, tmp_path_factory.mktemp("whole"))
    assert writer.table(text, *SCHEMA).num_rows == ROWS
    return writer.dest


@pytest.mark.parametrize("name", ["in.jsonl", "-"])
@pytest.mark.parametrize(
    "select",
    [
        "id,user.name,id,user,attrs.k",
        "user.age~gt~80~or~tags~has~c/attrs.k~lt~3/@row,@all",
        "@row~ge~29990/user~notnull/user.age",
        "id~lt~0/@all",
        "user.name=u1/@head~4000/@row,tags",
        "@head~0/@all",
        "user.name=u1/@tail~4000/@row,@all",
        "@tail~3/@all",
        "@tail~0/id",
        "id~gt~100/@sample~50/@row,@all",
        "@sample~20000/id",
        "@sample~99999/id",
    ],
)
def test_rows_and_types_are_those_of_parquet(parquetfs, writer, text, as_parquet, select, name):
    expected = writer.folder / "expected.parquet"
    parquetfs.output("write", as_parquet, expected, "--select", select)
    assert writer.table(text, *SCHEMA, "--select", select, name=name).equals(pq.read_table(expected))


@pytest.mark.parametrize("name", ["in.jsonl", "-"])
def test_shards_are_equal_shares_of_the_matches(writer, text, name):
    shards = [writer.table(text, "--select", f"@shard~{k}~3/id~ge~3/id", name=name)["id"] for k in (1, 2, 3)]
    assert [len(shard) for shard in shards] == [9999] * 3
    assert [n for shard in shards for n in shard.to_pylist()] == list(range(3, ROWS))


@pytest.fixture(scope="module")
def late_key():
    """Its last row is past the text that the first types come from."""
    return json_lines([*({"id": n, "pad": "x" * 1000} for n in range(5000)), {"id": "last", "late": 1}])


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        (["late=1/id,late"], [{"id": "last", "late": 1}]),
        (["id~prefix~la/id"], [{"id": "last"}]),
        (["@head~1/id"], [{"id": "0"}]),
        (["@tail~1/@row"], [{"@row": 5000}]),
        (["@row=0/@all", "--sort-by", "late"], [{"id": "0", "pad": "x" * 1000, "late": None}]),
    ],
)
def test_names_and_types_are_those_of_the_whole_text(writer, late_key, options, rows):
    assert writer.rows(late_key, "--select", *options) == rows


def test_a_name_that_no_row_has_is_a_mistake(writer, late_key):
    assert "'late'" in writer.refusal(late_key, "--select", "lat")


def test_a_flaw_after_the_head_fails_the_write(writer, text):
    assert f"line {ROWS + 1}" in writer.refusal(text + b'{"id": }\n', "--select", "@head~1/id")


def test_no_temporary_parquet_file_is_made(parquetfs, tmp_path):
    """No file may grow past a size that the selected rows fit, and that all the rows would not."""
    source = tmp_path / "in.csv"
    source.write_text("id,noise\n" + "".join(f"{n},{pow(3, n + 99, 2**61 - 1):x}x\n" for n in range(ROWS)))

    def write(*options):
        command = ["prlimit", "--fsize=20000", parquetfs, "write", source, tmp_path / "out.parquet", *options]
        return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)

    assert "File too large" in write().stderr
    done = write("--select", "id~lt~3/id")
    assert done.returncode == 0, done.stderr
    assert pq.read_table(tmp_path / "out.parquet").to_pydict() == {"id": [0, 1, 2]}
