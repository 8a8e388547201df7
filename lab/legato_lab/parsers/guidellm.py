"""GuideLLM's benchmarks.json: a run for each rate, with only the mean gap of each request."""

import math
from collections.abc import Iterator

import msgspec

from legato.errors import InvalidArgumentError
from legato.text.tokens import tokens_in
from legato_lab.parsers.streams import NO_OUTPUT, Run, Source, Stream, failed_stream, stand_in, timed_stream


class _Info(msgspec.Struct):
    error: str | None = None


class _Request(msgspec.Struct):
    request_id: str | None = None
    output: str | None = None
    output_tokens: int | None = None
    time_to_first_token_ms: float | None = None
    # Not time_per_output_token_ms, which includes the first wait in some versions.
    inter_token_latency_ms: float | None = None
    request_latency: float | None = None
    error: str | None = None
    info: _Info | None = None


class _Requests(msgspec.Struct):
    successful: list[_Request] | None = None
    errored: list[_Request] | None = None
    incomplete: list[_Request] | None = None


class _Strategy(msgspec.Struct):
    type_: str = ""
    rate: float | None = None
    streams: int | None = None


class _Config(msgspec.Struct):
    strategy: _Strategy | None = None


class _Totals(msgspec.Struct):
    total: int = 0


class _Metrics(msgspec.Struct):
    request_totals: _Totals | None = None


class _Benchmark(msgspec.Struct):
    requests: _Requests | None = None
    # Newer versions, then older.
    config: _Config | None = None
    metrics: _Metrics | None = None
    args: _Config | None = None
    request_totals: _Totals | None = None


class _Report(msgspec.Struct):
    benchmarks: list[_Benchmark]


def read(source: Source) -> Iterator[Run]:
    for where, report in source.records(_Report):
        if not report.benchmarks:
            raise InvalidArgumentError(f"{where}: this GuideLLM report holds no benchmarks; run it again")
        for number, benchmark in enumerate(source.reporting(report.benchmarks, len(report.benchmarks)), 1):
            name = source.path.stem + (f" #{number} {_load(benchmark)}".rstrip() if len(report.benchmarks) > 1 else "")
            requests = benchmark.requests or _Requests()
            streams = _streams(f"{where}: benchmark {number}", requests)
            yield Run(name, "GuideLLM", streams, hides_stalls=True, notes=_notes(benchmark, requests))


def _load(benchmark: _Benchmark) -> str:
    strategy = (benchmark.config or benchmark.args or _Config()).strategy or _Strategy()
    if strategy.rate:
        return f"{strategy.type_} {strategy.rate:.3g}/s"
    return f"{strategy.type_} {strategy.streams or ''}"


def _notes(benchmark: _Benchmark, requests: _Requests) -> list[str]:
    notes = []
    kept = sum(len(group or ()) for group in msgspec.structs.astuple(requests))
    totals = benchmark.request_totals or (benchmark.metrics or _Metrics()).request_totals
    if totals and totals.total > kept:
        notes.append(f"the file keeps {kept:,} of the run's {totals.total:,} requests, and only those are counted")
    if requests.incomplete:
        notes.append(f"failures that were only cut short by the end of the test: {len(requests.incomplete):,}")
    return notes


def _streams(run_where: str, requests: _Requests) -> Iterator[Stream]:
    groups = msgspec.structs.asdict(requests)
    for number, (status, request) in enumerate(((s, r) for s, group in groups.items() for r in group or ()), 1):
        id, where = request.request_id or str(number), f"{run_where}: request {number}"
        first_s = (request.time_to_first_token_ms or 0) / 1000 or request.request_latency
        error = request.error or (request.info or _Info()).error
        # A server that reports no usage leaves the count of tokens out.
        tokens = request.output_tokens or math.ceil(tokens_in((request.output or "").strip()))
        if status == "incomplete":
            yield failed_stream(id, where, status)
        elif status == "errored" or error:
            yield failed_stream(id, where, error or status)
        elif not first_s or not tokens:
            yield failed_stream(id, where, NO_OUTPUT)
        else:
            # The saved text may leave out the reasoning, so the count of tokens gives the size.
            text = stand_in(where, tokens)
            gaps_s = [(request.inter_token_latency_ms or 0) / 1000] * (tokens - 1)
            yield timed_stream(id, where, first_s, gaps_s, text)
