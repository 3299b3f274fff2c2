"""Which manifests a filter needs, and that leaving out the others changes no row, however the table changes."""

import datetime as dt
import errno
import itertools
import math
import operator
import random
import shutil
from dataclasses import replace

import pytest
from iceberg_by_hand import LOCATION
from iceberg_model import DATA, DAY, EPOCH, HOUR, IDS, POSITIONS, ModelTable, is_nan, murmur3
from mount.mounts import outcome

VALUES = {
    "n": [None, -11, -10, -1, 0, 3, 9, 10, 2**31 - 1],
    "s": [None, "a", "ab", "abc", "abz", "ac", "b", "ééé"],
    "x": [None, math.nan, -math.inf, -1.5, 0.0, 2.5],
    "d": [None, -366, -1, 0, 30, 31, 19_782, 20_089],
    "ts": [None, -400 * DAY, -HOUR - 1, -1, 0, HOUR - 1, HOUR, 19_783 * DAY - 1, 19_783 * DAY],
}
FIELDS = [(transform, name) for transform in ("identity", "void") for name in VALUES]
FIELDS += [("bucket[5]", name) for name in ("n", "s", "d", "ts")] + [("truncate[10]", "n"), ("truncate[2]", "s")]
FIELDS += [(unit, name) for unit in ("year", "month", "day") for name in ("d", "ts")] + [("hour", "ts")]
PREFIXES = ["prefix", "notprefix"]
ORDERS = {name: getattr(operator, name) for name in ("lt", "le", "gt", "ge")}


def spelled(name, value):
    if name == "d":
        return str(EPOCH.date() + dt.timedelta(value))
    return (EPOCH + dt.timedelta(microseconds=value)).isoformat() if name == "ts" else str(value).replace("nan", "NaN")


def any_condition(chance, name):
    """Its text, and a test of a row."""
    op = chance.choice(["eq", "eq", "ne", "in", "notin", "null", "notnull", *ORDERS, *PREFIXES * (name == "s")])
    choices = [value for value in VALUES[name][1:] if not (op in ORDERS and is_nan(value))]
    values = [] if op.endswith("null") else chance.sample(choices, 2 if op.endswith("in") else 1)

    def holds(row):
        value = row[name]
        if value is None or op.endswith("null"):
            return (value is None) == (op == "null")
        if op in PREFIXES:
            return value.startswith(values[0]) == (op == "prefix")
        if op in ORDERS:
            return ORDERS[op](value, values[0])
        return any(value == one or (is_nan(value) and is_nan(one)) for one in values) == (op in ("eq", "in"))

    return f"{name}~{op}~{','.join(spelled(name, value) for value in values)}".rstrip("~"), holds


def any_filters(chance, table):
    """One or two steps, mostly on columns that the table has been partitioned by."""
    names = [name for spec in table.specs for _, name in spec] * 3 + list(VALUES)
    steps = [
        [any_condition(chance, chance.choice(names)) for _ in range(chance.choice([1, 1, 2]))]
        for _ in range(chance.choice([1, 1, 2]))
    ]
    path = "/".join("~or~".join(text for text, _ in step) for step in steps)
    return path, lambda row: all(any(holds(row) for _, holds in step) for step in steps)


