"""DuckDB, delta-rs or PyIceberg in a running process: `lake_worker.py ENGINE`.

It first prints its version. Each line of its input is a request in JSON, and is answered with the milliseconds that it
took. DuckDB runs the request's `sql`. The others write the ids of a `table`, or of one `day` of it, to `output` as CSV.
They keep a table open, and bring it up to date for the next request.
"""

import json
import sys
import time


class DuckDB:
    def __init__(self) -> None:
        import duckdb

        self.version, self.connection = duckdb.__version__, duckdb.connect()
        self.connection.execute("SET enable_progress_bar = false")

    def run(self, sql: str) -> None:
        self.connection.execute(sql)


class DeltaRs:
    def __init__(self) -> None:
        import deltalake
        import pyarrow.csv
        import pyarrow.dataset

        self.deltalake, self.arrow, self.version, self.table = deltalake, pyarrow, deltalake.__version__, None

    def run(self, table: str, day: str | None, form: str, output: str) -> None:
        if self.table is None:
            self.table = self.deltalake.DeltaTable(table, without_files=form == "query")
        else:
            self.table.update_incremental()
        if form == "query":
            sql = "SELECT id FROM t" + (f" WHERE day = '{day}'" if day else "")
            rows = self.arrow.table(self.deltalake.QueryBuilder().register("t", self.table).execute(sql).read_all())
        else:
            files = self.table.file_uris([("day", "=", day)] if day else None)
            rows = self.arrow.dataset.dataset(files).to_table(columns=["id"])
        self.arrow.csv.write_csv(rows, output)


class PyIceberg:
    def __init__(self) -> None:
        import pyarrow.csv
        import pyiceberg.io.pyarrow
        import pyiceberg.table

        self.tables, self.csv, self.version = pyiceberg.table, pyarrow.csv, pyiceberg.__version__

    def run(self, table: str, day: str, output: str) -> None:
        # It keeps manifests between tables by itself. It finds no rows unless the filter's column is selected.
        scan = self.tables.StaticTable.from_metadata(table).scan(f"day = '{day}'", selected_fields=("id", "day"))
        self.csv.write_csv(scan.to_arrow().select(["id"]), output)


def main() -> None:
    engine = {"DuckDB": DuckDB, "delta-rs": DeltaRs, "PyIceberg": PyIceberg}[sys.argv[1]]()
    print(engine.version, flush=True)
    for request in map(json.loads, sys.stdin):
        start = time.perf_counter()
        engine.run(**request)
        print((time.perf_counter() - start) * 1000, flush=True)


if __name__ == "__main__":
    main()
