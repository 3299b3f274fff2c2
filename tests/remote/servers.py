"""What the tests of every service need in order to run a server, a stand-in or an official client."""

import json
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, folder, is_ready, environment=None):
    """A server's process, from when it is ready. It sees only `environment`, and logs to `folder`."""
    log = folder / "server.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            command, cwd=folder, env={"HOME": str(folder), **(environment or {})}, stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + 180
        while not is_ready():
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)
        yield process
    finally:
        process.kill()
        process.wait()


@dataclass
class Asked:
    method: str
    path: str  # Still encoded.
    query: dict
    headers: dict  # By lower-case name.
    body: bytes


class StandIn:
    """A server of our own. A subclass's `answer(asked)` returns the status, the body and perhaps some headers.

    A body that is not bytes is sent as JSON.
    """

    def __init__(self):
        self.requests = []
        stand_in = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def serve(self):
                path, _, query = self.path.partition("?")
                headers = {name.lower(): value for name, value in self.headers.items()}
                sent = self.rfile.read(int(headers.get("content-length", 0)))
                asked = Asked(self.command, path, dict(parse_qsl(query, keep_blank_values=True)), headers, sent)
                stand_in.requests.append(asked)
                status, body, *more = stand_in.answer(asked)
                fields = {} if isinstance(body, bytes) else {"Content-Type": "application/json"}
                body = json.dumps(body).encode() if fields else body
                self.send_response(status)
                for name, value in {**fields, "Content-Length": len(body), **dict(*more)}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                if self.command != "HEAD":
                    self.wfile.write(body)

            do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = serve

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 256

            def handle_error(self, request, address):
                if not isinstance(sys.exception(), ConnectionError):
                    super().handle_error(request, address)

        self._server = Server(("127.0.0.1", 0), Handler)
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def answer(self, asked):
        raise NotImplementedError

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


def ranged(asked, data, headers):
    """A stand-in's answer to a request for `data`, or for a range of it."""
    if "range" not in asked.headers:
        return 200, data, headers
    first, last = asked.headers["range"].removeprefix("bytes=").split("-")
    first, last = int(first), min(int(last or len(data)), len(data) - 1)
    if first > last:
        return 416, b""
    return 206, data[first : last + 1], {**headers, "Content-Range": f"bytes {first}-{last}/{len(data)}"}
