"""`legato proxy --judge`."""

import json

import pytest

from legato.values import Complaint
from legato_judge import Judge
from tests.proxy.providers import CHAT, PROVIDERS
from tests.proxy.test_command import running
from tests.support.judging import FAITHFUL, INVENTED, QUESTION, SOURCES
from tests.support.redis_server import wait_for

ASKED = {"role": "user", "content": QUESTION}
CONTEXT = f"Context:\n{SOURCES[0]}"
GEMINI_RESULT = {"functionResponse": {"name": "search", "response": {"text": SOURCES[0]}}}
GROUNDED = {
    "chat": {"messages": [ASKED, {"role": "tool", "content": json.dumps(SOURCES)}]},
    "responses": {"input": [ASKED, {"type": "function_call_output", "output": SOURCES[0]}]},
    "anthropic": {"system": [{"type": "text", "text": CONTEXT}], "messages": [ASKED]},
    "ollama-generate": {"system": CONTEXT, "prompt": QUESTION},
    "gemini": {"contents": [{"role": "user", "parts": [{"text": QUESTION}]}, {"parts": [GEMINI_RESULT]}]},
}


@pytest.fixture
def judgement_of(service):
    def find(response):
        answer_id = response.headers["X-Legato-Answer-Id"]
        return next((a.judgement for a in service.engine.store.answers.judged_only() if a.answer_id == answer_id), None)

    return lambda response: wait_for(lambda: find(response))


@pytest.mark.parametrize("name", GROUNDED)
def test_the_sources_are_the_requests_tool_results_and_context(upstream, start_proxy, judgement_of, name):
    proxy, provider = start_proxy(judge=Judge()), PROVIDERS[name]

    def accuracy(answer, **fields):
        upstream.play(provider.stream([answer]), provider.headers)
        return judgement_of(proxy.read(provider, **fields)).accuracy

    assert accuracy(FAITHFUL, **GROUNDED[name]) > 0.8 > 0.3 > accuracy(INVENTED, **GROUNDED[name])
    assert accuracy(INVENTED) is None


def test_a_cut_emoji_costs_no_sources_and_a_users_background_is_none(upstream, start_proxy, judgement_of):
    proxy = start_proxy(judge=Judge())

    def accuracy(*messages):
        upstream.play(CHAT.stream([FAITHFUL]))
        body = json.dumps(CHAT.body | {"messages": messages})
        return judgement_of(proxy.post(CHAT.path, content=body, headers={"Content-Type": "application/json"})).accuracy

    assert accuracy({"role": "system", "content": CONTEXT + "\ud83d"}, ASKED) > 0.8
    assert accuracy({"role": "user", "content": f"Context: I am on holiday. {QUESTION}"}) is None


def test_the_commands_workers_judge_answers_and_find_complaints(upstream, service, user, judgement_of):
    headers = {"X-Legato-User": user, "X-Legato-Conversation": "c"}
    said = [ASKED, {"role": "assistant", "content": INVENTED}, {"role": "user", "content": "That's wrong."}]
    with running("--upstream", upstream.url, "--target", service.address, "--judge") as (_, caller):
        responses = []
        for messages in (said[:1], said):
            upstream.play(CHAT.stream([INVENTED]))
            responses.append(caller.post(CHAT.path, json=CHAT.body | {"messages": messages}, headers=headers))
        assert wait_for(lambda: judgement_of(responses[0]).complaint) == Complaint.CORRECTION
        assert judgement_of(responses[1]).complaint is None
