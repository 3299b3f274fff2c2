"""A server or a network that fails."""

import errno
import os
import re

import pytest
from fault_proxy import FAULTS, one_in_five, reply
from s3_server import SECRET
from servers import free_port
from small_tables import csv_of, parquet_of

FILES = 60
ROWS = 20_000


def long_body(head, body):
    return re.sub(rb"(?i)content-length: \d+", b"Content-Length: %d" % (len(body) + 1), head) + b"x" + body


def other_range(head, body):
    return re.sub(rb"bytes (\d+)-", rb"bytes 1\1-", head) + bytes(len(body))


@pytest.fixture(scope="module")
def many(s3):
    """Each file is too large to come whole with its footer."""
    bucket = s3.bucket("many")
    for i in range(FILES):
        data = parquet_of(range(i * ROWS, (i + 1) * ROWS), compression="none", use_dictionary=False)
        bucket.put(f"t/k={i:02}/part.parquet", data)
    return f"{bucket.url}/t", csv_of(range(FILES * ROWS))


@pytest.fixture
def table(bucket):
    bucket.put("t/part.parquet", parquet_of([1, 2]))
    return f"{bucket.url}/t"


def on_reads(fault):
    return lambda request: fault if "range" in request.headers else None


def test_one_request_in_five_fails(parquetfs, mount, proxy, many):
    source, expected = many
    proxy.fault = one_in_five()
    assert parquetfs.cat(source, "id.csv") == expected
    assert (mount(source) / "id.csv").read_bytes() == expected
    assert len(proxy.requests) > 200


def test_connections_are_kept(parquetfs, proxy, many):
    source, expected = many
    assert parquetfs.cat(source, "id.csv") == expected
    assert proxy.connections <= len(proxy.requests) / 2
    assert all("if-match" in request.headers for request in proxy.requests if "range" in request.headers)


@pytest.mark.parametrize("fault", [*FAULTS, long_body, other_range, "silent"], ids=lambda fault: repr(fault)[:22])
def test_each_fault_is_tried_again(parquetfs, proxy, table, fault):
    faults = [fault, fault] if fault == "reset" else [fault]
    proxy.fault = lambda request: faults.pop() if faults and "range" in request.headers else None
    assert parquetfs.cat(table, "id.csv") == csv_of([1, 2])
    assert not faults


@pytest.mark.parametrize(
    "page",
    [
        "",
        "<ListBucketResult><IsTruncated>false</IsTruncated>",
        "<ListBucketResult></ListBucketResult>",
        "<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>",
        "<Error><Code>InternalError</Code></Error>",
    ],
)
def test_a_broken_listing_is_not_an_empty_one(parquetfs, proxy, table, page):
    proxy.fault = lambda request: reply(200, page.encode()) if len(proxy.requests) in (1, 3) else None
    assert parquetfs.cat(table, "id.csv") == csv_of([1, 2])


def test_a_denied_page_is_not_the_end_of_a_listing(parquetfs, proxy, table):
    def truncate(head, body):
        more = b"<IsTruncated>true</IsTruncated><NextContinuationToken>next</NextContinuationToken>"
        return reply(200, body.replace(b"<IsTruncated>false</IsTruncated>", more))

    proxy.fault = lambda request: reply(403) if "=next" in request.target else truncate
    assert "access denied" in parquetfs.error("cat", table, "id.csv")


def test_a_server_that_is_down(parquetfs, table):
    endpoint = f"http://127.0.0.1:{free_port()}"
    message = parquetfs.error("cat", table, "id.csv", "--endpoint-url", endpoint)
    assert f"{table}: cannot reach {endpoint}" in message and "tried 12 times" in message


def test_a_server_that_is_silent(parquetfs, proxy, table):
    proxy.fault = lambda request: "silent"
    assert "timed out: it sent nothing for 1 s" in parquetfs.error("cat", table, "id.csv", "--timeout", "1")
    assert len(proxy.requests) == 2


def test_a_slow_answer_is_waited_for(parquetfs, proxy, table):
    proxy.delay = 3.2
    assert parquetfs.cat(f"{table}/part.parquet", "id.csv") == csv_of([1, 2])
    assert [request.method for request in proxy.requests] == ["HEAD", "HEAD", "GET"]


def test_a_mount_outlives_a_refusal(mount, proxy, table):
    folder = mount(table)
    proxy.fault = on_reads(reply(403, b"<Error><Code>ExpiredToken</Code></Error>"))
    with pytest.raises(OSError, match=os.strerror(errno.EIO)):
        (folder / "id.csv").read_bytes()
    log = (folder / ".meta/errors.log").read_text()
    assert f"{table}/part.parquet: access denied: the credentials have expired" in log and SECRET not in log
    proxy.fault = on_reads(None)
    assert (folder / "id.csv").read_bytes() == csv_of([1, 2])


def test_a_file_that_the_server_withholds_is_not_left_out_as_corrupt(parquetfs, bucket, proxy, table):
    bucket.put("t/other.parquet", parquet_of([3]))
    proxy.fault = lambda request: reply(403) if "other.parquet" in request.target else None
    for view in ["id.csv", "@all.csv", ".meta/count"]:
        assert "access denied" in parquetfs.error("cat", table, view, "--ignore-corrupt-files")


def test_a_server_that_ignores_if_match(parquetfs, proxy, table):
    proxy.fault = on_reads(lambda head, body: re.sub(rb'(?i)etag: "', b'ETag: "new', head) + body)
    assert "changed after it was listed" in parquetfs.error("cat", table, "id.csv")
