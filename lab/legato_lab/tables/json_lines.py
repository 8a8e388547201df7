"""Reads JSON records from a file, whether it holds one a line, or is laid out over many lines."""

import codecs
import json
import re
from collections.abc import Callable, Iterator, KeysView
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import msgspec

from legato.errors import InvalidArgumentError

T = TypeVar("T")
_SPACE = re.compile(r"\s*")


@contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    """Also names the file if its text is found not to be UTF-8 while it is open."""
    if path.is_dir():
        raise InvalidArgumentError(f"{path}: is a folder; name the files in it")
    if not path.exists():
        raise InvalidArgumentError(f"{path}: there is no such file")
    try:
        with path.open("rb", buffering=1 << 20) as file:
            yield file
    except UnicodeDecodeError:
        raise not_utf8(path) from None


def not_utf8(path: Path) -> InvalidArgumentError:
    return InvalidArgumentError(f"{path}: is not UTF-8 text; unpack it, or save it again as UTF-8")


def read_text(path: Path) -> str:
    with open_bytes(path) as file:
        return file.read().decode("utf-8-sig")


def json_texts(path: Path, on_bytes: Callable[[int], object] | None = None) -> Iterator[tuple[int, bytes]]:
    """Each record's line number and text, in one pass, so a pipe will do. One record a line takes constant memory."""
    with open_bytes(path) as file:
        started = False
        for number, line in enumerate(file, 1):
            if on_bytes:
                on_bytes(len(line))
            line = line.removeprefix(codecs.BOM_UTF8).strip()
            if not line:
                continue
            if not started and not _is_one_record(line):
                rest = line + b"\n" + file.read()
                yield from _multiline_records(path, number, rest.replace(b"\r\n", b"\n").replace(b"\r", b"\n"))
                return
            started = True
            yield number, line


def decode(path: Path, line: int, text: bytes, decoder: msgspec.json.Decoder[T]) -> T:
    """One record, as the decoder's type, or an error that names the line."""
    try:
        try:
            return decoder.decode(text)
        except msgspec.ValidationError:
            raise
        except msgspec.DecodeError:
            # Python's own json module, which most of these tools use, writes NaN and Infinity.
            record: T = msgspec.convert(json.loads(text.decode()), decoder.type, strict=False)
            return record
    except UnicodeError:
        raise not_utf8(path) from None
    except (msgspec.ValidationError, RecursionError) as error:
        raise InvalidArgumentError(f"{path}: line {line}: {error}") from None
    except json.JSONDecodeError as error:
        raise _not_json(path, line, error) from None


ANY_OBJECT = msgspec.json.Decoder(dict[str, Any])
_UNREAD_VALUES = msgspec.json.Decoder(dict[str, msgspec.Raw])


def keys_of(path: Path, line: int, text: bytes) -> KeysView[str]:
    """An object's keys. Its values, which may be a whole load test, are skipped if they are strict JSON."""
    try:
        return _UNREAD_VALUES.decode(text).keys()
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return decode(path, line, text, ANY_OBJECT).keys()


def _is_one_record(line: bytes) -> bool:
    """False if the line starts an array or a record of several lines. A carriage return also ends a line."""
    return (line.endswith(b"}") and b"\r" not in line) if line.startswith(b"{") else not line.startswith(b"[")


def _multiline_records(path: Path, line: int, data: bytes) -> Iterator[tuple[int, bytes]]:
    """Records that span lines, as jq writes them, or the items of one array."""
    text = data.decode().rstrip()
    first_line, start, decoder = line, 0, json.JSONDecoder()
    while start < len(text):
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise _not_json(path, first_line, error) from None
        except RecursionError:
            raise InvalidArgumentError(f"{path}: line {line}: is nested too deeply") from None
        if isinstance(value, list):
            yield from ((line, json.dumps(item).encode()) for item in value)
        else:
            yield line, text[start:end].encode()
        space = _SPACE.match(text, end)
        assert space is not None
        line, start = line + text.count("\n", start, space.end()), space.end()


def _not_json(path: Path, first_line: int, error: json.JSONDecodeError) -> InvalidArgumentError:
    where = f"{path}: line {first_line + error.lineno - 1}"
    rest = error.doc[error.pos :]
    # What is left of a cut number or word is short, and closes nothing.
    if error.doc.startswith(("{", "[")) and ("Unterminated" in error.msg or (len(rest) < 9 and "}" not in rest)):
        return InvalidArgumentError(f"{where}: the JSON is cut off; copy the file again, or delete the partial record")
    return InvalidArgumentError(f"{where}: is not JSON ({error.msg}, column {error.colno}); fix or delete the line")
