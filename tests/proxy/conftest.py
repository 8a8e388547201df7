"""A real proxy in a thread of the test's process, between a scripted upstream and the shared service."""

import asyncio
import threading
import uuid
from contextlib import ExitStack, contextmanager

import httpx
import pytest
import uvloop

import legato
from legato_proxy.metrics import Metrics
from legato_proxy.regenerations import new_table
from legato_proxy.server import serving
from legato_proxy.settings import Settings
from legato_service.ports import listen
from tests.proxy.upstream import Upstream
from tests.support.redis_server import wait_for


class RunningProxy(httpx.Client):
    """A caller of the proxy, which can also stop it."""

    def __init__(self, settings):
        listener, self._stopping = listen("127.0.0.1", 0), threading.Event()
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        # Loading the public roots would take longer than most of these tests.
        super().__init__(base_url=self.url, timeout=60, trust_env=False, verify=False)
        self._thread = threading.Thread(target=lambda: uvloop.run(self._serve(settings, listener)), daemon=True)
        self._thread.start()

    async def _serve(self, settings, listener):
        async with serving(settings, listener, Metrics(), new_table()):
            await asyncio.to_thread(self._stopping.wait)

    def stop(self, wait=True):
        self._stopping.set()
        if wait:
            self._thread.join()

    def metric(self, series):
        lines = self.get("/legato/metrics").text.splitlines()
        return next(float(line.split()[1]) for line in lines if line.startswith(f"legato_proxy_{series} "))

    @contextmanager
    def ask(self, provider, headers=None, **fields):
        with self.stream("POST", provider.path, json=provider.body | fields, headers=headers) as response:
            yield response

    def read(self, provider, headers=None, **fields):
        return self.post(provider.path, json=provider.body | fields, headers=headers)


@pytest.fixture
def upstream():
    with Upstream() as server:
        yield server


@pytest.fixture
def start_proxy(upstream, service):
    """Takes Settings' fields. Each proxy has backends of its own, so that no test's plans depend on another's."""
    with ExitStack() as stack:

        def start(**fields):
            defaults = {"upstream": upstream.url, "target": service.address, "name": uuid.uuid4().hex, "grace_s": 5}
            proxy = stack.enter_context(RunningProxy(Settings(**defaults | fields)))
            stack.callback(proxy.stop)
            return proxy

        yield start


@pytest.fixture
def proxy(start_proxy):
    return start_proxy()


@pytest.fixture
def user():
    return uuid.uuid4().hex


@pytest.fixture
def record_of(service):
    """Waits for the stored record of a response's answer. Only rated answers can be listed, so it adds a measure."""

    def find(answer_id):
        return next((a for a in service.engine.store.answers.rated() if a.answer_id == answer_id and a.backend), None)

    def record_of(response, user_id=""):
        answer_id = response.headers["X-Legato-Answer-Id"]
        client.submit_feedback(answer_id=answer_id, user_id=user_id, feedback=legato.Feedback(measures={"seen": 1}))
        return wait_for(lambda: find(answer_id))

    with legato.Client(service.address, timeout_s=30) as client:
        yield record_of
