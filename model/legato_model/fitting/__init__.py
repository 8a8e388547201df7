"""Fits a model to ratings: first the curves, from their priors, then trees on the residuals."""

from legato_model.fitting.fit import Fit, fit
from legato_model.fitting.ratings import CHANNELS, LIKE, Ratings

__all__ = ["CHANNELS", "LIKE", "Fit", "Ratings", "fit"]
