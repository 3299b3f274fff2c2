#!/usr/bin/env python3
"""Writes the tables whose shapes the events lack. Run make_events.py first. A table that is already there is kept."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

FILE = "part-0.parquet"
ORDERS = """
SELECT i AS order_id,
       int32(hash(i, 1) % 200000) AS part,
       CAST(hash(i, 2) % 10000000 / 100 AS DECIMAL(15, 2)) AS price,
       DATE '2020-01-01' + int32(hash(i, 3) % 2500) AS shipped,
       hash(i, 4) % 1000003 / 977 AS weight,
       TIMESTAMP '2026-01-01' + to_microseconds(i * 9000017) AS updated,
       if(hash(i, 5) % 5 = 0, NULL, ['AIR', 'RAIL', 'SHIP', 'TRUCK'][1 + int32(hash(i, 6) % 4)]) AS mode,
       concat('note ', left(md5(i::TEXT), 8 + int32(hash(i, 7) % 24)), if(i % 9 = 0, ', "urgent"', '')) AS note
FROM range(3000000) AS t(i)"""
NESTED = """
SELECT i AS id,
       [int32(hash(i, n) % 1000) FOR n IN range(int32(hash(i, 1) % 6))] AS scores,
       struct_pack(city := concat('c', hash(i, 2) % 500), lat := hash(i, 3) % 900000 / 10000) AS place,
       MAP {'os': concat('v', hash(i, 4) % 20), 'app': concat('v', hash(i, 5) % 300)} AS tags
FROM range(1000000) AS t(i)"""
TRIPS = """
SELECT TIMESTAMP '2026-01-01' + to_seconds(i * 3 + int32(hash(i, 1) % 60)) AS started,
       started + to_microseconds(int32(hash(i, 2) % 2000000000)) AS ended,
       if(hash(i, 3) % 20 = 0, NULL, int32(hash(i, 4) % 6)) AS riders,
       hash(i, 5) % 3000 / 100 AS distance,
       hash(i, 6) % 20000 / 100 AS fare,
       if(hash(i, 7) % 3 = 0, NULL, hash(i, 8) % 2000 / 100) AS tip,
       hash(i, 9) % 2 = 0 AS by_card
FROM range(1500000) AS t(i)"""
SENSORS = """
SELECT TIMESTAMP '2026-01-01' + to_milliseconds(i * 37) AS taken,
       int32(hash(i, 1) % 800) AS sensor,
       CAST(20 + 15 * sin(i) AS FLOAT) AS celsius,
       CAST(hash(i, 2) % 1000 / 10 AS FLOAT) AS humidity,
       if(hash(i, 3) % 10 = 0, NULL, exp(9 * cos(i))) AS signal,
       53 + sin(i / 7) AS latitude
FROM range(1500000) AS t(i)"""
DOCUMENTS = """
SELECT i AS id,
       concat('https://example.org/', md5(i::TEXT)) AS url,
       concat(repeat(concat(left(md5((-i)::TEXT), 11), ' is one of many words '), 2 + int32(hash(i, 1) % 20)),
              ['.', ', café.', ' and "more".', chr(10) || 'End.'][1 + int32(hash(i, 2) % 4)]) AS body
FROM range(300000) AS t(i)"""
KEYS = """
SELECT i * 2654435761 % 4294967311 AS key, concat('user-', key) AS name, hash(i) % 100000 / 100 AS amount
FROM range({}) AS t(i)"""
SPARSE_KINDS = ["int32(hash(i) % 100000)", "hash(i) % 100000 / 100", "concat('k', hash(i) % 900)"]
SPARSE_COLUMNS = [f"if(hash(i * 31 + {n}) % 10 = 0, {SPARSE_KINDS[n % 3]}, NULL) AS f{n}" for n in range(24)]
SPARSE = f"SELECT i AS id, {', '.join(SPARSE_COLUMNS)} FROM range(1000000) AS t(i)"


def by_pyarrow(sql: str, folder: Path, **options: object) -> None:
    pq.write_table(duckdb.sql(sql).to_arrow_table(), folder / FILE, **options)


def by_duckdb(sql: str, folder: Path) -> None:
    duckdb.sql(sql).write_parquet(str(folder / FILE))


def by_polars(sql: str, folder: Path) -> None:
    duckdb.sql(sql).pl().write_parquet(folder / FILE)


def wide(folder: Path) -> None:
    columns = {f"c{n}": np.arange(10_000) + n for n in range(2000)}
    pq.write_table(pa.table(columns), folder / FILE, row_group_size=500, use_dictionary=False)


def small_files(folder: Path) -> None:
    rows = duckdb.sql("SELECT range AS id, concat('n', id % 977) AS name FROM range(1000000)").to_arrow_table()
    for n in range(10_000):
        pq.write_table(rows.slice(n * 100, 100), folder / f"part-{n:05}.parquet")


def repeated(source: str, times: int, folder: Path, **options: object) -> None:
    """The first 2,000,000 rows of another table, `times` over. Growth is measured between two such tables."""
    rows = pa.concat_tables([pq.read_table(folder.parent / source).slice(0, 2_000_000)] * times)
    pq.write_table(rows, folder / FILE, **options)


LIKE_EVENTS = {"row_group_size": 80_000, "use_deprecated_int96_timestamps": True}
LIKE_ORDERS = {"row_group_size": 20_000_000, "compression": "zstd"}
TABLES: dict[str, Callable[[Path], None]] = {
    "orders": partial(by_pyarrow, ORDERS, compression="zstd", row_group_size=3_000_000),
    "nested": partial(by_pyarrow, NESTED, row_group_size=125_000),
    "wide": wide,
    "small_files": small_files,
    "trips": partial(by_duckdb, TRIPS),
    "trips_zstd": partial(by_pyarrow, TRIPS, compression="zstd"),
    "sensors": partial(by_polars, SENSORS),
    "documents": partial(by_duckdb, DOCUMENTS),
    "sparse": partial(by_polars, SPARSE),
    "keys_2m": partial(by_duckdb, KEYS.format(2_000_000)),
    "keys_20m": partial(by_duckdb, KEYS.format(20_000_000)),
    "events_2m": partial(repeated, "events_unsorted", 1, **LIKE_EVENTS),
    "orders_2m": partial(repeated, "orders", 1, **LIKE_ORDERS),
    "events_20m": partial(repeated, "events_unsorted", 10, **LIKE_EVENTS),
    "orders_20m": partial(repeated, "orders", 10, **LIKE_ORDERS),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    duckdb.execute("SET enable_progress_bar = false")
    duckdb.execute("CREATE MACRO int32(number) AS CAST(number AS INTEGER)")
    for name, write in TABLES.items():
        if not (folder / name).exists():
            unfinished = folder / f".{name}"
            unfinished.mkdir(exist_ok=True)
            write(unfinished)
            unfinished.rename(folder / name)


if __name__ == "__main__":
    main()
