"""What `parquetfs write` takes as SOURCE and DEST, and what each mode keeps, replaces and refuses."""

import re
import stat
import subprocess

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = {"id": [1, 2, 3, 4], "k": ["a", "b", "a", "b"]}


def put(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)
    return path


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def files(folder):
    return sorted(name for name, data in contents(folder).items() if data is not False)


def ids(table):
    return pq.read_table(table)["id"].to_pylist()


@pytest.fixture
def source(tmp_path):
    return put(tmp_path / "source.parquet", **ROWS)


@pytest.fixture
def dest(tmp_path):
    return tmp_path / "dest"


@pytest.fixture
def partitioned(parquetfs, source, dest):
    parquetfs.output("write", source, dest, "--partition-by", "k")
    return dest


@pytest.fixture
def refused(parquetfs, tmp_path):
    """The message of a write that must fail and change nothing."""

    def run(*arguments, status=1):
        before = contents(tmp_path)
        message = parquetfs.error("write", *arguments, status=status)
        assert contents(tmp_path) == before
        return message

    return run


def test_one_file_or_a_folder_and_a_last_line(parquetfs, source, tmp_path):
    done = parquetfs.run("write", source, tmp_path / "new/parents/t", "--file-rows", 3)
    assert re.fullmatch(rb"wrote 4 rows in 2 files, [\d.]+ \w*B, in [\d.]+ s\n", done.stderr)
    assert done.stdout == b""
    assert files(tmp_path / "new") == ["parents/t/part-00000.parquet", "parents/t/part-00001.parquet"]
    parquetfs.output("write", tmp_path / "new/parents/t", tmp_path / "one.parquet")
    assert pq.ParquetFile(tmp_path / "one.parquet").read().to_pydict() == ROWS


@pytest.mark.parametrize(
    "options",
    [
        "--mode=replace",
        "--compression=lzo",
        "--compression=zstd:99",
        "--compression=zstd:",
        "--compression=snappy:1",
        "--bloom-fpp=1",
        "--bloom-fpp=nan",
        "--page-size=0",
        "--row-group-rows=-1",
        "--file-size=big",
        "--file-rows=0",
        "--sort-by=id,",
        "--sort-by=id --zorder-by=k",
        "--partition-by=k,k",
        "--delimiter=ab",
        "--format=xml",
        "--skip-lines=-1",
        "--no-header",
    ],
)
def test_bad_options_are_wrong_usage(refused, source, dest, options):
    assert refused(source, dest, *options.split(), status=2)


def test_bad_destinations(refused, source, tmp_path):
    assert "one file" in refused(source, tmp_path / "t.parquet", "--partition-by", "k", status=2)
    assert "local" in refused(source, "s3://bucket/t", status=2)
    (tmp_path / "notes").write_text("mine")
    assert "not a folder" in refused(source, tmp_path / "notes", "--mode", "overwrite")
    assert "--sort-by: unknown column 'idd'" in refused(source, tmp_path / "new/parents/t", "--sort-by", "idd")


@pytest.mark.parametrize("form", ["parquet", "csv"])
@pytest.mark.parametrize(
    ("select", "expected"),
    [
        ("k=a/id", {"id": [1, 3]}),
        ("id~gt~3", {"id": [4], "k": ["b"]}),
        ("@tail~1/k,id", {"k": ["b"], "id": [4]}),
        ("id=9/", {"id": [], "k": []}),
    ],
)
def test_select(parquetfs, source, dest, form, select, expected):
    (text := source.with_suffix(".csv")).write_text("id,k\n1,a\n2,b\n3,a\n4,b\n")
    parquetfs.output("write", text if form == "csv" else source, dest, "--select", select)
    assert list(pq.read_table(dest).to_pydict().items()) == list(expected.items())


def test_select_a_version(parquetfs, tmp_path, dest):
    for number in (1, 2):
        deltalake.write_deltalake(tmp_path / "delta", pa.table({"id": [number]}), mode="overwrite")
    parquetfs.output("write", tmp_path / "delta", dest, "--select", "@version~0")
    assert ids(dest) == [1]


def test_columns_are_spelt_as_in_paths(parquetfs, tmp_path, dest):
    columns = {"id": [1, 2, 3], "a,b:desc": [0, 0, -1], "at": [{"x": 1}, {"x": 2}, {"x": 0}]}
    source = put(tmp_path / "odd.parquet", **columns)
    parquetfs.output("write", source, dest, "--sort-by", "a%2Cb%3Adesc:asc,AT.x:desc", "--bloom", "at.x")
    assert ids(dest) == [3, 2, 1]


