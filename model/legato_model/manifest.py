"""model.json: everything about a model but its trees."""

import msgspec

from legato.errors import InvalidArgumentError
from legato.values import Basis, Origin, ranges
from legato_model.columns import NAMES, TARGETS, WIDTH, Column
from legato_model.curves import MILD_WAIT_S
from legato_model.features import READING_TOKENS_PER_S
from legato_model.parameters import PRIORS

FORMAT_VERSION = 2
# How many columns the trees of each readable format take.
TREE_WIDTHS = {1: Column.MID_CLAUSE_COUNT + 1, 2: WIDTH}
# Format 1 fitted its other weights without a cost for slow text, and knew nothing of long waits.
ADDED_SINCE_FORMAT_1 = {"slow_text_weight": 0.0, "long_wait_weight": PRIORS["long_wait_weight"].value}

# What the evidence behind the prior covers: waits to 20 s (Tan), pauses to 7 s (QoNext), and ExpertQA's lengths.
_PRIOR_KNOWN_RANGES = {
    "tokens": (0.0, 2000.0),
    "wait_s": (0.0, MILD_WAIT_S),
    "pace_s_per_token": (0.0, 2 / READING_TOKENS_PER_S),
    **{f"stalled_q{quarter}_s": (0.0, 7.0) for quarter in (1, 2, 3, 4)},
}


class Manifest(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The defaults are the prior."""

    format_version: int = FORMAT_VERSION
    origin: str = "The prior: published figures and assumptions, fitted to no ratings."
    basis: Basis = Basis(Origin.PRIOR, Origin.PRIOR)
    parameters: dict[str, float] = msgspec.field(default_factory=lambda: {k: p.value for k, p in PRIORS.items()})
    alpha: dict[str, float] = msgspec.field(default_factory=lambda: dict.fromkeys(TARGETS, 1.0))
    # The chance of a like is logistic in the overall score. The prior's two figures are assumptions.
    like_midpoint: float = 3.0
    like_slope: float = 1.5
    # Single ratings have variance rater_noise * (MOS - 1)(5 - MOS): Hossfeld et al. 2016.
    rater_noise: float = 0.27
    # A row with a column outside its range here is flagged as extrapolated.
    known_ranges: dict[str, tuple[float, float]] = msgspec.field(default_factory=_PRIOR_KNOWN_RANGES.copy)
    metrics: dict[str, float] = {}
    # The SHA-256 of each target's tree file, for the targets that have trees.
    trees: dict[str, str] = {}

    def __post_init__(self) -> None:
        if self.parameters.keys() != PRIORS.keys():
            raise InvalidArgumentError(
                f"parameters: missing or unknown: {sorted(self.parameters.keys() ^ PRIORS.keys())}"
            )
        for name, prior in PRIORS.items():
            ranges.Range(prior.low, prior.high).check(f"parameters.{name}", self.parameters[name])
        if self.alpha.keys() != set(TARGETS) or not self.trees.keys() <= set(TARGETS):
            raise InvalidArgumentError(f"alpha, trees: the targets are {', '.join(TARGETS)}")
        for target, alpha in self.alpha.items():
            ranges.SHARE.check(f"alpha.{target}", alpha)
        ranges.Range(-20, 20).check("like_midpoint", self.like_midpoint)
        ranges.Range(0, 20).check("like_slope", self.like_slope)
        ranges.SHARE.check("rater_noise", self.rater_noise)
        if not self.known_ranges.keys() <= set(NAMES):
            raise InvalidArgumentError(f"known_ranges: unknown columns {sorted(self.known_ranges.keys() - set(NAMES))}")
