"""`legato serve` as processes: a supervisor, which answers probes and scrapes, and workers, which answer calls."""
