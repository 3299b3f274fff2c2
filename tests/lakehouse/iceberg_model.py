"""An Iceberg table that knows its own rows. It has every transform, summaries, metrics and all three kinds of delete.

Values are as Iceberg stores them: a date in days, and a timestamp in microseconds.
"""

import datetime as dt
import json
import math
import struct
import uuid
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.parquet as pq
from iceberg_by_hand import (
    FILE_PATH_ID,
    LOCATION,
    POSITION_ID,
    avro_file,
    column,
    id_map,
    record,
    vector_blob,
)

EPOCH, HOUR = dt.datetime(1970, 1, 1), 3600 * 10**6
DAY = 24 * HOUR
TYPES = {"id": "long", "n": "int", "s": "string", "x": "double", "d": "date", "ts": "timestamp"}
IDS = {name: number for number, name in enumerate(TYPES, 1)} | {"file_path": FILE_PATH_ID, "pos": POSITION_ID}
ARROW = {"long": pa.int64(), "int": pa.int32(), "string": pa.string(), "double": pa.float64()}
ARROW |= {"date": pa.date32(), "timestamp": pa.timestamp("us")}
AVRO = {"date": "int", "timestamp": "long"}
DATA, POSITIONS, EQUALITY = range(3)


def murmur3(data):
    def rotated(word, bits):
        word &= 0xFFFFFFFF
        return (word << bits | word >> 32 - bits) & 0xFFFFFFFF

    state = 0
    for start in range(0, len(data), 4):
        word = data[start : start + 4]
        state ^= rotated(int.from_bytes(word, "little") * 0xCC9E2D51, 15) * 0x1B873593 & 0xFFFFFFFF
        if len(word) == 4:
            state = rotated(state, 13) * 5 + 0xE6546B64 & 0xFFFFFFFF
    state ^= len(data)
    for shift, factor in [(16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)]:
        state = (state ^ state >> shift) * factor & 0xFFFFFFFF
    return state


