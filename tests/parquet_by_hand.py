"""Writes flat Parquet files straight from the specification, for tests that need an input and no peer.

A column is a sequence of int, float, str or bytes, without nulls. Pages are PLAIN, so a file's layout follows from the
lengths of its values, and no dictionary lets a reader skip work.
"""

import gzip
import struct
from array import array
from dataclasses import dataclass
from pathlib import Path

PAGE_ROWS = 20_000
INT64, DOUBLE, BYTE_ARRAY = 2, 5, 6
PLAIN, RLE = 0, 3
UNCOMPRESSED, GZIP = 0, 2
DATA_PAGE, OPTIONAL, UTF8 = 0, 1, 0


class I64(int):
    """In Thrift, a plain int is an i32."""


THRIFT_TYPES = {int: 5, I64: 6, bytes: 8, list: 9, dict: 12}


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def thrift(value):
    """The compact protocol. A struct is a dict by field id, which leaves out the fields that are None."""
    if isinstance(value, int):
        return varint(value << 1)
    if isinstance(value, bytes):
        return varint(len(value)) + value
    if isinstance(value, list):
        kind = THRIFT_TYPES[type(value[0]) if value else dict]
        header = bytes([len(value) << 4 | kind]) if len(value) < 15 else bytes([0xF0 | kind]) + varint(len(value))
        return header + b"".join(map(thrift, value))
    fields, last = [], 0
    for number, field in value.items():
        if field is not None:
            fields.append(bytes([number - last << 4 | THRIFT_TYPES[type(field)]]) + thrift(field))
            last = number
    return b"".join(fields) + b"\0"


def kind_of(values):
    kinds = set(map(type, values)) or {int}
    (kind,) = kinds - {int} if float in kinds else kinds
    return kind


def physical_type(kind):
    return {int: INT64, float: DOUBLE}.get(kind, BYTE_ARRAY)


def plain(kind, values):
    if kind in (int, float):
        return array("q" if kind is int else "d", values).tobytes()
    return b"".join(
        struct.pack("<I", len(value)) + value for value in (map(str.encode, values) if kind is str else values)
    )


@dataclass
class Chunk:
    pages: bytes
    uncompressed_size: int
    statistics: dict


def chunk_of(kind, values, codec):
    pages, uncompressed_size = [], 0
    for start in range(0, len(values), PAGE_ROWS):
        page = values[start : start + PAGE_ROWS]
        levels = varint(len(page) << 1) + b"\1"
        body = struct.pack("<I", len(levels)) + levels + plain(kind, page)
        stored = gzip.compress(body, 1, mtime=0) if codec == GZIP else body
        header = thrift({1: DATA_PAGE, 2: len(body), 3: len(stored), 5: {1: len(page), 2: PLAIN, 3: RLE, 4: RLE}})
        pages.append(header + stored)
        uncompressed_size += len(header) + len(body)
    length_prefix = 4 if physical_type(kind) == BYTE_ARRAY else 0
    most, least = (plain(kind, [pick(values)])[length_prefix:] for pick in (max, min))
    return Chunk(b"".join(pages), uncompressed_size, {3: I64(0), 5: most, 6: least})


class File:
    """`data` is its bytes, and `first_page[group][name]` is where a column chunk starts in them."""

    def __init__(self, columns, row_group_size=1 << 20, codec=UNCOMPRESSED, field_ids=None, repeats=1):
        """With `repeats`, the row groups come that many times over."""
        kinds = {name: kind_of(values) for name, values in columns.items()}
        (rows,) = set(map(len, columns.values()))
        spans = [slice(start, min(start + row_group_size, rows)) for start in range(0, rows, row_group_size)]
        chunks = [{name: chunk_of(kinds[name], columns[name][span], codec) for name in columns} for span in spans]
        data, groups, self.first_page = bytearray(b"PAR1"), [], []
        for span, group in list(zip(spans, chunks, strict=True)) * repeats:
            count, described = I64(span.stop - span.start), []
            self.first_page.append({})
            for name, chunk in group.items():
                self.first_page[-1][name] = start = I64(len(data))
                data += chunk.pages
                about = {1: physical_type(kinds[name]), 2: [PLAIN, RLE], 3: [name.encode()], 4: codec, 5: count}
                about |= {6: I64(chunk.uncompressed_size), 7: I64(len(chunk.pages)), 9: start, 12: chunk.statistics}
                described.append({2: I64(0), 3: about})
            groups.append({1: described, 2: I64(sum(chunk.uncompressed_size for chunk in group.values())), 3: count})

        schema = [{4: b"schema", 5: len(columns)}]
        for name, kind in kinds.items():
            annotation, field_id = UTF8 if kind is str else None, (field_ids or {}).get(name)
            schema.append({1: physical_type(kind), 3: OPTIONAL, 4: name.encode(), 6: annotation, 9: field_id})
        orders = [{1: {}}] * len(columns)
        footer = thrift({1: 1, 2: schema, 3: I64(rows * repeats), 4: groups, 6: b"by-hand version 1.0.0", 7: orders})
        self.data = bytes(data) + footer + struct.pack("<I", len(footer)) + b"PAR1"


def parquet_bytes(columns, **options):
    return File(columns, **options).data


def write_parquet(path, columns, **options):
    Path(path).write_bytes(parquet_bytes(columns, **options))
    return path
