"""A mount lets go of the deletes of files that have left their table."""

import os
import sys
from pathlib import Path

import pytest
from parquet_by_hand import GZIP, parquet_bytes, write_parquet

sys.path.append(str(Path(__file__).parents[1] / "lakehouse"))
import iceberg_by_hand
import test_delta_logs as delta

HUGE_PAGE = 2 << 20


def upserts(folder, window):
    """Each commit adds two rows and deletes one of the commit before, among 500 KB of keys. Yields the live rows."""
    table = iceberg_by_hand.Table(folder)
    filler = [f"{n:010000}" for n in range(50)]
    for n in range(1000):
        older = min(n, 3) if window == "sliding" else n % 4
        table.dropped = 2 * (n - older)
        keys = parquet_bytes({"part": [str(n - 1), *filler]}, field_ids=table.ids)
        deletes = table.entry(keys, 1 + len(filler), content=2, equality_ids=[table.ids["part"]])
        added = parquet_bytes({"id": [0, 1], "part": [str(n), "stays"]}, field_ids=table.ids)
        table.commit(table.entry(added, 2), deletes)
        yield older + 2


def vectors(folder):
    """Each commit replaces the one file by another, whose deleted rows take half a megabyte. Yields the live rows."""
    table, rows = delta.Table(folder), 2_000_000
    table.commit(delta.protocol("deletionVectors"), delta.metadata(delta.LONG_ID))
    write_parquet(folder / "0", {"id": [0] * rows}, row_group_size=rows, codec=GZIP)
    first = table.action_for("0")["add"]
    for n in range(1, 1000):
        os.link(folder / "0", folder / str(n))
        blob = iceberg_by_hand.vector_blob(range(n))
        (folder / f"{n}.bin").write_bytes(b"\1" + blob)
        # Without a cardinality, even a count must read it.
        vector = {"storageType": "p", "pathOrInlineDv": (folder / f"{n}.bin").as_uri(), "sizeInBytes": len(blob) - 8}
        add = first | {"path": str(n), "deletionVector": vector}
        table.commit({"add": add}, *([{"remove": first}] if n > 1 else []))
        first = add
        yield rows - n


TABLES = {
    "compacted upserts": lambda folder: upserts(folder, "compacted"),
    "sliding upserts": lambda folder: upserts(folder, "sliding"),
    "vectors": vectors,
}


@pytest.mark.parametrize("kind", TABLES)
def test_memory_does_not_grow_with_commits(parquetfs, serve, tmp_path, kind):
    commits = TABLES[kind](tmp_path / "table")
    next(commits)
    daemon = serve(tmp_path / "table", "--refresh", "0")

    def resident_after(count):
        for _ in range(count):
            live_rows = next(commits)
            assert int((daemon.folder / ".meta/count").read_text()) == live_rows
        return int(Path(f"/proc/{daemon.process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    early, late = resident_after(24), resident_after(60)
    parquetfs.skip_if_sanitized("freed memory stays resident")
    assert late <= 1.1 * early + 2 * HUGE_PAGE
