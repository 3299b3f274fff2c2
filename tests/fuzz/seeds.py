"""Small inputs of every kind, for the fuzzers to start from and for test_mutations.py to damage.

usage: PYTHONPATH=tests:tests/interop:tests/lakehouse python tests/fuzz/seeds.py FOLDER TARGET...
"""

import functools
import json
import re
import struct
import sys
import tempfile
from itertools import starmap
from pathlib import Path

import polars
import pyarrow as pa
import pyarrow.parquet as pq
from samples import KINDS, arrow, by_duckdb, by_polars, by_pyarrow, columns

ROOT = Path(__file__).parents[2]
ROWS = 24
CODECS = ["none", "snappy", "gzip", "brotli", "zstd", "lz4"]
ENCODINGS = {
    "PLAIN": ["boolean", "int32", "string", "decimal38"],
    "RLE": ["boolean"],
    "DELTA_BINARY_PACKED": ["int32", "int64"],
    "DELTA_LENGTH_BYTE_ARRAY": ["binary"],
    "DELTA_BYTE_ARRAY": ["binary", "fixed"],
    "BYTE_STREAM_SPLIT": ["float", "int64", "fixed"],
}
ENCODING_NUMBERS = dict(zip(ENCODINGS, [0, 3, 5, 6, 7, 9], strict=True))
PHYSICAL = ["BOOLEAN", "INT32", "INT64", "INT96", "FLOAT", "DOUBLE", "BYTE_ARRAY", "FIXED_LEN_BYTE_ARRAY"]
BARE = {"compression": "none", "store_schema": False}

FILTERS = ["=1", "~gt~-1.5e3", "~between~1,20", "~in~1,2,NaN", "~notin~a,%2C", "~null", "~notnull", "<=2020-02-29"]
FILTERS += ["~ge~2020-02-29T01:02:03.456+01:00", "!=01:02:03.5", "~has~1", "=true~or~day=1", "~prefix~a", "~suffix~a"]
FILTERS += ["~notprefix~a", "=='a' AND string not like '%b_'", "~in~(1, 2)||not (int8 between 1 and 2)"]
FILTERS += ["~contains~%C3%A9", "~ieq~A", "~glob~[a-c]*?", "~regex~^(a|b)+$", "=00000000-0000-0000-0000-000000000000"]
PATHS = ["", "day=1/a.parquet/@all.csv", "@head~2/@3,@file,@row.tsv", "@tail~2/@all.jsonl", "@sample~2/@all.json"]
PATHS += ["@excel/@all.csv", "@help.txt", "struct.day,map.a.csv", "map.a=1/string.txt", "int8>1/int8.meta", ".meta"]
PATHS += [
    "@by~string,list/@count~gt~0/@all.table",
    "@sort~double~desc/@head~2/@all.arrow",
    "@unique/@explode~map/@all.md",
]
PATHS += ["date~month,int8~bin~3~sum,string~cast~int~p95,double~stddev.csv", "string.a=1/@drop~int8/.meta/profile.csv"]
PATHS += [f".meta/{name}" for name in ["count", "values/map.csv", "summary/decimal76.csv", "layout.svg", "advice.txt"]]
PATHS += [f".meta/files/day=1/a.parquet/{name}" for name in ["bloom/int8=1.csv", "dictionary/date.csv", "pages.csv"]]

