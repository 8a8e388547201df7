import pytest
from msgspec import structs

from legato import values
from legato.errors import InvalidArgumentError
from legato.pacing.plans import light_plan
from legato.transport import wire
from legato.v1 import answer_pb2, feedback_pb2, pacing_pb2, profile_pb2
from legato.v1 import qoe_service_pb2 as pb
from legato.values import Content, Delivery, Feedback, Limits, Pause, PredictRequest, Profile, Reason, Timeline

MESSAGES = {
    name: getattr(module, name)
    for module in (answer_pb2, feedback_pb2, pacing_pb2, profile_pb2, pb)
    for name in module.DESCRIPTOR.message_types_by_name
    if hasattr(values, name)
}


@pytest.mark.parametrize("name", MESSAGES)
def test_a_value_has_the_fields_of_its_message(name):
    assert {f.name for f in structs.fields(getattr(values, name))} - {"timeout_s"} == set(
        MESSAGES[name].DESCRIPTOR.fields_by_name
    )


@pytest.mark.parametrize(
    "value",
    [
        light_plan(),
        Limits(max_lag_s=0),
        Profile(mbti="IxxJ", patience=values.Patience.LOW, pacing_off=False),
        Feedback(overall=4, verdict=values.Verdict.DISLIKE, reasons=[Reason.SLOW], measures={"judge": 0.5}),
        PredictRequest(content=Content(accuracy=0), timeline=Timeline(times_s=[0, 1], tokens=[1, 2])),
    ],
)
def test_a_value_survives_the_wire_with_its_zeros(value):
    assert wire.decode(wire.encode(value, MESSAGES[type(value).__name__]), type(value)) == value


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"delivery": {"pauses": [{}, {"position": 2}]}}, r"^delivery.pauses\[1\].position: 2.0 is outside 0 to 1$"),
        ({"delivery": {"tokens": 1}}, r"^delivery.tokens_per_s: 0.0 is outside 0.001 to 1,000,000$"),
        ({"content": {"task": 77}}, r"^content.task: 77 is outside 0 to 4$"),
        ({"timeline": {"times_s": [1, float("nan"), 2], "tokens": [1] * 3}}, r"^timeline.times_s\[1\]: nan is outside"),
        ({"timeline": {"times_s": [2, 1], "tokens": [1, 1]}}, r"^timeline.times_s\[1\]: 1.0 runs backwards"),
    ],
)
def test_an_error_gives_the_path_the_value_and_the_range(fields, message):
    with pytest.raises(InvalidArgumentError, match=message):
        wire.decode(pb.PredictRequest(**fields), PredictRequest)


@pytest.mark.parametrize(("typed", "kept"), [("intj", "INTJ"), (" INTJ-A ", "INTJ"), ("IXxj", "IxxJ"), ("", "xxxx")])
def test_mbti_is_read_as_people_type_it(typed, kept):
    assert Profile(mbti=typed).mbti == kept


def test_a_subclass_keeps_its_parents_checks():
    class Own(Profile, frozen=True):
        pass

    for fields in ({"mbti": "nonsense"}, {"words_per_minute": 1}):
        with pytest.raises(InvalidArgumentError, match=next(iter(fields))):
            Own(**fields)


def test_a_value_that_exists_is_valid():
    with pytest.raises(InvalidArgumentError, match="mbti: must be four letters"):
        Profile(mbti="NITJ")
    with pytest.raises(InvalidArgumentError, match="user_id: must be a string, not int"):
        values.UserRequest(user_id=42)
    with pytest.raises(InvalidArgumentError, match="tokens: is required"):
        Delivery(tokens=None, tokens_per_s=1)
    with pytest.raises(InvalidArgumentError, match="task: must be one of"):
        Content(task=["code"])
    with pytest.raises(InvalidArgumentError, match="timeout_s: 0 is outside"):
        values.UserRequest("u", timeout_s=0)
    with pytest.raises(InvalidArgumentError, match="duration_s: inf"):
        Delivery(tokens=1, tokens_per_s=1, pauses=[Pause(duration_s=float("inf"))])
