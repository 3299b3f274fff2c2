"""Everyday programs read a view exactly as they read a plain copy of it.

Each has a fresh mount, so it is the view's first reader, and the size is not known yet.
"""

import hashlib
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from mounts import PATIENCE
from needs import need, need_module, peer_program
from parquet_by_hand import write_parquet

ROWS = 170_000

# Each runs in an empty folder. $1 is the file to read, and $2 is the plain copy.
STREAMING = [
    'cat "$1"',
    'cat "$1" "$1"',
    'cat <"$1"',
    'cat "$1" >copy && cat copy',
    'busybox cat "$1"',
    'less "$1"',
    'head -n 3 "$1"',
    'wc -l <"$1"',
    'md5sum <"$1"',
    'grep -c 7 "$1"',
    'rg -c 7 "$1"',
    "sed -n '$p' \"$1\"",
    'cut -d, -f2 "$1"',
    'paste "$1" "$1"',
    'uniq "$1"',
    "mawk -F, '{ total += length($2) } END { print NR, total }' \"$1\"",
    "gawk -F, '{ total += length($2) } END { print NR, total }' \"$1\"",
    'perl -pe "" "$1"',
    'jq -R length "$1"',
    'mlr --icsv --ojson count "$1"',
]
SEEKING = [
    'head -n -3 "$1"',
    'tail -n 3 "$1"',
    'tail -n +2 "$1"',
    'tail -c 100 "$1"',
    'tac "$1"',
    'dd if="$1" bs=1000 skip=777 count=50',
    'dd if="$1" bs=1M iflag=direct',
    'rg --mmap -c 7 "$1"',
]
TRUSTING_THE_SIZE = [
    'stat -c %s "$1"',
    'test -s "$1" && echo has bytes',
    'wc -c "$1" | sed "s/ .*//"',
    'sort "$1"',
    'shuf --random-source="$2" -n 3 "$1" | wc -l',
    'split -n l/3 "$1" && wc -c x* && cat x*',
    'cmp "$1" "$2" && echo equal',
    'cmp -s "$1" "$2" && echo equal',
    'diff "$1" "$2" && echo equal',
    'gzip -c "$1" | gunzip',
    'cp "$1" copy && cat copy',
    'rsync "$1" copy && cat copy',
    'tar -cf - "$1" | tar -xOf -',
    'git hash-object "$1"',
]
TOGETHER = [
    'ls -l "$1" >listing && cat "$1"',
    'head -n 1 "$1" && tail -n 1 "$1" && cat "$1"',
    'cat "$1" >one & cat "$1" >other; wait; cat one other',
    'bash -c \'for _ in {1..6}; do ls -l "$0" >listing; done\' "$1" & cat "$1"; wait',
]
PYTHON = {
    "read": "out.write(open(path, 'rb').read())",
    "shutil": "shutil.copyfile(path, 'copy'); out.write(open('copy', 'rb').read())",
    "mmap": "out.write(mmap.mmap(os.open(path, os.O_RDONLY), 0, prot=mmap.PROT_READ))",
    "lseek": "print(os.lseek(os.open(path, os.O_RDONLY), 0, os.SEEK_END))",
    "pandas": "import pandas; print(pandas.read_csv(path).to_csv())",
    "polars": "import polars; print(polars.read_csv(path).write_csv())",
}


@dataclass
class Sample:
    plain: Path
    views: dict[Path, str]  # By source. Each has the bytes of the plain copy.


@pytest.fixture(scope="module")
def sample(parquetfs, tmp_path_factory):
    """Some megabytes, as a whole table and as a part of a larger one."""
    folder, ids = tmp_path_factory.mktemp("sample"), range(3 * ROWS)
    columns = {"id": ids, "word": [f"w{n * 2654435761 % 2**40:x}" for n in ids], "amount": [n / 8 for n in ids]}
    lines = (f"{n},{columns['word'][n]},{columns['amount'][n]}\n" for n in range(ROWS))
    (folder / "plain.csv").write_text("id,word,amount\n" + "".join(lines))
    parquetfs.output("write", folder / "plain.csv", folder / "whole.parquet")
    larger = write_parquet(folder / "larger.parquet", columns, row_group_size=50_000)
    views = {folder / "whole.parquet": "@all.csv", larger: f"id~lt~{ROWS}/id,word,amount.csv"}
    return Sample(folder / "plain.csv", views)


@pytest.fixture
def assert_reads_alike(mount, sample):
    def printed(script, file, *more):
        with tempfile.TemporaryDirectory() as folder:
            command = ["bash", "-o", "pipefail", "-c", script, "bash", file, sample.plain, *more]
            options = {"cwd": folder, "env": os.environ | {"LC_ALL": "C"}, "timeout": PATIENCE}
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False, **options)
        assert done.returncode == 0 and done.stdout, f"{file}: {done.stderr.decode(errors='replace')}"
        return len(done.stdout), hashlib.sha1(done.stdout).hexdigest()

    def check(script, *more):
        expected = printed(script, sample.plain, *more)
        for source, path in sample.views.items():
            assert printed(script, mount(source) / path, *more) == expected, path

    return check


@pytest.mark.parametrize("script", STREAMING + SEEKING + TRUSTING_THE_SIZE + TOGETHER)
def test_a_command(assert_reads_alike, script):
    need(script.split()[0])
    assert_reads_alike(script)


@pytest.mark.parametrize("name", PYTHON)
def test_python(assert_reads_alike, name):
    need_module(name)
    start = "import mmap, os, shutil, sys; path, out = sys.argv[1], sys.stdout.buffer; "
    assert_reads_alike('"$3" -c "$4" "$1"', sys.executable, start + PYTHON[name])


def test_node(assert_reads_alike):
    node = peer_program("Node", "azurite/bin/node", "/usr/bin/node")
    assert_reads_alike('"$3" -e "$4" "$1"', node, "process.stdout.write(fs.readFileSync(process.argv[1]))")


def test_duckdb(assert_reads_alike):
    query = "SELECT count(*), max(COLUMNS(*)) FROM read_csv('$1', hive_partitioning = false)"
    assert_reads_alike(f'"$3" -csv -c "{query}"', peer_program("duckdb", "bin/duckdb"))


@pytest.mark.parametrize("script", ['stat -f -c %T "$1"', 'cat "$1" && test -w "$1"', "true"])
def test_a_difference_a_failure_or_silence_is_caught(assert_reads_alike, script):
    with pytest.raises(AssertionError):
        assert_reads_alike(script)
