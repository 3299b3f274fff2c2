"""Makes the tables that the public cases of lakehouse faults read. They hold absolute paths, so they cannot be stored.

Run as a program, by the Python that has PyIceberg, it makes the Iceberg ones in the folder that it is given.
"""

import json
import os
import struct
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

JULIAN_YEAR_1, JULIAN_1500, NEW_YEAR_2026 = -719_164, -171_654, 20_454  # Days since 1970.


def files_of_spark_2(folder):
    """Their dates, and so the bounds that a table copies from their footers, are in the old calendar."""
    folder.mkdir(parents=True)
    parts = {"year-1": ([0], [JULIAN_YEAR_1]), "later": ([10, 11], [JULIAN_1500, NEW_YEAR_2026])}
    for name, (ids, days) in parts.items():
        rows = pa.table({"id": ids, "day": pa.array(days, pa.date32())})
        with pq.ParquetWriter(folder / f"{name}.parquet", rows.schema, store_schema=False) as file:
            file.write_table(rows)
            file.add_key_value_metadata({"org.apache.spark.version": "2.4.8"})
    return [folder / f"{name}.parquet" for name in parts]


def make_delta_tables(root):
    import test_delta_logs as delta
    from deltalake import convert_to_deltalake

    point = struct.pack("<BIdd", 1, 1, 30, 10)
    by_hand = {
        "geospatial": ({"id": "long", "place": "geometry(OGC:CRS84)"}, {"id": [1], "place": [point]}),
        "interval": ({"id": "long", "wait": "interval day to second"}, {"id": [1, 2], "wait": [10**6, None]}),
        "letter_case": ({"ID": "long", "Été": "long"}, {"id": [1], "été": [5]}),
    }
    for name, (types, rows) in by_hand.items():
        table = delta.Table(root / f"delta_{name}/table")
        protocol = delta.protocol(name) if name == "geospatial" else delta.protocol(version=1)
        stats = json.dumps({"numRecords": len(rows["id"])})
        table.commit(protocol, delta.metadata(types), table.add("part-0.parquet", rows, stats=stats))

    midnight = NEW_YEAR_2026 * 86_400 * 10**9
    moments = pa.table({"id": [1, 2], "at": pa.array([midnight, midnight + 123_456_789], pa.timestamp("ns", "UTC"))})
    for bits in (64, 96):
        (folder := root / f"delta_nanos/int{bits}").mkdir(parents=True)
        pq.write_table(moments, folder / "0.parquet", store_schema=False, use_deprecated_int96_timestamps=bits == 96)
        convert_to_deltalake(folder)

    convert_to_deltalake(files_of_spark_2(root / "legacy_calendar_bounds/delta")[0].parent)


def append_entry(table, file, partition=(), **members):
    """Adds a file of one row, with a manifest entry that PyIceberg would not make from it."""
    from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
    from pyiceberg.typedef import Record

    members |= {"content": DataFileContent.DATA, "file_format": FileFormat.PARQUET, "partition": Record(*partition)}
    members |= {"file_path": file.as_uri(), "file_size_in_bytes": file.stat().st_size, "record_count": 1}
    entry = DataFile.from_args(**members)
    entry.spec_id = table.spec().spec_id
    with table.transaction() as transaction, transaction.update_snapshot().fast_append() as snapshot:
        snapshot.append_data_file(entry)


def make_iceberg_tables(root):
    from pyiceberg.catalog.sql import SqlCatalog
    from pyiceberg.types import IntegerType, NestedField, StructType

    catalog = SqlCatalog("reported", uri="sqlite:///:memory:", warehouse=root.as_uri())
    catalog.create_namespace("db")

    def create(folder, properties=None, **columns):
        schema = pa.schema({"id": pa.int64(), **columns})
        return catalog.create_table(("db", folder.parent.name), schema, folder.as_uri(), properties=properties or {})

    # The metadata is kept apart from the data.
    apart = {"write.metadata.path": (root / "iceberg_metadata_path/hot/metadata").as_uri()}
    create(root / "iceberg_metadata_path/cold", apart).append(pa.table({"id": [1, 2]}))

    # A nested field is known only from the partition.
    folder = root / "iceberg_nested_identity/table"
    table = create(folder, address=pa.struct({"city": pa.string(), "country": pa.string()}))
    with table.update_spec() as spec:
        spec.add_field("address.country", "identity", "country")
    without_country = table.schema().select("id", "address.city").as_arrow()
    pq.write_table(pa.table({"id": [1], "address": [{"city": "Cork"}]}, without_country), folder / "0.parquet")
    append_entry(table, folder / "0.parquet", ["IE"])

    # A catalog takes over a Hadoop table, and numbers its own metadata files from zero.
    folder = root / "iceberg_registered/table"
    create(folder).append(pa.table({"id": [1, 2]}))
    first, second = sorted(folder.glob("metadata/*.metadata.json"))
    first.rename(folder / "metadata/v1.metadata.json")
    newest = second.rename(folder / "metadata/v2.metadata.json")
    (folder / "metadata/version-hint.text").write_text("2")
    catalog.register_table("db.taken_over", newest.as_uri()).append(pa.table({"id": [3]}))

    # A struct's default is empty, and its fields have their own. PyIceberg cannot write that.
    table = create(root / "iceberg_struct_default/table")
    table.append(pa.table({"id": [1]}))
    with table.update_schema() as schema:
        schema.add_column("point", StructType(*(NestedField(n, name, IntegerType()) for n, name in enumerate("xy", 1))))
    table.append(pa.table({"id": [2], "point": [{"x": 3, "y": 4}]}, table.schema().as_arrow()))
    newest = Path(table.metadata_location.removeprefix("file://"))
    metadata = json.loads(newest.read_text()) | {"format-version": 3, "next-row-id": 0}
    point = metadata["schemas"][-1]["fields"][-1]
    for field, default in [(point, {}), *((field, 0) for field in point["type"]["fields"])]:
        field["initial-default"] = field["write-default"] = default
    newest.write_text(json.dumps(metadata))

    # Python has no date for the first file's bounds.
    year_1, later = files_of_spark_2(root / "legacy_calendar_bounds/iceberg")
    table = create(later.parent, day=pa.date32())
    table.add_files([later.as_uri()])
    bounds = {2: struct.pack("<i", JULIAN_YEAR_1)}
    append_entry(table, year_1, lower_bounds=bounds, upper_bounds=bounds)


if __name__ == "__main__":
    make_iceberg_tables(Path(sys.argv[1]))
    os._exit(0)  # pyarrow's threads can deadlock with Python's shutdown.
