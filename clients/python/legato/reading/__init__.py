"""Reading chunks: what text each holds, what of it is reasoning, and how the stream ended. Nothing here does I/O."""
