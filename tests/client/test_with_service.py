"""Paced answers and the real service: plans, records, shared state, exemptions and modes."""

import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import legato
from legato import Feedback, Latency, Limits, Mode, Outcome, Profile, Text, Timeline
from legato.transport.calls import update_profile
from legato.transport.exemptions import Exemptions
from legato_service.store import open_store
from tests.support.llm_chunks import chat
from tests.support.llm_clients import Clients, Script, text_of, wait_until

SENTENCE = "A sentence that is long enough for any plan but passthrough to cut it into parts. "
QUICK = Limits(max_drain_s=0.1)


def planned(client, *steps, **options):
    """An answer whose source speaks only once the plan has come."""
    gate = threading.Event()
    paced = client.pace(Script(gate, *steps), **{"limits": QUICK, **options}).__enter__()
    wait_until(lambda: paced.recommendation)
    gate.set()
    return paced


def first_plan(client, **options):
    """The plan of an answer that gets no word from the service."""
    with client.pace(Script(SENTENCE), limits=QUICK, **options) as paced:
        assert text_of(paced) == SENTENCE
    assert paced.result().recommendation is None
    return paced.result().plan


def test_the_services_plan_runs_and_the_result_has_its_scores(client):
    paced = planned(client, SENTENCE, profile=Profile(fixed_tokens_per_s=5))
    assert text_of(paced) == SENTENCE
    result = paced.result()
    assert result.plan == result.recommendation.plan
    assert result.plan.speed.ceiling_tokens_per_s == 5
    same = client.predict(timeline=result.shown, profile=Profile(fixed_tokens_per_s=5))
    assert result.scores.paced == same.scores
    assert 0 < result.added_lag_s <= result.shown.times_s[-1] - result.arrived.times_s[0]


def test_a_stream_that_leaves_its_forecast_gets_another_plan(client):
    gate = threading.Event()
    paced = planned(client, "One, ", 1.2, "two.", gate, latency=Latency(tokens_per_s=50, stalls_per_minute=0))
    wait_until(lambda: paced.recommendation.forecast.stalls_per_minute > 0)
    gate.set()
    assert text_of(paced) == "One, two."


def test_every_ending_is_recorded_by_the_time_the_client_has_closed(connect, start_service):
    server = start_service()
    with connect(server.address) as client:
        options = {"user_id": "u1", "backend": "b", "limits": QUICK}
        for outcome in Outcome:
            client.submit_feedback(user_id="u1", answer_id=outcome, feedback=Feedback(verdict="like"))
        list(client.pace(Script("Hi"), answer_id="complete", **options))
        list(client.pace(Script(chat("Hi", finish="length")), answer_id="cut_off", **options))
        with pytest.raises(TimeoutError):
            list(client.pace(Script("Hi", TimeoutError()), answer_id="failed", **options))
        with client.pace(Script("Hi", threading.Event()), answer_id="stopped", **options) as paced:
            next(event for event in paced if isinstance(event, Text))
    with open_store(server.settings) as store:
        assert {answer.answer_id: answer.outcome for answer in store.answers.rated()} == {o: o for o in Outcome}
    with pytest.raises(legato.LegatoError, match="closed"):
        client.get_mode()


def test_workers_that_just_exit_have_told_twenty_fresh_clients_of_their_backend(connect, service, name):
    worker = f"""
import asyncio, legato
async def answer():
    yield "x" * 4000
async def main():
    async for _ in legato.AsyncClient({service.address!r}, timeout_s=60).pace(answer, backend={name!r}): pass
"""
    ending = (
        "asyncio.run(main())"
        if connect.is_async
        else f"list(legato.Client({service.address!r}, timeout_s=60).pace(['x' * 4000], backend={name!r}))"
    )
    subprocess.run([sys.executable, "-c", worker + ending], check=True)
    for _ in range(20):
        with planned(connect(service.address), threading.Event(), backend=name) as paced:
            assert paced.recommendation.forecast.tokens == 1000


