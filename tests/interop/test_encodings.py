"""Every encoding, codec and page version gives the same text."""

import hashlib
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from samples import KINDS, NESTED, SCALARS, by_duckdb, by_polars, by_pyarrow, columns, kept_by
from text_model import assert_same, render

PAGE_VERSIONS = ["1.0", "2.0"]
MIXED = ["boolean", "int32", "double", "string", "list_of_structs"]
INTEGERS = ["int8", "int32", "int64", "uint32", "uint64", "date", "utc_us"]
FIXED = ["fixed", "float16", "decimal38", "uuid"]
ENCODINGS = {
    "PLAIN": list(SCALARS),
    "RLE": ["boolean"],
    "DELTA_BINARY_PACKED": INTEGERS,
    "DELTA_LENGTH_BYTE_ARRAY": ["string", "binary"],
    "DELTA_BYTE_ARRAY": ["string", "binary", *FIXED],
    "BYTE_STREAM_SPLIT": ["float", "double", *INTEGERS, *FIXED],
}


def encodings_of(file):
    group = pq.read_metadata(file).row_group(0)
    return [group.column(index).encodings for index in range(group.num_columns)]


@pytest.mark.parametrize("page_size", [100, 1 << 20])
@pytest.mark.parametrize("version", PAGE_VERSIONS)
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_encoding(parquetfs, tmp_path, encoding, version, page_size):
    table = columns(ENCODINGS[encoding], rows=700)
    options = {"data_page_version": version, "data_page_size": page_size, "row_group_size": 600}
    file = by_pyarrow(table, tmp_path / "t.parquet", use_dictionary=False, column_encoding=encoding, **options)
    assert all(encoding in used for used in encodings_of(file))
    assert_same(parquetfs.cat(file, "@all.csv"), render(table, "csv"))

    # Few rows survive this filter, so each decoder has to skip as well as read.
    rows = [0, 17, 18, 300, 599, 600, 699]
    chosen = {name: (kind, [values[row] for row in rows]) for name, (kind, values) in table.items()}
    assert_same(parquetfs.cat(file, f"@row~in~{','.join(map(str, rows))}/@all.csv"), render(chosen, "csv"))


@pytest.mark.parametrize(("format_version", "encoding"), [("1.0", "PLAIN_DICTIONARY"), ("2.6", "RLE_DICTIONARY")])
def test_dictionary(parquetfs, tmp_path, format_version, encoding):
    table = columns(["int32", "int64", "float", "double", "string", "fixed", "list_of_text"])
    file = by_pyarrow(table, tmp_path / "t.parquet", version=format_version)
    assert all(encoding in used for used in encodings_of(file))
    assert_same(parquetfs.cat(file, "@all.csv"), render(table, "csv"))


@pytest.mark.parametrize("version", PAGE_VERSIONS)
def test_dictionary_that_gives_way_to_plain(parquetfs, tmp_path, version):
    table = columns(KINDS)
    file = by_pyarrow(table, tmp_path / "t.parquet", dictionary_pagesize_limit=64, data_page_version=version)
    assert_same(parquetfs.cat(file, "@all.jsonl"), render(table, "jsonl"))


def test_a_value_missing_from_an_abandoned_dictionary_is_found(parquetfs, tmp_path):
    table = {"s": (pa.string(), [f"v{number}" for number in range(100)])}
    file = by_pyarrow(table, tmp_path / "t.parquet", dictionary_pagesize_limit=64)
    assert parquetfs.lines(file, "s=v77/s.txt") == ["v77"]


@pytest.mark.parametrize("version", PAGE_VERSIONS)
@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "brotli", "zstd", "lz4"])
def test_codec_from_pyarrow(parquetfs, tmp_path, codec, version):
    table = columns(MIXED)
    file = by_pyarrow(table, tmp_path / "t.parquet", compression=codec, data_page_version=version)
    assert_same(parquetfs.cat(file, "@all.csv"), render(table, "csv"))


@pytest.mark.parametrize("codec", ["uncompressed", "snappy", "gzip", "brotli", "zstd", "lz4"])
def test_codec_from_duckdb_and_polars(parquetfs, tmp_path, codec):
    table = columns(MIXED)
    for file in (
        by_duckdb(table, tmp_path / "duckdb.parquet", f"COMPRESSION {codec}"),
        by_polars(table, tmp_path / "polars.parquet", compression=codec),
    ):
        assert_same(parquetfs.cat(file, "@all.csv"), render(table, "csv"))


