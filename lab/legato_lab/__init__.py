"""Offline work: readers, training runs, replay, reports and the study site."""
