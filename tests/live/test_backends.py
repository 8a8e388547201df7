"""The live figures, through the RPC and `legato backends`."""

import json
import random
import time
from contextlib import suppress

import pytest
from msgspec import structs

from legato import (
    Client,
    Content,
    Feedback,
    InvalidArgumentError,
    Mode,
    Outcome,
    Profile,
    Timeline,
    UnavailableError,
    Verdict,
)
from legato.values.figures import DAY_S, HOUR_S, MINUTE_S
from legato_cli.main import main
from legato_lab import simulated
from legato_lab.replay import Replayer
from legato_service.store.totals import MAX_BACKENDS, OTHER_BACKENDS
from tests.support.service_inputs import STALLING, stream

SMOOTH, STALLED = stream(), stream(stalls=3)


def figures_of(client, backend="b", **request):
    [listed] = client.list_backends(backend=backend, **request).backends
    return listed.figures


def delayed(timeline, delay_s, chunks=None):
    return Timeline(times_s=[time_s + delay_s for time_s in timeline.times_s[:chunks]], tokens=timeline.tokens[:chunks])


def test_the_figures_are_those_of_the_recorded_answers(connect_service, store_fields):
    client, _ = connect_service(**store_fields)
    answers = [
        {"arrived": STALLED, "shown": delayed(STALLED, 1)},
        {"arrived": STALLED, "shown": delayed(STALLED, 3, chunks=10), "outcome": Outcome.STOPPED},
        {"arrived": SMOOTH},
        {"outcome": Outcome.FAILED},
    ]
    for _ in range(2):
        scores = [client.record_answer(answer_id=str(n), backend="b", **answer) for n, answer in enumerate(answers)]
        client.submit_feedback(answer_id="0", feedback=Feedback(verdict=Verdict.DISLIKE, regenerated=True))
        client.submit_feedback(answer_id="2", feedback=Feedback(verdict=Verdict.LIKE))
    figures = figures_of(client)
    assert figures.answers == 4
    assert figures.shown.mean == pytest.approx(sum(each.paced.overall for each in scores) / 4, abs=1e-4)
    assert figures.raw.mean == pytest.approx(sum(each.unpaced.overall for each in scores) / 4, abs=1e-4)
    assert figures.shown.low == 1
    assert (figures.failed_share, figures.stopped_share, figures.regenerated_share) == (0.25, 0.25, 0.25)
    assert (figures.thumbs, figures.liked_share) == (2, 0.5)
    assert (figures.first_token_s, figures.stalls_per_answer, figures.stall_s) == pytest.approx((0.05, 1.5, 2))
    assert (figures.tokens_per_s, figures.mean_lag_s) == (pytest.approx(40, rel=0.03), 1)
    shown = [answer.get("shown") or answer["arrived"] for answer in answers[:3]]
    lost = [client.predict(timeline=timeline, explain=True).points_lost for timeline in shown]
    for cause in ("wait", "speed", "stalls"):
        expected = sum(getattr(each, cause) for each in lost) / 4
        assert getattr(figures.points_lost, cause) == pytest.approx(expected, abs=1e-4)
    raw = [client.predict(timeline=answer["arrived"], explain=True).points_lost.stalls for answer in answers[:3]]
    assert figures.raw_points_lost.stalls == pytest.approx(sum(raw) / 4, abs=1e-4)
    assert figures.points_lost.accuracy == 0
    others = sum(each.paced.overall for each in scores[:3]) / 3
    assert figures.shown.mean + figures.points_lost_to_failures == pytest.approx(others, abs=1e-4)


def test_an_answer_with_nothing_to_score_is_counted_but_not_scored(connect_service):
    client, _ = connect_service()
    client.record_answer(answer_id="only a tool call", backend="b")
    assert (figures_of(client).answers, figures_of(client).shown) == (1, None)
    score = client.record_answer(answer_id="text", backend="b", arrived=SMOOTH).paced.overall
    assert figures_of(client).shown.mean == pytest.approx(score, abs=1e-4)
    assert score - 0.1 < figures_of(client).shown.low <= score


