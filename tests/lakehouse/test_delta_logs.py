"""Delta logs made by hand, for what deltalake does not write."""

import datetime as dt
import json
import os
import zlib
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from iceberg_by_hand import parquet_file
from mount.mounts import wait_until

LONG_ID = {"id": "long"}


def struct(columns, metadata=None):
    fields = [
        {"name": name, "type": kind, "nullable": True, "metadata": (metadata or {}).get(name, {})}
        for name, kind in columns.items()
    ]
    return {"type": "struct", "fields": fields}


def array(element):
    return {"type": "array", "elementType": element, "containsNull": True}


def protocol(*features, version=3):
    return {"protocol": {"minReaderVersion": version, "minWriterVersion": 7, "readerFeatures": list(features)}}


def metadata(columns, field_metadata=None, partitions=(), mapping="none", provider="parquet"):
    return {
        "metaData": {
            "id": "t",
            "format": {"provider": provider},
            "schemaString": json.dumps(struct(columns, field_metadata)),
            "partitionColumns": list(partitions),
            "configuration": {"delta.columnMapping.mode": mapping},
        }
    }


def remove(path):
    return {"remove": {"path": path, "dataChange": True}}


class Table:
    def __init__(self, folder):
        self.folder = folder
        self.log = folder / "_delta_log"
        self.log.mkdir(parents=True)
        self.next_version = 0

    def __str__(self):
        return str(self.folder)

    def add(self, name, rows, int96=False, **members):
        """Writes a data file, and returns its action."""
        pq.write_table(pa.table(rows), self.folder / name, use_deprecated_int96_timestamps=int96)
        return self.action_for(name, **members)

    def action_for(self, name, **members):
        return {"add": {"path": name, "size": (self.folder / name).stat().st_size, "modificationTime": 1, **members}}

    def commit_file(self, version):
        return self.log / f"{version:020}.json"

    def commit(self, *actions):
        draft = self.log / ".draft"
        draft.write_text("".join(json.dumps(action) + "\n" for action in actions))
        draft.rename(self.commit_file(self.next_version))
        self.next_version += 1

    def append(self, count):
        """Each commit adds the row that has its version as id. Returns the actions."""
        start = [protocol("v2Checkpoint"), metadata(LONG_ID)]
        adds = []
        for version in range(self.next_version, self.next_version + count):
            adds.append(self.add(f"{version}.parquet", {"id": [version]}))
            self.commit(*(start if version == 0 else []), adds[-1])
        return start + adds

    def checkpoint(self, version, ending, actions):
        path = self.log / f"{version:020}.checkpoint.{ending}"
        pq.write_table(pa.Table.from_struct_array(pa.array(map(for_checkpoint, actions))), path)
        return path


def for_checkpoint(action):
    """Less the settings, which pyarrow would store as a struct."""
    return {kind: {key: body[key] for key in body if key != "configuration"} for kind, body in action.items()}


@pytest.fixture
def table(tmp_path):
    return Table(tmp_path / "table")


@pytest.fixture
def ids(parquetfs, table):
    return lambda steps="": sorted(int(line) for line in parquetfs.lines(table, f"{steps}id.csv")[1:])


def test_checkpoint_with_a_part_missing(parquetfs, table, ids):
    actions = table.append(5)
    older = table.checkpoint(1, "parquet", actions[:4])
    table.checkpoint(3, "0000000001.0000000002.parquet", actions[:3])
    second = table.checkpoint(3, "0000000002.0000000002.parquet", actions[3:6])
    table.commit_file(0).unlink()
    second.unlink()
    assert ids() == [0, 1, 2, 3, 4]
    older.unlink()
    assert "only 1 of its 2 parts" in parquetfs.error("cat", table, "id.csv")
    table.checkpoint(3, "0000000002.0000000002.parquet", actions[3:6])
    assert ids() == [0, 1, 2, 3, 4]


