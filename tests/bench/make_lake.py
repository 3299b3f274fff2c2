#!/usr/bin/env python3
"""Writes Hive, Delta and Iceberg tables of very many files, and other large shapes. A table that is there is kept.

Most are partitioned by `day`, with 100 files of 10 rows to a day. The files are hard links to a few thousand real
ones, and the statistics in the logs are true. The functions that add a commit never write into a file that is there, so
they are safe on a copy made by `cp -al`.
"""

import argparse
import datetime as dt
import hashlib
import json
import os
import pickle
import shutil
import struct
import sys
import time
import uuid
import zlib
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

sys.path.append(str(Path(__file__).resolve().parent.parent))
from lakehouse.iceberg_by_hand import MARKER, avro_block, encode

Json = dict[str, Any]
ROWS_IN_FILE, FILES_IN_DAY, REAL_FILES, FILES_IN_MANIFEST = 10, 100, 2000, 2000
FIRST_DAY, EPOCH = dt.date(2000, 1, 1), dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
CHECKPOINT_VERSION = 1000


class Kind(NamedTuple):
    arrow: pa.DataType
    delta: str
    iceberg: str
    bound: Callable[[Any], bytes]


LONG = Kind(pa.int64(), "long", "long", struct.Struct("<q").pack)
INT = Kind(pa.int32(), "integer", "int", struct.Struct("<i").pack)
DOUBLE = Kind(pa.float64(), "double", "double", struct.Struct("<d").pack)
TEXT = Kind(pa.string(), "string", "string", str.encode)
TIME = Kind(
    pa.timestamp("us", "UTC"), "timestamp", "timestamptz", lambda at: LONG.bound((at - EPOCH) // EPOCH.resolution)
)
COLUMNS: dict[str, tuple[Kind, Callable[[int], object]]] = {
    "id": (LONG, lambda n: n),
    "at": (TIME, lambda n: EPOCH + dt.timedelta(days=20_000, seconds=n)),
    "user_id": (LONG, lambda n: n * 2654435761 % 10**9),
    "session": (TEXT, lambda n: hashlib.sha1(b"%d" % n).hexdigest()[:16]),
    "country": (TEXT, lambda n: ["BR", "DE", "IE", "IN", "JP", "NG", "US"][n * n % 7]),
    "device": (TEXT, lambda n: ["desktop", "phone", "tablet"][n % 3]),
    "page": (TEXT, lambda n: f"/item/{n * 7919 % 100_000}"),
    "quantity": (INT, lambda n: 1 + n * 31 % 17),
    "status": (INT, lambda n: [200, 200, 304, 404][n % 4]),
    "amount": (DOUBLE, lambda n: n * 104729 % 100_000 / 100),
    "discount": (DOUBLE, lambda n: n * 13 % 50 / 100 if n % 4 else None),
    "latency": (DOUBLE, lambda n: n * 15485863 % 999_983 / 1000),
}
SCHEMA = pa.schema(
    pa.field(name, kind.arrow, metadata={"PARQUET:field_id": str(n)})
    for n, (name, (kind, _)) in enumerate(COLUMNS.items(), 1)
)
DAY_ID = len(COLUMNS) + 1


class Rows(NamedTuple):
    """A real file, and what each kind of log says of it."""

    data: bytes
    count: int
    delta_stats: str
    iceberg_metrics: bytes


def day(number: int) -> str:
    return str(FIRST_DAY + dt.timedelta(number))


def unique(*seed: object) -> str:
    return str(uuid.UUID(bytes=hashlib.sha1(repr(seed).encode()).digest()[:16], version=4))


def file_name(number: int) -> str:
    return f"part-{number % FILES_IN_DAY:05}-{unique(number)}.c000.snappy.parquet"


def field(field_id: int, name: str, kind: object) -> Json:
    return {"name": name, "type": kind, "field-id": field_id}


def record(name: str, *fields: Json) -> Json:
    return {"type": "record", "name": name, "fields": fields}


def metric(field_id: int, name: str, key_id: int, kind: str) -> Json:
    pair = record(f"k{key_id}_v{key_id + 1}", field(key_id, "key", "int"), field(key_id + 1, "value", kind))
    return field(field_id, name, ["null", {"type": "array", "items": pair, "logicalType": "map"}])


METRICS = record(
    "metrics",
    metric(108, "column_sizes", 117, "long"),
    metric(109, "value_counts", 119, "long"),
    metric(110, "null_value_counts", 121, "long"),
    metric(137, "nan_value_counts", 138, "long"),
    metric(125, "lower_bounds", 126, "bytes"),
    metric(128, "upper_bounds", 129, "bytes"),
)


def rows_of(ids: range) -> Rows:
    values = {name: [value(n) for n in ids] for name, (_, value) in COLUMNS.items()}
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(values, SCHEMA), sink, store_schema=False)
    data = sink.getvalue().to_pybytes()
    present: dict[str, Any] = {name: [v for v in column if v is not None] for name, column in values.items()}
    least, most = ({name: pick(column) for name, column in present.items() if column} for pick in (min, max))
    nulls = {name: len(ids) - len(column) for name, column in present.items()}
    stats = {"numRecords": len(ids), "minValues": least, "maxValues": most, "nullCount": nulls}
    metrics: dict[str, Json] = {
        "column_sizes": dict.fromkeys(COLUMNS, len(data) // (2 * len(COLUMNS))),
        "value_counts": dict.fromkeys(COLUMNS, len(ids)),
        "null_value_counts": nulls,
        "nan_value_counts": {name: 0 for name, (kind, _) in COLUMNS.items() if kind is DOUBLE},
        "lower_bounds": {name: COLUMNS[name][0].bound(value) for name, value in least.items()},
        "upper_bounds": {name: COLUMNS[name][0].bound(value) for name, value in most.items()},
    }
    by_id = {
        key: [{"key": SCHEMA.get_field_index(name) + 1, "value": value} for name, value in by_name.items()]
        for key, by_name in metrics.items()
    }
    text = json.dumps(stats, separators=(",", ":"), default=lambda at: f"{at:%Y-%m-%dT%H:%M:%S}.000Z")
    return Rows(data, len(ids), text, encode(METRICS, by_id))


@cache
def real_file(number: int) -> Rows:
    return rows_of(range(number * ROWS_IN_FILE, (number + 1) * ROWS_IN_FILE))


class DataFile(NamedTuple):
    path: str
    day: int
    rows: Rows


def link_files(folder: Path, files: int, files_in_day: int = FILES_IN_DAY) -> Iterator[DataFile]:
    real: list[str] = []
    for n in range(files):
        if n % files_in_day == 0:
            partition = f"day={day(n // files_in_day)}"
            os.makedirs(f"{folder}/{partition}")
        file = DataFile(f"{partition}/{file_name(n)}", n // files_in_day, real_file(n % REAL_FILES))
        if n < REAL_FILES:
            real.append(f"{folder}/{file.path}")
            Path(real[n]).write_bytes(file.rows.data)
        else:
            os.link(real[n % REAL_FILES], f"{folder}/{file.path}")
        yield file


def put(path: Path, data: bytes) -> None:
    """The file appears whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.tmp")
    draft.write_bytes(data)
    draft.rename(path)


def new_file(folder: Path, day_number: int, ids: range) -> DataFile:
    file = DataFile(f"day={day(day_number)}/part-00000-{uuid.uuid4()}.c000.snappy.parquet", day_number, rows_of(ids))
    put(folder / file.path, file.rows.data)
    return file


def make_hive(table: Path, files: int, files_in_day: int = FILES_IN_DAY) -> None:
    for _ in link_files(table, files, files_in_day):
        pass


TEXT_MAP, TEXTS = pa.map_(pa.string(), pa.string()), pa.list_(pa.string())
CHECKPOINT = pa.schema(
    {
        "add": pa.struct(
            {"path": pa.string(), "partitionValues": TEXT_MAP, "size": pa.int64(), "modificationTime": pa.int64()}
            | {"dataChange": pa.bool_(), "stats": pa.string()}
        ),
        "remove": pa.struct({"path": pa.string(), "deletionTimestamp": pa.int64(), "dataChange": pa.bool_()}),
        "metaData": pa.struct(
            {"id": pa.string(), "format": pa.struct({"provider": pa.string(), "options": TEXT_MAP})}
            | {"schemaString": pa.string(), "partitionColumns": TEXTS, "configuration": TEXT_MAP}
        ),
        "protocol": pa.struct({"minReaderVersion": pa.int32(), "minWriterVersion": pa.int32()}),
    }
)


def now_ms() -> int:
    return time.time_ns() // 10**6


def add_action(file: DataFile) -> Json:
    add = {"path": file.path, "partitionValues": {"day": day(file.day)}, "size": len(file.rows.data)}
    return {"add": add | {"modificationTime": now_ms(), "dataChange": True, "stats": file.rows.delta_stats}}


def put_delta_commit(table: Path, version: int, add: Json) -> None:
    actions = [{"commitInfo": {"timestamp": now_ms(), "operation": "WRITE"}}, add]
    put(table / f"_delta_log/{version:020}.json", "".join(json.dumps(action) + "\n" for action in actions).encode())


def make_delta(table: Path, files: int, files_in_day: int = FILES_IN_DAY) -> None:
    """A checkpoint, whose earlier commits have been cleaned up."""
    types = {name: kind.delta for name, (kind, _) in COLUMNS.items()} | {"day": "date"}
    fields = [{"name": name, "type": kind, "nullable": True, "metadata": {}} for name, kind in types.items()]
    metadata = {"id": unique(files), "format": {"provider": "parquet", "options": {}}, "configuration": {}}
    metadata |= {"schemaString": json.dumps({"type": "struct", "fields": fields}), "partitionColumns": ["day"]}
    adds = [add_action(file) for file in link_files(table, files, files_in_day)]
    put_delta_commit(table, CHECKPOINT_VERSION, adds[-1])
    # Spark's checkpoints are in no order.
    adds.sort(key=lambda action: zlib.crc32(action["add"]["path"].encode()))
    actions = [{"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}}, {"metaData": metadata}, *adds]
    checkpoint = table / f"_delta_log/{CHECKPOINT_VERSION:020}.checkpoint.parquet"
    pq.write_table(pa.Table.from_pylist(actions, CHECKPOINT), checkpoint, store_schema=False)
    put(
        table / "_delta_log/_last_checkpoint",
        json.dumps({"version": CHECKPOINT_VERSION, "size": len(actions)}).encode(),
    )


def commit_to_delta(table: Path, day_number: int = 0, ids: range = range(ROWS_IN_FILE)) -> None:
    """Appends one file."""
    newest = max(name for name in os.listdir(table / "_delta_log") if name.endswith(".json"))
    put_delta_commit(table, int(newest[:20]) + 1, add_action(new_file(table, day_number, ids)))


FILE_FIELDS = [
    field(134, "content", "int"),
    field(100, "file_path", "string"),
    field(101, "file_format", "string"),
    field(102, "partition", record("r102", field(1000, "day", ["null", {"type": "int", "logicalType": "date"}]))),
    field(103, "record_count", "long"),
    field(104, "file_size_in_bytes", "long"),
    *METRICS["fields"],
    field(135, "equality_ids", ["null", {"type": "array", "items": "int", "element-id": 136}]),
]
ENTRY = record(
    "manifest_entry",
    field(0, "status", "int"),
    field(1, "snapshot_id", ["null", "long"]),
    field(3, "sequence_number", ["null", "long"]),
    field(4, "file_sequence_number", ["null", "long"]),
    field(2, "data_file", record("r2", *FILE_FIELDS)),
)
SUMMARY = record(
    "r508",
    field(509, "contains_null", "boolean"),
    field(510, "lower_bound", ["null", "bytes"]),
    field(511, "upper_bound", ["null", "bytes"]),
)
LISTED_COUNTS = {"manifest_length": 501, "partition_spec_id": 502, "content": 517, "sequence_number": 515}
LISTED_COUNTS |= {"min_sequence_number": 516, "added_snapshot_id": 503}
LISTED_COUNTS |= {"added_files_count": 504, "existing_files_count": 505, "deleted_files_count": 506}
LISTED_COUNTS |= {"added_rows_count": 512, "existing_rows_count": 513, "deleted_rows_count": 514}
LISTED = record(
    "manifest_file",
    field(500, "manifest_path", "string"),
    *(field(n, name, "int" if n in (502, 517, 504, 505, 506) else "long") for name, n in LISTED_COUNTS.items()),
    field(507, "partitions", ["null", {"type": "array", "items": SUMMARY, "element-id": 508}]),
)
SPEC = [{"source-id": DAY_ID, "field-id": 1000, "name": "day", "transform": "identity"}]
NULL, PRESENT, FALSE, END = b"\0", b"\2", b"\0", b"\0"
number, text = partial(encode, "long"), partial(encode, "string")


def avro_file(schema: Json, records: list[bytes], keys: dict[str, str]) -> bytes:
    """In blocks of about 64 KB, like Java's."""
    keys = keys | {"avro.schema": json.dumps(schema), "avro.codec": "deflate", "format-version": "2"}
    header = b"Obj\1" + number(len(keys)) + b"".join(text(key) + text(value) for key, value in keys.items())
    step = 1 + 64_000 // len(records[0])
    blocks = (records[n : n + step] for n in range(0, len(records), step))
    stored = (avro_block(len(block), zlib.compress(b"".join(block), 1, wbits=-15)) for block in blocks)
    return header + END + MARKER + b"".join(stored)


def days_since_1970(day_number: int) -> int:
    return (FIRST_DAY - EPOCH.date()).days + day_number


class Iceberg:
    """Adds snapshots. Beside each manifest list it keeps the list's records, so that it needs no reader of Avro."""

    def __init__(self, table: Path, metadata: Json | None = None) -> None:
        self.table, self.listed, self.added = table, [], {"data-files": 0, "delete-files": 0, "records": 0}
        if metadata is None:
            version = (table / "metadata/version-hint.text").read_text()
            metadata = json.loads((table / f"metadata/v{version}.metadata.json").read_bytes())
            self.listed = (table / "metadata/.listed").read_bytes().split(MARKER)
        self.metadata: Json = metadata
        self.sequence = self.metadata["last-sequence-number"] + 1

    @property
    def snapshot_id(self) -> int:
        return uuid.UUID(unique(self.sequence)).int >> 65

    def add_manifest(self, files: list[DataFile], deletes_by_id: bool = False) -> None:
        location, name = self.metadata["location"], f"metadata/{uuid.uuid4()}-m0.avro"
        start = number(1) + PRESENT + number(self.snapshot_id) + NULL + NULL + number(2 * deletes_by_id)
        end = PRESENT + number(1) + number(1) + END if deletes_by_id else NULL
        entries = [
            b"".join(
                [start, text(f"{location}/data/{file.path}"), text("PARQUET"), PRESENT]
                + [number(days_since_1970(file.day)), number(file.rows.count), number(len(file.rows.data))]
                + [file.rows.iceberg_metrics, end]
            )
            for file in files
        ]
        keys = {"schema": json.dumps(self.metadata["schemas"][0]), "partition-spec": json.dumps(SPEC)}
        data = avro_file(
            ENTRY, entries, keys | {"partition-spec-id": "0", "content": ["data", "deletes"][deletes_by_id]}
        )
        put(self.table / name, data)
        rows, days = sum(file.rows.count for file in files), [days_since_1970(file.day) for file in files]
        counts = [
            len(data),
            0,
            deletes_by_id,
            self.sequence,
            self.sequence,
            self.snapshot_id,
            len(files),
            0,
            0,
            rows,
            0,
            0,
        ]
        summary = FALSE + b"".join(PRESENT + encode("bytes", INT.bound(pick(days))) for pick in (min, max))
        partitions = PRESENT + number(1) + summary + END
        self.listed.append(text(f"{location}/{name}") + b"".join(map(number, counts)) + partitions)
        self.added["delete-files" if deletes_by_id else "data-files"] += len(files)
        self.added["records"] += 0 if deletes_by_id else rows

    def commit(self) -> None:
        metadata, name = self.metadata, f"metadata/snap-{self.snapshot_id}-1-{uuid.uuid4()}.avro"
        put(self.table / name, avro_file(LISTED, self.listed, {"snapshot-id": str(self.snapshot_id)}))
        put(self.table / "metadata/.listed", MARKER.join(self.listed))
        parent = metadata["snapshots"][-1] if metadata["snapshots"] else {"summary": {}}
        summary = {"operation": "overwrite" if self.added["delete-files"] else "append"}
        for key, count in self.added.items():
            summary[f"added-{key}"] = str(count)
            summary[f"total-{key}"] = str(count + int(parent["summary"].get(f"total-{key}", 0)))
        moment = {"snapshot-id": self.snapshot_id, "timestamp-ms": now_ms()}
        metadata["snapshots"].append(
            moment
            | {"sequence-number": self.sequence, "manifest-list": f"{metadata['location']}/{name}"}
            | {"schema-id": 0, "summary": summary}
            | ({"parent-snapshot-id": parent["snapshot-id"]} if "snapshot-id" in parent else {})
        )
        metadata["snapshot-log"].append(moment)
        metadata["refs"] = {"main": {"snapshot-id": self.snapshot_id, "type": "branch"}}
        metadata["current-snapshot-id"], metadata["last-updated-ms"] = moment.values()
        metadata["last-sequence-number"] = self.sequence
        put(self.table / f"metadata/v{self.sequence}.metadata.json", json.dumps(metadata).encode())
        put(self.table / "metadata/version-hint.text", b"%d" % self.sequence)
        # As `write.metadata.delete-after-commit.enabled` does.
        (self.table / f"metadata/v{self.sequence - 100}.metadata.json").unlink(missing_ok=True)


def make_iceberg(table: Path, files: int, files_in_day: int = FILES_IN_DAY) -> None:
    types = {name: kind.iceberg for name, (kind, _) in COLUMNS.items()} | {"day": "date"}
    fields = [
        {"id": n, "name": name, "type": kind, "required": False} for n, (name, kind) in enumerate(types.items(), 1)
    ]
    location = table.resolve().with_name(table.name.lstrip("."))
    iceberg = Iceberg(
        table,
        {"format-version": 2, "table-uuid": unique(files), "location": f"file://{location}", "properties": {}}
        | {"schemas": [{"type": "struct", "schema-id": 0, "fields": fields}], "current-schema-id": 0}
        | {"partition-specs": [{"spec-id": 0, "fields": SPEC}], "default-spec-id": 0, "last-partition-id": 1000}
        | {"sort-orders": [{"order-id": 0, "fields": []}], "default-sort-order-id": 0, "last-column-id": DAY_ID}
        | {"last-sequence-number": 0, "snapshots": [], "snapshot-log": []},
    )
    linked = list(link_files(table / "data", files, files_in_day))
    for n in range(0, files, FILES_IN_MANIFEST):
        iceberg.add_manifest(linked[n : n + FILES_IN_MANIFEST])
    iceberg.commit()


def commit_to_iceberg(
    table: Path, day_number: int = 0, ids: range = range(ROWS_IN_FILE), deleted: range = range(0)
) -> None:
    """Appends one file. The earlier rows of that day whose ids are in `deleted` go, by an equality delete."""
    iceberg = Iceberg(table)
    iceberg.add_manifest([new_file(table / "data", day_number, ids)])
    if deleted:
        iceberg.add_manifest([new_file(table / "data", day_number, deleted)], deletes_by_id=True)
    iceberg.commit()


def commit_to_tended_iceberg(table: Path, day_number: int, ids: range) -> None:
    """Appends one file. Keeps 100 snapshots, and merges every 100 manifests, as Iceberg does by default."""
    iceberg, notes = Iceberg(table), table / "metadata/.unmerged"
    files = pickle.loads(notes.read_bytes()) if notes.exists() else []
    files.append(new_file(table / "data", day_number, ids))
    iceberg.add_manifest(files[-1:])
    if len(files) == 100:
        added = dict(iceberg.added)
        del iceberg.listed[-len(files) :]
        iceberg.add_manifest(files)
        iceberg.added, files = added, []
    notes.write_bytes(pickle.dumps(files))
    for history in ("snapshots", "snapshot-log"):
        del iceberg.metadata[history][:-99]
    iceberg.commit()


def make_delta_commits(table: Path, commits: int) -> None:
    make_delta(table, 1)
    for n in range(1, commits + 1):
        file = new_file(table, n // FILES_IN_DAY, range(n * ROWS_IN_FILE, (n + 1) * ROWS_IN_FILE))
        put_delta_commit(table, CHECKPOINT_VERSION + n, add_action(file))


ROWS_IN_UPSERT = 1000


def make_upserts(table: Path, commits: int) -> None:
    """Each commit deletes the first row of the commit before."""
    make_iceberg(table, 1)
    for n in range(1, commits + 1):
        first, earlier = n * ROWS_IN_UPSERT, (n - 1) * ROWS_IN_UPSERT
        commit_to_iceberg(table, 0, range(first, first + ROWS_IN_UPSERT), deleted=range(earlier, earlier + 1))


def ids_after_upserts(commits: int) -> list[int]:
    ids = [*range(ROWS_IN_FILE), *range(ROWS_IN_UPSERT, (commits + 1) * ROWS_IN_UPSERT)]
    return [n for n in ids if n % ROWS_IN_UPSERT or n == commits * ROWS_IN_UPSERT]


def make_columns(table: Path, columns: int) -> None:
    numbers = pa.array(range(columns + 1000))
    rows = pa.table({f"c{n}": numbers.slice(n, 1000) for n in range(columns)})
    pq.write_table(rows, table / "part-0.parquet", store_schema=False)


def make_long_row(table: Path, size: int) -> None:
    """One row of JSON, which holds a list of digits."""
    (table / "row.jsonl").write_text('{"data":[' + "1,2,3,4,5," * (size // 10) + "6]}\n")


TABLES: dict[str, Callable[[Path], None]] = {
    "delta_20k": partial(make_delta, files=20_000),
    "iceberg_20k": partial(make_iceberg, files=20_000),
    "hive_100k": partial(make_hive, files=100_000),
    "delta_200k": partial(make_delta, files=200_000),
    "iceberg_200k": partial(make_iceberg, files=200_000),
    "hive_1m": partial(make_hive, files=1_000_000),
    "hive_400_days": partial(make_hive, files=400, files_in_day=1),
    "hive_4k_days": partial(make_hive, files=4000, files_in_day=1),
    "delta_200_commits": partial(make_delta_commits, commits=200),
    "delta_2k_commits": partial(make_delta_commits, commits=2000),
    "upserts_100": partial(make_upserts, commits=100),
    "upserts_1k": partial(make_upserts, commits=1000),
    "columns_2k": partial(make_columns, columns=2000),
    "columns_20k": partial(make_columns, columns=20_000),
    "long_row_4mb": partial(make_long_row, size=4_000_000),
    "long_row_40mb": partial(make_long_row, size=40_000_000),
}


def made(table: Path, make: Callable[[Path], None]) -> Path:
    if not table.exists():
        unfinished = table.with_name(f".{table.name}")
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(parents=True)
        make(unfinished)
        unfinished.rename(table)
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", nargs="*", help=f"some of {', '.join(TABLES)}; all by default")
    arguments = parser.parse_args()
    for name in arguments.tables or TABLES:
        made(arguments.folder / name, TABLES[name])


if __name__ == "__main__":
    main()
