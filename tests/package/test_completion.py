"""Completion: the words that the program offers, and what Tab does with them in real shells."""

import os
import re
import select
import socket
import subprocess
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

PACKAGING = Path(__file__).resolve().parents[2] / "packaging"
SCRIPTS = PACKAGING / "completions"
ODD_COLUMNS = [
    "first name",
    "it's",
    'say "hi"',
    "a$(touch ran)",
    "b`touch ran`",
    "c;touch ran",
    "e*[f]{g}",
    "h\\i",
    "größe",
]
# Each value, and how a path spells it. No two start alike.
ODD_VALUES = {name: name for name in ODD_COLUMNS if name != "c;touch ran"} | {
    "c;touch ran&": "c;touch ran&",
    "j/k,l=m~or~n%41": "j%2Fk%2Cl%3Dm%7Eor%7En%2541",
    "k\t\n\x1b[2J\x9b": "k%09%0A%1B[2J%C2%9B",
    "l!<x>": "l%21%3Cx%3E",
    "m 12:30 @home #1": "m 12:30 @home #1",
}


def put(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)
    return path


@pytest.fixture(scope="module")
def home(parquetfs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    for table in ("events", "orders"):
        (folder / table).symlink_to(PACKAGING / "sample" / table)
    row = dict.fromkeys([*ODD_COLUMNS, "x,y\n"], 1) | {"place": {"city": "Cork", "zip": "T12"}}
    parquetfs.write_rows(folder / "odd one.parquet", [row])
    # Only values that repeat get a dictionary.
    parquetfs.write_rows(folder / "values.parquet", [{"v": value} for value in ODD_VALUES] * 50)
    sales = [(2025, "eu", "Cork"), (2025, "eu", "Lyon"), (2026, "eu", "Cobh"), (2026, "us", "Reno")]
    rows = [dict(zip(("year", "region", "city"), sale, strict=True)) for sale in sales]
    parquetfs.write_rows(folder / "sales", rows * 50, "--partition-by", "year,region")
    (folder / "broken.parquet").write_bytes(b"PAR1 and no more")
    return folder


@pytest.fixture
def offers(parquetfs, home, monkeypatch):
    monkeypatch.chdir(home)

    def complete(*words):
        done = parquetfs.run("complete", *words)
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout.decode().split()

    return complete


@pytest.mark.parametrize("command", ["mount", "unmount", "cat", "ls", "why", "write"])
def test_options_are_those_of_the_help(parquetfs, offers, command):
    listed = re.findall(r"^  (?:-\w,)?(--[\w-]+)", parquetfs.output(command, "--help").decode(), re.MULTILINE)
    assert command in offers("")
    assert sorted(offers(command, "--")[1:]) == sorted(listed)


def test_every_operator_and_format_is_one_that_paths_take(parquetfs, offers, tmp_path):
    words = {offer.removeprefix("country~") for offer in offers("cat", "events", "country~")[1:]}
    assert {"gt~", "notnull/", "regex~", "inlist~", "month", "sum"} <= words
    arguments = {"tz~": "UTC", "bin~": "5", "cast~": "string", "as~": "x"}
    (tmp_path / "A,B.txt").write_text("IE\n")
    for word in words:
        if word[-1] in "~/" and word not in arguments:
            step = ("tags~" if word == "has~" else "country~") + word + ("A,B/" if word.endswith("~") else "")
            parquetfs.cat("events", step + "amount.csv", "--with", tmp_path)
        else:
            views = [f"{name}~{word}{arguments.get(word, '')}.csv" for name in ("country", "amount", "event_ts")]
            assert any(parquetfs.run("cat", "events", view).returncode == 0 for view in views), word
    views = offers("cat", "events", "amount.")[1:]
    assert "amount.parquet" in views
    for view in views:
        assert parquetfs.cat("events", view)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["cat", "events", "event_"], ["event_date", "event_ts", *(f"event_date=2026-10-0{day}/" for day in "123")]),
        (["cat", "events", "country=IE~or~am"], ["country=IE~or~amount~"]),
        (["cat", "events", "@head~1/amount~be"], ["@head~1/amount~between~"]),
        (["cat", "events", "@head~1/@ta"], ["@head~1/@tail~"]),
        (["cat", "events", "country,amount~su"], ["country,amount~sum"]),
        (["cat", "events", "country,amount~sum.c"], ["country,amount~sum.csv"]),
        (["cat", "events", "event_ts~month~ge"], ["event_ts~month~ge~"]),
        (["cat", "events", "@sort~amount~de"], ["@sort~amount~desc/"]),
        (["cat", "events", "@by~country,dev"], [f"@by~country,device{end}" for end in "~,/"]),
        (["cat", "events", "@by~country/amount~med"], ["@by~country/amount~median"]),
        (["cat", "events", "@by~event_ts~day/event_ts_day.c"], ["@by~event_ts~day/event_ts_day.csv"]),
        (["cat", "--with", "vip=broken.parquet", "events", "user_id~inlist~"], ["user_id~inlist~vip/"]),
        (["cat", "--with", "vip=broken.parquet", "events", "@join~"], ["@join~vip~"]),
        (["cat", "orders", "@ba"], ["@back~"]),
        (["cat", "events", "@v"], []),
        (["cat", "orders", "@v"], ["@version~"]),
        (["cat", "orders", "@version~0/@v"], []),
        (["ls", "events", ".meta/values/de"], [".meta/values/device.csv"]),
        (["cat", "odd one.parquet", "place.zip.c"], ["place.zip.csv"]),
        (["cat", "--schema", "later int", "events", "later.c"], ["later.csv"]),
        (["cat", "events", "--threads", "2", "amount.c"], ["amount.csv"]),
        (["cat", "odd one.parquet", "x%2Cy%0A.c"], ["x%2Cy%0A.csv"]),
        (["write", "--compression", "s"], ["snappy"]),
        (["mount", "--list", "r"], ["rows"]),
        (["cat", "--threads", ""], []),
    ],
)
def test_offers(offers, words, expected):
    assert sorted(offers(*words)[1:]) == sorted(expected)


