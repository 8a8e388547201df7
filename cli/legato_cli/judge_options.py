"""The options that choose a judge, which `legato judge` and `legato proxy` share."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING

from legato.errors import InvalidArgumentError

if TYPE_CHECKING:
    from legato_judge import Judge

_KEY_VARIABLE = "LEGATO_JUDGE_API_KEY"


def add_judge_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group(
        f"the judge; by default the built-in one. An endpoint's key is in {_KEY_VARIABLE}"
    )
    group.add_argument(
        "--judge-url", metavar="URL", help="send the text to this OpenAI-compatible base URL for grading"
    )
    group.add_argument("--judge-model", metavar="NAME", help="the model to use at that URL")
    group.add_argument("--judge-concurrency", type=int, default=4, metavar="N", help="calls at once; 4 by default")
    group.add_argument(
        "--judge-timeout-s", type=float, default=30, metavar="S", help="the time limit for one answer; 30 by default"
    )
    group.add_argument(
        "--judge-unchecked",
        action="store_true",
        help="skip the control answers: half the calls, but the judged text can sway its own grades",
    )
    group.add_argument("--judge-likes", type=Path, metavar="FILE", help="a like model from `legato judge --learn`")
    return group


def judge_of(args: argparse.Namespace, share: float = 1.0) -> "Judge":
    from legato_judge import Endpoint, Judge

    if (args.judge_url is None) != (args.judge_model is None):
        raise InvalidArgumentError("--judge-url and --judge-model: give both or neither")
    endpoint = None
    if args.judge_url is not None:
        endpoint = Endpoint(
            args.judge_url,
            args.judge_model,
            api_key=os.environ.get(_KEY_VARIABLE, "").strip() or None,
            concurrency=args.judge_concurrency,
            timeout_s=args.judge_timeout_s,
            checked=not args.judge_unchecked,
        )
    return Judge(endpoint, likes=args.judge_likes, share=share)
