"""A model server on loopback that plays a script to whichever provider's package calls it."""

import json
import queue
import select
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

HEADERS = object()
HANG_UP = object()


class ScriptedLlm(ThreadingHTTPServer):
    """A script holds dicts to send as server-sent events, bytes to send as they are, seconds to wait, Events to
    wait for, and HANG_UP. The response's headers go out at HEADERS, or else with the first dict.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.scripts = queue.Queue()
        self.caller_left = threading.Event()

    def play(self, *scripts):
        for script in scripts:
            self.scripts.put(script)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        self.server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.close_connection, self._answered = True, False
        try:
            for step in self.server.scripts.get_nowait():
                if step is HANG_UP:
                    return
                self._take(step)
        except ConnectionError:
            self.server.caller_left.set()
            return
        with suppress(ConnectionError):
            if "chat/completions" in self.path:
                self._send("data: [DONE]\n\n")
            self._send("")

    def _take(self, step):
        if isinstance(step, float):
            time.sleep(step)
        elif isinstance(step, threading.Event):
            while not step.wait(0.01):
                if select.select([self.connection], [], [], 0)[0]:
                    raise ConnectionResetError
        elif step is HEADERS:
            self._send(": ready\n\n")
        elif isinstance(step, bytes):
            self._send(step)
        else:
            name = f"event: {step['type']}\n" if "type" in step else ""
            self._send(f"{name}data: {json.dumps(step)}\n\n")

    def _send(self, text):
        if not self._answered:
            self._answered = True
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.send_header("Transfer-Encoding", "chunked")
            self.send_header("Connection", "close")
            self.end_headers()
        data = text if isinstance(text, bytes) else text.encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def log_message(self, *args):
        pass


@pytest.fixture
def llm():
    with ScriptedLlm() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
