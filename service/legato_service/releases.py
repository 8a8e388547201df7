"""Publishing and rolling back models. Replicas poll for the change."""

import time
from collections.abc import Iterator

from legato.errors import InvalidArgumentError, NotFoundError
from legato.values import ModelInfo, Origin
from legato_model.columns import TARGETS
from legato_model.model import Model
from legato_service.engine.models import checked_model, describe
from legato_service.store import Store
from legato_service.store.control import Release, Releases

KEPT_MODELS = 20
# Errors, so lower is better.
_JUDGED_BY = ("overall.rmse", "content.rmse", "responsiveness.rmse", "like.log_loss")
# An assumption: about what another split of the same raters moves an error by.
_TIE = 0.01
# Assumptions: an SRCC under the first is no better than chance, and other raters alone would not halve it.
_LEAST_SRCC = 0.1
_LEAST_SHARE_OF_SRCC = 0.5


def publish(store: Store, model: Model, *, force: bool = False) -> None:
    """Publishing the current model again only rewrites its files."""
    candidate, shipped = describe(model), describe(Model.load())

    def edit(releases: Releases) -> Releases:
        if releases.current == candidate.version:
            return releases
        current = next((r.model for r in releases.kept if r.model.version == releases.current), shipped)
        found = [] if force else list(objections(candidate, current, current_is_shipped=current == shipped))
        if found:
            raise InvalidArgumentError(
                f"model {candidate.version}: not published in place of {current.version}: {'; '.join(found)}. "
                "--force publishes it anyway"
            )
        others = (release for release in releases.kept if release.model.version != candidate.version)
        kept = (*others, Release(candidate, time.time()))[-KEPT_MODELS:]
        earlier = {release.model.version for release in kept[:-1]}
        return Releases(kept, (*(version for version in releases.trail if version in earlier), candidate.version))

    store.control.change_releases(edit, model.files)


def roll_back(store: Store, version: str | None = None) -> str | None:
    """To a kept version, or else to the one before the current. Returns what then serves; None is the shipped model."""

    def edit(releases: Releases) -> Releases:
        if version is None and not releases.trail:
            raise NotFoundError("nothing to roll back: the shipped model is serving")
        if version is None:
            trail = releases.trail[:-1]
        elif version in releases.trail:
            trail = releases.trail[: releases.trail.index(version) + 1]
        elif any(release.model.version == version for release in releases.kept):
            trail = (*releases.trail, version)
        elif version == Model.load().version:
            trail = ()
        else:
            raise NotFoundError(f"model {version}: is not kept; `legato model list` shows those that are")
        if trail:
            checked_model(store.control.model_files(trail[-1]), trail[-1])
        return Releases(releases.kept, trail)

    return store.control.change_releases(edit).current


def objections(candidate: ModelInfo, current: ModelInfo, *, current_is_shipped: bool) -> Iterator[str]:
    """Why the candidate should not replace the current model.

    Raw errors from two data sets mostly compare their raters' noise. So wherever training also scored a fixed
    baseline on a model's own held-out rows, the model is judged by its error as a share of the baseline's.
    """
    if Origin.SIMULATED_RATINGS in (candidate.basis.content, candidate.basis.delivery):
        yield "it was fitted to simulated ratings"
    new, old, compared = candidate.metrics, current.metrics, False
    for name in (name for name in _JUDGED_BY if name in new):
        baseline = next((y for y in ("prior", "shipped") if new.get(f"{y}.{name}") and old.get(f"{y}.{name}")), None)
        if current_is_shipped and f"shipped.{name}" in new:
            bar, how = new[f"shipped.{name}"], "on the same held-out ratings"
        elif name in old and baseline:
            scale = new[f"{baseline}.{name}"] / old[f"{baseline}.{name}"]
            how = "on the same held-out ratings" if scale == 1 else f"once scaled by the {baseline} model's on each set"
            bar = old[name] * scale
        elif name in old:
            bar, how = old[name], "as each reports it, perhaps on different ratings"
        else:
            continue
        compared = True
        if not new[name] <= bar * (1 + _TIE):
            yield f"it validates worse: {name} is {new[name]:.3f} against {bar:.3f}, {how}"
    if not compared and old:
        yield "it has no validation figure that can be set against the current model's"
    # On ratings that are mere noise, guessing their mean beats any baseline.
    srcc = _best_srcc(candidate)
    least = max(_LEAST_SRCC, 0.0 if current_is_shipped else _LEAST_SHARE_OF_SRCC * (_best_srcc(current) or 0.0))
    if srcc is not None and srcc < least:
        yield f"it validates worse: it ranks held-out ratings with an SRCC of {srcc:.2f} at best, under {least:.2f}"


def _best_srcc(model: ModelInfo) -> float | None:
    return max((model.metrics[name] for name in (f"{t}.srcc" for t in TARGETS) if name in model.metrics), default=None)
