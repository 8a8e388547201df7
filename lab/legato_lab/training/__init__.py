"""`legato train`: reads ratings, screens the raters, fits a model, validates it and reports on it."""
