"""The judge that callers hold: a plain call, and the same in the background for `client.pace(judge=...)`."""

import random
import threading
import time
from collections.abc import Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

from cachetools import TTLCache
from msgspec import structs

from legato.errors import InvalidArgumentError
from legato.streaming.judging import Question, Sources
from legato.values import Complaint, Judgement, ranges
from legato.values.judgement import BUILTIN_JUDGE
from legato_judge.builtin import judge_builtin
from legato_judge.complaints import OPENING_CHARACTERS, complaint_of
from legato_judge.endpoint import Endpoint, EndpointClient
from legato_judge.grading import JudgeError
from legato_judge.language import language_identifier
from legato_judge.likes import LikeModel, like_features
from legato_judge.logistic import Features, shipped_weights
from legato_judge.messages import last_exchange, read_prompt, source_texts

# Question, answer and sources together: over a million tokens.
MOST_CHARACTERS = 5_000_000
# Answers that may wait in the background. More are dropped, so that a slow judge cannot fill the memory.
_MOST_WAITING = 256
_REMEMBERED_CONVERSATIONS, _REMEMBERED_S = 10_000, 3600


class Examination(NamedTuple):
    judgement: Judgement
    # What a like model is fitted to.
    features: Features


class Judge(AbstractContextManager["Judge"]):
    """Reads answers in this process. Threads may share one.

    With an `endpoint`, the figures are that model's. `likes` is a file from `legato judge --learn`. `share` is the
    share of answers that are judged in the background; a plain call always judges.
    """

    def __init__(
        self, endpoint: Endpoint | None = None, *, likes: Path | str | None = None, share: float = 1.0
    ) -> None:
        ranges.SHARE.check("share", share)
        self.name = endpoint.model if endpoint else BUILTIN_JUDGE
        self.concurrency = endpoint.concurrency if endpoint else 1
        self._share = share
        self._likes = LikeModel.load(Path(likes)) if likes else None
        if self._likes and self._likes.judge != self.name:
            raise InvalidArgumentError(f"{likes}: was fitted to the judge {self._likes.judge}, not to {self.name}")
        self._client = EndpointClient(endpoint) if endpoint else None
        self._weights = shipped_weights()
        # Loaded now, so that no answer pays for it.
        language_identifier()
        self._threads = ThreadPoolExecutor(self.concurrency, thread_name_prefix="legato-judge")
        self._queue_slots = threading.Semaphore(_MOST_WAITING)
        # Complaints have their own thread, since an answer's plan waits for them. No other thread uses the cache.
        self._complaint_thread = ThreadPoolExecutor(1, thread_name_prefix="legato-complaints")
        self._last_questions: TTLCache[Hashable, str] = TTLCache(_REMEMBERED_CONVERSATIONS, _REMEMBERED_S)

    def judge(self, *, answer: str, question: Question = "", sources: Sources = ()) -> Judgement:
        """Raises JudgeError if an endpoint fails, is not understood, or cannot be trusted with this text."""
        return self.examine(answer=answer, question=question, sources=sources, for_learning=False).judgement

    def examine(
        self, *, answer: str, question: Question = "", sources: Sources = (), for_learning: bool = True
    ) -> Examination:
        """`judge`, with the features that a like model learns from."""
        arguments = (answer, question, sources, time.monotonic(), for_learning)
        # The thread pool limits how many calls reach the endpoint at once.
        return self._threads.submit(self._examine, *arguments).result() if self._client else self._examine(*arguments)

    def judge_later(self, *, answer: str, question: Question = "", sources: Sources = ()) -> Future[Judgement] | None:
        """Returns at once. None if the answer is not in the sampled share."""
        if random.SystemRandom().random() >= self._share:
            return None
        if not self._queue_slots.acquire(blocking=False):
            dropped: Future[Judgement] = Future()
            dropped.set_exception(
                JudgeError(f"judge: {_MOST_WAITING} answers are waiting, so this one is skipped; lower `share`")
            )
            return dropped
        asked_at = time.monotonic()
        future = self._threads.submit(lambda: self._examine(answer, question, sources, asked_at, False).judgement)
        future.add_done_callback(lambda _: self._queue_slots.release())
        return future

    def complaint(self, *, next_message: str, question: str = "", answer: str = "") -> Complaint | None:
        """Whether `next_message` complains about `answer`, given to `question`. It never calls the endpoint."""
        return complaint_of(self._weights, question, answer, next_message)

    def complaint_later(self, conversation: Hashable, question: Question) -> Future[Complaint | None]:
        """Whether a conversation's newest question complains about the answer before it. Returns at once."""
        return self._complaint_thread.submit(self._find_complaint, conversation, question)

    def close(self) -> None:
        """Takes no more answers. Those that are waiting are still judged, and closing the client waits for them."""
        for threads in (self._threads, self._complaint_thread):
            threads.shutdown(wait=False)

    def __exit__(self, *_: object) -> None:
        self.close()

    def _find_complaint(self, conversation: Hashable, question: Question) -> Complaint | None:
        latest = self._last_questions.pop(conversation, "")
        if isinstance(question, str):
            if len(question) <= OPENING_CHARACTERS:
                self._last_questions[conversation] = question
            return self.complaint(question=latest, next_message=question)
        exchange = last_exchange(question)
        # A regeneration sends the same messages again, so their complaint has already been counted.
        self._last_questions[conversation] = digest = str(hash(exchange))
        return complaint_of(self._weights, *exchange) if exchange and digest != latest else None

    def _examine(
        self, answer: str, question: Question, sources: Sources, asked_at: float, for_learning: bool
    ) -> Examination:
        question, sources = _checked(answer, question, sources)
        own = judge_builtin(self._weights, question, answer, sources)
        graded = self._client.grade(question, answer, sources, asked_at) if self._client else None
        judgement = graded or own
        features = like_features(question, answer, own, graded) if self._likes or for_learning else {}
        if self._likes:
            judgement = structs.replace(judgement, like_probability=round(self._likes.logistic(features), 4))
        return Examination(judgement, features)


def _checked(answer: str, question: Question, sources: Sources) -> tuple[str, list[str]]:
    """The question as text, and every source that holds any."""
    if not isinstance(answer, str):
        raise InvalidArgumentError(f"answer: must be text, not {type(answer).__name__}")
    texts = source_texts(sources)
    if not isinstance(question, str):
        question, found = read_prompt(question)
        texts += source_texts(found)
    if (size := sum(map(len, (question, answer, *texts)))) > MOST_CHARACTERS:
        raise InvalidArgumentError(f"answer: with its sources, {size:,} characters is outside 0 to {MOST_CHARACTERS:,}")
    return question, texts
