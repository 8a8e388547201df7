"""Answers and feedback: stored once however often they are sent, learnt from, and counted in the live figures."""

import time
from collections.abc import Callable
from functools import partial

from msgspec import structs

from legato.pacing.latency import Observation
from legato.streaming.result import mean_lag_s
from legato.values import (
    AnswerScores,
    Content,
    Judgement,
    Mode,
    Outcome,
    RecordAnswerRequest,
    Scores,
    SubmitFeedbackRequest,
    Timeline,
)
from legato_controller.forecast import Forecaster
from legato_controller.simulate import paced_row
from legato_model.columns import STALLED, Floats
from legato_model.model import Model
from legato_model.rows import answer_row
from legato_service.engine.learning import learn_sensitivity
from legato_service.engine.models import ServedModel
from legato_service.engine.readers import Reader, arm_of, chose_own_pacing, reader_of
from legato_service.engine.scoring import Scoring
from legato_service.engine.store_cache import StoreCache
from legato_service.live.collector import Collector
from legato_service.live.measuring import features_of, predicted, rescored
from legato_service.measured import Measured
from legato_service.rated import FORMAT_VERSION, RatedAnswer
from legato_service.settings import Settings
from legato_service.store.answers import Changed
from legato_service.stored_answer import StoredAnswer

# An assumption, as in `legato score --min-mos`: a failed answer gets the lowest rating, whatever came before.
FAILED_SCORES = Scores(1.0, 1.0, 1.0)


