"""Tables and fixtures for the tests on real mounts."""

import random
import subprocess
from contextlib import ExitStack

import pytest
from mounts import PATIENCE, Numbers
from needs import need_root
from parquet_by_hand import GZIP, File, write_parquet


@pytest.fixture(scope="session")
def numbers(tmp_path_factory):
    """Too large to be sized at a glance. A line of `n.txt` is 16 bytes, so 256 of them fill a page."""
    generator = random.Random(1)
    values = [generator.randrange(10**14, 10**15) for _ in range(600_001)]
    path = tmp_path_factory.mktemp("numbers") / "part-0.parquet"
    file = File({"id": range(len(values)), "n": values}, row_group_size=50_000)
    path.write_bytes(file.data)
    return Numbers(path.parent, b"".join(b"%d\n" % value for value in values), file.first_page)


@pytest.fixture(scope="session")
def endless(tmp_path_factory):
    """Forty billion rows, as links to one file: whatever finishes on it has not scanned it."""
    folder = tmp_path_factory.mktemp("endless")
    write_parquet(folder / "part-0.parquet", {"n": [0, 1, 2, 4] * 250_000}, codec=GZIP, repeats=20)
    for part in range(1, 2000):
        (folder / f"part-{part}.parquet").symlink_to("part-0.parquet")
    return folder


@pytest.fixture
def kernel_mount():
    """`kernel_mount(*arguments, target)` runs mount(8), or skips the test where that is not allowed."""
    with ExitStack() as cleanup:

        def run(*arguments):
            need_root()
            done = subprocess.run(["mount", *arguments], capture_output=True, text=True, timeout=PATIENCE, check=False)
            if done.returncode != 0:
                pytest.skip(f"cannot mount here: {done.stderr}")
            cleanup.callback(subprocess.run, ["umount", "--lazy", arguments[-1]], timeout=PATIENCE, check=True)
            return arguments[-1]

        yield run
