"""One answer's dealings with the service: its plan, new plans, and its record. No text waits for any of them."""

import math
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

from msgspec import structs
from opentelemetry import context

from legato.pacing.replanning import ForecastCheck
from legato.streaming import telemetry
from legato.streaming.answer import LiveAnswer
from legato.streaming.judging import Judging
from legato.streaming.options import PaceOptions
from legato.streaming.result import PacedResult, mean_lag_s
from legato.transport import calls
from legato.transport.connection import Connection, running_future
from legato.values import PASSTHROUGH, AnswerScores, Mode, Outcome, Recommendation

# Comparing a stream with its forecast costs as much as pacing a chunk. This is under a stall, so one follows each.
_CHECK_EVERY_S = 0.7
# The wait after a failed request for a plan. It doubles each time, so that an outage does not multiply the load.
_FIRST_RETRY_S = 0.5

# Runs a function, given the time, where nothing else is using the answer. Any thread may call it.
Apply = Callable[[Callable[[float], None]], None]


class Session:
    def __init__(self, connection: Connection, options: PaceOptions, answer: LiveAnswer) -> None:
        self.recommendation: Recommendation | None = None
        self.result: Future[PacedResult] | None = None
        # When `replan` next has anything to do.
        self.replan_s = math.inf
        self._connection, self._options, self._answer = connection, options, answer
        self._trace = context.get_current()
        self._mode = connection.exemptions.mode
        self._check: ForecastCheck | None = None
        self._asked_s = 0.0
        self._retry_after_s = _FIRST_RETRY_S
        self._judging = None
        if options.judge is not None:
            self._judging = Judging(connection, options.judge, options.request, options.answer_id, options.question)

    def open(self, now_s: float, started_unix_s: float, apply: Apply) -> None:
        """Asks for the first plan. An exempt answer asks too: that is how a change of mode or of mind is heard."""
        self._mode = self._connection.exemptions.mode
        if self._connection.exemptions.cover(self._options.request):
            self._answer.set_plan(PASSTHROUGH)
        if self.result is not None:
            return
        if self._judging and self._options.request.conversation_id and self._mode != Mode.OFF:
            # The plan's advice depends on whether the question is a complaint.
            sent = self._judging.send_complaint(started_unix_s)
            sent.add_done_callback(lambda _: apply(lambda now_s: None if self.result else self._ask(now_s, apply)))
        else:
            self._ask(now_s, apply)

    def replan(self, now_s: float, apply: Apply) -> None:
        """Asks again if there is no plan yet, or if the stream has left its forecast."""
        pacer = self._answer.pacer
        self.replan_s = math.inf if pacer.skipped else now_s + _CHECK_EVERY_S
        if not pacer.skipped and (self._check is None or self._check.needs_plan(now_s, pacer.history.observed)):
            self._ask(now_s, apply)

    def record(self, started_unix_s: float) -> None:
        """Sends the ended answer. `result` settles when its scores come, or when it is clear that none will."""
        self.result = promise = running_future()
        self.replan_s = math.inf
        try:
            unscored = self._unscored_result()
            # A stream that could not be read says nothing about its backend.
            if self._mode == Mode.OFF or not self._answer.understood:
                promise.set_result(unscored)
            else:
                self._send(unscored, started_unix_s, promise)
                if self._judging:
                    self._judging.note_record(promise)
                    if unscored.text and unscored.outcome != Outcome.FAILED:
                        self._judging.send_figures(unscored.text, self._options.sources, started_unix_s)
        except Exception as error:
            telemetry.report_fallback("RecordAnswer", error)
            promise.set_exception(error)

    def _ask(self, now_s: float, apply: Apply) -> None:
        self.replan_s, self._asked_s = math.inf, now_s
        request, history = self._options.request, self._answer.pacer.history
        if len(history.arrived):
            request = structs.replace(request, so_far=history.arrived_timeline())
        call = calls.recommend_pacing(**structs.asdict(request))
        # The callback must not refer to its own future, or only the garbage collector could free the answer.
        self._connection.submit(call, self._trace).add_done_callback(
            lambda asked: apply(partial(self._on_reply, asked))
        )

    def _on_reply(self, asked: Future[Recommendation], now_s: float) -> None:
        if error := asked.exception():
            telemetry.report_fallback("RecommendPacing", error)
            self.replan_s, self._retry_after_s = now_s + self._retry_after_s, 2 * self._retry_after_s
            return
        exemptions, reply = self._connection.exemptions, asked.result()
        self._mode = exemptions.mode
        if self._answer.outcome is not None:
            return
        self.recommendation = reply
        if reply.exempt or exemptions.cover(self._options.request):
            self._answer.set_plan(PASSTHROUGH)
        else:
            self._answer.set_plan(reply.plan)
            self._check = ForecastCheck(reply.forecast, self._answer.pacer.history.observed, self._asked_s)
            self.replan_s = now_s

    def _unscored_result(self) -> PacedResult:
        answer = self._answer
        assert answer.outcome is not None
        arrived, shown = answer.timelines()
        return PacedResult(
            answer_id=self._options.answer_id,
            text=answer.text,
            unshown_text=answer.unshown_text,
            outcome=answer.outcome,
            arrived=arrived,
            shown=shown,
            added_lag_s=mean_lag_s(arrived, shown),
            plan=answer.pacer.plan,
            recommendation=self.recommendation,
            scores=None,
        )

    def _send(self, unscored: PacedResult, started_unix_s: float, promise: Future[PacedResult]) -> None:
        request, mode, trace = self._options.request, self._mode, self._trace
        call = calls.record_answer(
            answer_id=unscored.answer_id,
            user_id=request.user_id,
            conversation_id=request.conversation_id,
            backend=request.backend,
            profile=request.profile,
            content=request.content,
            arrived=unscored.arrived,
            shown=unscored.shown,
            plan=unscored.plan,
            outcome=unscored.outcome,
            skipped=self._answer.pacer.skipped,
            started_unix_s=started_unix_s,
            timeout_s=request.timeout_s,
        )

        def on_scores(sent: Future[AnswerScores]) -> None:
            result = unscored
            try:
                if error := sent.exception():
                    telemetry.report_fallback("RecordAnswer", error)
                else:
                    result = structs.replace(unscored, scores=sent.result())
                telemetry.report_answer(result, request.backend, mode, trace)
            finally:
                promise.set_result(result)

        self._connection.record(call, trace).add_done_callback(on_scores)
