"""A participant's calls. No reply names a condition, a later trial or anybody else's progress."""

from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, Response

from legato.errors import InvalidArgumentError, UnauthenticatedError
from legato.values import Patience, Profile, Task
from legato_lab.site.web import bearer, body_reader, json_response, parse
from legato_lab.study.database import StudyDatabase, erasure_code
from legato_lab.study.records import Rating, Stage
from legato_lab.study.sender import Sender

# The browser generates the token, which makes joining idempotent. This is 128 bits in hex.
_SHORTEST_TOKEN = 32
# Several times the size of the longest answer's list of display times.
_MAX_BODY_BYTES = 2**20


class _Joining(msgspec.Struct, forbid_unknown_fields=True):
    consent: bool
    patience: Patience
    mbti: str | None = None


class _AboutTrial(msgspec.Struct, forbid_unknown_fields=True):
    trial: Annotated[int, msgspec.Meta(ge=1, le=2**31)]


class _Watched(_AboutTrial):
    hidden: bool
    shown_s: list[float] = []


class _Rated(_AboutTrial):
    rating: Rating


Body = Annotated[bytes, Depends(body_reader(_MAX_BODY_BYTES))]
Token = Annotated[str, Depends(bearer)]


def participant_routes(database: StudyDatabase, sender: Sender) -> APIRouter:
    routes = APIRouter(prefix="/api/study")

    def known(token: str) -> int:
        if (participant := database.participant_with(token)) is None:
            raise UnauthenticatedError("This study does not know you, so nothing was changed. Ask its organiser.")
        return participant

    @routes.get("/step")
    def step(token: Token) -> Response:
        return json_response(_step(database, token))

    @routes.post("/join")
    def join(token: Token, body: Body) -> Response:
        joining = parse(body, _Joining)
        if not joining.consent:
            raise InvalidArgumentError("consent: is needed to take part")
        if len(token) < _SHORTEST_TOKEN:
            raise InvalidArgumentError(f"token: has {len(token)} characters, and needs {_SHORTEST_TOKEN} or more")
        database.join(token, Profile(mbti=joining.mbti or None, patience=joining.patience))
        return step(token)

    @routes.post("/play")
    def play(token: Token, body: Body) -> Response:
        return json_response({"cues": database.play(known(token), parse(body, _AboutTrial).trial)})

    @routes.post("/watched")
    def watched(token: Token, body: Body) -> Response:
        report = parse(body, _Watched)
        database.watched(known(token), report.trial, None if report.hidden else report.shown_s)
        return step(token)

    @routes.post("/rate")
    def rate(token: Token, body: Body) -> Response:
        rated = parse(body, _Rated)
        participant = known(token)
        accepted = database.has_withdrawn(participant) or database.rate(participant, rated.trial, rated.rating)
        sender.wake()
        return json_response(_step(database, token) | ({} if accepted else {"already_rated": True}))

    @routes.post("/withdraw")
    def withdraw(token: Token) -> Response:
        database.withdraw(known(token))
        sender.wake()
        return step(token)

    return routes


def _step(database: StudyDatabase, token: str) -> dict[str, Any]:
    """What the page should show now."""
    design, participant = database.design, database.participant_with(token)
    if participant is None:
        return {"step": "consent", "trials": design.trials_each, "note": design.consent}
    if database.has_withdrawn(participant):
        return {"step": "withdrawn"}
    code = erasure_code(token)
    if (trial := database.current_trial(participant)) is None:
        return {"step": "done", "code": code, "rated": database.count_ratings(participant)}
    stimulus = design.stimuli[trial.stimulus]
    shown = {
        "code": code,
        "trial": trial.number,
        "question": stimulus.question,
        "monospace": stimulus.task == Task.CODE,
    }
    if trial.stage == Stage.WAITING:
        return {"step": "watch", **shown}
    return {"step": "rate", **shown, "answer": stimulus.answer}
