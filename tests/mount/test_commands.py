"""The command line, and the commands that need no mount."""

import re
import subprocess

import pytest
from mounts import PATIENCE, shell
from parquet_by_hand import write_parquet


def test_help_and_version(parquetfs):
    assert re.fullmatch(rb"parquetfs \d+\.\d+\.\d+\n", parquetfs.output("--version"))
    assert b"parquetfs mount SOURCE... DIR" in parquetfs.output("--help")
    assert b"--memory SIZE" in parquetfs.output("cat", "--help")


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("", "command"),
        ("dance", "dance"),
        ("cat", "SOURCE... [PATH]"),
        ("mount table", "SOURCE... DIR"),
        ("ls a b c", "SOURCE [PATH]"),
        ("unmount", "DIR"),
        ("cat table n.csv --colour", "--colour"),
        ("cat table n.csv -o colour=red", "colour"),
        ("cat table n.csv -o", "-o"),
        ("cat table n.csv --threads 0", "--threads"),
        ("cat table n.csv --threads=-1", "--threads"),
        ("cat table n.csv --memory lots", "--memory"),
        ("cat table n.csv --memory 5", "--memory"),
        ("cat table n.csv --refresh nan", "--refresh"),
        ("mount table folder --sizes huge", "lazy|exact"),
        ("mount table folder -o log_level=loud", "loud"),
    ],
)
def test_wrong_usage_is_status_2(parquetfs, arguments, reason):
    assert reason in parquetfs.error(*arguments.split(), status=2)


@pytest.mark.parametrize(("path", "reason"), [("nope.csv", "nope"), ("id=1", "folder"), ("../n.csv", "out of")])
def test_a_wrong_path_is_status_1(parquetfs, numbers, path, reason):
    assert reason in parquetfs.error("cat", numbers.source, path)


@pytest.mark.parametrize("path", ["id=0/n.txt", "/id=0//n.txt", "./id=1/../id=0/n.txt"])
def test_a_path_is_read_as_in_a_mount(parquetfs, numbers, path):
    assert parquetfs.cat(numbers.source, path) == numbers.text[:16]


def test_ls_marks_folders_and_refuses_mistakes(parquetfs, numbers):
    assert {".meta/", "@all.csv", "n.csv"} <= set(parquetfs.ls(numbers.source))
    assert "count" in parquetfs.ls(numbers.source, ".meta/")
    assert "nope" in parquetfs.error("ls", numbers.source, "nope=1")


def test_options_work_as_in_fstab(parquetfs, tmp_path):
    source = tmp_path / "bytes.parquet"
    write_parquet(source, {"b": ["é".encode()]})
    assert parquetfs.lines(source, "b.txt") == [r"\xC3\xA9"]
    options = f"defaults,threads=1,x-systemd.automount,log-file={tmp_path}/a,1.log,binary_as_string,memory=64M"
    assert parquetfs.lines(source, "b.txt", "-o", options) == ["é"]
    assert (tmp_path / "a,1.log").exists()


def test_cat_ends_quietly_when_its_reader_leaves(parquetfs, endless):
    assert shell('set -o pipefail; { "$1" cat "$2" n.txt | head -n 1; } 2>&1', parquetfs, endless) == b"0\n"


def test_cat_reports_a_full_disk(parquetfs, numbers):
    command = ["sh", "-c", '"$0" cat "$1" n.txt >/dev/full', parquetfs, numbers.source]
    done = subprocess.run(command, capture_output=True, timeout=PATIENCE, check=False)
    assert done.returncode == 1
    assert b"No space left" in done.stderr
