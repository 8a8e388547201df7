"""Typed blocks of content, as in Mistral's and LangChain's `content` lists and OpenRouter's `reasoning_details`."""

from typing import Any

from legato.pacing.events import Text
from legato.reading.fields import Path, fields_of, replaced, text_in, value_at
from legato.reading.hiding import Hider, allow, each

# The fields that may hold each type's reasoning: as a string, or in further blocks.
_REASONING_FIELDS = {
    "thinking": ("thinking",),
    "reasoning": ("reasoning", "summary", "content"),
    "reasoning_content": ("reasoning_content",),
    "reasoning.text": ("text",),
    "reasoning.summary": ("summary",),
}
# What tells an accumulator which block a piece belongs to.
_IDENTITY = frozenset({"type", "index"})

_MEDIA = ("reference", "image", "image_url", "file", "document_url", "audio")
_text_rule = allow("type index id annotations citations phase extras", text=Hider.delta)
_reasoning_rule = allow("type index id format signature encrypted_content", extras=allow("signature encrypted_content"))


@each
def content_rule(hider: Hider, block: Any) -> Any:
    kind = text_in(fields_of(block), "type")
    if isinstance(block, str):
        return hider.delta(block)
    if kind in _MEDIA or "tool" in kind or kind.endswith(("_call", "_json_delta")):
        return block
    return (_text_rule if kind == "text" else _reasoning_rule)(hider, block)


def read_block(block: Any) -> tuple[str, str]:
    """Its text and its reasoning."""
    paths, reasoning = _text_paths(block)
    text = "".join(value_at(block, path) for path in paths)
    return ("", text) if reasoning else (text, "")


def rebuild_blocks(blocks: list[Any], part: Text) -> list[Any]:
    """The first block of the part's kind gets its text. Blocks that hold no text go with the last part."""
    rebuilt, text = [], part.text
    for block in blocks:
        paths, reasoning = _text_paths(block)
        if paths and reasoning == part.reasoning:
            for path in paths[1:]:
                block = replaced(block, path, "")
            rebuilt.append(replaced(block, paths[0], text, None if part.last else _IDENTITY))
            text = ""
        elif part.last and not paths:
            rebuilt.append(block)
    return rebuilt


def _text_paths(block: Any) -> tuple[list[Path], bool]:
    """Where a block holds text, and whether that is reasoning."""
    if isinstance(block, str):
        return [()], False
    fields = fields_of(block)
    kind = text_in(fields, "type")
    if kind == "text":
        return [("text",)] if text_in(fields, "text") else [], False
    paths: list[Path] = []
    for name in _REASONING_FIELDS.get(kind, ()):
        inner = fields.get(name)
        if isinstance(inner, list):
            paths += [(name, at, "text") for at, item in enumerate(inner) if text_in(fields_of(item), "text")]
        elif text_in(fields, name):
            paths.append((name,))
        elif text_in(fields_of(inner), "text"):
            paths.append((name, "text"))
    return paths, True
