"""Tells a file's format from the keys of its first record."""

from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

from legato.errors import InvalidArgumentError
from legato_lab.parsers import aiperf, bench_serve, guidellm, ollama, traces
from legato_lab.parsers.streams import Run, Source, Stream
from legato_lab.tables.json_lines import json_texts, keys_of, not_utf8

_KNOWN = "give Legato traces, or the JSON output of vLLM, SGLang, AIPerf, GuideLLM or Ollama"
_PARSERS = (
    ({"arrivals_s"}, traces.read),
    ({"chunks"}, traces.read),
    ({"ttfts"}, bench_serve.read),
    ({"completed", "request_throughput"}, bench_serve.read),
    ({"metadata", "metrics"}, aiperf.read),
    ({"benchmarks"}, guidellm.read),
    ({"created_at", "done"}, ollama.read),
    ({"id", "error"}, traces.read),
    ({"id", "failed"}, traces.read),
    ({"metadata", "error"}, aiperf.read),
    ({"error"}, ollama.read),
)


def read_runs(path: Path, on_bytes: Callable[[int], object] | None = None) -> Iterator[Run]:
    """The runs in a file: one, but for GuideLLM's sweeps and SGLang's logs. `on_bytes` hears of each part used."""
    texts = json_texts(path)
    first = next(texts, None)
    if first is None:
        raise InvalidArgumentError(f"{path}: is empty; check that the recording or the load test finished")
    if b"\0" in first[1][:100]:
        raise not_utf8(path)
    if not first[1].startswith(b"{"):
        raise InvalidArgumentError(f"{path}: line {first[0]}: is not a JSON object; {_KNOWN}")
    keys = keys_of(path, *first)
    for needed, read in _PARSERS:
        if needed <= keys:
            return read(Source(path, chain([first], texts), on_bytes or (lambda _: None)))
    if "request_throughput" in keys:
        raise InvalidArgumentError(f"{path}: holds only averages; from AIPerf, give profile_export.jsonl")
    raise InvalidArgumentError(f"{path}: is not in a format that Legato knows; {_KNOWN}")


def read_streams(path: Path) -> Iterator[Stream]:
    """The streams of all the runs in a file, failed ones included."""
    return chain.from_iterable(run.streams for run in read_runs(path))
