"""The `@all.jsonl` of any Parquet file, from pyarrow's reading of it and the text model."""

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import types
from text_model import render


class NotJudgedError(Exception):
    """pyarrow refuses the file, or gives its values as stored and not as meant."""


def ticks(array):
    return array.view(pa.int64() if array.type.bit_width == 64 else pa.int32()).to_pylist()


def int96_nanoseconds(wrapped, microseconds):
    """pyarrow's nanoseconds are right modulo 2**64, so they give the digits that its microseconds lack."""
    if wrapped is None:
        return None
    if abs(microseconds) > 10**18:
        raise NotJudgedError("the microseconds may have wrapped too")
    return wrapped + round((microseconds * 1000 - wrapped) / 2**64) * 2**64


def leaf(array, coarse, column):
    kind, annotation = array.type, column.logical_type.type
    if annotation in ("INTERVAL", "GEOMETRY", "GEOGRAPHY"):
        raise NotJudgedError(annotation)
    if column.physical_type == "INT96":
        return pa.timestamp("ns"), list(map(int96_nanoseconds, ticks(array), ticks(coarse)))
    if types.is_date(kind):
        return pa.date32(), ticks(array.cast(pa.date32()))
    if types.is_temporal(kind):
        return pa.int64() if types.is_duration(kind) else kind, ticks(array)
    if annotation in ("STRING", "ENUM", "JSON"):
        stored = array.cast(pa.large_binary()).to_pylist()
        return pa.string(), [value if value is None else value.decode(errors="replace") for value in stored]
    return pa.uuid() if annotation == "UUID" else kind, array.to_pylist()


def modelled(array, coarse, columns):
    """The type and the values, as the text model takes them.

    `coarse` is the same array with INT96 in microseconds, and `columns` yields the leaves of the file's schema.
    """
    if isinstance(array, pa.ExtensionArray):
        return modelled(array.storage, coarse.storage, columns)
    if types.is_dictionary(array.type):
        return modelled(array.dictionary_decode(), coarse.dictionary_decode(), columns)
    if not types.is_nested(array.type):
        return leaf(array, coarse, next(columns))
    if types.is_struct(array.type):
        fields = {name: modelled(array.field(n), coarse.field(n), columns) for n, name in enumerate(array.type.names)}
        kind = pa.struct({name: kind for name, (kind, _) in fields.items()})
        rows = [{name: values[row] for name, (_, values) in fields.items()} for row in range(len(array))]
    else:
        item, items = modelled(array.values, coarse.values, columns)
        kind = pa.list_(item)
        if types.is_map(array.type):
            kind, items = pa.map_(item[0].type, item[1].type), [tuple(pair.values()) for pair in items]
        if types.is_fixed_size_list(array.type):
            starts = [row * array.type.list_size for row in range(len(array) + 1)]
        else:
            starts = array.offsets.to_pylist()
        rows = [items[starts[row] : starts[row + 1]] for row in range(len(array))]
    return kind, [None if is_null else row for row, is_null in zip(rows, array.is_null().to_pylist(), strict=True)]


def jsonl_by_pyarrow(path):
    try:
        file = pq.ParquetFile(path, page_checksum_verification=True)
        table, coarse = file.read(), pq.ParquetFile(path, coerce_int96_timestamp_unit="us").read()
    except (pa.ArrowException, OSError) as error:
        raise NotJudgedError(str(error)) from error
    if "Variant" in str(file.schema) or any(b"spark.legacy" in key for key in file.metadata.metadata or {}):
        raise NotJudgedError("a variant, or Spark's old calendar")
    columns = map(file.schema.column, range(len(file.schema)))
    arrays = {name: (table[name].combine_chunks(), coarse[name].combine_chunks()) for name in table.column_names}
    return render({name: modelled(*pair, columns) for name, pair in arrays.items()}, "jsonl")
