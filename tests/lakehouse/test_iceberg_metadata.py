"""Finding and reading an Iceberg table's metadata, sound or not."""

import datetime as dt
import gzip
import json
import random
import shutil
import struct

import pyarrow as pa
import pytest
from iceberg_by_hand import (
    CODECS,
    LOCATION,
    MARKER,
    Table,
    avro_block,
    avro_header,
    bounds,
    column,
    cut,
    encode,
    record,
)
from test_geometry import Wkb

UUID = "12345678-aaaa-bbbb-cccc-dddddddddddd"


@pytest.fixture
def table(tmp_path):
    return Table(tmp_path)


@pytest.mark.parametrize("codec", CODECS)
def test_manifest_codecs(parquetfs, tmp_path, codec):
    table = Table(tmp_path, codec)
    table.commit(table.data({"id": [1]}, part="\0" + "x" * 9000), table.data({"id": [2]}, part="b"))
    assert parquetfs.lines(tmp_path, "part.jsonl") == ['{"part":"\\u0000' + "x" * 9000 + '"}', '{"part":"b"}']


@pytest.mark.parametrize(
    ("older", "newer", "hint"),
    [
        ("v9.metadata.json", "v10.metadata.json", None),
        ("v9.metadata.json", "v10.gz.metadata.json", "9"),
        (f"00009-{UUID}.metadata.json", f"00010-{UUID}.metadata.json.gz", "garbage"),
        (f"{UUID}.metadata.json", "v1.metadata.json", None),
        ("00002-z.metadata.json", "00002-a.metadata.json", "00002-a\n"),
        ("00002-a.metadata.json", "v2.metadata.json", "2"),
        ("v2.metadata.json", "final.metadata.json", "final.metadata.json"),
    ],
)
def test_the_current_metadata_file(parquetfs, table, older, newer, hint):
    folder = table.folder / "metadata"
    texts = []
    for number in (1, 2):
        table.commit(table.data({"id": [number]}))
        texts.append((folder / f"v{number}.metadata.json").read_bytes())
        (folder / f"v{number}.metadata.json").unlink()
    for name, text in zip((older, newer), texts, strict=True):
        (folder / name).write_bytes(gzip.compress(text) if "gz" in name else text)
    if hint:
        (folder / "version-hint.text").write_text(hint)
    assert parquetfs.lines(table.folder, "id.txt") == ["1", "2"]
    assert parquetfs.lines(folder / older, "id.txt") == ["1"]


def test_metadata_past_the_limit_is_refused_unread(parquetfs, table):
    table.commit(table.data({"id": [1]}))
    file = table.folder / "metadata/v1.metadata.json"
    with file.open("r+b") as sparse:
        sparse.truncate(2**30 + 1)
    assert f"{file}: its {2**30 + 1} bytes are past the limit" in parquetfs.error("cat", table.folder, "id.txt")
    # Expanding this would find it damaged.
    file.write_bytes(gzip.compress(bytes(2**21), 0)[:-4] + struct.pack("<I", 2**30 + 1))
    assert f"{file}: it expands past the limit of 1024 MiB" in parquetfs.error("cat", table.folder, "id.txt")


def test_a_tie_is_refused(parquetfs, table):
    table.commit(table.data({"id": [1]}))
    table.put("metadata/00001-a.metadata.json", json.dumps(table.metadata).encode())
    assert "00001-a.metadata.json or v1.metadata.json" in parquetfs.error("cat", table.folder, "id.txt")


@pytest.mark.parametrize(
    "files",
    [
        # Each has its name, its time, and the times of the files that it follows. The last is current.
        [("v7", 10, [5]), ("00000-a", 20, [5, 10])],
        [("00007-a", 10, [5]), ("v1", 20, [5, 10])],
        [("00000-a", 10, [5]), ("v7", 10, [5])],
        [("00001-a", 5, []), ("00002-a", 10, [5]), ("00000-b", 10, [5]), ("00001-b", 20, [5, 10])],
        [("00001-a", 5, []), ("00002-a", 10, [5]), ("00001-b", 30, [20])],
        [("00000-a", 1, []), ("00001-a", 5, [1]), ("00001-failed", 30, [1]), ("00002-a", 10, [1, 5])],
    ],
)
def test_numbers_that_began_again(parquetfs, table, files):
    folder = table.folder / "metadata"
    for number, (name, time, earlier) in enumerate(files):
        table.metadata |= {"last-updated-ms": time, "metadata-log": [{"timestamp-ms": ms} for ms in earlier]}
        table.commit(table.data({"id": [number]}))
        (folder / f"v{number + 1}.metadata.json").rename(folder / f"{name}.held")
    for file in folder.glob("*.held"):
        file.rename(file.with_suffix(".metadata.json"))
    assert parquetfs.json(table.folder, ".meta/count") == len(files)


