"""vLLM's and SGLang's serving benchmarks: a run is one object of parallel lists, and SGLang appends one a line."""

from collections.abc import Iterator

import msgspec

from legato.errors import InvalidArgumentError
from legato.text.tokens import tokens_in
from legato.values import ranges
from legato_lab.parsers.streams import NO_OUTPUT, Run, Source, Stream, failed_stream, stand_in, timed_stream

# These backends give each token of a chunk an equal share of the chunk's gap.
_SPREADS_GAPS = ("sglang", "sglang-native")


class _Result(msgspec.Struct):
    backend: str | None = None
    ttfts: list[float | None] | None = None
    # Tuples, which the garbage collector need not walk.
    itls: list[tuple[float, ...] | None] | None = None
    output_lens: list[int | None] = []
    generated_texts: list[str | None] = []
    errors: list[str | None] = []
    # Only SGLang writes this.
    total_output_tokens_retokenized: int | None = None


def read(source: Source) -> Iterator[Run]:
    for number, (where, result) in enumerate(source.records(_Result), 1):
        spread = result.backend in _SPREADS_GAPS
        sglang = spread or result.total_output_tokens_retokenized is not None
        if result.ttfts is None or result.itls is None:
            tool, option = ("SGLang", "--output-details") if sglang else ("vLLM", "--save-result --save-detailed")
            raise InvalidArgumentError(f"{where}: this {tool} result holds only averages; run it again with {option}")
        ranges.check_column(f"{where}: itls", result.itls, len(result.ttfts), required=True)
        for name in ("output_lens", "generated_texts", "errors"):
            ranges.check_column(f"{where}: {name}", getattr(result, name), len(result.ttfts))
        name = source.path.stem + (f" #{number}" if number > 1 else "")
        streams = source.reporting(_streams(where, result, sglang), len(result.ttfts))
        yield Run(name, "SGLang" if sglang else "vLLM", streams, hides_stalls=spread)


def _streams(run_where: str, result: _Result, sglang: bool) -> Iterator[Stream]:
    for index, (first_s, gaps_s) in enumerate(zip(result.ttfts or (), result.itls or (), strict=True)):
        id, where, gaps_s = str(index), f"{run_where}: request {index}", gaps_s or ()
        saved = result.generated_texts[index] if result.generated_texts else None
        counted = result.output_lens[index] if result.output_lens else None
        # Where the server reports no usage, SGLang gives the length that was asked for, and vLLM that of the text.
        if counted is None or (sglang and saved):
            counted = len(gaps_s) + 1
        # The first and last chunks may carry only the role and the reason for finishing.
        tokens = max(counted, len(gaps_s) - 1)
        # A lone token with no text is the end-of-text mark.
        empty = not tokens if saved is None else tokens <= 1 and not saved
        if result.errors and result.errors[index]:
            yield failed_stream(id, where, result.errors[index])
        elif not first_s or empty:
            # The tools call these successes.
            yield failed_stream(id, where, NO_OUTPUT)
        else:
            # Reasoning and tool calls are timed and counted, but only the answer's text is saved.
            unsaved = stand_in(where, max(tokens - tokens_in(saved or ""), 0))
            yield timed_stream(id, where, first_s, gaps_s, unsaved + (saved or ""))