def test_many_segments_keep_their_order(parquetfs, tmp_path, dest):
    table = pa.table({"id": range(200_000), "tags": [[f"tag {i}"] for i in range(200_000)]})
    pq.write_table(table, tmp_path / "long.parquet", row_group_size=9_000, use_dictionary=False)
    parquetfs.output("write", tmp_path / "long.parquet", dest, "--threads", 4)
    assert pq.read_table(dest).equals(table)


def test_an_existing_destination_needs_a_mode(refused, source, partitioned):
    assert "already exists" in refused(source, partitioned)
    assert "already exists" in refused(partitioned, source)
    assert "one file" in refused(partitioned, source, "--mode", "append")


def test_an_empty_folder_a_link_and_the_working_folder(parquetfs, source, dest, tmp_path):
    dest.mkdir()
    dest.chmod(0o2750)
    subprocess.run([parquetfs, "write", source, "."], cwd=dest, check=True)
    (link := tmp_path / "link").symlink_to("dest")
    parquetfs.output("write", source, link, "--mode", "append")
    assert ids(dest) == ROWS["id"] * 2
    assert link.is_symlink()
    assert stat.S_IMODE(dest.stat().st_mode) == 0o2750
    (tmp_path / "ahead.parquet").symlink_to("later/t.parquet")
    parquetfs.output("write", source, tmp_path / "ahead.parquet")
    assert ids(tmp_path / "later/t.parquet") == ROWS["id"]


@pytest.mark.parametrize("last", ["part-99998.parquet", "part-9.parquet", "part-00007-c000.snappy.parquet", "data_0"])
def test_appended_files_sort_last(parquetfs, source, dest, last):
    put(dest / last, id=[0], k=["z"])
    (dest / "_notes").write_text("kept")
    for _ in range(2):
        parquetfs.output("write", source, dest, "--mode", "append", "--file-rows", 1)
    assert parquetfs.lines(dest, "id.txt") == list("012341234")
    assert (dest / "_notes").read_text() == "kept"


def test_partitions_are_kept_unless_overwrite_names_others(parquetfs, refused, source, partitioned):
    parquetfs.output("write", source, partitioned, "--mode", "append")
    assert ids(partitioned) == [1, 3, 1, 3, 2, 4, 2, 4]
    assert "partitioned by k" in refused(source, partitioned, "--mode", "append", "--partition-by", "id")
    assert "partitioned by 'k'" in refused(source, partitioned, "--mode", "overwrite", "--select", "id")
    parquetfs.output("write", source, partitioned, "--mode", "overwrite")
    assert files(partitioned) == ["k=a/part-00000.parquet", "k=b/part-00000.parquet"]
    parquetfs.output("write", source, partitioned, "--mode", "overwrite", "--partition-by", "")
    assert files(partitioned) == ["part-00000.parquet"]


@pytest.mark.parametrize("mode", ["append", "overwrite-partitions"])
def test_clashing_rows_and_no_rows_change_nothing(parquetfs, refused, source, partitioned, tmp_path, mode):
    assert "'id' is bigint" in refused(put(tmp_path / "text.parquet", id=["x"], k=["a"]), partitioned, "--mode", mode)
    before = contents(partitioned)
    parquetfs.output("write", source, partitioned, "--mode", mode, "--select", "id=9")
    assert contents(partitioned) == before


def test_appended_text_takes_the_tables_types(parquetfs, dest, tmp_path):
    put(dest / "part-0.parquet", code=["x"], amount=[0.5])
    (tmp_path / "more.csv").write_text("code,amount\n7,2\n")
    parquetfs.output("write", tmp_path / "more.csv", dest, "--mode", "append")
    assert pq.read_table(dest).to_pydict() == {"code": ["x", "7"], "amount": [0.5, 2.0]}


def test_overwrite_partitions_compares_values(parquetfs, dest, tmp_path):
    put(dest / "month=09/city=New%20York/old.parquet", id=[1])
    put(dest / "month=09/city=007/old.parquet", id=[2])
    (dest / "month=09/city=New%20York/.old.parquet.crc").write_text("stale")
    new = put(tmp_path / "new.parquet", id=[3, 4], month=[9, 9], city=["New York", "7"])
    parquetfs.output("write", new, dest, "--mode", "overwrite-partitions")
    assert files(dest / "month=09") == [
        "city=007/old.parquet",
        "city=7/part-00000.parquet",
        "city=New%20York/part-00000.parquet",
    ]
    assert parquetfs.lines(dest, "id.txt") == ["2", "4", "3"]