@pytest.mark.parametrize("where", ["hot/metadata", "hot/log", "cold/inner/metadata"])
def test_metadata_and_data_in_folders_of_their_own(parquetfs, tmp_path, where):
    table = Table(tmp_path / "draft")
    cold, data, hot = (tmp_path / name for name in ("cold", "data", where))
    entries = []
    for number, folder in enumerate((cold, data), 1):
        folder.mkdir()
        entries.append(table.data({"id": [number]}, file_path=f"file:{folder}/a"))
        (table.folder / f"{number:04}.bin").rename(folder / "a")
    table.put = lambda name, content: Table.put(table, name, content).replace(f"{LOCATION}/metadata", f"file:{hot}")
    properties = {"write.metadata.path": f"file://{hot}/", "write.data.path": str(data)}
    table.metadata |= {"location": f"file://{cold}", "properties": properties}
    shutil.copytree(table.commit(*entries) / "metadata", hot)
    copy = shutil.copy(hot / "v1.metadata.json", tmp_path)
    for source in [hot / "v1.metadata.json", copy] + [hot.parent] * (hot.name == "metadata"):
        assert sorted(parquetfs.lines(source, "id.txt")) == ["1", "2"]


def test_a_moved_table_whose_writer_ignored_the_metadata_path(parquetfs, table):
    table.metadata["properties"] = {"write.metadata.path": "s3://other/metadata"}
    assert parquetfs.lines(table.commit(table.data({"id": [1]})), "id.txt") == ["1"]


def test_the_current_snapshot_and_the_schemas_of_refs(parquetfs, table):
    table.commit(table.data({"id": [1]}))
    table.commit(table.data({"id": [2]}))
    table.set_schema(column(1, "key", "long"))
    refs = {kind: {"snapshot-id": 2, "type": kind} for kind in ("tag", "branch")}
    table.metadata |= {"current-snapshot-id": 1, "refs": refs}
    assert parquetfs.lines(table.save(), "@all.csv") == ["key", "1"]
    assert parquetfs.lines(table.folder, "@version~branch/@all.csv") == ["key", "1", "2"]
    assert parquetfs.lines(table.folder, "@version~tag/@all.csv") == ["id,part", "1,", "2,"]
    table.metadata["current-snapshot-id"] = -1
    assert parquetfs.lines(table.save(), "@all.csv") == ["key"]


def test_the_types_of_format_3(parquetfs, table):
    table.set_schema(column(3, "at", "date"))
    table.commit(table.data({"at": [dt.date(1970, 1, 3)]}, **bounds(3, *[struct.pack("<i", 2)] * 2)))
    table.set_schema(
        column(3, "at", "timestamp_ns"),
        column(4, "utc", "timestamptz_ns", **{"initial-default": "2017-11-16T22:31:08.123456789+00:00"}),
        column(5, "void", "unknown"),
        column(6, "any", "variant"),
        column(7, "shape", "geometry(srid:4326)"),
        column(8, "price", "decimal(30, 2)", **{"initial-default": "2E+20"}),
        column(9, "later", "vector(3)"),
    )
    point = pa.ExtensionArray.from_storage(Wkb(), pa.array([struct.pack("<BIdd", 1, 1, 30, 10)]))
    table.commit(table.data({"at": pa.array([1], pa.timestamp("ns")), "shape": point}))
    defaults = "2017-11-16T22:31:08.123456789Z,,,{},200000000000000000000.00"
    assert parquetfs.lines(table.folder, "at,utc,void,any,shape,price.csv")[1:] == [
        "1970-01-03T00:00:00.000000000," + defaults.format(""),
        "1970-01-01T00:00:00.000000001," + defaults.format("POINT (30 10)"),
    ]
    assert parquetfs.cat(table.folder, "at~ge~1970-01-03/.meta/count") == b"1\n"
    assert "'vector(3)' is not supported" in parquetfs.error("cat", table.folder, "later.txt")


@pytest.mark.parametrize(
    ("kind", "values", "lower", "upper", "step"),
    [
        ("timestamp", pa.array([1999], pa.timestamp("us")), 1000, 1000, "v~gt~1970-01-01T00:00:00.0015"),
        ("string", ["a" * 32 + "z"], b"a" * 32, b"a" * 32, "v~gt~" + "a" * 33),
        ("double", [5.0], 7.0, float("nan"), "v=5"),
        ("double", [float("nan")], 1.0, 2.0, "v=nan"),
        ("long", [5], b"\7", b"\7", "v=5"),
        ("long", [5], 9, 7, "v=5"),
    ],
)
def test_doubtful_bounds_lose_no_row(parquetfs, table, kind, values, lower, upper, step):
    def stored(bound):
        return bound if isinstance(bound, bytes) else struct.pack("<d" if kind == "double" else "<q", bound)

    table.set_schema(column(3, "v", kind))
    table.commit(table.data({"v": values}, **bounds(3, stored(lower), stored(upper))))
    assert parquetfs.cat(table.folder, f"{step}/.meta/count") == b"1\n"


