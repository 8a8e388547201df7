"""Gemini's chunks: from google-genai, or in camel case from the REST API. Only candidate 0 is paced."""

from collections.abc import Mapping
from typing import Any

from legato.pacing.events import Text
from legato.reading.base import Reading
from legato.reading.dialects.chat import paced_choice
from legato.reading.endings import outcome_of
from legato.reading.fields import fields_of, list_in, replaced, text_in
from legato.reading.hiding import Hider, allow, each, each_choice
from legato.values import Outcome

_ON_EVERY_CHUNK = frozenset(
    {
        "index",
        "role",
        "thought",
        "model_version",
        "response_id",
        "create_time",
        "modelVersion",
        "responseId",
        "createTime",
    }
)
_TEXT_PART = frozenset({"text", "thought", "thought_signature", "thoughtSignature"})
_WITHOUT_CANDIDATES = ("prompt_feedback", "promptFeedback", "usage_metadata", "usageMetadata")

_thought_rule = allow("thought_signature")
_answer_rule = allow(
    "thought_signature function_call function_response tool_call tool_response executable_code code_execution_result"
    " inline_data file_data",
    text=Hider.delta,
)


@each
def _part_rule(hider: Hider, part: Any) -> Any:
    return (_thought_rule if fields_of(part).get("thought") else _answer_rule)(hider, part)


class GeminiChunks:
    allowed = staticmethod(
        allow(
            "model_version response_id create_time usage_metadata prompt_feedback model_status parsed",
            sdk_http_response=allow("headers"),
            candidates=each_choice(
                allow(
                    "finish_reason safety_ratings citation_metadata grounding_metadata url_context_metadata",
                    content=allow("role", parts=_part_rule),
                    logprobs_result=Hider.tokens,
                )
            ),
        )
    )

    def read(self, chunk: Any) -> Reading | None:
        fields = fields_of(chunk)
        candidates = list_in(fields, "candidates")
        at = paced_choice(candidates)
        if at is None:
            # LangChain's messages have a `usage_metadata` too.
            if not (candidates or (any(map(fields.get, _WITHOUT_CANDIDATES)) and "content" not in fields)):
                return None
            feedback = fields_of(_either(fields, "prompt_feedback", "promptFeedback"))
            blocked = _either(feedback, "block_reason", "blockReason")
            return Reading(progress=bool(candidates), ending=Outcome.CUT_OFF if blocked else None)
        candidate = fields_of(candidates[at])
        parts = list_in(fields_of(candidate.get("content")), "parts")
        if len(parts) > 1 and any(text_in(fields_of(part), "text") for part in parts):
            path = ("candidates", at, "content", "parts")
            earlier = [replaced(chunk, path, [part], _ON_EVERY_CHUNK) for part in parts[:-1]]
            return Reading(split=[*earlier, replaced(chunk, path, parts[-1:])])
        part = fields_of(parts[0]) if parts else {}
        text, thought = text_in(part, "text"), bool(part.get("thought"))
        return Reading(
            text="" if thought else text,
            reasoning=text if thought else "",
            # Every chunk counts the usage so far.
            metadata=True,
            tool_call=not thought
            and any(v and name not in _TEXT_PART for p in parts for name, v in fields_of(p).items()),
            busy=thought and not text,
            ending=outcome_of(_either(candidate, "finish_reason", "finishReason")),
            expects_ending=bool(parts),
        )

    def rebuild(self, chunk: Any, part: Text) -> Any:
        path = ("candidates", paced_choice(fields_of(chunk)["candidates"]) or 0, "content", "parts", 0, "text")
        return replaced(chunk, path, part.text, None if part.last else _ON_EVERY_CHUNK)


def _either(fields: Mapping[str, Any], snake_case: str, camel_case: str) -> Any:
    return fields.get(snake_case) or fields.get(camel_case)
