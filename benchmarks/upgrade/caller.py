"""A backend on the earlier release's client: it paces, records and gives feedback until its input closes.

Its last line is JSON: what it sent, and every call that failed, those that the pacer makes included.
"""

import itertools
import json
import random
import sys
import threading
import time

from opentelemetry import metrics
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader

import legato

USERS, THREADS = 120, 8
exporter = InMemoryMetricReader()
metrics.set_meter_provider(MeterProvider([exporter]))
client = legato.Client(sys.argv[1], timeout_s=30)
numbers, stopping = itertools.count(), threading.Event()
ratings, failures, models = {}, [], set()


def words(stall_s):
    for index in range(12):
        time.sleep(stall_s if index == 6 else 0.02)
        yield "a few more words, "


def answer(number):
    user_id, answer_id, chance = f"user-{number % USERS}", f"answer-{number}", random.Random(number)
    stall_s = chance.choice((0.02, 0.6, 1.2))
    # Simulated: a stall costs points.
    rating = min(max(round(4.5 - 2 * stall_s + chance.gauss(0, 0.5)), 1), 5)
    client.update_profile(user_id, legato.Profile(mbti="INTJ"))
    ids = {"user_id": user_id, "answer_id": answer_id}
    with client.pace(words(stall_s), **ids, conversation_id="c", backend="llama") as paced:
        text = "".join(paced.chunks())
    client.submit_feedback(**ids, feedback=legato.Feedback(overall=rating, verdict="like" if rating > 3 else "dislike"))
    ratings[answer_id] = rating
    if text != "".join(words(0)) or paced.result().scores is None:
        failures.append(f"{answer_id} lost text or has no scores")
    models.add(client.get_model().version)


def keep_answering():
    while not stopping.is_set():
        try:
            answer(next(numbers))
        except Exception as error:
            failures.append(repr(error))


def failed_in_the_pacer():
    scopes = (scope for each in exporter.get_metrics_data().resource_metrics for scope in each.scope_metrics)
    counters = (metric for scope in scopes for metric in scope.metrics if metric.name == "legato.client.fallbacks")
    return [f"{point.value} of {dict(point.attributes)}" for each in counters for point in each.data.data_points]


threads = [threading.Thread(target=keep_answering) for _ in range(THREADS)]
for thread in threads:
    thread.start()
sys.stdin.read()
stopping.set()
for thread in threads:
    thread.join()
client.close()
print(json.dumps({"ratings": ratings, "failures": failures + failed_in_the_pacer(), "models": sorted(models)}))
