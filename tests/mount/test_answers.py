"""A mount works an answer out once, and gives up its spill files."""

import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from mount.mounts import PROMPTLY, output_of, wait_until
from parquet_by_hand import write_parquet

ROWS = 2_000_000


@pytest.fixture(scope="module")
def shuffled(tmp_path_factory):
    path = tmp_path_factory.mktemp("shuffled") / "t.parquet"
    return write_parquet(path, {"n": np.random.default_rng(0).permutation(ROWS).tolist()}, row_group_size=ROWS // 10)


def spill_files(daemon):
    return [path for path in daemon.open_files() if ".spill-" in str(path)]


@pytest.mark.parametrize(
    "path", ["@sort~n/n.txt", "n~bin~1000,n~sum.csv", "@unique~n~bin~7/.meta/count", "@sort~n/n.arrow"]
)
@pytest.mark.parametrize("memory", ["512M", "16M"])
def test_stat_and_then_cat_read_the_table_once(parquetfs, serve, spawn, shuffled, tmp_path, path, memory):
    source = tmp_path / "t.parquet"
    source.write_bytes(shuffled.read_bytes())
    daemon = serve(source, "--memory", memory, "--refresh", "600")
    size = int(output_of(spawn, "stat", "-c", "%s", daemon.folder / path))
    # The footer fades from the cache during a slow scan. Another lookup brings it back, and the size needs no scan.
    assert int(output_of(spawn, "stat", "-c", "%s", daemon.folder / path)) == size
    source.unlink()  # A second scan would now fail.
    text = output_of(spawn, "cat", daemon.folder / path)
    assert len(text) == size
    assert text == parquetfs.cat(shuffled, path)
    wait_until(lambda: not spill_files(daemon))


def test_ctrl_c_during_the_sort_frees_its_spill_files(parquetfs, serve, spawn, tmp_path):
    lists = np.random.default_rng(0).permutation(ROWS).reshape(-1, 1000).tolist()
    (tmp_path / "t").mkdir()
    parquetfs.write_rows(tmp_path / "t/0.parquet", ({"n": items} for items in lists))
    for copy in range(1, 500):  # Far more than it can sort before the signal.
        os.link(tmp_path / "t/0.parquet", tmp_path / f"t/{copy}.parquet")
    (tmp_path / "spill").mkdir()
    daemon = serve(tmp_path / "t", "--memory", "32M", "--temp-dir", tmp_path / "spill")
    reader = spawn("cat", daemon.folder / "@explode~n/@sort~n/n.txt", stdout=subprocess.DEVNULL)
    wait_until(lambda: spill_files(daemon))
    assert {Path(path).parent for path in spill_files(daemon)} == {tmp_path / "spill"}
    assert list((tmp_path / "spill").iterdir()) == []
    reader.send_signal(signal.SIGINT)
    assert reader.wait(PROMPTLY) == -signal.SIGINT
    wait_until(lambda: not spill_files(daemon), PROMPTLY)


def test_a_reader_that_leaves_early_frees_them_too(serve, spawn, shuffled):
    daemon = serve(shuffled, "--memory", "16M")
    reader = spawn("cat", daemon.folder / "@sort~n/n.txt", stdout=subprocess.PIPE)
    assert reader.stdout.readline() == b"0\n"
    assert spill_files(daemon)
    reader.send_signal(signal.SIGINT)
    wait_until(lambda: not spill_files(daemon), PROMPTLY)


def test_a_mistake_is_enoent_with_its_reason(mount, shuffled):
    folder = mount(shuffled)
    with pytest.raises(FileNotFoundError):
        (folder / "@by~n~bin~10/n.csv").read_bytes()
    assert "neither a key" in (folder / ".meta/errors.log").read_text()
