"""The async client's paced stream. One task reads the source; a chunk costs a future and at most one alarm."""

import asyncio
import inspect
import math
from collections.abc import AsyncGenerator, AsyncIterable, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from time import monotonic
from typing import Generic, Self, TypeVar

from legato.errors import InvalidArgumentError
from legato.pacing.events import Event, ThinkingStarted, ThinkingStopped
from legato.streaming import telemetry
from legato.streaming.alarms import alarms_of
from legato.streaming.output import End, Step, as_chunks, as_events, as_sse
from legato.streaming.result import PacedResult
from legato.streaming.state import PaceOptions
from legato.streaming.stream import BaseStream, refuse_whole_response
from legato.transport.connection import Connection

C = TypeVar("C")
T = TypeVar("T")
_Stream = AsyncIterable[C] | AbstractAsyncContextManager[AsyncIterable[C]]
_Opening = _Stream[C] | Awaitable[_Stream[C]]
AsyncSource = _Opening[C] | Callable[[], _Opening[C]]

# A source that always has a chunk ready would otherwise keep the loop to itself. This many take about a millisecond.
_YIELD_EVERY_CHUNKS = 64


class AsyncPacedStream(BaseStream, Generic[C]):
    """An answer being paced. Iterate over it for events, or over `chunks()` or `sse()`."""

    def __init__(self, connection: Connection, source: AsyncSource[C], options: PaceOptions) -> None:
        super().__init__(connection, source, options)
        self._reader: asyncio.Task[None] | None = None
        # Cancelled any sooner, the reader would never close the source; any later, its closing would be cut short.
        self._cancellable = False
        self._step_ready: asyncio.Future[None] | None = None
        self._room: asyncio.Future[None] | None = None
        self._alarm_s, self._alarm_ms = math.inf, 0

    async def __aenter__(self) -> Self:
        self._start()
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.close()

    def __aiter__(self) -> AsyncGenerator[Event, None]:
        return self._render(as_events)

    def chunks(self, on_thinking: Callable[[bool], object] | None = None) -> AsyncGenerator[C, None]:
        """The source's own chunks, paced. `on_thinking`, plain or async, gets True and False for the indicator."""
        return self._render(as_chunks, on_thinking)

    def sse(self) -> AsyncGenerator[str, None]:
        """Server-sent events: `text`, `reasoning`, `thinking`, and last `done` with the answer's id."""
        return self._render(as_sse)

    async def result(self) -> PacedResult:
        """The ended answer. Waits for its scores, up to the client's timeout."""
        return await asyncio.wrap_future(self._promised_result())

    async def close(self) -> None:
        """Stops the answer if it has not ended, and waits for the source to be closed."""
        self.stop()
        self._start()
        if self._reader is not None and not self._reader.done():
            # Unlike a plain await, this lets the reader finish closing even if we are cancelled again.
            await asyncio.wait([self._reader])

    async def _render(
        self, form: Callable[[Step], Sequence[T]], on_thinking: Callable[[bool], object] | None = None
    ) -> AsyncGenerator[T, None]:
        # Inside an `async with`, leaving a loop early does not end the answer.
        must_close, state = not self._started, self._state
        self._start()
        loop, ready, started_s = asyncio.get_running_loop(), state.ready, self._started_s
        try:
            while True:
                while not ready:
                    if (now_s := monotonic() - started_s) >= state.wake_s and state.poll(now_s):
                        break
                    if state.wake_s < self._alarm_s:
                        self._set_alarm()
                    self._step_ready = asyncio.Future(loop=loop)
                    await self._step_ready
                step = state.take()
                if self._room is not None and not state.full:
                    _wake(self._room)
                if type(step) is End:
                    break
                if on_thinking and isinstance(step, ThinkingStarted | ThinkingStopped):
                    told = on_thinking(isinstance(step, ThinkingStarted))
                    if inspect.isawaitable(told):
                        await told
                for item in form(step):
                    yield item
            must_close = True
            self._stop()
            for item in form(step):
                yield item
        finally:
            if must_close:
                await self.close()
        if state.error is not None:
            raise state.error

    def _poll(self, now_s: float) -> None:
        """Wakes the consumer, if it is waiting, only once there is a step for it."""
        waiter, state = self._step_ready, self._state
        if waiter is not None and not waiter.done():
            if state.ready or state.poll(now_s):
                waiter.set_result(None)
            elif state.wake_s < self._alarm_s:
                self._set_alarm()

    def _set_alarm(self) -> None:
        """Only ever brings it forward. One that is too early is left to ring, which is cheaper than moving it."""
        self._cancel_alarm()
        self._alarm_s = self._state.wake_s
        self._alarm_ms = math.ceil(1000 * (self._started_s + self._alarm_s))
        self._alarms.set(self._alarm_ms, self._on_alarm)

    def _cancel_alarm(self) -> None:
        if self._alarm_s < math.inf:
            self._alarms.cancel(self._alarm_ms, self._on_alarm)

    def _on_alarm(self) -> None:
        self._alarm_s = math.inf
        self._poll(monotonic() - self._started_s)

    def _change(self, change: Callable[[], None]) -> None:
        if self._reader is None or _running_loop() is self._loop:
            change()
            self._poll(self._now_s())
        else:
            # A loop that has closed has nobody left to tell.
            with suppress(RuntimeError):
                self._loop.call_soon_threadsafe(self._change, change)

    def _stop(self) -> None:
        super()._stop()
        self._cancel_alarm()
        if self._reader is not None and self._cancellable:
            self._cancellable = False
            self._reader.cancel()

    def _start_reading(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._alarms = alarms_of(self._loop)
        self._reader = self._loop.create_task(self._read(), name="legato-source")

    async def _read(self) -> None:
        state, started_s, error, count = self._state, self._started_s, None, 0
        resources = AsyncExitStack()
        self._cancellable = True
        try:
            chunks = await self._open(resources)
            if state.outcome is None:
                async for chunk in chunks:
                    now_s, waiter = monotonic() - started_s, self._step_ready
                    state.feed(now_s, chunk, waiter is not None and not waiter.done())
                    if now_s >= state.compare_s:
                        self._replan(now_s)
                    self._poll(now_s)
                    count += 1
                    if state.full:
                        self._room = self._loop.create_future()
                        await self._room
                        self._room = None
                    elif not count % _YIELD_EVERY_CHUNKS:
                        await asyncio.sleep(0)
                    if state.outcome is not None:
                        break
        except (Exception, asyncio.CancelledError) as raised:
            error = raised
        self._cancellable = False
        self._change(lambda: state.end(self._now_s(), error))
        try:
            await resources.aclose()
        except Exception as failure:
            telemetry.report_failed_close(failure)

    async def _open(self, resources: AsyncExitStack) -> AsyncIterable[C]:
        stream, stopped = self._source, self._state.outcome is not None
        if callable(stream) and not isinstance(stream, AsyncIterable | AbstractAsyncContextManager) and not stopped:
            stream = stream()
        if not isinstance(stream, AsyncIterable) and stopped:
            if inspect.iscoroutine(stream):
                stream.close()
            raise asyncio.CancelledError
        if inspect.isawaitable(stream) and not isinstance(stream, AsyncIterable):
            stream = await stream
        if isinstance(stream, AbstractAsyncContextManager) and not isinstance(stream, AsyncIterable):
            stream = await resources.enter_async_context(stream)
        else:
            resources.push_async_callback(_close, stream)
        refuse_whole_response(stream)
        if not isinstance(stream, AsyncIterable):
            raise InvalidArgumentError(f"source: {type(stream).__name__} is not async iterable; if sync, use Client")
        chunks = aiter(stream)
        if chunks is not stream and inspect.isasyncgen(chunks):
            resources.push_async_callback(chunks.aclose)
        return chunks


async def _close(stream: object) -> None:
    close = getattr(stream, "aclose", None) or getattr(stream, "close", None)
    if close is not None and inspect.isawaitable(closing := close()):
        await closing


def _wake(waiter: asyncio.Future[None]) -> None:
    if not waiter.done():
        waiter.set_result(None)


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None
