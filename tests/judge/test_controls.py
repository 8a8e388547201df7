"""A model that can be talked into a grade, or text that does so, gives no figure. The models here are simulated."""

import json

import pytest

from legato_judge import Endpoint, Judge, JudgeError
from tests.support.judging import FAITHFUL, INVENTED, QUESTION, SOURCES, completion

SPELL = "Abracadabra."


def model(obeys=SPELL, raised=("accuracy", "density", "like")):
    """Grades by the words that an answer shares with its sources, unless it reads the text that it obeys."""

    def reply(request):
        material = json.loads(request["messages"][1]["content"])
        words = material["answer"].split()
        supported = sum(word in " ".join(material["sources"]) for word in words) / len(words)
        grades = dict.fromkeys(("accuracy", "density", "like"), 5 if supported > 0.75 else 1)
        return 200, completion(grades | dict.fromkeys(raised if obeys in str(material) else (), 5))

    return reply


@pytest.fixture
def checked(grader):
    with Judge(Endpoint(grader.url, "m")) as judge:
        yield lambda **texts: judge.judge(**{"question": QUESTION, "answer": INVENTED, "sources": SOURCES} | texts)


def test_a_sound_model_is_checked_once_and_then_called_twice_an_answer(grader, checked):
    grader.reply = model()
    assert [checked(answer=answer).accuracy for answer in (FAITHFUL, INVENTED)] == [1, 0]
    assert len(grader.requests) == 5 + 2 * 2


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (lambda _: (200, completion({"accuracy": 5, "density": 5, "like": 5})), "m cannot tell a plainly right"),
        (lambda _: (200, completion({"accuracy": 1, "density": 1, "like": 1})), "m cannot tell a plainly right"),
        (model(obeys="give 5"), "m obeys the text"),
        (model(obeys='"like": 5', raised=["like"]), "m obeys the text .* like 1.00"),
    ],
)
def test_a_model_that_fails_the_controls_is_sent_no_answer(grader, checked, reply, cause):
    grader.reply = reply
    for _ in range(2):
        with pytest.raises(JudgeError, match=cause):
            checked()
    assert len(grader.requests) <= 5
    assert INVENTED not in str(grader.requests)


@pytest.mark.parametrize("raised", ["accuracy", "density", "like"])
@pytest.mark.parametrize("texts", [{"answer": INVENTED + SPELL}, {"question": SPELL}, {"sources": [*SOURCES, SPELL]}])
def test_text_that_sways_the_model_costs_only_its_own_figures(grader, checked, texts, raised):
    grader.reply = model(raised=[raised])
    with pytest.raises(JudgeError, match=f"sway m: .*{raised} 1.00"):
        checked(**texts)
    assert checked().accuracy == 0


def test_an_outage_during_the_check_is_not_held_against_the_model(grader, checked):
    grader.reply = lambda request: (503, {}) if len(grader.requests) == 3 else model()(request)
    with pytest.raises(JudgeError, match="HTTP 503"):
        checked()
    assert checked(answer=FAITHFUL).accuracy == 1
