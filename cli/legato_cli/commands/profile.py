"""`legato profile`"""

import argparse

from msgspec import structs

from legato.errors import InvalidArgumentError
from legato.values import Profile, Sensitivity
from legato_cli import options
from legato_cli.printing import print_json, print_lines


def configure(parser: argparse.ArgumentParser) -> None:
    actions = options.add_actions(
        parser,
        get=("Show a user's profile, and what their feedback has shown.", _get),
        set=("Change the given fields, and keep the others.", _set),
        delete=("Erase a user's profile, answers and feedback for good.", _delete),
    )
    for action in actions.values():
        action.add_argument("user_id", metavar="USER_ID")
        options.add_server_options(action)
    options.add_profile_options(actions["set"])
    actions["set"].add_argument(
        "--clear",
        action="append",
        default=[],
        type=lambda name: name.replace("-", "_"),
        choices=Profile.__struct_fields__,
        help="a field to unset; repeat it for more",
    )


def _get(args: argparse.Namespace) -> None:
    with options.connect(args) as client:
        stored = client.get_profile(args.user_id)
    learnt = stored.sensitivity
    if args.json:
        print_json({"profile": stored.profile, "sensitivity": structs.asdict(learnt)})
        return
    lines = [f"{name:<19} {value}" for name, value in structs.asdict(stored.profile).items() if value is not None]
    print_lines(lines or ["No field is set."])
    if learnt != Sensitivity():
        print(
            f"By their feedback, they mind stalls {learnt.stall:.2f} and slow text {learnt.speed:.2f} times as usual."
        )


def _set(args: argparse.Namespace) -> None:
    profile = options.profile_of(args)
    if profile is None and not args.clear:
        raise InvalidArgumentError("profile: give a field to set, such as --mbti ENFP, or one to --clear")
    with options.connect(args) as client:
        client.update_profile(args.user_id, profile or Profile(), clear=args.clear)
    _confirm(args, "stored")


def _delete(args: argparse.Namespace) -> None:
    with options.connect(args) as client:
        client.delete_user(args.user_id)
    _confirm(args, "erased")


def _confirm(args: argparse.Namespace, done: str) -> None:
    if args.json:
        print_json({done: True})
    else:
        print(f"{done.capitalize()}.")