@pytest.mark.parametrize(
    "words",
    [
        ["cat", "missing", "a"],
        ["cat", "broken.parquet", "a"],
        ["cat", "events", "a~wrong~1/a"],
        ["cat", "--wrong", "events", "a"],
        ["cat", "--help", "events", "a"],
        ["cat", "--log-file", "made.log", "broken.parquet", "a"],
    ],
)
def test_mistakes_are_silent(offers, home, words):
    assert offers(*words) == ["files"]
    assert not (home / "made.log").exists()


# Values


@pytest.fixture
def values(parquetfs, home, monkeypatch):
    """`values(source, typed)` gives what the offers add to `typed`, in order."""
    monkeypatch.chdir(home)

    def complete(source, typed, *options):
        kind, *words = parquetfs.output("complete", "cat", *options, source, typed).decode().split("\n")[:-1]
        assert kind == "words"
        assert all(word.startswith(typed) for word in words)
        return [word.removeprefix(typed) for word in words]

    return complete


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("city=", ["Cobh/", "Cork/", "Lyon/", "Reno/"]),
        ("city!=Co", ["bh/", "rk/"]),
        ("city~eq~L", ["yon/"]),
        ("city=%4C", ["yon/"]),
        ("city=x", []),
        ("city~in~Co", ["bh", "rk"]),
        ("city~in~Cork", [",", "/"]),
        ("city~notin~Cork,Reno,", ["Cobh", "Lyon"]),
        ("year=", ["2025/", "2026/"]),
        ("year>=", ["2025/", "2026/"]),
        ("year~between~", ["2025,", "2026,"]),
        ("year~between~2025,", ["2025/", "2026/"]),
        ("region=", ["eu/", "us/"]),
        ("year=2025/region=", ["eu/"]),
        ("region=us/year=", ["2026/"]),
        ("year=2026/city=", ["Cobh/", "Reno/"]),
        ("year~gt~2025/region!=us/city=", ["Cobh/"]),
        ("year=1999/city=", []),
        ("year=2025~or~city=R", ["eno/"]),
        ("@sort~year/city=R", ["eno/"]),
    ],
)
def test_values_of_partitions_and_dictionaries(values, typed, expected):
    assert values("sales", typed) == expected


def test_an_offered_value_finds_its_rows(parquetfs, values, tmp_path):
    columns = {
        "text": [*ODD_VALUES, "", ".a", "@all", "x.csv"],
        "number": [-3, 2**40],
        "real": [0.1, 1e300],
        "money": [Decimal("1.50"), Decimal("-2.25")],
        "day": [date(2026, 1, 2), date(1999, 12, 31)],
        "time": [datetime(2026, 1, 2, 3, 4, 5, 6), datetime(2026, 1, 2)],
        "bytes": [b"\xff\x00", b"a/b"],
        "flag": [True, False],
    }
    for name, column in columns.items():
        source = put(tmp_path / f"{name}.parquet", id=range(len(column)), v=column, s=[{"v": v} for v in column])
        for typed in ("v=", "s.v~eq~"):
            found = [parquetfs.lines(source, f"{typed}{offer}id.txt") for offer in values(source, typed)]
            assert sorted(int(row) for (row,) in found) == list(range(len(column))), name


