"""Which objects a source names."""

from urllib.parse import quote_plus

import pytest
from fault_proxy import reply
from small_tables import csv_of, parquet_of


@pytest.fixture
def days(bucket):
    for day in [1, 2, 3]:
        bucket.put(f"t/day={day}/part.parquet", parquet_of([day]))
    bucket.put("t2/part.parquet", parquet_of([9]))
    return f"{bucket.url}/t"


@pytest.mark.parametrize(
    ("source", "ids"),
    [
        ("s3://{}/t", [1, 2, 3]),
        ("s3://{}/t/", [1, 2, 3]),
        ("s3a://{}/t", [1, 2, 3]),
        ("S3://{}/t//", [1, 2, 3]),
        ("s3://{}/t/day=2", [2]),
        ("s3://{}/t/day=2/part.parquet", [2]),
        ("s3://{}/t/day=[13]/*.parquet", [1, 3]),
        ("s3://{}/t/day={{1,2}}/", [1, 2]),
        ("s3://{}/t?/*", [9]),
        ("s3://{}/**/*.parquet", [1, 2, 3, 9]),
    ],
)
def test_sources(parquetfs, bucket, days, source, ids):
    assert parquetfs.cat(source.format(bucket.name), "id.csv") == csv_of(ids)


def test_a_bucket_is_a_folder_of_tables(parquetfs, bucket, days):
    assert parquetfs.lines(bucket.url, "t/day=3/id,day.csv") == ["id,day", "3,3"]
    assert parquetfs.cat(bucket.url + "/", "t2/id.csv") == csv_of([9])


def test_a_table_at_the_top_of_a_bucket_asks_no_other_bucket(parquetfs, s3, proxy):
    bucket = s3.bucket("data")
    bucket.put("part.parquet", parquet_of([1]))
    assert parquetfs.cat(bucket.url, "id.csv") == csv_of([1])
    assert all(request.target.startswith("/data") for request in proxy.requests)


def test_sources_in_two_buckets_form_one_table(parquetfs, s3, days):
    other = s3.bucket("other.dotted").put("part.parquet", parquet_of([7]))
    assert parquetfs.output("cat", days, other, "id.csv") == csv_of([1, 2, 3, 7])


def test_sources_that_are_refused(parquetfs, bucket, days, tmp_path):
    assert "local and S3" in parquetfs.error("cat", days, tmp_path, "id.csv", status=2)
    assert "other:// sources are not supported" in parquetfs.error("cat", "other://bucket/t", "id.csv")
    for source in ["s3://", "s3:///t", "s3://b*/t", "s3://../t", "s3://key:hidden@bucket/t"]:
        message = parquetfs.error("cat", source, "id.csv", status=2)
        assert "s3://BUCKET/PREFIX" in message and "hidden" not in message
    assert f"{bucket.url}/t3: no such file or folder" in parquetfs.error("cat", f"{bucket.url}/t3", "id.csv")


@pytest.mark.parametrize("name", ["a b", "a+b", "100%", "%41", "é日本", "a&b<c>'\"", "a?b#c", "a:b;c,d@e$", "a~(!)*"])
def test_odd_keys(parquetfs, bucket, name):
    file = bucket.put(f"{name}/k={name}/{name}.parquet", parquet_of([1]))
    assert parquetfs.cat(f"{bucket.url}/{name}", "id.csv") == csv_of([1])
    assert parquetfs.cat(file, "id.csv") == csv_of([1])


def test_folder_markers_are_not_data(parquetfs, bucket, days):
    for key in ["t/", "t/day=1/", "t/day=4/", "t/day=1_$folder$", "t/_SUCCESS"]:
        bucket.put(key, b"")
    done = parquetfs.run("cat", days, "id.csv")
    assert (done.stdout, done.stderr) == (csv_of([1, 2, 3]), b"")


