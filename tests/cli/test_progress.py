from types import SimpleNamespace

from legato_cli import printing


def test_the_time_left_ignores_a_slow_start(monkeypatch, capsys):
    # The second step takes a minute, as when it compiles the kernels, and each later one a second.
    times_s = iter([0, 0.1, *range(60, 71)])
    monkeypatch.setattr(printing, "time", SimpleNamespace(monotonic=lambda: next(times_s)))
    with printing.progress("Scoring", 100) as advance:
        for _ in range(12):
            advance(1)
    assert capsys.readouterr().err.splitlines() == ["Scoring: 2%", "Scoring: 12%, about 88 s left"]
