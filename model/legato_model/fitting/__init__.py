"""Fits a model to ratings: the curves as far as the ratings warrant, then trees on what is left."""

from legato_model.fitting.fit import Fit, fit
from legato_model.fitting.ratings import CHANNELS, LIKE, Ratings

__all__ = ["CHANNELS", "LIKE", "Fit", "Ratings", "fit"]
