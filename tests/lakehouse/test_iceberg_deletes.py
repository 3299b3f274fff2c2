"""Which delete files apply to which data files."""

import os
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from iceberg_by_hand import FILE_PATH_ID, LOCATION, Table, bounds, column

# LeakSanitizer cannot run under a tracer.
UNDER_STRACE = os.environ | {"LSAN_OPTIONS": "detect_leaks=0"}


@pytest.fixture
def table(tmp_path):
    return Table(tmp_path)


@pytest.fixture
def ids(parquetfs, table):
    def read(steps=""):
        found = [int(line) for line in parquetfs.lines(table.folder, f"{steps}id.txt")]
        assert int(parquetfs.cat(table.folder, f"{steps}.meta/count")) == len(found)
        return found

    return read


def test_at_the_same_sequence_number_positions_apply_and_equality_does_not(table, ids):
    first, second = table.data({"id": [1, 2, 3]}), table.data({"id": [4, 5]})
    deletes = table.position_deletes((first, 0)), table.vector(second, [1]), table.equality_deletes({"id": [2, 4]})
    table.commit(first, second, *deletes)
    assert ids() == [2, 3, 4]
    table.commit(table.equality_deletes({"id": [2, 6]}), table.data({"id": [2, 6]}))
    assert ids() == [3, 4, 2, 6]
    assert ids("@version~1/") == [2, 3, 4]


def test_deletes_older_than_the_data_do_not_apply(table, ids):
    data = table.data({"id": [1, 2, 3]})
    table.commit(table.position_deletes((data, 0)), table.vector(data, [1]), table.equality_deletes({"id": [3]}))
    table.commit(data)
    assert ids() == [1, 2, 3]


def test_an_entrys_own_sequence_number_wins_over_its_manifests(table, ids):
    table.commit(table.data({"id": [1]}))
    table.commit(table.equality_deletes({"id": [2, 3]}))
    table.commit(table.data({"id": [2]}, sequence=1), table.data({"id": [3]}))
    assert ids() == [1, 3]


def test_equality_deletes_keep_to_their_spec_and_partition_unless_unpartitioned(table, ids):
    places = [{"part": "a"}, {"part": "b"}, {"part": "a", "spec": 2}, {"spec": 1}, {"part": "null"}, {}]
    table.commit(*(table.data({"id": [1, 2, 3, 10 + i]}, **place) for i, place in enumerate(places)))
    table.commit(table.equality_deletes({"id": [1]}, part="a"), table.equality_deletes({"id": [2]}, spec=1))
    table.commit(table.equality_deletes({"id": [3]}))
    assert ids() == [2, 10, 1, 2, 11, 1, 2, 12, 1, 13, 1, 2, 14, 1, 2, 15]


def test_a_partition_is_the_same_after_its_column_is_promoted(table, ids):
    table.set_schema(column(1, "id", "long"), column(2, "part", "int"))
    table.partition_type = "int"
    table.commit(table.data({"id": [1, 2]}, part=-7))
    table.set_schema(column(1, "id", "long"), column(2, "part", "long"))
    table.partition_type = "long"
    table.commit(table.equality_deletes({"id": [1]}, part=-7))
    assert ids("part=-7/") == [2]


def test_a_vector_replaces_position_files(table, ids):
    first, second = table.data({"id": [1, 2, 3]}), table.data({"id": [4, 5]})
    table.commit(first, second, table.position_deletes((first, 0), (second, 0)))
    table.commit(table.vector(first, [2]))
    assert ids() == [1, 2, 5]


def test_deleted_rows_are_neither_among_the_best_nor_a_bound(parquetfs, table):
    first, second = table.data({"id": [7, 9, 8, 1]}), table.data({"id": [6, 2, 5]})
    table.commit(first, second)
    table.commit(table.vector(first, [0, 1]))
    assert parquetfs.lines(table.folder, "@sort~id~desc/@head~2/@row,id.csv")[1:] == ["2,8", "0,6"]
    assert parquetfs.lines(table.folder, "@count,id~max.csv")[1:] == ["5,8"]


def test_two_vectors_for_one_file_are_refused(parquetfs, table):
    data = table.data({"id": [1, 2]})
    table.commit(data, table.vector(data, [0]), table.vector(data, [1]))
    assert "two deletion vectors" in parquetfs.error("cat", table.folder, "id.txt")


def test_position_files_are_opened_only_for_the_paths_that_they_may_name(parquetfs, table, ids):
    files = [table.data({"id": [2 * i, 2 * i + 1]}) for i in range(4)]
    paths = [file["data_file"]["file_path"] for file in files]
    cut_short = paths[2].removesuffix(".bin")
    ranged = table.position_deletes((files[1], 0), (files[2], 1), **bounds(FILE_PATH_ID, paths[1], cut_short))
    table.commit(*files, ranged, table.position_deletes((files[0], 0), referenced_data_file=paths[0]))
    assert ids() == [1, 3, 4, 6, 7]
    for name in ("0005.bin", "0006.bin"):
        (table.folder / name).unlink()
    assert parquetfs.lines(table.folder, "0004.bin/id.txt") == ["6", "7"]


def respelled(entry, origin):
    return {"data_file": {"file_path": entry["data_file"]["file_path"].replace("s3a://elsewhere", origin)}}


