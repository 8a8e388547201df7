"""One answer as it is stored: its record and its feedback, which come in any order and any number of times."""

from typing import Any, Self

import msgspec
from msgspec import structs

from legato.values import Complaint, Content, Feedback, Judgement, Outcome, Reason, Verdict
from legato_service.measured import Measured
from legato_service.rated import FORMAT_VERSION, RatedAnswer

_WITHDRAWN: dict[str, Any] = {"overall": None, "content": None, "responsiveness": None, "verdict": None, "reasons": ()}
_MEASURE = "measures."
_NO_FEEDBACK = Feedback()
_REASONS = {Complaint.CORRECTION: (Reason.WRONG,), Complaint.REPEAT: ()}


class StoredAnswer(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    user_id: str = ""
    answer_id: str = ""
    # Its feedback fields are empty: `joined` fills them in.
    record: RatedAnswer | None = None
    # Set with the record. A replica of Legato 0.1 drops it, and the live figures then stop following the answer.
    measured: Measured | None = None
    # Orders it within its conversation: the start that the caller gave, or else when its record came.
    asked_unix_s: float = 0.0
    feedback: Feedback = _NO_FEEDBACK
    # When each field of the feedback was last set or withdrawn.
    given_unix_s: dict[str, float] = {}
    # A judgement alone does not make the answer rated. Otherwise all judged traffic would be kept as long as ratings.
    judgement: Judgement | None = None
    # When its figures, and its complaint, were given.
    judged_unix_s: float = 0.0
    complained_unix_s: float = 0.0

    @property
    def is_rated(self) -> bool:
        return self.feedback != _NO_FEEDBACK or bool(self.record and self.record.skipped)

    @property
    def disliked_for(self) -> tuple[Reason, ...] | None:
        """None if it is not disliked. Reasons with no thumb count too, and so does an inferred complaint."""
        verdict, reasons = self.feedback.verdict, tuple(self.feedback.reasons)
        if reasons and verdict != Verdict.LIKE:
            return reasons
        liked_since = verdict == Verdict.LIKE and self.given_unix_s["verdict"] >= self.complained_unix_s
        if self.judgement and self.judgement.complaint and not liked_since:
            return _REASONS[self.judgement.complaint]
        return () if verdict == Verdict.DISLIKE else None

    @property
    def content(self) -> Content:
        """What to score it by: the caller's figures, and the judge's where the caller gave none."""
        own, judged = self.joined(), (self.judgement or Judgement()).content
        return Content(
            accuracy=judged.accuracy if own.accuracy is None else own.accuracy,
            density=judged.density if own.density is None else own.density,
            task=own.task,
        )

    def with_judgement(self, new: Judgement | None, given_unix_s: float) -> Self:
        """The latest figures and the latest complaint win, each apart from the other."""
        answer, old = self, self.judgement or Judgement()
        if new and new.has_figures and given_unix_s >= self.judged_unix_s:
            old = structs.replace(new, complaint=old.complaint)
            answer = structs.replace(answer, judgement=old, judged_unix_s=given_unix_s)
        if new and new.complaint and given_unix_s >= self.complained_unix_s:
            complained = structs.replace(old, complaint=new.complaint)
            answer = structs.replace(answer, judgement=complained, complained_unix_s=given_unix_s)
        return answer

    def with_feedback(self, feedback: Feedback | None, withdraw: bool, given_unix_s: float) -> Self:
        """The latest value of each field wins, so neither order nor repetition matters."""
        said = dict(_WITHDRAWN) if withdraw else {}
        if feedback is not None:
            said |= {name: value for name, value in _flat(feedback).items() if value not in (None, ())}
            if feedback.verdict is not None:
                said.setdefault("reasons", ())
        said = {name: value for name, value in said.items() if given_unix_s >= self.given_unix_s.get(name, 0.0)}
        fields = _flat(self.feedback) | said
        measures = {name.removeprefix(_MEASURE): fields.pop(name) for name in list(fields) if name.startswith(_MEASURE)}
        return structs.replace(
            self,
            feedback=Feedback(**fields, measures=measures),
            given_unix_s=self.given_unix_s | dict.fromkeys(said, given_unix_s),
        )

    def joined(self) -> RatedAnswer:
        said = self.feedback
        record = self.record or RatedAnswer(
            format_version=FORMAT_VERSION,
            user_id=self.user_id,
            answer_id=self.answer_id,
            started_unix_s=min(self.given_unix_s.values(), default=self.judged_unix_s or self.complained_unix_s),
            recorded=False,
        )
        return structs.replace(
            record,
            accuracy=record.accuracy if said.accuracy is None else said.accuracy,
            overall_rating=said.overall,
            content_rating=said.content,
            responsiveness_rating=said.responsiveness,
            verdict=said.verdict,
            reasons=tuple(said.reasons),
            skipped=record.skipped if said.skipped is None else said.skipped,
            stopped=record.outcome == Outcome.STOPPED if said.stopped is None else said.stopped,
            regenerated=bool(said.regenerated),
            measures=dict(said.measures),
            judgement=self.judgement,
        )


def _flat(feedback: Feedback) -> dict[str, Any]:
    fields = structs.asdict(feedback)
    measures = {_MEASURE + name: value for name, value in sorted(fields.pop("measures").items())}
    return fields | measures | {"reasons": tuple(dict.fromkeys(feedback.reasons))}
