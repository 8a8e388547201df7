"""Reads and copies chunks, whether they are dicts, pydantic models or plain objects. No chunk is ever changed."""

import copy
from collections.abc import Collection, Mapping
from typing import Any

# Field names and list indexes, from a chunk down to one of its values.
Path = tuple[str | int, ...]


def fields_of(item: Any) -> Mapping[str, Any]:
    """Empty for anything that has no named fields."""
    if isinstance(item, dict):
        return item
    declared: dict[str, Any] = getattr(item, "__dict__", {})
    undeclared = getattr(item, "__pydantic_extra__", None)
    return declared | undeclared if undeclared else declared


def text_in(fields: Mapping[str, Any], name: str) -> str:
    value = fields.get(name)
    return value if isinstance(value, str) else ""


def list_in(fields: Mapping[str, Any], name: str) -> list[Any]:
    value = fields.get(name)
    return value if isinstance(value, list) else []


def changed(item: Any, changes: dict[str, Any]) -> Any:
    if isinstance(item, dict):
        return item | changes
    if hasattr(item, "model_copy"):
        return item.model_copy(update=changes)
    duplicate = copy.copy(item)
    vars(duplicate).update(changes)
    return duplicate


def blanks(item: Any, keep: Collection[str]) -> dict[str, Any]:
    """The changes that would unset every field but those to keep."""
    return {name: None for name, value in fields_of(item).items() if value and name not in keep}


def value_at(item: Any, path: Path) -> Any:
    for step in path:
        item = item[step] if isinstance(step, int) else fields_of(item)[step]
    return item


def replaced(item: Any, path: Path, value: Any, keep: Collection[str] | None = None) -> Any:
    """A copy with `value` at `path`. With `keep`, only fields of those names remain beside the path."""
    if not path:
        return value
    step, inner = path[0], replaced(value_at(item, path[:1]), path[1:], value, keep)
    if isinstance(step, int):
        return [inner] if keep is not None else type(item)([*item[:step], inner, *item[step + 1 :]])
    if keep is None:
        return changed(item, {step: inner})
    if isinstance(item, dict):
        return {name: old for name, old in item.items() if name in keep} | {step: inner}
    return changed(item, blanks(item, keep) | {step: inner})
