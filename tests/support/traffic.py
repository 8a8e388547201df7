"""Load through the Python client, as a backend would make it."""

import itertools
import threading
from collections import Counter

import legato
from legato.errors import LegatoError
from tests.support.service_inputs import DELIVERY, STALLING, stream

_ARRIVED = stream(stalls=2)


def visit(client, user):
    """One new user's calls, yielding after each."""
    yield client.predict(user_id=user, delivery=DELIVERY)
    yield client.update_profile(user, legato.Profile(mbti="ENFP"))
    yield client.recommend_pacing(user_id=user, conversation_id="c", backend="llama", latency=STALLING)
    yield client.record_answer(user_id=user, answer_id="a", conversation_id="c", backend="llama", arrived=_ARRIVED)
    yield client.submit_feedback(user_id=user, answer_id="a", feedback=legato.Feedback(overall=4))
    yield client.submit_feedback(user_id=user, answer_id="a", judgement=legato.Judgement(judge="j", accuracy=0.5))
    yield client.predict(user_id=user, timeline=_ARRIVED, explain=True)
    yield client.batch_predict(user_id=user, tokens_per_s=[20] * 100, tokens=[300] * 100)
    yield client.get_profile(user)
    yield client.delete_user(user)
    if user.endswith("0"):
        yield client.list_backends(history=True)
        yield client.get_experiment()


class Traffic:
    """Threads that call until the `with` block ends. Each has a client, and so its own connections."""

    def __init__(self, target, threads, pause_s=0.0):
        self._target, self._pause_s = target, pause_s
        self._users, self._stopping = itertools.count(), threading.Event()
        self._succeeded, self._failed = [0] * threads, []
        self._threads = [threading.Thread(target=self._call, args=[index]) for index in range(threads)]

    @property
    def succeeded(self):
        return sum(self._succeeded)

    @property
    def failures(self):
        return Counter(self._failed)

    def _call(self, index):
        with legato.Client(self._target, timeout_s=30) as client:
            while not self._stopping.is_set():
                try:
                    for _ in visit(client, f"user-{next(self._users)}"):
                        self._succeeded[index] += 1
                        self._stopping.wait(self._pause_s)
                except LegatoError as error:
                    self._failed.append(f"{type(error).__name__}: {error}")

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        for thread in self._threads:
            thread.join()
