"""What must hold alike for Azure and Google Cloud Storage.

A module derives its test class from StoreCases, and gives the fixtures: `bucket` is empty, `proxy` stands between the
program and the server, and `few_to_a_page` makes the server's listings short.
"""

import errno
import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cases import failed_reads
from deltalake import write_deltalake
from fault_proxy import one_in_five, reply
from small_tables import csv_of, parquet_of

AWKWARD_NAMES = ["a b", " a", "a+b", "100%", "%41", "a#b", "a?b", "a&b;c", "<a>'\"", "żółć 東京 🙂", "a~!$(),@"]


class ObjectCases:
    """These need only `bucket`, and hold for S3 too."""

    def test_the_public_lakehouse_cases(self, parquetfs, shared, bucket):
        tables = shared / "data/lakehouse"
        assert failed_reads(parquetfs, tables / "cases.jsonl", sources=bucket.upload(tables)) == []

    @pytest.mark.parametrize("change", ["replaced", "removed"])
    def test_an_object_changes_under_an_open_file(self, mount, bucket, change):
        def rows_from(first):
            ids = range(first, first + 1_000_000)
            return parquet_of(ids, row_group_size=25_000, compression="none", use_dictionary=False)

        bucket.put("t/a.parquet", rows_from(10**15))
        bucket.put("t/b.parquet", parquet_of([1]))
        view = mount(f"{bucket.url}/t", "--memory", "4M") / "id.txt"
        with view.open("rb", buffering=0) as handle:
            seen = handle.read(17)
            if change == "replaced":
                bucket.put("t/a.parquet", rows_from(2 * 10**15))
            else:
                bucket.delete("t/a.parquet")
            with pytest.raises(OSError, match=os.strerror(errno.ESTALE)):
                while more := handle.read(1 << 20):
                    seen += more
        assert seen.startswith(b"1") and b"\n2" not in seen
        with view.open("rb") as handle:
            assert int(handle.readline()) == (2 * 10**15 if change == "replaced" else 1)


class StoreCases(ObjectCases):
    def test_files_folders_partitions_and_globs(self, parquetfs, bucket):
        for day in [1, 2, 3]:
            bucket.put(f"t/day={day}/part.parquet", parquet_of([day]))
        bucket.put("t2/no_suffix", parquet_of([9]))
        sources = {"t": [1, 2, 3], "t/": [1, 2, 3], "t/day=2": [2], "t/day=2/part.parquet": [2], "t2/no_suffix": [9]}
        sources |= {"t/day=[13]/*.parquet": [1, 3], "t/day={1,2}/": [1, 2], "**/*.parquet": [1, 2, 3]}
        for source, ids in sources.items():
            assert parquetfs.cat(f"{bucket.url}/{source}", "id.csv") == csv_of(ids), source
        assert parquetfs.lines(bucket.url, "t/day=3/id,day.csv") == ["id,day", "3,3"]
        for missing in ["nothing", "t/nothing.parquet"]:
            assert f"{bucket.url}/{missing}: no such" in parquetfs.error("cat", f"{bucket.url}/{missing}", "id.csv")

    def test_write_takes_a_table_from_the_store(self, parquetfs, bucket, tmp_path):
        bucket.put("t/day=1/part.parquet", parquet_of([1, 2]))
        parquetfs.output("write", f"{bucket.url}/t", tmp_path / "out")
        assert pq.read_table(tmp_path / "out").to_pydict() == {"id": [1, 2], "day": [1, 1]}

    def test_write_takes_text_from_the_store(self, parquetfs, bucket, tmp_path):
        parquetfs.output("write", bucket.put("rows.csv", csv_of([1, 2])), tmp_path / "out")
        assert pq.read_table(tmp_path / "out").to_pydict() == {"id": [1, 2]}

    def test_the_disk_cache_keeps_one_version_apart_from_the_next(self, parquetfs, bucket, proxy, tmp_path):
        for ids in [[1, 2], [3, 4]]:
            source = bucket.put("a.parquet", parquet_of(ids))
            for is_cached in [False, True]:
                proxy.reset_counts()
                assert parquetfs.cat(source, "id.csv", "--cache-dir", tmp_path / "cache") == csv_of(ids)
                assert any("range" in request.headers for request in proxy.requests) != is_cached

    def test_awkward_names(self, parquetfs, bucket):
        for number, name in enumerate(AWKWARD_NAMES):
            url = bucket.put(f"t/{name}/{name}.parquet", parquet_of([number]))
            assert parquetfs.cat(url, "id.csv") == csv_of([number]), name
            assert parquetfs.cat(url.rpartition("/")[0], "id.csv") == csv_of([number]), name
        assert sorted(map(int, parquetfs.lines(f"{bucket.url}/t/*/*", "id.txt"))) == list(range(len(AWKWARD_NAMES)))

    def test_listings_of_several_pages(self, parquetfs, bucket, few_to_a_page):
        for number in range(20):
            bucket.put(f"flat/{number:02}.parquet", parquet_of([number]))
            bucket.put(f"deep/a={number // 2}/b={number % 2}/part.parquet", parquet_of([number]))
        assert parquetfs.cat(f"{bucket.url}/flat", "id.csv") == csv_of(range(20))
        assert parquetfs.cat(f"{bucket.url}/deep", "id.csv") == csv_of(range(20))
        assert parquetfs.cat(f"{bucket.url}/deep", "b=1/id.csv") == csv_of(range(1, 20, 2))
        assert sum(bool({"marker", "pageToken"} & asked.query.keys()) for asked in few_to_a_page.requests) > 10

    def test_one_request_in_five_fails(self, parquetfs, mount, bucket, proxy):
        files, rows = 25, 20_000
        for i in range(files):
            data = parquet_of(range(i * rows, (i + 1) * rows), compression="none", use_dictionary=False)
            bucket.put(f"t/k={i:02}/part.parquet", data)
        proxy.fault = one_in_five()
        assert parquetfs.cat(f"{bucket.url}/t", "id.csv") == csv_of(range(files * rows))
        assert (mount(f"{bucket.url}/t") / "id.csv").read_bytes() == csv_of(range(files * rows))
        assert len(proxy.requests) > 100

    def test_a_garbled_listing_is_not_an_empty_one(self, parquetfs, bucket, proxy):
        bucket.put("t/part.parquet", parquet_of([1]))
        faults = [reply(200, body) for body in [b"", b"{}", b"<html/>", b"<EnumerationResults/>"]]
        proxy.fault = lambda request: faults.pop() if faults and "delimiter" in request.target else None
        assert parquetfs.cat(f"{bucket.url}/t", "id.csv") == csv_of([1])
        assert not faults

    def test_a_server_that_is_down(self, parquetfs, bucket, proxy):
        proxy.close()
        assert f": cannot reach {proxy.url}: " in parquetfs.error("cat", f"{bucket.url}/t", "id.csv")

    def test_new_files_and_commits_show_in_a_mount(self, mount, bucket, tmp_path):
        folder = None
        for number in range(3):
            bucket.put(f"plain/{number}.parquet", parquet_of([number]))
            write_deltalake(tmp_path / "delta", pa.table({"id": [number]}), mode="append")
            bucket.upload(tmp_path / "delta")
            folder = folder or mount(bucket.url, "--refresh", "0")
            for table in ["plain", "delta"]:
                assert sorted(map(int, (folder / table / "id.txt").read_text().split())) == list(range(number + 1))
