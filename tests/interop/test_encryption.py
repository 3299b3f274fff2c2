"""Encrypted files of pyarrow and parquet-java give their rows to whoever has the keys, and nothing to anyone else."""

import base64
import errno
import json
import os
import random
import shutil
import struct
import subprocess

import iceberg_by_hand
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pyarrow.parquet.encryption as pe
import pytest
from deltalake import write_deltalake
from encrypted_files import (
    GROUP_ROWS,
    GROUPS,
    KEY,
    LAYOUT,
    PAGE_ROWS,
    ROWS,
    KeyService,
    keys_file,
    sample_rows,
    write_with_key,
)

CTR = "AES_GCM_CTR_V1"
TABLE = sample_rows()
FILTERS = {
    "": pc.scalar(True),
    "id=1234/": pc.field("id") == 1234,
    "id~between~470,1030/word=z/": (pc.field("id") >= 470) & (pc.field("id") <= 1030) & (pc.field("word") == "z"),
    "word=m2/": pc.field("word") == "m2",
    "amount~null/open=3/": pc.field("amount").is_null() & (pc.field("open") == 3),
    "place.zip~lt~20/": pc.field("place", "zip") < 20,
    "id~lt~0/": pc.field("id") < 0,
}
either_footer = pytest.mark.parametrize("plaintext_footer", [False, True], ids=["encrypted footer", "plain footer"])


@pytest.fixture
def service(tmp_path_factory):
    return KeyService(tmp_path_factory.mktemp("service"))


@pytest.fixture
def keys(tmp_path_factory):
    return keys_file(tmp_path_factory.mktemp("keys") / "keys", {"footer": KEY})


@pytest.fixture
def file(tmp_path):
    return tmp_path / "t.parquet"


def rows_of(parquetfs, source, path, *options):
    return pq.read_table(pa.BufferReader(parquetfs.cat(source, path + ".parquet", *options))).to_pylist()


def report(parquetfs, file, name, *options):
    return parquetfs.cat(file, f".meta/files/{file.name}/{name}", *options).decode()


def assert_reads_as_table(parquetfs, file, options):
    for steps, condition in FILTERS.items():
        assert rows_of(parquetfs, file, steps + "@all", *options) == TABLE.filter(condition).to_pylist(), steps
    assert rows_of(parquetfs, file, "id=1234/@all", "--no-skipping", *options) == TABLE.slice(1234, 1).to_pylist()
    assert report(parquetfs, file, "check.txt", *options) == "ok\n"


@pytest.mark.parametrize(
    ("settings", "layout"),
    [
        ({}, {}),
        ({"double_wrapping": False, "data_key_length_bits": 192}, {"data_page_version": "2.0"}),
        ({"plaintext_footer": True, "data_key_length_bits": 256}, {"write_page_checksum": True, "compression": "none"}),
        ({"plaintext_footer": True, "uniform_encryption": True}, {"write_page_index": False}),
        ({"uniform_encryption": True, "internal_key_material": False}, {"write_page_checksum": True}),
        ({"plaintext_footer": True, "double_wrapping": False, "internal_key_material": False}, {}),
        ({"encryption_algorithm": CTR, "data_key_length_bits": 192}, {"compression": "zstd"}),
        ({"encryption_algorithm": CTR}, {"data_page_version": "2.0", "write_page_checksum": True}),
    ],
    ids=str,
)
def test_files_of_the_key_tools(parquetfs, service, file, settings, layout):
    service.write(TABLE, file, LAYOUT | layout, **settings)
    assert_reads_as_table(parquetfs, file, service.options)


@pytest.mark.parametrize(
    ("size", "settings"),
    [(16, {}), (24, {"plaintext_footer": True, "aad_prefix": b"t"}), (32, {"encryption_algorithm": CTR})],
    ids=str,
)
def test_files_with_one_key(parquetfs, file, tmp_path, size, settings):
    key = random.Random(size).randbytes(size)
    write_with_key(TABLE, file, key, **settings)
    assert_reads_as_table(parquetfs, file, keys_file(tmp_path / "keys", {"footer": key}))


