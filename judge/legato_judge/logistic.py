"""Logistic models, stored as JSON: each feature's weight under its name."""

import math
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import msgspec

Features = Mapping[str, float]
SHIPPED_FILE = Path(__file__).with_name("shipped.json")


class Logistic(msgspec.Struct, frozen=True):
    intercept: float
    weights: dict[str, float]

    def __call__(self, features: Features) -> float:
        """A feature with no weight counts for nothing."""
        log_odds = self.intercept + sum(value * self.weights.get(name, 0.0) for name, value in features.items())
        return (1 + math.tanh(log_odds / 2)) / 2


class Weights(msgspec.Struct, frozen=True):
    """The built-in judge's fitted models."""

    origin: str
    # The share of a sentence that its sources do not support.
    unsupported: Logistic
    # The chance that a sentence repeats what came before it.
    repeated: Logistic
    # The chance that a message complains about the answer before it, and the lowest chance that counts as one.
    complaint: Logistic
    complaint_threshold: float


@cache
def shipped_weights() -> Weights:
    return msgspec.json.decode(SHIPPED_FILE.read_bytes(), type=Weights)
