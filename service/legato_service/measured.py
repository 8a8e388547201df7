"""The measurements stored with an answer's record, from which its part in the totals is added or subtracted."""

import msgspec

from legato.values import Content, Sensitivity


class Predicted(msgspec.Struct, frozen=True, array_like=True):
    """The model's prediction for one timeline."""

    overall: float
    like_probability: float


class Measured(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    ended_unix_s: float
    # Had the text been shown as it arrived, and as it was shown. None if there was nothing to score.
    raw: Predicted | None = None
    shown: Predicted | None = None
    # The content that those predictions assumed.
    content: Content = Content()
    # Needed to score it again. The raw features are None where they equal the shown ones.
    raw_features: dict[str, float] | None = None
    sensitivity: Sensitivity = Sensitivity()
    # Of the text as it arrived, as in a latency Observation. No first token if no text came.
    first_token_s: float | None = None
    timed_tokens: float = 0.0
    flow_s: float = 0.0
    stalls: float = 0.0
    stalled_s: float = 0.0
    lag_s: float = 0.0
    # In shadow mode, the points that pacing would have won.
    shadow_gain: float | None = None