class History:
    """Does to a table what its writers and its keepers might."""

    def __init__(self, folder, seed, first_field):
        self.folder, self.chance, self.ids = folder, random.Random(seed), itertools.count()
        self.create(first_field)

    def create(self, *spec):
        shutil.rmtree(self.folder, ignore_errors=True)
        self.table = ModelTable(self.folder, *spec)
        for _ in range(3):
            self.append()
        self.table.commit()

    def append(self):
        # Neighbouring values, so that summaries are narrow.
        near = {name: (values * 2)[self.chance.randrange(len(values)) :][:2] for name, values in VALUES.items()}
        rows = [{"id": next(self.ids)} | {name: self.chance.choice(near[name]) for name in near} for _ in range(6)]
        self.table.append(rows)

    def delete(self):
        chance, table = self.chance, self.table
        target = chance.choice(table.files(DATA))
        kind, position = chance.randrange(4), chance.randrange(len(target.rows))
        if kind == 0:
            names = sorted(chance.sample(sorted(target.rows[0]), chance.choice([1, 2])), key=IDS.get)
            table.delete_equal(target, [{name: target.rows[position][name] for name in names}])
        elif kind == 1:
            table.delete_by_vector(target, position)
        elif kind == 2:
            table.delete_positions([target], position, referenced_data_file=target.path)
        else:
            table.delete_positions([file for file in table.files(DATA) if file.place == target.place], 0)

    def step(self):
        chance, table = self.chance, self.table
        table.has_metrics = chance.random() < 0.5
        kind = chance.choice(["append"] * 2 + ["delete"] * 3 + ["upsert", "spec", "promote", "remove", "merge", "undo"])
        if kind == "undo":
            table.make_current(chance.choice(list(table.versions)))
            return
        if kind == "spec":
            table.specs.append(chance.sample(FIELDS, chance.randrange(3)))
        elif kind == "promote":
            table.types["n"] = "long"
            table.add_schema()
        elif kind == "remove":
            table.remove([chance.choice(table.files(DATA))])
        elif kind == "merge":
            table.merge_manifests()
        if kind not in ("delete", "merge"):
            self.append()
        if kind in ("delete", "upsert"):
            self.delete()
        table.commit()
        if kind == "merge":
            table.expire()


def test_the_models_hash_is_that_of_the_specification():
    assert [murmur3(b"iceberg"), murmur3((34).to_bytes(8, "little"))] == [1210000089, 2017239379]


@pytest.mark.parametrize("seed", range(3))
def test_filters_give_the_models_rows_while_the_table_changes(parquetfs, mount, tmp_path, seed):
    first_fields = [field for field in FIELDS if field[0] != "void"][seed::3]
    history = History(tmp_path / "table", seed, ("void", "n"))
    following = mount(history.folder, "--refresh", "0")
    plain = mount(history.folder, "--refresh", "0", "--no-skipping")
    found = 0
    for first_field in first_fields:
        history.create(first_field)
        for _ in range(8):
            history.step()
            table = history.table
            for version in [None, None, None, history.chance.choice(list(table.versions))]:
                filters, holds = any_filters(history.chance, table)
                path = f"@version~{version}/{filters}/id.txt" if version else f"{filters}/id.txt"
                expected = [row["id"] for row in table.versions[version or table.current][1] if holds(row)]
                text = (following / path).read_text()
                assert sorted(map(int, text.split())) == sorted(expected), (table.specs, path)
                assert text == (plain / path).read_text(), (table.specs, path)
                found += len(expected)
            assert parquetfs.cat(history.folder, path).decode() == text
            assert int((following / ".meta/count").read_text()) == len(table.versions[table.current][1])
    assert found > 500


def row(number, **values):
    return dict.fromkeys(VALUES) | {"id": number} | values


@pytest.mark.parametrize(
    ("field", "values", "step"),
    [
        (("identity", "s"), ["a", "b", "c"], "s=b"),
        (("identity", "s"), ["a", None, "b"], "s~null"),
        (("identity", "x"), [0.0, math.nan, 2.5], "x=NaN"),
        (("bucket[5]", "n"), [1, 34, 2], "n~in~34"),
        (("truncate[10]", "n"), [-1, 9, 10], "n~between~0,9"),
        (("truncate[2]", "s"), ["aaz", "abz", "ad"], "s~prefix~abz"),
        (("year", "d"), [0, 400, 800], "d=1971-02-05"),
        (("month", "ts"), [0, 40 * DAY, 70 * DAY], "ts~between~1970-02-01,1970-02-28"),
        (("day", "ts"), [DAY, 2 * DAY, 3 * DAY], "ts=1970-01-03"),
        (("hour", "ts"), [HOUR, 2 * HOUR, 3 * HOUR], "ts=1970-01-01T02:00:00"),
    ],
)
def test_the_manifests_of_other_partitions_are_not_opened(parquetfs, tmp_path, field, values, step):
    table, manifests = ModelTable(tmp_path, field), []
    for number, value in enumerate(values):
        data = table.append([row(10 * number + i, **{field[1]: value}) for i in range(3)])
        table.commit()
        file = table.files(DATA)[-1]
        manifests.append([data, table.delete_positions([file], 0), table.delete_equal(file, [{"id": 10 * number + 1}])])
    table.commit()
    for name in manifests[0] + manifests[2]:
        (tmp_path / name).unlink()
    assert parquetfs.lines(tmp_path, f"{step}/id.txt") == ["12"]
    assert parquetfs.lines(tmp_path, f"@version~2/{step}/id.txt") == ["10", "11", "12"]
    assert manifests[0][0] in parquetfs.error("cat", tmp_path, f"{step}/id.txt", "--no-skipping", "--threads", "1")


