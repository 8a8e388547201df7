"""Evaluates whole interactions, after HALIE (Lee et al., arXiv 2212.09746)."""
