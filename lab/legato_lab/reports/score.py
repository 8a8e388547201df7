"""Scores files, run by run."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from msgspec import structs

from legato.errors import InvalidArgumentError
from legato.values import Content, Profile
from legato_lab.parsers import Stream, read_runs
from legato_lab.reports.scoring import score_streams
from legato_lab.reports.summary import RunSummary, RunTotals, ScoreReport, StreamScore, stream_scores
from legato_model.model import Model
from legato_model.rows import NOBODY

_TYPICAL = Content()


def score_files(
    model: Model,
    paths: Sequence[Path],
    *,
    content: Content = _TYPICAL,
    profile: Profile = NOBODY,
    on_stream: Callable[[StreamScore], object] | None = None,
    on_bytes: Callable[[int], object] | None = None,
) -> ScoreReport:
    """`content` and `profile` fill in what a stream does not say itself."""
    summaries = []
    stems = Counter(path.stem for path in paths)
    for path in paths:
        for run in read_runs(path, on_bytes):
            # Tools give every result the same name, in a folder of its own.
            if stems[path.stem] > 1:
                run.name = str(path) + run.name.removeprefix(path.stem)
            totals = RunTotals()
            streams = (
                run.streams if (content, profile) == (_TYPICAL, NOBODY) else _filled(run.streams, content, profile)
            )
            for batch in score_streams(model, streams):
                totals.add(batch)
                if on_stream:
                    for line in stream_scores(run, batch, model.version):
                        on_stream(line)
            summaries.append(totals.summary(path, run))
        if not any(summary.requests for summary in summaries if summary.file == str(path)):
            raise InvalidArgumentError(f"{path}: holds no measured requests; run the load test again, and save them")
    return ScoreReport(
        model_version=model.version, basis=model.manifest.basis, content=content, profile=profile, runs=summaries
    )


def shortfalls(runs: Iterable[RunSummary], min_mos: float) -> Iterator[str]:
    """Why each run misses `min_mos`. A failure counts as a 1, or a server could pass by dropping its slow requests."""
    for run in runs:
        if run.mean_mos is None or run.mean_mos_with_failures is None:
            yield f"{run.name}: no request succeeded"
        elif run.mean_mos_with_failures < min_mos:
            failures = f", with {run.failed:,} failed counted as 1," if run.failed else ""
            yield f"{run.name}: mean MOS {run.mean_mos_with_failures:.3f}{failures} is under {min_mos:g}"


def _filled(streams: Iterable[Stream], content: Content, profile: Profile) -> Iterator[Stream]:
    for stream in streams:
        own = {name: value for name, value in structs.asdict(stream.content).items() if value is not None}
        yield structs.replace(stream, content=structs.replace(content, **own), profile=profile.overlaid(stream.profile))