@pytest.mark.parametrize(("transform", "part"), [("day", 0), ("year", 0), ("zorder", 5), ("void", None)])
def test_old_rounding_and_other_transforms_lose_no_row(parquetfs, table, transform, part):
    table.set_schema(column(2, "at", "timestamp"))
    table.metadata["partition-specs"][1]["fields"][0]["transform"] = transform
    table.partition_type = "int"
    table.commit(table.data({"at": pa.array([-1], pa.timestamp("us"))}, part=part, spec=1))
    assert parquetfs.cat(table.folder, "at~lt~1970-01-01/.meta/count") == b"1\n"


def test_a_filter_reads_one_file_of_a_thousand(parquetfs, table):
    table.commit(*(table.data({"id": [i]}, **bounds(1, *[struct.pack("<q", i)] * 2)) for i in range(1000)))
    for file in table.folder.glob("*.bin"):
        if file.name != "0778.bin":
            file.unlink()
    assert parquetfs.lines(table.folder, "id=777/@all.csv") == ["id,part", "777,"]
    files = parquetfs.json(table.folder, "id=777/id.meta.json")["files"]
    assert (files["total"], files["read"], files["skipped"]["table_stats"]) == (1000, 1, 999)
    assert parquetfs.cat(table.folder, ".meta/count") == b"1000\n"


def test_a_mount_shows_a_new_commit_and_an_open_file_keeps_its_version(mount, table):
    view = mount(table.commit(table.data({"id": [1]})), "--refresh", "0") / "id.txt"
    with view.open() as opened:
        table.commit(table.data({"id": [2]}))
        assert view.read_text() == "1\n2\n"
        assert opened.read() == "1\n"


def test_a_wrong_recorded_size_is_borne_only_with_the_right_rows(parquetfs, table):
    table.commit(table.data({"id": list(range(5000))}, file_size_in_bytes=100))
    assert parquetfs.lines(table.folder, "id.txt") == list(map(str, range(5000)))
    table.commit(table.data({"id": [1, 2]}, file_size_in_bytes=100, record_count=3))
    assert "but the table says 100" in parquetfs.error("cat", table.folder, "id.txt")


@pytest.mark.parametrize(
    ("file", "metadata", "words"),
    [
        ({"file_format": "ORC"}, {}, "format ORC"),
        ({"file_format": "avro"}, {}, "format avro"),
        ({"key_metadata": b"key"}, {}, "encryption"),
        ({"content": 3}, {}, "unknown content 3"),
        ({"file_path": "hdfs://elsewhere/table2/a"}, {}, "outside the table's location"),
        ({"content": 2, "equality_ids": [77]}, {}, "field 77"),
        ({}, {"properties": {"encryption.key-id": "k"}}, "encryption"),
        ({}, {"format-version": 4}, "format version 4"),
        ({}, {"current-schema-id": 5}, "schema 5"),
        ({}, {"current-snapshot-id": 5}, "snapshot 5"),
        ({}, {"schemas": 5}, "'schemas'"),
    ],
)
def test_refusals_name_their_cause(parquetfs, table, file, metadata, words):
    table.commit(table.data({"id": [1]}, **file))
    table.metadata |= metadata
    for view in ("id.txt", ".meta/count"):
        assert words in parquetfs.error("cat", table.save(), view)


@pytest.mark.parametrize("name", ["m0.avro", "list1.avro"])
def test_a_file_cut_between_blocks_or_missing_is_refused(parquetfs, table, name):
    table.commit(table.data({"id": [1]}), table.data({"id": [2]}))
    file = table.folder / "metadata" / name
    data = file.read_bytes()
    file.write_bytes(data[: data.rindex(MARKER, 0, -1) + len(MARKER)])
    assert f"{name}: it is cut short" in parquetfs.error("cat", table.folder, "id.txt")
    file.unlink()
    assert f"{name}: is missing" in parquetfs.error("cat", table.folder, "id.txt")


def summarise(table, **totals):
    table.metadata["snapshots"][-1]["summary"] = {f"total-{key.replace('_', '-')}": str(n) for key, n in totals.items()}
    return table.save()