def test_damaged_checkpoint_gives_way_to_the_commits(parquetfs, table, ids):
    checkpoint = table.checkpoint(2, "parquet", table.append(3))
    checkpoint.write_bytes(checkpoint.read_bytes()[:-20])
    assert ids() == [0, 1, 2]
    table.commit_file(0).unlink()
    assert checkpoint.name in parquetfs.error("cat", table, "id.csv")


def test_checkpoint_with_a_sidecar_missing(parquetfs, table):
    start = table.append(1)[:2]
    table.checkpoint(0, "parquet", [*start, {"sidecar": {"path": "lost.parquet", "sizeInBytes": 100}}])
    table.commit_file(0).unlink()
    assert "_sidecars/lost.parquet" in parquetfs.error("cat", table, "id.csv")


@pytest.mark.parametrize("hint", ['{"version":1,"size":4}', '{"version":99,"size":4}', '{"vers'])
def test_stale_last_checkpoint(parquetfs, table, ids, hint):
    table.checkpoint(3, "parquet", table.append(5)[:6])
    (table.log / "_last_checkpoint").write_text(hint)
    for version in range(4):
        table.commit_file(version).unlink()
    assert ids() == [0, 1, 2, 3, 4]
    assert ids("@version~3/") == [0, 1, 2, 3]
    assert "cleaned up; the oldest version is 3" in parquetfs.error("cat", table, "@version~2/id.csv")


@pytest.mark.parametrize(("lines", "files"), [(1, 3), (2, 4)])
def test_a_checksum_shows_a_commit_that_is_cut_between_lines(parquetfs, table, ids, lines, files):
    table.append(2)
    adds = [table.add(f"{number}.parquet", {"id": [number]}) for number in (2, 3)]
    table.commit(*adds, remove("0.parquet"), remove("1.parquet"))
    checksum = table.commit_file(2).with_suffix(".crc")
    checksum.write_text(json.dumps({"numFiles": 2, "tableSizeBytes": sum(add["add"]["size"] for add in adds)}))
    assert ids() == [2, 3]
    table.commit_file(2).write_text("".join(table.commit_file(2).read_text().splitlines(keepends=True)[:lines]))
    assert f"{files} files, but {checksum.name} says 2" in parquetfs.error("cat", table, ".meta/count")
    assert parquetfs.json(table, ".meta/count", "--ignore-corrupt-files") == files
    assert ids("@version~1/") == [0, 1]


@pytest.mark.parametrize("text", ["", '{"numFiles":', "{}", "[]", '{"numFiles":1,"tableSizeBytes":1}'])
def test_a_checksum_that_shows_no_lost_file_is_borne(table, ids, text):
    table.append(1)
    table.commit_file(0).with_suffix(".crc").write_text(text)
    assert ids() == [0]


def test_a_checksum_that_lists_only_absent_files_is_another_tables(parquetfs, table, ids):
    table.append(1)
    files = [{"path": "a"}, {"path": "b"}]
    table.commit_file(0).with_suffix(".crc").write_text(json.dumps({"numFiles": 2, "allFiles": files}))
    assert ids() == [0]
    table.add("b", {"id": [1]})
    assert "cut short" in parquetfs.error("cat", table, "id.csv")


def test_a_json_checkpoint_that_is_cut_between_lines(parquetfs, table, ids):
    checkpoint = table.log / f"{2:020}.checkpoint.80a083e8-7026-4e79-81be-64bd76c43a11.json"
    checkpoint.write_text("".join(json.dumps(action) + "\n" for action in table.append(3)[:-1]))
    (table.log / "_last_checkpoint").write_text('{"version":2,"size":5,"numOfAddFiles":3}')
    assert ids() == [0, 1, 2]
    table.commit_file(0).unlink()
    assert "2 of the 3 files in _last_checkpoint" in parquetfs.error("cat", table, "id.csv")


