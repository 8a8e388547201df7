"""legato score: what users would make of recorded streams."""

import argparse
import gc
from pathlib import Path

from legato.values import Content, Profile, ranges
from legato_cli import options, printing


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        type=Path,
        metavar="FILE",
        help="traces, or output of vLLM, SGLang, AIPerf, GuideLLM or Ollama",
    )
    parser.add_argument(
        "--min-mos", type=float, metavar="MOS", help="exit with 1 if a run's mean is lower; failed requests count as 1"
    )
    printing.add_report_options(
        parser,
        jsonl="print each stream's predicted scores as a line of JSON",
        csv="print each run's predicted scores as a row",
    )
    add_scoring_options(parser)


def add_scoring_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", type=Path, metavar="DIR", help="a model folder (default: the shipped model)")
    options.add_profile_options(parser)
    options.add_content_options(parser)


def run(args: argparse.Namespace) -> int:
    # A load test is millions of numbers with no cycles, and walking them takes a twentieth of the time.
    gc.set_threshold(100_000)
    from legato_lab.reports.score import score_files, shortfalls
    from legato_lab.reports.score_text import score_document, score_sheet
    from legato_model.model import Model

    ranges.RATING.check("--min-mos", args.min_mos)
    content, profile = options.value_of(Content, args), options.value_of(Profile, args)
    size = sum(path.stat().st_size for path in args.files if path.is_file())
    with printing.progress("Scoring", size) as advance:
        on_stream = printing.print_json_line if args.jsonl else None
        model = Model.load(args.model)
        # Each full collection would walk all that numba has loaded.
        gc.freeze()
        report = score_files(model, args.files, content=content, profile=profile, on_stream=on_stream, on_bytes=advance)

    missed, verdicts = [], []
    if args.min_mos is not None:
        missed = list(shortfalls(report.runs, args.min_mos))
        verdicts = [f"The required mean MOS of {args.min_mos:g} is missed by {len(missed)} of {len(report.runs)} runs."]
    document = score_document(report, verdicts)
    if not args.jsonl:
        printing.print_report(args, report, document, score_sheet(report))
    if args.html:
        from legato_lab.reports.score_plots import score_plots

        printing.write_page(args.html, document.html(score_plots(report)))
    for reason in missed:
        printing.warn(reason)
    return int(bool(missed))
