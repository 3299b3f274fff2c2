"""Small tables for the tests of remote sources."""

import io

import pyarrow as pa
import pyarrow.parquet as pq
from needs import ABSENT_PEERS
from parquet_by_hand import parquet_bytes


def parquet_of(ids, **options):
    """The bytes of a file with one column, `id`. The options are pyarrow's."""
    if "pyarrow" in ABSENT_PEERS and options.keys() <= {"row_group_size", "compression", "use_dictionary"}:
        return parquet_bytes({"id": ids}, row_group_size=options.get("row_group_size", 1 << 20))
    file = io.BytesIO()
    pq.write_table(pa.table({"id": pa.array(ids, pa.int64())}), file, **options)
    return file.getvalue()


def csv_of(ids):
    return "".join(f"{line}\n" for line in ["id", *ids]).encode()
