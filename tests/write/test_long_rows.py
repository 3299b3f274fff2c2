"""One long row of text, or of a table, is written rightly and in a small multiple of its size."""

import json
import random
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from text_writing import TextWriter, json_lines

LONG = 150_000  # Elements. The encoder takes a row of more than 131,072 in pieces.
SIZE = 3_000_000  # Bytes.


@pytest.fixture
def writer(parquetfs, tmp_path):
    return TextWriter(parquetfs, tmp_path)


def long_columns():
    """For each, the values of a short row and of a long one."""
    rng = random.Random(14)
    words = [f"word-{i}" for i in range(LONG)]
    return {
        "few": ([5, None], rng.choices([1, 2, None], k=LONG)),
        "distinct": ([7, 7], list(range(-LONG, LONG, 2))),
        "dictionary_fills_late": (["a", "a"], ["b"] * 40_000 + words),
        "values_come_late": ([None], [None] * LONG + [1.5]),
        "no_values": ([], [None] * LONG),
        "booleans": ([True], rng.choices([True, False], k=LONG)),
        "lists": ([[1], None], rng.choices([None, [], [None], [1, 2]], k=LONG)),
        "structs": ([None], rng.choices([None, {"x": None, "y": []}, {"x": 1, "y": ["z"]}], k=LONG)),
    }


@pytest.mark.parametrize("short_rows_before", [0, 300])
def test_long_lists_among_short_ones(parquetfs, tmp_path, short_rows_before):
    """With 300, pages that use the dictionary come before the long row's."""
    columns = {
        name: [short] * short_rows_before + [long, None, short] for name, (short, long) in long_columns().items()
    }
    source, dest = tmp_path / "in.parquet", tmp_path / "out.parquet"
    pq.write_table(pa.table(columns), source)
    parquetfs.output("write", source, dest, "--page-size", "1K")
    assert pq.read_table(dest, page_checksum_verification=True).equals(pq.read_table(source))

    statistics = [pq.read_metadata(path).row_group(0).to_dict()["columns"] for path in (dest, source)]
    for ours, theirs in zip(*statistics, strict=True):
        assert ours["num_values"] == theirs["num_values"]
        if theirs["statistics"] and theirs["statistics"]["has_min_max"]:
            assert [ours["statistics"][end] for end in ("min", "max")] == [
                theirs["statistics"][end] for end in ("min", "max")
            ]


def test_objects_that_lack_most_keys_keep_their_rows_in_order(writer):
    keys = [f"k{i}" for i in range(100)]
    rows = [{"id": i, "items": [{keys[(i + j) % 100]: j} for j in range(i * 7 % 200)]} for i in range(150)]
    found = writer.table(json_lines(rows), "--threads=2")
    assert found.equals(pa.Table.from_pylist(rows, found.schema))


def repeated(item):
    return ",".join([item] * (SIZE // (len(item) + 1)))


def many_keys():
    return "{" + ",".join(f'"{i}":1' for i in range(SIZE // 11)) + "}"


SHAPES = {
    "numbers.jsonl": lambda: '{"a":[' + repeated("123456") + "]}",
    "objects.json": lambda: '[{"a":[' + repeated('{"x":[],"y":"b"}') + "]}]",
    "string.jsonl": lambda: json.dumps({"a": repeated("a\nb")}),
    "keys.jsonl": lambda: '{"a":' + many_keys() + "}",
    "cell.csv": lambda: 'a,b\n1,"' + repeated('a""b') + '"\n',
}
COSTLY = {
    "mixed.jsonl": lambda: '{"a":[' + repeated("1") + ',"x"]}',
    "few_keys_each.jsonl": lambda: json.dumps({"a": {f"k{i}": {f"j{i % 20}": 1} for i in range(SIZE // 22)}}),
}
REFUSED = {
    "columns.jsonl": (many_keys, "more columns than the limit of 10000"),
    "deep.jsonl": (lambda: '{"a":' + "[" * SIZE + "]" * SIZE + "}", "nested past the limit of 64 levels"),
    "sparse.jsonl": (
        lambda: '{"a":[' + repeated("{}     ") + "," + json.dumps({f"k{i}": 1 for i in range(400)}) + "]}",
        "past the limit of --memory",
    ),
    "cells.csv": (lambda: "a,b\n1,2\n" + "," * SIZE + "1\n", "line 3: the row has over 100000 cells"),
}


def measured(parquetfs, source, text):
    """The finished write, and its peak in bytes."""
    source.write_text(text)
    peak, dest = source.with_name("peak"), source.with_suffix(".parquet")
    command = ["time", "-f", "%M", "-o", peak, parquetfs, "write", source, dest, "--memory", "64M"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    return done, int(peak.read_text().split()[-1]) << 10


@pytest.mark.parametrize("name", SHAPES | COSTLY | REFUSED)
def test_memory_is_a_small_multiple_of_the_row(parquetfs, tmp_path, name):
    make, cause = REFUSED.get(name) or ((SHAPES | COSTLY)[name], "wrote 1 row")
    done, peak = measured(parquetfs, tmp_path / name, text := make())
    assert cause in done.stderr
    parquetfs.skip_if_sanitized("memory is no measure")
    assert peak - measured(parquetfs, tmp_path / "short.csv", "a\n1\n")[1] < (22 if name in COSTLY else 12) * len(text)