def test_any_order_of_records_and_late_feedback_gives_the_same_figures(connect_service):
    client, _ = connect_service()
    shown = delayed(SMOOTH, 2)
    client.record_answer(answer_id="x", backend="known", arrived=STALLED, shown=shown, content=Content(accuracy=0.2))
    now = time.time()
    for seed in range(8):
        ids = {"user_id": f"u{seed}", "answer_id": "a"}
        calls = 2 * [
            (client.record_answer, {"backend": f"b{seed}", "arrived": STALLED, "shown": shown}),
            (client.submit_feedback, {"feedback": Feedback(accuracy=0.6), "given_unix_s": now - 20}),
            (client.submit_feedback, {"feedback": Feedback(accuracy=0.2), "given_unix_s": now - 10}),
        ]
        for call, arguments in random.Random(seed).sample(calls, len(calls)):
            call(**ids, **arguments)
            client.list_backends()
        assert figures_of(client, f"b{seed}") == figures_of(client, "known")
    assert figures_of(client, "known").points_lost.accuracy > 0.5


def test_a_withdrawn_thumb_is_taken_back(connect_service):
    client, _ = connect_service()
    client.record_answer(answer_id="a", backend="b", arrived=SMOOTH)
    before = figures_of(client)
    client.submit_feedback(answer_id="a", feedback=Feedback(verdict=Verdict.LIKE))
    assert figures_of(client) == structs.replace(before, thumbs=1, liked_share=1)
    client.submit_feedback(answer_id="a", withdraw=True)
    assert figures_of(client) == before


def test_replicas_share_the_totals_and_one_that_stops_loses_none(start_service, connect_service, store_fields):
    reader, _ = connect_service(**store_fields)
    staying, _ = connect_service(**store_fields)
    with start_service(**store_fields) as server, Client(server.address, timeout_s=30) as leaving:
        for client in (staying, leaving):
            client.record_answer(answer_id="both", backend="b", arrived=SMOOTH)
        leaving.record_answer(answer_id="last", backend="b", arrived=SMOOTH)
    deadline = time.monotonic() + 30
    while figures_of(reader).answers < 2 and time.monotonic() < deadline:
        time.sleep(0.1)
    assert figures_of(reader).answers == 2


@pytest.mark.parametrize("happened", [False, True])
def test_a_write_that_seemed_to_fail_counts_once(connect_service, monkeypatch, happened):
    client, store = connect_service()
    write, failures = store.database.write, [UnavailableError("store: timed out")]

    def flaky(space, *arguments):
        if space != "totals" or not failures:
            return write(space, *arguments)
        if happened:
            write(space, *arguments)
        raise failures.pop()

    monkeypatch.setattr(store.database, "write", flaky)
    for answer_id in "12":
        client.record_answer(answer_id=answer_id, backend="b", arrived=SMOOTH)
        with suppress(UnavailableError):
            client.list_backends()
    assert (figures_of(client).answers, failures) == (2, [])


