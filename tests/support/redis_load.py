"""Steady calls and writes against a service, with a tally of what became of them."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

from legato.errors import LegatoError
from legato.values import Feedback, Profile
from tests.support.service_inputs import DELIVERY, STALLING, stream

_PROFILE = Profile(mbti="INTJ")


class Load:
    """Calls start on a fixed schedule and are timed from it, so a stall cannot hide by slowing the sender."""

    def __init__(self, client, *, calls_per_s, writes_per_s):
        self.durations_s, self.failures, self.acknowledged = [], [], []
        # When each call that did without the store, and each refused write, ended.
        self.fallbacks, self.refused = [], []
        self._client, self._stopping = client, threading.Event()
        self._senders = [
            threading.Thread(target=self._send, args=job)
            for job in ((self._call, calls_per_s), (self._write, writes_per_s))
        ]

    def __enter__(self):
        for sender in self._senders:
            sender.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        for sender in self._senders:
            sender.join()

    def lost(self, store):
        """The acknowledged writes that are not in the store."""
        rated = {answer.answer_id for answer in store.answers.rated()}
        return [name for name in self.acknowledged if name not in rated and store.users.get(name) is None]

    def _send(self, job, per_s):
        started = time.monotonic()
        with ThreadPoolExecutor(64) as threads:
            for number in count():
                due = started + number / per_s
                if self._stopping.wait(due - time.monotonic()):
                    return
                threads.submit(job, number, due)

    def _call(self, number, due):
        # No user comes twice, so no cache spares a call the trip to Redis.
        user_id = f"reader {number}"
        try:
            if number % 4:
                answer = self._client.predict(user_id=user_id, delivery=DELIVERY)
            else:
                answer = self._client.recommend_pacing(
                    user_id=user_id, backend="b", conversation_id="c", latency=STALLING
                )
        except Exception as error:
            self.failures.append(error)
            return
        self.durations_s.append(time.monotonic() - due)
        if answer.store_unavailable:
            self.fallbacks.append(time.monotonic())

    def _write(self, number, _):
        name = f"written {number}"
        try:
            if number % 2:
                self._client.update_profile(name, _PROFILE)
            else:
                self._client.record_answer(answer_id=name, backend="b", arrived=stream(chunks=10))
                self._client.submit_feedback(answer_id=name, feedback=Feedback(overall=4))
        except LegatoError:
            self.refused.append(time.monotonic())
        else:
            self.acknowledged.append(name)
