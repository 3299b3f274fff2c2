"""Encrypted files on S3 cost no more than plain ones."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
from encrypted_files import KEY, KeyService, keys_file, write_with_key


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


def test_the_disk_cache_holds_nothing_decrypted(parquetfs, bucket, tmp_path):
    """The plain file shows that the search would find the text."""
    rows, layout = pa.table({"text": [f"top secret {i}" for i in range(20_000)]}), {"compression": "none"}
    keys = keys_file(tmp_path / "keys", {"footer": KEY})
    write_with_key(rows, tmp_path / "secret.parquet", layout=layout)
    pq.write_table(rows, tmp_path / "plain.parquet", **layout)
    for name in ("plain", "secret"):
        url, cache = bucket.upload(tmp_path / f"{name}.parquet"), tmp_path / f"cache of {name}"
        for _ in range(2):
            assert parquetfs.lines(url, "text.txt", "--cache-dir", cache, *keys) == rows["text"].to_pylist()
        held = b"".join(path.read_bytes() for path in cache.rglob("*") if path.is_file())
        assert len(held) > 100_000
        assert (b"top secret" in held) == (name == "plain")
