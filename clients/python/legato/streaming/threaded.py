"""The sync client's paced stream. One thread reads the source, and the caller's own waits for each step."""

import contextvars
import math
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Generic, Self, TypeVar

from legato.errors import InvalidArgumentError, LegatoError
from legato.pacing.events import Event, ThinkingStarted, ThinkingStopped
from legato.streaming.closing import SourceCloser
from legato.streaming.options import PaceOptions
from legato.streaming.output import End, Step, as_chunks, as_events, as_sse
from legato.streaming.result import PacedResult
from legato.streaming.stream import TWO_CONSUMERS, BaseStream, refuse_whole_response
from legato.transport.connection import Connection

C = TypeVar("C")
T = TypeVar("T")
Stream = Iterable[C] | AbstractContextManager[Iterable[C]]
Source = Stream[C] | Callable[[], Stream[C]]

# A thread cannot be interrupted. Stop waits this long for the source to close, and as long for its thread to end.
# Then the caller goes on, and the thread ends when the source next yields.
_JOIN_S = 0.125


class PacedStream(BaseStream, Generic[C]):
    """An answer being paced. Iterate over it for events, or over `chunks()` or `sse()`."""

    def __init__(self, connection: Connection, source: Source[C], options: PaceOptions) -> None:
        super().__init__(connection, source, options)
        self._changed = threading.Condition()
        self._source_thread = threading.Thread(
            target=contextvars.copy_context().run, args=(self._read,), name="legato-source", daemon=True
        )
        self._closer = SourceCloser()
        self._consumer_waits = False

    def __enter__(self) -> Self:
        self._apply(lambda _: self._start())
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def __iter__(self) -> Generator[Event, None, None]:
        return self._render(as_events)

    def chunks(self, on_thinking: Callable[[bool], object] | None = None) -> Generator[C, None, None]:
        """The source's own chunks, paced. `on_thinking` gets True and False for the indicator."""
        return self._render(as_chunks, on_thinking)

    def sse(self) -> Generator[str, None, None]:
        """Server-sent events: `text`, `reasoning`, `thinking`, and last `done` with the answer's id."""
        return self._render(as_sse)

    def result(self) -> PacedResult:
        """The ended answer. Waits for its scores, up to the client's timeout."""
        return self._promised_result().result()

    def stop(self) -> None:
        super().stop()
        if closing := self._closer.interrupt():
            closing.join(_JOIN_S)

    def close(self) -> None:
        """Stops the answer if it has not ended, and waits for the source to be closed."""
        # An abandoned iterator is collected as the interpreter ends, when no other thread can run or start.
        if sys.is_finalizing():
            return
        self.stop()
        self._apply(lambda _: self._start())
        if self._source_thread is not threading.current_thread():
            self._source_thread.join(_JOIN_S)

    def _render(
        self, form: Callable[[Step], Sequence[T]], on_thinking: Callable[[bool], object] | None = None
    ) -> Generator[T, None, None]:
        with self._changed:
            if self._consumer_waits:
                raise LegatoError(TWO_CONSUMERS)
            consumer = self._consumers = self._consumers + 1
            # Inside a `with`, leaving a loop early does not end the answer.
            must_close = not self._started
            self._start()
            if form is as_sse:
                self._answer.send_as_text(self._now_s())
        try:
            while not isinstance(step := self._next_step(consumer), End):
                if on_thinking and isinstance(step, ThinkingStarted | ThinkingStopped):
                    on_thinking(isinstance(step, ThinkingStarted))
                yield from form(step)
            must_close = True
            self._apply(self._stop)
            yield from form(step)
        finally:
            if must_close:
                self.close()
        if self._answer.error is not None:
            raise self._answer.error

    def _next_step(self, consumer: int) -> Step:
        answer = self._answer
        with self._changed:
            if consumer != self._consumers:
                raise LegatoError(TWO_CONSUMERS)
            self._consumer_waits = True
            try:
                while not answer.poll(now_s := self._now_s()):
                    self._changed.wait(answer.wake_s - now_s if answer.wake_s < math.inf else None)
            finally:
                self._consumer_waits = False
            if answer.full:
                self._changed.notify_all()
            return answer.take()

    def _apply(self, change: Callable[[float], None]) -> None:
        with self._changed:
            change(self._now_s())
            self._changed.notify_all()

    def _start_reading(self) -> None:
        self._source_thread.start()

    def _read(self) -> None:
        answer, session, error = self._answer, self._session, None
        try:
            for chunk in self._open():
                with self._changed:
                    answer.feed(now_s := self._now_s(), chunk)
                    if now_s >= session.replan_s:
                        session.replan(now_s, self._apply)
                    self._changed.notify_all()
                    if answer.full:
                        self._changed.wait_for(lambda: not answer.full)
                        answer.count_silence_from(self._now_s())
                if answer.ended:
                    break
        except BaseException as raised:
            error = raised
        self._apply(lambda now_s: answer.end(now_s, error))
        self._closer.close()

    def _open(self) -> Iterable[C]:
        stream = self._source
        if callable(stream) and not isinstance(stream, Iterable | AbstractContextManager):
            if self._answer.ended:
                return ()
            stream = stream()
        stream = self._closer.adopt(stream)
        refuse_whole_response(stream)
        if not isinstance(stream, Iterable):
            raise InvalidArgumentError(f"source: {type(stream).__name__} is not iterable; if async, use AsyncClient")
        return () if self._answer.ended else stream
