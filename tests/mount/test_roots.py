"""What every kind of source shows from its root: an error log, commands to try, and each row once."""

import os
import pty
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from mounts import PATIENCE, is_mounted, shell
from parquet_by_hand import write_parquet

DELTA = Path(__file__).resolve().parents[2] / "packaging/sample/orders"
TABLES = ["deep/er/events", "deep/er/events/backup", "loose/a.parquet", "loose/b.parquet", "orders"]
SOURCES = ["", "deep", "deep/er/events", "loose", "loose/a.parquet", "loose/a*.parquet", "orders"]


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    """Each row outside `orders` holds `needle-` and a number of its own."""
    home = tmp_path_factory.mktemp("lake")
    files = {
        "deep/er/events/day=1/hour=1/part-0.parquet": "text",
        "deep/er/events/day=2/hour=1/named.parquet": "text",
        "deep/er/events/backup/part-0.parquet": "text",
        "loose/a.parquet": "one",
        "loose/b.parquet": "other",
    }
    for number, (name, column) in enumerate(files.items()):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        write_parquet(home / name, {column: [f"needle-{number}"]})
    shutil.copytree(DELTA, home / "orders")
    (home / "notes/drafts").mkdir(parents=True)
    (home / "notes/drafts/plan.txt").write_text("needle-9")
    (home / "notes/up").symlink_to("..")
    return home


@pytest.mark.parametrize("source", SOURCES)
def test_every_root_has_the_error_log(mount, lake, source):
    folder = mount(lake / source)
    assert "errors.log" in os.listdir(folder / ".meta")
    assert (folder / ".meta/errors.log").read_text() == ""
    assert not (folder / "nope.csv").exists()
    assert " /nope.csv: " in (folder / ".meta/errors.log").read_text()


def test_a_folder_of_tables_lists_only_those_and_has_no_other_report(mount, lake):
    folder = mount(lake)
    assert os.listdir(folder) == ["deep", "loose", "notes", "orders"]
    assert os.listdir(folder / ".meta") == ["errors.log"]
    assert not (folder / ".meta/count").exists()
    assert "not a table" in (folder / ".meta/errors.log").read_text()


@pytest.mark.parametrize("option", [("--list", "rows"), ("-o", "ro,list=rows")])
def test_listing_rows_shows_each_row_once(mount, lake, option):
    folder = mount(lake, *option)
    assert sorted(shell('grep -rho "needle-." "$1"', folder).split()) == [b"needle-%d" % n for n in range(5)]
    found = shell('cd "$1"; find * -type f -o -empty', folder).decode().split()
    assert sorted(found) == [f"{table}/@all.csv" for table in TABLES]


def test_other_paths_still_open_while_rows_are_listed(mount, lake):
    events = mount(lake, "--list", "rows") / "deep/er/events"
    assert (events / "day=2/text.txt").read_text() == "needle-1\n"
    assert os.listdir(events / "day=2") == os.listdir(events / "text~prefix~n") == ["@all.csv"]
    assert "count" in os.listdir(events / ".meta")
    assert not (events / "nope=1").exists()


def test_ls_lists_rows_too(parquetfs, lake):
    assert parquetfs.ls(lake, "--list", "rows") == ["deep/", "loose/", "orders/"]
    assert parquetfs.ls(lake, "deep/er/events", "--list=rows") == ["@all.csv", "backup/"]
    assert parquetfs.ls(lake, "orders", "--list", "all") == parquetfs.ls(lake, "orders")
    assert "all|rows" in parquetfs.error("ls", lake, "--list", "columns", status=2)


def test_rows_are_listed_for_every_one_of_many_loose_files(parquetfs, tmp_path):
    names = [f"t{number:03}.parquet" for number in range(300)]
    for name in names:
        write_parquet(tmp_path / name, {name[:4]: [1]})
    assert parquetfs.ls(tmp_path, "--list", "rows") == [name + "/" for name in names]


def test_a_table_that_cannot_be_read_is_not_passed_over(mount, lake, tmp_path):
    shutil.copytree(lake / "loose", tmp_path / "loose")
    shutil.copytree(DELTA, tmp_path / "below/orders")
    (tmp_path / "below/orders/_delta_log/00000000000000000001.json").write_text("{")
    command = ["grep", "-r", "needle", mount(tmp_path, "--list", "rows")]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=False)
    assert (done.returncode, len(done.stdout.splitlines()), "below/orders" in done.stderr) == (2, 2, True)


@pytest.fixture
def mount_on_terminal(parquetfs, tmp_path):
    """`mount_on_terminal(source, name)` gives the lines that the terminal shows. It starts from `tmp_path`."""
    folders = []

    def run(source, name, program=(parquetfs, "mount")):
        folders.append((tmp_path / name).resolve())
        folders[-1].mkdir(exist_ok=True)
        screen, terminal = pty.openpty()
        with open(screen, "rb", buffering=0) as shown, open(terminal, "wb", buffering=0) as output:
            subprocess.run([*program, source, name], cwd=tmp_path, stdout=output, timeout=PATIENCE, check=True)
            output.write(b"\0")
            return b"".join(iter(lambda: shown.read(1), b"\0")).decode().splitlines()

    yield run
    for folder in folders:
        parquetfs.output("unmount", folder)


@pytest.mark.parametrize(
    ("source", "name"), [*((source, "m") for source in SOURCES), ("orders", "it's $HOME/"), ("orders", ".")]
)
def test_on_a_terminal_mount_gives_commands_that_work(mount_on_terminal, lake, tmp_path, source, name):
    first, second = mount_on_terminal(lake / source, name)
    commands = re.findall("`(.*?)`", first)
    assert len(commands) == 3
    for command in commands:
        assert shell(f'cd "$1"; {command}', "/" if name == "." else tmp_path)
    assert "`parquetfs why`" in second


def test_the_search_for_an_example_is_short(mount_on_terminal, lake, tmp_path):
    shutil.copytree(lake / "orders", tmp_path / "source/a/b/c/d/e/f/g")
    assert mount_on_terminal(tmp_path / "source", "m")[0] == "Try `ls m`, to find a table."


def test_otherwise_mount_says_nothing(parquetfs, mount_on_terminal, lake, tmp_path):
    (tmp_path / "mount.parquetfs").symlink_to(parquetfs)
    assert mount_on_terminal(lake, "m", program=[tmp_path / "mount.parquetfs"]) == []
    parquetfs.output("unmount", tmp_path / "m")
    done = parquetfs.run("mount", lake, tmp_path / "m")
    assert (done.stdout, done.stderr, is_mounted(tmp_path / "m")) == (b"", b"", True)
