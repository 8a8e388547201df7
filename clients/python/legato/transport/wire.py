"""Protobuf messages to values and back.

A value's fields carry the names of its message's. From the descriptor and the annotations, a function is generated for
each pair of types and each direction, as dataclasses generates `__init__`: a loop over the fields costs twice as much.
An unspecified enum is None, and an absent field takes the value's default.
"""

import operator
import typing
from collections.abc import Callable
from enum import StrEnum
from functools import cache
from typing import Any, TypeVar

from google.protobuf.descriptor import Descriptor, EnumDescriptor, FieldDescriptor
from google.protobuf.message import Message
from msgspec import structs

from legato.errors import InvalidArgumentError
from legato.values import Value, ranges
from legato.values.base import Request

V = TypeVar("V", bound=Value)
M = TypeVar("M", bound=Message)
_Convert = Callable[[Any], Any]
_MAX_REQUEST_ITEMS = max(ranges.MAX_PAUSES, ranges.MAX_BATCH_ROWS)

# Only names from Legato's own protos are filled in. The templates' names start with _, as no field's does.
_DECODER = """
def convert(_message):
    try:
        pass{statements}
    except InvalidArgumentError as error:
        raise _within(_field, error) from None
    return _kind({arguments})
"""
_ENCODER = """
def convert(_value, _message):
    _message.SetInParent(){statements}
"""

as_list: _Convert = operator.itemgetter(slice(None))


def decode(message: Message, kind: type[V]) -> V:
    """Reads a request. Raises InvalidArgumentError, with the path of the field, if it is out of range."""
    value: V = decoder(message.DESCRIPTOR, kind)(message)
    return value


def decode_response(message: Message, kind: type[V]) -> V:
    """A newer service may send enum values that this client does not know. They read as None, or leave a list."""
    value: V = decoder(message.DESCRIPTOR, kind, tolerant=True)(message)
    return value


def encode(value: Value, kind: type[M]) -> M:
    message = kind()
    _encoder(kind.DESCRIPTOR, type(value))(value, message)
    return message


@cache
def decoder(descriptor: Descriptor, kind: type[Value], numbers: _Convert = as_list, tolerant: bool = False) -> _Convert:
    """`decode` for one pair of types. `numbers` converts the message's own repeated doubles, as to arrays."""
    scope: dict[str, Any] = {"_kind": kind, "InvalidArgumentError": InvalidArgumentError, "_within": _within}
    statements = ""
    for member in _fields_on_wire(kind):
        name, field = member.name, descriptor.fields_by_name[member.name]
        scope[f"_default_{name}"] = _absent(field, member.type) if member.required else member.default
        scope[f"_read_{name}"] = read = _reader(field, member.type, numbers, tolerant)
        if _is_map(field):
            # A map is always copied, since values must not share a mutable default.
            content, is_present = f"_message.{name}", "True"
        elif field.has_presence:
            content, is_present = f"_message.{name}", f"_message.HasField({name!r})"
        else:
            content, is_present = name, f"({name} := _message.{name})"
        if read:
            statements += f"\n        _field = {name!r}"
            content = f"_read_{name}({content})"
        statements += f"\n        {name} = {content} if {is_present} else _default_{name}"
    arguments = ", ".join(f"{member.name}={member.name}" for member in _fields_on_wire(kind))
    return _define(_DECODER.format(statements=statements, arguments=arguments), scope, f"decode {kind.__name__}")


