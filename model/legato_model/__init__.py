"""The rating model: features, curves, trees, the model folder and fitting."""
