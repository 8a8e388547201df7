"""The live figures as metrics."""

import pytest

from legato import Client, Feedback, Verdict
from legato_service.server import RunningServer
from legato_service.settings import Settings
from legato_service.store.totals import MAX_BACKENDS, OTHER_BACKENDS
from legato_service.telemetry import catalog
from legato_service.telemetry.setup import Telemetry
from legato_service.telemetry.tally import Tally
from tests.support.service import PATIENT
from tests.support.service_inputs import stream


@pytest.fixture
def observed(tmp_path):
    tally, settings = Tally(), Settings(**PATIENT, redis_url=None, sqlite_path=tmp_path / "store")
    with RunningServer(settings, Telemetry(tally)) as server, Client(server.address, timeout_s=30) as client:
        yield client, tally


def test_the_metrics_agree_with_the_figures_after_a_late_change(observed):
    client, tally = observed
    for _ in range(2):
        client.record_answer(answer_id="a", backend="b", arrived=stream(stalls=2))
        client.submit_feedback(answer_id="a", feedback=Feedback(accuracy=0.1, verdict=Verdict.DISLIKE))
    [listed] = client.list_backends().backends
    points = tally.take()

    def value(metric, *labels):
        return points[metric, ("b", *labels)].value

    assert value(catalog.BACKEND_ANSWERS) == value(catalog.BACKEND_EVENTS, "disliked") == 1
    assert (value(catalog.BACKEND_EVENTS, "stall"), value(catalog.BACKEND_TIME, "stalled")) == (2, 4)
    lowered = value(catalog.BACKEND_POINTS, "lowered")
    assert lowered > 0.5
    assert value(catalog.BACKEND_SCORE) - lowered == pytest.approx(listed.figures.shown.mean)


def test_the_backend_label_is_bounded(observed):
    client, tally = observed
    for name in map(str, range(MAX_BACKENDS + 10)):
        client.record_answer(answer_id=name, backend=name, arrived=stream(chunks=2))
    client.list_backends()
    answers = {
        labels: point.value for (metric, labels), point in tally.take().items() if metric == catalog.BACKEND_ANSWERS
    }
    assert (len(answers), sum(answers.values())) == (MAX_BACKENDS + 1, MAX_BACKENDS + 10)
    assert answers[OTHER_BACKENDS,] >= 10