@pytest.mark.parametrize(
    ("blocks", "totals", "words"),
    [
        (0, {"data_files": 2, "records": 4}, "0 of the 2 data files"),
        (1, {"data_files": 2}, "1 of the 2 data files"),
        (1, {"records": 4}, "2 of the 4 rows"),
        (2, {"data_files": 2, "records": 4, "delete_files": 2}, "0 of the 2 delete files"),
        (3, {"data_files": 2, "records": 4, "delete_files": 2, "equality_deletes": 2}, "1 of the 2 delete files"),
    ],
)
def test_totals_show_a_cut_manifest_list(parquetfs, table, blocks, totals, words):
    table.commit(table.data({"id": [1, 2]}))
    table.commit(table.data({"id": [3, 4]}))
    table.commit(table.equality_deletes({"id": [1]}))
    summarise(table, data_files=2, records=4, delete_files=1, equality_deletes=1)
    table.commit(table.equality_deletes({"id": [3]}))
    assert parquetfs.lines(summarise(table, **totals), "id.txt") == ["2", "4"]
    cut(table.folder / "metadata/list4.avro", blocks)
    for view in ("id.txt", ".meta/count"):
        message = parquetfs.error("cat", table.folder, view)
        assert "list4.avro: it is cut short" in message
        assert words in message
    assert parquetfs.json(table.folder, ".meta/count", "--ignore-corrupt-files") == [0, 2, 4, 3][blocks]


@pytest.mark.parametrize(("totals", "words"), [({}, "bytes"), ({"data_files": 2}, "1 of the 2 data files")])
def test_a_cut_manifest_whose_list_has_no_counts(parquetfs, table, totals, words):
    table.commit(table.data({"id": [1]}), table.data({"id": [2]}))
    table.manifests[0] |= {"added_files_count": None, "existing_files_count": None}
    table.commit()
    assert parquetfs.lines(summarise(table, **totals), "id.txt") == ["1", "2"]
    cut(table.folder / "metadata/m0.avro", 1)
    assert words in parquetfs.error("cat", table.folder, "id.txt")


@pytest.mark.parametrize(
    "totals",
    [
        {"data_files": 1, "records": 1, "delete_files": 0},
        {"data_files": 2, "records": 99, "delete_files": 1},
        {"data_files": 9, "records": 3, "delete_files": 1},
        {"data_files": 3, "records": 4},
        {"data_files": -1, "records": "many", "delete_files": 1, "position_deletes": 7},
    ],
)
def test_wrong_totals_that_no_cut_explains_are_borne(parquetfs, table, totals):
    table.commit(table.data({"id": [1, 2]}), table.data({"id": [3]}))
    table.commit(table.equality_deletes({"id": [1]}))
    assert parquetfs.lines(summarise(table, **totals), "id.txt") == ["2", "3"]


def test_totals_that_were_as_wrong_in_the_parent_are_borne(parquetfs, table):
    for number in (1, 2, 3):
        table.commit(table.data({"id": [number]}))
        summarise(table, data_files=number + 5, records=number + 50)
    assert parquetfs.lines(table.folder, "id.txt") == ["1", "2", "3"]
    cut(table.folder / "metadata/list3.avro", 2)
    assert "2 of the 8 data files" in parquetfs.error("cat", table.folder, "id.txt")


@pytest.mark.parametrize(
    ("kind", "stored"),
    [
        ("r", b"\0"),
        ({"type": "array", "items": "null"}, encode("long", 2**60)),
        ({"type": "array", "items": "long"}, encode("long", 2**60)),
        ("bytes", encode("long", 2**40)),
        ("bytes", encode("long", -1)),
        (["null", "long"], encode("long", 2)),
        (["null", "long"], encode("long", -2)),
        ({"type": "fixed", "name": "f", "size": -1}, b"\0"),
    ],
)
def test_impossible_avro_is_refused(parquetfs, table, kind, stored):
    table.commit(table.data({"id": [1]}))
    table.put("metadata/m0.avro", avro_header(record("r", status=kind)) + avro_block(1, stored))
    assert "Avro" in parquetfs.error("cat", table.folder, "id.txt")


@pytest.mark.parametrize("name", ["m0.avro", "list1.avro", "v1.metadata.json"])
def test_damage_never_crashes(parquetfs, tmp_path, name):
    table = Table(tmp_path, "null")
    table.commit(*(table.data({"id": [i]}, part="a", **bounds(1, b"\0" * 8, b"\1" * 8)) for i in range(8)))
    file = tmp_path / "metadata" / name
    sound, chance, statuses = file.read_bytes(), random.Random(1), set()
    for _ in range(60):
        damaged = bytearray(sound)
        damaged[chance.randrange(len(sound))] = chance.choice([0, 1, 0x7F, 0xFF, chance.randrange(256)])
        file.write_bytes(damaged)
        statuses.add(parquetfs.run("cat", tmp_path, "id=1/@all.csv").returncode)
    assert statuses - {0} == {1}
