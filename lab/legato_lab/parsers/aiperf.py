"""AIPerf's profile_export.jsonl: a request a line, with no text."""

from collections.abc import Iterator
from typing import Any

import msgspec

from legato.errors import InvalidArgumentError
from legato_lab.parsers.streams import NO_OUTPUT, Run, Source, Stream, failed_stream, stand_in, timed_stream

_SECONDS_IN = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "sec": 1.0}


class _Figure(msgspec.Struct):
    value: float
    unit: str = "ms"


class _Figures(msgspec.Struct):
    value: list[float]
    unit: str = "ms"


class _Metrics(msgspec.Struct):
    time_to_first_token: _Figure | None = None
    ttft: _Figure | None = None
    inter_chunk_latency: _Figures | None = None
    inter_token_latency: _Figure | None = None
    output_sequence_length: _Figure | None = None
    usage_completion_tokens: _Figure | None = None
    request_latency: _Figure | None = None


class _Metadata(msgspec.Struct):
    x_request_id: str | None = None
    benchmark_phase: str | None = None
    credit_phase: str | None = None
    was_cancelled: bool | None = None


class _Record(msgspec.Struct):
    metadata: _Metadata
    metrics: _Metrics | None = None
    error: dict[str, Any] | str | None = None


def read(source: Source) -> Iterator[Run]:
    run = Run(source.path.stem, "AIPerf", iter(()))
    run.streams = _streams(source, run)
    yield run


def _streams(source: Source, run: Run) -> Iterator[Stream]:
    warm_ups = 0
    for number, (where, record) in enumerate(source.records(_Record), 1):
        about, error = record.metadata, record.error
        id = about.x_request_id or str(number)
        if (about.benchmark_phase or about.credit_phase or "").lower() == "warmup":
            warm_ups += 1
        elif error or about.was_cancelled:
            cause = error.get("type") or error.get("message") or error if isinstance(error, dict) else error
            yield failed_stream(id, where, cause or "cancelled")
        else:
            yield _stream(id, where, record.metrics or _Metrics(), run)
    if warm_ups:
        run.notes.append(f"warm-up requests left out: {warm_ups:,}")


def _stream(id: str, where: str, metrics: _Metrics, run: Run) -> Stream:
    # Without --streaming there is no first token: the whole answer shows at the end.
    first = metrics.time_to_first_token or metrics.ttft or metrics.request_latency
    gaps, mean_gap, length = metrics.inter_chunk_latency, metrics.inter_token_latency, metrics.output_sequence_length
    # Where the text's length is missing or 0, the server's count or the chunks give the size.
    counts = [figure.value for figure in (length, metrics.usage_completion_tokens) if figure]
    tokens = next(filter(None, counts), len(gaps.value) + 1 if gaps and gaps.value else 0)
    if first is None or not first.value or not tokens:
        return failed_stream(id, where, NO_OUTPUT)
    text = stand_in(where, tokens)
    gaps_s = []
    if gaps:
        scale = _seconds_in(where, gaps.unit)
        gaps_s = [gap * scale for gap in gaps.value]
    elif mean_gap and mean_gap.value:
        run.hides_stalls = True
        gaps_s = [mean_gap.value * _seconds_in(where, mean_gap.unit)] * (int(tokens) - 1)
    return timed_stream(id, where, first.value * _seconds_in(where, first.unit), gaps_s, text)


def _seconds_in(where: str, unit: str) -> float:
    if unit not in _SECONDS_IN:
        raise InvalidArgumentError(f"{where}: unit: {unit[:20]!r} must be one of {', '.join(_SECONDS_IN)}")
    return _SECONDS_IN[unit]