def test_newer_encodings_from_duckdb(parquetfs, tmp_path):
    table = columns(kept_by("duckdb"))
    file = by_duckdb(table, tmp_path / "t.parquet", "PARQUET_VERSION v2, DICTIONARY_SIZE_LIMIT 1")
    assert {"DELTA_BINARY_PACKED", "DELTA_LENGTH_BYTE_ARRAY"} <= set().union(*encodings_of(file))
    assert_same(parquetfs.cat(file, "@all.jsonl"), render(table, "jsonl"))


@pytest.mark.parametrize("version", PAGE_VERSIONS)
@pytest.mark.parametrize("compliant", [True, False])
def test_nested_shapes(parquetfs, tmp_path, version, compliant):
    table = columns(NESTED)
    file = by_pyarrow(table, tmp_path / "t.parquet", data_page_version=version, use_compliant_nested_type=compliant)
    assert_same(parquetfs.cat(file, "@all.jsonl"), render(table, "jsonl"))


@pytest.mark.parametrize("version", PAGE_VERSIONS)
@pytest.mark.parametrize("dictionary", [True, False])
def test_checksum_catches_one_changed_byte(parquetfs, tmp_path, version, dictionary):
    table = {"word": (pa.string(), ["aaa", "needle", "zzz"]), "n": (pa.int32(), [1, 2, 3])}
    options = {"compression": "none", "data_page_version": version, "use_dictionary": dictionary}
    file = by_pyarrow(table, tmp_path / "t.parquet", write_page_checksum=True, **options)
    assert_same(parquetfs.cat(file, "@all.csv"), render(table, "csv"))

    file.write_bytes(file.read_bytes().replace(b"needle", b"noodle"))
    message = parquetfs.error("cat", file, "@all.csv")
    assert all(word in message for word in ("checksum", "t.parquet", "word")), message
    assert parquetfs.lines(file, "n.txt") == ["1", "2", "3"]


@pytest.mark.parametrize("kept", [3, 12, -9, -1])
def test_truncated_file_is_an_error(parquetfs, tmp_path, kept):
    file = by_pyarrow(columns(MIXED), tmp_path / "t.parquet")
    file.write_bytes(file.read_bytes()[:kept])
    assert "t.parquet" in parquetfs.error("cat", file, "@all.csv")


@pytest.mark.parametrize("version", PAGE_VERSIONS)
def test_a_few_rows_of_pages_that_are_decompressed_only_as_far_as_needed(parquetfs, tmp_path, version):
    rows = 40_000
    words = [None if i % 7 == 0 else hashlib.md5(str(i).encode()).hexdigest()[: i % 33] for i in range(rows)]
    table = pa.table(
        {
            "id": range(rows),
            "word": words,
            "long": ["x" * 70_000 if i % 9000 == 1 else "y" for i in range(rows)],
            "list": [[i] * (i % 3) for i in range(rows)],
        }
    )
    options = {"compression": "snappy", "use_dictionary": False, "data_page_version": version}
    pq.write_table(table, path := tmp_path / "t.parquet", write_page_checksum=True, **options)
    for picks in [[0], [1, 2], [1023, 1024], [9001], [5, 19_999, 20_000], list(range(3, rows, 997)), [rows - 1]]:
        found = parquetfs.lines(path, f"@row~in~{','.join(map(str, picks))}/@all.jsonl")
        assert list(map(json.loads, found)) == table.take(picks).to_pylist()


@pytest.mark.parametrize("codec", ["snappy", "zstd", "gzip"])
@pytest.mark.parametrize("checksums", [False, True])
def test_a_few_rows_need_only_the_front_of_a_dictionary(parquetfs, tmp_path, codec, checksums):
    """The first entries are far longer than the rest, so some guesses at where an entry ends fall short."""
    rows = 30_000
    hashes = [hashlib.md5(str(i).encode()).hexdigest() for i in range(rows)]
    table = pa.table(
        {"id": range(rows), "even": hashes, "skewed": [h * 9 if i < 2000 else h[:8] for i, h in enumerate(hashes)]}
    )
    path = tmp_path / "t.parquet"
    pq.write_table(table, path, compression=codec, write_page_checksum=checksums, dictionary_pagesize_limit=1 << 22)
    for picks in [[0], [3, 4], [1500], [9000], [5, 20_000], [rows - 1]]:
        found = parquetfs.lines(path, f"@row~in~{','.join(map(str, picks))}/@all.txt")
        assert found == ["\t".join(str(value) for value in row.values()) for row in table.take(picks).to_pylist()]
    if codec != "gzip" and not checksums:
        assert (
            parquetfs.json(path, "@head~3/even.meta.json")["bytes_read"]
            < parquetfs.json(path, "even.meta.json")["bytes_read"] / 2
        )
