"""The `legato` command: arguments and printing only."""
