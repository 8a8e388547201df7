"""`legato recommend`"""

import argparse
from collections.abc import Iterator

from msgspec import structs

from legato.values import Advice, Content, Latency, Limits, Plan, ranges
from legato_cli import options
from legato_cli.printing import print_json, print_lines, print_table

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
    print_lines([*_plan_lines(result.plan), f"Mean lag   {result.mean_lag_s:.2f} s", ""])
    scores = {"paced": result.paced, "unpaced": result.unpaced}
    print_table(
        ["predicted", "overall", "content", "responsiveness"],
        [[name, *(f"{score:.2f}" for score in structs.astuple(each))] for name, each in scores.items()],
    )
    reasons = (f"- {reason}" for reason in result.reasons)
    print_lines(["", *reasons, *_advice_lines(result.advice), "", *options.provenance(result)])


def _plan_lines(plan: Plan) -> Iterator[str]:
    if plan.passthrough:
        yield "Speed      passthrough: text shows as it arrives"
    if speed := plan.speed:
        capped = speed.ceiling_tokens_per_s < ranges.TOKENS_PER_S.high
        ceiling = f" and at most {speed.ceiling_tokens_per_s:g}" if capped else ""
        yield f"Speed      at least {speed.floor_tokens_per_s:g}{ceiling} tokens/s, {speed.reserve_tokens:g} in reserve"
    if pauses := plan.pauses:
        earliest = f", and none before {pauses.earliest_text_s:g} s" if pauses.earliest_text_s else ""
        stop = f"; stop at a {pauses.stop_at}'s end when text runs low" if pauses.stop_at else ""
        yield f"Pauses     first text held up to {pauses.first_hold_s:g} s{earliest}{stop}"
    if indicator := plan.indicator:
        yield f"Indicator  after {indicator.first_after_s:g} s at first, then {indicator.after_s:g} s of silence"


def _advice_lines(advice: Advice) -> Iterator[str]:
    steps = [
        *(["revise the answer before showing it"] if advice.revise else []),
        *(step.replace("_", " ") for step in advice.recovery),
        *(f"write {hint}" for hint in advice.style),
    ]
    if steps:
        yield f"Advice: {'; '.join(steps)}."
