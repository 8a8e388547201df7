"""A backend's state, and the plan for showing its text."""

from collections.abc import Sequence
from enum import StrEnum

from legato.errors import InvalidArgumentError
from legato.values import ranges
from legato.values.base import Value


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


class Latency(Value, frozen=True, kw_only=True):
    """How a backend is delivering text. None means not known."""

    first_token_s: float | None = None
    tokens_per_s: float | None = None
    stalls_per_minute: float | None = None
    stall_s: float | None = None
    gap_s: float | None = None
    tokens: float | None = None
    early_stall_share: float | None = None
    choppy_share: float | None = None
    choppy_gap_s: float | None = None

    def __post_init__(self) -> None:
        ranges.SECONDS.check("first_token_s", self.first_token_s)
        ranges.TOKENS_PER_S.check("tokens_per_s", self.tokens_per_s)
        ranges.STALLS_PER_MINUTE.check("stalls_per_minute", self.stalls_per_minute)
        ranges.SECONDS.check("stall_s", self.stall_s)
        ranges.GAP_S.check("gap_s", self.gap_s)
        ranges.ANSWER_TOKENS.check("tokens", self.tokens)
        ranges.SHARE.check("early_stall_share", self.early_stall_share)
        ranges.SHARE.check("choppy_share", self.choppy_share)
        ranges.GAP_S.check("choppy_gap_s", self.choppy_gap_s)


class Limits(Value, frozen=True, kw_only=True):
    """What the caller lets a plan do."""

    max_lag_s: float = 5.0
    max_first_hold_s: float = 1.0
    max_drain_s: float = 0.5
    deliberate_pause: bool = False
    indicator: bool = True

    def __post_init__(self) -> None:
        ranges.HOLD_S.check("max_lag_s", self.max_lag_s)
        ranges.HOLD_S.check("max_first_hold_s", self.max_first_hold_s)
        ranges.HOLD_S.check("max_drain_s", self.max_drain_s)


class Speed(Value, frozen=True, kw_only=True):
    """How fast to show text."""

    floor_tokens_per_s: float
    ceiling_tokens_per_s: float
    reserve_tokens: float = 0.0
    spread_s: float = 0.0
    ease_s: float = 0.0

    def __post_init__(self) -> None:
        ranges.TOKENS_PER_S.check("floor_tokens_per_s", self.floor_tokens_per_s)
        above_floor = ranges.Range(self.floor_tokens_per_s, ranges.TOKENS_PER_S.high)
        above_floor.check("ceiling_tokens_per_s", self.ceiling_tokens_per_s)
        ranges.TOKENS.check("reserve_tokens", self.reserve_tokens)
        ranges.HOLD_S.check("spread_s", self.spread_s)
        ranges.HOLD_S.check("ease_s", self.ease_s)


class PausePlacement(Value, frozen=True, kw_only=True):
    """Where to wait."""

    first_hold_s: float = 0.0
    earliest_text_s: float = 0.0
    stop_at: Boundary | None = None
    guard_tokens: float = 0.0

    def __post_init__(self) -> None:
        ranges.HOLD_S.check("first_hold_s", self.first_hold_s)
        ranges.HOLD_S.check("earliest_text_s", self.earliest_text_s)
        ranges.check_choice("stop_at", self.stop_at, Boundary)
        ranges.TOKENS.check("guard_tokens", self.guard_tokens)


class Indicator(Value, frozen=True, kw_only=True):
    """When to show that the answer is still coming."""

    first_after_s: float = 0.0
    early_after_s: float = 0.0
    after_s: float = 0.0
    min_s: float = 0.0

    def __post_init__(self) -> None:
        ranges.HOLD_S.check("first_after_s", self.first_after_s)
        ranges.HOLD_S.check("early_after_s", self.early_after_s)
        ranges.HOLD_S.check("after_s", self.after_s)
        ranges.HOLD_S.check("min_s", self.min_s)


class Plan(Value, frozen=True, kw_only=True):
    """How to show one stream."""

    passthrough: bool = False
    speed: Speed | None = None
    pauses: PausePlacement | None = None
    indicator: Indicator | None = None
    max_lag_s: float = 0.0
    drain_s: float = 0.0

    def __post_init__(self) -> None:
        ranges.check_type("speed", self.speed, Speed, optional=True)
        ranges.check_type("pauses", self.pauses, PausePlacement, optional=True)
        ranges.check_type("indicator", self.indicator, Indicator, optional=True)
        if self.speed is None and not self.passthrough:
            raise InvalidArgumentError("speed: is required unless the plan is passthrough")
        ranges.HOLD_S.check("max_lag_s", self.max_lag_s)
        ranges.HOLD_S.check("drain_s", self.drain_s)


PASSTHROUGH = Plan(passthrough=True)


class Advice(Value, frozen=True, kw_only=True, omit_defaults=False):
    """What the caller could do about the answer itself."""

    revise: bool = False
    style: Sequence[StyleHint] = ()
    recovery: Sequence[Recovery] = ()
