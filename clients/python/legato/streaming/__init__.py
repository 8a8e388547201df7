"""Pacing a live stream.

Three parts do the work, and none knows the others' details:
- `legato.reading` takes the source's chunks apart, and says how the source ended.
- `legato.pacing` decides when text is shown.
- `session` talks to the service: it asks for plans, and records the answer.

`answer` joins the first two, with no I/O. `threaded` and `awaited` read the source and wait, for each client.
"""
