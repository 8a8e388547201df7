"""Judges each answer of a file, in order, and predicts its ratings from the judge's figures."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import msgspec

from legato.errors import InvalidArgumentError
from legato.text.tokens import tokens_in
from legato.values import Complaint, Delivery, ranges
from legato_judge import Judge, JudgeError
from legato_judge.logistic import Features
from legato_lab.judging.logs import Exchange
from legato_model.model import Model
from legato_model.rows import answer_row

# A log has no timing, so every answer is scored as if it came this promptly.
FIRST_TOKEN_S, TOKENS_PER_S = 0.5, 50.0


class AnswerFigures(msgspec.Struct, kw_only=True):
    """A line of --jsonl. No person gave any of these."""

    id: str
    system: str
    accuracy: float | None = None
    density: float | None = None
    complaint: Complaint | None = None
    overall: float | None = None
    content: float | None = None
    like_probability: float | None = None
    # Why an endpoint gave no figures.
    error: str | None = None
    judged_by: str
    predicted_by: str


class Judged(NamedTuple):
    exchange: Exchange
    figures: AnswerFigures
    features: Features


def judge_each(
    path: Path, exchanges: Iterable[Exchange], judge: Judge, model: Model, for_learning: bool
) -> Iterator[Judged]:
    def judge_one(exchange: Exchange) -> Judged:
        try:
            return _judged(exchange, judge, model, for_learning)
        except InvalidArgumentError as error:
            raise InvalidArgumentError(f"{path}: line {exchange.line}: {error}") from None

    if judge.concurrency == 1:
        yield from map(judge_one, exchanges)
        return
    threads = ThreadPoolExecutor(judge.concurrency)
    running: deque[Future[Judged]] = deque()
    try:
        for exchange in exchanges:
            running.append(threads.submit(judge_one, exchange))
            # More than can run, so that one slow answer does not leave the other threads idle.
            if len(running) > 4 * judge.concurrency:
                yield running.popleft().result()
        yield from (future.result() for future in running)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def _judged(exchange: Exchange, judge: Judge, model: Model, for_learning: bool) -> Judged:
    figures = AnswerFigures(id=exchange.id, system=exchange.system, judged_by=judge.name, predicted_by=model.version)
    if exchange.next_message:
        figures.complaint = judge.complaint(
            question=exchange.question, answer=exchange.answer, next_message=exchange.next_message
        )
    if exchange.seen_before:
        return Judged(exchange, figures, {})
    if not exchange.answer:
        # As the service scores an answer with no text.
        figures.overall = figures.content = ranges.RATING.low
        figures.like_probability = round(model.like_probability(figures.overall), 4)
        return Judged(exchange, figures, {})
    try:
        judgement, features = judge.examine(
            answer=exchange.answer, question=exchange.question, sources=exchange.sources, for_learning=for_learning
        )
    except JudgeError as error:
        figures.error = str(error)
        return Judged(exchange, figures, {})
    tokens = ranges.ANSWER_TOKENS.clamp(tokens_in(exchange.answer))
    delivery = Delivery(first_token_s=FIRST_TOKEN_S, tokens_per_s=TOKENS_PER_S, tokens=tokens)
    scores, _ = model.score_row(answer_row(delivery, judgement.content))
    figures.accuracy, figures.density = judgement.accuracy, judgement.density
    figures.overall, figures.content = round(scores.overall, 4), round(scores.content, 4)
    figures.like_probability = judgement.like_probability
    if figures.like_probability is None:
        figures.like_probability = round(model.like_probability(scores.overall), 4)
    return Judged(exchange, figures, features)
