"""Fits a model to ratings: first the curves, from their priors, then trees on the residuals."""
