"""`write` takes text from the stores that tables come from."""

import gzip
from contextlib import closing

import pyarrow.parquet as pq
import pytest
from fault_proxy import Proxy, one_in_five, reply
from small_tables import csv_of, parquet_of
from web_server import run_nginx


@pytest.fixture
def written(parquetfs, tmp_path):
    def write(*sources_and_options):
        parquetfs.output("write", "--mode", "overwrite", *sources_and_options, tmp_path / "out.parquet")
        return pq.read_table(tmp_path / "out.parquet").to_pydict()

    return write


def test_formats_and_compression(written, bucket):
    assert written(bucket.put("a.csv", b"\xef\xbb\xbfid;x\r\n1;a\r\n")) == {"id": [1], "x": ["a"]}
    assert written(bucket.put("a.jsonl.gz", gzip.compress(b'{"id": 2}\n'))) == {"id": [2]}
    assert written(bucket.put("no-suffix", b"a\n"), "--no-header") == written(
        bucket.put("a.tsv", b"a\n"), "--no-header"
    )
    assert written(bucket.put("also-none", parquet_of([3]))) == {"id": [3]}


def test_a_glob_gives_its_folders_as_columns(written, bucket):
    for day in (1, 2):
        bucket.put(f"logs/day={day}/a.csv", csv_of([10 * day]))
    assert written(f"{bucket.url}/logs/*/*.csv") == {"id": [10, 20], "day": [1, 2]}
    assert written(f"{bucket.url}/logs/day=1/a.csv") == {"id": [10]}


def test_a_long_text_whose_type_widens_late(written, bucket, proxy):
    values = [*range(1_500_000), 0.5]
    url = bucket.put("long.csv", csv_of(values))
    proxy.fault = one_in_five()
    assert written(url, "--memory", "32M") == {"id": values}


@pytest.mark.parametrize("place", ["", "/no-ranges", "/moved"])
def test_from_a_web_server(written, tmp_path, place):
    with run_nginx(tmp_path) as nginx:
        assert written(nginx.url + place + nginx.put("a.csv", csv_of(range(300_000)))) == {"id": list(range(300_000))}


def test_a_file_whose_name_says_nothing_is_downloaded_once(written, s3):
    with closing(Proxy(s3.port)) as server:
        server.fault = lambda request: reply(200, parquet_of([1]))
        assert written(f"{server.url}/export?id=1") == {"id": [1]}
        assert [request.method for request in server.requests] == ["HEAD", "GET"]


def test_a_text_that_changes_is_not_mixed(parquetfs, bucket, proxy, tmp_path):
    url = bucket.put("a.csv", csv_of(range(1_000_000)))

    def replace_after_the_first_range(request):
        if len(proxy.requests) == 3:
            bucket.put("a.csv", csv_of(range(1_000_000)).replace(b"9", b"8"))

    proxy.fault = replace_after_the_first_range
    assert f"{url}: the file changed" in parquetfs.error("write", url, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_mistakes(parquetfs, s3, bucket, tmp_path):
    text, table, out = bucket.put("a.csv", b'id\n1\n"2\n'), bucket.put("a.parquet", parquet_of([1])), tmp_path / "out"
    assert f"{text}: " in parquetfs.error("write", text, out)
    assert "text or tables, not both" in parquetfs.error("write", text, table, out, status=2)
    assert "cannot form one table" in parquetfs.error("write", text, __file__, out, status=2)
    assert f"{bucket.url}/b.csv: no such file" in parquetfs.error("write", f"{bucket.url}/b.csv", out)
    with closing(Proxy(s3.port)) as server:
        server.fault = lambda request: reply(200, b'id\n1\n"2\n')
        message = parquetfs.error("write", f"{server.url}/a.csv?key=hidden", out)
        assert f"{server.url}/a.csv: " in message and "hidden" not in message


def test_a_web_page_is_not_csv(parquetfs, bucket, tmp_path):
    url = bucket.put("a.csv", b"\n<!DOCTYPE html>\n<html>\n<p>Sign in</p>\n")
    assert f"{url}: it is a web page" in parquetfs.error("write", url, tmp_path / "out")


def test_a_download_that_ends_before_the_promised_length(written, s3):
    text = csv_of(range(1000))

    def closing_after(size):
        return lambda head, body: b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n" + text[:size]

    answers = [closing_after(len(text)), closing_after(1000), reply(200, text)]
    with closing(Proxy(s3.port)) as server:
        server.fault = lambda request: answers.pop()
        assert written(f"{server.url}/a.csv") == {"id": list(range(1000))}