def transformed(transform, name, value):
    kind, _, width = transform.rstrip("]").partition("[")
    if value is None or kind == "void":
        return None
    if kind == "identity":
        return value
    if kind == "bucket":
        return (murmur3(value.encode() if name == "s" else struct.pack("<q", value)) & 0x7FFFFFFF) % int(width)
    if kind == "truncate":
        return value[: int(width)] if name == "s" else value - value % int(width)
    micros = value * DAY if name == "d" else value
    moment = EPOCH + dt.timedelta(microseconds=micros)
    years = moment.year - 1970
    return {"hour": micros // HOUR, "day": micros // DAY, "month": 12 * years + moment.month - 1, "year": years}[kind]


def is_nan(value):
    return isinstance(value, float) and math.isnan(value)


def key_of(values):
    """Equal where Iceberg takes values for equal: NaN is NaN, and the two zeros differ."""
    return repr(list(values))


def range_of(kind, values):
    """The least and the greatest, in Iceberg's binary form."""
    ordered = sorted(value for value in values if value is not None and not is_nan(value))
    layout = {"int": "<i", "long": "<q", "double": "<d"}.get(AVRO.get(kind, kind))
    return [struct.pack(layout, value) if layout else value.encode() for value in ordered[:1] + ordered[-1:]]


def entry_schema(partition):
    file = record(
        "r2",
        content="int",
        file_path="string",
        file_format="string",
        partition=record("r102", **{f"p{i}": ["null", AVRO.get(kind, kind)] for i, kind in enumerate(partition)}),
        record_count="long",
        file_size_in_bytes="long",
        null_value_counts=id_map("nulls", "long"),
        nan_value_counts=id_map("nans", "long"),
        lower_bounds=id_map("lower", "bytes"),
        upper_bounds=id_map("upper", "bytes"),
        equality_ids=["null", {"type": "array", "items": "int"}],
        referenced_data_file=["null", "string"],
        content_offset=["null", "long"],
        content_size_in_bytes=["null", "long"],
    )
    return record("manifest_entry", status="int", sequence_number=["null", "long"], data_file=file)


SUMMARY = record(
    "r508",
    contains_null="boolean",
    contains_nan=["null", "boolean"],
    lower_bound=["null", "bytes"],
    upper_bound=["null", "bytes"],
)
LISTED = record(
    "manifest_file",
    manifest_path="string",
    manifest_length="long",
    partition_spec_id="int",
    content="int",
    sequence_number="long",
    added_files_count="int",
    existing_files_count="int",
    partitions=["null", {"type": "array", "items": SUMMARY}],
)


@dataclass(eq=False)
class File:
    """The rows of a file of positions are a `file_path` and a `pos` each."""

    content: int
    spec: int
    partition: list
    rows: list
    sequence: int
    entry: dict = field(default_factory=dict)

    @property
    def path(self):
        return self.entry["file_path"]

    @property
    def place(self):
        return self.spec, key_of(self.partition)


@dataclass(eq=False)
class Manifest:
    files: list
    listed: dict


class ModelTable:
    """Changes take effect at commit(). A spec is a list of pairs, each a transform and a column."""

    def __init__(self, folder, *spec):
        self.folder, self.uuid = folder, str(uuid.uuid4())
        (folder / "metadata").mkdir(parents=True)
        self.types, self.schemas, self.specs = dict(TYPES), [], [spec]
        self.manifests, self.versions, self.snapshots = [], {}, []
        self.names = self.sequence = self.saves = 0
        self.current, self.has_metrics = None, True
        self.add_schema()

    def add_schema(self):
        columns = [column(IDS[name], name, kind) for name, kind in self.types.items()]
        self.schemas.append({"schema-id": len(self.schemas), "fields": columns})

    def files(self, content):
        return [file for manifest in self.manifests for file in manifest.files if file.content == content]

    def live_rows(self):
        """The rules of the specification, tried on every pair of a data file and a file of deletes."""
        rows, positions, equalities = [], self.files(POSITIONS), self.files(EQUALITY)
        for file in self.files(DATA):
            applying = [one for one in positions if one.sequence >= file.sequence]
            vectors = [
                one for one in applying if "content_offset" in one.entry and one.rows[0]["file_path"] == file.path
            ]
            gone = {row["pos"] for one in vectors or applying for row in one.rows if row["file_path"] == file.path}
            left = [row for number, row in enumerate(file.rows) if number not in gone]
            for one in equalities:
                is_global = all(transform == "void" for transform, _ in self.specs[one.spec])
                if one.sequence > file.sequence and (one.place == file.place or is_global):
                    keys = {key_of(row.values()) for row in one.rows}
                    left = [row for row in left if key_of(row[name] for name in one.rows[0]) not in keys]
            rows += left
        return rows

    def put(self, name, data):
        self.names += 1
        name = name.format(self.names)
        (self.folder / name).write_bytes(data)
        return f"{LOCATION}/{name}", len(data)

    def file(self, content, spec, partition, rows, **entry):
        types = {name: (self.types | {"file_path": "string", "pos": "long"})[name] for name in rows[0]}
        fields = [pa.field(name, ARROW[types[name]], metadata={"PARQUET:field_id": str(IDS[name])}) for name in types]
        sink = pa.BufferOutputStream()
        pq.write_table(pa.Table.from_pylist(rows, pa.schema(fields)), sink)
        data = sink.getvalue().to_pybytes()
        if "content_offset" in entry:
            data = vector_blob([row["pos"] for row in rows])
            entry |= {"file_format": "PUFFIN", "content_size_in_bytes": len(data)}
        # The names are in no order of age.
        path, size = self.put(f"{murmur3(data) % 10}-{{}}.bin", data)
        entry = {"content": content, "file_format": "PARQUET", "file_path": path, "file_size_in_bytes": size} | entry
        entry |= {"record_count": len(rows), "partition": {f"p{i}": value for i, value in enumerate(partition)}}
        for name, kind in types.items() if self.has_metrics else []:
            values = [row[name] for row in rows]
            metrics = {"null_value_counts": values.count(None), "nan_value_counts": sum(map(is_nan, values))}
            metrics |= zip(["lower_bounds", "upper_bounds"], range_of(kind, values), strict=False)
            for metric, value in metrics.items():
                entry.setdefault(metric, []).append({"key": IDS[name], "value": value})
        return File(content, spec, partition, rows, self.sequence + 1, entry)

    def add_manifest(self, files, removed=()):
        """The files have one spec, and are all data or all deletes."""
        spec, sequence = files[0].spec, self.sequence + 1
        kinds = [self.types[name] if t.startswith(("identity", "truncate")) else "int" for t, name in self.specs[spec]]
        entries = [
            {"status": 1, "data_file": file.entry}
            if file.sequence == sequence and file not in removed
            else {"status": 2 if file in removed else 0, "sequence_number": file.sequence, "data_file": file.entry}
            for file in files
        ]
        summaries = []
        for i, kind in enumerate(kinds):
            values = [file.partition[i] for file in files]
            summary = {"contains_null": None in values, "contains_nan": any(map(is_nan, values))}
            summaries.append(summary | dict(zip(["lower_bound", "upper_bound"], range_of(kind, values), strict=False)))
        path, size = self.put("metadata/m{}.avro", avro_file(entry_schema(kinds), entries, "deflate"))
        live = [file for file in files if file not in removed]
        listed = {"manifest_path": path, "manifest_length": size, "partition_spec_id": spec, "partitions": summaries}
        listed |= {"content": int(files[0].content != DATA), "sequence_number": sequence}
        self.manifests.append(Manifest(live, listed | {"added_files_count": 0, "existing_files_count": len(live)}))
        return path.removeprefix(f"{LOCATION}/")

    def append(self, rows):
        """Each of these returns the name of its manifest."""
        partitions = {}
        for row in rows:
            partition = [transformed(transform, name, row[name]) for transform, name in self.specs[-1]]
            partitions.setdefault(key_of(partition), (partition, []))[1].append(row)
        return self.add_manifest([self.file(DATA, len(self.specs) - 1, *both) for both in partitions.values()])

    def delete_equal(self, beside, rows):
        """In the partition of the data file `beside`."""
        ids = [IDS[name] for name in rows[0]]
        return self.add_manifest([self.file(EQUALITY, beside.spec, beside.partition, rows, equality_ids=ids)])

    def delete_positions(self, files, position, **entry):
        rows = [{"file_path": path, "pos": position} for path in sorted(file.path for file in files)]
        return self.add_manifest([self.file(POSITIONS, files[0].spec, files[0].partition, rows, **entry)])

    def delete_by_vector(self, target, position):
        self.remove([file for file in self.files(POSITIONS) if file.entry.get("referenced_data_file") == target.path])
        return self.delete_positions([target], position, referenced_data_file=target.path, content_offset=0)

    def remove(self, files):
        for manifest in [manifest for manifest in self.manifests if set(manifest.files) & set(files)]:
            self.manifests.remove(manifest)
            self.add_manifest(manifest.files, files)

    def merge_manifests(self):
        merged = {}
        for manifest in self.manifests:
            for file in manifest.files:
                merged.setdefault((file.spec, file.content == DATA), []).append(file)
        self.manifests = []
        for files in merged.values():
            self.add_manifest(files)

    def commit(self):
        self.sequence += 1
        path, _ = self.put("metadata/list{}.avro", avro_file(LISTED, [one.listed for one in self.manifests], "null"))
        self.snapshots.append(
            {"snapshot-id": self.sequence, "sequence-number": self.sequence, "timestamp-ms": self.sequence}
            | {"parent-snapshot-id": self.current, "manifest-list": path, "schema-id": len(self.schemas) - 1}
            | {"summary": {"total-data-files": str(len(self.files(DATA)))}}
        )
        self.versions[self.sequence] = list(self.manifests), self.live_rows()
        self.make_current(self.sequence)

    def expire(self):
        """Leaves only the current snapshot, and removes the manifests and lists of the others."""
        self.snapshots = [one for one in self.snapshots if one["snapshot-id"] == self.current]
        self.versions = {self.current: self.versions[self.current]}
        self.make_current(self.current)
        needed = {self.snapshots[0]["manifest-list"], *(one.listed["manifest_path"] for one in self.manifests)}
        for file in self.folder.glob("metadata/*.avro"):
            if f"{LOCATION}/metadata/{file.name}" not in needed:
                file.unlink()

    def make_current(self, version):
        self.current, self.manifests = version, list(self.versions[version][0])
        specs = [
            [
                {"source-id": IDS[name], "field-id": 1000 + 10 * number + i, "name": f"p{i}", "transform": transform}
                for i, (transform, name) in enumerate(spec)
            ]
            for number, spec in enumerate(self.specs)
        ]
        metadata = {"format-version": 3, "table-uuid": self.uuid, "location": LOCATION, "schemas": self.schemas}
        metadata |= {"current-schema-id": len(self.schemas) - 1, "default-spec-id": len(specs) - 1}
        metadata |= {"partition-specs": [{"spec-id": number, "fields": spec} for number, spec in enumerate(specs)]}
        metadata |= {"snapshots": self.snapshots, "current-snapshot-id": version}
        self.saves += 1
        draft = self.folder / "metadata/.draft"
        draft.write_text(json.dumps(metadata))
        draft.rename(draft.with_name(f"v{self.saves}.metadata.json"))
