"""The line of progress that long commands show, on a real terminal.

No command here is slow by itself. Each waits for the test: for a line in the FIFO `gate`, or for the test's server.
"""

import fcntl
import os
import re
import select
import signal
import socket
import struct
import subprocess
import termios
from contextlib import ExitStack, suppress

import pytest

ROWS = 2_000_000
WIPE = "\r\033[K"
# It takes 4 MB of the output, and the rest once the gate opens.
HELD = "{ head -c 4000000; read -r -u 3; cat; } 3<gate"
LINE = r"\r(\d+)%, [\d.]+ MiB written, [\d.]+ \w*B/s, (\d+) s\033\[K"


class Terminal:
    """A bash script with job control, on a terminal of its own."""

    def __init__(self, parquetfs, folder, script, width):
        self.folder, self.shown = folder, ""
        self.screen, theirs = os.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, width, 0, 0))
        os.mkfifo(folder / "gate")
        self.gate = os.open(folder / "gate", os.O_RDWR)
        (folder / "parquetfs").symlink_to(parquetfs.path)
        self.shell = subprocess.Popen(
            ["setsid", "--ctty", "bash", "-m", "-o", "pipefail", "-c", script],
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            cwd=folder,
            env=os.environ | {"PATH": f"{folder}:/usr/bin:/bin", "TERM": "vt100"},
        )
        os.close(theirs)

    def _read(self):
        assert select.select([self.screen], [], [], 60)[0], self.shown
        self.shown += os.read(self.screen, 65536).decode()

    def wait_for(self, pattern):
        while not (found := re.search(pattern, self.shown)):
            self._read()
        return found

    def type(self, keys):
        os.write(self.screen, keys.encode())

    def open_gate(self):
        os.write(self.gate, b"\n")

    def finish(self):
        """What the terminal is left with, less empty lines."""
        with suppress(OSError):
            while True:
                self._read()
        self.shell.wait(60)
        return [rest for line in self.shown.split("\r\n") if (rest := line.rpartition(WIPE)[2])]

    def close(self):
        os.close(self.screen)
        os.close(self.gate)
        self.shell.kill()
        self.shell.wait()


@pytest.fixture(scope="module")
def numbers(parquetfs, tmp_path_factory):
    path = tmp_path_factory.mktemp("progress") / "numbers.parquet"
    path.with_suffix(".csv").write_text("n\n" + "".join(f"{number}\n" for number in range(ROWS)))
    parquetfs.output("write", path.with_suffix(".csv"), path, "--row-group-rows", 100_000)
    return path


@pytest.fixture
def terminal(parquetfs, numbers, tmp_path_factory):
    with ExitStack() as cleanup:

        def start(script, width=80):
            folder = tmp_path_factory.mktemp("terminal")
            (folder / "numbers.parquet").symlink_to(numbers)
            started = Terminal(parquetfs, folder, script, width)
            cleanup.callback(started.close)
            return started

        yield start


@pytest.fixture
def server():
    """It answers nothing."""
    with socket.create_server(("127.0.0.1", 0)) as listening:
        listening.settimeout(60)
        listening_at = f"--endpoint-url http://127.0.0.1:{listening.getsockname()[1]} --no-sign-request"
        yield listening, f"{listening_at} s3://bucket/table"


def test_cat_shows_its_share_after_a_second_and_wipes_it(terminal):
    shell = terminal(f"parquetfs cat numbers.parquet n.txt | {HELD} | cat >out")
    assert 0 < int(shell.wait_for(LINE)[1]) < 100
    shell.open_gate()
    assert shell.finish() == []
    assert " 0 s" not in shell.shown
    assert (shell.folder / "out").read_text() == "".join(f"{number}\n" for number in range(ROWS))


def test_the_line_fits_the_width(terminal):
    shell = terminal(f"parquetfs cat numbers.parquet n.txt | {HELD} >out", width=20)
    shell.wait_for("%, .* MiB")
    shell.open_gate()
    assert shell.finish() == []
    assert max(len(line) for line in re.findall(r"\r(.*?)\033\[K", shell.shown)) + len("^C") < 20


