"""Explains a plan in sentences. They name no trait, since the caller may not be allowed to read profiles."""

from legato.pacing.latency import MIN_FLOW_SHARE, flow_share
from legato.values import Latency, Plan, Recovery
from legato_controller.forecast import expected_stalls
from legato_controller.scenarios import EXPECTED_STALLS, comes_in_batches

_AFTER_DISLIKE = {
    Recovery.GO_FASTER: "The last answer felt slow, so less text is held back.",
    Recovery.BE_STEADY: "The last answer felt choppy, so more lag is accepted to hide stalls.",
}


def reasons_for(plan: Plan, state: Latency, recovery: tuple[Recovery, ...]) -> list[str]:
    speed, pauses, reasons = plan.speed, plan.pauses, [_outlook(state)]
    if speed is None or pauses is None:
        reasons.append("No pacing is predicted to beat showing text as it arrives.")
    elif speed.floor_tokens_per_s == speed.ceiling_tokens_per_s:
        reasons.append(f"The user chose a speed of {speed.floor_tokens_per_s:g} tokens/s.")
    elif speed.ease_s:
        if comes_in_batches(state):
            reasons.append(f"Text comes in batches, so each is spread over {speed.spread_s:g} s.")
        else:
            reasons.append(
                f"The speed follows the waiting text, and eases off over {speed.ease_s:g} s as that runs low."
            )
        if speed.reserve_tokens:
            reasons.append(
                f"A reserve of {speed.reserve_tokens:g} tokens, let out at {speed.floor_tokens_per_s:g} tokens/s, "
                f"covers {min(speed.reserve_tokens / speed.floor_tokens_per_s, plan.max_lag_s):.1f} s of a silence."
            )
    else:
        reasons.append("No text is kept in reserve; bursts are evened out.")
    if pauses and pauses.earliest_text_s:
        reasons.append(
            f"The caller asked for a pause: no text for {pauses.earliest_text_s:g} s, or until the source ends."
        )
    if pauses and pauses.first_hold_s:
        reasons.append(f"The first text waits up to {pauses.first_hold_s:g} s for more to gather.")
    if pauses and pauses.stop_at:
        reasons.append("When text runs low, the pause falls at the end of a clause.")
    return reasons + [_AFTER_DISLIKE[step] for step in recovery if step in _AFTER_DISLIKE]


def _outlook(state: Latency) -> str:
    stalls = expected_stalls(state)
    if stalls <= EXPECTED_STALLS:
        return "Stalls are unlikely in this answer." if stalls < EXPECTED_STALLS / 2 else "This answer may stall."
    if flow_share(state.stalls_per_minute or 0.0, state.stall_s or 0.0) <= MIN_FLOW_SHARE:
        return f"The backend is stalled nearly all the time, for {state.stall_s:.1f} s at once."
    return f"About {stalls:.0f} stall{'s' * (stalls >= 1.5)} of {state.stall_s:.1f} s expected in this answer."
