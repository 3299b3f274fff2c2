"""Small tables for the tests of remote sources."""

import io

import pyarrow as pa
import pyarrow.parquet as pq


def parquet_of(ids, **options):
    """The bytes of a file with one column, `id`."""
    file = io.BytesIO()
    pq.write_table(pa.table({"id": pa.array(ids, pa.int64())}), file, **options)
    return file.getvalue()


def csv_of(ids):
    return "".join(f"{line}\n" for line in ["id", *ids]).encode()
