"""Metrics, traces and logs. None of them may hold a secret, an id or a trait."""
