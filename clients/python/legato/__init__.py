"""Legato: predicts how people rate a streamed LLM answer, and paces the stream."""
