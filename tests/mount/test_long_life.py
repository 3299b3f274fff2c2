"""A mount of a table that keeps changing stays the same size, and no commit fails a reader."""

import errno
import os
import sys
from pathlib import Path

import pytest
import test_delta_logs as delta
from mounts import opened, outcome, read_to_end
from parquet_by_hand import write_parquet

sys.path.append(str(Path(__file__).parents[1] / "bench"))
import make_lake
import soak

HUGE_PAGE = 2 << 20


@pytest.mark.parametrize("kind", ["Delta", "Iceberg", "plain"])
def test_a_soak(parquetfs, serve, tmp_path, kind):
    table = make_lake.made(tmp_path / "table", lambda folder: soak.KINDS[kind][0](folder, 1000))
    daemon = serve(table, *soak.MOUNT_OPTIONS)
    run = soak.Soak(kind, table, daemon.folder, daemon.process.pid)
    # The first commits come with enough reads to name more paths than a mount keeps.
    early, late = run.run_until(50, reads_per_commit=40), run.run_until(200)
    assert (daemon.folder / ".meta/errors.log").read_text() == ""
    assert late.descriptors == early.descriptors
    parquetfs.skip_if_sanitized("freed memory stays resident")
    assert late.resident_bytes <= 1.1 * early.resident_bytes + 2 * HUGE_PAGE


def test_only_an_open_view_outlasts_its_version(mount, tmp_path):
    table = delta.Table(tmp_path / "table")

    def added(name):
        write_parquet(table.folder / name, {"id": range(10), "user_id": range(10)})
        return table.action_for(name)

    table.commit(delta.protocol(), delta.metadata({"id": "long", "user_id": "long"}), added("first"))
    folder = mount(table, "--refresh", "0")
    with opened(folder / "id.txt") as file, opened(folder / "user_id.txt", os.O_PATH) as name:
        table.commit(added("second"))
        assert len((folder / "id.txt").read_text().split()) == 20
        assert len(read_to_end(file).split()) == 10
        assert len(Path(f"/proc/self/fd/{file}").read_text().split()) == 10
        assert outcome(Path(f"/proc/self/fd/{name}").read_text) == errno.ESTALE
    assert "/user_id.txt: the table has changed" in (folder / ".meta/errors.log").read_text()
