"""Offline work: parsers, training runs, replay, reports and the study site."""