TEXT_COLUMNS = [["int8", "uint64", "string"], ["boolean", "double", "decimal9"], ["time_us", "utc_ns", "local_ns"]]
DDL = "a tinyint, b decimal(9,2), c date, d timestamp, e float, f binary, g boolean, h time, i uuid"
CELLS = ["1", "2.5", "2024-02-29", "2024-02-29 01:02:03+01:00", "1e3", "x", "true", "01:02:03.5"]
CELLS += ["00000000-0000-0000-0000-000000000000"]
# Options, then files. A second file lies past the sample from which the types are inferred.
CSV_TEXTS = [
    ("", "a,b,c\n1,,01/02/2024\n", "a,b,c\n1.5,x,13/02/2024\n"),
    ("", 'Report\n# note\n\nsep=;\na;b;\n"1.234,5";12%;\n;;\nTotal;(3);\n'),
    ("", 'a|b\n"x\\"y"|\\N\n"two\nlines"|"1,000"\n'),
    ("", "a,b\r2 Jan 2024 3:04 PM,007\r"),
    ("quoting=1", 'a,b\n"x\\"y","\\\\"\n'),
    ("no-header\nskip-lines=1\ndelimiter=:\nnull=-\nkeep-empty-rows", "title\n1:-\n:\n"),
    ("decimal-comma\ndate-format=%d.%m.%y %H:%M:%S.%f %z", "a;b\n1,5;29.02.24 01:02:03.4 +0100\n"),
    *((f"{option}={DDL}", ",".join("abcdefghi") + "\n" + ",".join(CELLS)) for option in ("schema", "expected")),
]
JSON_TEXTS = [
    ("", '{"a":1,"b":[],"c":{"d":null}}\n', '{"a":1.5,"b":[{"x":"2024-02-29"}],"c":"\\ud83d\\ude00","e":NaN}\n'),
    ("null=-\ndate-format=%d %b %Y", '[{"a":"-","b":"2 Jan 2024"},\n {"a":-Infinity,"A":18446744073709551616}]'),
    ("schema=m map<int,array<double>>, s struct<x:string>", '{"m":{"1":[2]},"s":{"x":[1]}}'),
    *((f"{option}={DDL}", json.dumps(dict(zip("abcdefghi", CELLS, strict=True)))) for option in ("schema", "expected")),
]

NUMBERS = ["-1", "2147483647", "2147483648", "9223372036854775807", "-9223372036854775808", "18446744073709551615"]
NUMBERS += ["1e308", "1e-400", "9" * 39, "9999-12-31", "0000-01-01", "T23:59:60.999999999", "+14:00"]
JSON_TOKENS = [*NUMBERS, "null", "[]", "{}", '""', '":', ',"', "\\u0000", "\\ud800", "\n#file "]
XML_TOKENS = ["<!--", "-->", "<![CDATA[", "]]>", "&#0;", "&#x10FFFF;", "&lt;", "%00", "</", "/>", "<!DOCTYPE a [", "]>"]
DICTIONARIES = {
    "path": (["views/path/steps.cpp", "views/path/expression.cpp"], ["~", "/@by~", "/@sort~", "/@explode~", "@count"]),
    "delta": (["core/table/delta/*.cpp"], JSON_TOKENS),
    "iceberg": (["core/table/iceberg/*.cpp"], JSON_TOKENS),
    "avro": (["core/table/iceberg/avro.cpp"], JSON_TOKENS),
    "csv": (["core/import/types/*.cpp", "core/import/csv/*.cpp"], [*NUMBERS, '""', '\\"', "\r\n", "\n#file "]),
    "json": (["core/import/types/*.cpp", "core/import/json/*.cpp"], JSON_TOKENS),
    "s3_xml": (["core/io/s3/client.cpp"], NUMBERS + XML_TOKENS),
}


def parquet_files(folder):
    """Three writers, and every codec, encoding, type and page version, in files of a few kilobytes."""

    def write(writer, names, *arguments, **options):
        files.append(writer(columns(names, rows=ROWS), folder / f"{len(files)}.parquet", *arguments, **options))

    files = []
    for number, name in enumerate(KINDS):
        write(by_pyarrow, [name], data_page_version=f"{number % 2 + 1}.0", row_group_size=20, **BARE)
    for version in ("1.0", "2.0"):
        for encoding, names in ENCODINGS.items():
            write(by_pyarrow, names, data_page_version=version, use_dictionary=False, column_encoding=encoding, **BARE)
        for codec in CODECS:
            write(by_pyarrow, ["int32", "list_of_text"], data_page_version=version, **BARE | {"compression": codec})
    write(by_pyarrow, ["utc_ns"], use_deprecated_int96_timestamps=True, write_page_checksum=True, **BARE)
    for names in (["int8", "string"], ["boolean", "decimal9", "list_of_structs"]):
        write(by_polars, names, compression="uncompressed")
        write(by_duckdb, names, "FORMAT parquet, COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 100")
        write(by_duckdb, names, "FORMAT parquet, PARQUET_VERSION v2")
    return files


