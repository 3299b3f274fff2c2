"""--cache-dir."""

import fcntl
import os
import random
import shutil
import subprocess
from contextlib import closing

import pyarrow as pa
import pytest
from deltalake import write_deltalake
from fault_proxy import Proxy, reply
from small_tables import csv_of, parquet_of
from web_server import run_nginx

MIB = 1 << 20
FILES, ROWS = 6, 100_000
PLAIN = {"row_group_size": 20_000, "compression": "none", "use_dictionary": False}


@pytest.fixture(scope="module")
def table(s3):
    """No page has a checksum, so a wrong byte from the cache would be a wrong row."""
    bucket = s3.bucket("cached")
    for i in range(FILES):
        bucket.put(f"t/k={i}/part.parquet", parquet_of(range(i * ROWS, (i + 1) * ROWS), **PLAIN))
    return f"{bucket.url}/t"


@pytest.fixture(scope="module")
def all_rows():
    return csv_of(range(FILES * ROWS))


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "some/cache"


@pytest.fixture
def cat(parquetfs, proxy, cache):
    """Gives a view's bytes and the number of ranges that it took from the server."""

    def read(source, path="id.csv", *options):
        proxy.reset_counts()
        return parquetfs.cat(source, path, "--cache-dir", cache, *options), ranges(proxy)

    return read


def ranges(proxy):
    return sum("range" in request.headers for request in list(proxy.requests))


def entries(cache):
    return sorted(cache.glob("*/*/*"))


def size_of(cache):
    return sum(entry.stat().st_size for entry in entries(cache))


def test_a_second_process_reads_no_range(parquetfs, cat, mount, proxy, cache, table, all_rows):
    parquetfs.cat(table, "id.csv")
    without = ranges(proxy)
    assert cat(table) == (all_rows, without)
    assert cat(table) == (all_rows, 0)
    assert cat(table, "id=250000/id.csv") == (csv_of([250_000]), 0)
    assert (mount(table, "--cache-dir", cache) / "id.csv").read_bytes() == all_rows and ranges(proxy) == 0


def test_it_is_private_and_names_nothing(cat, cache, table):
    cat(table)
    paths = list(cache.rglob("*"))
    assert len(paths) > FILES and not any(path.stat().st_mode & 0o077 for path in paths)
    assert not any("cached" in path.name or "part" in path.name for path in paths)


def test_a_new_version_is_not_the_old_one(cat, bucket):
    assert cat(bucket.put("a.parquet", parquet_of([1]))) == (csv_of([1]), 1)
    assert cat(bucket.put("a.parquet", parquet_of([2]))) == (csv_of([2]), 1)


def test_a_file_that_changes_within_the_second_of_its_etag(parquetfs, cache, tmp_path):
    (tmp_path / "www").mkdir()
    with run_nginx(tmp_path) as nginx:
        for number in range(3):
            (tmp_path / "www/a.parquet").write_bytes(parquet_of([number]))
            assert parquetfs.cat(f"{nginx.url}/a.parquet", "id.csv", "--cache-dir", cache) == csv_of([number])


def test_a_table_s_metadata_is_kept_and_its_files_go_by_their_etags(cat, bucket, tmp_path):
    write_deltalake(tmp_path / "t", pa.table({"id": [1]}))
    (file,) = (tmp_path / "t").glob("*.parquet")
    log = tmp_path / f"t/_delta_log/{0:020}.json"
    log.write_text(log.read_text().replace(f'"size":{file.stat().st_size}', f'"size":{len(parquet_of([1]))}'))
    file.write_bytes(parquet_of([1]))
    url = bucket.upload(tmp_path / "t")
    assert cat(url) == (csv_of([1]), 2)
    assert cat(url) == (csv_of([1]), 0)
    bucket.put(f"t/{file.name}", parquet_of([2]))
    assert cat(url, "id.csv", "--no-skipping") == (csv_of([2]), 1)


def test_two_servers_may_share_a_name_and_an_etag(parquetfs, s3, cache):
    def serving(data):
        facts = {"ETag": '"1"', "Content-Range": f"bytes 0-{len(data) - 1}/{len(data)}"}
        return lambda request: reply(200, data, facts)

    for number in (1, 2):
        with closing(Proxy(s3.port)) as server:
            server.fault = serving(parquet_of([number]))
            options = ["--endpoint-url", server.url, "--cache-dir", cache]
            assert parquetfs.cat("s3://b/a.parquet", "id.csv", *options) == csv_of([number])


def test_the_cache_grants_no_access(parquetfs, cat, cache, table, monkeypatch):
    cat(table)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    assert "access denied" in parquetfs.error("cat", table, "id.csv", "--cache-dir", cache)


def flip_a_byte(entry, others, chance):
    data = bytearray(entry.read_bytes())
    data[chance.randrange(len(data))] ^= 1
    entry.write_bytes(data)


