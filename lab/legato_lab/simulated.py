"""Simulated backends, for demonstrations. Nothing here is a recording."""

import math
import random
import re

from legato.pacing.latency import flow_share
from legato.text.tokens import tokens_in
from legato.values import Latency, ranges
from legato_lab.parsers import Stream

# Model-written.
SAMPLE_ANSWER = (
    "Tides rise and fall because the Moon pulls on the near side of the Earth more strongly than on the far side. "
    "That difference stretches the oceans into two bulges, one facing the Moon and one facing away. As the Earth "
    "turns, a coast passes through both, so most places see two high tides a day. The Sun does the same, at about "
    "half the strength. When the two line up, at new and full moon, their pulls add and the tides are at their "
    "largest. A week later they work at right angles, and the range shrinks. The rest is geography: a narrow bay "
    "can funnel a small tide into a very large one."
)
STALLING = Latency(first_token_s=0.8, tokens_per_s=14, stalls_per_minute=14, stall_s=1.8)


def simulated_stream(state: Latency, seed: int, text: str = SAMPLE_ANSWER) -> Stream:
    """Sends the text word by word, or in batches `gap_s` apart, with stalls at random. Needs `tokens_per_s`."""
    draw = random.Random(seed)
    per_minute, stall_s = state.stalls_per_minute or 0.0, state.stall_s or 0.0
    stalls_per_flow_s = per_minute / 60 / flow_share(per_minute, stall_s)
    shortest_s = min(stall_s, ranges.STALL_AFTER_S)
    chunks, arrivals_s, now_s = re.findall(r"\s*\S+|\s+", text), [], state.first_token_s or 0.0
    for chunk in chunks:
        arrivals_s.append(math.ceil(now_s / state.gap_s) * state.gap_s if state.gap_s else now_s)
        flow_s = tokens_in(chunk) / (state.tokens_per_s or math.inf)
        now_s += flow_s
        if draw.random() < stalls_per_flow_s * flow_s:
            now_s += shortest_s + (stall_s - shortest_s) * draw.uniform(0.25, 1.75)
    return Stream(id=f"simulated-{seed}", where="a simulated stream", arrivals_s=arrivals_s, chunks=chunks)
