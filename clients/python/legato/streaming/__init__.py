"""Pacing a live stream.

A chunk goes through `intake` into the pacer, waits in `state` until the reader asks, and leaves through `output`. None
of those does I/O. `stream` adds the calls to the service, and `threaded` and `awaited` add the reading and the waiting.
"""
