"""What all values share."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum
from types import NoneType, UnionType
from typing import Annotated, Any, get_args, get_origin

import msgspec

from legato.errors import InvalidArgumentError
from legato.values import ranges

# Takes a field's name and its value.
_Check = Callable[[str, Any], None]
Id = Annotated[str, ranges.check_id]
RequiredId = Annotated[str, lambda field, value: ranges.check_id(field, value, required=True)]
_PLAIN_CHECKS: dict[object, _Check] = {
    bool: ranges.check_flag,
    str: ranges.check_text,
    Sequence: ranges.check_list,
    Mapping: ranges.check_mapping,
}


class Value(msgspec.Struct, frozen=True, omit_defaults=True, repr_omit_defaults=True):
    """An immutable record. Its fields are named, and documented, as in the protos."""


class Checked(Value, frozen=True):
    """A value that callers make. Before its own `__post_init__`, each field is checked against its annotation.

    An annotation may name a plain type, an enum or another value, or be `Annotated` with a range or a check.
    Any other, such as a union of two types, is left to `__post_init__`.
    """

    def __init_subclass__(cls) -> None:
        rules = [(name, *rule) for name, hint in inspect.get_annotations(cls).items() if (rule := _rule_for(hint))]
        check_inherited = getattr(super(cls, cls), "__post_init__", None)
        check_the_rest = vars(cls).get("__post_init__")

        def check_fields(self: Checked) -> None:
            if check_inherited:
                check_inherited(self)
            for name, check, optional in rules:
                if (value := getattr(self, name)) is not None:
                    check(name, value)
                elif not optional:
                    # Most checks refuse None themselves, and say what they would take.
                    check(name, None)
                    raise InvalidArgumentError(f"{name}: is required")
            if check_the_rest:
                check_the_rest(self)

        cls.__post_init__ = check_fields  # type: ignore[attr-defined]


def _rule_for(hint: Any) -> tuple[_Check, bool] | None:
    """A field's check, and whether it may be None."""
    kind, *notes = get_args(hint) if get_origin(hint) is Annotated else (hint,)
    kind, *others = get_args(kind) if isinstance(kind, UnionType) else (kind,)
    optional = NoneType in others
    if notes:
        return notes[0].check if isinstance(notes[0], ranges.Range) else notes[0], optional
    if set(others) - {NoneType}:
        return None
    if check := _PLAIN_CHECKS.get(get_origin(kind) or kind):
        return check, optional
    if isinstance(kind, type) and issubclass(kind, StrEnum):
        return lambda field, value: ranges.check_choice(field, value or "", kind), optional
    if isinstance(kind, type) and issubclass(kind, Value):
        return lambda field, value: ranges.check_type(field, value, kind), optional
    return None


class Request(Checked, frozen=True, kw_only=True):
    """The arguments of a call."""

    # Replaces the client's timeout for this call. It is no field of the message.
    timeout_s: Annotated[float | None, ranges.TIMEOUT_S] = None
