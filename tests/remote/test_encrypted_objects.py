"""Encrypted files on S3 cost no more than plain ones."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
from encrypted_files import KeyService


def test_a_lookup_fetches_a_few_pages(parquetfs, bucket, proxy, tmp_path):
    draw, service, count = random.Random(1), KeyService(tmp_path), 100_000
    rows = pa.table({"id": range(count), "text": [draw.randbytes(40).hex() for _ in range(count)]})
    layout = {"row_group_size": 50_000, "max_rows_per_page": 1000, "write_page_index": True, "use_dictionary": False}
    for name in ("plain", "secret"):
        (tmp_path / name).mkdir()
    pq.write_table(rows, tmp_path / "plain/t.parquet", **layout)
    keys = {"pii": ["id", "text"]}
    file = service.write(rows, tmp_path / "secret/t.parquet", layout, column_keys=keys, internal_key_material=False)
    requests = {}
    for name in ("plain", "secret"):
        url = bucket.upload(tmp_path / name)
        proxy.reset_counts()
        assert parquetfs.lines(url, "id=77777/text.txt", *service.options) == [rows["text"][77777].as_py()]
        assert proxy.body_bytes < file.stat().st_size / 20
        requests[name] = len(proxy.requests)
        assert parquetfs.lines(url, "text.txt", *service.options) == rows["text"].to_pylist()
    # The key material is looked up, and read.
    assert requests["secret"] <= requests["plain"] + 2
