"""What the sync and the async paced stream share: the clock, and the answer's start and end."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from legato.errors import InvalidArgumentError, LegatoError
from legato.streaming.answer import LiveAnswer
from legato.streaming.options import PaceOptions
from legato.streaming.result import PacedResult
from legato.streaming.session import Session
from legato.transport.connection import Connection
from legato.values import Recommendation

TWO_CONSUMERS = "a paced stream has one consumer at a time, and another is reading this one"


def refuse_whole_response(source: object) -> None:
    """A pydantic model or a dict iterates over its fields, and would pass for a stream with no text."""
    if isinstance(source, dict) and "stream" in source:
        raise InvalidArgumentError('source: a dict is not a stream; for Bedrock, pass the response\'s ["stream"]')
    if isinstance(source, dict) or hasattr(source, "model_dump"):
        raise InvalidArgumentError(f"source: {type(source).__name__} is not a stream; ask for one with stream=True")


class BaseStream(ABC):
    def __init__(self, connection: Connection, source: Any, options: PaceOptions) -> None:
        self._source, self._options = source, options
        self._answer = LiveAnswer(options)
        self._session = Session(connection, options, self._answer)
        self._started = False
        # Counts the iterators that have begun. Only the latest may go on, or each would get a part of the text.
        self._consumers = 0
        self._start_clock()

    @property
    def answer_id(self) -> str:
        """The id under which the answer is recorded, for `submit_feedback`."""
        return self._options.answer_id

    @property
    def text(self) -> str:
        """The answer as far as it has been given out, without reasoning."""
        return self._answer.text

    @property
    def unshown_text(self) -> str:
        """What has arrived of the answer beyond `text`."""
        return self._answer.unshown_text

    @property
    def recommendation(self) -> Recommendation | None:
        """The service's latest, with its reasons and advice. None until it has sent one."""
        return self._session.recommendation

    def skip(self) -> None:
        """Shows all that has arrived, and the rest as it comes. Any thread may call it."""
        self._apply(lambda _: self._answer.skip())

    def stop(self) -> None:
        """Ends the answer where it is and closes the source. Any thread may call it."""
        self._apply(self._stop)

    @abstractmethod
    def _apply(self, change: Callable[[float], None]) -> None:
        """Runs `change`, given the time, where nothing else is using the answer. Then wakes whoever waits on it."""

    @abstractmethod
    def _start_reading(self) -> None: ...

    def _now_s(self) -> float:
        return time.monotonic() - self._started_s

    def _start_clock(self) -> None:
        now_unix_s = time.time()
        self._started_unix_s = min(self._options.started_unix_s or now_unix_s, now_unix_s)
        self._started_s = time.monotonic() - (now_unix_s - self._started_unix_s)

    def _start(self) -> None:
        if self._started:
            return
        self._started = True
        self._start_clock()
        self._answer.count_silence_from(now_s := self._now_s())
        self._start_reading()
        self._session.open(now_s, self._started_unix_s, self._apply)

    def _stop(self, now_s: float) -> None:
        if self._session.result is None:
            self._answer.stop(now_s if self._started else 0.0)
            self._session.record(self._started_unix_s)

    def _promised_result(self) -> Future[PacedResult]:
        if self._session.result is None:
            raise LegatoError("the answer has no result yet: read it to its end, or stop it")
        return self._session.result