def footer_start(data):
    return len(data) - 8 - int.from_bytes(data[-8:-4], "little")


def chunks(file):
    metadata = pq.read_metadata(file)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    return [group.column(index) for group in groups for index in range(group.num_columns)]


def chunk_start(chunk):
    return chunk.dictionary_page_offset or chunk.data_page_offset


def footer_seed(file):
    """pyarrow writes the column indexes before the offset indexes, and the target wants an offset index first."""
    data = file.read_bytes()
    end = footer_start(data)
    indexes = data[max(chunk_start(chunk) + chunk.total_compressed_size for chunk in chunks(file)) : end]
    offset_index = max(0, indexes.rfind(b"\x19\x1c\x16"))
    return data[end:-8] + indexes[offset_index:] + indexes[:offset_index]


def decoder_seeds(folder):
    for encoding, names in ENCODINGS.items():
        for name in names:
            table = columns([name], rows=ROWS, nulls=0)
            options = {"use_dictionary": False, "column_encoding": encoding, "write_statistics": False, **BARE}
            file = by_pyarrow(table, folder / "page.parquet", write_batch_size=ROWS, **options)
            chunk = chunks(file)[0]
            page = file.read_bytes()[4 : 4 + chunk.total_compressed_size]
            values = page.partition(b"\x02\x00\x00\x00" + bytes([ROWS * 2, 1]))[2]  # After the definition levels.
            yield bytes([ENCODING_NUMBERS[encoding], PHYSICAL.index(chunk.physical_type), 4, 6]) + values
    yield from (bytes([encoding, 0, 3, 6]) + b"\x20\x01\x09" + bytes(range(12)) for encoding in (4, 8))


def snappy_seeds():
    texts = [b"ab" * 300, bytes(range(256)) * 3, b",".join(b"user-%d" % (n * n % 97) for n in range(200))]
    return [pa.compress(text, "snappy", asbytes=True) for text in texts]


def variant_seeds():
    metadata = b"\x01\x02\x00\x01\x02ab"
    values = [bytes([kind << 2]) + b"\x02" + bytes(16) for kind in range(21)] + [b"\x0dabc"]
    values += [b"\x03\x02\x00\x01\x03\x00\x0c\x07", b"\x02\x02\x00\x01\x00\x01\x06\x04\x03\x01\x00\x01\x08"]
    return [bytes([len(metadata)]) + metadata + value for value in values]


def wkb_seeds():
    for order, mark in (("<", 1), (">", 0)):
        for thousands, size in enumerate([2, 3, 3, 4]):
            point = struct.pack(f"{order}{size}d", *range(size))
            one = struct.pack(f"{order}I", 1)
            heads = [struct.pack(f"{order}BI", mark, thousands * 1000 + kind) for kind in range(1, 8)]
            simple = [heads[0] + point, heads[1] + one + point, heads[2] + one + one + point]
            yield from simple
            yield from (head + one + member for head, member in zip(heads[3:], [*simple, simple[0]], strict=True))


def path_seeds():
    steps = [name + FILTERS[(7 * at + turn) % len(FILTERS)] for at, name in enumerate(KINDS) for turn in range(6)]
    return [path.encode() for path in PATHS + [f"{step}/@row.csv" for step in steps]]


def bundle(head, files):
    """Several files as one input; see targets.h."""
    return head.encode() + b"".join(f"\n#file {name}\n".encode() + data for name, data in files.items())


def csv_seeds():
    def by_peers(table):
        frame = polars.from_arrow(table)
        yield frame.write_csv().encode()
        yield frame.write_csv(separator=";", decimal_comma=True, quote_style="always", include_bom=True).encode()
        yield table.to_pandas().to_csv(sep="\t", lineterminator="\r\n", doublequote=False, escapechar="\\").encode()

    for names in TEXT_COLUMNS:
        yield from (bundle("", {"a.csv": text}) for text in by_peers(arrow(columns(names, rows=ROWS))))
    for options, *texts in CSV_TEXTS:
        yield bundle(options, {f"{number}.csv": text.encode() for number, text in enumerate(texts)})
    yield from packed_seeds("a,b\n1,é\n")


