"""Hands an answer to a judge and sends on what the judge finds. No text waits for either."""

import contextvars
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from typing import Any, Protocol, TypeVar, runtime_checkable

from opentelemetry import context

from legato.streaming import telemetry
from legato.transport import calls
from legato.transport.connection import Connection, running_future
from legato.values import Complaint, Judgement, RecommendPacingRequest

T = TypeVar("T")
# The user's message, or all the messages of the request.
Question = str | Sequence[Any]
# Strings, dicts, or a retriever's documents.
Sources = Sequence[Any]

# Each conversation's latest record, until it is stored. The next answer's complaint and plan wait for it: the
# complaint marks that record, and the plan's advice depends on it.
_unstored: dict[tuple[str, str], Future[Any]] = {}


@runtime_checkable
class Judge(Protocol):
    """What `pace` needs of a judge, such as `legato_judge.Judge`. Both methods must return at once."""

    def judge_later(self, *, answer: str, question: Question, sources: Sources) -> Future[Judgement] | None:
        """None if this answer is not to be judged."""

    def complaint_later(self, conversation: Hashable, question: Question) -> Future[Complaint | None] | None:
        """Whether a conversation's newest question complains about the answer before it. The plan waits for this."""


class Judging:
    """One answer's calls to its judge. Results carry the answer's start time, so a user's erasure drops late ones."""

    def __init__(
        self,
        connection: Connection,
        judge: Judge,
        request: RecommendPacingRequest,
        answer_id: str,
        question: Question,
    ) -> None:
        self._connection, self._judge, self._answer_id, self._request = connection, judge, answer_id, request
        self._conversation = request.user_id, request.conversation_id
        # Applications go on adding to their list of messages.
        self._question = list(question) if isinstance(question, list) else question
        self._trace = context.get_current()

    def send_complaint(self, started_unix_s: float) -> Future[None]:
        """Settles once the service has any complaint about the previous answer, or cannot be told."""
        return self._send(
            lambda: self._judge.complaint_later(self._conversation, self._question),
            lambda complaint: Judgement(complaint=complaint) if complaint else None,
            after=_unstored.get(self._conversation),
            conversation_id=self._request.conversation_id,
            next_answer_id=self._answer_id,
            given_unix_s=started_unix_s,
        )

    def note_record(self, stored: Future[Any]) -> None:
        conversation = self._conversation
        _unstored[conversation] = stored

        def forget(_: object) -> None:
            # A later answer's record may have taken its place.
            if _unstored.get(conversation) is stored:
                _unstored.pop(conversation, None)

        stored.add_done_callback(forget)

    def send_figures(self, answer: str, sources: Sources, started_unix_s: float) -> None:
        sources = list(sources) if isinstance(sources, list) else sources
        self._send(
            lambda: self._judge.judge_later(answer=answer, question=self._question, sources=sources),
            lambda judgement: judgement if judgement.has_figures else None,
            answer_id=self._answer_id,
            given_unix_s=started_unix_s,
        )

    def _send(
        self,
        ask: Callable[[], Future[T] | None],
        judgement_of: Callable[[T], Judgement | None],
        after: Future[Any] | None = None,
        **fields: Any,
    ) -> Future[None]:
        """Asks the judge, and submits any judgement once `after` is done. Failures are logged, never raised."""
        done: Future[None] = running_future()
        self._connection.flush_later(done)
        # The function that gives the token may read the caller's context variables.
        variables = contextvars.copy_context()

        def finish(step: str = "", error: BaseException | None = None) -> None:
            if error:
                telemetry.report_fallback(step, error)
            done.set_result(None)

        def submit(call: calls.Call[None]) -> None:
            sent = variables.run(self._connection.submit, call, self._trace)
            sent.add_done_callback(lambda _: finish("SubmitFeedback", sent.exception()))

        def on_judged(judged: Future[T]) -> None:
            try:
                judgement = None if judged.cancelled() else judgement_of(judged.result())
                call = judgement and calls.submit_feedback(
                    user_id=self._request.user_id, judgement=judgement, timeout_s=self._request.timeout_s, **fields
                )
            except Exception as error:
                finish("judge", error)
                return
            (after or judged).add_done_callback(lambda _: submit(call) if call else finish())

        try:
            if (judged := ask()) is None:
                finish()
            else:
                judged.add_done_callback(on_judged)
        except Exception as error:
            finish("judge", error)
        return done