def test_a_day_is_kept_by_the_minute_and_ninety_days_by_the_hour(connect_service):
    client, _ = connect_service()
    now = time.time()
    for age_s in (10 * MINUTE_S, 23 * HOUR_S, 2 * DAY_S, 89 * DAY_S, 92 * DAY_S):
        client.record_answer(answer_id=str(age_s), backend="b", arrived=SMOOTH, started_unix_s=now - age_s)

    def history(**request):
        return client.list_backends(history=True, **request).backends[0].history

    assert history().start_unix_s == [(now - 10 * MINUTE_S + SMOOTH.times_s[-1]) // MINUTE_S * MINUTE_S]
    assert history(window_s=DAY_S, step_s=MINUTE_S).answers == [1, 1]
    assert history(window_s=90 * DAY_S, step_s=HOUR_S).answers == [1, 1, 1, 1]
    assert figures_of(client, window_s=90 * DAY_S).answers == 4
    assert figures_of(client, window_s=2 * HOUR_S, end_unix_s=now - 2 * DAY_S + HOUR_S).answers == 1
    with pytest.raises(InvalidArgumentError, match=r"reaches back 2\.00 days, and steps of 60 s are kept for 1"):
        client.list_backends(window_s=2 * DAY_S, step_s=MINUTE_S)


def test_names_are_bounded_and_an_idle_one_makes_room(connect_service, redis_server):
    client, _ = connect_service(redis_url=redis_server.url)
    short = stream(chunks=2)
    client.record_answer(answer_id="old", backend="idle", arrived=short, started_unix_s=time.time() - 2 * DAY_S)
    for name in map(str, range(MAX_BACKENDS + 5)):
        client.record_answer(answer_id=name, backend=name, arrived=short)
    answers = {backend.name: backend.figures.answers for backend in client.list_backends().backends}
    assert (len(answers), answers[OTHER_BACKENDS]) == (MAX_BACKENDS + 1, 5)
    with pytest.raises(InvalidArgumentError, match="name one backend"):
        client.list_backends(window_s=DAY_S, step_s=MINUTE_S)


def test_the_totals_hold_no_ids(connect_service, store_fields):
    client, store = connect_service(**store_fields)
    client.record_answer(user_id="private-user", answer_id="private-answer", backend="b", arrived=SMOOTH)
    client.delete_user("private-user")
    assert figures_of(client).answers == 1
    assert store_fields["redis_url"] or not any(b"private" in value for value in store.database.scan(""))


def test_shadow_mode_reports_what_pacing_would_gain(connect_service):
    client, _ = connect_service()
    on = client.recommend_pacing(backend="b", latency=STALLING)
    assert on.if_paced is None
    client.set_mode(Mode.SHADOW)
    shadow = client.recommend_pacing(backend="b", latency=STALLING)
    assert (shadow.plan.passthrough, shadow.paced, shadow.if_paced) == (True, on.unpaced, on.paced)
    gain = on.paced.overall - on.unpaced.overall
    assert gain > 0.1
    assert f"Pacing would gain {gain:.2f} points." in shadow.reasons


@pytest.mark.parametrize("planned_here", [True, False])
def test_a_backends_shadow_gain_is_what_pacing_its_streams_would_have_won(connect_service, shipped_model, planned_here):
    client, _ = connect_service()
    planner = client if planned_here else connect_service()[0]
    for each in (client, planner):
        each.set_mode(Mode.SHADOW)
    replayer, gains = Replayer(shipped_model), []
    for seed in range(30):
        paced = replayer.pace(simulated.simulated_stream(simulated.STALLING, seed))
        raw, shown = replayer.scores(paced)
        gains.append(shown.overall - raw.overall)
        planner.recommend_pacing(backend="b")
        client.record_answer(answer_id=str(seed), backend="b", arrived=paced.pacer.history.arrived_timeline())
    client.record_answer(answer_id="off", backend="b", arrived=STALLED, profile=Profile(pacing_off=True))
    assert sum(gains) / 30 > 0.15
    figures = figures_of(client)
    assert (figures.shadow_answers, figures.shadow_gain) == (30, pytest.approx(sum(gains) / 30, rel=0.25))


def test_the_command_prints_the_worst_first_and_says_what_costs_most(connect_service, start_service, capsys):
    client, _ = connect_service()
    target = ["--target", start_service().address]
    assert main(["backends", *target]) == 0
    assert "No answer was recorded" in capsys.readouterr().out
    timelines = {
        "": stream(400),
        "[red]queued\x1b[2J": delayed(SMOOTH, 9),
        "slow": stream(3),
        "stalling": stream(stalls=9),
    }
    for name, timeline in timelines.items():
        client.record_answer(answer_id=f"of {name}", backend=name, arrived=timeline)
    client.record_answer(answer_id="b", backend="paced", arrived=stream(stalls=5), shown=delayed(stream(13), 1))
    client.record_answer(answer_id="a", backend="down", outcome=Outcome.FAILED)
    client.list_backends()
    assert main(["backends", "--last", "15m", "--json", *target]) == 0
    backends = json.loads(capsys.readouterr().out)["backends"]
    assert (backends[0]["name"], backends[-1]["name"]) == ("down", "")
    assert main(["backends", *target]) == 0
    printed = capsys.readouterr().out
    for sentence in (
        "down: Failures cost the most, 4.00 points: 100% of answers fail.",
        "[red]queued\ufffd[2J: Waiting costs the most",
        "slow: Slow text costs the most",
        "paced: Stalls cost the most",
        "5.0 an answer, 2.0 s each; pacing wins back",
        "9.0 an answer, 2.0 s each.",
        "(unnamed): Nothing measured costs its users much.",
        "Scores are predicted",
    ):
        assert sentence in printed
