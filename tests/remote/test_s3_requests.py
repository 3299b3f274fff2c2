"""How many requests and bytes a read takes, as the proxy counts them."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from mount.mounts import wait_until
from small_tables import parquet_of

KIB = 1024
MIB = KIB * KIB


def write(path, columns, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, **options)


def listings(proxy):
    return [request for request in proxy.requests if request.is_listing]


def reads(proxy):
    return [request for request in proxy.requests if request.method == "GET" and not request.is_listing]


def bytes_read(proxy):
    return sum(request.body_bytes for request in reads(proxy))


@pytest.fixture(scope="module")
def tables(s3, tmp_path_factory):
    """A local folder of tables, and the URL of its copy."""
    folder = tmp_path_factory.mktemp("tables")
    noise = random.Random(1)
    rows = 300_000
    columns = {"id": range(rows), **{name: [noise.getrandbits(62) for _ in range(rows)] for name in "abc"}}
    small_pages = {"data_page_size": 4 * KIB, "use_dictionary": False}
    write(folder / "indexed/part.parquet", columns, row_group_size=10_000, write_page_index=True, **small_pages)
    write(folder / "one_group/part.parquet", columns, **small_pages)
    write(folder / "one_indexed_group/part.parquet", columns, write_page_index=True, **small_pages)
    write(folder / "long_footer/part.parquet", {f"c{i}": range(20) for i in range(60)}, row_group_size=1)
    for part in range(3):
        write(folder / f"unnamed/00000{part}_0", {"id": [part]})
    for month in range(1, 13):
        for day in range(1, 9):
            columns = {"id": [month * 100 + day]} | ({"late": [day]} if month == 12 else {})
            write(folder / f"days/month={month:02}/day={day}/part.parquet", columns)
    # What the path's own partitions hold is not what decides these tables' types.
    for name in ["k=1/j=1", "k=1/j=02", "k=2/j=2", "k=10/j=x", "k=__HIVE_DEFAULT_PARTITION__/j=1"]:
        write(folder / f"mixed/{name}/part.parquet", {"id": [len(name)]})
    for name in ["k=9", "k=10", "k=11"]:
        write(folder / f"junk/{name}/part.parquet", {"id": [len(name)]})
        write(folder / f"text/{name}/part.parquet", {"id": [len(name)]})
        write(folder / f"stored/{name}/part.parquet", {"id": [len(name)]})
    (folder / "junk/k=none").mkdir()
    (folder / "junk/k=none/_SUCCESS").touch()
    write(folder / "lone/k=1/part.parquet", {"id": [1]})
    (folder / "lone/k=2").mkdir()
    (folder / "lone/k=2/_SUCCESS").touch()
    write(folder / "text/k=none/part.parquet", {"id": [0]})
    write(folder / "stored/part.parquet", {"id": [0], "k": [9]})
    for letter in "éèêëāăą":
        for number in range(10):
            write(folder / f"accents/k={letter}{number}/part.parquet", {"id": [number]})
    return folder, s3.bucket("requests").upload(folder, "all")


@pytest.fixture
def cat(parquetfs, tables, proxy):
    """Reads a view from S3, holds it against the local one, and leaves its requests in the proxy."""

    def read(table, path, *options):
        folder, url = tables
        proxy.reset_counts()
        remote = parquetfs.run("cat", f"{url}/{table}", path, *options)
        local = parquetfs.run("cat", folder / table, path, *options)
        assert (remote.returncode, remote.stdout) == (local.returncode, local.stdout), remote.stderr
        assert remote.stderr.replace(url.encode(), bytes(folder)) == local.stderr
        return remote.stdout

    return read


def test_partitions_are_not_listed_one_by_one(cat, proxy):
    assert cat("days", "id,month,day.csv").count(b"\n") == 97
    assert len(listings(proxy)) <= 3
    assert len(reads(proxy)) == 96, "a small file comes whole with its footer"


def test_many_partitions_are_shared_among_listings(cat, proxy):
    assert cat("accents", "id,k.csv").count(b"\n") == 71
    assert 3 < len(listings(proxy)) <= 10


def test_the_top_of_a_folder_of_tables_is_listed_alone(parquetfs, tables, proxy):
    assert "days/" in parquetfs.ls(tables[1])
    assert not any("days" in request.target for request in proxy.requests)
    assert all(
        "prefix=all/accents/k=" in r.target or "delimiter" in r.target or "max-keys" in r.target
        for r in listings(proxy)
    )


@pytest.mark.parametrize(
    ("path", "prefixes"),
    [
        ("month=09/id.csv", ["month=09/", "month=09/day="]),
        ("month=9/id,month,day.csv", ["month=09/", "month=09/day="]),
        ("day=3/month=10/id,day.csv", ["month=10/", "month=10/day=3/"]),
        ("month~ge~10/id.jsonl", ["month=1"]),
        # One way down shows that `id` is no further key.
        ("month~ge~10/id~gt~1105/id.jsonl", ["month=1", "month=10/", "month=10/day=1/"]),
        ("month~in~2,4/id,month.jsonl", ["month=02/", "month=04/"]),
    ],
)
def test_only_the_partitions_of_the_path_are_listed(cat, proxy, path, prefixes):
    assert cat("days", path).count(b"\n") > 1
    listed = {request.target.partition("prefix=all/days/")[2] for request in listings(proxy)}
    assert sorted(listed - {""}) == prefixes


@pytest.mark.parametrize(
    "path", ["day~gt~3/id.csv", "day~ne~3/.meta/count", "day=3/id.csv", "month=10/day=3/day.jsonl"]
)
def test_small_partitions_are_listed_at_once_for_a_deep_key(cat, proxy, path):
    assert cat("days", path)
    assert len(listings(proxy)) <= 8


@pytest.mark.parametrize(
    ("table", "path"),
    [
        ("days", "month=10/month,day.jsonl"),
        ("days", "month=10/late.csv"),
        ("days", "month=10/late~null/id.csv"),
        ("days", "month=10/lat.csv"),
        ("days", "month=10/@all.csv"),
        ("days", "month=10/@2.csv"),
        ("days", "month=13/id.csv"),
        ("days", "month=x/id.csv"),
        ("days", "month=10/month=11/id.csv"),
        ("days", "month=10~or~day=1/id.csv"),
        ("days", "month=10/day=03/id.csv"),
        ("days", "month=10/day=3/part.parquet/id.csv"),
        ("days", "month=10/nowhere/id.csv"),
        ("days", "month=10/.meta/count"),
        ("mixed", "k=1/j=2/id.csv"),
        ("mixed", "k=1/j~lt~2/id,j.csv"),
        ("mixed", "k=2/j,k.jsonl"),
        ("mixed", "k~null/id,k.jsonl"),
        ("mixed", "k~gt~1/k.csv"),
        ("junk", "k~gt~10/k.csv"),
        ("junk", "k=10/k.jsonl"),
        ("junk", "k=none/id.csv"),
        ("lone", "k=1/id,k.parquet"),
        ("lone", "k=1/nope.csv"),
        ("text", "k~lt~9/k.jsonl"),
        ("text", "k=09/id.csv"),
        ("stored", "k=9/id.csv"),
        ("", "days/month=10/id,month.jsonl"),
    ],
)
def test_a_narrow_listing_changes_no_row_type_or_error(cat, table, path):
    cat(table, path)


def test_a_selective_filter_takes_few_requests_and_bytes(cat, proxy):
    assert cat("indexed", "id~between~123456,123459/id,b.csv").count(b"\n") == 5
    assert len(reads(proxy)) <= 4
    assert bytes_read(proxy) < 256 * KIB


@pytest.mark.parametrize("table", ["one_group", "one_indexed_group"])
def test_a_large_row_group_is_read_once_in_large_requests(cat, tables, proxy, table):
    size = (tables[0] / table / "part.parquet").stat().st_size
    cat(table, "@all.csv")
    assert len(reads(proxy)) <= 5
    assert bytes_read(proxy) < size + 128 * KIB
    cat(table, "b.csv")
    assert len(reads(proxy)) <= 3
    assert bytes_read(proxy) < size / 3


@pytest.mark.parametrize("table", ["one_group", "one_indexed_group", "indexed"])
@pytest.mark.parametrize("path", ["@tail~3/@all.csv", "@sample~9/a,c.csv", "a~lt~99999999999999999/@all.csv"])
def test_blocks_that_do_not_all_fit_in_memory_give_the_same_rows(cat, table, path):
    assert cat(table, path, "--memory", "16M").count(b"\n") > 3


def test_a_head_reads_little(cat, proxy):
    cat("one_group", "@head~10/a.csv")
    assert len(reads(proxy)) == 2
    assert bytes_read(proxy) < 600 * KIB


@pytest.mark.parametrize("report", ["pages.csv", "check.txt"])
def test_reports_on_pages_do_not_ask_for_each(cat, proxy, report):
    assert cat("one_group", f".meta/files/part.parquet/{report}")
    assert len(reads(proxy)) <= 10


def test_requests_are_under_way_together(cat, proxy):
    proxy.delay = 0.2
    cat("days", "id.csv")
    assert proxy.most_at_once > 8


@pytest.mark.parametrize(
    ("table", "view"),
    [
        ("indexed", "id~between~123456,123459/id,b"),
        ("indexed", "a,c"),
        ("one_group", "@all"),
        ("one_group", "@head~10/a"),
        ("one_indexed_group", "id~gt~290000/c"),
        ("long_footer", "c3"),
        ("unnamed", "id"),
        ("days", "month=10/id"),
        ("days", "month=10/@all"),
    ],
)
def test_the_report_counts_what_the_server_sent(parquetfs, tables, proxy, table, view):
    report = parquetfs.json(f"{tables[1]}/{table}", f"{view}.meta.json")
    assert (report["requests"], report["bytes_read"]) == (len(reads(proxy)), bytes_read(proxy))


def test_a_mount_lists_and_refreshes_only_the_partitions_that_are_read(mount, proxy, bucket):
    for day in range(1, 40):
        bucket.put(f"t/day={day}/part-0.parquet", parquet_of([day]))
    folder = mount(f"{bucket.url}/t", "--refresh", "0.2")
    assert len(listings(proxy)) <= 3
    proxy.reset_counts()
    view = folder / "day=25/id.txt"
    assert view.read_text() == "25\n"
    bucket.put("t/day=25/part-1.parquet", parquet_of([0]))
    wait_until(lambda: view.read_text() == "25\n0\n")
    assert {request.target.partition("prefix=t/")[2] for request in listings(proxy)} == {"", "day=25/"}
    assert all("delimiter" in request.target or "max-keys" in request.target for request in listings(proxy))
    assert all("/day=25/" in request.target for request in reads(proxy))
