"""Fits the curves, the trees and the calibration, and builds the model."""

from collections.abc import Mapping
from typing import NamedTuple

from lightgbm import Booster
from msgspec.structs import replace

from legato.errors import InvalidArgumentError
from legato.values import Basis, Origin
from legato_model.columns import FIRST_DELIVERY, TARGETS
from legato_model.fitting import calibration
from legato_model.fitting.boosting import Boosting, TreeConfig
from legato_model.fitting.confounding import fit_curves_within_speed_bands, speed_is_confounded
from legato_model.fitting.coverage import DELIVERY_PARAMETERS
from legato_model.fitting.posterior import fit_curves
from legato_model.fitting.ratings import LIKE, OVERALL, Ratings
from legato_model.manifest import Manifest
from legato_model.model import Model
from legato_model.parameters import PRIORS, Parameter

# Far finer than ratings can tell, and coarse enough to hide the last bits in which processors differ.
_DECIMALS = 5


class Fit(NamedTuple):
    model: Model
    boosters: dict[str, Booster]
    tree_configs: dict[str, TreeConfig]
    # Only for the parameters that were fitted. The others keep their prior values.
    parameter_sd: dict[str, float]
    # Whether differences between speeds were attributed to the answers' quality.
    speed_confounded: bool


def fit(
    ratings: Ratings,
    *,
    origin: Origin = Origin.HUMAN_RATINGS,
    seed: int = 0,
    tree_configs: Mapping[str, TreeConfig] | None = None,
) -> Fit:
    """The same ratings and seed give the same model. `tree_configs` from an earlier fit skip the tuning."""
    if not ratings.usable.any():
        raise InvalidArgumentError("ratings: there are none to learn from")
    posterior = fit_curves(ratings)
    if speed_confounded := speed_is_confounded(ratings, posterior.parameters):
        posterior = fit_curves_within_speed_bands(ratings)
    boosters, chosen = {}, {}
    for index, target in enumerate(TARGETS):
        if len(posterior.residuals[index].row) and not (speed_confounded and index == OVERALL):
            boosting = Boosting(ratings, posterior, index, seed)
            if config := boosting.choose() if tree_configs is None else tree_configs.get(target):
                boosters[target], chosen[target] = boosting.train(config), config
    if not ratings.usable[:, [OVERALL, LIKE]].any() and _is_content_alone(chosen.get("content")):
        # Overall is content scaled by delivery, so it takes what the ratings of content taught.
        boosters["overall"] = boosters["content"]

    fitted = posterior.sd.keys()
    of_content = fitted - DELIVERY_PARAMETERS - {Parameter.BEST_QUALITY}
    manifest = Manifest(
        origin=f"Fitted to {len(ratings):,} rated answers.",
        basis=Basis(origin if of_content else Origin.PRIOR, origin if fitted & DELIVERY_PARAMETERS else Origin.PRIOR),
        parameters={
            name: round(float(posterior.parameters[index]), _DECIMALS) if index in fitted else float(prior.value)
            for index, (name, prior) in enumerate(PRIORS.items())
        },
        alpha={target: chosen[target].alpha if target in chosen else 1.0 for target in TARGETS},
        known_ranges=calibration.known_ranges(ratings),
    )
    overall = Model.build(manifest, boosters).score(ratings.rows)[:, OVERALL]
    midpoint, slope = calibration.like_curve(ratings, overall, posterior.controlled)
    manifest = replace(
        manifest,
        like_midpoint=round(midpoint, _DECIMALS),
        like_slope=round(slope, _DECIMALS),
        rater_noise=round(calibration.rater_noise(ratings, overall), _DECIMALS),
    )
    parameter_sd = {parameter.name.lower(): sd for parameter, sd in posterior.sd.items()}
    return Fit(Model.build(manifest, boosters), boosters, chosen, parameter_sd, speed_confounded)


def _is_content_alone(config: TreeConfig | None) -> bool:
    return config is not None and config.alpha == 1 and all(column < FIRST_DELIVERY for column in config.columns)
