"""Advice about the answer itself, which only the caller can act on."""

from collections.abc import Sequence

from legato.values import Advice, Content, Profile, Reason, Recovery, StyleHint

_RECOVERY = {
    Reason.WRONG: Recovery.VERIFY_AND_CORRECT,
    Reason.WORDY: Recovery.BE_BRIEF,
    Reason.INCOMPLETE: Recovery.BE_COMPLETE,
    Reason.SLOW: Recovery.GO_FASTER,
    Reason.CHOPPY: Recovery.BE_STEADY,
}


def needs_revising(content: Content, revise_below: float) -> bool:
    return content.accuracy is not None and content.accuracy < revise_below


def advise(content: Content, profile: Profile, revise_below: float, disliked_for: Sequence[Reason] | None) -> Advice:
    """`disliked_for` holds the reasons for the conversation's latest dislike, and is None if there was none."""
    recovery: list[Recovery] = []
    if disliked_for is not None:
        recovery = [step for reason, step in _RECOVERY.items() if reason in disliked_for] or [Recovery.ASK]
    return Advice(revise=needs_revising(content, revise_below), style=_style(profile.mbti or ""), recovery=recovery)


def _style(mbti: str) -> list[StyleHint]:
    """Advice derived from QoNext, not one of its findings."""
    hints = []
    if ("I" in mbti) + ("J" in mbti) > ("E" in mbti) + ("P" in mbti):
        hints.append(StyleHint.DENSER)
    if "N" in mbti:
        hints.append(StyleHint.BROADER)
    return hints
