"""A backend's state, and the plan for showing its text."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Annotated

from legato.errors import InvalidArgumentError
from legato.values import ranges
from legato.values.base import Checked, Value


class Boundary(StrEnum):
    CLAUSE = "clause"
    SENTENCE = "sentence"


class Mode(StrEnum):
    ON = "on"
    SHADOW = "shadow"
    OFF = "off"


class StyleHint(StrEnum):
    DENSER = "denser"
    BROADER = "broader"


class Recovery(StrEnum):
    VERIFY_AND_CORRECT = "verify_and_correct"
    BE_BRIEF = "be_brief"
    BE_COMPLETE = "be_complete"
    GO_FASTER = "go_faster"
    BE_STEADY = "be_steady"
    ASK = "ask"


class Latency(Checked, frozen=True, kw_only=True):
    """How a backend is delivering text. None means not known."""

    first_token_s: Annotated[float | None, ranges.SECONDS] = None
    tokens_per_s: Annotated[float | None, ranges.TOKENS_PER_S] = None
    stalls_per_minute: Annotated[float | None, ranges.STALLS_PER_MINUTE] = None
    stall_s: Annotated[float | None, ranges.SECONDS] = None
    gap_s: Annotated[float | None, ranges.GAP_S] = None
    tokens: Annotated[float | None, ranges.ANSWER_TOKENS] = None
    early_stall_share: Annotated[float | None, ranges.SHARE] = None
    choppy_share: Annotated[float | None, ranges.SHARE] = None
    choppy_gap_s: Annotated[float | None, ranges.GAP_S] = None


class Limits(Checked, frozen=True, kw_only=True):
    """What the caller lets a plan do."""

    max_lag_s: Annotated[float, ranges.HOLD_S] = 5.0
    max_first_hold_s: Annotated[float, ranges.HOLD_S] = 1.0
    max_drain_s: Annotated[float, ranges.HOLD_S] = 0.5
    deliberate_pause: bool = False
    indicator: bool = True


class Speed(Checked, frozen=True, kw_only=True):
    """How fast to show text."""

    floor_tokens_per_s: Annotated[float, ranges.TOKENS_PER_S]
    ceiling_tokens_per_s: Annotated[float, ranges.TOKENS_PER_S]
    reserve_tokens: Annotated[float, ranges.TOKENS] = 0.0
    spread_s: Annotated[float, ranges.HOLD_S] = 0.0
    ease_s: Annotated[float, ranges.HOLD_S] = 0.0

    def __post_init__(self) -> None:
        above_floor = ranges.Range(self.floor_tokens_per_s, ranges.TOKENS_PER_S.high)
        above_floor.check("ceiling_tokens_per_s", self.ceiling_tokens_per_s)


class PausePlacement(Checked, frozen=True, kw_only=True):
    """Where to wait."""

    first_hold_s: Annotated[float, ranges.HOLD_S] = 0.0
    earliest_text_s: Annotated[float, ranges.HOLD_S] = 0.0
    stop_at: Boundary | None = None
    guard_tokens: Annotated[float, ranges.TOKENS] = 0.0


class Indicator(Checked, frozen=True, kw_only=True):
    """When to show that the answer is still coming."""

    first_after_s: Annotated[float, ranges.HOLD_S] = 0.0
    early_after_s: Annotated[float, ranges.HOLD_S] = 0.0
    after_s: Annotated[float, ranges.HOLD_S] = 0.0
    min_s: Annotated[float, ranges.HOLD_S] = 0.0


class Plan(Checked, frozen=True, kw_only=True):
    """How to show one stream."""

    passthrough: bool = False
    speed: Speed | None = None
    pauses: PausePlacement | None = None
    indicator: Indicator | None = None
    max_lag_s: Annotated[float, ranges.HOLD_S] = 0.0
    drain_s: Annotated[float, ranges.HOLD_S] = 0.0

    def __post_init__(self) -> None:
        if self.speed is None and not self.passthrough:
            raise InvalidArgumentError("speed: is required unless the plan is passthrough")


PASSTHROUGH = Plan(passthrough=True)


class Advice(Value, frozen=True, kw_only=True, omit_defaults=False):
    """What the caller could do about the answer itself."""

    revise: bool = False
    style: Sequence[StyleHint] = ()
    recovery: Sequence[Recovery] = ()
