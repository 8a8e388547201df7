"""What both kinds of paced stream do alike: the clock, and the calls to the service. No text waits for one of those."""

import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from msgspec import structs
from opentelemetry import context

from legato.errors import InvalidArgumentError, LegatoError
from legato.streaming import telemetry
from legato.streaming.result import PacedResult, mean_lag_s
from legato.streaming.state import AnswerState, PaceOptions
from legato.transport import calls
from legato.transport.connection import Connection, running_future
from legato.values import AnswerScores, Mode, Recommendation, RecommendPacingRequest


def refuse_whole_response(source: object) -> None:
    """A pydantic model or a dict iterates over its fields, and would pass for a stream with no text."""
    if isinstance(source, dict) or hasattr(source, "model_dump"):
        raise InvalidArgumentError(f"source: {type(source).__name__} is not a stream; ask for one with stream=True")


class BaseStream(ABC):
    def __init__(self, connection: Connection, source: Any, options: PaceOptions) -> None:
        self._connection = connection
        self._source = source
        self._state = AnswerState(**{"answer_id": uuid.uuid4().hex, **options})  # type: ignore[arg-type]
        self._trace = context.get_current()
        self._started = False
        self._result: Future[PacedResult] | None = None
        self._note_start()

    @property
    def answer_id(self) -> str:
        """The id under which the answer is recorded, for `submit_feedback`."""
        return self._state.answer_id

    @property
    def text(self) -> str:
        """The answer as far as it has been given out, without reasoning."""
        return self._state.text

    @property
    def unshown_text(self) -> str:
        """What has arrived of the answer beyond `text`."""
        return self._state.unshown_text

    @property
    def recommendation(self) -> Recommendation | None:
        """The service's latest, with its reasons and advice. None until it has sent one."""
        return self._state.recommendation

    def skip(self) -> None:
        """Shows all that has arrived, and the rest as it comes. Any thread may call it."""
        self._change(self._state.skip)

    def stop(self) -> None:
        """Ends the answer where it is and closes the source. Any thread may call it."""
        self._change(self._stop)

    @abstractmethod
    def _change(self, change: Callable[[], None]) -> None:
        """Runs `change` where nothing else is using the state, then wakes whoever waits on it."""

    @abstractmethod
    def _start_reading(self) -> None: ...

    def _now_s(self) -> float:
        return time.monotonic() - self._started_s

    def _note_start(self) -> None:
        self._started_s, self._started_unix_s = time.monotonic(), time.time()
        self._mode = self._connection.exemptions.mode

    def _start(self) -> None:
        if self._started:
            return
        self._started = True
        self._note_start()
        if self._connection.exemptions.cover(self._state.request):
            self._state.exempt()
        self._start_reading()
        # An exempt answer asks too: that is how a change of mode or of mind is heard.
        if self._result is None:
            self._ask(self._state.request)

    def _replan(self, now_s: float) -> None:
        if request := self._state.replan(now_s):
            self._ask(request)

    def _ask(self, request: RecommendPacingRequest) -> None:
        asked = self._connection.submit(calls.recommend_pacing(**structs.asdict(request)), self._trace)
        asked.add_done_callback(self._on_plan)

    def _on_plan(self, asked: Future[Recommendation]) -> None:
        if error := asked.exception():
            telemetry.report_fallback("RecommendPacing", error)
            self._change(self._state.keep_plan)
        else:
            self._change(lambda: self._follow(asked.result()))

    def _follow(self, recommendation: Recommendation) -> None:
        exemptions = self._connection.exemptions
        self._mode = exemptions.mode
        if recommendation.exempt or exemptions.cover(self._state.request):
            self._state.exempt(recommendation)
        else:
            self._state.follow(recommendation)

    def _stop(self) -> None:
        if self._result is None:
            self._state.stop(self._now_s())
            self._record()

    def _record(self) -> None:
        self._result = promise = running_future()
        record, mode = self._state.record(self._started_unix_s), self._mode
        assert record.shown is not None
        unscored = PacedResult(
            answer_id=record.answer_id,
            text=self.text,
            unshown_text=self.unshown_text,
            outcome=record.outcome,
            arrived=record.arrived,
            shown=record.shown,
            added_lag_s=mean_lag_s(record.arrived, record.shown),
            plan=record.plan,
            recommendation=self.recommendation,
            scores=None,
        )
        if mode == Mode.OFF:
            promise.set_result(unscored)
            return

        def on_scores(sent: Future[AnswerScores]) -> None:
            result = unscored
            try:
                if error := sent.exception():
                    telemetry.report_fallback("RecordAnswer", error)
                else:
                    result = structs.replace(unscored, scores=sent.result())
                telemetry.report_answer(result, record.backend, mode, self._trace)
            finally:
                promise.set_result(result)

        self._connection.flush_later(promise)
        sending = self._connection.submit_in_turn(calls.record_answer(**structs.asdict(record)), self._trace)
        sending.add_done_callback(on_scores)

    def _promised_result(self) -> Future[PacedResult]:
        if self._result is None:
            raise LegatoError("the answer has no result yet: read it to its end, or stop it")
        return self._result
