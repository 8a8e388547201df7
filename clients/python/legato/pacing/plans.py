"""The plan that runs until the service has sent one."""

from functools import lru_cache

from legato.values import Indicator, Limits, Plan, Speed, ranges

# About twice the speed at which 99% of readers are comfortable with easy text (21 words/s; arXiv 2504.17999). Text at
# this speed keeps nobody waiting, so smoothing down to it is free.
SKIM_TOKENS_PER_S = 60.0
LIGHT_SPREAD_S = 0.3
# All four are assumptions. A silence that is no stall gets no indicator.
INDICATOR = Indicator(first_after_s=0.3, early_after_s=ranges.STALL_AFTER_S, after_s=1.0, min_s=0.4)


@lru_cache(maxsize=64)
def light_plan(limits: Limits = Limits()) -> Plan:
    """Evens out bursts and lets words through as they come."""
    return Plan(
        speed=Speed(
            floor_tokens_per_s=SKIM_TOKENS_PER_S, ceiling_tokens_per_s=ranges.TOKENS_PER_S.high, spread_s=LIGHT_SPREAD_S
        ),
        indicator=INDICATOR if limits.indicator else None,
        max_lag_s=limits.max_lag_s,
        drain_s=limits.max_drain_s,
    )