class Recording:
    def __init__(
        self, cache: StoreCache, served: ServedModel, scoring: Scoring, collector: Collector, settings: Settings
    ) -> None:
        self._cache, self._store, self._served, self._settings = cache, cache.store, served, settings
        self._scoring, self._collector = scoring, collector

    def record_answer(self, request: RecordAnswerRequest) -> AnswerScores:
        model, asked_unix_s = self._served.current, _or_now(request.started_unix_s)
        with self._cache.breaker.required():
            stored = self._store.users.get(request.user_id) if request.user_id else None
            reader, seen = reader_of(stored, request.profile), Observation.of(request.arrived)
            arrived = _row(request.arrived, request, reader)
            shown = arrived if request.shown is None else _row(request.shown, request, reader)
            unpaced, paced = (_scores(model, row, request.outcome) for row in (arrived, shown))
            record = self._record(request, reader, shown, asked_unix_s)
            raw_features = features_of(arrived)
            measured = Measured(
                ended_unix_s=min(record.started_unix_s + duration_s(request), time.time()),
                raw=predicted(model, unpaced),
                shown=predicted(model, paced),
                content=request.content,
                raw_features=None if raw_features == record.features else {n: x for n, x in raw_features.items() if x},
                sensitivity=reader.sensitivity,
                first_token_s=seen.first_token_s if seen.tokens else None,
                timed_tokens=seen.timed_tokens,
                flow_s=seen.flow_s,
                stalls=seen.stalls,
                stalled_s=seen.stalled_s,
                lag_s=0.0 if request.shown is None else mean_lag_s(request.arrived, request.shown),
                shadow_gain=self._shadow_gain(request, reader, arrived, unpaced),
            )
            self._keep(record, measured, asked_unix_s, seen)
        hidden_s = 0.0 if arrived is None or shown is None else arrived[STALLED].sum() - shown[STALLED].sum()
        return AnswerScores(
            paced=paced, unpaced=unpaced, model_version=model.version, hidden_stall_s=max(float(hidden_s), 0.0)
        )

    def submit_feedback(self, request: SubmitFeedbackRequest) -> None:
        given_unix_s = _or_now(request.given_unix_s)

        def add(old: StoredAnswer) -> StoredAnswer:
            said = old.with_feedback(request.feedback, request.withdraw, given_unix_s)
            return said.with_judgement(request.judgement, given_unix_s)

        with self._cache.changing(request.user_id):
            answer_id = request.answer_id or self._store.conversations.answer_before(
                request.user_id, request.conversation_id, request.next_answer_id
            )
            changed = self._change(request.user_id, answer_id, given_unix_s, add) if answer_id else None
            if changed:
                self._store.conversations.follow(changed.after)

    def _shadow_gain(
        self, request: RecordAnswerRequest, reader: Reader, arrived: Floats | None, unpaced: Scores | None
    ) -> float | None:
        """Runs the withheld plan over the stream as it really came. A plan's own forecast can be far out."""
        in_shadow = self._cache.switches.mode == Mode.SHADOW and request.plan.passthrough
        if not in_shadow or unpaced is None or chose_own_pacing(reader.profile):
            return None
        if arrived is None or request.outcome == Outcome.FAILED or not request.arrived.has_text:
            return 0.0
        plan = self._scoring.withheld_plan(request.backend, request.arrived)
        return self._served.current.score_row(paced_row(arrived, request.arrived, plan))[0].overall - unpaced.overall

    def _keep(self, record: RatedAnswer, measured: Measured, asked_unix_s: float, seen: Observation) -> None:
        def add_record(old: StoredAnswer) -> StoredAnswer:
            if old.record:
                return old
            recorded = structs.replace(old, record=record, measured=measured, asked_unix_s=asked_unix_s)
            return recorded.with_judgement(_judgement_in(measured.content), record.started_unix_s)

        changed = self._change(record.user_id, record.answer_id, record.started_unix_s, add_record)
        if changed is None:
            return
        if changed.after.is_rated:
            self._cache.forget_user(record.user_id)
        if changed.before.record is None and record.backend and seen.tokens:
            self._store.backends.add(record.backend, seen)
            # Kept current here, so that plans see it at once and do not pay for the read.
            self._cache.backends.update(record.backend, lambda forecaster: forecaster.after(seen))
            self._cache.backends.get(record.backend, lambda: Forecaster(self._store.backends.recent(record.backend)))
        self._store.conversations.follow(changed.after)

    def _change(
        self, user_id: str, answer_id: str, as_of_unix_s: float, edit: Callable[[StoredAnswer], StoredAnswer]
    ) -> Changed | None:
        """Every change to an answer goes through here, so that its scores and the live figures follow it."""
        model = self._served.current
        changed = self._store.answers.change(
            user_id, answer_id, as_of_unix_s, lambda old: rescored(model, edit(old)), partial(learn_sensitivity, model)
        )
        if changed:
            self._collector.add_change(changed.before, changed.after)
        return changed

    def _record(
        self, request: RecordAnswerRequest, reader: Reader, shown: Floats | None, asked_unix_s: float
    ) -> RatedAnswer:
        # In any other mode nobody is paced, so there is nothing to compare.
        arm = arm_of(request.user_id, self._settings) if self._cache.switches.mode == Mode.ON else None
        return RatedAnswer(
            format_version=FORMAT_VERSION,
            user_id=request.user_id,
            answer_id=request.answer_id,
            conversation_id=request.conversation_id,
            backend=request.backend,
            started_unix_s=asked_unix_s - (duration_s(request) if request.started_unix_s is None else 0.0),
            arm=arm,
            experiment=self._store.experiments.current if arm else "",
            outcome=request.outcome,
            plan=request.plan,
            accuracy=None if request.content.judge else request.content.accuracy,
            density=None if request.content.judge else request.content.density,
            task=request.content.task,
            mbti=reader.profile.mbti,
            patience=reader.profile.patience,
            words_per_minute=reader.profile.words_per_minute,
            language=reader.profile.language,
            features=features_of(shown),
            skipped=request.skipped,
        )


def _judgement_in(content: Content) -> Judgement | None:
    return Judgement(judge=content.judge, accuracy=content.accuracy, density=content.density) if content.judge else None


def duration_s(request: RecordAnswerRequest) -> float:
    return max((t.times_s[-1] for t in (request.arrived, request.shown) if t and t.times_s), default=0.0)


def _row(timeline: Timeline, request: RecordAnswerRequest, reader: Reader) -> Floats | None:
    return None if timeline.is_empty else answer_row(timeline, request.content, reader.profile, reader.sensitivity)


def _scores(model: Model, row: Floats | None, outcome: Outcome) -> Scores | None:
    if outcome == Outcome.FAILED:
        return FAILED_SCORES
    return None if row is None else model.score_row(row)[0]


def _or_now(unix_s: float | None) -> float:
    return time.time() if unix_s is None else unix_s
