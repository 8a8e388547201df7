"""A controlled experiment that collects people's ratings of streamed answers."""
