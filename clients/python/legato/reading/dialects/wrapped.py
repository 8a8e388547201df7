"""Events that wrap a chunk of another dialect."""

from abc import ABC, abstractmethod
from typing import Any

from msgspec import structs

from legato.pacing.events import Text
from legato.reading.base import Adapter, Reading
from legato.reading.fields import Path, replaced, value_at


class Wrapped(ABC):
    inner: Adapter

    @abstractmethod
    def path_in(self, event: Any) -> Path | None:
        """Where the wrapped chunk is, if there is one."""

    def read(self, chunk: Any) -> Reading | None:
        path = self.path_in(chunk)
        if path is None:
            return None
        reading = self.inner.read(value_at(chunk, path))
        if reading and reading.split:
            return structs.replace(reading, split=[replaced(chunk, path, single) for single in reading.split])
        return reading

    def rebuild(self, chunk: Any, part: Text) -> Any:
        path = self.path_in(chunk) or ()
        return replaced(chunk, path, self.inner.rebuild(value_at(chunk, path), part))
