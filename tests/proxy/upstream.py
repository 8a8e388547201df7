"""A model server on loopback that sends exactly the bytes that a test gives it."""

import queue
import select
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

DIE = object()
SSE = {"Content-Type": "text/event-stream"}
JSON = {"Content-Type": "application/json"}


@dataclass
class Reply:
    """Steps are bytes to send, seconds to wait, Events to wait for, and DIE. The headers go with the first bytes."""

    steps: object
    headers: dict = field(default_factory=SSE.copy)
    status: int = 200
    sent_bytes: int = 0
    caller_left: threading.Event = field(default_factory=threading.Event)


class Request(NamedTuple):
    method: str
    path: str
    headers: object
    body: bytes


class Upstream(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.replies = [], queue.Queue()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def play(self, *arguments, **keywords):
        reply = Reply(*arguments, **keywords)
        self.replies.put(reply)
        return reply

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        self.server.requests.append(Request(self.command, self.requestline.split()[1], self.headers, self._body()))
        self.close_connection, self._started, self._reply = True, False, self.server.replies.get_nowait()
        try:
            for step in self._reply.steps:
                if step is DIE:
                    return
                self._take(step)
            self._send(b"")
        except ConnectionError:
            self._reply.caller_left.set()

    do_GET = do_PUT = do_DELETE = do_OPTIONS = do_POST  # noqa: N815

    def _body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def _take(self, step):
        if isinstance(step, float):
            time.sleep(step)
        elif isinstance(step, threading.Event):
            while not step.wait(0.01):
                if select.select([self.connection], [], [], 0)[0]:
                    raise ConnectionResetError
        else:
            self._send(step)

    def _send(self, data):
        chunked = "Content-Length" not in self._reply.headers
        if not self._started:
            self._started = True
            self.send_response(self._reply.status)
            framing = {"Connection": "close", **({"Transfer-Encoding": "chunked"} if chunked else {})}
            for name, value in (self._reply.headers | framing).items():
                self.send_header(name, value)
            self.end_headers()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data) if chunked else data)
        self._reply.sent_bytes += len(data)

    def log_message(self, *args):
        pass