def json_seeds():
    for names in [*TEXT_COLUMNS, ["list_of_lists", "list_of_structs"], ["struct_of_nested", "list_of_text"]]:
        frame = polars.from_arrow(arrow(columns(names, rows=ROWS)))
        yield from (bundle("", {"a": text.encode()}) for text in (frame.write_ndjson(), frame.write_json()))
    for options, *texts in JSON_TEXTS:
        yield bundle(options, {number: text.encode() for number, text in enumerate(texts)})
    yield from packed_seeds('{"a":"é"}\n')


def packed_seeds(text):
    yield from (bundle("", {"a": pa.compress(text.encode(), codec, asbytes=True)}) for codec in ("gzip", "zstd"))
    yield from (bundle(f"encoding={name}", {"a": text.encode(name)}) for name in ("utf-16", "windows-1252"))


def s3_seeds():
    def listing(*parts):
        start = '<?xml version="1.0" encoding="UTF-8"?>\n<ListBucketResult xmlns="urn:s3"><Prefix>t/</Prefix>'
        return f"{start}{''.join(parts)}</ListBucketResult>"

    def key(name):
        details = "<LastModified>2024-01-02T03:04:05.678Z</LastModified><ETag>&#34;9f-2&quot;</ETag><Size>12</Size>"
        return f"<Contents><Key>t/{name}</Key>{details}</Contents>"

    last, folder = "<IsTruncated>false</IsTruncated>", "<CommonPrefixes><Prefix>t/day=1/</Prefix></CommonPrefixes>"
    more = "<NextContinuationToken>1/x=</NextContinuationToken><IsTruncated>true</IsTruncated>"
    texts = [listing(last, key("a&amp;b"), key("<![CDATA[é]]>"), folder), listing(last), "bytes 0-9/100"]
    texts += [listing(more, key("a+%C3%A9"), folder, "<EncodingType>url</EncodingType>")]
    texts += ["<Error><Code>PermanentRedirect</Code><Message>Moved</Message><Region>eu-west-1</Region></Error>"]
    return [text.encode() for text in texts] + [texts[0].encode("utf-16")]


def dictionary(target):
    """The short string literals of the code that the target reaches, and tokens that no code spells out."""
    patterns, tokens = DICTIONARIES.get(target, ([], ["\0\0\0\0"]))  # libFuzzer refuses an empty one.
    sources = "".join(path.read_text() for pattern in patterns for path in sorted(ROOT.glob(pattern)))
    words = {*re.findall(r'"([\w.:%-]{2,40})"', sources), *tokens}
    return "".join('"' + "".join(f"\\x{byte:02x}" for byte in word.encode()) + '"\n' for word in sorted(words))


def main(folder, targets):
    import table_seeds  # Not at the top, since test_mutations.py has no need of the lakehouse's writers.

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        files = functools.cache(lambda: parquet_files(scratch))
        seeds = {
            "footer": lambda: map(footer_seed, files()),
            "pages": lambda: [*map(Path.read_bytes, files()), *decoder_seeds(scratch)],
            "snappy": snappy_seeds,
            "path": path_seeds,
            "variant": variant_seeds,
            "wkb": wkb_seeds,
            "delta": lambda: starmap(bundle, table_seeds.delta_tables(scratch)),
            "iceberg": lambda: starmap(bundle, table_seeds.iceberg_tables(scratch)),
            "deletion_vector": table_seeds.deletion_vectors,
            "avro": lambda: table_seeds.avro_files(scratch),
            "csv": csv_seeds,
            "json": json_seeds,
            "s3_xml": s3_seeds,
        }
        for target in targets:
            (folder / target).mkdir(parents=True, exist_ok=True)
            (folder / f"{target}.dict").write_text(dictionary(target))
            for number, data in enumerate(seeds[target]()):
                (folder / target / f"seed-{number}").write_bytes(data)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
