"""Lets one test body drive both clients: scripted sources, and a blocking face for the async client."""

import asyncio
import inspect
import threading
import time
from collections.abc import AsyncGenerator, Iterator

import legato


def wait_until(condition, timeout_s=30):
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.005)
    return value


def text_of(events, reasoning=False):
    return "".join(e.text for e in events if isinstance(e, legato.Text) and e.reasoning == reasoning)


class Script:
    """A source for either client. A step is a chunk, seconds to wait, an Event to wait for, or an error to raise."""

    def __init__(self, *steps):
        self._steps = (step for item in steps for step in (item if isinstance(item, Iterator) else [item]))
        self.given = 0
        self.closed = 0

    def close(self):
        self.closed += 1

    def __iter__(self):
        for step in self._steps:
            if isinstance(step, float):
                time.sleep(step)
            elif isinstance(step, threading.Event):
                wait_until(lambda gate=step: gate.is_set() or self.closed)
            else:
                yield self._give(step)

    async def __aiter__(self):
        for step in self._steps:
            if isinstance(step, float):
                await asyncio.sleep(step)
            elif isinstance(step, threading.Event):
                while not step.is_set():
                    await asyncio.sleep(0.005)
            else:
                yield self._give(step)

    def _give(self, step):
        if isinstance(step, Exception):
            raise step
        self.given += 1
        return step


class Blocking:
    """An async client or stream, used as if it were the sync one. Its code runs in `loop`, in another thread."""

    def __init__(self, target, loop):
        self.wrapped, self._loop = target, loop

    def __getattr__(self, name):
        value = getattr(self.wrapped, name)
        return (lambda *args, **kwargs: self._run(value, *args, **kwargs)) if callable(value) else value

    def __enter__(self):
        return self._run(self.wrapped.__aenter__)

    def __exit__(self, *exc_info):
        return self._run(self.wrapped.__aexit__, *exc_info)

    def __iter__(self):
        return self._run(self.wrapped.__aiter__)

    def _run(self, function, *args, **kwargs):
        async def call():
            value = function(*args, **kwargs)
            return await value if inspect.isawaitable(value) else value

        value = asyncio.run_coroutine_threadsafe(call(), self._loop).result()
        if isinstance(value, AsyncGenerator):
            return self._drain(value)
        return Blocking(value, self._loop) if hasattr(value, "__aenter__") else value

    def _drain(self, generator):
        end = object()
        try:
            while (item := self._run(anext, generator, end)) is not end:
                yield item
        finally:
            if self._loop.is_running():
                self._run(generator.aclose)


class Clients:
    """Makes clients of one kind, and closes them all."""

    def __init__(self, is_async):
        self.is_async = is_async
        self._made = []
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def __call__(self, target, **options):
        client = (legato.AsyncClient if self.is_async else legato.Client)(target, **{"timeout_s": 60, **options})
        self._made.append(Blocking(client, self._loop) if self.is_async else client)
        return self._made[-1]

    def readers(self):
        """The tasks or threads that are still reading a source."""
        names = [task.get_name() for task in asyncio.all_tasks(self._loop)] + [t.name for t in threading.enumerate()]
        return names.count("legato-source")

    def close(self):
        for client in self._made:
            client.close()
        asyncio.run_coroutine_threadsafe(self._loop.shutdown_asyncgens(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
