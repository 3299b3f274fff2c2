"""Writes Iceberg tables straight from the specification, for what pyiceberg cannot write."""

import json
import struct
import zlib

import pyarrow as pa
import pyarrow.parquet as pq

LOCATION = "s3a://elsewhere/table"
FILE_PATH_ID, POSITION_ID = 2147483546, 2147483545
MARKER = b"0123456789abcdef"
CODECS = {
    "null": bytes,
    "deflate": lambda block: zlib.compress(block, wbits=-15),
    "snappy": lambda block: pa.compress(block, "snappy", asbytes=True) + struct.pack(">I", zlib.crc32(block)),
    "zstandard": lambda block: pa.compress(block, "zstd", asbytes=True),
}


def encode(kind, value):
    """Avro's binary form. A union is null and one other type."""
    if isinstance(kind, list):
        return b"\0" if value is None else b"\2" + encode(kind[1], value)
    if kind in ("int", "long"):
        number, out = (value << 1) ^ (value >> 63), b""
        while number > 127:
            number, out = number >> 7, out + bytes([number & 127 | 128])
        return out + bytes([number])
    if kind in ("boolean", "double"):
        return struct.pack("?" if kind == "boolean" else "<d", value)
    if kind in ("string", "bytes"):
        data = value.encode() if isinstance(value, str) else value
        return encode("long", len(data)) + data
    if kind["type"] == "array":
        items = b"".join(encode(kind["items"], item) for item in value)
        return (encode("long", len(value)) + items if value else b"") + b"\0"
    return b"".join(encode(field["type"], value.get(field["name"])) for field in kind["fields"])


