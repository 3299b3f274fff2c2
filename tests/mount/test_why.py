"""`parquetfs why` gives the reasons that an errno leaves out."""

import ctypes
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pyarrow as pa
import pytest
from encrypted_files import KEY, keys_file, write_with_key
from mounts import PATIENCE, PROMPTLY, outcome, shell
from needs import need, need_root
from parquet_by_hand import write_parquet

ALICE, BOB = 64001, 64002
ROWS = {"country": ["IE", "GB"], "amount": [1, 2]}


@pytest.fixture
def table(tmp_path):
    (tmp_path / "table/day=1").mkdir(parents=True)
    write_parquet(tmp_path / "table/day=1/part-0.parquet", ROWS)
    return tmp_path / "table"


@pytest.fixture
def why(parquetfs):
    """`why(*path)` gives the status and the output. It may be told to see `only` some mounts, as another `user`."""
    libc = ctypes.CDLL(None)

    def confine(only, user):
        clone_newns, recursively_private, detach = 0x20000, 0x44000, 2
        assert libc.unshare(clone_newns) == libc.mount(None, b"/", None, recursively_private, None) == 0
        for line in Path("/proc/self/mounts").read_bytes().splitlines():
            _, escaped, kind, *_ = line.split()
            folder = re.sub(rb"\\(\d{3})", lambda code: bytes([int(code[1], 8)]), escaped)
            if kind == b"fuse.parquetfs" and folder not in map(os.fsencode, only):
                libc.umount2(folder, detach)
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)

    def run(*path, only=None, user=0, cwd=None):
        if only is not None:
            need_root()
        with open(parquetfs, "rb") as program:  # The way to it may be closed to that user.
            done = subprocess.run(
                [f"/proc/self/fd/{program.fileno()}", "why", *path],
                pass_fds=[program.fileno()],
                preexec_fn=None if only is None else lambda: confine(only, user),
                cwd=cwd,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                timeout=PATIENCE,
                check=False,
            )
        return done.returncode, done.stdout

    return run


def reason_of_cat(parquetfs, source, path, *options):
    return parquetfs.error("cat", source, path, *options).removeprefix("parquetfs: ")


def damage(numbers, folder):
    part = numbers.source / "part-0.parquet"
    start = numbers.first_page[11]["n"]
    damaged = bytearray(part.read_bytes())
    damaged[start : start + 64] = b"\xff" * 64
    (folder / part.name).write_bytes(damaged)
    return folder


@pytest.mark.parametrize(
    "path",
    [
        "amont.csv",
        "amount.cvs",
        "contry=IE/amount.csv",
        "contry/amount.csv",
        "amount=abc/day=1/@all.csv",
        "amount~near~1/@head~1/amount.csv",
        "amount.csv/more",
        "contry=IE",
        ".meta/cont",
        ".meta/values/amont.csv",
        ".git/HEAD",
    ],
)
def test_it_gives_the_reason_that_cat_gives_for_a_path_that_nobody_has_tried(parquetfs, why, mount, table, path):
    folder = mount(table)
    assert why(folder / path) == (1, f"{folder / path}: {reason_of_cat(parquetfs, table, path)}")
    assert (folder / ".meta/errors.log").read_text() == ""


@pytest.mark.parametrize("path", ["", "day=1", "country=IE/amount.csv", "country=FR/amount.txt", ".meta/count"])
def test_a_good_path_is_fine(why, mount, table, path):
    folder = mount(table)
    assert why(folder / path) == (0, f"{folder / path} is fine\n")


def test_a_path_is_followed_as_the_kernel_would(parquetfs, why, mount, table, tmp_path):
    folder = mount(table)
    reason = reason_of_cat(parquetfs, table, "day=1/amont.csv")
    (tmp_path / "link").symlink_to(folder / "day=1")
    (tmp_path / "broken").symlink_to("link/amont.csv")
    for cwd, path in [
        (folder / "day=1", "amont.csv"),
        (folder / "country=IE", "../day=1/./amont.csv"),
        (folder, f"../{folder.name}//day=1/amont.csv"),
        (tmp_path, "link/../day=1/amont.csv"),
        (tmp_path, "broken"),
    ]:
        assert why(path, cwd=cwd) == (1, f"{path}: {reason}")
    assert "did you mean 'country'" in why("contry=IE/../amount.csv", cwd=folder)[1]
    assert why("amount.csv/", cwd=folder) == (1, "amount.csv/: Not a directory\n")


