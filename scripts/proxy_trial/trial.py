"""What run.sh runs. It prints two tables, and exits 1 unless every check holds."""

import json
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import pairwise
from pathlib import Path

import httpx
import openai

from tests.proxy.process import running
from tests.proxy.providers import PROVIDERS
from tests.proxy.upstream import DIE, Upstream
from tests.support.redis_server import free_port, wait_for

TOOLS, TRACES = map(Path, sys.argv[1:])
# Each JavaScript SDK, and the API that it speaks.
NODE_SDKS = {
    "openai chat": "chat",
    "openai responses": "responses",
    "anthropic": "anthropic",
    "ollama": "ollama-chat",
    "genai": "gemini",
    "ai chat": "chat",
    "ai responses": "responses",
    "ai anthropic": "anthropic",
}
RECORDINGS = {"chat": "openai", "responses": "azure", "gemini": "gemini"}
STORY = "Tell me a long story about a lighthouse keeper."
# Nothing is set for streaming, so nginx buffers by default. It ignores `user` unless it is run by root.
NGINX = """user root; daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
http {{
  access_log off;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass {proxy}; }} }}
}}"""


def ask_node(sdk, url, prompt="Hello?"):
    command = ["node", TOOLS / "ask.js", sdk, url, prompt]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as node:
        yield from map(json.loads, node.stdout)
        if node.wait():
            raise RuntimeError(node.stderr.read().strip())


def read(pieces):
    """The text, the most characters that came within 50 ms, and the error if there was one."""
    timed, error = [], None
    try:
        timed += ((time.monotonic(), piece) for piece in pieces if isinstance(piece, str))
    except Exception as raised:
        error = raised
    jumps = (sum(len(piece) for at_s, piece in timed if start_s <= at_s < start_s + 0.05) for start_s, _ in timed)
    return "".join(piece for _, piece in timed), max(jumps, default=0), error


def recording(name):
    """The briefest of those with a few hundred characters."""
    traces = map(json.loads, (TRACES / f"{name}.jsonl").read_text().splitlines())
    long_enough = (trace for trace in traces if len("".join(trace["chunks"])) > 300)
    return min(long_enough, key=lambda trace: trace["arrivals_s"][-1] - trace["arrivals_s"][0])


def replay(upstream, provider, trace):
    """With the first wait cut to a second. The closing events wait too, since their tool call lets all text out."""
    before, middle, after = provider.frames(trace["chunks"])
    gaps_s = [1.0, *(float(later - earlier) for earlier, later in pairwise(trace["arrivals_s"]))]
    timed = (step for pair in zip(gaps_s, middle, strict=True) for step in pair)
    upstream.play([*before, *timed, 0.6, *after], provider.headers)


def try_sdks(upstream, proxies):
    clients = [(f"Python, {api}", api, provider.ask) for api, provider in PROVIDERS.items()]
    clients += [(f"npm {sdk}", api, partial(ask_node, sdk)) for sdk, api in NODE_SDKS.items()]
    print("| SDK | Recording | Whole | Largest jump, direct | Through the proxy | A death raises, after the text |")
    print("|---|---|---|--:|--:|---|")
    for name, api, ask in clients:
        provider, source = PROVIDERS[api], RECORDINGS.get(api, "anthropic")
        trace, proxy = recording(source), proxies[source]
        replay(upstream, provider, trace)
        _, direct_jump, _ = read(ask(upstream.url))
        replay(upstream, provider, trace)
        text, jump, error = read(ask(proxy))
        whole = text == "".join(trace["chunks"]) and error is None
        before, middle, _ = provider.frames(["Half an ", "answer", "unsent"])
        upstream.play([*before, *middle[:2], DIE], provider.headers)
        half, _, death = read(ask(proxy))
        raises = half == "Half an answer" and death is not None
        print(f"| {name} | {source} | {whole} {error or ''}| {direct_jump} | {jump} | {raises} |", flush=True)
        # OpenAI's own stream is already even.
        yield whole and raises and (jump < direct_jump or source == "openai")