@cache
def _encoder(descriptor: Descriptor, kind: type[Value]) -> Callable[..., None]:
    """A function that fills an empty message from a value."""
    scope: dict[str, Any] = {}
    statements = ""
    for member in _fields_on_wire(kind):
        name, field, is_list = member.name, descriptor.fields_by_name[member.name], _is_list(member.type)
        content, target = name, f"_message.{name}"
        if field.enum_type:
            members = _Members(field.enum_type, _innermost(member.type))
            scope[f"_number_{name}"] = {choice: number for number, choice in members.items()}.get
            content = f"map(_number_{name}, {name})" if is_list else f"_number_{name}({name})"
        if _is_map(field):
            write = f"{target}.update({name})"
        elif field.message_type:
            scope[f"_write_{name}"] = _encoder(field.message_type, _innermost(member.type))
            write = (
                f"for _item in {name}: _write_{name}(_item, {target}.add())"
                if is_list
                else f"_write_{name}({name}, {target})"
            )
        else:
            write = f"{target}.extend({content})" if is_list else f"{target} = {content}"
        is_set = "len({})" if is_list else "{} is not None" if field.has_presence else "{}"
        statements += f"\n    if {is_set.format(f'({name} := _value.{name})')}:\n        {write}"
    return _define(_ENCODER.format(statements=statements), scope, f"encode {kind.__name__}")


def _fields_on_wire(kind: type[Value]) -> list[structs.FieldInfo]:
    return [member for member in structs.fields(kind) if member.name not in Request.__struct_fields__]


def _define(source: str, scope: dict[str, Any], title: str) -> Callable[..., Any]:
    exec(compile(source, f"<{title}>", "exec"), scope)
    function: Callable[..., Any] = scope["convert"]
    return function


def _within(path: str, error: InvalidArgumentError) -> InvalidArgumentError:
    return InvalidArgumentError(f"{path}{'' if str(error)[0] in '[:' else '.'}{error}")


def _absent(field: FieldDescriptor, annotation: Any) -> Any:
    """What proto3 means by leaving out a field that the value requires."""
    if _is_list(annotation):
        return ()
    return None if field.message_type or field.enum_type else field.default_value


def _reader(field: FieldDescriptor, annotation: Any, numbers: _Convert, tolerant: bool) -> _Convert | None:
    """None for a field that needs no conversion."""
    if _is_map(field):
        return dict
    read: _Convert | None = None
    if field.message_type:
        read = decoder(field.message_type, _innermost(annotation), tolerant=tolerant)
    elif field.enum_type:
        members = _Members(field.enum_type, _innermost(annotation))
        if tolerant and _is_list(annotation):
            return lambda items: [member for member in map(members.get, items) if member]
        read = members.get if tolerant else members.__getitem__
    if not _is_list(annotation):
        return read
    if read is None:
        return numbers if field.type == field.TYPE_DOUBLE else as_list
    return _read_each(read, is_request=not tolerant)


def _read_each(read: _Convert, is_request: bool) -> _Convert:
    def read_each(items: Any) -> list[Any]:
        if is_request:
            # Before any is converted: a message has room for millions, which would take gigabytes as objects.
            ranges.check_count("", items, _MAX_REQUEST_ITEMS)
        values: list[Any] = []
        try:
            # Iterating over a repeated field ends in an IndexError, which costs more than the slice.
            values += map(read, items[:])
        except InvalidArgumentError as error:
            raise _within(f"[{len(values)}]", error) from None
        return values

    return read_each


class _Members(dict[int, StrEnum | None]):
    """An enum's members by their numbers on the wire."""

    def __init__(self, descriptor: EnumDescriptor, kind: type[StrEnum]) -> None:
        prefix = descriptor.values_by_number[0].name.removesuffix("UNSPECIFIED")
        super().__init__({0: None, **{descriptor.values_by_name[prefix + m.name].number: m for m in kind}})

    def __missing__(self, number: int) -> StrEnum:
        raise InvalidArgumentError(f": {number} is outside 0 to {max(self)}")


def _is_map(field: FieldDescriptor) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


def _is_list(annotation: Any) -> bool:
    return typing.get_origin(annotation) is typing.get_origin(typing.Sequence[Any])


def _innermost(annotation: Any) -> Any:
    """X, out of `X | None` or `Sequence[X]`."""
    arguments = typing.get_args(annotation)
    return _innermost(arguments[0]) if arguments else annotation