def test_asof_goes_by_rising_mtimes(parquetfs, table, ids):
    table.append(4)
    for version, second in enumerate([10, 30, 20, 40]):
        os.utime(table.commit_file(version), (second, second))
    for second, rows in [("10", 1), ("29.999", 1), ("30", 2), ("30.001", 3), ("40", 4), ("59", 4)]:
        assert len(ids(f"@asof~1970-01-01T00:00:{second}Z/")) == rows, second
    assert "00:00:10" in parquetfs.error("cat", table, "@asof~1970-01-01T00:00:09Z/id.csv")


def test_asof_prefers_in_commit_timestamps(parquetfs, table, ids):
    table.append(2)
    for version in range(2, 6):
        info = {"commitInfo": {"inCommitTimestamp": version * 10_000, "timestamp": 1}}
        table.commit(info, table.add(f"{version}.parquet", {"id": [version]}))
    # The other commits keep today's mtime, as after a copy.
    os.utime(table.commit_file(0), (5, 5))
    for second, rows in [("05", 1), ("19", 1), ("20", 3), ("39.999", 4), ("40", 5), ("59", 6)]:
        assert len(ids(f"@asof~1970-01-01T00:00:{second}Z/")) == rows, second
    assert parquetfs.lines(table, ".meta/history.csv")[3].startswith("2,1970-01-01T00:00:20.000Z,")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"txn":{}}\n{"add":{"path":"a', "line 2: it is not valid JSON"),
        ('{"txn":{}}\0\0\0', "not valid JSON"),
        ("", "empty"),
        ("[1]", "must be a JSON object"),
        ("[" * 100_000, "nested past the limit"),
        ('{"add":{"path":7,"size":1}}', "'path' must be a string"),
        ('{"add":{"path":"a","size":-1}}', "'size' must be"),
        ('{"remove":{}}', "'path' must be a string"),
    ],
    ids=range(8),
)
def test_damaged_commit_fails_and_spares_older_versions(parquetfs, table, ids, text, cause):
    table.append(2)
    table.commit_file(1).write_text(text)
    message = parquetfs.error("cat", table, "id.csv")
    assert cause in message
    assert table.commit_file(1).name in message
    assert ids("@version~0/") == [0]


def vector_add(storage, text):
    descriptor = {"storageType": storage, "pathOrInlineDv": text, "sizeInBytes": 34, "cardinality": 1}
    return {"add": {"path": "x", "size": 1, "deletionVector": descriptor}}


@pytest.mark.parametrize(
    ("action", "named"),
    [
        (protocol(version=4), "reader version 4"),
        (protocol("timestampNtz", "catalogManaged"), "'catalogManaged'"),
        (metadata(LONG_ID, provider="orc"), "'orc'"),
        (metadata(LONG_ID, mapping="position"), "'position'"),
        (metadata(LONG_ID, partitions=["absent"]), "'absent'"),
        (metadata(LONG_ID, {"id": {"delta.typeChanges": [{"fromType": "string", "toType": "long"}]}}), "string to"),
        ({"add": {"path": "elsewhere://store/x", "size": 1}}, "elsewhere://store/x"),
        (vector_add("q", "00000"), "storage type 'q'"),
        (vector_add("i", "0000~"), "Z85"),
        (vector_add("i", "00000"), "has 4 bytes"),
    ],
)
def test_refusals_name_their_cause(parquetfs, table, action, named):
    table.commit(protocol("columnMapping"), metadata(LONG_ID))
    table.commit(action)
    assert named in parquetfs.error("cat", table, ".meta/count")


def test_paths_are_uris_and_may_be_absolute(table, ids, tmp_path):
    source = Table(tmp_path / "the source")
    base = source.folder.as_uri()
    table.commit(
        protocol(),
        metadata(LONG_ID),
        source.add("a", {"id": [1]}, path=f"{base}/a"),
        source.add("b", {"id": [2]}, path=f"{base.replace('file://', 'file:')}/b"),
        table.add("c+%20 d", {"id": [3]}, path="c+%2520%20d"),
        table.add("e=f", {"id": [4]}),
        {"somethingNew": {"path": "a"}},
    )
    assert ids() == [1, 2, 3, 4]
    table.commit(remove(f"{base}/b"), remove("e%3Df"), remove(f"{table.folder.as_uri()}/c+%2520%20d"))
    assert ids() == [1]
    table.commit(table.add("e=f", {"id": [4]}), source.add("a", {"id": [1]}, path=f"{base}/a"))
    assert ids() == [1, 4]


