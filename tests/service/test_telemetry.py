"""Metrics, spans and logs of a real `legato serve`, as Prometheus and an OTLP collector receive them."""

import json
import logging
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import grpc
import pytest
from hypothesis import given
from hypothesis import strategies as st
from opentelemetry import trace
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2, metrics_service_pb2_grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc
from opentelemetry.sdk.trace import TracerProvider

import legato
from legato.errors import UnavailableError
from legato_service.telemetry import catalog
from legato_service.telemetry.environment import exporter_names
from legato_service.telemetry.logs import JsonFormatter, TextFormatter
from legato_service.telemetry.setup import worker_telemetry
from legato_service.telemetry.tally import MetricTotals, Tally
from tests.support.redis_server import RedisServer
from tests.support.replica import CALLS, Replica, eventually
from tests.support.service_inputs import DELIVERY
from tests.support.traffic import visit

PREDICT = "legato.v1.QoeService/Predict"
SECRETS = ("private-user", "ENFP", "redis-secret", "token-secret")


class Collector:
    def __init__(self, response):
        self.requests, self._response = [], response

    def Export(self, request, context):  # noqa: N802
        self.requests.append(request)
        return self._response


@pytest.fixture(scope="module")
def seen(service, tmp_path_factory):
    """All that one server gave out: for a user's visit, a call with no token, and a prediction with Redis down."""
    folder = tmp_path_factory.mktemp("telemetry")
    (folder / "admin").write_text("token-secret")
    spans = Collector(trace_service_pb2.ExportTraceServiceResponse())
    metrics = Collector(metrics_service_pb2.ExportMetricsServiceResponse())
    collector = grpc.server(ThreadPoolExecutor(2))
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(spans, collector)
    metrics_service_pb2_grpc.add_MetricsServiceServicer_to_server(metrics, collector)
    variables = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.add_insecure_port('127.0.0.1:0')}",
        "OTEL_METRICS_EXPORTER": "prometheus,otlp",
        "OTEL_TRACES_SAMPLER": "parentbased_always_off",
    }
    collector.start()
    settings = {"tokens_dir": folder, "log_format": "json", "drain_s": 0, "lookup_timeout_s": 10, "write_timeout_s": 10}
    with (
        RedisServer(folder, "--requirepass", "redis-secret") as redis,
        Replica(redis_url=redis.url.replace("//", "//:redis-secret@"), **settings, **variables) as replica,
        legato.Client(replica.ready().address, timeout_s=30, token="token-secret") as client,
        legato.Client(replica.address, timeout_s=30) as stranger,
    ):
        with TracerProvider().get_tracer("test").start_as_current_span("caller") as caller:
            results = list(visit(client, "private-user"))
            with pytest.raises(legato.errors.UnauthenticatedError):
                stranger.predict(delivery=DELIVERY)
            redis.kill()
            with pytest.raises(UnavailableError):
                client.get_profile("private-user")
        assert client.predict(user_id="private-user", delivery=DELIVERY).store_unavailable
        eventually(lambda: replica.metric("legato_fallbacks_total") and not replica.metric("legato_store_available"))
        scrape = replica.scrape()
        assert replica.stop() == 0
        log = replica.log()
    collector.stop(None)
    return SimpleNamespace(
        scrape=scrape,
        log=log,
        results=results,
        caller=caller.get_span_context(),
        exported=str(spans.requests + metrics.requests),
        spans=[s for r in spans.requests for rs in r.resource_spans for ss in rs.scope_spans for s in ss.spans],
        metrics={each.name: each for each in metrics.requests[-1].resource_metrics[0].scope_metrics[0].metrics},
    )


def test_the_scrape_has_the_documented_metrics_and_no_others(seen):
    page = (Path(__file__).parents[2] / "docs/telemetry.md").read_text()
    documented = re.findall(r"^\| `(\w+)` \| `([\w.]+)` \| (\w+) \|", page, re.MULTILINE)
    assert set(re.findall(r"# TYPE (\w+) (\w+)", seen.scrape)) == {(name, kind) for name, _, kind in documented}
    assert set(seen.metrics) == {name for _, name, _ in documented}


def test_the_scrape_counts_what_happened(seen):
    for line in (
        f'{CALLS}{{rpc_method="{PREDICT}",rpc_response_status_code="OK",rpc_system_name="grpc"}} 3.0',
        f'{CALLS}{{error_type="UNAUTHENTICATED",rpc_method="{PREDICT}",rpc_response_status_code="UNAUTHENTICATED",'
        'rpc_system_name="grpc"} 1.0',
        f'legato_fallbacks_total{{rpc_method="{PREDICT}"}} 1.0',
        'legato_plans_total{legato_mode="on",legato_plan="paced"} 1.0',
        f'legato_predicted_score_sum{{legato_score="planned_paced"}} {seen.results[2].paced.overall}',
        f'legato_model_info{{legato_model_version="{seen.results[0].model_version}"}} 1.0',
        'legato_store_duration_seconds_count{db_operation_name="erase",legato_outcome="ok"} 1.0',
    ):
        assert line in seen.scrape.splitlines()
    assert sum(point.count for point in seen.metrics["rpc.server.call.duration"].histogram.data_points) == 17


