"""Reads and copies chunks, whether they are dicts, pydantic models or plain objects."""

import copy
from collections.abc import Mapping
from typing import Any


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


def changed(item: Any, changes: dict[str, Any]) -> Any:
    if isinstance(item, dict):
        return item | changes
    if hasattr(item, "model_copy"):
        return item.model_copy(update=changes)
    duplicate = copy.copy(item)
    vars(duplicate).update(changes)
    return duplicate


def blanks(item: Any, keep: frozenset[str]) -> dict[str, Any]:
    """The changes that would unset every field but those to keep."""
    return {name: None for name, value in fields_of(item).items() if value is not None and name not in keep}
