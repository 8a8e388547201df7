"""Runs the installed `legato proxy` before an upstream that dies in mid-answer. Usage: proxy_check.py TARGET

The caller must get all the text, then an error. That relies on a private method of aiohttp, so install_check.sh runs
this at the lowest and the newest version.
"""

import json
import re
import subprocess
import sys
import threading
from http.client import HTTPConnection, IncompleteRead
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

TEXT = "A burst that is long enough for the pacer to cut into many pieces."


class Upstream(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        event = f"data: {json.dumps({'choices': [{'index': 0, 'delta': {'content': TEXT}}]})}\n\n"
        head = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
        self.wfile.write(f"{head}{len(event):x}\r\n{event}\r\n".encode())


upstream = HTTPServer(("127.0.0.1", 0), Upstream)
threading.Thread(target=upstream.serve_forever, daemon=True).start()
options = ["--upstream", f"http://127.0.0.1:{upstream.server_port}", "--target", sys.argv[1], "--port", "0"]
command = [Path(sys.executable).with_name("legato"), "proxy", *options]
with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as proxy:
    try:
        caller = HTTPConnection(proxy.stdout.readline().split("http://")[1].strip(), timeout=60)
        caller.request("POST", "/v1/chat/completions", json.dumps({"model": "m", "stream": True, "messages": []}))
        caller.getresponse().read()
        sys.exit("the proxy passed a broken stream on as a whole one")
    except IncompleteRead as broken:
        *chunks, error = map(json.loads, re.findall("data: (.*)", broken.partial.decode()))
    finally:
        proxy.terminate()

assert len(chunks) > 2, chunks
assert "".join(chunk["choices"][0]["delta"]["content"] for chunk in chunks) == TEXT
assert "broke off" in error["error"]["message"]
