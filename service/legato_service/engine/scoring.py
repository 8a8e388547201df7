"""The calls on the path of every answer. They never fail for want of the store."""

from collections.abc import Sequence

from legato.pacing.latency import Observation
from legato.values import (
    PASSTHROUGH,
    BatchPrediction,
    BatchPredictRequest,
    Mode,
    ModelInfo,
    Plan,
    PointsLost,
    Prediction,
    PredictRequest,
    Recommendation,
    RecommendPacingRequest,
    StoredProfile,
    Timeline,
)
from legato_controller.advice import advise, needs_revising
from legato_controller.recommend import recommend
from legato_model.explain import points_lost
from legato_model.rows import answer_row, batch_rows
from legato_service.engine.cache import Cache
from legato_service.engine.models import ServedModel, describe
from legato_service.engine.readers import arm_of, chose_own_pacing, reader_of
from legato_service.engine.store_cache import Lookups, StoreCache
from legato_service.settings import Settings
from legato_service.store.totals import MAX_BACKENDS

# Longer than most answers stream, and short enough to follow a change in the backend.
_WITHHELD_TTL_S = 60.0


class Scoring:
    def __init__(self, cache: StoreCache, served: ServedModel, settings: Settings) -> None:
        self._cache, self._served, self._settings = cache, served, settings
        self._withheld: Cache[Plan] = Cache(MAX_BACKENDS, _WITHHELD_TTL_S)

    def predict(self, request: PredictRequest) -> Prediction:
        lookups = Lookups(self._cache)
        user = lookups.user(request.user_id)
        return self._predict(request, user, lookups.unavailable)

    def predict_together(self, requests: Sequence[PredictRequest]) -> list[Prediction | None]:
        """With at most one trip to the store. None where that trip did not return the request's user."""
        users = self._cache.get_users({request.user_id for request in requests})
        return [self._predict(each, users[each.user_id], False) if each.user_id in users else None for each in requests]

    def _predict(self, request: PredictRequest, user: StoredProfile | None, store_unavailable: bool) -> Prediction:
        model = self._served.current
        profile, sensitivity, source = reader_of(user, request.profile)
        shown = request.delivery or request.timeline
        assert shown is not None
        row = answer_row(shown, request.content, profile, sensitivity)
        scores, out_of_range = model.score_row(row)
        return Prediction(
            scores=scores,
            spread=model.spread(scores.overall),
            like_probability=model.like_probability(scores.overall),
            out_of_range=out_of_range,
            revise=needs_revising(request.content, request.revise_below),
            points_lost=PointsLost(*points_lost(model, row[None]).tolist()[0]) if request.explain else None,
            model_version=model.version,
            basis=model.manifest.basis,
            profile_source=source,
            store_unavailable=store_unavailable,
        )

    def batch_predict(self, request: BatchPredictRequest) -> BatchPrediction:
        model, lookups = self._served.current, Lookups(self._cache)
        profile, sensitivity, source = reader_of(lookups.user(request.user_id), request.profile)
        rows = batch_rows(request, profile, sensitivity)
        overall, content, responsiveness = model.score(rows).T
        return BatchPrediction(
            overall=overall,
            content=content,
            responsiveness=responsiveness,
            out_of_range_rows=model.out_of_range(rows).nonzero()[0].tolist(),
            model_version=model.version,
            basis=model.manifest.basis,
            profile_source=source,
            store_unavailable=lookups.unavailable,
        )

    def recommend_pacing(self, request: RecommendPacingRequest) -> Recommendation:
        recommendation, best = self._recommend(request)
        if recommendation.mode == Mode.SHADOW and best and request.so_far is None:
            self._withheld.forget([request.backend])
            self._withheld.get(request.backend, lambda: best)
        return recommendation

    def withheld_plan(self, backend: str, arrived: Timeline) -> Plan:
        """The backend's latest plan in shadow mode. If other workers made those, a default one stands in."""
        return self._withheld.get(
            backend, lambda: self._recommend(RecommendPacingRequest(backend=backend, so_far=arrived))[1] or PASSTHROUGH
        )

    def _recommend(self, request: RecommendPacingRequest) -> tuple[Recommendation, Plan | None]:
        """Also gives the best plan, withheld or not, unless the user chose their own pacing."""
        model, lookups, mode = self._served.current, Lookups(self._cache), self._cache.switches.mode
        profile, sensitivity, source = reader_of(lookups.user(request.user_id), request.profile)
        so_far = None if request.so_far is None else Observation.of(request.so_far)
        expected = lookups.backend(request.backend).forecast(request.latency, so_far)
        disliked_for = lookups.disliked_for(request.user_id, request.conversation_id)
        advice = advise(request.content, profile, request.revise_below, disliked_for)
        held_out = arm_of(request.user_id, self._settings) == "holdout"
        decision = recommend(
            model,
            content=request.content,
            profile=profile,
            sensitivity=sensitivity,
            forecast=expected,
            limits=request.limits,
            recovery=advice.recovery,
        )
        best = None if chose_own_pacing(profile) else decision.plan
        reasons, if_paced = list(decision.reasons), None
        if held_out or mode != Mode.ON:
            why = (
                "This user is in the holdout group." if mode == Mode.ON else f"The operator has set the mode to {mode}."
            )
            if_paced, gain = decision.paced, decision.paced.overall - decision.unpaced.overall
            reasons = [why, *(reasons if profile.pacing_off else [f"Pacing would gain {max(gain, 0):.2f} points."])]
            decision = decision._replace(plan=PASSTHROUGH, paced=decision.unpaced, mean_lag_s=0.0)
        if lookups.unavailable:
            reasons.append("The store did not answer, so defaults stood in for what it holds.")
        recommendation = Recommendation(
            plan=decision.plan,
            paced=decision.paced,
            unpaced=decision.unpaced,
            if_paced=if_paced,
            mean_lag_s=decision.mean_lag_s,
            reasons=reasons,
            advice=advice,
            forecast=expected,
            mode=mode,
            exempt=held_out or bool(profile.pacing_off),
            model_version=model.version,
            basis=model.manifest.basis,
            profile_source=source,
            store_unavailable=lookups.unavailable,
        )
        return recommendation, best

    def get_model(self) -> ModelInfo:
        return describe(self._served.current, store_unavailable=self._cache.breaker.opened_at is not None)
