"""A loopback proxy in front of a server, which counts requests and adds delay and faults."""

import asyncio
import random
import re
import threading
from dataclasses import dataclass
from urllib.parse import unquote


@dataclass
class Request:
    method: str
    target: str  # The path and the query, decoded.
    headers: dict  # By lower-case name.
    body_bytes: int = 0  # Of the server's answer.

    @property
    def is_listing(self):
        return "list-type=2" in self.target


def headers_in(head):
    lines = head.decode().split("\r\n")[1:-2]
    return {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}


def reply(status, body=b"", headers=()):
    """An answer for a fault to give in place of the server's."""
    fields = {"Content-Length": len(body), **dict(headers)}
    lines = [f"HTTP/1.1 {status} Test", *(f"{name}: {value}" for name, value in fields.items()), "", ""]
    return "\r\n".join(lines).encode() + body


def short_body(head, body):
    """A whole answer, as far as HTTP can tell, that holds too little."""
    half = body[: len(body) // 2]
    return re.sub(rb"(?i)content-length: \d+", b"Content-Length: %d" % len(half), head) + half if body else head


FAULTS = [
    "reset",
    "cut",
    short_body,
    reply(500, b"<Error><Code>InternalError</Code></Error>"),
    reply(502, b"<html>"),
    reply(503, b"<Error><Code>SlowDown</Code></Error>"),
    reply(504),
    reply(429),
]


def one_in_five(faults=FAULTS):
    """For Proxy.fault."""
    chance = random.Random(1)
    return lambda request: chance.choice(faults) if chance.random() < 0.2 else None


class Proxy:
    """Passes requests on, with their Host header as it is.

    `delay` is in seconds. `fault(request)` returns None to pass the request on, or else one of:
      "reset"     the connection is dropped
      "cut"       it is closed half way through the answer
      "silent"    nothing is ever sent
      bytes       the answer, from reply()
      a function  from the head and the body of the server's answer to the bytes to send
    """

    def __init__(self, server_port, tls=None):
        self.delay = 0
        self.fault = lambda request: None
        self.unanswered = 0  # Requests that met silence, and whose sender still waits.
        self.reset_counts()
        self._server_port = server_port
        self._under_way = 0
        started = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=[self._listen(tls, started)], daemon=True)
        self._thread.start()
        assert started.wait(60)

    def reset_counts(self):
        self.requests = []
        self.connections = 0
        self.most_at_once = 0

    @property
    def body_bytes(self):
        return sum(request.body_bytes for request in self.requests)

    def close(self):
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._closing.set)
            self._thread.join()

    async def _listen(self, tls, started):
        self._loop = asyncio.get_running_loop()
        self._closing = asyncio.Event()
        listener = await asyncio.start_server(self._serve, "127.0.0.1", 0, backlog=1024, ssl=tls)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
        started.set()
        await self._closing.wait()
        listener.close()

    async def _serve(self, reader, writer):
        self.connections += 1
        upstream = await asyncio.open_connection("127.0.0.1", self._server_port, limit=1 << 20)
        try:
            while await self._answer(await reader.readuntil(b"\r\n\r\n"), reader, writer, upstream):
                await writer.drain()
        except (asyncio.IncompleteReadError, asyncio.CancelledError, OSError):
            writer.transport.abort()
        finally:
            writer.close()
            upstream[1].close()

    async def _answer(self, head, reader, writer, upstream):
        """Returns whether the connection goes on."""
        method, target, _ = head.decode().split(" ", 2)
        request = Request(method, unquote(target), headers_in(head))
        head += await reader.readexactly(int(request.headers.get("content-length", 0)))
        self.requests.append(request)
        fault = self.fault(request)
        if fault == "reset":
            raise ConnectionResetError
        if fault == "silent":
            self.unanswered += 1
            try:
                await reader.read()
            finally:
                self.unanswered -= 1
            return False
        if isinstance(fault, bytes):
            writer.write(fault[: fault.index(b"\r\n\r\n") + 4] if method == "HEAD" else fault)
            return True
        self._under_way += 1
        self.most_at_once = max(self.most_at_once, self._under_way)
        try:
            await asyncio.sleep(self.delay)
            head, body = await self._ask(head, method, *upstream)
        finally:
            self._under_way -= 1
        request.body_bytes = len(body)
        if fault == "cut":
            writer.write(head + body[: len(body) // 2] if body else head[: len(head) // 2])
            return False
        answer = fault(head, body) if fault else head + body
        writer.write(answer)
        return b"connection: close" not in (head + answer[: answer.find(b"\r\n\r\n")]).lower()

    @staticmethod
    async def _ask(request, method, reader, writer):
        """An answer that comes in chunks is joined, and given a length."""
        writer.write(request)
        head = await reader.readuntil(b"\r\n\r\n")
        headers = headers_in(head)
        if method == "HEAD" or "transfer-encoding" not in headers:
            return head, await reader.readexactly(0 if method == "HEAD" else int(headers.get("content-length", 0)))
        body = b""
        while size := int(await reader.readline(), 16):
            body += (await reader.readexactly(size + 2))[:size]
        await reader.readline()
        return re.sub(rb"(?i)transfer-encoding: chunked", b"Content-Length: %d" % len(body), head), body
