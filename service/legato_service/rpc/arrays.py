"""Puts numpy arrays into protobuf messages."""

import numpy as np
from google.protobuf.message import Message
from google.protobuf.wrappers_pb2 import BytesValue
from numpy.typing import ArrayLike

_LENGTH_DELIMITED = 2


def extend_doubles(message: Message, field: str, numbers: ArrayLike) -> None:
    """For a repeated double numbered under 16. protobuf's `extend` makes a Python float of each number.

    On the wire the field is a tag, a length and the numbers' bytes, just as a BytesValue is.
    """
    if packed := BytesValue(value=np.asarray(numbers, "<f8").tobytes()).SerializeToString():
        tag = message.DESCRIPTOR.fields_by_name[field].number << 3 | _LENGTH_DELIMITED
        message.MergeFromString(bytes([tag]) + packed[1:])
