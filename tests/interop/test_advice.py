"""`.meta/advice.txt` has each finding where it applies, and nowhere else."""

import random
import re
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = 120_000
GROUP = 20_000
NOTHING = "nothing to fix\n"
GOOD = {"row_group_size": GROUP, "write_page_index": True, "use_dictionary": False}


@pytest.fixture(scope="module")
def events():
    """In order of day. The other columns overlap, as they must."""
    draw = random.Random(1)
    return pa.table(
        {
            "day": pa.array([row // 1000 for row in range(ROWS)], pa.date32()),
            "amount": [draw.random() for _ in range(ROWS)],
            "token": [draw.getrandbits(60) for _ in range(ROWS)],
        }
    )


@pytest.fixture
def write(tmp_path):
    def write_file(table, name="part-0.parquet", **options):
        path = tmp_path / "table" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(table, path, **{**GOOD, **options})
        return tmp_path / "table"

    return write_file


@pytest.fixture
def advice(parquetfs):
    return lambda source, path="": parquetfs.cat(source, f"{path}/.meta/advice.txt").decode()


def commands(text):
    """The words of each command, as a shell reads them."""
    lines = re.findall(r"^ +parquetfs (write .*)$", text, re.MULTILINE)
    runs = [subprocess.run(["bash", "-c", f"printf '%s\\0' {line}"], capture_output=True, check=True) for line in lines]
    return [run.stdout.decode().split("\0")[:-1] for run in runs]


def only_fix(text, title):
    """The options of the command of the only finding, which must have that in its title."""
    (found,) = re.findall(r"^\d+\. (.*)$", text, re.MULTILINE)
    assert title in found
    (words,) = commands(text.partition("All in one")[0])
    return dict(zip(words[3::2], words[4::2], strict=True))


def bloom(column, values):
    return {"bloom_filter_options": {column: {"ndv": values, "fpp": 0.01}}}


def test_a_good_table_has_nothing_to_fix(advice, write, events):
    table = write(events)
    for path in ("", "day=1970-01-05", "day~gt~1970-01-05", "amount~gt~0.01", "amount~ne~0.5", "day=1999-01-01"):
        assert advice(table, path) == NOTHING, path


@pytest.mark.parametrize("rows", [0, 3000])
def test_one_small_file_has_nothing_to_gain(advice, write, events, rows):
    table = write(events.slice(0, rows), row_group_size=20, compression="none", write_statistics=False)
    assert advice(table) == NOTHING


def test_a_table_in_no_order(advice, write, events):
    table = write(events.sort_by("amount").drop_columns("amount").append_column("serial", [range(ROWS)]))
    assert only_fix(advice(table), "ranges of day overlap")["--sort-by"] == "day,serial"
    text = advice(table, "day=1970-01-05")
    assert "6 of 6 row groups" in text
    assert "keeps 1,000 rows" in text


def test_the_filtered_column_matters_and_the_layout_is_kept(advice, write, events):
    for region in ("east", "west"):
        table = write(
            events.sort_by([("day", "descending")]), f"region={region}/part-0.parquet", **bloom("token", GROUP)
        )
    assert advice(table) == NOTHING
    assert only_fix(advice(table, "region=east/amount~gt~0.99"), "ranges of amount overlap") == {
        "--partition-by": "region",
        "--sort-by": "amount,day:desc",
        "--bloom": "token",
        "--row-group-rows": str(GROUP),
    }


def test_small_files(advice, write, events):
    for part in range(20):
        table = write(events.slice(part * 1000, 1000), f"part-{part:02}.parquet")
    assert only_fix(advice(table), "Many small files: 20 of 20") == {"--sort-by": "day"}


def test_too_many_partitions(advice, write, events):
    for shop in range(40):
        table = write(events.slice(0, 10), f"year={2000 + shop % 2}/shop={shop}/part-0.parquet")
    assert only_fix(advice(table), "Too many partitions: 40") == {"--partition-by": "year", "--sort-by": "shop"}
    assert advice(table, "shop=3") == NOTHING


def test_small_row_groups(advice, write, events):
    fix = only_fix(advice(write(events, row_group_size=500)), "too small: 500 rows")
    assert fix == {"--sort-by": "day", "--row-group-rows": "1048576"}


def test_large_row_groups(advice, write):
    table = write(pa.table({"n": pa.arange(0, 2_200_000)}), row_group_size=2_200_000)
    assert only_fix(advice(table), "too large: up to 2,200,000 rows") == {"--row-group-rows": "1048576"}


def test_bloom_filters(advice, write, events):
    keyed = events.rename_columns({"token": "user_id"})
    assert only_fix(advice(write(keyed)), "user_id is a high-cardinality key")["--bloom"] == "user_id"
    assert advice(write(keyed, **bloom("user_id", GROUP))) == NOTHING
    assert only_fix(advice(write(keyed, **bloom("user_id", 100))), "too full to help")["--bloom"] == "user_id"
    lookup = f"token={events['token'][0]}"
    assert "token is a high-cardinality key" in advice(write(events), lookup)
    assert "Bloom" not in advice(write(events), "token~lt~5000000000000000")
    assert advice(write(events, **bloom("token", GROUP)), lookup) == NOTHING
    everywhere = ",".join(str(events["token"][row]) for row in range(0, ROWS, GROUP))
    assert advice(write(events, **bloom("token", GROUP)), f"token~in~{everywhere}") == NOTHING


def test_oversized_bloom_filters(advice, write, events):
    # pyarrow shrinks a filter to fit its values, so it takes a needlessly low rate to make a large one.
    text = advice(write(events, bloom_filter_options={"token": {"ndv": GROUP, "fpp": 1e-9}}))
    assert only_fix(text, "on token are far too large")["--bloom"] == "token"
    assert "32.0 KiB each would do" in text


def test_no_statistics(advice, write, events):
    table = write(events, write_statistics=["day", "amount"])
    only_fix(advice(table), "No usable min/max statistics on token")
    assert advice(table, "day~gt~1970-01-05") == NOTHING


def test_no_page_index(advice, write, events):
    assert advice(write(events, write_page_index=False)) == NOTHING, "a chunk of one page needs none"
    only_fix(advice(write(events, write_page_index=False, data_page_size=8192)), "No page index")


def test_int96(advice, write, events):
    timed = events.set_column(2, "at", events["token"].cast(pa.timestamp("ns")))
    assert advice(write(timed)) == NOTHING
    only_fix(advice(write(timed, use_deprecated_int96_timestamps=True)), "at is INT96")


def test_dictionary_fallback_counts_only_where_values_repeat(advice, write, events):
    options = {"use_dictionary": True, "dictionary_pagesize_limit": 64_000, "row_group_size": ROWS}
    assert advice(write(events, **options)) == NOTHING
    repeating = pa.table({"word": events["token"].take([row // 4 for row in range(ROWS)])})
    fix = only_fix(advice(write(repeating, **options)), "Dictionary fallback on word")
    assert int(fix["--row-group-rows"]) / 4 * 8 < 64_000


def test_no_compression(advice, write, events):
    assert only_fix(advice(write(events, compression="none")), "No compression")["--compression"] == "zstd"


def test_schemas_that_differ(advice, write):
    write(pa.table({"same": [1], "grown": pa.array([1], pa.int32()), "clash": [1]}))
    text = advice(write(pa.table({"same": [1], "grown": [1], "clash": ["a"], "new": [1]}), "part-1.parquet"))
    only_fix(text, "Schemas differ between files, in 3 columns")
    assert "grown: bigint in 1 file, int in 1 file.\n" in text
    assert "new: bigint in 1 file, missing from 1.\n" in text
    assert "clash: bigint in 1 file, string in 1 file. No type holds" in text


def test_the_largest_gain_is_first(advice, write, events):
    text = advice(write(events, compression="none", write_page_index=False, data_page_size=8192))
    assert re.findall(r"^\d\. No (\w+)", text, re.MULTILINE) == ["compression", "page"]


def test_names_stay_text_in_commands(advice, write, events):
    name = "it's $(echo x)\n.parquet"
    folder = write(events.rename_columns({"day": "a,b:`c`"}), name, compression="none")
    write(events, "other.parquet")
    (words,) = commands(advice(folder / name))
    assert words[1:5] == [str(folder / name), f"{folder}/it's $(echo x)\n-fixed", "--sort-by", "a%2Cb%3A`c`"]


def test_the_source_is_what_was_mounted(advice, write, events):
    for part in range(2):
        folder = write(events, f"part-{part}.parquet", compression="none")
    assert commands(advice(folder))[0][1] == str(folder)
    assert commands(advice(folder / "part-1.parquet"))[0][1] == str(folder / "part-1.parquet")


def test_a_damaged_file_is_not_called_fine(advice, write, events):
    table = write(events)
    (table / "part-1.parquet").write_bytes(b"PAR1 cut short")
    assert "1 file that cannot be read" in advice(table)