@pytest.mark.parametrize("origin", ["s3://elsewhere", "hdfs://nameservice:8020", "file:", "file://", ""])
@pytest.mark.parametrize("bound_size", [3, 16, 99])
def test_deletes_apply_whatever_the_scheme_and_host(table, ids, origin, bound_size):
    files = [table.data({"id": [2 * i, 2 * i + 1]}) for i in range(6)]
    others = [respelled(file, origin) for file in files]
    paths = [other["data_file"]["file_path"] for other in others]
    mixed = sorted([paths[4], files[5]["data_file"]["file_path"]])
    table.commit(
        *files,
        table.vector(others[0], [0]),
        table.position_deletes((others[1], 0), referenced_data_file=paths[1]),
        table.position_deletes((others[2], 0)),
        table.position_deletes((others[3], 0), **bounds(FILE_PATH_ID, *[paths[3][:bound_size]] * 2)),
        table.position_deletes((others[4], 0), (files[5], 0), **bounds(FILE_PATH_ID, *mixed)),
    )
    assert ids() == [1, 3, 5, 7, 9, 11]


@pytest.mark.parametrize("as_vector", [False, True])
def test_files_that_differ_only_in_scheme_keep_their_own_deletes(parquetfs, table, ids, as_vector):
    def delete(target, row):
        return table.vector(target, [row]) if as_vector else table.position_deletes((target, row))

    first = table.data({"id": [1, 2]})
    twin = first | {"data_file": first["data_file"] | respelled(first, "s3://elsewhere")["data_file"]}
    table.commit(first, twin, delete(first, 0))
    assert sorted(ids()) == [1, 2, 2]
    table.commit(delete(respelled(first, "s3n://elsewhere"), 1))
    message = parquetfs.error("cat", table.folder, "id.txt")
    assert "s3n://elsewhere/table/0001.bin, which may be" in message
    assert f"{LOCATION}/0001.bin" in message


def test_equality_on_dropped_nested_and_defaulted_columns(table, ids):
    point = {"type": "struct", "fields": [column(4, "x", "long"), column(5, "y", "long")]}
    table.set_schema(column(1, "id", "long"), column(3, "point", point))
    x, y = (pa.field(name, pa.int64(), metadata={"PARQUET:field_id": i}) for name, i in (("x", "4"), ("y", "5")))
    points = pa.array([{"x": 1, "y": 2}, {"x": 2, "y": 1}], pa.struct([x, y]))
    table.commit(table.data({"id": [1, 2], "point": points}), table.data({"id": [3]}))
    table.set_schema(
        column(1, "id", "long"), column(3, "point", point), column(6, "k", "long", **{"initial-default": 9})
    )
    by_y = table.equality_deletes({"point": pa.array([{"y": 1}], pa.struct([y]))}, ids=[5])
    by_default = table.equality_deletes({"id": [3], "k": [9]})
    table.set_schema(column(1, "id", "long"))
    table.commit(by_y, by_default)
    assert ids() == [1]


def test_equality_on_a_dropped_column_that_only_the_partition_holds(table, ids):
    table.commit(table.data({"id": [1, 2]}, part="a"), table.data({"id": [1, 3]}, part="b"))
    table.commit(table.equality_deletes({"id": [1], "part": ["a"]}))
    table.set_schema(column(1, "id", "long"))
    table.save()
    assert ids() == [2, 1, 3]


def commit_interleaved(table, commits, by_position=False):
    """Four partitions take turns by name. Each commit deletes the second row of one file in each."""
    files, deletes = [], []
    filler = [f"{n:020000}" for n in range(10)]
    for commit in range(commits):
        for part in "abcd":
            first = 2 * len(files)
            files.append(table.data({"id": [first, first + 1], "key": ["stays", str(commit)]}, part=part, sequence=1))
            if by_position:
                others = [({"data_file": {"file_path": f"{commit}{path}"}}, 0) for path in filler]
                deletes.append(table.position_deletes((files[-1], 1), *others, part=part, sequence=commit + 2))
            else:
                keys = [str(commit), *(f"{commit}{key}" for key in filler)]
                deletes.append(table.equality_deletes({"key": keys}, part=part, sequence=commit + 2))
    table.commit(*files, *deletes)
    return files, deletes


@pytest.fixture
def keyed_table(table):
    table.set_schema(column(1, "id", "long"), column(2, "part", "string"), column(3, "key", "string"))
    return table


@pytest.mark.parametrize("by_position", [False, True])
def test_indexes_that_outgrow_the_cache_are_built_twice_at_most(parquetfs, keyed_table, tmp_path, by_position):
    files, deletes = commit_interleaved(keyed_table, 16, by_position)
    tracer = ["strace", "-f", "--seccomp-bpf", "-etrace=openat", "-o", tmp_path / "trace"]
    command = [parquetfs, "cat", keyed_table.folder, "id.txt", "--memory", "16M", "--threads", "1"]
    printed = subprocess.run([*tracer, *command], capture_output=True, text=True, check=True, env=UNDER_STRACE)
    assert printed.stdout.split() == [str(2 * n) for n in range(len(files))]
    trace = (tmp_path / "trace").read_text()
    # Each reading opens a file for its footer and for its rows.
    assert max(trace.count(entry["data_file"]["file_path"].removeprefix(LOCATION)) for entry in deletes) in (3, 4)


def test_a_damaged_file_fails_only_the_reads_that_reach_it_though_it_is_marked_ahead(parquetfs, keyed_table):
    files, _ = commit_interleaved(keyed_table, 16)
    name = files[-1]["data_file"]["file_path"].removeprefix(f"{LOCATION}/")
    damaged = keyed_table.folder / name
    start = pq.read_metadata(damaged).row_group(0).column(1).data_page_offset
    data = damaged.read_bytes()
    damaged.write_bytes(data[:start] + b"\xff" * 8 + data[start + 8 :])
    options = ("--memory", "16M", "--threads", "1")
    assert parquetfs.lines(keyed_table.folder, "@head~20/id.txt", *options) == [str(2 * n) for n in range(20)]
    assert name in parquetfs.error("cat", keyed_table.folder, ".meta/count", *options)
