"""What likes and dislikes say: how often and why, what follows a dislike, and whether a judge agrees."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import zip_longest

import msgspec
import numpy as np

from legato.errors import InvalidArgumentError
from legato.values import Verdict
from legato_lab.sessions.feedback import Turn

NO_REASON = "none given"
# The usual scales, each with the lowest score that is clearly above its middle.
_PASS_MARKS = ((0, 1, 0.5), (1, 5, 3.5), (0, 5, 3.0), (0, 10, 6.0), (0, 100, 60.0))


class SystemVerdicts(msgspec.Struct, kw_only=True):
    system: str
    answers: int
    likes: int
    dislikes: int
    like_rate: float | None
    dislike_reasons: dict[str, int]
    # Of this system's dislikes that have a conversation id, by the next verdict in that conversation.
    recovered: int
    disliked_again: int
    no_later_verdict: int
    # Among the dislikes that another verdict followed.
    recovery_rate: float | None


class JudgeAudit(msgspec.Struct, kw_only=True):
    """Over the answers that have both the judge's score and a user's verdict."""

    judge: str
    # None if no mark was given and the scores fit no usual scale.
    pass_mark: float | None
    likes: int
    dislikes: int
    like_recall: float | None = None
    dislike_recall: float | None = None
    balanced_accuracy: float | None = None
    # The share that the judge passes, less the share that users like.
    leniency: float | None = None
    # The chance that a liked answer outscores a disliked one. It needs no pass mark.
    auc: float | None = None


def system_verdicts(turns: Sequence[Turn]) -> list[SystemVerdicts]:
    verdicts: dict[str, Counter[Verdict | None]] = defaultdict(Counter)
    reasons: dict[str, Counter[str]] = defaultdict(Counter)
    for turn in turns:
        verdicts[turn.system][turn.verdict] += 1
        if turn.verdict == Verdict.DISLIKE:
            reasons[turn.system].update(sorted(set(map(str, turn.reasons))) or [NO_REASON])
    after = _after_dislikes(turns)
    return [
        SystemVerdicts(
            system=system,
            answers=counts.total(),
            likes=counts[Verdict.LIKE],
            dislikes=counts[Verdict.DISLIKE],
            like_rate=_like_share(counts),
            dislike_reasons=dict(sorted(reasons[system].items(), key=lambda item: (-item[1], item[0]))),
            recovered=after[system][Verdict.LIKE],
            disliked_again=after[system][Verdict.DISLIKE],
            no_later_verdict=after[system][None],
            recovery_rate=_like_share(after[system]),
        )
        for system, counts in sorted(verdicts.items())
    ]


def audit_judge(turns: Sequence[Turn], judge: str, pass_mark: float | None) -> JudgeAudit:
    """A score at `pass_mark` or above predicts a like."""
    scored = [turn for turn in turns if judge in turn.numbers]
    if not scored:
        raise InvalidArgumentError(f"--judge: no answer has a figure for {judge}")
    liked, disliked = (np.sort([t.numbers[judge] for t in scored if t.verdict == verdict]) for verdict in Verdict)
    if pass_mark is None:
        scores = [turn.numbers[judge] for turn in scored]
        pass_mark = next((mark for low, high, mark in _PASS_MARKS if low <= min(scores) and max(scores) <= high), None)
    audit = JudgeAudit(judge=judge, pass_mark=pass_mark, likes=len(liked), dislikes=len(disliked))
    if len(liked) and len(disliked):
        outscored = np.searchsorted(disliked, liked, "left") + np.searchsorted(disliked, liked, "right")
        audit.auc = float(outscored.mean() / 2 / len(disliked))
    if pass_mark is None or not len(liked) + len(disliked):
        return audit
    hits, wrongly_passed = int((liked >= pass_mark).sum()), int((disliked >= pass_mark).sum())
    audit.like_recall = hits / len(liked) if len(liked) else None
    audit.dislike_recall = 1 - wrongly_passed / len(disliked) if len(disliked) else None
    audit.leniency = (hits + wrongly_passed - len(liked)) / (len(liked) + len(disliked))
    if audit.like_recall is not None and audit.dislike_recall is not None:
        audit.balanced_accuracy = (audit.like_recall + audit.dislike_recall) / 2
    return audit


def _after_dislikes(turns: Iterable[Turn]) -> dict[str, Counter[Verdict | None]]:
    conversations: dict[tuple[str, str], list[Turn]] = defaultdict(list)
    for turn in turns:
        if turn.conversation and turn.verdict:
            conversations[turn.user, turn.conversation].append(turn)
    after: dict[str, Counter[Verdict | None]] = defaultdict(Counter)
    for conversation in conversations.values():
        conversation.sort(key=lambda turn: turn.started_unix_s)
        for turn, following in zip_longest(conversation, conversation[1:]):
            if turn.verdict == Verdict.DISLIKE:
                after[turn.system][following.verdict if following else None] += 1
    return after


def _like_share(counts: Counter[Verdict | None]) -> float | None:
    given = counts[Verdict.LIKE] + counts[Verdict.DISLIKE]
    return counts[Verdict.LIKE] / given if given else None
