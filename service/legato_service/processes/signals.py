"""The requests to stop."""

import signal

# How soon a process notices one.
TICK_S = 0.05


def catch_signals() -> list[int]:
    """A list to which each SIGTERM and SIGINT is added from now on."""
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _: signals.append(received))
    return signals
