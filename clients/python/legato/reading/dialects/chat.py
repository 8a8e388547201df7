"""OpenAI's chat and legacy completion chunks, as OpenAI and the servers that copy it send them.

Only choice 0 is paced.
"""

import copy
from collections.abc import Mapping
from typing import Any

from legato.pacing.events import Text
from legato.reading.base import Reading
from legato.reading.dialects.blocks import content_rule, read_block, rebuild_blocks
from legato.reading.dialects.plain import error_rule
from legato.reading.dialects.wrapped import Wrapped
from legato.reading.endings import outcome_of
from legato.reading.fields import Path, blanks, changed, fields_of, list_in, text_in
from legato.reading.hiding import Hider, allow, by_field, each_choice
from legato.values import Outcome

# DeepSeek's name, that of vLLM, Ollama and OpenRouter, and Copilot's. Some servers send several, with the same text.
_REASONING = ("reasoning_content", "reasoning", "reasoning_text")
# OpenRouter's and LiteLLM's lists of blocks, which usually repeat one of the above.
_REASONING_BLOCKS = ("reasoning_details", "thinking_blocks")
_TEXT = ("content", "refusal", *_REASONING)
_TEXT_AND_ROLE = frozenset({*_TEXT, "role"})
# These are on every chunk, and so on every part of one. Any other field, known or not, goes with the last part.
_ENVELOPE = frozenset({"id", "object", "created", "model", "system_fingerprint", "service_tier", "choices"})
_CHOICE = frozenset({"index", "delta", "text"})

_MESSAGE_FIELDS = "role name tool_calls function_call tool_call_id annotations audio images"
_CHOICE_FIELDS = "finish_reason stop_reason native_finish_reason content_filter_results"
_CHUNK_FIELDS = (
    "id object model system_fingerprint service_tier usage obfuscation moderation prompt_filter_results"
    " provider citations search_results timings"
)
_chunk_rule = allow(
    _CHUNK_FIELDS,
    error=error_rule,
    choices=each_choice(
        allow(
            _CHOICE_FIELDS,
            text=Hider.delta,
            delta=allow(_MESSAGE_FIELDS, content=content_rule, refusal=Hider.keep, reasoning_details=content_rule),
            logprobs=Hider.tokens,
            token_ids=Hider.tokens,
        )
    ),
)
_snapshot_rule = allow(
    _CHUNK_FIELDS,
    choices=allow(
        _CHOICE_FIELDS, message=allow(f"{_MESSAGE_FIELDS} refusal", content=Hider.snapshot), logprobs=Hider.tokens
    ),
)


class ChatChunks:
    allowed = staticmethod(_chunk_rule)

    def read(self, chunk: Any) -> Reading | None:
        fields = fields_of(chunk)
        choices = fields.get("choices")
        if not isinstance(choices, list):
            return None
        failure = Outcome.FAILED if fields.get("error") else None
        paced = paced_choice(choices)
        if paced is None:
            return Reading(progress=bool(choices), ending=failure)
        choice = fields_of(choices[paced])
        delta = fields_of(choice.get("delta"))
        finish_reason = choice.get("finish_reason")
        beside_text = bool(
            failure or finish_reason or fields.get("usage") or choice.get("logprobs") or len(choices) > 1
        )
        text = text_in(delta, "content")
        # Most chunks set nothing else.
        if text and not beside_text and (len(delta) == 1 or sum(map(bool, delta.values())) == 1):
            return Reading(text=text, expects_ending=True)

        blocks = list_in(delta, "content")
        if len(blocks) > 1:
            ends = [(at == 0, at == len(blocks) - 1) for at in range(len(blocks))]
            return Reading(split=[_piece(chunk, {"content": [b]}, *end) for b, end in zip(blocks, ends, strict=True)])
        block_text, block_reasoning = read_block(blocks[0]) if blocks else ("", "")
        unread = any(value and name not in _TEXT_AND_ROLE for name, value in delta.items())
        unread |= bool(blocks and not (block_text or block_reasoning))
        return Reading(
            text=text or block_text or text_in(delta, "refusal") or text_in(choice, "text"),
            reasoning=block_reasoning or _reasoning_in(delta),
            metadata=beside_text or unread,
            tool_call=any(map(delta.get, ("tool_calls", "function_call", "audio", "images"))),
            progress=unread or len(choices) > 1,
            ending=failure or outcome_of(finish_reason),
            starts=bool(delta.get("role")) and not (finish_reason or (fields.get("usage") and not text)),
            expects_ending=True,
        )

    def rebuild(self, chunk: Any, part: Text) -> Any:
        choices = fields_of(chunk)["choices"]
        delta = fields_of(fields_of(choices[paced_choice(choices) or 0]).get("delta"))
        changes: dict[str, Any] = {}
        for name in _TEXT:
            if text_in(delta, name):
                changes[name] = part.text if part.reasoning == (name in _REASONING) else None
        # Blocks that only repeat a field are metadata, and go whole with the last part.
        repeated = any(text_in(delta, name) for name in _REASONING)
        for name in ("content", *(() if repeated else _REASONING_BLOCKS)):
            if blocks := list_in(delta, name):
                changes[name] = rebuild_blocks(blocks, part) or None
        return _piece(chunk, changes, part.first, part.last, part.text)