def test_partition_values_are_spelt_for_a_path(parquetfs, values, tmp_path):
    rows = pa.table({"k": ["a/b c", "12:30", None], "id": [0, 1, 2], "s": ["x", "y", "z"]})
    pq.write_to_dataset(rows, tmp_path / "hive", partition_cols=["k"])
    deltalake.write_deltalake(tmp_path / "delta", rows, partition_by=["k"])
    for source in (tmp_path / "hive", tmp_path / "delta"):
        offers = values(source, "k=")
        assert offers == ["12:30/", "__HIVE_DEFAULT_PARTITION__/", "a%2Fb c/"]
        assert [parquetfs.lines(source, f"k={offer}id.txt") for offer in offers] == [["1"], ["2"], ["0"]]
        assert values(source, "k!=") == ["12:30/", "a%2Fb c/"]
        assert values(source, "k=12%3A") == ["30/"]
        assert values(source, "k=a%2") == ["Fb c/"]
        assert values(source, "k=12:30/s=") == ["y/"]


def test_values_come_from_no_data_page(values, tmp_path):
    source = put(tmp_path / "t.parquet", v=["a", "b"] * 100)
    chunk = pq.read_metadata(source).row_group(0).column(0)
    with source.open("r+b") as file:
        file.seek(chunk.data_page_offset)
        file.write(b"\xff" * (chunk.dictionary_page_offset + chunk.total_compressed_size - chunk.data_page_offset))
    assert values(source, "v=") == ["a/", "b/"]
    pq.write_table(pa.table({"v": ["a", "b"]}), source, use_dictionary=False)
    assert values(source, "v=") == []


def test_a_damaged_file_hides_no_other_values(values, tmp_path):
    put(tmp_path / "part-0.parquet", v=["a"])
    (tmp_path / "part-1.parquet").write_bytes(b"PAR1 and no more")
    assert values(tmp_path, "v=") == ["a/"]


def test_limits_on_files_dictionaries_and_values(values, tmp_path):
    for part in range(40):
        put(tmp_path / f"files/part-{part:02}.parquet", v=[part])
    assert len(values(tmp_path / "files", "v=")) == 16
    source = tmp_path / "t.parquet"
    pq.write_table(pa.table({"v": range(100)}), source, row_group_size=1)
    assert len(values(source, "v=")) == 64
    pq.write_table(pa.table({"v": range(40_000)}), source, compression="none")
    assert values(source, "v=") == []
    # Of 30 dictionaries of 240,000 bytes, 17 fit into 4 MiB.
    pq.write_table(pa.table({"v": range(900_000)}), source, compression="none", row_group_size=30_000)
    assert values(source, "v=509999") == ["/"]
    assert values(source, "v=510000") == []
    put(source, v=[f"a{number:03}" for number in range(999)] + ["b"])
    offers = values(source, "v=")
    assert (len(offers), offers[0], offers[-1]) == (200, "a000/", "b/")
    assert len(values(source, "v=a5")) == 100


def test_a_large_table_is_not_listed_whole(parquetfs, values, tmp_path):
    for day in range(100, 250):
        put(tmp_path / f"day={day}/shop=s{day}/part-0.parquet", v=[day])
    # Whoever lists this partition fails.
    (tmp_path / "day=101/shop=s101").joinpath(*["d"] * 100).mkdir(parents=True)
    assert "deep" in parquetfs.error("ls", tmp_path)
    assert values(tmp_path, "day=") == [f"{day}/" for day in range(100, 250)]
    assert values(tmp_path, "day=24", "--schema", "day int, v long") == [f"{digit}/" for digit in range(10)]
    assert len(values(tmp_path, "day=", "--schema", "day int, v long")) == 150
    assert len(values(tmp_path, "shop=")) == 16
    assert len(values(tmp_path, "v=")) == 4
    assert values(tmp_path, "day=102/shop=") == ["s102/"]
    assert values(tmp_path, "day~in~102,104/v=") == ["102/", "104/"]


def test_a_server_that_never_answers_is_given_up(offers):
    with socket.create_server(("127.0.0.1", 0)) as server:
        endpoint = f"http://127.0.0.1:{server.getsockname()[1]}"
        assert offers("cat", "--endpoint-url", endpoint, "--no-sign-request", "s3://bucket/table", "a") == []


SHELLS = {
    "bash": (["bash", "--norc", "--noprofile"], f"source {SCRIPTS}/parquetfs.bash"),
    "zsh": (["zsh", "--no-rcs"], f"bindkey -e; fpath=({SCRIPTS} $fpath); autoload compinit; compinit -u -D"),
    "fish": (["fish", "--no-config"], f"fish_default_key_bindings; source {SCRIPTS}/parquetfs.fish"),
}


