"""A path lists only its partitions, and answers as it would over the whole table, which `--no-skipping` lists."""

import os
import random

import pytest
import test_delta_logs as delta
from mounts import opened, outcome, read_to_end, shell
from parquet_by_hand import write_parquet

NULL = "__HIVE_DEFAULT_PARTITION__"
# In each, the values that a path does not name decide how the others print or compare.
VALUES = [
    ["1", "2", "10"],
    ["1", "01", "2", "10"],
    ["9", "10", "x"],
    ["1", "2.5", "10", "NULL"],
    ["1", "2", "10", NULL, ""],
    ["1", "2", "1e3", "99999999999999999999"],
    ["2026-05-01", "2026-05-02", "2026-5-3"],
    ["2026-05-01", "2026-05-01 10%3A00%3A00", "2026-05-02"],
    ["2026-05-01-09", "2026-05-01-10", "2026-05-01"],
    ["a", "A", "a%2Fb", "a~gt~1", "é"],
]
VIEWS = ["id.csv", "id,{}.csv", "{},id.jsonl", "id,{}.parquet", "{}.arrow", "@all.jsonl", "n.csv", "late.csv", "no.csv"]
VIEWS += ["@count.csv", "n~sum,{}~max.jsonl", "@by~{}/{},@count.jsonl", "@sort~{}~desc/id.csv", "@file,id.csv"]
VIEWS += [".meta/count", ".meta/values/{}.csv", ".meta/summary/{}.csv", "part-0.parquet/id.csv", "_SUCCESS", "", ""]
VIEWS += ["{},id.table", "{}.md", "@excel/{}.csv"]
STEPS = ["@head~2", "@tail~1", "@sample~2", "@shard~1~2", "id~gt~3", "late~null", "@unique~{}", "{}~null", "{}~notnull"]


def make_table(folder, draw):
    """Returns the values of each key. Some folders have no data, and some files have a column more, or a wider one."""
    keys = {key: draw.choice(VALUES) for key in ["k", "j", "i"][: draw.randint(1, 3)]}
    leaves = [folder]
    for key, values in keys.items():
        leaves = [leaf / f"{key}={value}" for leaf in leaves for value in draw.sample(values, draw.randint(2, 3))]
    for number, leaf in enumerate(leaves):
        leaf.mkdir(parents=True)
        if draw.random() < 0.2:
            (leaf / "_SUCCESS").touch()
        if number == 0 or draw.random() < 0.8:
            columns = {"id": [number], "n": [draw.choice([1, 2, 3, 2.5])]} | draw.choice([{}, {}, {"late": [1]}])
            write_parquet(leaf / "part-0.parquet", columns)
    return keys


def make_step(keys, draw):
    key = draw.choice(list(keys))
    one, other = (draw.choice(keys[key] if draw.random() < 0.85 else draw.choice(VALUES)) for _ in range(2))
    name = key.upper() if draw.random() < 0.05 else key
    filters = [f"{name}~{operator}~{one}" for operator in ("eq", "ne", "gt", "le", "prefix", "notprefix")]
    filters += [f"{name}~{operator}~{one},{other}" for operator in ("in", "notin", "between")]
    filters += [f"{name}={one}~or~{draw.choice(list(keys))}={other}", f"{name}~year~gt~2000"]
    return draw.choice([f"{name}={one}", f"{name}={one}", draw.choice(filters), draw.choice(STEPS).format(key)])


def make_path(keys, draw):
    view = draw.choice(VIEWS).replace("{}", draw.choice(list(keys)))
    return "/".join([make_step(keys, draw) for _ in range(draw.randint(1, 3))] + [view])


def read(folder, path):
    if path.endswith("/"):
        return sorted(os.listdir(folder / path))
    with opened(folder / path) as file:
        return read_to_end(file)


@pytest.mark.parametrize("seed", range(12))
def test_other_partitions_change_no_row_type_or_error(parquetfs, mount, tmp_path, seed):
    draw, table = random.Random(seed), tmp_path / "table"
    keys = make_table(table, draw)
    narrow, whole = mount(table), mount(table, "--no-skipping")
    answers = 0
    for number in range(150):
        path = make_path(keys, draw)
        expected = outcome(lambda path=path: read(whole, path))
        assert outcome(lambda path=path: read(narrow, path)) == expected, path
        answers += isinstance(expected, bytes)
        if number % 5 == 0 and not path.endswith("/"):
            done = parquetfs.run("cat", table, path)
            assert done.stdout == expected if isinstance(expected, bytes) else done.returncode == 1, path
    assert answers > 20


def test_a_glob_of_folders_opens_no_data_file(mount, tmp_path):
    table, days = delta.Table(tmp_path / "table"), [f"2000-01-0{n}" for n in (1, 2, 3)]
    # The log names files that are not there.
    adds = [
        {"add": {"path": f"day={day}/{n}.parquet", "size": 100, "modificationTime": 1, "partitionValues": {"day": day}}}
        for day in days
        for n in range(100)
    ]
    table.commit(delta.protocol(), delta.metadata({"id": "long", "day": "date"}, partitions=["day"]), *adds)
    folder = mount(table)
    assert shell('cd "$1" && echo */', folder).split() == [f"day={day}/".encode() for day in days]
    assert (folder / ".meta/errors.log").read_text() == ""
