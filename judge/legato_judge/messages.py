"""Finds the question and the sources in a chat request's messages: OpenAI's, Anthropic's or LangChain's."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence, ValuesView
from contextlib import suppress
from typing import Any, NamedTuple

from legato.errors import InvalidArgumentError

Message = Mapping[str, Any]

_LANGCHAIN_ROLES = {"human": "user", "ai": "assistant", "AIMessageChunk": "assistant"}
_TOOL_ROLES = ("tool", "function")
_RESULT_TYPES = ("tool_result", "function_call_output", "document", "search_result")
_CONTEXT_NAMES = r"(?:context|sources?|documents?|passages?|search[ _]results|references?|knowledge)"
_CLOSING_TAG = re.compile(rf"</{_CONTEXT_NAMES}>", re.IGNORECASE)
_OPENING_TAG = re.compile(rf"<{_CONTEXT_NAMES}[\s>]", re.IGNORECASE)
# An instruction such as "You are a helpful assistant" is not a source, so context needs a tag, a label or a lead-in.
_CONTEXT_LABEL = re.compile(
    rf"(?:^|\. )[#* ]{{0,8}}(?:retrieved |relevant )?{_CONTEXT_NAMES}(?: \d+)?\**(?::|\r?$)",
    re.IGNORECASE | re.MULTILINE,
)
_CONTEXT_LEAD_IN = re.compile(
    rf"\bfollowing (?:pieces of )?(?:retrieved )?(?:{_CONTEXT_NAMES}|article)\b"
    rf"|\b{_CONTEXT_NAMES} (?:information )?(?:is |are )?below\b",
    re.IGNORECASE,
)
_QUESTION_LABEL = re.compile(r"\b(?:question|query):", re.IGNORECASE)
# An assumption: a retrieved passage is seldom shorter, and the background that a person types is seldom longer.
_PASSAGE_CHARACTERS = 500


class Prompt(NamedTuple):
    question: str
    sources: list[str]


def read_prompt(messages: Sequence[object]) -> Prompt:
    """There are sources only if this turn has a tool result or marked context; earlier turns then count as well."""
    messages = _as_mappings(messages)
    asked = [index for index, message in enumerate(messages) if is_question(message)]
    turn = messages[asked[-1] :] if asked else messages
    instructions = [message for message in messages if message.get("role") in ("system", "developer")]
    grounded = any(map(_supplies_context, (*instructions, *turn)))
    # What the question asserts is no evidence for the answer.
    suppliers = [m for m in messages if not (asked and m is turn[0]) or _supplies_context(m)] if grounded else []
    sources = [text for message in suppliers for text in _supplied_texts(message)]
    return Prompt(question_in(turn[0]) if asked else "", sources)


def last_exchange(messages: Sequence[object]) -> tuple[str, str, str] | None:
    """A question, its answer and the next message. None unless the messages end with those."""
    messages = _as_mappings(messages)
    asked = [index for index, message in enumerate(messages) if is_question(message)]
    if len(asked) < 2 or asked[-1] != len(messages) - 1:
        return None
    answers = [message for message in messages[asked[-2] :] if message.get("role") == "assistant"]
    return (question_in(messages[asked[-2]]), text_of(answers[-1]), question_in(messages[-1])) if answers else None


def source_texts(sources: object) -> list[str]:
    """The text of one source or of each in a list. Retrievers give dicts and documents as often as strings."""
    texts = map(_source_text, sources if isinstance(sources, list | tuple | set | ValuesView | Iterator) else [sources])
    return [text for text in texts if text.strip()]


def _source_text(source: object) -> str:
    match source:
        case None:
            return ""
        case str() | int() | float():
            return str(source)
        case Mapping():
            return "\n".join(f"{key}: {_field_text(value)}" for key, value in source.items())
        case list() | tuple():
            return "\n".join(map(_source_text, source))
    # The documents of LangChain, LlamaIndex and Haystack.
    for attribute in ("page_content", "text", "content"):
        if isinstance(text := getattr(source, attribute, None), str):
            return text
    raise InvalidArgumentError(f"sources: must be text, dicts or documents, not {type(source).__name__}")


def _field_text(value: object) -> str:
    """A database's row also holds dates, decimals and ids."""
    return _source_text(value) if isinstance(value, Mapping | list | tuple | None) else str(value)