def test_the_state_follows_a_backend_that_turns_bad_and_recovers(connect, service, name):
    def after_twenty_streams(stall_s):
        times_s = [0.5 + 0.05 * i + stall_s * (i // 40) for i in range(200)]
        for i in range(20):
            with connect(service.address) as worker:
                arrived = Timeline(times_s=times_s, tokens=[1] * 200)
                worker.record_answer(answer_id=f"{name}{next(ids)}{i}", backend=name, arrived=arrived)

        def settled():
            with planned(connect(service.address), threading.Event(), backend=name) as paced:
                forecast = paced.recommendation.forecast
            return forecast.stalls_per_minute > 10 if stall_s else forecast.stalls_per_minute == 0

        wait_until(settled, 10)

    ids = iter(range(100))
    for stall_s in (0, 2, 0):
        after_twenty_streams(stall_s)


def test_a_user_with_pacing_off_gets_passthrough_even_with_the_service_down(connect, start_service):
    server = start_service()
    setter, client = connect(server.address), connect(server.address)
    setter.update_profile("off", Profile(pacing_off=True))
    assert list(planned(client, SENTENCE, user_id="off")) == [Text(SENTENCE, origin=SENTENCE)]
    list(planned(client, "Hi", user_id="once", profile=Profile(pacing_off=True)))
    server.stop()
    assert first_plan(client, user_id="off") == first_plan(setter, user_id="off") == legato.PASSTHROUGH
    assert first_plan(client, profile=Profile(pacing_off=True)) == legato.PASSTHROUGH
    assert not first_plan(client, user_id="once").passthrough


def test_a_service_without_its_store_does_not_undo_a_users_wish(connect, start_service, redis_server):
    client = connect(start_service(redis_url=redis_server.url, cached_users=1).address)
    client.update_profile("off", Profile(pacing_off=True))
    redis_server.kill()
    paced = planned(client, SENTENCE, user_id="off")
    assert list(paced.chunks()) == [SENTENCE]
    assert (paced.recommendation.store_unavailable, paced.result().plan) == (True, legato.PASSTHROUGH)


def test_the_memory_of_exempt_users_is_bounded():
    memory = Exemptions(max_users=2)
    for user_id in "abac":
        memory.learn(update_profile(user_id, Profile(pacing_off=True)), None)
    assert [memory.cover(legato.RecommendPacingRequest(user_id=user_id)) for user_id in "abc"] == [True, False, True]


def test_the_operator_switches_the_mode_of_a_running_client(connect, start_service):
    server = start_service()
    operator, client = connect(server.address), connect(server.address)
    seen = {}
    for mode in (Mode.OFF, Mode.ON, Mode.SHADOW):
        operator.set_mode(mode)
        paced = planned(client, SENTENCE, profile=Profile(fixed_tokens_per_s=5))
        assert text_of(paced) == SENTENCE
        seen[mode] = {"paced": not paced.result().plan.passthrough, "scored": paced.result().scores is not None}
    assert seen == {
        Mode.ON: {"paced": True, "scored": True},
        Mode.SHADOW: {"paced": False, "scored": True},
        Mode.OFF: {"paced": False, "scored": False},
    }
    server.stop()
    assert first_plan(client) == legato.PASSTHROUGH


def test_killing_the_service_mid_answer_leaves_every_stream_whole(tmp_path):
    serve = [sys.executable, "-m", "legato_cli", "serve", "--port", "0", "--sqlite-path", tmp_path / "store"]
    killed = threading.Event()
    with (
        subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as process,
        closing(Clients(is_async=False)) as threaded,
        closing(Clients(is_async=True)) as awaited,
        ThreadPoolExecutor(10) as readers,
    ):
        try:
            address = process.stdout.readline().split()[-1]
            clients = [threaded(address), awaited(address)] * 5
            answers = [planned(client, SENTENCE, killed, 1.1, SENTENCE, 0.1, "End.") for client in clients]
            texts = readers.map(text_of, answers)
            wait_until(lambda: all(paced.text for paced in answers))
        finally:
            process.kill()
            process.wait()
            killed.set()
        assert list(texts) == [SENTENCE * 2 + "End."] * 10
        assert {(paced.result().outcome, paced.result().scores) for paced in answers} == {(Outcome.COMPLETE, None)}


def test_telemetry_has_the_lag_the_hidden_stalls_and_the_score_and_nothing_personal(service, nowhere):
    # In a process of its own, because OpenTelemetry's providers can be set only once.
    script = f"""
import json, legato
from opentelemetry import logs, metrics
from opentelemetry.sdk.logs import LoggerProvider, export
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader

client = legato.Client({service.address!r}, timeout_s=60)
reader, events, loggers = InMemoryMetricReader(), export.InMemoryLogRecordExporter(), LoggerProvider()
loggers.add_log_record_processor(export.SimpleLogRecordProcessor(events))
metrics.set_meter_provider(MeterProvider([reader]))
logs.set_logger_provider(loggers)
for each in (legato.Client({nowhere!r}), client):
    paced = each.pace(["Secret words"], answer_id="a1", user_id="secret", profile=legato.Profile(mbti="ENFP"))
    list(paced)
    scores = paced.result().scores
(event,) = events.get_finished_logs()
print(json.dumps([scores.paced.overall, json.loads(event.to_json()), json.loads(reader.get_metrics_data().to_json())]))
"""
    printed = subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.PIPE, text=True).stdout
    assert not [word for word in ("secret", "enfp") if word in printed.lower()]
    score, event, data = json.loads(printed)
    assert event["event_name"] == "gen_ai.evaluation.result"
    assert event["attributes"] == {
        "gen_ai.evaluation.name": "legato.overall",
        "gen_ai.evaluation.score.value": score,
        "gen_ai.response.id": "a1",
    }
    points = {m["name"]: m["data"]["data_points"] for m in data["resource_metrics"][0]["scope_metrics"][0]["metrics"]}
    assert set(points) == {f"legato.client.{name}" for name in ("added_lag", "hidden_stalls", "score", "fallbacks")}
    assert points["legato.client.score"][0]["sum"] == score
