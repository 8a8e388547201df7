"""Takes reasoning out of the places where providers repeat it: summaries, snapshots, final messages and logprobs.

The chunk that went in is never changed, as the provider's package may still be building its final message from it.
"""

import re
from collections.abc import Mapping
from typing import Any

from legato.reading.fields import changed, fields_of, text_in

# Only these are searched. A tool's input or a parsed answer may have a `reasoning` field of its own, which must stay.
_CONTAINERS = (
    *("choices", "delta", "message", "chunk", "reasoning_details", "thinking_blocks", "provider_specific_fields"),
    *("content", "content_block", "response", "output", "item", "part", "summary"),
)
_REASONING = ("reasoning_content", "reasoning", "thinking")
_REASONING_BY_TYPE = {
    "thinking": "snapshot",
    "reasoning_text": "text",
    "summary_text": "text",
    "response.reasoning_text.done": "text",
    "response.reasoning_summary_text.done": "text",
    # OpenRouter's `reasoning_details`.
    "reasoning.text": "text",
    "reasoning.summary": "summary",
}
# The streaming helpers of openai and anthropic follow each delta with an event that has the same text in this field.
_ECHO_BY_TYPE = {"content.delta": "delta", "text": "text"}
_TEXT_SO_FAR = ("text", "content", "snapshot")
_TAGGED = re.compile(r"\s*<think>.*?(</think>[\r\n]*|\Z)", re.DOTALL)


class Hider:
    def __init__(self) -> None:
        self._reasoned = False
        self._echo = ("", "")

    def note(self, text: str, shown: str, hid: bool) -> None:
        """Of the latest delta's `text`, only `shown` was let through."""
        self._echo = text, shown
        self._reasoned |= hid

    def hide(self, item: Any, *, delta: bool = False, live: bool = False) -> Any:
        """A copy without reasoning, or `item` if it has none. What is `live` may yet gain some, so is copied."""
        if isinstance(item, list):
            items = [self.hide(each, live=live) for each in item]
            return items if live or any(new is not old for new, old in zip(items, item, strict=True)) else item
        fields = fields_of(item)
        if not fields:
            return item
        changes = self._own_changes(fields, delta)
        for name in _CONTAINERS:
            inner = None if name in changes else fields.get(name)
            if inner is not None and (hidden := self.hide(inner, delta=name == "delta", live=live)) is not inner:
                changes[name] = hidden
        if fields.get("type") == "chunk" and "snapshot" in fields:
            changes["snapshot"] = self.hide(fields["snapshot"], live=True)
        return changed(item, changes) if changes or live else item

    def _own_changes(self, fields: Mapping[str, Any], delta: bool) -> dict[str, Any]:
        kind = text_in(fields, "type")
        names = (*_REASONING, _REASONING_BY_TYPE.get(kind, ""))
        changes: dict[str, Any] = {name: "" for name in names if text_in(fields, name)}
        # A delta may start anywhere in the text, so only the intake can tell whether its tag opens anything.
        for name in () if delta else _TEXT_SO_FAR:
            if name not in changes and (tagged := _TAGGED.match(text_in(fields, name))):
                changes[name] = fields[name][tagged.end() :]
        text, shown = self._echo
        if (echo := _ECHO_BY_TYPE.get(kind)) and "snapshot" in fields and fields.get(echo) == text:
            changes[echo] = shown
        if self._reasoned:
            if logprobs := fields.get("logprobs"):
                changes["logprobs"] = [] if isinstance(logprobs, list) else None
            if kind.startswith("logprobs.content."):
                changes |= {name: [] for name in ("content", "snapshot") if name in fields}
        return changes
