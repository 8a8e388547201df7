"""Measuring text: its size in tokens, where it may pause, and its timeline."""