def test_a_bind_mount_starts_from_its_own_folder(why, mount, kernel_mount, table, tmp_path):
    folder = mount(table)
    (tmp_path / "a b").mkdir()
    bound = kernel_mount("--bind", folder / "@by~country", tmp_path / "a b")
    assert (why(folder / "amount.csv")[0], why(bound / "amount.csv")[0]) == (0, 1)
    assert not (bound / "nope.csv").exists()
    assert why(only=[bound])[1].startswith(f"{bound}/nope.csv: ")


def test_a_path_in_no_mount_has_no_answer(why, mount, table):
    folder = mount(table)
    for path in (table, f"{folder}x/amount.csv", folder / "../nope"):
        status, text = why(path)
        assert (status, f"{path} is not in a parquetfs mount" in text, str(folder) in text) == (2, True, True)


def test_it_reads_to_the_end_to_find_damage(parquetfs, why, mount, numbers, tmp_path):
    folder = mount(damage(numbers, tmp_path))
    assert why(folder / "n.txt") == (1, f"{folder}/n.txt: {reason_of_cat(parquetfs, tmp_path, 'n.txt')}")
    assert why(folder / "id.txt")[0] == 0
    assert (folder / "id.txt").read_text().split() == list(map(str, range(600_001)))


def test_the_options_and_keys_of_the_mount_apply(why, mount, tmp_path):
    source = write_with_key(pa.table(ROWS), tmp_path / "secret.parquet")
    with_keys = mount(source, *keys_file(tmp_path / "keys", {"footer": KEY}))
    (tmp_path / "keys").unlink()
    assert why(with_keys / "amount.csv")[0] == 0
    status, text = why(mount(source) / "amount.csv")
    assert (status, "--keys" in text) == (1, True)


def test_it_tells_of_a_failure_that_has_passed(why, mount, table):
    folder = mount(table, "--refresh", "0")
    assert not (folder / "device.csv").exists()
    write_parquet(table / "day=1/part-1.parquet", ROWS | {"device": ["a", "b"]})
    status, text = why(folder / "device.csv")
    assert status == 0
    assert re.fullmatch(r".*/device.csv is fine\nIt failed .*'device'.*\n", text)


def test_it_answers_while_the_source_is_gone(why, mount, table):
    folder = mount(table, "--refresh", "0")
    shutil.rmtree(table)
    for path in (folder, folder / "amount.csv"):
        status, text = why(path)
        assert (status, str(table) in text) == (1, True)


def test_it_prints_no_control_characters(why, mount, table):
    status, text = why(mount(table) / "a\x1b[2J\nb.csv")
    assert (status, text.count("\n"), "\x1b" in text) == (1, 1, False)


def test_a_long_check_stops_with_its_asker(parquetfs, serve, spawn, endless):
    daemon = serve(endless)
    asker = spawn(parquetfs, "why", daemon.folder / "n.txt")
    daemon.wait_until_scanning()
    asker.send_signal(signal.SIGINT)
    asker.wait(PROMPTLY)
    daemon.wait_until_still()


def test_a_dead_mount_is_the_reason(why, serve, table):
    daemon = serve(table)
    daemon.process.kill()
    daemon.process.wait(PATIENCE)
    status, text = why(daemon.folder / "amount.csv")
    assert (status, f"`parquetfs unmount {daemon.folder}`" in text) == (1, True)


def test_with_no_path_it_gives_the_latest_failure_of_any_mount(parquetfs, why, mount, table, numbers, tmp_path):
    (tmp_path / "damaged").mkdir()
    mounts = first, second = mount(table), mount(damage(numbers, tmp_path / "damaged"))
    assert why(only=[])[0] == 2
    assert why(only=mounts) == (0, f"Nothing has failed for you in {first}, {second}\n")
    mistake = (1, f"{first}/contry=IE/amount.csv: {reason_of_cat(parquetfs, table, 'contry=IE/amount.csv')}")
    for _ in range(2):
        assert not (first / "contry=IE/amount.csv").exists()
        assert why(only=mounts) == mistake
        assert isinstance(outcome((second / "n.txt").read_bytes), int)
        assert why(only=mounts) == (1, f"{second}/n.txt: {reason_of_cat(parquetfs, tmp_path / 'damaged', 'n.txt')}")


def test_probes_do_not_drown_a_mistake(why, mount, table):
    need("git")
    folder = mount(table)
    assert not (folder / "amont.csv").exists()
    before = why(only=[folder])
    shell('cd "$1/day=1"; git status 2>&1; ls -laR . ..; for i in {1..300}; do [ -e .probe$i ]; done; true', folder)
    for name in (".Trash-1000", "autorun.inf", "package.json", ".amount.csv.swp", "amount.csv~", "parq", "why"):
        assert not (folder / name).exists()
    assert why(folder / "other.csv")[0] == 1
    assert why(only=[folder]) == before
    for name in (".metta", "amount", "amount~gt~", "contry=Cargo.toml/amount.csv", ".meta/cont"):
        assert not (folder / name).exists()
        assert why(only=[folder])[1].startswith(f"{folder / name}: ")