@pytest.mark.parametrize("stray", ["notes.txt", "k=a/notes.txt", ".git/HEAD", "_temporary/0/x", "other/t.parquet"])
def test_overwrite_refuses_stray_files(refused, source, partitioned, stray):
    (partitioned / stray).parent.mkdir(parents=True, exist_ok=True)
    (partitioned / stray).write_text("mine")
    assert stray in refused(source, partitioned, "--mode", "overwrite")


def test_overwrite_takes_markers_but_not_a_folder_of_tables(parquetfs, refused, source, dest):
    put(dest / "customers.parquet", name=["Ann"])
    orders = put(dest / "orders.parquet", total=[1])
    assert "not one table" in refused(source, dest, "--mode", "overwrite")
    orders.unlink()
    for marker in ("_SUCCESS", "._SUCCESS.crc", "_metadata"):
        (dest / marker).touch()
    parquetfs.output("write", source, dest, "--mode", "overwrite")
    assert files(dest) == ["part-00000.parquet"]


@pytest.mark.parametrize("mode", ["append", "overwrite", "overwrite-partitions"])
def test_delta_and_iceberg_are_refused(refused, source, dest, tmp_path, mode):
    deltalake.write_deltalake(dest, pa.table(ROWS), partition_by=["k"])
    for target in (dest, dest / "k=a", dest / "k=new", next(dest.glob("k=a/*.parquet"))):
        assert "Delta" in refused(source, target, "--mode", mode)
    put(tmp_path / "ice/data/00000.parquet", **ROWS)
    (tmp_path / "ice/metadata").mkdir()
    (tmp_path / "ice/metadata/v1.metadata.json").write_text("{}")
    for target in ("ice", "ice/data"):
        assert "Iceberg" in refused(source, tmp_path / target, "--mode", mode)


def test_a_table_is_not_replaced_by_less_of_itself(refused, partitioned, source, tmp_path):
    (tmp_path / "link").symlink_to(partitioned)
    for select in ("id~gt~1", "@head~1", "k=a"):
        assert "would be lost" in refused(tmp_path / "link", partitioned, "--mode", "overwrite", "--select", select)
    assert "would be lost" in refused(source, source, "--mode", "overwrite", "--select", "id=1")
    assert "only a part" in refused(partitioned / "k=a", partitioned, "--mode", "overwrite")
    assert "would be lost" in refused(partitioned, partitioned, "--mode", "overwrite-partitions", "--select", "id=1")
    (partitioned / "k=a/part-9.parquet").write_text("damaged")
    for mode in ("overwrite", "overwrite-partitions"):
        assert "corrupt" in refused(partitioned, partitioned, "--mode", mode, "--ignore-corrupt-files")


def test_compaction_in_place_under_a_mount(parquetfs, mount, source, partitioned):
    parquetfs.output("write", source, partitioned, "--mode", "append")
    view = mount(partitioned, "--refresh", 0) / "@all.csv"
    before = view.read_bytes()
    parquetfs.output("write", partitioned, partitioned, "--mode", "overwrite-partitions", "--select", "k=a")
    assert (len(files(partitioned)), view.read_bytes()) == (3, before)
    parquetfs.output("write", partitioned, partitioned, "--mode", "overwrite")
    assert (len(files(partitioned)), view.read_bytes()) == (2, before)


@pytest.mark.parametrize(
    "source, destination, is_noted",
    [
        ("t", "t/copy", True),
        ("t", "t/copy.parquet", True),
        ("t", "t/k=1/copy", True),
        ("link", "t/copy", True),
        ("t", "t-copy", False),
        ("t", "t/_copy", False),
        ("t", "t/k=2", False),
        ("t/k=1/a.parquet", "t/k=1/b.parquet", False),
    ],
)
def test_a_copy_inside_its_source_gets_a_note(parquetfs, tmp_path, source, destination, is_noted):
    (tmp_path / "t/k=1").mkdir(parents=True)
    (tmp_path / "link").symlink_to("t")
    pq.write_table(pa.table({"id": [1]}), tmp_path / "t/k=1/a.parquet")
    done = parquetfs.run("write", tmp_path / source, tmp_path / destination, "--select", "id")
    assert (done.returncode, b"is inside the source table" in done.stderr) == (0, is_noted)