def imitate(objects):
    """A server for the keys that MinIO cannot hold. Each page of a listing has one entry, and the first has none."""

    def listing(query):
        prefix = query["prefix"]
        names = {key.removeprefix(prefix) for key in objects if key.startswith(prefix)}
        if "delimiter" in query:
            names = {"".join(name.partition("/")[:2]) for name in names}
        entries = [""]
        for name in sorted(names):
            key = quote_plus(prefix + name)
            if name.endswith("/") and "delimiter" in query:
                entries.append(f"<CommonPrefixes><Prefix>{key}</Prefix></CommonPrefixes>")
            else:
                facts = f"<Size>{len(objects[prefix + name])}</Size><LastModified>2024-01-02T03:04:05Z</LastModified>"
                entries.append(f"<Contents><Key>{key}</Key><ETag>e</ETag>{facts}</Contents>")
        page = int(query.get("continuation-token", 0))
        more = f"<IsTruncated>{str(page + 1 < len(entries)).lower()}</IsTruncated>"
        token = f"<NextContinuationToken>{page + 1}</NextContinuationToken>"
        return f"<ListBucketResult><EncodingType>url</EncodingType>{more}{token}{entries[page]}</ListBucketResult>"

    def answer(request):
        path, _, query = request.target.partition("?")
        if query:
            return reply(200, listing(dict(pair.split("=", 1) for pair in query.split("&"))).encode())
        data = objects.get(path.removeprefix("/b/"))
        return reply(404) if data is None else reply(200, data, {"ETag": '"e"'})

    return answer


def test_keys_with_doubled_slashes_and_dots_are_taken_as_they_are(parquetfs, proxy):
    keys = ["t/a.parquet", "t//b.parquet", "t///k=1//c.parquet", "t/../u/d.parquet"]
    proxy.fault = imitate({key: parquet_of([i]) for i, key in enumerate(keys)})
    assert parquetfs.cat("s3://b/t", "id.csv") == csv_of([0, 1, 2])
    assert parquetfs.cat("s3://b/t//b.parquet", "id.csv") == csv_of([1])
    assert parquetfs.cat("s3://b/t/../u", "id.csv") == csv_of([3])


def test_keys_that_differ_only_by_a_slash_are_refused(parquetfs, proxy):
    proxy.fault = imitate({"t/a.parquet": parquet_of([1]), "t//a.parquet": parquet_of([2])})
    assert "differ only by a doubled `/`" in parquetfs.error("cat", "s3://b/t", "id.csv")


def test_an_empty_object_does_not_hide_the_folder_of_its_name(parquetfs, proxy):
    proxy.fault = imitate({"t.parquet": b"", "t.parquet/k=1": b"", "t.parquet/k=1/a.parquet": parquet_of([1])})
    assert parquetfs.cat("s3://b/t.parquet", "id.csv") == csv_of([1])


def test_a_listing_goes_on_past_its_first_page(parquetfs, bucket, proxy):
    for i in range(1000):
        bucket.put(f"t/_a +{i}", b"")
    bucket.put("t/z.parquet", parquet_of([1]))
    assert parquetfs.cat(f"{bucket.url}/t", "id.csv") == csv_of([1])
    assert any("continuation-token" in request.target for request in proxy.requests)


@pytest.mark.parametrize("prefix", ["plain", "data", "events/tenant=acme"])
def test_a_policy_for_one_prefix_is_enough(parquetfs, bucket, proxy, prefix):
    files = [bucket.put(f"{prefix}/{number}.parquet", parquet_of([number])) for number in (1, 2)]
    proxy.fault = lambda request: None if f"{prefix}/" in request.target else reply(403)
    assert parquetfs.cat(f"{bucket.url}/{prefix}", "id.csv") == csv_of([1, 2])
    proxy.fault = lambda request: reply(403) if request.is_listing else None
    assert parquetfs.output("cat", *files, "id.csv") == csv_of([1, 2])


def test_only_a_denial_excuses_the_look_above_a_partition(parquetfs, bucket, proxy):
    bucket.put("t/k=1/a.parquet", parquet_of([1]))
    proxy.fault = lambda request: reply(400) if "_delta_log" in request.target else None
    assert "refused the request" in parquetfs.error("cat", f"{bucket.url}/t/k=1", "id.csv")
