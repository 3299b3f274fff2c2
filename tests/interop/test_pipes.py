"""A long output is lent to a pipe page by page, and no reader may see such a page change."""

import fcntl
import os
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = 1_200_000
TEXT = b"".join(b"%d\n" % row for row in range(10**9, 10**9 + ROWS))
MIB = 1 << 20


@pytest.fixture(scope="module")
def command(parquetfs, tmp_path_factory):
    file = tmp_path_factory.mktemp("pipes") / "t.parquet"
    pq.write_table(pa.table({"n": range(10**9, 10**9 + ROWS)}), file)
    return [parquetfs, "cat", file, "n.txt"]


def test_a_reader_may_hold_every_page_until_the_writer_has_gone(command):
    """splice() moves references to pages from one pipe to another, and copies nothing."""
    held = []
    with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
        moved = 1
        while moved:
            source, sink = os.pipe()
            fcntl.fcntl(sink, fcntl.F_SETPIPE_SZ, MIB)
            moved = os.splice(writer.stdout.fileno(), sink, MIB)
            os.close(sink)
            held.append(source)
    assert writer.returncode == 0
    pieces = []
    for source in held:
        with os.fdopen(source, "rb") as pipe:
            pieces.append(pipe.read())
    assert b"".join(pieces) == TEXT


def test_a_pipe_that_does_not_block(command):
    source, sink = os.pipe()
    os.set_blocking(sink, False)
    with subprocess.Popen(command, stdout=sink) as writer, os.fdopen(source, "rb", buffering=0) as pipe:
        os.close(sink)
        assert b"".join(iter(lambda: pipe.read(5000), b"")) == TEXT
    assert writer.returncode == 0


def test_a_reader_may_leave_halfway(command):
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as writer:
        assert writer.stdout.read(5 * MIB) == TEXT[: 5 * MIB]
        writer.stdout.close()
        assert writer.stderr.read() == b""
    assert writer.returncode == 0
