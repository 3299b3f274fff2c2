"""The command that `advice.txt` prints under a finding removes that finding, and the last removes them all."""

import os
import random
import subprocess
from datetime import date, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def events(rows):
    noise = random.Random(7)
    return pa.table(
        {
            "event_id": range(rows),
            "event_date": [date(2026, 1, 1) + timedelta(noise.randrange(365)) for _ in range(rows)],
            "country": noise.choices(["IE", "GB", "FR", "US"], k=rows),
            "user_id": [f"u-{noise.randrange(rows)}" for _ in range(rows)],
        }
    )


def findings(parquetfs, table, steps):
    """The command under each title."""
    blocks = parquetfs.cat(table, f"{steps}.meta/advice.txt").decode().strip().split("\n\n")[1:]
    return {block.split("\n")[0]: block.split("\n")[-1].strip() for block in blocks}


def run_in_shell(parquetfs, command, folder):
    path = f"{parquetfs.path.parent}:{os.environ['PATH']}"
    subprocess.run(["bash", "-c", command], cwd=folder, env={**os.environ, "PATH": path}, check=True)


def assert_advice_works(parquetfs, table, steps, words):
    (command,) = (command for title, command in findings(parquetfs, table, steps).items() if words in title)
    run_in_shell(parquetfs, command, table.parent)
    fixed = table.with_name(f"{table.stem}-fixed")
    assert not [title for title in findings(parquetfs, fixed, steps) if words in title]
    assert sorted(parquetfs.lines(fixed, "@all.csv")) == sorted(parquetfs.lines(table, "@all.csv"))


def test_overlapping_ranges(parquetfs, tmp_path):
    table = events(120_000).rename_columns({"event_date": "day, it's:desc"})
    pq.write_table(table, tmp_path / "my events.parquet", row_group_size=10_000)
    assert_advice_works(parquetfs, tmp_path / "my events.parquet", "day%2C it's:desc=2026-10-01/", "overlap")


def test_small_files(parquetfs, tmp_path):
    (folder := tmp_path / "small").mkdir()
    table = events(3_000)
    for number in range(300):
        pq.write_table(table.slice(number * 10, 10), folder / f"part-{number:05}.parquet")
    assert_advice_works(parquetfs, folder, "", "small")


def test_sorting_and_bloom_filters_leave_few_row_groups(parquetfs, tmp_path):
    table = events(100_000)
    pq.write_table(table, tmp_path / "events.parquet")
    options = ["--sort-by", "event_date,country", "--bloom", "user_id", "--row-group-rows", 2_000]
    parquetfs.output("write", tmp_path / "events.parquet", tmp_path / "sorted", *options)
    for steps in ("event_date=2026-10-01/country=IE", f"user_id={table['user_id'][0]}"):
        report = parquetfs.json(tmp_path / "sorted", f"{steps}/@all.meta.json")
        assert report["rows"] > 0
        assert report["row_groups"]["total"] == 50
        assert report["row_groups"]["read"] <= 4


def follow_advice(parquetfs, table, steps=""):
    """Runs the last line. Returns the advice, and the table that it made."""
    advice = parquetfs.cat(table, f"{steps}.meta/advice.txt").decode()
    run_in_shell(parquetfs, advice.splitlines()[-1], table.parent)
    return advice, table.with_name(f"{table.stem}-fixed")


def assert_one_command_is_enough(parquetfs, table, steps=""):
    advice, fixed = follow_advice(parquetfs, table, steps)
    assert parquetfs.lines(fixed, f"{steps}.meta/advice.txt") == ["nothing to fix"], advice
    rows = "event_id,event_date,country,user_id.csv"
    assert sorted(parquetfs.lines(fixed, rows)) == sorted(parquetfs.lines(table, rows))
    return advice


def test_the_last_command_fixes_every_finding(parquetfs, tmp_path):
    pq.write_table(events(120_000), tmp_path / "t.parquet", row_group_size=20_000, compression="none")
    advice = assert_one_command_is_enough(parquetfs, tmp_path / "t.parquet")
    assert "\n3. " in advice
    assert "event_id loses its order" in advice
    assert "Cannot be combined" not in advice


