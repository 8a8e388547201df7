"""Chooses a pacing plan by simulating candidates and scoring them with the model."""