@pytest.mark.parametrize("storage", ["u", "p"])
def test_vector_file_is_found(table, ids, storage):
    row_three = bytes.fromhex("d1d33964 0100000000000000 00000000 3a300000 01000000 00000000 10000000 0300")
    path = table.folder / "ab/deletion_vector_d2c639aa-8816-431a-aaf6-d3fe2512ff61.bin"
    path.parent.mkdir()
    path.write_bytes(b"\1" + len(row_three).to_bytes(4) + row_three + zlib.crc32(row_three).to_bytes(4))
    add = vector_add(storage, "ab^-aqEH.-t@S}K{vb[*k^" if storage == "u" else path.as_uri())
    add["add"] |= table.add("x", {"id": range(5)})["add"]
    add["add"]["deletionVector"]["offset"] = 1
    table.commit(protocol("deletionVectors"), metadata(LONG_ID), table.add("x", {"id": range(5)}))
    table.commit(add, remove("x"))
    assert ids() == [0, 1, 2, 4]


def test_files_read_as_the_tables_types(parquetfs, table):
    kinds = {
        "real": "double",
        "day": "timestamp_ntz",
        "old": "timestamp",
        "items": array(struct({"n": "decimal(12,2)", "nothing": "void"})),
        "pairs": {"type": "map", "keyType": "long", "valueType": "double"},
        "code": "varchar(3)",
        "loose": "variant",
        "shredded": "variant",
    }
    no_keys = b"\x01\x00\x00"
    rows = {
        "real": pa.array([3.4], pa.float32()),
        "day": [dt.date(2024, 9, 9)],
        "old": [dt.datetime(2020, 1, 2, 3, 4, 5, 6)],
        "items": pa.array([[{"n": 7}]], pa.list_(pa.struct({"n": pa.int16()}))),
        "pairs": pa.array([{1: 2}], pa.map_(pa.int8(), pa.int32())),
        "CODE": ["abc"],
        "loose": [{"value": b"\x0c\x2a", "metadata": no_keys}],
        "shredded": [{"metadata": no_keys, "typed_value": "text"}],
    }
    bounds = {"real": 3.4, "day": "2024-09-09"}
    stats = json.dumps({"numRecords": 1, "minValues": bounds, "maxValues": bounds})
    features = protocol("typeWidening", "timestampNtz", "variantType", "variantShredding-preview")
    table.commit(features, metadata(kinds), table.add("a", rows, int96=True, stats=stats))
    assert json.loads(parquetfs.cat(table, "real~gt~3.4/day=2024-09-09T00:00:00/@all.jsonl"), parse_float=Decimal) == {
        "real": Decimal("3.4000000953674316"),
        "day": "2024-09-09T00:00:00.000000",
        "old": "2020-01-02T03:04:05.000006Z",
        "items": [{"n": Decimal("7.00"), "nothing": None}],
        "pairs": {"1": 2},
        "code": "abc",
        "loose": 42,
        "shredded": "text",
    }


@pytest.mark.parametrize("kind", ["interval day to second", "interval year", array("hologram"), {"type": "cube"}])
def test_an_unknown_type_bars_only_its_column(parquetfs, table, kind):
    kinds = {"id": "long", "v": kind, "s": struct({"n": "long", "v": kind}), "p": "interval month"}
    add = table.add("a", {"id": [1], "v": [5], "s": [{"n": 2, "v": 5}]}, partitionValues={"p": "INTERVAL '1' MONTH"})
    table.commit(protocol(), metadata(kinds, partitions=["p"]), add)
    assert parquetfs.lines(table, "id,s.n.csv")[1:] == ["1,2"]
    assert "id.csv" in parquetfs.ls(table)
    assert b"cannot be read" in parquetfs.cat(table, ".meta/schema.txt")
    for view in ("v.csv", "s.csv", "p.csv", "@all.csv", "v~null/id.csv", "p=1/id.csv"):
        assert "is not supported" in parquetfs.error("cat", table, view)