def is_question(message: Message) -> bool:
    """Anthropic sends tool results under the user's role."""
    return message.get("role") == "user" and not any(part.get("type") == "tool_result" for part in _parts(message))


def question_in(message: Message) -> str:
    """A user's message without the context that an application put around it."""
    text = text_of(message)
    if closings := list(_CLOSING_TAG.finditer(text)):
        text = _OPENING_TAG.split(text, maxsplit=1)[0] + text[closings[-1].end() :]
    elif not _is_filled_template(text):
        return text
    return _QUESTION_LABEL.split(text)[-1].strip()


def text_of(message: Message) -> str:
    """Without images, tool calls or tool results."""
    content = message.get("content")
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in _parts(message) if isinstance(part.get("text"), str))


def _as_mappings(messages: Sequence[object]) -> list[Message]:
    if not isinstance(messages, list | tuple):
        raise InvalidArgumentError(f"question: must be text or a list of messages, not {type(messages).__name__}")
    return list(map(_as_mapping, messages))


def _as_mapping(message: object) -> Message:
    """Applications also pass an SDK's message objects, and LangChain's (role, content) pairs."""
    if isinstance(message, Mapping):
        return message
    if isinstance(message, tuple) and len(message) == 2:
        role, content = message
    elif hasattr(message, "content"):
        role, content = getattr(message, "role", None) or getattr(message, "type", ""), message.content
    elif hasattr(message, "__dict__"):
        return vars(message)
    else:
        raise InvalidArgumentError(f"question: a list must hold messages, not {type(message).__name__}")
    return {"role": _LANGCHAIN_ROLES.get(role, role), "content": content}


def _parts(message: Message) -> list[Message]:
    content = message.get("content")
    return [part for part in content if isinstance(part, Mapping)] if isinstance(content, list | tuple) else []


def _supplies_context(message: Message) -> bool:
    if message.get("role") == "assistant":
        return False
    text = text_of(message)
    if any(_results(message)) or _CLOSING_TAG.search(text):
        return True
    if message.get("role") == "user":
        return _is_filled_template(text)
    return bool(_CONTEXT_LABEL.search(text) or _CONTEXT_LEAD_IN.search(text))


def _is_filled_template(text: str) -> bool:
    """Whether a user's message holds passages to answer from.

    People also type "Context: I am a nurse". Beside that, a right answer would look invented, so a label is not enough.
    """
    is_long, labels_question = len(text) >= _PASSAGE_CHARACTERS, bool(_QUESTION_LABEL.search(text))
    if _CONTEXT_LEAD_IN.search(text):
        return is_long or labels_question
    return is_long and labels_question and bool(_CONTEXT_LABEL.search(text))


def _supplied_texts(message: Message) -> Iterator[str]:
    yield from filter(None, _results(message))
    if message.get("role") in ("system", "developer", "user") and (text := text_of(message)):
        yield text


def _results(message: Message) -> Iterator[str]:
    if message.get("role") in _TOOL_ROLES:
        yield _unescaped(text_of(message))
    for part in (message, *_parts(message)):
        if part.get("type") in _RESULT_TYPES:
            source = part.get("source")
            if isinstance(source, Mapping) and source.get("type") == "text":
                yield text_of({"content": source.get("data")})
            else:
                yield _unescaped(text_of({"content": part.get("content") or part.get("output")}))


def _unescaped(result: str) -> str:
    """Tools return JSON, whose escapes would hide every word that is not ASCII and the first word of each line."""
    if "\\" in result:
        with suppress(ValueError, RecursionError):
            return json.dumps(json.loads(result), ensure_ascii=False).replace("\\n", "\n")
    return result
