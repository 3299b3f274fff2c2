"""Completion: the words that the program offers, and what Tab does with them in real shells."""

import os
import re
import select
import socket
import subprocess
from pathlib import Path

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


@pytest.fixture(scope="module")
def home(parquetfs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    for table in ("events", "orders"):
        (folder / table).symlink_to(PACKAGING / "sample" / table)
    row = dict.fromkeys([*ODD_COLUMNS, "x,y\n"], 1) | {"place": {"city": "Cork", "zip": "T12"}}
    parquetfs.write_rows(folder / "odd one.parquet", [row])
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