def test_ctr_pages_are_not_taken_where_the_footer_promises_gcm(parquetfs, file, keys):
    """That is what pyarrow writes when asked for CTR with a plain footer."""
    write_with_key(TABLE, file, encryption_algorithm=CTR, plaintext_footer=True)
    if "AES_GCM_V1" in report(parquetfs, file, "footer.json", *keys):
        assert "fails authentication" in parquetfs.error("cat", file, "id.txt", *keys)
    else:
        assert_reads_as_table(parquetfs, file, keys)


@either_footer
def test_skipping(parquetfs, service, file, plaintext_footer):
    service.write(TABLE, file, plaintext_footer=plaintext_footer)
    found = parquetfs.json(file, "id=1234/amount.meta.json", *service.options)
    assert found["row_groups"]["skipped"]["min_max"] == GROUPS - 1
    assert (found["pages"]["total"], found["pages"]["read"]) == (2 * GROUP_ROWS // PAGE_ROWS, 2)
    found = parquetfs.json(file, "word=m2/amount.meta.json", *service.options)
    assert found["row_groups"]["skipped"]["dictionary"] == GROUPS - 1


def test_threads_share_a_large_chunk(parquetfs, file, keys):
    count = 600_000
    rows = pa.table({"n": range(count), "text": pc.cast(pa.array(range(count)), pa.string())})
    write_with_key(rows, file, layout={"write_page_index": True})
    assert parquetfs.cat(file, "text.txt", "--threads", 4, *keys) == "".join(f"{i}\n" for i in range(count)).encode()
    assert parquetfs.lines(file, "n=5/text.txt", *keys) == ["5"]
    assert parquetfs.lines(file, "@tail~1/text.txt", *keys) == [str(count - 1)]


# The public files.

PUBLIC_KEYS = {"kf": b"0123456789012345", "kc1": b"1234567890123450", "kc2": b"1234567890123451"}
PUBLIC_LONG_KEYS = {"kf": b"01234567890123456789012345678901"} | {
    f"kc{i}": b"1234567890123456789012345678901%d" % (i + 1) for i in range(1, 9)
}
WITH_BLOOM_FILTERS = "data/encrypted/encrypt_columns_and_footer_bloom_filter.parquet.encrypted"


def test_public_files(parquetfs, shared, tmp_path):
    folder = shared / "data/encrypted"
    # All but one hold the same rows, and pyarrow can read them from the file that has one key.
    properties = pe.create_decryption_properties(PUBLIC_KEYS["kf"])
    columns = ["boolean_field", "int64_field", "float_field", "double_field", "ba_field", "flba_field"]
    table = pq.read_table(
        folder / "uniform_encryption.parquet.encrypted", columns=columns, decryption_properties=properties
    )
    files = sorted(folder.rglob("*.encrypted"))
    assert len(files) >= 12
    for file in files:
        options = keys_file(tmp_path / "keys", PUBLIC_LONG_KEYS if file.parent != folder else PUBLIC_KEYS)
        options += ["--aad-prefix", "tester"] if "disable_aad" in file.name else []
        assert report(parquetfs, file, "check.txt", *options) == "ok\n", file
        if file == shared / WITH_BLOOM_FILTERS:
            continue
        for steps, condition in {"": pc.scalar(True), "double_field~gt~40/": pc.field("double_field") > 40}.items():
            found = rows_of(parquetfs, file, steps + ",".join(columns), *options)
            assert found == table.filter(condition).to_pylist(), file


def test_public_bloom_filters(parquetfs, shared, tmp_path):
    file, options = shared / WITH_BLOOM_FILTERS, keys_file(tmp_path / "keys", PUBLIC_KEYS)
    assert parquetfs.lines(file, "double_field=77.5/float_field,name.csv", *options)[1:] == ["77.25,name_77"]
    assert parquetfs.json(file, "double_field=77.6/name.meta.json", *options)["row_groups"]["skipped"]["bloom"] == 1
    assert report(parquetfs, file, "bloom.csv", *options).count(",2048,") == 2


def test_a_key_may_go_by_its_column(parquetfs, shared, tmp_path):
    named = {"footer": PUBLIC_KEYS["kf"], "double_field": PUBLIC_KEYS["kc1"]}
    file, options = shared / WITH_BLOOM_FILTERS, keys_file(tmp_path / "keys", named)
    assert parquetfs.lines(file, "@head~2/double_field.txt", *options) == ["0.5", "1.5"]
    message = parquetfs.error("cat", file, "float_field.txt", *options)
    assert all(part in message for part in (file.name, "column 'float_field'", "the key 'kc2'"))


# parquet-java, which Spark writes with.


@pytest.fixture(scope="module")
def write_with_java(spark, tmp_path_factory):
    jvm = spark.sparkContext._jvm
    java, hadoop_path = jvm.org.apache.parquet, jvm.org.apache.hadoop.fs.Path

    def write(rows, path, version, cipher):
        plain = tmp_path_factory.mktemp("plain") / "t.parquet"
        pq.write_table(rows, plain)
        reader = java.hadoop.ParquetReader.builder(
            java.hadoop.example.GroupReadSupport(), hadoop_path(str(plain))
        ).build()
        first = reader.read()
        encryption = java.crypto.FileEncryptionProperties.builder(KEY)
        encryption.withAlgorithm(java.crypto.ParquetCipher.valueOf(cipher))
        builder = java.hadoop.example.ExampleParquetWriter.builder(hadoop_path(str(path))).withType(first.getType())
        builder.withEncryption(encryption.build()).withPageRowCountLimit(100).withRowGroupRowCountLimit(300)
        builder.withWriterVersion(getattr(java.column, "ParquetProperties$WriterVersion").valueOf(version))
        writer = builder.withBloomFilterEnabled("id", True).withBloomFilterNDV("id", 300).build()
        writer.write(first)
        for _ in range(len(rows) - 1):
            writer.write(reader.read())
        writer.close()
        reader.close()

    return write


@pytest.mark.parametrize(
    ("version", "cipher"), [("PARQUET_2_0", "AES_GCM_V1"), ("PARQUET_2_0", CTR), ("PARQUET_1_0", CTR)]
)
def test_files_of_parquet_java(parquetfs, write_with_java, file, keys, version, cipher):
    """Unlike pyarrow, it leaves the levels of a version 2 page outside the page's module."""
    rows = TABLE.take(list(range(0, 1200, 2)))
    write_with_java(rows, file, version, cipher)
    for steps, condition in FILTERS.items():
        assert rows_of(parquetfs, file, steps + "@all", *keys) == rows.filter(condition).to_pylist(), steps
    assert parquetfs.json(file, "id=901/word.meta.json", *keys)["row_groups"]["skipped"]["bloom"] == 1
    assert report(parquetfs, file, "check.txt", *keys) == "ok\n"


# Altered files.


def footer_start(data):
    return len(data) - 8 - struct.unpack("<I", data[-8:-4])[0]


def modules(data, start, end):
    """The places of the modules that fill a part of a file."""
    while start < end:
        size = 4 + struct.unpack_from("<I", data, start)[0]
        yield range(start, start + size)
        start += size
    assert start == end


def alter(file, data, place):
    file.write_bytes(data[:place] + bytes([data[place] ^ 0x10]) + data[place + 1 :])


@pytest.mark.parametrize("algorithm", ["AES_GCM_V1", CTR])
def test_an_altered_byte_in_any_module_is_an_error(parquetfs, file, keys, algorithm):
    layout = {"row_group_size": 4, "max_rows_per_page": 2, "write_page_index": True, "write_batch_size": 1}
    write_with_key(pa.table({"n": range(8)}), file, layout=layout, encryption_algorithm=algorithm)
    data, draw = file.read_bytes(), random.Random(1)
    places = list(modules(data, 4, footer_start(data)))
    # For each row group: a dictionary and two data pages with their headers; and after all those, its two indexes.
    assert len(places) == 2 * (6 + 2)
    view = "n~in~0,2,4,6,7/n.txt"
    assert parquetfs.lines(file, view, *keys) == ["0", "2", "4", "6", "7"]
    for number, module in enumerate(places):
        is_authenticated = algorithm != CTR or number % 2 == 0 or number >= 12
        length, nonce, rest, tag = module[:4], module[4:16], module[16:-16], module[-16:]
        for part in [length, nonce, rest, tag] if is_authenticated else [length]:
            alter(file, data, draw.choice(part))
            assert "fails authentication" in parquetfs.error("cat", file, view, *keys), number
        assert "fails authentication" in report(parquetfs, file, "check.txt", *keys), number


def test_pages_cannot_change_places(parquetfs, file, keys):
    layout = {"max_rows_per_page": 2, "write_batch_size": 1, "use_dictionary": False, "compression": "none"}
    write_with_key(pa.table({"n": range(4)}), file, layout=layout)
    data = file.read_bytes()
    parts = [data[module.start : module.stop] for module in modules(data, 4, footer_start(data))]
    file.write_bytes(b"".join([data[:4], *parts[2:], *parts[:2], data[footer_start(data) :]]))
    assert "fails authentication" in parquetfs.error("cat", file, "n.txt", *keys)


@either_footer
def test_an_altered_byte_in_the_footer_is_an_error(parquetfs, file, keys, plaintext_footer):
    write_with_key(pa.table({"n": range(8)}), file, plaintext_footer=plaintext_footer)
    data = file.read_bytes()
    start = footer_start(data)
    if not plaintext_footer:
        # The name of the algorithm comes before the module, and has no tag.
        start = next(
            at for at in range(start, len(data)) if struct.unpack_from("<I", data, at)[0] == len(data) - at - 12
        )
    for place in [start, *random.Random(1).sample(range(start, len(data) - 8), 60)]:
        alter(file, data, place)
        assert file.name in parquetfs.error("cat", file, "n.txt", *keys), place


def test_no_byte_of_a_plain_footer_turns_its_signature_off(parquetfs, service, file, tmp_path):
    """A zero ends a structure early, and with it may go the name of the algorithm. The column that is read is plain."""
    rows = pa.table({"word": ["a"], "open": [1]})
    settings = {"column_keys": {"pii": ["word"]}, "double_wrapping": False, "plaintext_footer": True}
    service.write(rows, file, {"store_schema": False}, **settings)
    parquetfs.cat(file, "open.txt", *service.options)
    options = keys_file(tmp_path / "keys", {"footer": base64.b64decode(service.calls()[0].split(":")[1][::-1])})
    data, start = file.read_bytes(), footer_start(file.read_bytes())
    (table := tmp_path / "table").mkdir()
    pq.write_table(rows, table / "part-0.parquet")
    first_encrypted = data.index(b"PKMT1", start)
    for place in range(start, len(data) - 8):
        if data[place] != 0 and not chr(data[place]).isalnum():
            (table / "part-1.parquet").write_bytes(data[:place] + b"\0" + data[place + 1 :])
            skipping = ["--ignore-corrupt-files"] if place > first_encrypted else []
            assert "part-1.parquet" in parquetfs.error("cat", table, "open.txt", *options, *skipping), place


@pytest.mark.parametrize("compression", ["none", "snappy", "zstd"])
def test_an_altered_algorithm_gives_no_rows(parquetfs, file, keys, compression):
    write_with_key(pa.table({"n": range(8)}), file, layout={"compression": compression, "use_dictionary": False})
    data, start = file.read_bytes(), footer_start(file.read_bytes())
    assert data[start : start + 2] == b"\x1c\x1c"
    file.write_bytes(data[: start + 1] + b"\x2c" + data[start + 2 :])
    assert "column 'n': row group 0, page 0" in parquetfs.error("cat", file, "n.txt", *keys)


def test_altered_column_metadata_is_an_error_without_the_footers_key(parquetfs, shared, file, tmp_path):
    data = (shared / "data/encrypted/encrypt_columns_plaintext_footer.parquet.encrypted").read_bytes()
    options = keys_file(tmp_path / "keys", {"kc1": PUBLIC_KEYS["kc1"]})
    file.write_bytes(data)
    done = parquetfs.run("cat", file, "@head~1/double_field.txt", *options)
    assert (done.stdout, b"signature of its footer is not checked" in done.stderr) == (b"0.0\n", True)
    alter(file, data, data.index(b"kc1") + 40)
    assert "its metadata fails authentication" in parquetfs.error("cat", file, "double_field.txt", *options)


def test_an_altered_bloom_filter_is_an_error(parquetfs, shared, file, tmp_path):
    data, options = (shared / WITH_BLOOM_FILTERS).read_bytes(), keys_file(tmp_path / "keys", PUBLIC_KEYS)
    file.write_bytes(data)
    chunk = json.loads(report(parquetfs, file, "footer.json", *options))["row_groups"][0]["columns"][0]["meta_data"]
    start = chunk["bloom_filter_offset"]
    header, bits = modules(data, start, start + chunk["bloom_filter_length"])
    for place in (header[0], header[1], header[20], header[-1], bits[0], bits[700], bits[-1]):
        alter(file, data, place)
        message = parquetfs.error("cat", file, "double_field=77.6/name.txt", *options)
        assert "Bloom filter" in message
        assert "fails authentication" in message


@either_footer
def test_aad_prefixes(parquetfs, file, keys, plaintext_footer):
    def count(*options):
        done = parquetfs.run("cat", file, "id~ge~0/.meta/count", *keys, *options)
        return done.stderr.decode() if done.returncode else int(done.stdout)

    write_with_key(TABLE, file, aad_prefix=b"part 0", plaintext_footer=plaintext_footer)
    assert count() == count("--aad-prefix", "part 0") == ROWS
    assert "another AAD prefix" in count("--aad-prefix", "part 1")
    write_with_key(TABLE, file, aad_prefix=b"part 0", store_aad_prefix=False, plaintext_footer=plaintext_footer)
    assert count("--aad-prefix", "part 0") == ROWS
    assert "give that with --aad-prefix" in count()
    assert "with this --aad-prefix" in count("--aad-prefix", "part 1")


# Missing and wrong keys.

NEEDING_WORDS = [
    "word.txt",
    "word=m2/open.txt",
    "word=none/.meta/count",
    "word~null/.meta/count",
    "word~notnull/.meta/count",
    "word~count.txt",
    "word~max.txt",
    "open,word~min.csv",
    "@sort~word/@head~1/open.txt",
]


@either_footer
def test_a_denied_key_locks_only_its_columns(parquetfs, service, file, plaintext_footer):
    service.write(TABLE, file, plaintext_footer=plaintext_footer)
    shards = [parquetfs.cat(file, f"@shard~{i}~3/id.txt", *service.options) for i in (1, 2, 3)]
    service.deny("pii")
    assert rows_of(parquetfs, file, "id~lt~9/id,open", *service.options) == TABLE.select([0, 1])[:9].to_pylist()
    assert parquetfs.lines(file, "id=1/place.city.txt", *service.options) == ["c1"]
    assert [parquetfs.cat(file, f"@shard~{i}~3/id.txt", *service.options) for i in (1, 2, 3)] == shards
    for view in NEEDING_WORDS:
        message = parquetfs.error("cat", file, view, "--ignore-corrupt-files", *service.options)
        assert all(part in message for part in (file.name, "column 'word'", "master key 'pii'", "status 3")), view


def test_a_plain_footer_needs_no_key_for_plain_columns(parquetfs, service, file):
    service.write(TABLE, file, plaintext_footer=True)
    assert rows_of(parquetfs, file, "open=3/open") == [{"open": 3}] * TABLE["open"].to_pylist().count(3)
    service.deny("top")
    assert "master key 'top'" in parquetfs.error("cat", file, "open.txt", *service.options)
    for view in NEEDING_WORDS:
        message = parquetfs.error("cat", file, view, "--ignore-corrupt-files")
        assert all(part in message for part in (file.name, "column 'word'", "master key 'pii'", "--key-command")), view


@either_footer
def test_a_file_without_its_key_is_not_left_out_as_corrupt(parquetfs, tmp_path, plaintext_footer):
    (table := tmp_path / "table").mkdir()
    pq.write_table(TABLE, table / "part-0.parquet")
    write_with_key(TABLE, table / "part-1.parquet", plaintext_footer=plaintext_footer)
    assert "the key 'footer'" in parquetfs.error("cat", table, "id.txt", "--ignore-corrupt-files")
    wrong = keys_file(tmp_path / "keys", {"footer": KEY[::-1]})
    for view in ("id.txt", ".meta/count"):
        message = parquetfs.error("cat", table, view, "--ignore-corrupt-files", *wrong)
        assert "part-1.parquet" in message
        assert "the key 'footer' is wrong" in message


def test_a_mount_gives_eio(mount, shared, file, tmp_path, keys):
    def errno_of(path):
        with pytest.raises(OSError) as raised:
            path.read_bytes()
        return raised.value.errno

    wrong = keys_file(tmp_path / "keys", PUBLIC_KEYS | {"kc1": KEY})
    folder = mount(shared / WITH_BLOOM_FILTERS, *wrong)
    assert (folder / "@head~1/float_field.txt").read_text() == "0.25\n"
    assert errno_of(folder / "double_field.txt") == errno.EIO
    assert "the key 'kc1' is wrong" in (folder / ".meta/errors.log").read_text()

    write_with_key(TABLE, file)
    assert errno_of(mount(file, *wrong) / "id.txt") == errno.EIO
    alter(file, file.read_bytes(), 200)
    assert errno_of(mount(file, *keys) / "id.txt") == errno.EIO


# The two sources of keys.


@pytest.mark.parametrize(("double_wrapping", "runs"), [(True, 3), (False, 6 * 7)])
def test_the_command_runs_once_for_each_key(mount, service, tmp_path, double_wrapping, runs):
    """There are three master keys, and each file has a data key for its footer and for each of six columns."""
    for number in range(6):
        service.write(sample_rows(number * ROWS), tmp_path / f"part-{number}.parquet", double_wrapping=double_wrapping)
    folder = mount(tmp_path, "--threads", 4, *service.options)
    assert (folder / "open.txt").read_text().count("\n") == 6 * ROWS
    assert {call.split(":")[0] for call in service.calls()} == {"1 top"}
    readers = [subprocess.Popen(["cmp", folder / "@all.csv", folder / f"id~ge~-{i}/@all.csv"]) for i in range(1, 5)]
    assert [reader.wait(60) for reader in readers] == [0] * 4
    assert len(service.calls()) == len(set(service.calls())) == runs


def test_a_master_keys_name_is_one_argument_and_never_an_option(parquetfs, service, file, tmp_path):
    service.write(TABLE, file, footer_key=f"a b; $(touch {tmp_path}/ran)", uniform_encryption=True)
    assert parquetfs.lines(file, "id=5/id.txt", *service.options) == ["5"]
    assert not (tmp_path / "ran").exists()
    service.write(TABLE, file, footer_key="--help", uniform_encryption=True)
    assert "starts with '-'" in parquetfs.error("cat", file, "id.txt", *service.options)
    assert len(service.calls()) == 1


@pytest.mark.parametrize("double_wrapping", [False, True])
def test_a_command_that_gives_no_right_key(parquetfs, service, file, double_wrapping):
    service.write(TABLE, file, double_wrapping=double_wrapping)
    for printed, cause in [("hunter2", "did not print a key"), (base64.b64encode(KEY).decode(), "'top' is wrong")]:
        message = parquetfs.error("cat", file, "id.txt", "--key-command", f"sh -c 'echo {printed}'")
        assert cause in message
        assert printed not in message


def test_key_material_that_is_missing(parquetfs, service, file, tmp_path):
    service.write(TABLE, file, internal_key_material=False)
    assert parquetfs.lines(tmp_path, "id=5/id.txt", *service.options) == ["5"]
    assert "the master key 'top'" in parquetfs.error("cat", file, "id.txt")
    (tmp_path / "_KEY_MATERIAL_FOR_t.parquet.json").unlink()
    assert "_KEY_MATERIAL_FOR_ file beside it, which is missing" in parquetfs.error(
        "cat", file, "id.txt", *service.options
    )


def test_spellings_of_the_keys_file(parquetfs, service, file, tmp_path):
    rows = pa.table({"first name #1": ["Ann"]})
    service.write(rows, file, column_keys={"pii": rows.column_names}, double_wrapping=False, plaintext_footer=True)
    assert parquetfs.lines(file, "@all.csv", *service.options) == ["first name #1", "Ann"]
    top, pii = (call.split(":")[1][::-1] for call in service.calls())
    text = f"\ufeff# Keys\r\n\r\n  footer\t{top}  # of May\r\nfirst name #1 {pii.rstrip('=')}"
    (tmp_path / "keys").write_bytes(text.encode())
    done = parquetfs.run("cat", file, "@all.csv", "--keys", tmp_path / "keys")
    assert (done.stdout, done.stderr) == (b"first name #1\nAnn\n", b"")


@pytest.mark.parametrize("line", ["hunter2", "hunter2 c2hvcnQ=", "hunter2 !!!", "a " + "hunter2x" * 4])
def test_a_bad_line_of_keys_is_not_shown(parquetfs, file, tmp_path, line):
    pq.write_table(TABLE, file)
    (tmp_path / "keys").write_text(f"# Keys\na {base64.b64encode(KEY).decode()}\n{line}\n")
    message = parquetfs.error("cat", file, "id.txt", "--keys", tmp_path / "keys", status=2)
    assert "line 3" in message
    assert "hunter2" not in message


def test_keys_from_a_pipe_serve_a_mount_and_its_side_tables(parquetfs, file, tmp_path, keys):
    write_with_key(TABLE, file)
    side = write_with_key(pa.table({"id": [3, 5]}), tmp_path / "side.parquet")
    (folder := tmp_path / "mount").mkdir()
    script = '"$0" mount "$1" "$2" --with few="$3" --keys <(cat "$4")'
    subprocess.run(["bash", "-c", script, parquetfs, file, folder, side, keys[1]], timeout=60, check=True)
    try:
        assert (folder / "id~inlist~few/id.txt").read_text() == "3\n5\n"
    finally:
        subprocess.run(["fusermount3", "-u", "-z", folder], timeout=60, check=True)


@pytest.mark.parametrize("denied", [[], ["pii"]], ids=["every key", "one denied"])
@either_footer
def test_reports_show_no_key(mount, service, file, tmp_path_factory, plaintext_footer, denied):
    service.write(TABLE, file, double_wrapping=False, plaintext_footer=plaintext_footer)
    service.deny(*denied)
    log = tmp_path_factory.mktemp("log") / "log"
    folder = mount(file, "--log-level", "debug", "--log-file", log, *service.options)
    paths = [os.path.join(top, name) for top, _, names in os.walk(folder / ".meta") for name in names]
    assert {"footer.json", "check.txt", "pages.csv", "errors.log"} < set(map(os.path.basename, paths))
    shown, failed = b"", []
    for path in paths:
        done = subprocess.run(["cat", path], capture_output=True, timeout=60, check=False)
        shown += done.stdout
        failed += [os.path.relpath(path, folder / ".meta")] if done.returncode else []
    assert [path for path in failed if not (denied and path.startswith(("summary", "values", "profile")))] == []
    shown += (folder / ".meta/errors.log").read_bytes() + log.read_bytes()
    assert [secret for secret in service.secrets if secret.strip("=").encode() in shown] == []
    assert b"wrappedDEK" not in shown


def test_reports_show_what_the_keys_open(parquetfs, service, file, tmp_path):
    service.write(TABLE, file)
    pq.write_table(TABLE, plain := tmp_path / "plain.parquet", **LAYOUT)

    def cells(name, *columns):
        lines = [report(parquetfs, each, name, *service.options).splitlines() for each in (file, plain)]
        return [[[json.loads(line)[column] for column in columns] for line in of_file] for of_file in lines]

    for name, columns in {
        "pages.jsonl": ("column", "page", "type", "values", "uncompressed_bytes", "problem"),
        "page_index.jsonl": ("column", "first_row", "min", "max", "problem"),
        "sizes.jsonl": ("column", "unencoded_bytes", "definition_levels", "problem"),
    }.items():
        of_encrypted, of_plain = cells(name, *columns)
        assert of_encrypted == of_plain, name
    chunk = json.loads(report(parquetfs, file, "footer.json", *service.options))["row_groups"][1]["columns"][0]
    assert chunk["meta_data"]["statistics"]["min_value"] == GROUP_ROWS
    assert chunk["crypto_metadata"]["ENCRYPTION_WITH_COLUMN_KEY"] == {"path_in_schema": ["id"], "key_metadata": None}


# Tables.


def test_a_delta_table(parquetfs, tmp_path, keys):
    write_deltalake(tmp_path, pa.table({"n": range(100)}))
    (data,), (commit,) = tmp_path.glob("*.parquet"), tmp_path.glob("_delta_log/*.json")
    old_size = data.stat().st_size
    write_with_key(pq.read_table(data), data)
    commit.write_text(commit.read_text().replace(f'"size":{old_size}', f'"size":{data.stat().st_size}'))
    assert parquetfs.lines(tmp_path, "n~gt~97/n.txt", *keys) == ["98", "99"]
    assert "the key 'footer'" in parquetfs.error("cat", tmp_path, "n.txt")


def test_an_iceberg_table_with_deletes(parquetfs, tmp_path, keys, monkeypatch):
    def encrypted(rows):
        return write_with_key(rows, tmp_path / "draft").read_bytes()

    monkeypatch.setattr(iceberg_by_hand, "parquet_file", encrypted)
    table = iceberg_by_hand.Table(tmp_path / "table")
    table.commit(data := table.data({"id": [1, 2, 3, 4]}))
    folder = table.commit(table.position_deletes((data, 0)), table.equality_deletes({"id": [3]}))
    assert parquetfs.lines(folder, "id.txt", *keys) == ["2", "4"]


@either_footer
def test_write_leaves_an_encrypted_table_alone(parquetfs, tmp_path, keys, plaintext_footer):
    table, source = tmp_path / "table", tmp_path / "new.csv"
    source.write_text("k,n\n1,7\n")
    (table / "k=1").mkdir(parents=True)
    part = write_with_key(pa.table({"n": [1, 2]}), table / "k=1/part-0.parquet", plaintext_footer=plaintext_footer)
    shutil.copy(part, alone := tmp_path / "alone.parquet")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    for options in ([], keys, ["--ignore-corrupt-files"]):
        for arguments in [
            *([source, table, "--mode", mode] for mode in ("overwrite", "overwrite-partitions", "append")),
            [table, table, "--mode", "overwrite"],
            [source, alone, "--mode", "overwrite"],
            *([place, place, "--delete", "n=1"] for place in (table, alone) if "--ignore-corrupt-files" not in options),
        ]:
            assert "is encrypted, and parquetfs writes only plain" in parquetfs.error("write", *arguments, *options)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before
    if not plaintext_footer:
        alone.write_bytes(part.read_bytes()[:-1])
        assert "is encrypted" in parquetfs.error("write", source, alone, "--mode", "overwrite")

    done = parquetfs.run("write", table, tmp_path / "copy.parquet", *keys)
    assert b"what is written is not encrypted" in done.stderr
    assert pq.read_table(tmp_path / "copy.parquet")["n"].to_pylist() == [1, 2]
