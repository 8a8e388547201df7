"""`legato predict`"""

import argparse

from msgspec import structs

from legato.values import Content, Delivery, Pause
from legato_cli import options
from legato_cli.printing import print_json, print_lines


def configure(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the delivery")
    group.add_argument("--tokens-per-s", type=float, required=True, metavar="N", help="the speed between pauses")
    group.add_argument("--tokens", type=float, required=True, metavar="N", help="the answer's length")
    group.add_argument("--first-token-s", type=float, default=0.0, metavar="S", help="the first wait; 0 by default")
    group.add_argument(
        "--pause",
        type=_pause,
        action="append",
        default=[],
        metavar="POSITION:S",
        help="0.5:5 is 5 s of silence halfway through; repeat it for more",
    )
    group.add_argument("--indicator", action="store_true", help="a thinking indicator showed during every wait")
    options.add_answer_options(parser)
    options.add_server_options(parser)


def run(args: argparse.Namespace) -> None:
    delivery = Delivery(
        first_token_s=args.first_token_s,
        tokens_per_s=args.tokens_per_s,
        tokens=args.tokens,
        pauses=[Pause(position=position, duration_s=duration_s) for position, duration_s in args.pause],
        indicator=args.indicator,
    )
    with options.connect(args) as client:
        result = client.predict(
            user_id=args.user_id,
            profile=options.profile_of(args),
            content=options.value_of(Content, args),
            delivery=delivery,
            explain=True,
        )
    if args.json:
        print_json(result)
        return
    lines = [f"{name:<15} {score:.2f} of 5" for name, score in structs.asdict(result.scores).items()]
    lines.append(
        f"Single ratings spread by {result.spread:.2f}; the chance of a like is {result.like_probability:.0%}."
    )
    if result.points_lost:
        lost = sorted(structs.asdict(result.points_lost).items(), key=lambda item: -item[1])
        lines.append(f"Points lost: {', '.join(f'{factor} {points:.2f}' for factor, points in lost)}.")
    if result.revise:
        lines.append("Advice: the accuracy is low, so revise the answer before showing it.")
    if result.out_of_range:
        lines.append("This lies outside what the model's evidence covers, so the scores are extrapolated.")
    print_lines([*lines, "", *options.provenance(result)])


def _pause(text: str) -> tuple[float, float]:
    position, _, duration_s = text.partition(":")
    try:
        return float(position), float(duration_s)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} must be POSITION:SECONDS, such as 0.5:5") from None