@pytest.mark.parametrize("kind", ["geometry(OGC:CRS84)", "geometry(EPSG:3857)", "geography(srid:4326, vincenty)"])
def test_geospatial(parquetfs, table, kind):
    point = bytes.fromhex("01 01000000 0000000000003e40 0000000000002440")
    stats = json.dumps({"numRecords": 2, "minValues": {"g": "POINT(0 0)"}, "maxValues": {"g": "POINT(40 40)"}})
    add = table.add("a", {"g": [point, None], "l": [[point], []]}, stats=stats)
    table.commit(protocol("geospatial"), metadata({"g": kind, "l": array(kind)}), add)
    assert parquetfs.json(table, "g=POINT (30 10)/@all.jsonl") == {"g": "POINT (30 10)", "l": ["POINT (30 10)"]}


def test_names_are_found_in_any_letter_case_at_any_depth(parquetfs, table):
    kinds = {"Été": array(struct({"ΟΔΟΣ": "long", "A.B": "long"})), "Größe": "long", "ГОД": "integer"}
    add = table.add("a", {"été": [[{"οδος": 1, "axb": 2}]], "größe": [3]}, partitionValues={"год": "4"})
    table.commit(protocol(), metadata(kinds, partitions=["Год"]), add)
    assert parquetfs.json(table, "@all.jsonl") == {"Été": [{"ΟΔΟΣ": 1, "A.B": None}], "Größe": 3, "ГОД": 4}


