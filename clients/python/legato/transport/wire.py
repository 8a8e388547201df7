"""Protobuf messages to values and back.

A value's fields carry the names of its message's, so both directions are worked out once per pair of types, from the
descriptor and the annotations. An unspecified enum is None, and an absent field takes the value's default.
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

V = TypeVar("V", bound=Value)
M = TypeVar("M", bound=Message)
_Convert = Callable[[Any], Any]
_MAX_REQUEST_ITEMS = max(ranges.MAX_PAUSES, ranges.MAX_BATCH_ROWS)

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
    return kind(**_encoder(kind.DESCRIPTOR, type(value))(value))


@cache
def decoder(descriptor: Descriptor, kind: type[Value], numbers: _Convert = as_list, tolerant: bool = False) -> _Convert:
    """`decode` for one pair of types. `numbers` converts the message's own repeated doubles, as to arrays."""
    fields = structs.fields(kind)
    converters = {
        descriptor.fields_by_name[f.name]: (
            f.name,
            _converter(descriptor.fields_by_name[f.name], f.type, numbers, tolerant),
        )
        for f in fields
    }
    blank = {f.name: _absent(descriptor.fields_by_name[f.name], f.type) for f in fields if f.required}

    def read(message: Message) -> Value:
        arguments = blank.copy()
        for field, content in message.ListFields():
            name, convert = converters[field]
            try:
                arguments[name] = content if convert is None else convert(content)
            except InvalidArgumentError as error:
                raise InvalidArgumentError(f"{name}{'' if str(error)[0] in '[:' else '.'}{error}") from None
        return kind(**arguments)

    return read


def _absent(field: FieldDescriptor, annotation: Any) -> Any:
    """What proto3 means by leaving out a field that the value requires."""
    if _is_map(field):
        return {}
    if _is_list(annotation):
        return ()
    return None if field.message_type or field.enum_type else field.default_value


def _converter(field: FieldDescriptor, annotation: Any, numbers: _Convert, tolerant: bool) -> _Convert | None:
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
            raise InvalidArgumentError(f"[{len(values)}]{'' if str(error)[0] == ':' else '.'}{error}") from None
        return values

    return read_each


class _Members(dict[int, StrEnum | None]):
    """An enum's members by their numbers on the wire."""

    def __init__(self, descriptor: EnumDescriptor, kind: type[StrEnum]) -> None:
        prefix = descriptor.values_by_number[0].name.removesuffix("UNSPECIFIED")
        super().__init__({0: None, **{descriptor.values_by_name[prefix + m.name].number: m for m in kind}})

    def __missing__(self, number: int) -> StrEnum:
        raise InvalidArgumentError(f": {number} is outside 0 to {max(self)}")


@cache
def _encoder(descriptor: Descriptor, kind: type[Value]) -> _Convert:
    candidates = [(f.name, _writer(descriptor.fields_by_name[f.name], f.type)) for f in structs.fields(kind)]
    writers = [(name, convert) for name, convert in candidates if convert is not None]

    def write(value: Value) -> dict[str, Any]:
        # A message's constructor takes nested dicts, and skips None.
        fields = structs.asdict(value)
        for name, convert in writers:
            if fields[name] is not None:
                fields[name] = convert(fields[name])
        return fields

    return write


def _writer(field: FieldDescriptor, annotation: Any) -> _Convert | None:
    write: _Convert
    if field.message_type and not _is_map(field):
        write = _encoder(field.message_type, _innermost(annotation))
    elif field.enum_type:
        write = {member: number for number, member in _Members(field.enum_type, _innermost(annotation)).items()}.get
    else:
        return None
    return (lambda items: list(map(write, items))) if _is_list(annotation) else write


def _is_map(field: FieldDescriptor) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


def _is_list(annotation: Any) -> bool:
    return typing.get_origin(annotation) is typing.get_origin(typing.Sequence[Any])


def _innermost(annotation: Any) -> Any:
    """X, out of `X | None` or `Sequence[X]`."""
    arguments = typing.get_args(annotation)
    return _innermost(arguments[0]) if arguments else annotation
