"""`legato recommend`"""

import argparse
from collections.abc import Iterator

from msgspec import structs

from legato.values import Advice, Content, Latency, Limits, ranges
from legato_cli import options
from legato_cli.printing import print_json, print_lines, print_table
from legato_lab.plan_text import plan_rows

_LATENCY = {
    "first_token_s": "the first wait",
    "tokens_per_s": "the speed between stalls",
    "stalls_per_minute": f"silences of over {ranges.STALL_AFTER_S} s",
    "stall_s": "a stall's mean length",
    "gap_s": "the usual silence between chunks",
    "tokens": "the answer's expected length",
}
_LIMITS = {
    "max_lag_s": "the longest that any text is held",
    "max_first_hold_s": "the longest that the first text is held",
    "max_drain_s": "the longest that the last text follows the source's end",
}


def configure(parser: argparse.ArgumentParser) -> None:
    latency = parser.add_argument_group("the backend; defaults are its recent averages, or else a healthy backend's")
    latency.add_argument("--backend", default="", metavar="NAME", help="the backend whose recent averages to use")
    for name, summary in _LATENCY.items():
        options.add_number(latency, name, summary)
    limits = parser.add_argument_group("the limits")
    for name, summary in _LIMITS.items():
        options.add_number(limits, name, summary, getattr(Limits(), name))
    limits.add_argument(
        "--deliberate-pause", action="store_true", help="think for 3-5 s before a dense knowledge answer"
    )
    parser.add_argument("--conversation-id", default="", metavar="ID", help="for advice after a dislike")
    options.add_answer_options(parser)
    options.add_server_options(parser)


def run(args: argparse.Namespace) -> None:
    with options.connect(args) as client:
        result = client.recommend_pacing(
            user_id=args.user_id,
            profile=options.profile_of(args),
            content=options.value_of(Content, args),
            latency=options.value_of(Latency, args),
            backend=args.backend,
            limits=options.value_of(Limits, args),
            conversation_id=args.conversation_id,
        )
    if args.json:
        print_json(result)
        return
    plan = plan_rows(result.plan) | {"Mean lag": f"{result.mean_lag_s:.2f} s"}
    print_lines([*(f"{name:<27} {value}" for name, value in plan.items()), ""])
    scores = {"paced": result.paced, "unpaced": result.unpaced}
    print_table(
        ["predicted", "overall", "content", "responsiveness"],
        [[name, *(f"{score:.2f}" for score in structs.astuple(each))] for name, each in scores.items()],
    )
    reasons = (f"- {reason}" for reason in result.reasons)
    print_lines(["", *reasons, *_advice_lines(result.advice), "", *options.provenance(result)])


def _advice_lines(advice: Advice) -> Iterator[str]:
    steps = [
        *(["revise the answer before showing it"] if advice.revise else []),
        *(step.replace("_", " ") for step in advice.recovery),
        *(f"write {hint}" for hint in advice.style),
    ]
    if steps:
        yield f"Advice: {'; '.join(steps)}."
