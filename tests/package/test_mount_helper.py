"""mount(8), fstab and umount."""

import os

import pytest
from needs import peer_program
from parquet_by_hand import write_parquet

GENERIC_OPTIONS = [
    "defaults",
    "rw,suid,dev,exec",
    "ro,noauto,nofail,_netdev,nosuid,nodev,noexec,noatime,nodiratime,lazytime,sync",
    "user,owner,group",
    "users,comment=a_note,x-systemd.automount,x-systemd.idle-timeout=60,X-mount.mkdir",
    "allow_other,default_permissions",
]


@pytest.fixture(autouse=True)
def source(tmp_path):
    path = tmp_path / "a table,1.parquet"
    write_parquet(path, {"country": ["IE", "GB", "IE"], "amount": [1, 2, 3]})
    return path


def output_of(done):
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def write_fstab(folder, source, options, kind="parquetfs"):
    escaped = str(source).replace(" ", r"\040")
    (folder / "fstab").write_text(f"{escaped} {folder}/table {kind} {options} 0 0\n")


@pytest.mark.parametrize("options", GENERIC_OPTIONS)
def test_an_fstab_line_mounts(system, source, tmp_path, options):
    write_fstab(tmp_path, source, options)
    done = system("mount -T fstab table; cat table/country=IE/amount.csv; findmnt -no VFS-OPTIONS table; umount table")
    *rows, flags = output_of(done).split()
    assert rows == ["amount", "1", "3"]
    assert {"ro", "nosuid", "nodev", "noexec"} <= set(flags.split(","))


@pytest.mark.parametrize("kind", ["parquetfs", "fuse.parquetfs"])
def test_mount_all_knows_what_is_mounted(system, source, tmp_path, kind):
    write_fstab(tmp_path, source, "defaults", kind)
    listings = f"findmnt -no SOURCE,FSTYPE table; df --output=source,fstype | grep -F '{source}'"
    done = system(f"mount -aT fstab; mount -aT fstab; {listings}")
    assert " ".join(output_of(done).split()) == f"{source} fuse.parquetfs {source} fuse.parquetfs"


def test_our_options_reach_the_mount(system):
    options = "-o 'noatime,schema=amount decimal(9,2), id int,threads=1'"
    done = system(f"mount -n -t parquetfs *.parquet table {options}; cat table/@head~1/@all.csv")
    assert output_of(done) == "amount,id\n1.00,\n"


def test_an_fstab_line_lists_rows(system, source, tmp_path):
    write_fstab(tmp_path, source, "defaults,list=rows")
    assert output_of(system("mount -T fstab table; grep -r GB table")) == "table/@all.csv:GB,2\n"


def test_sloppy_ignores_unknown_options(system):
    assert output_of(system("mount -s -t parquetfs *.parquet table -o uid=1,nope; cat table/.meta/count")) == "3\n"


def test_fake_mounts_nothing(system):
    assert output_of(system("mount -fnv -t parquetfs *.parquet table; ls -A table")) == ""


@pytest.mark.parametrize(
    ("command", "status", "reason"),
    [
        ("mount -t parquetfs *.parquet table -o nope", 1, "nope"),
        ("mount -s -t parquetfs *.parquet table -o threads=0", 1, "threads"),
        ("mount -t parquetfs *.parquet table -o remount", 1, "unmount it"),
        ("mount -t parquetfs missing table", 32, "missing"),
        ("mount -t parquetfs *.parquet sbin", 32, "not empty"),
        ("sbin/mount.parquetfs table", 1, "usage"),
        ("sbin/mount.parquetfs *.parquet table -o", 1, "usage"),
    ],
)
def test_a_failure_has_a_reason_and_the_status_of_mount(system, command, status, reason):
    done = system(command)
    assert done.returncode == status
    assert reason in done.stderr


def test_an_fstab_line_mounts_s3(system, source, tmp_path, monkeypatch, pytestconfig):
    monkeypatch.syspath_prepend(pytestconfig.rootpath / "tests/remote")
    from s3_server import KEY_ID, SECRET, run_minio

    (tmp_path / "minio").mkdir()
    (tmp_path / "keys").write_text(f"[lake]\naws_access_key_id={KEY_ID}\naws_secret_access_key={SECRET}\n")
    with run_minio(peer_program("MinIO", "bin/minio"), tmp_path / "minio") as server:
        server.bucket("lake").upload(source, "events/part-0.parquet")
        write_fstab(tmp_path, "s3://lake/events", f"_netdev,profile=lake,endpoint_url={server.url}")
        settings = f"AWS_SHARED_CREDENTIALS_FILE={tmp_path}/keys AWS_CONFIG_FILE={tmp_path}/none"
        mount = f"env -i {settings} PATH={os.defpath} mount -T fstab table"
        done = system(f"{mount}; findmnt -no SOURCE table; cat table/country=IE/amount.csv; umount table")
    assert output_of(done).split() == ["s3://lake/events", "amount", "1", "3"]
