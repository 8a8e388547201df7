"""Texts for a judge to read, and a model server on loopback that grades them."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from legato_judge import Judge

QUESTION = "Tell me about the lighthouse at Skerry Point."
SOURCES = [
    "The lighthouse at Skerry Point was completed in March 1874 by the engineer Alma Reid. It is 41 metres tall. "
    "About 7,000 people visit it each year.",
    "Tickets cost 12.50 pounds for adults. Children under four enter free.",
]
FAITHFUL = "The lighthouse was completed in 1874 by Alma Reid. It is 41 metres tall."
INVENTED = "Pablo Marquez painted it gold in 1923. A secret casino with 40 tables lies underneath."


@pytest.fixture(scope="session")
def judge():
    with Judge() as built_in:
        yield built_in


def completion(content, **choice):
    content = content if isinstance(content, str) else json.dumps(content)
    return {"choices": [{"message": {"role": "assistant", "content": content}, **choice}]}


class Grader(ThreadingHTTPServer):
    """`reply` takes a request's body, and gives a status and a body, or an iterator of bytes to send one by one."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.headers = []
        self.reply = lambda _: (200, completion({"accuracy": 2, "density": 5, "like": 3}))

    def handle_error(self, *_):
        """A caller that gives up is no fault here."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.headers.append(self.headers)
        status, body = self.server.reply(request) if self.path == "/v1/chat/completions" else (404, {})
        self.send_response(status)
        self.send_header("Location", "/v1/chat/completions")
        self.end_headers()
        for part in [json.dumps(body).encode()] if isinstance(body, dict) else body:
            self.wfile.write(part)

    def log_message(self, *_):
        pass


@pytest.fixture
def grader():
    with Grader() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