def test_spans_join_the_callers_trace_and_are_flushed_at_the_end(seen):
    calls = [span for span in seen.spans if span.kind == span.SPAN_KIND_SERVER]
    # The client tries an UNAVAILABLE call five times.
    assert len(calls) == len(seen.results) + 1 + 5
    assert {int.from_bytes(span.trace_id) for span in seen.spans} == {seen.caller.trace_id}
    assert {int.from_bytes(span.parent_span_id) for span in calls} == {seen.caller.span_id}
    assert [span.name for span in calls if span.status.code] == ["legato.v1.QoeService/GetProfile"] * 5
    reads = {span.parent_span_id for span in seen.spans if span.name == "store read"}
    assert calls[0].name == PREDICT
    assert calls[0].span_id in reads


def test_the_log_is_json_and_nothing_is_personal_or_secret(seen):
    assert any("Redis did not answer" in json.loads(line)["message"] for line in seen.log.splitlines())
    assert all(json.loads(line)["level"] for line in seen.log.splitlines())
    assert [secret for secret in SECRETS if secret in seen.log + seen.scrape + seen.exported] == []


@pytest.mark.parametrize("formatter", [JsonFormatter, TextFormatter])
def test_a_logged_exception_gives_its_type_and_place_but_not_its_text(formatter):
    password = "hunter2"
    with pytest.raises(KeyError) as raised:
        raise KeyError(password)
    line = formatter().format(logging.makeLogRecord({"exc_info": (raised.type, raised.value, raised.tb)}))
    assert "KeyError" in line
    assert "test_telemetry.py" in line
    assert password not in line


def test_a_bug_is_logged_with_the_callers_trace_id_though_tracing_is_off(service, monkeypatch, caplog):
    monkeypatch.setattr(caplog.handler, "formatter", JsonFormatter())
    monkeypatch.setattr("legato_service.engine.scoring.reader_of", None)
    with (
        legato.Client(service.address, timeout_s=30) as client,
        TracerProvider().get_tracer("test").start_as_current_span("caller") as caller,
        pytest.raises(legato.errors.LegatoError, match="INTERNAL"),
    ):
        client.predict(delivery=DELIVERY)
    assert json.loads(caplog.text)["trace_id"] == trace.format_trace_id(caller.get_span_context().trace_id)


@pytest.mark.parametrize(
    ("sampler", "flags", "sampled"),
    [("", "01", True), ("", "00", False), ("always_off", "01", False), ("sometimes", "01", True)],
)
def test_the_standard_variables_choose_the_sampler(monkeypatch, caplog, sampler, flags, sampled):
    monkeypatch.setenv("OTEL_TRACES_EXPORTER", "console")
    if sampler:
        monkeypatch.setenv("OTEL_TRACES_SAMPLER", sampler)
    with worker_telemetry() as telemetry:
        span = telemetry.traces.call_span(PREDICT, {"traceparent": f"00-{7:032x}-{1:016x}-{flags}"})
    assert (span is not None, "sometimes" in caplog.text) == (sampled, sampler == "sometimes")


@given(st.lists(st.lists(st.integers(4, 21).map(lambda quarters: quarters / 4)), min_size=1))
def test_reports_add_up_to_one_histogram(reports):
    tally, totals = Tally(), MetricTotals()
    record = tally.series(catalog.PREDICTED_SCORE, "predict")
    for report in reports:
        for value in report:
            record(value)
        totals.add(tally.take())
    values, point = (
        [value for report in reports for value in report],
        totals.by_metric()[catalog.PREDICTED_SCORE]["predict",],
    )
    assert (point.value, sum(point.counts)) == (sum(values), len(values))
    for index, bound in enumerate(catalog.PREDICTED_SCORE.bounds):
        assert sum(point.counts[: index + 1]) == sum(value <= bound for value in values)


def test_it_is_off_unless_asked_for(monkeypatch, caplog):
    assert exporter_names("metrics") == exporter_names("traces") == set()
    monkeypatch.setenv("OTEL_METRICS_EXPORTER", "promethius")
    assert exporter_names("metrics") == set()
    assert "OTEL_METRICS_EXPORTER: 'promethius' is ignored, since it is not one of prometheus" in caplog.text
    monkeypatch.setenv("OTEL_METRICS_EXPORTER", "prometheus")
    monkeypatch.setenv("OTEL_SDK_DISABLED", "True")
    assert exporter_names("metrics") == set()
