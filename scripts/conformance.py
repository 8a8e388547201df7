"""Writes the conformance vectors from the Python pacer: python -m scripts.conformance. A test fails if they differ."""

import json
from pathlib import Path

from google.protobuf.json_format import MessageToDict

from legato.pacing.events import Text, ThinkingStarted
from legato.pacing.plans import INDICATOR, light_plan
from legato.text.boundaries import BoundaryScanner
from legato.transport import wire
from legato.v1 import pacing_pb2
from legato.values import Boundary, Plan
from tests.support.clock import Playback, plan_with, spaced, words

FOLDER = Path(__file__).parents[1] / "protos" / "conformance"
_OPENING = words("The river rose all night, and by morning the bridge was gone. Nobody in the town had")
_CLOSING = words(" seen it higher, so they stood and watched.")
_STALL = spaced(_OPENING, 0.08, 0.5) + spaced(_CLOSING, 0.08, 5.5)

# The plan, the arrivals, and when the source ends if not with its last chunk.
_CASES = {
    "passthrough with an indicator": (Plan(passthrough=True, indicator=INDICATOR), _STALL, None),
    "the light plan leaves slow words alone": (light_plan(), spaced(words("One word at a time."), 0.5, 0.2), None),
    "batches are spread evenly": (
        plan_with(reserve=0, spread_s=0.6, stop_at=None),
        spaced(["abcde " * 5] * 3, 0.55),
        2,
    ),
    "a reserve bridges a stall": (plan_with(reserve=13, stop_at=None), _STALL, None),
    "the speed eases off with the queue": (plan_with(reserve=1, ease_s=1.2, stop_at=None), _STALL, None),
    "a late batch is bridged": (
        plan_with(floor=2, reserve=3, spread_s=0.45, ease_s=0.11, stop_at=None),
        [(0, "abc"), *spaced(["abcde " * 8] * 2, 0.45, 0.45), (2, "abcde " * 8)],
        3,
    ),
    "the first hold allows for the ease": (plan_with(reserve=1, ease_s=1.5, first_hold_s=1), _STALL, None),
    "the pause falls at a clause end": (plan_with(guard_tokens=9), _STALL, None),
    "only sentences are stopped at": (plan_with(stop_at=Boundary.SENTENCE, guard_tokens=18), _STALL, None),
    "the first text waits for the reserve": (plan_with(reserve=6, first_hold_s=1), _STALL, None),
    "the first hold runs out": (plan_with(first_hold_s=1), [(0.2, "Yes"), (3, ", it is.")], None),
    "a deliberate pause": (plan_with(floor=60, reserve=0, earliest_text_s=3), spaced(_OPENING, 0.2, 0.5), None),
    "the lag limit beats a stop": (plan_with(max_lag_s=2), [(0, "Well, hel"), (6, "lo.")], None),
    "the lag limit beats a fixed speed": (plan_with(2, 2, 0, max_lag_s=1, stop_at=None), spaced(_OPENING, 0.1), 4),
    "text after a stall does not leap": (plan_with(reserve=16), [(0, "Well"), (0.9, " the river rose all night")], 4),
    "a finished sentence is not held": (plan_with(floor=9), [(0, "Oh, no, it"), (2, " is. Bye now.")], 6),
    "blank lines keep the indicator": (light_plan(), [(1, "\n\n"), (2, "Hello.")], None),
    "the end drains evenly": (plan_with(), [(0.1, "".join(_OPENING))], None),
    "unspaced text": (plan_with(reserve=3), [*spaced(["今天", "天气", "很好。", "我们"], 0.1), (4, "去公园。")], None),
    "graphemes stay whole": (plan_with(floor=2), spaced(["a👩", "\u200d", "🚀🇯", "🇵ไม", "\u0e48e\u0301"], 0.01), 4),
}
_TEXTS = [
    "First, a clause; then another: done. Really?! Yes… (so it is.) End",
    "See **Dr. Lee, PhD** at [v1.2, new](https://a.example/x?y=3.14). It costs 1,200.50 e.g. today.",
    "1. Install\n2. Call `f(a, b)`, then J. Smith",
    "Code:\n```js\na.b(); c?.d, e. f\n```\nBack, here.",
    "So $g(x, y) = x! + y$, at $5, or $6.\n\\[\na, b\n\\]\n| c, d | e |\n|---|---|\n\nThen, on",
    "今天天气很好。我们走吧，好吗？「好。」",
    "วันนี้อากาศดีมาก เราไปสวน",
    "هل أنت بخير؟ نعم، شكرا",
]


def _boundaries(text):
    return [{"position": b.position, "sentence": b.ends_sentence} for b in BoundaryScanner().feed(text + " ")]


def _release(time_s, event):
    if isinstance(event, Text):
        return {"at_s": round(time_s, 4), "text": event.text}
    return {"at_s": round(time_s, 4), "thinking": isinstance(event, ThinkingStarted)}


def _case(name, plan, arrivals, end_s):
    arrivals = [(round(time_s, 4), text) for time_s, text in arrivals]
    playback = Playback(plan, arrivals, end_s)
    return {
        "name": name,
        "plan": MessageToDict(wire.encode(plan, pacing_pb2.Plan), preserving_proto_field_name=True),
        "arrivals": [{"at_s": time_s, "text": text} for time_s, text in arrivals],
        "end_s": playback.end_s,
        "boundaries": _boundaries("".join(text for _, text in arrivals)),
        "releases": [_release(*event) for event in playback.events],
    }


def vectors():
    """Each file's name and text, a case a line."""
    files = {
        "pacing.jsonl": [_case(name, *case) for name, case in _CASES.items()],
        "boundaries.jsonl": [{"text": text, "boundaries": _boundaries(text)} for text in _TEXTS],
    }
    return {name: "".join(json.dumps(c, ensure_ascii=False) + "\n" for c in cases) for name, cases in files.items()}


if __name__ == "__main__":
    for name, text in vectors().items():
        (FOLDER / name).write_text(text, encoding="utf-8")
