"""Says why a plan is what it is. The sentences name no trait: more callers may plan than read profiles."""

from legato.values import Latency, Plan, Recovery
from legato_controller.scenarios import batch_gap_s, expected_stalls
from legato_controller.space import EXPECTED_STALLS

_AFTER_DISLIKE = {
    Recovery.GO_FASTER: "The last answer felt slow, so less text is held back.",
    Recovery.BE_STEADY: "The last answer felt choppy, so more lag is accepted to hide stalls.",
}


def reasons_for(plan: Plan, state: Latency, recovery: tuple[Recovery, ...]) -> list[str]:
    stalls, speed, pauses = expected_stalls(state), plan.speed, plan.pauses
    said = [
        f"About {stalls:.0f} stall{'s' * (stalls >= 1.5)} of {state.stall_s:.1f} s expected in this answer."
        if stalls > EXPECTED_STALLS
        else "Stalls are unlikely in this answer."
    ]
    if speed is None or pauses is None:
        said.append("No pacing is predicted to beat showing text as it arrives.")
    elif speed.floor_tokens_per_s == speed.ceiling_tokens_per_s:
        said.append(f"The user chose a speed of {speed.floor_tokens_per_s:g} tokens/s.")
    elif speed.reserve_tokens:
        said.append(
            f"A reserve of {speed.reserve_tokens:g} tokens, let out at {speed.floor_tokens_per_s:g} tokens/s, "
            f"covers {speed.reserve_tokens / speed.floor_tokens_per_s:.1f} s of a stall."
        )
    elif batch_gap_s(state):
        said.append(f"Text comes in batches {state.gap_s:.2f} s apart, so each is spread over {speed.spread_s:g} s.")
    else:
        said.append("No text is kept in reserve; bursts are evened out.")
    if pauses and pauses.earliest_text_s:
        said.append(f"The caller asked for a deliberate pause: no text for {pauses.earliest_text_s:g} s.")
    if pauses and pauses.first_hold_s and speed and speed.reserve_tokens:
        said.append(f"The first text waits up to {pauses.first_hold_s:g} s for the reserve to fill.")
    if pauses and pauses.stop_at:
        said.append("When text runs low, the pause falls at the end of a clause.")
    return said + [_AFTER_DISLIKE[step] for step in recovery if step in _AFTER_DISLIKE]
