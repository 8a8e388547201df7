"""Small made-up streams and models for the service's tests."""

from itertools import accumulate

from legato.values import Basis, Delivery, Latency, Origin, Pause, Timeline
from legato_model.manifest import Manifest
from legato_model.model import Model

DELIVERY = Delivery(first_token_s=1.2, tokens_per_s=30, tokens=300, pauses=[Pause(position=0.5, duration_s=5)])
STALLING = Latency(first_token_s=1.0, tokens_per_s=9, stalls_per_minute=10, stall_s=1.7)


def stream(tokens_per_s=40, stalls=0, stall_s=2.0, chunks=100):
    gaps = [2 / tokens_per_s] * chunks
    for stall in range(1, stalls + 1):
        gaps[stall * chunks // (stalls + 1)] = stall_s
    return Timeline(times_s=list(accumulate(gaps)), tokens=[2.0] * chunks)


def model_with(metrics, origin=Origin.HUMAN_RATINGS, **fields):
    return Model.build(Manifest(origin="Made up for a test.", basis=Basis(origin, origin), metrics=metrics, **fields))


def model_scoring(rmse, **fields):
    """As if validated beside yardsticks whose error was 1."""
    return model_with({"overall.rmse": rmse, "prior.overall.rmse": 1.0, "shipped.overall.rmse": 1.0}, **fields)
