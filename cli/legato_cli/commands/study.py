"""`legato study`"""

import argparse
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import platformdirs

from legato import Client
from legato.errors import InvalidArgumentError
from legato.text.tokens import tokens_in
from legato_cli.options import ACCESS_FILES, add_server_options, add_store_options, connect, store_settings
from legato_cli.printing import print_json, print_lines, print_table
from legato_cli.site import add_site_options, serve_site, site_url
from legato_lab.study import exports
from legato_lab.study.database import StudyDatabase
from legato_lab.study.design import Design
from legato_lab.study.destination import Destination
from legato_lab.study.restart import choose_destination
from legato_lab.study.section import study_section
from legato_lab.study.sender import check_access
from legato_lab.study.stimuli import by_question, read_stimuli
from legato_service.ports import listen


def configure(parser: argparse.ArgumentParser) -> None:
    add_site_options(parser, port=8765)
    parser.add_argument("--file", type=Path, help="where the study is kept; by default in your data folder")
    add_store_options(parser)
    add_server_options(parser)
    # It has no default here, so that a study never reaches a production service by accident.
    service = parser.add_argument_group("the service; by default the site starts its own", conflict_handler="resolve")
    service.add_argument("--target", metavar="HOST:PORT", help="connect to a running service")
    service.add_argument("--moved", action="store_true", help="the study's service or store has moved to the one given")

    design = parser.add_argument_group("the design; kept in the study's file, and fixed once someone has joined")
    design.add_argument("--stimuli", type=Path, metavar="TABLE", help="questions and answers; by default a starter set")
    design.add_argument("--trials", type=int, metavar="N", help="for each person; by default one a question, up to 24")
    design.add_argument("--speeds", type=float, nargs="+", metavar="N", help="tokens a second; 10 20 100 by default")
    design.add_argument("--pauses", type=float, nargs="+", metavar="S", help="seconds; 3 5 7 by default")
    design.add_argument("--seed", type=int, metavar="N", help="for assigning conditions; 0 by default")
    design.add_argument("--consent", metavar="TEXT", help="shown before people agree: who you are, how to reach you")

    instead = parser.add_argument_group("in place of serving").add_mutually_exclusive_group()
    instead.add_argument("--check", action="store_true", help="list the stimuli as they are read")
    instead.add_argument("--export", type=Path, metavar="DIR", help="write trials.csv, and qonext/ in QoNext's format")


def run(args: argparse.Namespace) -> None:
    path = args.file or platformdirs.user_data_path("legato") / "study.sqlite3"
    if args.check:
        _check(path, args)
    elif args.export:
        _export(path, args.export)
    else:
        _serve(path, args)


def _choices(args: argparse.Namespace) -> dict[str, Any]:
    choices = {
        "stimuli": args.stimuli and read_stimuli(args.stimuli),
        "speeds": args.speeds and tuple(sorted(args.speeds)),
        "pauses": args.pauses and tuple(sorted(args.pauses)),
        **{name: getattr(args, name) for name in ("trials", "seed", "consent")},
    }
    return {name: value for name, value in choices.items() if value is not None}


def _check(path: Path, args: argparse.Namespace) -> None:
    choices = _choices(args)
    # New stimuli are checked on their own, unless they are meant for a study that is named.
    if path.is_file() and (args.file or not args.stimuli):
        with StudyDatabase(path) as database:
            design, about = database.design_with(choices), f"The study in {path}"
    elif args.file and not choices:
        raise InvalidArgumentError(f"{path}: there is no study here; name its file with --file")
    else:
        design, about = Design(**{"stimuli": read_stimuli(), **choices}), "A new study"
    if args.json:
        print_json(design)
        return
    rows = [(" ".join(s.question.split())[:60], s.task or "", s.version, tokens_in(s.answer)) for s in design.stimuli]
    print_table(["question", "task", "answer", "tokens"], rows, labels=3)
    questions = len(by_question(design.stimuli))
    print_lines([f"{about}. Questions: {questions:,}. Answers: {len(rows):,}. Trials each: {design.trials_each}."])


def _export(path: Path, folder: Path) -> None:
    if not path.is_file():
        raise InvalidArgumentError(f"{path}: there is no study here; name its file with --file")
    # Files left from an earlier export could hold people who have since withdrawn.
    if folder.exists() and any(folder.iterdir()):
        raise InvalidArgumentError(f"--export: {folder} is not empty; name a new folder")
    with StudyDatabase(path) as database:
        files = {f"qonext/{name}": text for name, text in exports.qonext_files(database).items()}
        files["trials.csv"] = exports.trials_csv(database)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    print_lines([f"Wrote {folder / 'trials.csv'} and {folder / 'qonext'}.", "", files["qonext/README.txt"].strip()])


def _serve(path: Path, args: argparse.Namespace) -> None:
    named = args.redis_url is not None or args.sqlite_path
    if args.target and named:
        raise InvalidArgumentError("--target: that service has its own store, so leave out the store's option")
    with ExitStack() as stack:
        listener = stack.enter_context(listen(args.host, args.port))
        database = stack.enter_context(StudyDatabase(path, _choices(args)))
        destination = choose_destination(
            database, _destination(args), named=bool(args.target or named), moved=args.moved
        )
        client = stack.enter_context(_connect(destination, args, stack))
        check_access(database, client)
        database.set_destination(destination)

        site, key = site_url(args, listener, public=True), database.organiser_key
        lines = [
            "For you; keep these to yourself",
            f"  playground  {site}/playground#{key}",
            f"  progress    {site}/organiser#{key}",
            "For participants",
            f"  study       {site}/",
            *([f"On this machine the site is also at {site_url(args, listener)}"] if args.allow_host else []),
            f"The study is kept in {path}",
            f"Ratings go to {destination}",
        ]
        section = study_section(database, client, invitation=f"{site}/" if args.allow_host else "")
        serve_site(args, listener, section, client, key=key, greeting="\n".join(lines))


def _destination(args: argparse.Namespace) -> Destination:
    """The destination from options and environment variables. The study's file may override it."""
    files = {name: str(Path(file).resolve()) for name in ACCESS_FILES if (file := getattr(args, name))}
    access = {name: value for name in ("tls", "server_name") if (value := getattr(args, name))} | files
    if args.target:
        return Destination(target=args.target, access=access)
    settings = store_settings(args)
    if settings.redis_url:
        return Destination(redis_url=settings.redis_url, access=access)
    return Destination(sqlite_path=str(settings.sqlite_path.resolve()), access=access)


def _connect(destination: Destination, args: argparse.Namespace, stack: ExitStack) -> Client:
    target = destination.target
    if not target:
        print("Starting. The first start compiles the model's kernels, which takes a while.", file=sys.stderr)
        from legato_service.server import RunningServer

        # Only this site calls it, wherever the site itself listens.
        service = stack.enter_context(RunningServer(destination.settings(host="127.0.0.1", port=0)))
        target = service.address
        if not (service.settings.tokens_dir or service.settings.tls_cert):
            return Client(target)
    return connect(argparse.Namespace(**vars(args) | destination.access | {"target": target}))
