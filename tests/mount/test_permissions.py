"""A mount shows another user nothing that the source would not."""

import os
import shutil
import struct
import subprocess
import tempfile
from pathlib import Path

import pyarrow as pa
import pytest
from encrypted_files import KEY, keys_file, write_with_key
from mounts import PATIENCE, shell, wait_until
from needs import need_root
from parquet_by_hand import write_parquet

NOBODY = 65534
TEAM = 4242
PART = "above/table/k=1/part-0.parquet"
USES = [("cat", "n.txt"), ("cat", "k=1/n.txt"), ("cat", "n.meta"), ("ls", "."), ("ls", ".meta")]


@pytest.fixture(autouse=True)
def can_act_as_another_user():
    need_root()


@pytest.fixture
def home():
    """Holds a table that anyone can read. Pytest's own folders are closed to other users."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / PART).parent.mkdir(parents=True)
        write_parquet(folder / PART, {"n": [1]})
        (folder / "mount").mkdir()
        shell('chmod -R a+rX "$1"', folder)
        yield folder


@pytest.fixture
def share(parquetfs, home):
    def mount_source(source, *options):
        parquetfs.output("mount", source, home / "mount", "--refresh", "0.05", *options)
        return home / "mount"

    yield mount_source
    subprocess.run(["fusermount3", "-u", "-z", home / "mount"], timeout=PATIENCE, check=True)


def is_allowed(program, path, group=NOBODY):
    command = ["setpriv", f"--reuid={NOBODY}", f"--regid={group}", "--clear-groups", program, path]
    done = subprocess.run(
        command, capture_output=True, timeout=PATIENCE, check=False, env={**os.environ, "LC_ALL": "C"}
    )
    assert done.returncode == 0 or b"Permission denied" in done.stderr, done.stderr
    return done.returncode == 0


def allowed(folder, group=NOBODY):
    return {is_allowed(program, folder / name, group) for program, name in USES}


def test_a_mount_is_private_by_default(share, home):
    assert allowed(share(home / "above/table")) == {False}


def test_a_public_table_can_be_shared_but_not_the_error_log(share, home):
    folder = share(home / "above/table", "--allow-other")
    assert allowed(folder) == {True}
    assert not is_allowed("cat", folder / ".meta/errors.log")


@pytest.mark.parametrize(
    ("name", "mode"), [(PART, 0o600), ("above/table/k=1", 0o700), ("above/table", 0o711), ("above", 0o744)]
)
def test_closing_any_part_of_the_source_closes_the_mount(share, home, name, mode):
    folder = share(home / "above/table", "--allow-other")
    assert allowed(folder) == {True}
    (home / name).chmod(mode)
    wait_until(lambda: allowed(folder) == {False})
    assert (folder / "n.txt").read_text() == "1\n"


@pytest.mark.parametrize(("mode", "members"), [(0o640, True), (0o604, False)])
def test_a_group_has_its_own_rights(share, home, mode, members):
    os.chown(home / PART, 0, TEAM)
    (home / PART).chmod(mode)
    folder = share(home / "above/table", "--allow-other")
    assert (allowed(folder, TEAM), allowed(folder)) == ({members}, {False})


@pytest.mark.parametrize(("mode", "others"), [(0o711, True), (0o700, False)])
def test_the_way_to_the_target_of_a_link_counts(share, home, mode, others):
    (home / "vault").mkdir()
    (home / "vault").chmod(mode)
    (home / PART).rename(home / "vault/data")
    (home / PART).symlink_to("../../../vault/data")
    assert allowed(share(home / "above/table", "--allow-other")) == {others}


def test_an_access_list_closes_the_table(share, home):
    folder = share(home / "above/table", "--allow-other")
    owner, user, group, mask, others = 0x01, 0x02, 0x04, 0x10, 0x20
    entries = [(owner, 6, -1), (user, 0, NOBODY), (group, 4, -1), (mask, 4, -1), (others, 4, -1)]
    access_list = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(home / PART, "system.posix_acl_access", access_list)
    except OSError as error:
        pytest.skip(f"no access lists here: {error}")
    assert not is_allowed("cat", home / PART)
    wait_until(lambda: allowed(folder) == {False})


def test_each_table_of_a_folder_has_its_own_readers(share, home):
    shutil.copytree(home / "above/table", home / "above/secret").chmod(0o700)
    folder = share(home / "above", "--allow-other")
    assert (allowed(folder / "table"), allowed(folder / "secret")) == ({True}, {False})


def test_checking_a_mode_needs_no_scan(mount, endless):
    assert shell('head -n 2 "$1"', mount(endless, "--allow-other") / "n.txt") == b"0\n1\n"


@pytest.mark.parametrize("plaintext_footer", [False, True])
def test_a_table_with_an_encrypted_file_is_private(share, home, plaintext_footer):
    folder = share(home / "above", "--allow-other", *keys_file(home / "keys", {"footer": KEY})) / "table"
    assert allowed(folder) == {True}
    (home / "above/table/k=2").mkdir(mode=0o755)
    write_with_key(pa.table({"n": [2]}), home / "draft", plaintext_footer=plaintext_footer).chmod(0o644)
    (home / "draft").rename(home / "above/table/k=2/part-0.parquet")
    wait_until(lambda: (folder / "n.txt").read_text() == "1\n2\n")
    wait_until(lambda: allowed(folder) == {False})
    for view in ("table/k=2/n.txt", "table/.meta/count", "@recursive/n.txt"):
        assert (folder.parent / view).read_text()
        assert not is_allowed("cat", folder.parent / view)
