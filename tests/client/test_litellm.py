"""The hook, inside a real LiteLLM proxy. LiteLLM is large, so it has an environment of its own: `make test-litellm`."""

import json
import os
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx
import openai
import pytest

import legato
from legato_service.store import open_store
from tests.support.llm import llm  # noqa: F401
from tests.support.llm_chunks import USAGE, chat, chat_envelope
from tests.support.llm_clients import wait_until

LITELLM = os.environ.get("LEGATO_LITELLM")
ANSWER = "Paris is the capital of France, and has been for most of its history. " * 3


@pytest.fixture
def gateway(llm, start_service, tmp_path):  # noqa: F811
    server = start_service()
    model = {"model_name": "m", "litellm_params": {"model": "openai/m", "api_base": llm.url, "api_key": "k"}}
    config = {
        "model_list": [model],
        "litellm_settings": {"callbacks": "legato.integrations.litellm.hook"},
        "general_settings": {"master_key": "sk-for-this-test"},
    }
    (tmp_path / "config.yaml").write_text(json.dumps(config))
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    command = [
        Path(LITELLM).absolute(),
        "--config",
        tmp_path / "config.yaml",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    environment = os.environ | {"LEGATO_TARGET": server.address, "LITELLM_LOCAL_MODEL_COST_MAP": "True"}

    def is_up():
        assert process.poll() is None
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/health/liveliness").is_success

    with subprocess.Popen(command, env=environment) as process:
        try:
            wait_until(is_up, 200)
            yield openai.OpenAI(base_url=f"http://127.0.0.1:{port}", api_key="sk-for-this-test"), server
        finally:
            process.terminate()


@pytest.mark.skipif(not LITELLM, reason="run `make test-litellm`, which installs LiteLLM")
def test_answers_through_litellm_are_paced_whole_and_recorded_from_the_request(llm, gateway):  # noqa: F811
    gpt, server = gateway

    def ask(**options):
        llm.play([1.0, chat(ANSWER, role="assistant"), chat(finish="length"), chat_envelope([], USAGE)])
        messages = [{"role": "user", "content": "Capital?"}]
        stream = gpt.chat.completions.create(
            model="m", messages=messages, stream=True, stream_options={"include_usage": True}, **options
        )
        chunks = list(stream)
        texts = [text for chunk in chunks for choice in chunk.choices if (text := choice.delta.content)]
        assert "".join(texts) == ANSWER
        assert [chunk.usage.total_tokens for chunk in chunks if chunk.usage] == [8]
        return len(texts), stream.response.headers["x-litellm-call-id"]

    assert ask(response_format={"type": "json_object"})[0] == 1
    assert ask(user="u" * 300)[0] > 1
    pieces, answer_id = ask(user="u1", extra_headers={"x-litellm-session-id": "chat-0001"})
    assert pieces > 1
    with legato.Client(server.address) as client, open_store(server.settings) as store:
        client.submit_feedback(user_id="u1", answer_id=answer_id, feedback=legato.Feedback(verdict="like"))
        (row,) = wait_until(lambda: [row for row in store.answers.rated() if row.features])
    assert (row.backend, row.conversation_id, row.outcome) == ("m", "chat-0001", legato.Outcome.CUT_OFF)
    assert row.features["wait_s"] >= 1