class MistralEvents(Wrapped):
    """The mistralai package puts each chunk in a `data` field."""

    inner = ChatChunks()
    allowed = staticmethod(allow(data=_chunk_rule))

    def path_in(self, event: Any) -> Path | None:
        return ("data",) if "data" in fields_of(event) else None


_HELPER_RULES = {
    "chunk": allow(
        # The helper goes on adding to its snapshot, reasoning included, so it is copied before it is filtered.
        "type",
        chunk=_chunk_rule,
        snapshot=lambda hider, snapshot: _snapshot_rule(hider, _detached(snapshot)),
    ),
    "content.delta content.done": allow(
        "type parsed", delta=Hider.echo, snapshot=Hider.snapshot, content=Hider.snapshot
    ),
    "logprobs.content.delta logprobs.content.done": allow("type", content=Hider.tokens, snapshot=Hider.tokens),
    "refusal.delta refusal.done logprobs.refusal.delta logprobs.refusal.done": Hider.keep,
    "tool_calls.function.arguments.delta tool_calls.function.arguments.done": Hider.keep,
}
_HELPER_TYPES = frozenset(" ".join(_HELPER_RULES).split())


class ChatHelperEvents(Wrapped):
    """The events of `chat.completions.stream()`. All but `chunk` repeat what a chunk said."""

    inner = ChatChunks()
    allowed = staticmethod(by_field("type", _HELPER_RULES, otherwise=allow("type")))

    def path_in(self, event: Any) -> Path | None:
        return ("chunk",) if text_in(fields_of(event), "type") == "chunk" and "chunk" in fields_of(event) else None

    def read(self, chunk: Any) -> Reading | None:
        kind = text_in(fields_of(chunk), "type")
        return Reading() if kind != "chunk" and kind in _HELPER_TYPES else super().read(chunk)


def paced_choice(choices: list[Any]) -> int | None:
    for at, choice in enumerate(choices):
        if not fields_of(choice).get("index"):
            return at
    return None


def _reasoning_in(delta: Mapping[str, Any]) -> str:
    in_fields = (text_in(delta, name) for name in _REASONING)
    in_blocks = ("".join(read_block(block)[1] for block in list_in(delta, name)) for name in _REASONING_BLOCKS)
    return next(filter(None, in_fields), "") or next(filter(None, in_blocks), "")


def _piece(chunk: Any, changes: dict[str, Any], first: bool, last: bool, text: str = "") -> Any:
    """A copy with these changes to its delta, or with `text` if it is a legacy completion."""
    choices = list(fields_of(chunk)["choices"])
    at = paced_choice(choices) or 0
    choice = fields_of(choices[at])
    own: dict[str, Any] = {"text": text} if text_in(choice, "text") else {}
    if (delta := choice.get("delta")) is not None:
        repeated_role = {"role": None} if not first and fields_of(delta).get("role") else {}
        own["delta"] = changed(delta, ({} if last else blanks(delta, {"role"})) | repeated_role | changes)
    if last:
        choices[at] = changed(choices[at], own)
        return changed(chunk, {"choices": choices})
    single = changed(choices[at], blanks(choices[at], _CHOICE) | own)
    return changed(chunk, blanks(chunk, _ENVELOPE) | {"choices": [single]})


def _detached(snapshot: Any) -> Any:
    choices = [
        changed(choice, {name: copy.copy(fields_of(choice).get(name)) for name in ("message", "logprobs")})
        for choice in list_in(fields_of(snapshot), "choices")
    ]
    return changed(snapshot, {"choices": choices})