def test_the_last_command_merges_partitions_and_row_groups(parquetfs, tmp_path):
    table = events(40_000).append_column("shop", [[row % 40 for row in range(40_000)]])
    pq.write_to_dataset(table, tmp_path / "t", partition_cols=["shop"], row_group_size=200, compression="none")
    advice = assert_one_command_is_enough(parquetfs, tmp_path / "t")
    assert "Too many partitions" in advice
    assert "Row groups are too small" in advice


def test_two_orders_cannot_be_combined(parquetfs, tmp_path):
    pq.write_table(events(120_000), tmp_path / "t.parquet", row_group_size=10_000)
    advice = assert_one_command_is_enough(parquetfs, tmp_path / "t.parquet", "event_date=2026-10-01/country=IE/")
    assert "country will be sorted only within each value of event_date" in advice


def test_a_bloom_filter_leaves_the_order_to_another_column(parquetfs, tmp_path):
    pq.write_table(table := events(120_000), tmp_path / "t.parquet", row_group_size=10_000)
    steps = f"event_date~lt~2026-03-01/user_id~in~{','.join(table['user_id'][:40].to_pylist())}/"
    advice, _ = follow_advice(parquetfs, tmp_path / "t.parquet", steps)
    assert "--sort-by event_date,user_id,event_id --bloom user_id" in advice.splitlines()[-1]
    assert "Cannot be combined" not in advice


def test_types_that_clash_are_kept_as_text(parquetfs, tmp_path):
    (table := tmp_path / "t").mkdir()
    for number, value in enumerate([7, "a"]):
        pq.write_table(pa.table({"id": [number], "it's": [value]}), table / f"part-{number}.parquet")
    _, fixed = follow_advice(parquetfs, table)
    assert pq.read_table(fixed).to_pydict() == {"id": [0, 1], "it's": ["7", "a"]}
    assert parquetfs.lines(fixed, ".meta/advice.txt") == ["nothing to fix"]


def test_a_clash_outside_the_filtered_files_is_kept_as_text(parquetfs, tmp_path):
    for key, value in enumerate([7, True]):
        (folder := tmp_path / "t" / f"k={key}").mkdir(parents=True)
        pq.write_table(events(20_000).append_column("v", [[value] * 20_000]), folder / "a.parquet", row_group_size=100)
    _, fixed = follow_advice(parquetfs, tmp_path / "t", "k=0/")
    assert pq.read_table(fixed)["v"].to_pylist() == ["7"] * 20_000 + ["true"] * 20_000


@pytest.mark.parametrize(
    "file, source",
    [
        ("a.parquet", "."),
        ("a.parquet", "*.parquet"),
        ("part-0.parquet", "part-0.parquet"),
        ("k=1/a.parquet", "."),
        ("k=1/j=2/a.parquet", "k=1/j=2"),
        ("k=1/a.parquet", "k=1/a.parquet"),
    ],
)
def test_the_copy_goes_beside_the_table(parquetfs, tmp_path, file, source):
    (path := tmp_path / "t" / file).parent.mkdir(parents=True)
    pq.write_table(events(20_000), path, row_group_size=100)
    run_in_shell(parquetfs, f"parquetfs cat '{source}' .meta/advice.txt | tail -n 1 | bash", tmp_path / "t")
    assert pq.read_table(tmp_path / "t").num_rows == pq.read_table(tmp_path / "t-fixed").num_rows == 20_000


def test_the_copy_of_a_table_in_a_read_only_place_goes_home(parquetfs, mount, tmp_path):
    pq.write_table(events(100), tmp_path / "t.parquet")
    folder = mount(tmp_path / "t.parquet") / "@head~10"
    advice = parquetfs.output("cat", folder / "country.parquet", folder / "user_id.parquet", ".meta/advice.txt")
    assert b" ~/'@head~10-fixed'" in advice.splitlines()[-1]


def test_sorting_is_not_promised_to_gather_rows_of_several_partitions(parquetfs, tmp_path):
    table = events(120_000)
    for rows in (5_000, 20_000):
        for shop in range(6):
            (folder := tmp_path / str(rows) / f"shop={shop}").mkdir(parents=True)
            pq.write_table(table.slice(shop * 20_000, 20_000), folder / "a.parquet", row_group_size=rows)
    steps = "event_date=2026-10-01/.meta/advice.txt"
    assert b"would fit in 6 row groups" in parquetfs.cat(tmp_path / "5000", steps)
    assert b"would fit" not in parquetfs.cat(tmp_path / "20000", steps)
