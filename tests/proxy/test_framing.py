import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from legato_proxy.errors import UpstreamError
from legato_proxy.framing import JsonArray, JsonLines, Parsed, ServerSentEvents

TEXTS = st.text('ab{}[]",\\\r\n\u2028é😀: ')
OBJECTS = st.lists(st.dictionaries(TEXTS, TEXTS | st.dictionaries(TEXTS, TEXTS, max_size=2), max_size=2), max_size=4)
SIZES = st.integers(1, 40)


def events_of(framing, text, size):
    data = text.encode()
    pieces = (data[start : start + size] for start in range(0, len(data), size))
    return [event for piece in pieces for event in framing.feed(piece)] + framing.finish()


def dumps(item):
    return json.dumps(item, ensure_ascii=False)


@given(OBJECTS, SIZES, st.sampled_from(["\n", "\r\n", "\r", None]))
def test_events_come_out_whole_and_unchanged_however_the_bytes_are_split(objects, size, end):
    framing = ServerSentEvents() if end else JsonLines()
    text = "".join(f"id: 1{end}data: {dumps(each)}{end}{end}" if end else f"{dumps(each)}\n" for each in objects)
    events = events_of(framing, text, size)
    assert events == objects
    assert b"".join(map(framing.encode, events)) == text.encode()


@given(st.lists(st.sampled_from(["data:", '{"a": 1}', " ", "\n", "\n\n", "\r", "event: e"]), max_size=8).map("".join))
def test_events_are_the_same_in_one_read_as_byte_by_byte(text):
    text = f"data:{text}\n\n"
    assert events_of(ServerSentEvents(), text, len(text)) == events_of(ServerSentEvents(), text, 1)


@given(OBJECTS, SIZES)
def test_an_array_stays_an_array_when_its_objects_are_replaced(objects, size):
    framing = JsonArray()
    events = events_of(framing, json.dumps(objects, indent=1), size)
    doubled = [each for event in events for each in ([dict(event), event] if type(event) is Parsed else [event])]
    assert json.loads(b"".join(map(framing.encode, doubled))) == [each for each in objects for _ in range(2)]


def test_an_array_that_does_not_end_is_a_failure():
    with pytest.raises(UpstreamError):
        events_of(JsonArray(), '[{"a": 1}', 5)
