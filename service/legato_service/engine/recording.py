"""Answers and feedback: stored once however often they are sent, and learnt from."""

import time
from functools import partial

from msgspec import structs

from legato.pacing.latency import Observation, pool
from legato.values import AnswerScores, Mode, Outcome, RecordAnswerRequest, Scores, SubmitFeedbackRequest, Timeline
from legato_model.columns import NAMES, STALLED, Column, Floats
from legato_model.model import Model
from legato_model.rows import answer_row
from legato_service.engine.learning import learn_sensitivity
from legato_service.engine.models import ServedModel
from legato_service.engine.readers import Reader, arm_of, reader_of
from legato_service.engine.store_cache import StoreCache
from legato_service.rated import FORMAT_VERSION, RatedAnswer
from legato_service.settings import Settings

# A caller's clock may be this far ahead. A later time counts as now, or nothing said afterwards could replace it.
_CLOCK_SKEW_S = 300.0
# An assumption, as in `legato score --min-mos`: a failed answer gets the lowest rating, whatever came before.
FAILED_SCORES = Scores(1.0, 1.0, 1.0)


class Recording:
    def __init__(self, cache: StoreCache, served: ServedModel, settings: Settings) -> None:
        self._cache, self._store, self._served, self._settings = cache, cache.store, served, settings

    def record_answer(self, request: RecordAnswerRequest) -> AnswerScores:
        model, asked_unix_s = self._served.current, _plausible(request.started_unix_s)
        with self._cache.breaker.required():
            stored = self._store.users.get(request.user_id) if request.user_id else None
            reader = reader_of(stored, request.profile)
            arrived = _row(request.arrived, request, reader)
            shown = arrived if request.shown is None else _row(request.shown, request, reader)
            self._keep(request, self._record(request, reader, shown, asked_unix_s), asked_unix_s, model)
        hidden_s = 0.0 if arrived is None or shown is None else arrived[STALLED].sum() - shown[STALLED].sum()
        return AnswerScores(
            paced=_scores(model, shown, request.outcome),
            unpaced=_scores(model, arrived, request.outcome),
            model_version=model.version,
            hidden_stall_s=max(float(hidden_s), 0.0),
        )

    def submit_feedback(self, request: SubmitFeedbackRequest) -> None:
        given_unix_s = _plausible(request.given_unix_s)
        with self._cache.changing(request.user_id):
            changed = self._store.answers.change(
                request.user_id,
                request.answer_id,
                given_unix_s,
                lambda answer: answer.with_feedback(request.feedback, request.withdraw, given_unix_s),
                partial(learn_sensitivity, self._served.current),
            )
            if changed:
                self._store.conversations.follow(changed.after)

    def _keep(self, request: RecordAnswerRequest, record: RatedAnswer, asked_unix_s: float, model: Model) -> None:
        changed = self._store.answers.change(
            request.user_id,
            request.answer_id,
            record.started_unix_s,
            lambda old: old if old.record else structs.replace(old, record=record, asked_unix_s=asked_unix_s),
            partial(learn_sensitivity, model),
        )
        if changed is None:
            return
        if changed.after.is_rated:
            self._cache.forget_user(request.user_id)
        if changed.before.record is None and request.backend and (seen := Observation.of(request.arrived)).tokens:
            self._store.backends.add(request.backend, seen)
            # Reloaded here, so that plans see it at once and do not pay for the read.
            self._cache.backends.forget([request.backend])
            self._cache.backends.get(request.backend, lambda: pool(self._store.backends.recent(request.backend)))
        self._store.conversations.follow(changed.after)

    def _record(
        self, request: RecordAnswerRequest, reader: Reader, shown: Floats | None, asked_unix_s: float
    ) -> RatedAnswer:
        lasted_s = max((t.times_s[-1] for t in (request.arrived, request.shown) if t and t.times_s), default=0.0)
        features = (
            {} if shown is None else dict(zip(NAMES[Column.TOKENS :], shown[Column.TOKENS :].tolist(), strict=True))
        )
        return RatedAnswer(
            format_version=FORMAT_VERSION,
            user_id=request.user_id,
            answer_id=request.answer_id,
            conversation_id=request.conversation_id,
            backend=request.backend,
            started_unix_s=asked_unix_s - (lasted_s if request.started_unix_s is None else 0.0),
            # In any other mode nobody is paced, so there is nothing to compare.
            arm=arm_of(request.user_id, self._settings) if self._cache.switches.mode == Mode.ON else None,
            outcome=request.outcome,
            plan=request.plan,
            accuracy=request.content.accuracy,
            density=request.content.density,
            task=request.content.task,
            mbti=reader.profile.mbti,
            patience=reader.profile.patience,
            words_per_minute=reader.profile.words_per_minute,
            language=reader.profile.language,
            features=features,
            skipped=request.skipped,
        )


def _row(timeline: Timeline, request: RecordAnswerRequest, reader: Reader) -> Floats | None:
    return None if timeline.is_empty else answer_row(timeline, request.content, reader.profile, reader.sensitivity)


def _scores(model: Model, row: Floats | None, outcome: Outcome) -> Scores | None:
    if outcome == Outcome.FAILED:
        return FAILED_SCORES
    return None if row is None else model.judge(row)[0]


def _plausible(unix_s: float | None) -> float:
    now = time.time()
    return now if unix_s is None or unix_s > now + _CLOCK_SKEW_S else unix_s
