"""Streams through a real `legato proxy`, with a tally of what became of them."""

import itertools
import json
import threading
from contextlib import ExitStack

from legato_service.store.documents import unpack
from legato_service.stored_answer import StoredAnswer
from tests.proxy.process import running
from tests.proxy.providers import CHAT
from tests.proxy.upstream import Upstream

_TEXTS = [f"Sentence number {index} of the answer. " for index in range(8)]
_STEPS = [step for frame in CHAT.stream(_TEXTS) for step in (frame, 0.03)]


class ProxyTraffic:
    """Threads that stream answers for ever-new users until the `with` block ends, which also stops the proxy."""

    def __init__(self, target, threads, *options):
        self.answer_ids, self.failures = [], []
        self._options = "--target", target, *options
        self._users, self._stopping = itertools.count(), threading.Event()
        self._threads = [threading.Thread(target=self._stream) for _ in range(threads)]

    def lost(self, store):
        """The answers that have no record in the store."""
        stored = (unpack(data, StoredAnswer) for data in store.database.scan("unrated:"))
        return set(self.answer_ids) - {answer.answer_id for answer in stored if answer.record}

    def _stream(self):
        while not self._stopping.is_set():
            self._upstream.play(_STEPS)
            try:
                reply = self._caller.post(CHAT.path, json=CHAT.body | {"user": f"proxied-{next(self._users)}"})
                self.answer_ids.append(reply.raise_for_status().headers["X-Legato-Answer-Id"])
            except Exception as error:
                self.failures.append(repr(error))
            else:
                if _text_of(reply) != "".join(_TEXTS):
                    self.failures.append("the text changed")

    def __enter__(self):
        with ExitStack() as stack:
            self._upstream = stack.enter_context(Upstream())
            self.process, self._caller = stack.enter_context(running("--upstream", self._upstream.url, *self._options))
            self._stack = stack.pop_all()
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        for thread in self._threads:
            thread.join()
        self._stack.close()


def _text_of(reply):
    events = (json.loads(line[5:]) for line in reply.iter_lines() if line.startswith("data: {"))
    return "".join(choice["delta"].get("content") or "" for event in events for choice in event["choices"])