def test_deletes_of_another_spec_are_read_whatever_their_partition(parquetfs, tmp_path):
    table = ModelTable(tmp_path)
    table.append([row(0, n=1)])
    table.specs.append([("identity", "n")])
    table.append([row(number, n=2) for number in (1, 2, 3)])
    table.specs.append([("identity", "n")])
    table.append([row(4, n=9)])
    table.commit()
    unpartitioned, wanted, other = table.files(DATA)
    table.delete_equal(unpartitioned, [{"id": 1}])
    rows = [{"file_path": wanted.path, "pos": 1}]
    table.add_manifest([table.file(POSITIONS, other.spec, other.partition, rows, referenced_data_file=wanted.path)])
    table.commit()
    assert parquetfs.lines(tmp_path, "n=2/id.txt") == ["3"]


def test_a_mount_reads_each_manifest_once(mount, tmp_path):
    table = ModelTable(tmp_path, ("identity", "n"))
    table.append([row(0, n=0)])
    table.commit()
    folder = mount(tmp_path, "--refresh", "0")
    for count in range(1, 5):
        assert sorted(map(int, (folder / "id.txt").read_text().split())) == list(range(count))
        assert (folder / "n=0/id.txt").read_text() == "0\n"
        for file in tmp_path.glob("metadata/*.avro"):
            file.unlink()
        table.append([row(count, n=count)])
        table.commit()


def test_a_mount_merges_commits_into_a_large_table_in_order_of_name(mount, tmp_path):
    """Past a few thousand files, a version takes its order from the one before."""
    table, chance = ModelTable(tmp_path), random.Random(0)
    table.has_metrics = False
    model = table.file(DATA, 0, [], [row(0)])
    linked = tmp_path / model.path.rpartition("/")[2]

    def add_files(count):
        names = [f"{chance.getrandbits(64):x}" for _ in range(count)]
        files = [replace(model, entry=model.entry | {"file_path": f"{LOCATION}/{name}"}) for name in names]
        for name in names:
            (tmp_path / name).hardlink_to(linked)
        table.add_manifest(files)

    add_files(4200)
    table.commit()
    folder = mount(tmp_path, "--refresh", "0")
    for change in [lambda: add_files(9), lambda: table.remove(table.files(DATA)[-5:]), lambda: add_files(9), list]:
        expected = sorted(file.path.rpartition("/")[2] for file in table.files(DATA))
        assert (folder / "@file.txt").read_text().split() == expected
        change()
        table.commit()
    assert len((folder / "@version~2/@file.txt").read_text().split()) == 4209


def test_a_mount_moves_on_when_manifests_that_it_has_yet_to_read_are_expired(mount, tmp_path):
    table = ModelTable(tmp_path, ("identity", "n"))
    for number in range(3):
        table.append([row(number, n=number)])
    table.commit()
    folder = mount(tmp_path, "--refresh", "1000")

    def rewrite():
        table.merge_manifests()
        table.commit()
        table.expire()

    for number in range(2):
        assert (folder / f"n={number}/id.txt").read_text() == f"{number}\n"
        rewrite()
    # Metrics are read once the view is open, which is too late to change its version.
    assert outcome((folder / "id=2/id.txt").read_text) == errno.ESTALE
    assert (folder / "id=2/id.txt").read_text() == "2\n"
