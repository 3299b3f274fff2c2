"""What programs are told about the size of a view that has not been rendered yet."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from mounts import PATIENCE, PLACEHOLDER, shell
from needs import need
from parquet_by_hand import write_parquet

STREAMERS = {
    "awk": "awk '{ print }'",
    "cat": "cat",
    "cut": "cut -c 2-",
    "gawk": "gawk '{ print }'",
    "grep": "grep 77",
    "jq": "jq .",
    "md5sum": "md5sum",
    "nl": "nl",
    "paste": "paste",
    "sed": "sed -n '$p'",
    "sha256sum": "sha256sum",
    "uniq": "uniq",
}
SHELLS = ["bash", "dash", "sh"]
LISTERS = {"du": "du -a --exclude=.meta", "find": "find . -maxdepth 2 -ls", "ls": "ls -l", "tree": "tree -s"}


def as_program(name, path, script):
    """What a Python script prints while it goes by another program's name. `path` is the view."""
    start = f"import os; open('/proc/self/comm', 'w').write({name!r}); path = {str(path)!r}; "
    return int(subprocess.check_output([sys.executable, "-c", start + script], timeout=PATIENCE))


def test_every_known_program_is_tested():
    table = (Path(__file__).parents[2] / "fs/fuse/caller.cpp").read_text()
    assert set(re.findall(r'"([^"]+)", SizeUse::kStreams', table)) == set(STREAMERS)
    assert set(re.findall(r'"([^"]+)", SizeUse::kTests', table)) == set(SHELLS)
    assert set(re.findall(r'"([^"]+)", SizeUse::kLists', table)) == set(LISTERS)


@pytest.mark.parametrize("name", STREAMERS)
def test_a_streaming_program_gets_the_placeholder_and_is_right(mount, numbers, tmp_path, name):
    folder = mount(numbers.source)
    if not name.endswith("awk"):  # Python's modules would pass for awk's extensions.
        assert as_program(name, folder / "n.txt", "print(os.fstat(os.open(path, 0)).st_size)") == PLACEHOLDER
    need(name)
    (tmp_path / "n.txt").write_bytes(numbers.text)
    script = f'cd "$1" && {STREAMERS[name]} n.txt'
    assert shell(script, mount(numbers.source)) == shell(script, tmp_path)


@pytest.mark.parametrize("name", SHELLS)
def test_a_shell_tests_and_redirects_without_a_scan(mount, endless, name):
    need(name)
    script = '[ -s "$0" ] && read -r line <"$0" && [ -f "$0" ] && echo "$line" && head -n 1 <"$0"'
    assert shell(f"{name} -c '{script}' \"$1\"", mount(endless) / "n.txt") == b"0\n0\n"


@pytest.mark.parametrize("name", SHELLS)
def test_a_shell_can_source_a_view(mount, tmp_path, name):
    need(name)
    write_parquet(tmp_path / "part-0.parquet", {"line": [f"v={n}" for n in range(200_001)]})
    assert shell(f'{name} -c \'. "$0"; echo $v\' "$1"', mount(tmp_path) / "line.txt") == b"200000\n"


@pytest.mark.parametrize(
    "command",
    [
        "-l readfile 'BEGIN { print length(readfile(ARGV[1])) }'",
        """-l readfile 'BEGIN { PROCINFO["readfile"] } { print length }'""",
        """-l filefuncs 'BEGIN { stat(ARGV[1], status); print status["size"] }'""",
    ],
)
def test_gawk_s_extensions_get_the_true_size(mount, numbers, command):
    need("gawk")
    assert int(shell(f'gawk -b {command} "$1"', mount(numbers.source) / "n.txt")) == len(numbers.text)


def test_a_streaming_program_gets_the_true_size_of_a_short_view(mount, numbers):
    view = mount(numbers.source) / "id~lt~3/n.txt"
    assert as_program("cat", view, "print(os.fstat(os.open(path, 0)).st_size)") == 3 * 16


@pytest.mark.parametrize("name", LISTERS)
def test_a_listing_never_scans(mount, endless, name):
    folder = mount(endless)
    assert as_program(name, folder / "n.csv", "print(os.stat(path).st_size)") == 0
    need(name)
    assert b"n.csv" in shell(f'cd "$1" && {LISTERS[name]}', folder)


@pytest.mark.parametrize("program", ["cat", "grep 0", "sed p", "cut -c 1", "head", "awk 1", "head <", "cat <"])
def test_the_first_lines_come_without_a_scan(mount, endless, program):
    assert shell(f'{program} "$1" | head -n 1', mount(endless) / "n.txt") == b"0\n"


@pytest.mark.parametrize(
    ("name", "script"),
    [
        ("unknown", "print(os.stat(path).st_size)"),
        ("head", "print(os.fstat(os.open(path, 0)).st_size)"),
        ("cat", "print(os.lseek(os.open(path, 0), 0, os.SEEK_END))"),
        ("cat", "file = os.open(path, 0); os.read(file, 1); print(os.fstat(file).st_size)"),
        ("bash", "print(os.fstat(os.open(path, 0)).st_size)"),
        ("sed", "print(os.stat(path).st_size)"),
        ("ls", "print(os.fstat(os.open(path, 0)).st_size)"),
        ("unknown", "print(os.lseek(os.open(path, 0), 5, os.SEEK_HOLE))"),
    ],
)
def test_whoever_may_trust_the_size_gets_the_real_one(mount, numbers, name, script):
    assert as_program(name, mount(numbers.source) / "n.txt", script) == len(numbers.text)


@pytest.mark.parametrize("name", ["cat", "ls"])
def test_exact_sizes_make_no_exceptions(mount, numbers, name):
    view = mount(numbers.source, "--sizes", "exact") / "n.txt"
    assert as_program(name, view, "print(os.stat(path).st_size)") == len(numbers.text)


def test_a_listing_shows_the_size_once_it_is_known(mount, numbers):
    view = mount(numbers.source) / "n.txt"
    assert int(shell('cat "$1" >/dev/null && find "$1" -printf %s', view)) == len(numbers.text)


@pytest.mark.parametrize("condition", ["-size +0", "! -empty"])
def test_find_chooses_by_the_true_size(mount, numbers, condition):
    assert shell(f'find "$1" {condition} -exec cat {{}} +', mount(numbers.source) / "n.txt") == numbers.text


def test_a_shell_can_tell_an_empty_view(mount, numbers):
    folder = mount(numbers.source)
    script = 'if test -s "$1"; then echo full; else echo empty; fi'
    assert shell(script, folder / "n=123456789012345/n.txt") == b"empty\n"
    assert shell(script, folder / "id=600000/n.txt") == b"full\n"


def test_a_listing_does_not_cut_a_reader_short(mount, numbers):
    view = mount(numbers.source) / "n.txt"
    with open(os.open(view, os.O_RDONLY), "rb", buffering=0) as file:
        shell('ls -l "$1"', view)
        assert file.read() == numbers.text
    script = '(for i in 1 2 3 4 5 6 7 8; do ls -l "$1" >/dev/null; done) & cat "$1"; wait'
    assert shell(script, mount(numbers.source) / "n.txt") == numbers.text


def test_every_lookup_of_a_view_has_the_same_inode_number(mount, endless):
    folder = mount(endless)
    listed = next(entry.inode() for entry in os.scandir(folder) if entry.name == "n.csv")
    assert {as_program("ls", folder / "n.csv", "print(os.stat(path).st_ino)") for _ in range(2)} == {listed}