def test_a_mount_that_hangs_does_not_hide_the_others(why, serve, mount, table):
    daemon, folder = serve(table), mount(table)
    assert not (folder / "amont.csv").exists()
    with daemon.stopped():
        status, text = why(only=[daemon.folder, folder])
    assert (status, f"{daemon.folder} does not answer" in text, f"{folder}/amont.csv: " in text) == (1, True, True)


def test_a_slip_gets_its_note(parquetfs, why, mount, table, tmp_path):
    folder = mount(table, "--log-file", tmp_path / "log")
    note = parquetfs.run("cat", table, "country==IE/amount.csv").stderr.decode().removeprefix("parquetfs: warning: ")
    assert "country=IE" in note
    answer = (0, f"{folder}/country==IE/amount.csv can be read\nnote: {note}")
    assert why(folder / "country==IE/amount.csv") == answer
    for name in ("country.csv", "amount.csv"):
        assert (folder / "country==IE" / name).read_text().count("\n") == 1
    assert why(only=[folder]) == answer
    assert (folder / ".meta/errors.log").read_text().partition(" ")[2] == f"note: {note}"
    assert (tmp_path / "log").read_text().count(note) == 1

    # A prompt looks its folder up again after every command.
    assert not (folder / "country==IE/amont.csv").exists()
    assert (folder / "country==IE/day=1").is_dir()
    assert why(only=[folder])[1].startswith(f"{folder}/country==IE/amont.csv: ")


@pytest.fixture
def lake(parquetfs):
    """`lake(*options)` mounts an `open` table, a `closed` one and a closed side table, where any user can reach."""
    need_root()
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        for folder in ("lake/open", "lake/closed", "mount"):
            (home / folder).mkdir(parents=True)
        write_parquet(home / "lake/open/part-0.parquet", ROWS)
        write_parquet(home / "lake/closed/part-0.parquet", {"salary": [1]})
        (home / "side.csv").write_text("country,salary\nIE,1\n")
        shell('chmod -R a+rX "$1"; chmod go= "$1/lake/closed" "$1/side.csv"', home)

        def mount_lake(*options):
            parquetfs.output("mount", home / "lake", home / "mount", "--with", f"side={home}/side.csv", *options)
            return home / "mount"

        yield mount_lake
        subprocess.run(["fusermount3", "-u", "-z", home / "mount"], timeout=PATIENCE, check=True)


def fail_as(user, path):
    done = subprocess.run(["cat", path], user=user, group=user, extra_groups=[], capture_output=True, check=False)
    assert done.returncode != 0


def test_each_user_has_a_latest_failure_of_their_own(why, lake):
    folder = lake("--allow-other")
    fail_as(ALICE, folder / "open/amont.csv")
    fail_as(0, folder / "closed/salry.csv")
    assert why(only=[folder], user=BOB) == (0, f"Nothing has failed for you in {folder}\n")
    fail_as(BOB, folder / "open/contry.csv")
    for user, path, meant in [
        (ALICE, "open/amont", "amount"),
        (BOB, "open/contry", "country"),
        (0, "closed/salry", "salary"),
    ]:
        status, text = why(only=[folder], user=user)
        assert (status, text.startswith(f"{folder}/{path}.csv: "), f"'{meant}'" in text) == (1, True, True)


@pytest.mark.parametrize(
    "path", ["closed/salry.csv", "open/@join~side~country/salry.csv", "open/@join~side~country~salry/@all.csv"]
)
def test_another_user_learns_nothing_of_what_is_closed_to_them(why, lake, path):
    folder = lake("--allow-other")
    assert "'salary'" in why(folder / path)[1]
    fail_as(ALICE, folder / path)
    status, text = why(folder / path, only=[folder], user=ALICE)
    assert (status, "closed to you" in text, "salary" in text) == (1, True, False)
    assert "salary" not in why(only=[folder], user=ALICE)[1]
    assert why(folder / "open/amount.csv", only=[folder], user=ALICE)[0] == 0


def test_a_private_mount_tells_another_user_only_that(why, lake):
    folder = lake()
    fail_as(0, folder / "open/amont.csv")
    status, text = why(folder / "open/amont.csv", only=[folder], user=ALICE)
    assert (status, "--allow-other" in text, "'amount'" in text) == (1, True, False)
    assert why(only=[folder], user=ALICE) == (2, "parquetfs: no mount that you can read has answered\n")