def record(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": key, "type": kind} for key, kind in fields.items()]}


def avro_header(schema, codec="null"):
    parts = ["avro.schema", json.dumps(schema), "avro.codec", codec]
    return b"Obj\1\4" + b"".join(encode("string", part) for part in parts) + b"\0" + MARKER


def avro_block(count, stored):
    return encode("long", count) + encode("bytes", stored) + MARKER


def avro_file(schema, records, codec):
    blocks = [avro_block(1, CODECS[codec](encode(schema, item))) for item in records]
    return avro_header(schema, codec) + b"".join(blocks)


def id_map(name, kind):
    return ["null", {"type": "array", "items": record(name, key="int", value=kind)}]


def entry_schema(partition):
    file = record(
        "r2",
        content="int",
        file_path="string",
        file_format="string",
        partition=record("r102", **{name: ["null", kind] for name, kind in partition.items()}),
        record_count="long",
        file_size_in_bytes="long",
        lower_bounds=id_map("lower", "bytes"),
        upper_bounds=id_map("upper", "bytes"),
        key_metadata=["null", "bytes"],
        equality_ids=["null", {"type": "array", "items": "int"}],
        referenced_data_file=["null", "string"],
        content_offset=["null", "long"],
        content_size_in_bytes=["null", "long"],
    )
    return record("manifest_entry", status="int", sequence_number=["null", "long"], data_file=file)


LIST_SCHEMA = record(
    "manifest_file",
    manifest_path="string",
    manifest_length="long",
    partition_spec_id="int",
    sequence_number="long",
    added_files_count=["null", "int"],
    existing_files_count=["null", "int"],
)


def bounds(field_id, lower, upper):
    return {"lower_bounds": [{"key": field_id, "value": lower}], "upper_bounds": [{"key": field_id, "value": upper}]}


def column(field_id, name, kind, **more):
    return {"id": field_id, "name": name, "type": kind, "required": False} | more


def cut(file, blocks):
    """Keeps an Avro file's header and its first blocks, each of which holds one record."""
    file.write_bytes(MARKER.join(file.read_bytes().split(MARKER)[: blocks + 1]) + MARKER)


def parquet_file(rows, footer_keys=None, **options):
    rows, sink = pa.table(rows), pa.BufferOutputStream()
    with pq.ParquetWriter(sink, rows.schema, **options) as writer:
        writer.write_table(rows)
        writer.add_key_value_metadata(footer_keys or {})
    return sink.getvalue().to_pybytes()


def vector_blob(rows):
    bitmap = struct.pack(f"<QIIIHHI{len(rows)}H", 1, 0, 12346, 1, 0, len(rows) - 1, 16, *rows)
    body = b"\xd1\xd3\x39\x64" + bitmap
    return struct.pack(">I", len(body)) + body + struct.pack(">I", zlib.crc32(body))


class Table:
    """Starts with the columns `id` and `part`. Spec 0 is unpartitioned, and specs 1 and 2 are both by `part`."""

    def __init__(self, folder, codec="deflate"):
        self.folder, self.codec, self.files, self.manifests = folder, codec, 0, []
        self.dropped = 0  # How many of the first manifests the next snapshot lacks.
        (folder / "metadata").mkdir(parents=True)
        by_part = [{"source-id": 2, "field-id": 1000, "name": "part", "transform": "identity"}]
        self.ids = {"id": 1, "part": 2, "file_path": FILE_PATH_ID, "pos": POSITION_ID}
        self.partition_type = "string"
        self.metadata = {
            "format-version": 3,
            "location": LOCATION,
            "current-schema-id": 0,
            "schemas": [{"schema-id": 0, "fields": [column(1, "id", "long"), column(2, "part", "string")]}],
            "default-spec-id": 0,
            "partition-specs": [{"spec-id": i, "fields": by_part if i else []} for i in range(3)],
            "snapshots": [],
        }

    def set_schema(self, *columns):
        self.metadata["current-schema-id"] = len(self.metadata["schemas"])
        self.metadata["schemas"].append({"schema-id": self.metadata["current-schema-id"], "fields": list(columns)})
        self.ids |= {item["name"]: item["id"] for item in columns}

    def put(self, name, data):
        (self.folder / name).write_bytes(data)
        return f"{LOCATION}/{name}"

    def entry(self, data, count, part=None, spec=None, sequence=None, **more):
        self.files += 1
        file = {"content": 0, "file_format": "PARQUET", "partition": {"part": part}, "record_count": count}
        file |= {"file_path": self.put(f"{self.files:04}.bin", data), "file_size_in_bytes": len(data)} | more
        return {"status": 1, "sequence_number": sequence, "data_file": file, "spec": spec or int(part is not None)}

    def data(self, columns, **more):
        rows = pa.table(columns)
        fields = [field.with_metadata({"PARQUET:field_id": str(self.ids[field.name])}) for field in rows.schema]
        return self.entry(parquet_file(pa.table(rows.columns, schema=pa.schema(fields))), len(rows), **more)

    def imported(self, columns, footer_keys=None, **more):
        """A data file without field ids."""
        return self.entry(parquet_file(columns, footer_keys), len(pa.table(columns)), **more)

    def map_names(self):
        def mapping(fields):
            return [
                {"field-id": field["id"], "names": [field["name"]]}
                | {"fields": mapping(field["type"]["fields"]) if isinstance(field["type"], dict) else []}
                for field in fields
            ]

        names = mapping(self.metadata["schemas"][-1]["fields"])
        self.metadata["properties"] = {"schema.name-mapping.default": json.dumps(names)}

    def equality_deletes(self, columns, ids=None, **more):
        return self.data(columns, content=2, equality_ids=ids or [self.ids[name] for name in columns], **more)

    def position_deletes(self, *targets, **more):
        """Each target is a data file's entry and a row."""
        paths = [entry["data_file"]["file_path"] for entry, _ in targets]
        return self.data({"file_path": paths, "pos": [row for _, row in targets]}, content=1, **more)

    def vector(self, target, rows, **more):
        blob = vector_blob(rows)
        more |= {"referenced_data_file": target["data_file"]["file_path"], "content_size_in_bytes": len(blob)}
        return self.entry(b"PFA1" + blob, len(rows), content=1, file_format="PUFFIN", content_offset=4, **more)

    def add_manifests(self, sequence, *entries):
        for spec, is_data in dict.fromkeys((entry["spec"], entry["data_file"]["content"] == 0) for entry in entries):
            group = [e for e in entries if (e["spec"], e["data_file"]["content"] == 0) == (spec, is_data)]
            data = avro_file(entry_schema({"part": self.partition_type} if spec else {}), group, self.codec)
            self.manifests.append(
                {"manifest_path": self.put(f"metadata/m{len(self.manifests)}.avro", data), "manifest_length": len(data)}
                | {"partition_spec_id": spec, "sequence_number": sequence}
                | {"added_files_count": len(group), "existing_files_count": 0}
            )

    def commit(self, *entries, sequence=None):
        sequence = sequence or len(self.metadata["snapshots"]) + 1
        self.add_manifests(sequence, *entries)
        live = self.manifests[self.dropped :]
        listed = self.put(f"metadata/list{sequence}.avro", avro_file(LIST_SCHEMA, live, self.codec))
        added = sum(entry["data_file"]["content"] == 0 for entry in entries)
        self.metadata["snapshots"].append(
            {"snapshot-id": sequence, "sequence-number": sequence, "timestamp-ms": sequence, "manifest-list": listed}
            | {"parent-snapshot-id": sequence - 1 or None}
            | {"schema-id": self.metadata["current-schema-id"], "summary": {"added-data-files": str(added)}}
        )
        self.metadata["current-snapshot-id"] = sequence
        return self.save()

    def save(self):
        draft = self.folder / "metadata/.draft"
        draft.write_text(json.dumps(self.metadata))
        draft.rename(draft.with_name(f"v{len(self.metadata['snapshots'])}.metadata.json"))
        return self.folder
