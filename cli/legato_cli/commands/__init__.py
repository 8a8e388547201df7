"""One module per command, each with `configure(parser)` and, unless it has actions of its own, `run(args)`."""
