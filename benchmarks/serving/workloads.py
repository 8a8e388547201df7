"""The models and requests that the servers get, and the checks that their replies are right."""

import random
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
from msgspec.structs import replace

import legato
from benchmarks.serving.load import Server, Workload
from legato import values
from legato.transport import wire
from legato.v1 import qoe_service_pb2 as pb
from legato_controller.forecast import Forecaster
from legato_controller.recommend import recommend
from legato_model.columns import MONOTONE, TARGETS
from legato_model.manifest import Manifest
from legato_model.model import Model
from legato_model.rows import answer_row, batch_rows

VARIANTS = 24
BATCH_ROWS = 1000
_draw = random.Random(0)
_uniform = _draw.uniform

PROFILES = {
    f"user-{index}": values.Profile(
        mbti="".join(map(_draw.choice, ("EI", "NS", "TF", "JP"))), patience=_draw.choice(list(values.Patience))
    )
    for index in range(VARIANTS)
}
SINGLES = [
    values.PredictRequest(
        user_id=user,
        content=values.Content(accuracy=_draw.random(), density=_draw.random()),
        delivery=values.Delivery(
            first_token_s=_uniform(0.2, 4),
            tokens_per_s=_uniform(5, 100),
            tokens=_uniform(50, 800),
            pauses=[values.Pause(position=_draw.random(), duration_s=_uniform(0.5, 7))],
        ),
    )
    for user in PROFILES
]
_COLUMNS = {"first_token_s": (0.2, 4), "tokens_per_s": (5, 100), "tokens": (50, 800), "pause_duration_s": (0.5, 7)}
_COLUMNS |= dict.fromkeys(("accuracy", "density", "pause_position"), (0, 1))


def _batch(user: str) -> values.BatchPredictRequest:
    columns = {name: [_uniform(*span) for _ in range(BATCH_ROWS)] for name, span in _COLUMNS.items()}
    return values.BatchPredictRequest(user_id=user, **columns)


BATCHES = [_batch(user) for user in list(PROFILES)[:4]]
PLANS = [
    values.RecommendPacingRequest(
        user_id=user,
        latency=values.Latency(
            first_token_s=_uniform(0.3, 3),
            tokens_per_s=_uniform(7, 30),
            stalls_per_minute=_uniform(5, 15),
            stall_s=_uniform(1.2, 3),
        ),
    )
    for user in PROFILES
]
_SINGLE_ROWS = [answer_row(one.delivery, one.content, PROFILES[one.user_id])[None] for one in SINGLES]
_BATCH_ROWS = [batch_rows(batch, PROFILES[batch.user_id]) for batch in BATCHES]


def write_full_size(folder: Path, learning_rate: float = 0.01) -> None:
    """600 trees of 15 leaves: one booster for KServe, and the same trees, 200 to a score, as a Legato model.

    They are fitted to simulated ratings of rows like the requests'. At the default rate all 600 carry signal. At 0.1
    most fit noise and grow lopsided, and LightGBM, whose speed depends on the paths that rows take, is far faster.
    """
    rows = np.concatenate([batch_rows(_batch(user), profile) for user, profile in PROFILES.items()])
    prior = Model.build(Manifest()).score(rows)[:, 0]
    ratings = prior - prior.mean() + np.random.default_rng(0).normal(0, 0.8, len(rows))
    settings = {"num_leaves": 15, "learning_rate": learning_rate, "monotone_constraints": MONOTONE}
    # The bins are those of `legato train`.
    settings |= {"max_bin": 63, "num_threads": 1, "verbose": -1}
    booster = lightgbm.train(settings, lightgbm.Dataset(rows, ratings, params=settings), 600)
    booster.save_model(folder / "trees.txt")
    thirds = {
        target: lightgbm.Booster(model_str=booster.model_to_string(start_iteration=200 * index, num_iteration=200))
        for index, target in enumerate(TARGETS)
    }
    Model.build(Manifest(origin="Simulated ratings, for benchmarks."), thirds).save(folder / "model")
    for name, tables in (("single", _SINGLE_ROWS), ("batch", _BATCH_ROWS)):
        for index, rows in enumerate(tables):
            np.save(folder / f"{name}-{index:02}.npy", rows)


def echo(server: Server) -> Workload:
    requests = [b""] * VARIANTS
    return Workload(server, "/bench.Echo/Echo", requests, server.call("/bench.Echo/Echo", requests))


def kserve(server: Server, folder: Path, name: str) -> Workload:
    paths, method = sorted(folder.glob(f"{name}-*.bin")), "/inference.GRPCInferenceService/ModelInfer"
    requests, booster = [path.read_bytes() for path in paths], lightgbm.Booster(model_file=folder / "trees.txt")
    replies = server.call(method, requests)
    for path, reply in zip(paths, replies, strict=True):
        assert reply.endswith(booster.predict(np.load(path.with_suffix(".npy"))).tobytes())
    return Workload(server, method, requests, replies)


def legato_calls(server: Server, model: Model) -> dict[str, Workload]:
    """Stores the users, and checks each reply against the model run in this process."""
    with legato.Client(f"127.0.0.1:{server.port}") as client:
        for user, profile in PROFILES.items():
            client.update_profile(user, profile)
    calls = {}
    calls["Predict"], results = _exchange(server, "Predict", SINGLES, values.Prediction)
    for result, rows in zip(results, _SINGLE_ROWS, strict=True):
        assert result.scores == values.Scores(*model.score(rows)[0])
    calls["BatchPredict"], results = _exchange(server, "BatchPredict", BATCHES, values.BatchPrediction)
    for result, rows in zip(results, _BATCH_ROWS, strict=True):
        assert list(result.overall) == model.score(rows)[:, 0].tolist()
    calls["RecommendPacing"], results = _exchange(server, "RecommendPacing", PLANS, values.Recommendation)
    for result, request in zip(results, PLANS, strict=True):
        state = Forecaster().forecast(request.latency)
        assert result.plan == recommend(model, forecast=state, profile=PROFILES[request.user_id]).plan
    return calls


def strangers(first: int, count: int) -> list[bytes]:
    """Predict requests for users that the server has not seen, so that each costs a read of Redis."""
    return [
        wire.encode(replace(SINGLES[n % VARIANTS], user_id=f"stranger-{n}"), pb.PredictRequest).SerializeToString()
        for n in range(first, first + count)
    ]


def _exchange(server: Server, name: str, arguments: list[Any], result: type[Any]) -> tuple[Workload, list[Any]]:
    method = f"/legato.v1.QoeService/{name}"
    requests = [wire.encode(one, getattr(pb, f"{name}Request")).SerializeToString() for one in arguments]
    replies = server.call(method, requests)
    results = [wire.decode(getattr(pb, f"{name}Response").FromString(reply), result) for reply in replies]
    assert all(one.profile_source == values.ProfileSource.STORED for one in results)
    return Workload(server, method, requests, replies), results