def test_nothing_shows_where_it_would_be_in_the_way(terminal):
    cat = "parquetfs cat numbers.parquet n.txt"
    started = "{ head -c 1 >/dev/null; echo started >/dev/tty; read -r -u 3; cat; } 3<gate"
    scripts = [
        f"{cat} | {started} | tail -n 1",
        f"{cat} | {started} | cat | grep 1999999",
        f'echo "$({cat} | {started} | tail -n 1)"',
        f"{cat} 2>errors | {started} >out; cat errors; tail -n 1 out",
        f"TERM=dumb {cat} | {started} >out; tail -n 1 out",
        f"{cat} | {started} >out & wait 2>/dev/null; tail -n 1 out",
    ]
    shells = [terminal(script) for script in scripts]
    for shell in shells:
        shell.wait_for("started")
    # One that began later tells when they would have shown a line.
    terminal(f"{cat} | {HELD} >out").wait_for(r", ([2-9]|\d\d+) s")
    for script, shell in zip(scripts, shells, strict=True):
        shell.open_gate()
        assert shell.finish()[-1] == "1999999", script
        assert "\033" not in shell.shown, script


def test_output_to_the_terminal_gets_no_line(terminal, server):
    listening, source = server
    shell = terminal(f"parquetfs cat {source} n.txt")
    with listening.accept()[0]:
        terminal(f"parquetfs ls {source} >out").wait_for(r"\rreading, ([2-9]|\d\d+) s")
        shell.type("\x03")
        assert shell.finish() == ["^C"]


def test_a_failure_is_on_a_line_of_its_own(terminal, server):
    listening, source = server
    shell = terminal(f"parquetfs cat {source} n.txt >out")
    shell.wait_for("reading")
    listening.settimeout(0.1)
    while shell.shell.poll() is None:
        with suppress(TimeoutError), listening.accept()[0] as client:
            client.recv(65536)
            client.sendall(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
    (message,) = shell.finish()
    assert message.startswith("parquetfs: s3://bucket/table")
    assert shell.shell.returncode == 1


def test_the_prompt_of_a_token_command_is_left_alone(terminal, server):
    listening, source = server
    ask = "sh -c 'printf passphrase: >&2; read -r _ <gate; echo >&2; echo token'"
    url = f"http://127.0.0.1:{listening.getsockname()[1]}/t.parquet"
    shell = terminal(f'exec parquetfs cat {url} n.txt --token-command "{ask}" >out')
    shell.wait_for("passphrase:")
    terminal(f"parquetfs ls {source} >out").wait_for(r"\rreading, ([2-9]|\d\d+) s")
    shell.open_gate()
    shell.wait_for(r"passphrase:\r\n\rreading")


def test_ctrl_c_wipes_the_line_and_ends_the_command(terminal, server):
    shell = terminal(f"exec parquetfs cat {server[1]} n.txt >out")
    shell.wait_for("reading")
    shell.type("\x03")
    assert shell.finish() == []
    assert shell.shell.returncode == -signal.SIGINT


def test_ctrl_z_wipes_the_line_and_fg_brings_it_back(terminal, server):
    shell = terminal(f"parquetfs cat {server[1]} n.txt >out; echo stopped $?; fg")
    shell.wait_for("reading")
    shell.type("\x1a")
    shell.wait_for(rf"(?s)stopped {128 + signal.SIGTSTP}.*reading")
    shell.type("\x03")
    assert not any("reading" in line for line in shell.finish())


def test_write_counts_rows_and_its_summary_stands_alone(terminal):
    shell = terminal("{ echo n; seq 3000000; read -r _ <gate; echo 7; } | parquetfs write - out.parquet")
    shell.wait_for(r"\r[\d,]+ rows read, [\d,]+ rows/s, \d+ s")
    shell.open_gate()
    (summary,) = shell.finish()
    assert summary.startswith("wrote 3,000,001 rows")


def test_an_interrupted_write_says_only_that(terminal):
    shell = terminal("exec parquetfs write - out.parquet <gate")
    shell.wait_for("reading")
    shell.type("\x03")
    assert shell.finish() == ["parquetfs: interrupted; nothing was written"]
