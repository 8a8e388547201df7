"""The async client's paced stream. One task reads the source; a chunk costs at most a future and a timer."""

import asyncio
import contextvars
import inspect
import math
from collections.abc import AsyncGenerator, AsyncIterable, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, aclosing, suppress
from time import monotonic
from types import CoroutineType
from typing import Generic, Self, TypeVar

from legato.errors import InvalidArgumentError, LegatoError
from legato.pacing.events import Event, Text, ThinkingStarted, ThinkingStopped
from legato.streaming import telemetry
from legato.streaming.options import PaceOptions
from legato.streaming.output import End, Step, as_chunks, as_events, as_sse
from legato.streaming.result import PacedResult
from legato.streaming.stream import TWO_CONSUMERS, BaseStream, refuse_whole_response
from legato.streaming.timers import timers_of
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
        self._source_task: asyncio.Task[None] | None = None
        # Cancelled any sooner, the task would never close the source; any later, its closing would be cut short.
        self._cancellable = False
        self._step_ready: asyncio.Future[None] | None = None
        self._write: Callable[[C], object] | None = None
        self._write_error: Exception | None = None
        self._room: asyncio.Future[None] | None = None
        self._timer_s, self._timer_ms = math.inf, 0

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

    async def pipe(self, write: Callable[[C], object], on_thinking: Callable[[bool], object] | None = None) -> None:
        """Calls `write`, a plain function that must not block, with each of `chunks()`.

        Text is written by the task or timer that finds it due, which spares a turn of the event loop.
        """
        callers_context = contextvars.copy_context()

        def checked_write(chunk: C) -> None:
            if type(result := callers_context.run(write, chunk)) is CoroutineType:
                result.close()
                raise InvalidArgumentError("write: must be a plain function; to await it, iterate over chunks()")

        async with aclosing(self._render(as_chunks, on_thinking, checked_write)) as chunks:
            async for chunk in chunks:
                checked_write(chunk)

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
        if self._source_task is not None and not self._source_task.done():
            # Unlike a plain await, this lets the task finish closing even if we are cancelled again.
            await asyncio.wait([self._source_task])

    async def _render(
        self,
        form: Callable[[Step], Sequence[T]],
        on_thinking: Callable[[bool], object] | None = None,
        write: Callable[[C], object] | None = None,
    ) -> AsyncGenerator[T, None]:
        if self._step_ready is not None and not self._step_ready.done():
            raise LegatoError(TWO_CONSUMERS)
        consumer = self._consumers = self._consumers + 1
        self._write = write
        # Inside an `async with`, leaving a loop early does not end the answer.
        must_close, answer = not self._started, self._answer
        self._start()
        if form is as_sse:
            answer.send_as_text(self._now_s())
        loop, ready, started_s = asyncio.get_running_loop(), answer.ready, self._started_s
        try:
            while True:
                while not ready and consumer == self._consumers:
                    if (now_s := monotonic() - started_s) >= answer.wake_s and answer.poll(now_s):
                        break
                    if answer.wake_s < self._timer_s:
                        self._set_timer()
                    self._step_ready = asyncio.Future(loop=loop)
                    await self._step_ready
                    if failure := self._write_error:
                        self._write_error = None
                        raise failure
                if consumer != self._consumers:
                    raise LegatoError(TWO_CONSUMERS)
                step = answer.take()
                if self._room is not None and not answer.full:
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
            self._stop(self._now_s())
            for item in form(step):
                yield item
        finally:
            if must_close:
                await self.close()
        if answer.error is not None:
            raise answer.error

    def _poll(self, now_s: float) -> None:
        """While the consumer waits, pipes the text that is due, and wakes the consumer for any other step."""
        waiter, answer = self._step_ready, self._answer
        if waiter is None or waiter.done():
            return
        # When the buffer is full, text goes through the consumer, which lets the source go on.
        if answer.poll(now_s) and self._write and not answer.full:
            # The function may skip or stop the answer, and that must not write the next text before this one.
            self._step_ready = None
            try:
                while answer.ready and type(answer.ready[0]) is Text:
                    self._write(*as_chunks(answer.take()))
            except Exception as error:
                self._write_error = error
            self._step_ready = waiter
        if answer.ready or self._write_error:
            _wake(waiter)
        elif answer.wake_s < self._timer_s:
            self._set_timer()

    def _set_timer(self) -> None:
        """Only ever brings it forward. One that is too early is left to fire, which is cheaper than moving it."""
        self._cancel_timer()
        self._timer_s = self._answer.wake_s
        self._timer_ms = math.ceil(1000 * (self._started_s + self._timer_s))
        self._timers.set(self._timer_ms, self._on_timer)

    def _cancel_timer(self) -> None:
        if self._timer_s < math.inf:
            self._timers.cancel(self._timer_ms, self._on_timer)

    def _on_timer(self) -> None:
        self._timer_s = math.inf
        self._poll(monotonic() - self._started_s)

    def _apply(self, change: Callable[[float], None]) -> None:
        if self._source_task is None or _running_loop() is self._loop:
            change(self._now_s())
            self._poll(self._now_s())
        else:
            # A loop that has closed has nobody left to tell.
            with suppress(RuntimeError):
                self._loop.call_soon_threadsafe(self._apply, change)

    def _stop(self, now_s: float) -> None:
        super()._stop(now_s)
        self._cancel_timer()
        if self._source_task is not None and self._cancellable:
            self._cancellable = False
            self._source_task.cancel()

    def _start_reading(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._timers = timers_of(self._loop)
        self._source_task = self._loop.create_task(self._read(), name="legato-source")

    async def _read(self) -> None:
        resources, error = AsyncExitStack(), None
        self._cancellable = True
        try:
            chunks = await self._open(resources)
            if not self._answer.ended:
                await self._feed(chunks)
        # Whatever the source raises is the consumer's to see. Left in this task, it would leave them waiting.
        except BaseException as raised:
            if _running_loop() is not self._loop:
                # The loop is gone, and this task is being collected.
                raise
            error = raised
        self._cancellable = False
        self._apply(lambda now_s: self._answer.end(now_s, error))
        try:
            await resources.aclose()
        except Exception as failure:
            telemetry.report_failed_close(failure)

    async def _feed(self, chunks: AsyncIterable[C]) -> None:
        answer, session, started_s, count = self._answer, self._session, self._started_s, 0
        async for chunk in chunks:
            answer.feed(now_s := monotonic() - started_s, chunk)
            if now_s >= session.replan_s:
                session.replan(now_s, self._apply)
            self._poll(now_s)
            count += 1
            if answer.full:
                self._room = self._loop.create_future()
                await self._room
                self._room = None
                answer.count_silence_from(self._now_s())
            elif not count % _YIELD_EVERY_CHUNKS:
                await asyncio.sleep(0)
            if answer.ended:
                break

    async def _open(self, resources: AsyncExitStack) -> AsyncIterable[C]:
        stream, stopped = self._source, self._answer.ended
        if callable(stream) and not isinstance(stream, AsyncIterable | AbstractAsyncContextManager) and not stopped:
            stream = stream()
        if not isinstance(stream, AsyncIterable) and stopped:
            if inspect.iscoroutine(stream):
                stream.close()
            raise asyncio.CancelledError
        if inspect.isawaitable(stream) and not isinstance(stream, AsyncIterable):
            stream = await stream
        close = getattr(stream, "aclose", None) or getattr(stream, "close", None)
        if isinstance(stream, AbstractAsyncContextManager) and not (close and isinstance(stream, AsyncIterable)):
            stream = await resources.enter_async_context(stream)
        elif close:
            resources.push_async_callback(_call, close)
        refuse_whole_response(stream)
        if not isinstance(stream, AsyncIterable):
            raise InvalidArgumentError(f"source: {type(stream).__name__} is not async iterable; if sync, use Client")
        chunks = aiter(stream)
        if chunks is not stream and inspect.isasyncgen(chunks):
            resources.push_async_callback(chunks.aclose)
        return chunks


async def _call(function: Callable[[], object]) -> None:
    if inspect.isawaitable(result := function()):
        await result


def _wake(waiter: asyncio.Future[None]) -> None:
    if not waiter.done():
        waiter.set_result(None)


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None
