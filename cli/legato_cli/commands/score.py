"""legato score: what users would make of recorded streams."""

import argparse
import importlib
from pathlib import Path

from legato.values import Content, Patience, Profile, Task, ranges
from legato_cli import printing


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
    printing.add_report_options(parser, jsonl="print a line of JSON for each stream", csv="print a row for each run")
    add_scoring_options(parser)


def add_scoring_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", type=Path, metavar="DIR", help="a model folder (default: the shipped model)")
    group = parser.add_argument_group("the answer and its reader (default: a typical good answer, for most readers)")
    group.add_argument("--accuracy", type=float, help="0 to 1")
    group.add_argument("--density", type=float, help="0 to 1")
    group.add_argument("--task", type=str.lower, choices=list(map(str, Task)))
    group.add_argument("--mbti", help="such as INTJ, with x for an unknown letter")
    group.add_argument("--patience", type=str.lower, choices=list(map(str, Patience)))
    group.add_argument("--words-per-minute", type=float, metavar="N", help="reading speed")
    group.add_argument("--language", metavar="TAG", help="such as en or zh-Hans")


def content_and_profile(args: argparse.Namespace) -> tuple[Content, Profile]:
    content = Content(accuracy=args.accuracy, density=args.density, task=args.task and Task(args.task))
    patience = args.patience and Patience(args.patience)
    profile = Profile(mbti=args.mbti, patience=patience, words_per_minute=args.words_per_minute, language=args.language)
    return content, profile


def run(args: argparse.Namespace) -> int:
    from legato_lab.reports.score import score_files, shortfalls
    from legato_lab.reports.score_text import score_document, score_sheet
    from legato_model.model import Model

    ranges.RATING.check("--min-mos", args.min_mos)
    content, profile = content_and_profile(args)
    if args.html:
        # A missing extra should show now, and not after a long run.
        importlib.import_module("legato_lab.pages")
    size = sum(path.stat().st_size for path in args.files if path.is_file())
    with printing.progress("Scoring", size) as advance:
        on_stream = printing.print_json_line if args.jsonl else None
        model = Model.load(args.model)
        report = score_files(model, args.files, content=content, profile=profile, on_stream=on_stream, on_bytes=advance)

    document = score_document(report)
    if not args.jsonl:
        printing.print_report(args, report, document, score_sheet(report))
    if args.html:
        from legato_lab.reports.score_plots import score_plots

        printing.write_page(args.html, document.html(score_plots(report)))
    missed = [] if args.min_mos is None else list(shortfalls(report.runs, args.min_mos))
    for reason in missed:
        printing.warn(reason)
    return int(bool(missed))
