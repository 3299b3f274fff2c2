"""A killed reader does not wait for the server, and the mount stops asking on its behalf."""

import signal
from collections import Counter

import pytest
from fault_proxy import reply
from mount.mounts import PROMPTLY, ready_reader, shell, wait_until, wait_until_steady
from small_tables import csv_of, parquet_of

ROWS = 400_000  # Too many to come with the footer, or to be rendered by an open.

# What a reader does while the server answers, and what it does once the server is silent.
WAITS = {
    "listing": ("pass", "os.listdir(folder)"),
    "lookup": ("pass", "os.open(f'{folder}/id.csv', os.O_PATH)"),
    "stat": ("file = os.open(f'{folder}/id.csv', os.O_PATH)", "os.fstat(file)"),
    "read": ("file = os.open(f'{folder}/id.csv', os.O_RDONLY)", "os.pread(file, 100, 1 << 30)"),
    "direct read": ("file = os.open(f'{folder}/id.csv', os.O_DIRECT)", "os.pread(file, 4096, 1 << 30)"),
}


@pytest.fixture(scope="module")
def table(s3):
    bucket = s3.bucket("killed-readers")
    bucket.put("t/part.parquet", parquet_of(range(ROWS), row_group_size=20_000, use_dictionary=False))
    return f"{bucket.url}/t"


def most_tries(proxy):
    return max(Counter((r.target, r.headers.get("range")) for r in list(proxy.requests)).values(), default=0)


@pytest.mark.parametrize("wait", WAITS)
def test_a_silent_server_does_not_keep_a_killed_reader(proxy, serve, spawn, table, wait):
    daemon = serve(table, "--refresh", "0", "--memory", "16M")
    reader = ready_reader(spawn, daemon.folder, *WAITS[wait])
    proxy.fault = lambda request: "silent"
    proxy.reset_counts()
    reader.stdin.close()
    # The second try lasts longer than the deadline, so a check between tries is not enough.
    wait_until(lambda: most_tries(proxy) >= 2)
    reader.kill()
    assert reader.wait(PROMPTLY) == -signal.SIGKILL
    tries = most_tries(proxy)
    wait_until(lambda: proxy.unanswered == 0)
    wait_until_steady(lambda: len(proxy.requests))
    assert most_tries(proxy) == tries
    proxy.fault = lambda request: None
    assert shell('cat "$1"', daemon.folder / "id.csv") == csv_of(range(ROWS))


def test_a_long_listing_ends_with_its_reader(proxy, serve, spawn, table):
    def one_more_page(_request):
        more = b"<IsTruncated>true</IsTruncated><NextContinuationToken>%d</NextContinuationToken>" % len(proxy.requests)
        return reply(200, b"<ListBucketResult>%s</ListBucketResult>" % more)

    daemon = serve(table, "--refresh", "0")
    proxy.fault = one_more_page
    reader = spawn("ls", daemon.folder)
    wait_until(lambda: len(proxy.requests) > 100)
    reader.kill()
    assert reader.wait(PROMPTLY) == -signal.SIGKILL
    wait_until_steady(lambda: len(proxy.requests))
    proxy.fault = lambda request: None
    assert shell('cat "$1"', daemon.folder / "id.csv") == csv_of(range(ROWS))
