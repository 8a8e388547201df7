"""Hooks for other programs. Each imports its program, so none is imported by `legato` itself."""
