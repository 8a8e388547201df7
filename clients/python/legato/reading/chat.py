"""OpenAI's chat-completion chunks, as OpenAI and the servers that copy it send them. Only choice 0 is paced."""

from typing import Any

from legato.pacing.events import Text
from legato.reading.base import Reading
from legato.reading.fields import blanks, changed, fields_of, text_in

# DeepSeek's name, and that of vLLM, Ollama and OpenRouter. Some servers send both, with the same text.
_REASONING = ("reasoning_content", "reasoning")
_TEXT = frozenset({"content", "refusal", *_REASONING})
_TEXT_AND_ROLE = _TEXT | {"role"}
# These are on every chunk, and so on every part of one. Any other field, known or not, goes with the last part.
_ENVELOPE = frozenset({"id", "object", "created", "model", "system_fingerprint", "service_tier", "choices"})
_CHOICE = frozenset({"index", "delta"})


class ChatChunks:
    def read(self, chunk: Any) -> Reading | None:
        fields = fields_of(chunk)
        choices = fields.get("choices")
        if not isinstance(choices, list) or (at := _paced_choice(choices)) is None:
            return None
        choice = fields_of(choices[at])
        delta = fields_of(choice.get("delta"))
        final = bool(choice.get("finish_reason"))
        beside_text = bool(final or fields.get("usage") or choice.get("logprobs") or len(choices) > 1)
        # Most chunks set nothing else.
        if (text := text_in(delta, "content")) and not beside_text and sum(map(bool, delta.values())) == 1:
            return Reading(text=text)
        return Reading(
            text=text or text_in(delta, "refusal"),
            reasoning=text_in(delta, _REASONING[0]) or text_in(delta, _REASONING[1]),
            metadata=beside_text or any(value and name not in _TEXT_AND_ROLE for name, value in delta.items()),
            tool_call=bool(delta.get("tool_calls") or delta.get("function_call")),
            final=final,
        )

    def rebuild(self, chunk: Any, part: Text) -> Any:
        choices = list(fields_of(chunk)["choices"])
        at = _paced_choice(choices) or 0
        delta = fields_of(choices[at])["delta"]
        before = fields_of(delta)

        changes = {} if part.last else blanks(delta, _TEXT_AND_ROLE)
        if not part.first and before.get("role"):
            changes["role"] = None
        for name in _TEXT:
            if text_in(before, name):
                changes[name] = part.text if part.reasoning == (name in _REASONING) else None
        delta = changed(delta, changes)

        if part.last:
            choices[at] = changed(choices[at], {"delta": delta})
            return changed(chunk, {"choices": choices})
        choice = changed(choices[at], blanks(choices[at], _CHOICE) | {"delta": delta})
        return changed(chunk, blanks(chunk, _ENVELOPE) | {"choices": [choice]})


class ChatHelperEvents(ChatChunks):
    """The `chunk` events of `chat.completions.stream()`. Its other events repeat them."""

    def read(self, chunk: Any) -> Reading | None:
        event = fields_of(chunk)
        return super().read(event.get("chunk")) if event.get("type") == "chunk" else None

    def rebuild(self, chunk: Any, part: Text) -> Any:
        return changed(chunk, {"chunk": super().rebuild(fields_of(chunk)["chunk"], part)})


def _paced_choice(choices: list[Any]) -> int | None:
    for at, choice in enumerate(choices):
        if not fields_of(choice).get("index"):
            return at
    return None
