"""Listings of very many pages, and listings that never end."""

import pytest
from fault_proxy import reply
from small_tables import csv_of, parquet_of

DATA = parquet_of([1])


def page_of(keys, token=None, prefixes=()):
    facts = f"<ETag>e</ETag><Size>{len(DATA)}</Size><LastModified>2024-01-02T03:04:05Z</LastModified>"
    parts = [f"<Contents><Key>{key}</Key>{facts}</Contents>" for key in keys]
    parts += [f"<CommonPrefixes><Prefix>{prefix}</Prefix></CommonPrefixes>" for prefix in prefixes]
    parts.append(f"<IsTruncated>{str(token is not None).lower()}</IsTruncated>")
    if token is not None:
        parts.append(f"<NextContinuationToken>{token}</NextContinuationToken>")
    return reply(200, f"<ListBucketResult>{''.join(parts)}</ListBucketResult>".encode())


def serve_table(pages, partitioned):
    """`pages(folder, n)` gives the nth page of the one folder that holds files, which is `t/` or `t/k=1/`."""
    folder = "t/k=1/" if partitioned else "t/"

    def answer(request):
        path, _, text = request.target.partition("?")
        if not text:
            return reply(200, DATA, {"ETag": '"e"'}) if path.endswith(".parquet") else reply(404)
        query = dict(pair.split("=", 1) for pair in text.split("&"))
        if not folder.startswith(query["prefix"]):
            return page_of([])
        if "max-keys" in query:
            return page_of([f"{folder}a.parquet"])
        if "delimiter" in query and query["prefix"] != folder:
            return page_of([], prefixes=[folder])
        return pages(folder, int(query.get("continuation-token", 0)))

    return answer


def long_keys(folder, first):
    return [f"{folder}{number:0900}.parquet" for number in range(first, first + 1000)]


# The pages, what the error says, and the most requests that it may take.
ENDLESS = {
    "one token": (lambda folder, n: page_of([], 1), "comes back to a page", 10),
    "a cycle": (lambda folder, n: page_of([f"{folder}{n}.parquet"], n % 20 + 1), "comes back to a page", 70),
    "empty pages": (lambda folder, n: page_of([], n + 1), "limit of 10000 pages", 10_010),
    "the same keys": (
        lambda folder, n: page_of([f"{folder}{i}.parquet" for i in range(1000)], n + 1),
        "limit of 100000 repeated keys",
        110,
    ),
    "new keys": (lambda folder, n: page_of(long_keys(folder, 1000 * n), n + 1), "--memory sets, 64 MiB", 90),
}


@pytest.mark.parametrize(
    ("kind", "partitioned"), [*((kind, False) for kind in ENDLESS), ("a cycle", True), ("new keys", True)]
)
def test_a_listing_that_never_ends_fails(parquetfs, proxy, kind, partitioned):
    pages, cause, most_requests = ENDLESS[kind]
    proxy.fault = serve_table(pages, partitioned)
    message = parquetfs.error("cat", "s3://b/t", "id.csv", "--memory", "64M")
    assert "s3://b/t" in message and cause in message
    assert len(proxy.requests) <= most_requests


@pytest.mark.parametrize("partitioned", [False, True])
def test_keys_after_many_empty_pages_come_once_each_in_any_order(parquetfs, proxy, partitioned):
    names = {500: "cb", 501: "b", 900: "dac"}

    def pages(folder, n):
        return page_of([f"{folder}{name}.parquet" for name in names.get(n, "")], n + 1 if n < 1000 else None)

    proxy.fault = serve_table(pages, partitioned)
    assert parquetfs.cat("s3://b/t", "id.csv") == csv_of([1] * 4)


def test_partitions_with_too_many_keys_for_one_listing_are_listed_one_by_one(parquetfs, proxy):
    def pages(folder, n):
        hidden = [f"{folder}_{n}.{i}" for i in range(1000)]
        return page_of([*hidden, f"{folder}{n}.parquet"], n + 1 if n < 19 else None)

    proxy.fault = serve_table(pages, partitioned=True)
    assert parquetfs.cat("s3://b/t", "id.csv", "--memory", "8M") == csv_of([1] * 20)
    assert sum("delimiter" in request.target and "prefix=t/k=1/" in request.target for request in proxy.requests) >= 20