@contextmanager
def process_of(*command, ready_url):
    def is_ready():
        try:
            return httpx.get(ready_url).is_success
        except httpx.TransportError:
            return False

    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(is_ready, 60)
            yield process
        finally:
            process.kill()


def try_llama(model, direct, front, backends):
    def ask(url, max_tokens):
        client = openai.OpenAI(base_url=f"{url}/v1", api_key="none", max_retries=0)
        messages = [{"role": "user", "content": STORY}]
        with client.chat.completions.create(model="m", messages=messages, max_tokens=max_tokens, stream=True) as stream:
            yield from (choice.delta.content for chunk in stream for choice in chunk.choices if choice.delta.content)

    def is_idle():
        return not any(slot["is_processing"] for slot in httpx.get(f"{direct}/slots").json())

    def killing_the_model(pieces):
        for count, piece in enumerate(pieces):
            if count == 10:
                model.kill()
            yield piece

    (expected, _, _), (text, jump, error) = read(ask(direct, 100)), read(ask(front, 100))
    yield f"The same {len(text)} characters as direct", text == expected != "" and error is None
    yield f"nginx holds nothing back: the largest jump is {jump}", jump < len(text) / 4
    for api in ("chat", "anthropic"):
        (expected, _, _), (text, _, error) = (read(PROVIDERS[api].ask(url)) for url in (direct, front))
        yield f"Python, {api}: the same {len(text)} characters", text == expected != "" and error is None
    text, _, error = read(ask_node("ai chat", front))
    yield f"npm ai: {len(text)} characters", bool(text) and error is None

    pieces = ask(front, 1000)
    next(pieces)
    pieces.close()
    hung_up_s = time.monotonic()
    wait_for(is_idle, 60)
    yield f"A hang-up frees the model in {(idle_s := time.monotonic() - hung_up_s):.2f} s", idle_s < 2

    text, _, error = read(killing_the_model(ask(front, 1000)))
    yield f"Killed in mid-answer: {len(text)} characters, then {error!r}", bool(text) and "broke off" in str(error)
    _, _, error = read(ask(front, 1))
    yield "The next request gets 502", getattr(error, "status_code", None) == 502
    time.sleep(5)
    print(subprocess.run(backends, capture_output=True, text=True, check=True).stdout)


def main():
    warnings.simplefilter("ignore", DeprecationWarning)

    def start_proxy(*options):
        return str(start(running(*options))[1].base_url).rstrip("/")

    with ExitStack() as stack:
        start = stack.enter_context
        folder = Path(start(tempfile.TemporaryDirectory()))
        upstream, service_port = start(Upstream()), free_port()
        target = ("--target", f"127.0.0.1:{service_port}")
        port, front_port = free_port(), free_port()
        direct, front = f"http://127.0.0.1:{port}", f"http://127.0.0.1:{front_port}"
        llama = ("llama-server", "--model", TOOLS / "model.gguf", "--host", "127.0.0.1", "--port", port, "--temp", 0)
        model = start(process_of(*llama, "--threads", 1, "--no-cache-prompt", ready_url=f"{direct}/health"))
        proxy = start_proxy("--upstream", direct, "--service-port", service_port, "--sqlite-path", folder / "store")
        # Plans follow what a backend has been doing, so each recording is a backend of its own.
        names = {"anthropic", *RECORDINGS.values()}
        proxies = {name: start_proxy("--upstream", upstream.url, "--name", name, *target) for name in names}
        passed = list(try_sdks(upstream, proxies))

        (folder / "nginx.conf").write_text(NGINX.format(port=front_port, proxy=proxy))
        start(process_of("nginx", "-e", "stderr", "-p", folder, "-c", "nginx.conf", ready_url=f"{front}/health"))
        print("\n| llama.cpp, through the proxy and nginx | Holds |\n|---|---|")
        backends = [sys.executable, "-m", "legato_cli", "backends", *target]
        for what, holds in try_llama(model, direct, front, backends):
            print(f"| {what} | {holds} |", flush=True)
            passed.append(holds)
    return not all(passed)


if __name__ == "__main__":
    sys.exit(main())
