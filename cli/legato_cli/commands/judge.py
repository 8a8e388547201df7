"""legato judge: how well answers keep to their sources, and which system's are best."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from legato.errors import InvalidArgumentError
from legato.values import Verdict
from legato_cli import printing
from legato_cli.judge_options import add_judge_options, judge_of

if TYPE_CHECKING:
    from legato_lab.judging.report import Rated


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        type=Path,
        metavar="FILE",
        help="JSON lines or CSV of id, question, answer and optional sources, next_message, system, verdict, user and "
        "conversation; or OpenAI `messages` logs",
    )
    parser.add_argument("--learn", type=Path, metavar="LIKES.json", help="fit the chance of a like to the verdicts")
    parser.add_argument("--model", type=Path, metavar="DIR", help="a model folder (default: the shipped model)")
    printing.add_report_options(
        parser, jsonl="print each answer's figures as a line of JSON", csv="print each system's figures as a row"
    )
    add_judge_options(parser)


def run(args: argparse.Namespace) -> int:
    """Returns 1 if the endpoint failed on any answer, or a fit was not worth keeping."""
    from legato_lab.judging.logs import read_exchanges
    from legato_lab.judging.report import ReportBuilder
    from legato_lab.judging.scoring import judge_each
    from legato_lab.judging.text import judge_document, judge_sheet
    from legato_model.model import Model

    # Before the judging, so that a long run is not wasted.
    if args.learn and args.learn.exists() and args.learn.stat().st_size:
        _check_replaceable(args.learn)
    model, size = Model.load(args.model), args.file.stat().st_size if args.file.is_file() else None
    with judge_of(args) as judge, printing.progress("Judging", size) as advance:
        builder, warned = ReportBuilder(judge.name, model.version), False
        for judged in judge_each(args.file, read_exchanges(args.file, advance), judge, model, bool(args.learn)):
            builder.add(judged)
            if args.jsonl and not judged.exchange.seen_before:
                printing.print_json_line(judged.figures)
            if judged.figures.error and not warned:
                warned = True
                printing.warn(f"{args.file}: line {judged.exchange.line}: {judged.figures.error}")

    report = builder.report()
    document = judge_document(report, model.manifest.basis, builtin=args.judge_url is None)
    if not args.jsonl:
        printing.print_report(args, report, document, judge_sheet(report))
    if args.html:
        from legato_lab.judging.plots import judge_plots

        printing.write_page(args.html, document.html(judge_plots(report)))
    if report.failed:
        printing.warn(f"{report.failed:,} of {report.answers:,} answers got no figures")
    kept = not args.learn or _learn(builder.rated, judge.name, args.learn)
    return int(bool(report.failed) or not kept)


def _check_replaceable(path: Path) -> None:
    from legato_judge.likes import LikeModel

    try:
        LikeModel.load(path)
    except InvalidArgumentError:
        raise InvalidArgumentError(f"--learn: {path} exists and is not a like model; name a new file") from None


def _learn(rated: Sequence["Rated"], judge: str, path: Path) -> bool:
    from legato_lab.files import written_whole
    from legato_lab.judging.fitting import Example
    from legato_lab.judging.learning import learn_likes

    examples = [Example(features, turn.verdict == Verdict.LIKE, turn.user) for turn, features in rated if features]
    learnt = learn_likes(examples, judge)
    printing.warn(
        f"on held-out users, from {learnt.verdicts:,} verdicts by {learnt.users:,}: AUC {learnt.auc:.3f}, "
        f"against {learnt.length_auc:.3f} for length alone"
    )
    if learnt.model is None:
        printing.warn(f"the fit does not clearly beat length alone, so {path} was not written")
        return False
    with written_whole(path) as file:
        file.write(msgspec.json.format(msgspec.json.encode(learnt.model)) + b"\n")
    printing.warn(f"wrote {path}; use it with --judge-likes")
    return True
