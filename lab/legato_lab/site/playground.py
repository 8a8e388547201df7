"""Replays one stream for the playground: the real pacer on a virtual clock, with the service's plans and scores.

Nothing is recorded.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import msgspec
from msgspec import structs

from legato import Client
from legato.errors import InvalidArgumentError
from legato.pacing.replanning import ForecastCheck
from legato.streaming.result import mean_lag_s
from legato.text.timeline import Span
from legato.text.tokens import tokens_in
from legato.values import Content, Latency, Mode, Prediction, Profile, Recommendation, Timeline
from legato_lab.parsers import Stream
from legato_lab.plan_text import differences, plan_rows
from legato_lab.replay import Replayed
from legato_lab.reports.document import describe_basis, describe_content, describe_reader
from legato_lab.simulated import SAMPLE_ANSWER, STALLING, simulated_stream
from legato_lab.site.recordings import Recording

# One for each kind of fault. The figures are made up, to show it clearly in a short answer.
BACKENDS = {
    "Stalls under load": STALLING,
    "Fast, with long freezes": Latency(first_token_s=0.6, tokens_per_s=35, stalls_per_minute=12, stall_s=2.5),
    "Batched by a proxy": Latency(first_token_s=0.5, tokens_per_s=30, stalls_per_minute=0, gap_s=0.7),
    "Slow to start": Latency(first_token_s=5, tokens_per_s=40, stalls_per_minute=0),
    "Healthy": Latency(first_token_s=0.4, tokens_per_s=45, stalls_per_minute=0),
}
_TYPICAL = Profile()

# Each recommendation, and when it was asked for.
_Plans = list[tuple[float, Recommendation]]


class Setup(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A recording if there is one, else a backend simulated from `latency` and `seed`."""

    recording: Recording | None = None
    file: str = "a file"
    latency: Latency = STALLING
    seed: int = 0
    profile: Profile = _TYPICAL
    content: Content = Content()

    def source(self) -> tuple[Stream, Latency]:
        """The stream, and what the service is told about its backend."""
        if self.recording:
            return self.recording.stream(), self.recording.latency
        if self.latency.tokens_per_s is None:
            raise InvalidArgumentError("latency.tokens_per_s: is required")
        state = self.latency if self.latency.stalls_per_minute else structs.replace(self.latency, stall_s=None)
        return simulated_stream(state, self.seed), structs.replace(state, tokens=tokens_in(SAMPLE_ANSWER))

    def describe(self) -> str:
        source = f"Stream {self.recording.id} of {self.file}" if self.recording else self._describe_simulation()
        return f"{source}. Scored as {describe_content(self.content)}, for {describe_reader(self.profile)}."

    def _describe_simulation(self) -> str:
        state = self.latency
        parts = [
            f"first token after {state.first_token_s or 0:g} s",
            f"{state.tokens_per_s:g} tokens/s",
            state.stalls_per_minute and f"{state.stalls_per_minute:g} stalls a minute of {state.stall_s or 0:g} s",
            state.gap_s and f"batches {state.gap_s:g} s apart",
        ]
        return f"Simulated: {', '.join(str(part) for part in parts if part)}, seed {self.seed}"


def play(client: Client, setup: Setup) -> dict[str, Any]:
    """As in `legato score`, every chunk counts as shown, reasoning included."""
    stream, known = setup.source()
    arrived = stream.timeline()

    def predict(timeline: Timeline) -> Prediction:
        return client.predict(profile=setup.profile, content=setup.content, timeline=timeline)

    def pace(profile: Profile) -> tuple[Replayed, _Plans]:
        replayed, plans = Replayed(stream), _Plans()

        def plan(now_s: float) -> ForecastCheck:
            history = replayed.pacer.history
            so_far = history.arrived_timeline() if len(history.arrived) else None
            reply = client.recommend_pacing(profile=profile, content=setup.content, latency=known, so_far=so_far)
            plans.append((now_s, reply))
            replayed.pacer.set_plan(reply.plan)
            return ForecastCheck(reply.forecast, history.observed, now_s)

        replayed.run(plan)
        return replayed, plans

    replayed, plans = pace(setup.profile)
    history, first = replayed.pacer.history, plans[0][1]
    shown = history.shown_timeline()
    raw, paced = predict(arrived), predict(shown)
    typical_plan, compared = None, ["No reader is set, so this is the typical reader's plan. Set one to compare."]
    if first.mode != Mode.ON:
        compared = ["The service's mode is not on, so every reader gets text as it comes."]
    elif setup.profile != _TYPICAL:
        typical, typical_plans = pace(_TYPICAL)
        typical_plan = plan_rows(typical_plans[0][1].plan)
        compared = _compare(plans, typical_plans)
        if (otherwise := typical.pacer.history.shown_timeline()) != shown:
            compared.append(
                f"They get a predicted {paced.scores.overall:.2f} for {mean_lag_s(arrived, shown):.1f} s of delay. "
                f"The typical reader's plans would give them {predict(otherwise).scores.overall:.2f} "
                f"for {mean_lag_s(arrived, otherwise):.1f} s."
            )
    return {
        "settings": setup.describe(),
        "raw": _side(stream.arrivals_s, stream.chunks, stream.thinking_s, raw),
        "paced": _side(history.shown.times_s, history.shown.chunks, history.thinking_s, paced),
        "added_lag_s": mean_lag_s(arrived, shown),
        "upper_bound": bool(setup.recording and setup.recording.hides_stalls),
        "plan": plan_rows(first.plan),
        "typical_plan": typical_plan,
        "differences": compared,
        "changes": [
            {"at_s": at_s, "text": f"the plan now {'; '.join(changed)}. {reply.reasons[0]}"}
            for (_, before), (at_s, reply) in pairwise(plans)
            if (changed := differences(reply.plan, before.plan))
        ],
        "reasons": first.reasons,
        "model_version": raw.model_version,
        "basis": describe_basis(raw.basis),
    }


def _compare(plans: _Plans, typical_plans: _Plans) -> list[str]:
    if [reply.plan for _, reply in plans] == [reply.plan for _, reply in typical_plans]:
        return ["On this stream, this reader gets the same plan as the typical reader."]
    found = [f"This reader's plan {does}." for does in differences(plans[0][1].plan, typical_plans[0][1].plan)]
    return found or ["The first plan is the same as the typical reader's, but later ones differ."]


def _side(
    times_s: Sequence[float], chunks: Sequence[str], thinking_s: Sequence[Span], prediction: Prediction
) -> dict[str, Any]:
    texts_s = [at_s for at_s, chunk in zip(times_s, chunks, strict=True) if chunk]
    return {
        "times_s": times_s,
        "chunks": chunks,
        "tokens": list(map(tokens_in, chunks)),
        "thinking_s": thinking_s,
        "overall": prediction.scores.overall,
        "out_of_range": prediction.out_of_range,
        "longest_freeze_s": max((later - earlier for earlier, later in pairwise(texts_s)), default=0.0),
    }