@pytest.fixture(scope="module", params=SHELLS)
def type_line(request, parquetfs, home, tmp_path_factory):
    """Types a line into a shell on a terminal, and returns the arguments that the line has come to hold."""
    command, setup = SHELLS[request.param]
    programs = tmp_path_factory.mktemp("bin")
    (programs / "parquetfs").symlink_to(parquetfs.path)
    (programs / "show").write_text("#!/bin/sh\nprintf '\\036'; printf '%s\\037' \"$@\"; printf '\\035'\n")
    (programs / "show").chmod(0o755)
    environment = {"PATH": f"{programs}:/usr/bin:/bin", "HOME": str(home), "TERM": "vt100", "LANG": "C.UTF-8"}
    terminal, shell_side = os.openpty()
    shell = subprocess.Popen(
        ["setsid", "--ctty", *command],
        stdin=shell_side,
        stdout=shell_side,
        stderr=shell_side,
        cwd=home,
        env=environment,
    )
    os.close(shell_side)

    def enter(keys):
        os.write(terminal, keys.encode() + b"\n")
        screen = b""
        while b"\x1d" not in screen:
            assert select.select([terminal], [], [], 30)[0], screen
            screen += os.read(terminal, 65536)
        return screen[screen.rindex(b"\x1e") + 1 : screen.index(b"\x1d")].decode().split("\x1f")[:-1]

    try:
        enter(f"{setup}; show")
        yield lambda keys: enter(f"parquetfs {keys}\x01show ")[1:]
    finally:
        shell.kill()
        shell.wait()
        os.close(terminal)


@pytest.mark.parametrize(
    ("keys", "last_words"),
    [
        ("unm\tX", ["unmount", "X"]),
        ("mount --allow\tX", ["--allow-other", "X"]),
        ("mount --sizes e\tX", ["--sizes", "exact", "X"]),
        ("mount --sizes=e\tX", ["--sizes=exact", "X"]),
        ("cat od\t", ["cat", "odd one.parquet"]),
        ("cat events broken.p\t", ["events", "broken.parquet"]),
        ("cat events am\t.csv", ["amount.csv"]),
        ("cat ~/events amount.c\tX", ["amount.csv", "X"]),
        ("cat events user_id,dev\t.c\tX", ["user_id,device.csv", "X"]),
        ("cat events amount~bet\t1,2/@al\t.c\t", ["amount~between~1,2/@all.csv"]),
        ("cat events country=IE/am\t.csv", ["country=IE/amount.csv"]),
        ("cat events amount~gt~1/dev\t.csv", ["amount~gt~1/device.csv"]),
        ("cat events @al\t.csv", ["@all.csv"]),
        ("cat events 'amount>5/dev\t.c\t", ["amount>5/device.csv"]),
        ("cat events country=\\$\\(a\\ b\\)/dev\t.c\t", ["country=$(a b)/device.csv"]),
        ("cat events @hea\t3", ["@head~3"]),
        ("ls events event_date=2\t2\tcountry~notn\tX", ["event_date=2026-10-02/country~notnull/X"]),
        ("cat events 'amount>5/device.c\t", ["amount>5/device.csv"]),
        ('cat events "country=I E/device.c\t', ["country=I E/device.csv"]),
        ("cat events 'amount>5'/device.c\t", ["amount>5/device.csv"]),
        ("unmount sales/year=2025/r\tX", ["sales/year=2025/region=eu/X"]),
        ("cat sales city=L\tci\t.c\t", ["city=Lyon/city.csv"]),
        ("cat sales year=2025/region=\tX", ["year=2025/region=eu/X"]),
        ("cat sales region=us/city!=\tX", ["region=us/city!=Reno/X"]),
        ("cat sales city~eq~R\tX", ["city~eq~Reno/X"]),
        ("cat sales city~in~L\t,R\t/X", ["city~in~Lyon,Reno/X"]),
        ("cat sales year~between~2025\t2026\tX", ["year~between~2025,2026/X"]),
        ("cat sales city=C\tr\tX", ["city=Cork/X"]),
        ("cat sales city=bro\t", ["city=bro"]),
        ("cat values.parquet v=m\\ 12:3\tX", ["v=m 12:30 @home #1/X"]),
        ("cat odd\\ one.parquet first\\ name~bet\t1,2", ["first name~between~1,2"]),
    ],
)
def test_tab(type_line, keys, last_words):
    assert type_line(keys)[-len(last_words) :] == last_words


@pytest.mark.parametrize("quote", ["", "'", '"'])
@pytest.mark.parametrize("column", ODD_COLUMNS)
def test_a_name_stays_text(type_line, home, column, quote):
    assert type_line(f"cat 'odd one.parquet' {quote}{column[0]}\t.c\t") == ["cat", "odd one.parquet", f"{column}.csv"]
    assert not (home / "ran").exists()


@pytest.mark.parametrize("quote", ["", "'", '"'])
@pytest.mark.parametrize("spelt", ODD_VALUES.values())
def test_a_value_stays_text(type_line, home, spelt, quote):
    assert type_line(f"cat values.parquet {quote}v={spelt[0]}\tv.c\t") == ["cat", "values.parquet", f"v={spelt}/v.csv"]
    assert not (home / "ran").exists()
