"""A fault of the machine is not damage: no file is left out for it, and it is not remembered."""

import errno
import os
import resource
from contextlib import contextmanager

import pytest
from mounts import outcome
from parquet_by_hand import write_parquet

PARTS = 20
ROWS = "".join(f"{part}\n" for part in range(PARTS))


@contextmanager
def out_of_descriptors(daemon):
    limits = resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE)
    # The standard streams take these three.
    resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    try:
        yield
    finally:
        resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, limits)


@pytest.mark.parametrize(
    ("view", "whole"),
    [("n.txt", ROWS), ("@all.csv", f"n\n{ROWS}"), (".meta/count", f"{PARTS}\n")],
    ids=["column", "all", "count"],
)
def test_too_many_open_files_is_not_taken_for_corruption(parquetfs, serve, tmp_path, view, whole):
    parquetfs.skip_if_sanitized("the checks need descriptors of their own")
    (tmp_path / "table").mkdir()
    for part in range(PARTS):
        write_parquet(tmp_path / f"table/part-{part:02}.parquet", {"n": [part]})
    daemon = serve(tmp_path / "table", "--ignore-corrupt-files", "--refresh", "600")
    # The table is listed and one footer is known, so there is something to give a short answer from.
    assert (daemon.folder / "part-00.parquet/n.txt").read_text() == "0\n"
    with out_of_descriptors(daemon):
        starved = outcome((daemon.folder / view).read_text)
    assert (starved, (daemon.folder / view).read_text()) == (errno.EIO, whole)
    assert os.strerror(errno.EMFILE) in (daemon.folder / ".meta/errors.log").read_text()