def replace_by(make):
    return lambda entry, others, chance: (entry.unlink(), make(entry))


DAMAGE = {
    "a byte": flip_a_byte,
    "cut short": lambda entry, others, chance: os.truncate(entry, chance.randrange(entry.stat().st_size)),
    "zeros": lambda entry, others, chance: entry.write_bytes(bytes(entry.stat().st_size)),
    "another entry": lambda entry, others, chance: entry.write_bytes(chance.choice(others)),
    "another place": lambda entry, others, chance: entry.rename(entry.with_name(f"1{entry.name}")),
    "a pipe": replace_by(os.mkfifo),
    "a link": replace_by(lambda entry: entry.symlink_to("/dev/zero")),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_costs_only_time(cat, cache, table, all_rows, damage):
    cat(table)
    chance = random.Random(1)
    before = {entry: entry.read_bytes() for entry in entries(cache)}
    for entry, data in before.items():
        # Files of the same layout have entries of the same name and size.
        others = [other for path, other in before.items() if path.name == entry.name and other != data]
        DAMAGE[damage](entry, others or [b""], chance)
    next(cache.glob("*/ledger")).write_bytes(chance.randbytes(16))
    rows, fetched = cat(table)
    assert rows == all_rows and fetched >= len(before)
    assert cat(table) == (all_rows, 0)


def test_a_kill_while_it_fills(parquetfs, cat, spawn, proxy, cache, table, all_rows):
    proxy.delay = 0.005
    for count in (1, 3, 6, 10, 15, 20):
        shutil.rmtree(cache, ignore_errors=True)
        process = spawn(parquetfs, "cat", table, "id.csv", "--cache-dir", cache, stdout=subprocess.DEVNULL)
        while len(entries(cache)) < count and process.poll() is None:
            pass
        process.kill()
        process.wait()
        assert cat(table)[0] == all_rows
        assert cat(table) == (all_rows, 0)


@pytest.mark.parametrize("call", ["ftruncate", "pwrite64", "renameat"])
def test_a_kill_at_each_step_of_an_entry(parquetfs, cat, cache, table, all_rows, tmp_path, call):
    strace = [
        "strace",
        "-f",
        "-o",
        tmp_path / "trace",
        "-e",
        f"trace={call}",
        "-e",
        f"inject={call}:signal=KILL:when=3",
    ]
    command = [*strace, parquetfs, "cat", table, "id.csv", "--cache-dir", cache, "--threads", "1"]
    assert subprocess.run(command, capture_output=True, check=False).returncode == -9
    assert any("." in entry.name for entry in entries(cache)), "a draft is left"
    assert cat(table)[0] == all_rows


def test_the_least_recently_used_go_first(cat, cache, table):
    def read(*keys):
        return [cat(f"{table}/k={key}/part.parquet", "id.csv", "--cache-size", "3M")[1] > 0 for key in keys]

    assert read(0, 1, 2, 0, 3, 0, 3, 1) == [True, True, True, False, True, False, False, True]
    assert 2 * MIB < size_of(cache) <= 3 * MIB


def test_several_processes_share_a_small_cache(parquetfs, spawn, cache, table, all_rows):
    command = [parquetfs, "cat", table, "id.csv", "--cache-dir", cache, "--cache-size", "1M"]
    processes = [spawn(*command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) for _ in range(4)]
    assert all(process.communicate()[0] == all_rows for process in processes)
    assert 0 < size_of(cache) <= MIB


def test_another_format_s_entries_are_ignored(cat, cache, table, all_rows):
    fetched = cat(table)[1]
    (own,) = cache.iterdir()
    other = own.rename(own.with_name(own.name.replace("parquetfs-1-", "parquetfs-2-")))
    kept = sorted(other.rglob("*"))
    assert cat(table, "id.csv", "--cache-size", "1M") == (all_rows, fetched)
    assert sorted(other.rglob("*")) == kept


def test_a_cache_that_cannot_be_used(parquetfs, cat, cache, table, all_rows, tmp_path):
    def warning(*launcher):
        command = [*launcher, parquetfs, "cat", table, "id.csv", "--cache-dir", cache]
        done = subprocess.run(command, capture_output=True, check=True)
        assert done.stdout == all_rows and done.stderr.count(b"\n") == 1
        return done.stderr.decode()

    assert "File too large" in warning("prlimit", "--fsize=1000")
    cat(table)
    next(cache.iterdir()).chmod(0o777)
    assert "is not private to this user" in warning()
    shutil.rmtree(cache)
    cache.touch()
    assert "Not a directory" in warning()


def test_a_process_that_hangs_with_the_ledger_holds_nobody(cat, cache, table, all_rows):
    cat(f"{table}/k=0/part.parquet")
    with next(cache.glob("*/ledger")).open() as ledger:
        fcntl.flock(ledger, fcntl.LOCK_EX)
        assert cat(table)[0] == all_rows
