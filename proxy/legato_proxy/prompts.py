"""What the proxy needs to know of a request for an answer. The body itself goes upstream untouched."""

import re
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Raw

from legato_proxy.apis import GEMINI, OLLAMA, Api

# Gemini and Azure name the model in the path.
_MODEL_IN_PATH = re.compile(r"/(?:models|deployments)/([^/:]+)")
_SURROGATE = re.compile(rb"\\u[dD](?=[89a-fA-F])")
_EMPTY = (b"", b"null", b'""', b"[]")


class Prompt(msgspec.Struct):
    """The fields that matter here, from all the APIs. Those that hold the conversation are left unparsed."""

    model: Any = None
    stream: Any = None
    background: Any = None

    user: Any = None
    safety_identifier: Any = None
    metadata: Any = None

    messages: Raw = Raw()
    input: Raw = Raw()
    prompt: Raw = Raw()
    contents: Raw = Raw()
    system: Raw = Raw()
    instructions: Raw = Raw()
    previous_response_id: Raw = Raw()
    conversation: Raw = Raw()
    system_instruction: Raw = Raw()
    camel_system_instruction: Raw = msgspec.field(default=Raw(), name="systemInstruction")

    # The ways to ask for structured output: OpenAI's two, Anthropic's two, Ollama's and Gemini's.
    response_format: Any = None
    text: Any = None
    output_format: Any = None
    output_config: Any = None
    format: Any = None
    generation_config: Any = None
    camel_generation_config: Any = msgspec.field(default=None, name="generationConfig")
    # Then vLLM's and llama.cpp's.
    structured_outputs: Any = None
    guided_json: Any = None
    json_schema: Any = None
    grammar: Any = None
    # Fill-in-the-middle, as an editor asks for.
    suffix: Any = None

    @property
    def context(self) -> tuple[Raw, ...]:
        """All that is the same when a user asks for the answer again."""
        said = (self.messages, self.input, self.prompt, self.contents)
        told = (self.system, self.instructions, self.system_instruction, self.camel_system_instruction)
        return (*said, *told, self.previous_response_id, self.conversation)

    def model_name(self, path: str) -> str:
        if isinstance(self.model, str) and self.model:
            return self.model
        match = _MODEL_IN_PATH.search(path)
        return match[1] if match else ""

    def streams(self, api: Api, path: str) -> bool:
        if api is GEMINI:
            return ":streamGenerateContent" in path
        return api is OLLAMA if self.stream is None else bool(self.stream)

    def is_for_a_person(self, api: Api, path: str) -> bool:
        """False if a program reads the reply, or the reply holds no answer."""
        if api is OLLAMA and all(len(said) < 5 and bytes(said) in _EMPTY for said in (self.messages, self.prompt)):
            # This only loads or unloads the model.
            return False
        if self.background and not self.streams(api, path):
            return False
        return not (self.suffix or self._is_structured())

    def _is_structured(self) -> bool:
        gemini = self.camel_generation_config or self.generation_config
        mime_type = field_of(gemini, "responseMimeType") or field_of(gemini, "response_mime_type")
        formats = (self.response_format, field_of(self.text, "format"), field_of(self.output_config, "format"))
        return (
            mime_type not in (None, "text/plain")
            or any(field_of(each, "type") not in (None, "text") for each in (*formats, self.output_format))
            or any((self.format, self.structured_outputs, self.guided_json, self.json_schema, self.grammar))
        )


_decode = msgspec.json.Decoder(Prompt).decode


def read_prompt(body: bytes) -> Prompt | None:
    """None unless the body is a JSON object. The upstream says what is wrong with any other."""
    with suppress(ValueError, RecursionError):
        return _decode(body)
    # JavaScript apps send half a surrogate pair when they cut an emoji. Upstreams accept that, but msgspec does not.
    with suppress(ValueError, RecursionError):
        return _decode(_SURROGATE.sub(rb"\\u0", body))
    return None


def field_of(item: Any, name: str) -> Any:
    return item.get(name) if isinstance(item, dict) else None
