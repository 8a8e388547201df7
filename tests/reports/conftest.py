import json
from typing import NamedTuple

import pytest

from legato_cli.main import main


class Result(NamedTuple):
    status: int
    out: str
    err: str

    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    def lines(self):
        assert self.status == 0, self.err
        return [json.loads(line) for line in self.out.splitlines()]

    def refusal(self):
        """The one line that bad input gets."""
        assert self.status == 2
        assert len(self.err.splitlines()) == 1, self.err
        return self.err


@pytest.fixture
def legato(capsys):
    def run(*words):
        return Result(main([str(word) for word in words]), *capsys.readouterr())

    return run


@pytest.fixture
def write(tmp_path):
    """Writes text, bytes, or a list of records as JSON lines."""

    def write_file(content, name="run.jsonl"):
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture
def trace():
    def make(id="s", first_s=0.5, gap_s=0.03, stall_s=0.0, words=60, **others):
        """A stall, if any, comes after every twentieth word."""
        arrivals_s = [first_s + i * gap_s + i // 20 * stall_s for i in range(words)]
        chunks = [" end." if i % 7 == 6 else " one" for i in range(words)]
        return {"id": id, "arrivals_s": arrivals_s, "chunks": chunks, **others}

    return make
