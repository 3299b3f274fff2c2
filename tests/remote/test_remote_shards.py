"""A table is dealt on S3 as it is on disk."""

import pyarrow as pa
import pyarrow.parquet as pq


def test_shares_are_those_of_the_local_copy(parquetfs, bucket, tmp_path):
    for number, name in enumerate(["k=a", "k=a-b", "k=B", "k=a.b"]):
        (tmp_path / name).mkdir()
        rows = pa.table({"id": range(number * 1000, number * 1300 + 200)})
        pq.write_table(rows, tmp_path / name / "part-0.parquet", row_group_size=100)
    remote = bucket.upload(tmp_path, "t")
    for k in range(1, 6):
        path = f"@shard~{k}~5/id,k.txt"
        assert parquetfs.cat(remote, path) == parquetfs.cat(tmp_path, path) != b""
