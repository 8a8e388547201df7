"""What Legato must reach on each recorded trace, with one set of defaults for all."""

from collections.abc import Iterator, Mapping

_HEALTHY = {"mean_lag_s": 0.25, "first_text_delay_s": 0.1}
_MOST = {
    "vllm-h100-short-stalls": {
        "starved_s": 0.25,
        "silent_s": 0.25,
        "stalled_s": 0.3,
        "mid_clause_freezes": 0.2,
        "mean_lag_s": 1.2,
        "first_text_delay_s": 1,
    },
    "vllm-h100-long-stalls": {
        "starved_s": 4.4,
        "silent_s": 1.6,
        "stalled_s": 2.5,
        "mid_clause_freezes": 0.65,
        "mean_lag_s": 1.8,
        "first_text_delay_s": 1.4,
    },
    "anthropic": {"silent_s": 0.2, "largest_jump_chars": 20, "mean_lag_s": 0.35, "first_text_delay_s": 0.35},
    "vllm-mi300x-overload": {"mean_lag_s": 0.6, "first_text_delay_s": 1.4},
    "gemini": _HEALTHY | {"largest_jump_chars": 32},
    "deepseek-api-reasoning": _HEALTHY | {"largest_jump_chars": 19},
    "ollama-cloud": _HEALTHY | {"largest_jump_chars": 35},
}


def limits(trace: str, raw: Mapping[str, float]) -> dict[str, float]:
    """The most that each figure may be. Nothing may be worse than raw, beyond the rounding of times to frames."""
    return {
        **{name: raw[name] * 1.02 + 0.02 for name in ("starved_s", "silent_s", "stalled_s", "mid_clause_freezes")},
        "largest_jump_chars": raw["largest_jump_chars"],
        "max_lag_s": 5,
        "max_last_text_delay_s": 0.5,
        **_MOST.get(trace, _HEALTHY),
    }


def misses(trace: str, raw: Mapping[str, float], paced: Mapping[str, float]) -> Iterator[str]:
    most = limits(trace, raw)
    yield from (f"{name} is {paced[name]:.3f}, over {limit:.3f}" for name, limit in most.items() if paced[name] > limit)


def score_misses(raw: Mapping[str, float], paced: Mapping[str, float]) -> Iterator[str]:
    gain = paced["score"] - raw["score"]
    if gain < 0:
        yield f"the predicted score falls by {-gain:.4f}"
    if abs(gain - paced["promised_gain"]) > 0.15:
        yield f"the controller promised a gain of {paced['promised_gain']:.2f}, and the replay gained {gain:.2f}"
