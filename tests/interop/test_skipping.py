"""Each level of skipping, and projection, shows in the counters of `.meta.json`."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

GROUPS, GROUP_ROWS, PAGE_ROWS = 10, 2000, 100
ROWS = GROUPS * GROUP_ROWS


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    """Each column but the last two lets just one level tell the row groups apart."""
    draw = random.Random(1)
    table = {
        "sorted": range(ROWS),
        "sparse": [1 if row < GROUP_ROWS else None for row in range(ROWS)],
        "coded": [["a", f"m{row // GROUP_ROWS}", "z"][row % 3] for row in range(ROWS)],
        "hashed": [row * 7919 % ROWS for row in range(ROWS)],
        "noise": [draw.randbytes(40) for _ in range(ROWS)],
        "pair": [{"small": row, "large": draw.randbytes(100)} for row in range(ROWS)],
    }
    path = tmp_path_factory.mktemp("skipping") / "t.parquet"
    pq.write_table(
        pa.table(table),
        path,
        row_group_size=GROUP_ROWS,
        max_rows_per_page=PAGE_ROWS,
        use_dictionary=["coded"],
        write_page_index=True,
        bloom_filter_options={"hashed": {"ndv": GROUP_ROWS, "fpp": 0.0001}},
    )
    return path


@pytest.mark.parametrize(
    ("step", "level", "rows"),
    [
        ("sorted~between~4000,5999", "min_max", 2000),
        ("sparse~notnull", "null_count", 2000),
        ("coded=m3", "dictionary", 667),
        ("coded~ieq~M3", "dictionary", 667),
        ("coded~regex~3$", "dictionary", 667),
        ("coded~notregex~^(a|z|m[^3])$", "dictionary", 667),
        ("hashed=10001", "bloom", 1),
    ],
)
def test_row_groups(parquetfs, file, step, level, rows):
    report = parquetfs.json(file, f"{step}/noise.meta.json")
    skipped = {"min_max": 0, "null_count": 0, "dictionary": 0, "bloom": 0} | {level: GROUPS - 1}
    assert (report["rows"], report["row_groups"]["total"], report["row_groups"]["read"]) == (rows, GROUPS, 1)
    assert skipped.items() <= report["row_groups"]["skipped"].items()
    assert report["bytes_read"] < report["bytes_total"] / 10

    report = parquetfs.json(file, f"{step}/noise.meta.json", "--no-skipping")
    assert (report["rows"], report["row_groups"]["read"]) == (rows, GROUPS)
    assert report["pages"]["read"] == report["pages"]["total"]


def test_ranges_decide_notprefix(parquetfs, tmp_path):
    words = ["aa", "ab", "ac", None, "ad", "b", "ba", "c"]
    pq.write_table(pa.table({"word": words}), file := tmp_path / "t.parquet", row_group_size=2, use_dictionary=False)
    assert parquetfs.lines(file, "word~notprefix~a/word.txt") == ["b", "ba", "c"]
    assert parquetfs.json(file, "word~notprefix~a/word.meta.json")["row_groups"]["skipped"]["min_max"] == 2


def test_pages(parquetfs, file):
    report = parquetfs.json(file, "sorted=4321/noise.meta.json")
    assert (report["pages"]["total"], report["pages"]["read"]) == (2 * GROUP_ROWS // PAGE_ROWS, 2)
    assert report["rows"] == 1
    assert report["rows_decoded"] <= PAGE_ROWS


def test_partitions(parquetfs, tmp_path):
    pq.write_to_dataset(pa.table({"day": [1, 2, 3], "n": [10, 20, 30]}), tmp_path, partition_cols=["day"])
    # Skipped means never opened.
    next(tmp_path.glob("day=1/*")).write_bytes(b"not Parquet")
    report = parquetfs.json(tmp_path, "n~gt~0/day~ge~3/n.meta.json")
    files = report["files"]
    assert (report["rows"], files["total"], files["read"], files["skipped"]["partition"]) == (1, 3, 1, 2)
    assert len(report["partition_filters"]) == 1


@pytest.mark.parametrize("name", ["sorted", "noise", "pair.small"])
def test_projection_reads_one_column(parquetfs, file, name):
    footer = pq.read_metadata(file)
    chunks = [footer.row_group(group).column(leaf) for group in range(GROUPS) for leaf in range(footer.num_columns)]
    own = sum(chunk.total_compressed_size for chunk in chunks if chunk.path_in_schema == name)
    report = parquetfs.json(file, f"{name}.meta.json")
    # The margin is for the footer, which is fetched by a guess at its size, and the page index.
    assert own <= report["bytes_read"] <= own + 100_000
    assert report["bytes_total"] == file.stat().st_size


def test_count_needs_no_pages(parquetfs, file, tmp_path):
    whole = file.read_bytes()
    (tmp_path / "t.parquet").write_bytes(whole[:4] + bytes(len(whole) // 2) + whole[4 + len(whole) // 2 :])
    assert parquetfs.lines(tmp_path / "t.parquet", ".meta/count") == [str(ROWS)]
    assert "t.parquet" in parquetfs.error("cat", tmp_path / "t.parquet", "sorted.csv")