@pytest.mark.parametrize(
    "options", [{"use_deprecated_int96_timestamps": True}, {"write_page_index": True}, {"use_dictionary": False}]
)
def test_nanoseconds_round_down_to_the_tables_microseconds(parquetfs, table, ids, options):
    nanos = [-1001, -1, 0, 999, 1000, 1999, 2001, None]
    adds = []
    for number, value in enumerate(nanos):
        at = pa.array([value], pa.timestamp("ns", "UTC"))
        data = parquet_file({"id": [number], "at": at, "l": pa.ListArray.from_arrays([0, 1], at)}, **options)
        (table.folder / str(number)).write_bytes(data)
        adds.append({"add": {"path": str(number), "size": len(data)}})
    table.commit(protocol(), metadata(LONG_ID | {"at": "timestamp", "l": array("timestamp")}), *adds)
    epoch = dt.datetime(1970, 1, 1)
    times = [
        (epoch + dt.timedelta(microseconds=n // 1000)).isoformat(timespec="microseconds") + "Z" for n in nanos[:-1]
    ]
    assert [json.loads(line) for line in parquetfs.lines(table, "at,l.jsonl")] == [
        {"at": t, "l": [t]} for t in [*times, None]
    ]
    for time_text in set(times):
        assert ids(f"at={time_text}/") == [i for i, t in enumerate(times) if t == time_text]
        assert ids(f"at~gt~{time_text}/") == [i for i, t in enumerate(times) if t > time_text]


def test_a_bloom_filter_of_nanoseconds_hides_no_row(table, ids):
    path = table.folder / "a"
    rows = duckdb.sql("select i as id, make_timestamp_ns(i % 2 * 5000 + 123) as at from range(1000) t(i)")
    rows.write_parquet(str(path))
    chunks = duckdb.execute("select path_in_schema, bloom_filter_offset from parquet_metadata(?)", [str(path)])
    assert dict(chunks.fetchall())["at"]
    table.commit(
        protocol(), metadata(LONG_ID | {"at": "timestamp_ntz"}), {"add": {"path": "a", "size": path.stat().st_size}}
    )
    assert ids("at=1970-01-01T00:00:00.000005/") == list(range(1, 1000, 2))


def test_bounds_in_the_old_calendar_hide_no_row(table, ids):
    data = parquet_file({"id": [1], "day": pa.array([-171654], pa.date32())}, {"org.apache.spark.version": "2.4.8"})
    (table.folder / "a").write_bytes(data)
    stats = json.dumps({"numRecords": 1, "minValues": {"day": "1500-01-11"}, "maxValues": {"day": "1500-01-11"}})
    table.commit(
        protocol(), metadata(LONG_ID | {"day": "date"}), {"add": {"path": "a", "size": len(data), "stats": stats}}
    )
    assert (ids("day=1500-01-02/"), ids("day=1500-01-11/")) == ([1], [])


@pytest.mark.parametrize("mode", ["name", "id"])
def test_column_mapping_follows_renames_and_drops(parquetfs, table, mode):
    def mapped(**numbers):
        return {
            n: {"delta.columnMapping.id": i, "delta.columnMapping.physicalName": f"c{i}"} for n, i in numbers.items()
        }

    def stored(number, kind):
        name = f"c{number}" if mode == "name" else f"other{number}"
        return pa.field(name, kind, metadata={"PARQUET:field_id": str(number)})

    schema = pa.schema([stored(1, pa.int64()), stored(2, pa.list_(pa.struct([stored(3, pa.int64())])))])
    stats = json.dumps({"numRecords": 1, "minValues": {"c1": 5}, "maxValues": {"c1": 5}})
    add = table.add("f", pa.table([[5], [[(6,)]]], schema=schema), stats=stats, partitionValues={"c4": "7"})
    before = {"a": "long", "b": array(struct({"x": "long"}, mapped(x=3))), "p": "integer"}
    table.commit(protocol(version=2), metadata(before, mapped(a=1, b=2, p=4), ["p"], mode), add)
    after = {
        "b": "long",
        "a": array(struct({"x": "long", "y": "long"}, mapped(x=5, y=3))),
        "q": "integer",
        "c1": "long",
    }
    table.commit(metadata(after, mapped(b=1, a=2, q=4, c1=6), ["q"], mode))

    assert parquetfs.json(table, "@version~0/@all.jsonl") == {"a": 5, "b": [{"x": 6}], "p": 7}
    assert parquetfs.json(table, "b=5/c1~null/@all.jsonl") == {"b": 5, "a": [{"x": None, "y": 6}], "q": 7, "c1": None}
    assert parquetfs.json(table, "b=6/b.meta.json")["files"]["skipped"]["table_stats"] == 1
    assert (b"is named" in parquetfs.cat(table, "@version~0/.meta/schema.txt")) == (mode == "id")


@pytest.mark.parametrize(
    ("kind", "value", "least", "greatest", "step"),
    [
        ("string", "abcdef", '"abc"', '"abc"', "v=abcdef"),
        ("string", "ab😀", '"ab"', '"ab\\ufffd"', "v=ab😀"),
        ("string", "abé", '"ab"', '"ab\\u007f"', "v=abé"),
        ("double", float("nan"), "1.0", "1.0", "v=NaN"),
        ("double", 5.0, "1.0", '"NaN"', "v=5"),
        ("double", 5.0, "1.0", "NaN", "v=5"),
        ("long", 2**53 + 1, 2**53 + 1, 2**53 + 1, f"v={2**53 + 1}"),
        ("timestamp", dt.datetime(1890, 1, 1), *['"1890-01-01T00:19:32.000+00:19"'] * 2, "v=1890-01-01T00:00:00"),
    ],
)
def test_inexact_bounds_keep_their_rows(parquetfs, table, kind, value, least, greatest, step):
    stats = f'{{"numRecords":1,"minValues":{{"v":{least}}},"maxValues":{{"v":{greatest}}}}}'
    table.commit(protocol(), metadata({"v": kind}), table.add("a", {"v": [value]}, stats=stats))
    assert parquetfs.json(table, f"{step}/.meta/count") == 1


def test_filter_opens_one_of_a_thousand_files(parquetfs, table, ids):
    """The other files are not there, so opening one would fail."""

    def stats(number):
        return json.dumps({"numRecords": 1, "minValues": {"id": number}, "maxValues": {"id": number}})

    absent = [{"add": {"path": str(i), "size": 500, "stats": stats(i)}} for i in range(1000) if i != 617]
    table.commit(protocol(), metadata(LONG_ID), *absent, table.add("617", {"id": [617]}, stats=stats(617)))
    assert ids("id=617/") == [617]
    files = parquetfs.json(table, "id=617/id.meta.json")["files"]
    assert (files["read"], files["skipped"]["table_stats"]) == (1, 999)
    assert parquetfs.json(table, ".meta/count") == 1000
    assert "not there" in parquetfs.error("cat", table, "id=618/id.csv")


def test_mount_shows_a_new_commit_and_an_open_handle_keeps_its_version(table, mount):
    old = range(300_000)
    table.commit(protocol(), metadata(LONG_ID), table.add("old", {"id": old}))
    view = mount(table, "--refresh", "0") / "id.csv"
    with view.open("rb", buffering=0) as handle:
        start = handle.read(10)
        table.commit(remove("old"), table.add("new", {"id": [-1]}))
        wait_until(lambda: view.read_text() == "id\n-1\n")
        assert (start + handle.readall()).decode().split() == ["id", *map(str, old)]


def with_bounds(table, number):
    stats = json.dumps({"numRecords": 1, "minValues": {"id": number}, "maxValues": {"id": number}})
    return table.add(f"{number}.parquet", {"id": [number]}, stats=stats)


def test_statistics_are_found_in_any_row_group_of_a_checkpoint(parquetfs, table, ids):
    path = table.checkpoint(
        0, "parquet", [protocol(), *(with_bounds(table, n) for n in range(10)), metadata(LONG_ID), remove("gone")]
    )
    pq.write_table(pq.read_table(path), path, row_group_size=4)
    for number in (0, 3, 9):
        assert ids(f"id={number}/") == [number]
        assert parquetfs.json(table, f"id={number}/id.meta.json")["files"]["skipped"]["table_stats"] == 9


def test_damaged_statistics_in_a_checkpoint_prove_nothing(parquetfs, table):
    # Sizing the view of a tiny table would ask for its number of rows.
    adds = [table.add("large.parquet", {"id": range(3, 50_000)}), *(with_bounds(table, n) for n in range(3))]
    path = table.checkpoint(0, "parquet", [protocol(), metadata(LONG_ID), *adds])
    group = pq.read_metadata(path).row_group(0)
    chunk = next(c for c in map(group.column, range(group.num_columns)) if c.path_in_schema == "add.stats")
    with path.open("r+b") as file:
        file.seek(chunk.dictionary_page_offset)
        file.write(b"\xff" * chunk.total_compressed_size)
    assert parquetfs.run("cat", table, "id.csv").stderr == b""
    done = parquetfs.run("cat", table, "id=1/id.csv")
    assert (done.returncode, done.stdout) == (0, b"id\n1\n")
    assert f"without the statistics in {path}" in done.stderr.decode()
    assert parquetfs.json(table, ".meta/count") == 50_000


def test_mount_outlasts_the_commits_that_it_read(table, mount):
    actions = [protocol(), metadata(LONG_ID), with_bounds(table, 0)]
    table.commit(*actions)
    folder = mount(table, "--refresh", "0")
    for version in range(1, 4):
        actions.append(with_bounds(table, version))
        table.commit(actions[-1])
        assert (folder / "id.csv").read_text().split()[1:] == [str(n) for n in range(version + 1)]
    table.checkpoint(3, "parquet", actions)
    for version in range(3):
        table.commit_file(version).unlink()
    assert (folder / "id=1/id.csv").read_text() == "id\n1\n"
    assert len((folder / ".meta/history.csv").read_text().splitlines()) == 2
