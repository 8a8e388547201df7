"""`legato study`"""

import argparse
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from legato.errors import InvalidArgumentError
from legato_cli.options import add_server_options, add_store_options, connect, store_settings
from legato_cli.printing import print_json, print_lines, print_table
from legato_cli.site import add_site_options, serve_site, site_url


def configure(parser: argparse.ArgumentParser) -> None:
    add_site_options(parser, port=8765)
    parser.add_argument("--file", type=Path, help="where the study is kept; by default in your data folder")
    add_store_options(parser)
    add_server_options(parser)
    # It has no default here, so that a study never reaches a production service by accident.
    service = parser.add_argument_group("the service; by default the site starts its own", conflict_handler="resolve")
    service.add_argument("--target", metavar="HOST:PORT", help="use this one")

    design = parser.add_argument_group("the design; kept in the study's file, and fixed once someone has joined")
    design.add_argument("--stimuli", type=Path, metavar="TABLE", help="questions and answers; by default a starter set")
    design.add_argument("--trials", type=int, metavar="N", help="for each person; by default one a question, up to 24")
    design.add_argument("--speeds", type=float, nargs="+", metavar="N", help="tokens a second; 10 20 100 by default")
    design.add_argument("--pauses", type=float, nargs="+", metavar="S", help="seconds; 3 5 7 by default")
    design.add_argument("--seed", type=int, metavar="N", help="0 by default")
    design.add_argument("--consent", metavar="TEXT", help="shown before people agree: who you are, how to reach you")

    instead = parser.add_argument_group("in place of serving").add_mutually_exclusive_group()
    instead.add_argument("--check", action="store_true", help="list the stimuli as they are read")
    instead.add_argument("--export", type=Path, metavar="DIR", help="write trials.csv, and qonext/ in QoNext's format")


def run(args: argparse.Namespace) -> None:
    import platformdirs

    path = args.file or platformdirs.user_data_path("legato") / "study.sqlite3"
    if args.check:
        _check(args)
    elif args.export:
        _export(path, args.export)
    else:
        _serve(path, args)


def _choices(args: argparse.Namespace) -> dict[str, Any]:
    from legato_lab.study.stimuli import read_stimuli

    choices = {
        "stimuli": args.stimuli and read_stimuli(args.stimuli),
        "speeds": args.speeds and tuple(sorted(args.speeds)),
        "pauses": args.pauses and tuple(sorted(args.pauses)),
        **{name: getattr(args, name) for name in ("trials", "seed", "consent")},
    }
    return {name: value for name, value in choices.items() if value is not None}


def _check(args: argparse.Namespace) -> None:
    from legato.text.tokens import tokens_in
    from legato_lab.study.design import Design
    from legato_lab.study.stimuli import by_question, read_stimuli

    design = Design(**{"stimuli": read_stimuli(), **_choices(args)})
    if args.json:
        print_json(design)
        return
    rows = [(" ".join(s.question.split())[:60], s.task or "", s.version, tokens_in(s.answer)) for s in design.stimuli]
    print_table(["question", "task", "answer", "tokens"], rows, labels=3)
    questions = len(by_question(design.stimuli))
    print_lines([f"Questions: {questions:,}. Answers: {len(rows):,}. Trials for each person: {design.trials_each}."])


def _export(path: Path, folder: Path) -> None:
    from legato_lab.study import exports
    from legato_lab.study.ledger import Ledger

    if not path.is_file():
        raise InvalidArgumentError(f"{path}: there is no study here; name its file with --file")
    # Files left from an earlier export could hold people who have since withdrawn.
    if folder.exists() and any(folder.iterdir()):
        raise InvalidArgumentError(f"--export: {folder} is not empty; name a new folder")
    with Ledger(path) as ledger:
        files = {f"qonext/{name}": text for name, text in exports.qonext_files(ledger).items()}
        files["trials.csv"] = exports.trials_csv(ledger)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    print_lines([f"Wrote {folder / 'trials.csv'} and {folder / 'qonext'}.", "", files["qonext/README.txt"].strip()])


def _serve(path: Path, args: argparse.Namespace) -> None:
    from legato import Client
    from legato_lab.site.server import listen
    from legato_lab.study.ledger import Ledger
    from legato_lab.study.section import study_section

    if args.target and (args.redis_url or args.sqlite_path):
        raise InvalidArgumentError("--target: that service has its own store, so leave out the store's option")
    with ExitStack() as stack:
        listener = stack.enter_context(listen(args.host, args.port))
        ledger = stack.enter_context(Ledger(path, _choices(args)))
        if args.target:
            client, store = connect(args), f"the service at {args.target}"
        else:
            print("Starting. The first start compiles the model's kernels, which takes a while.", file=sys.stderr)
            from legato_service.server import start

            # Only this site calls it, wherever the site itself listens.
            service = stack.enter_context(start(store_settings(args, host="127.0.0.1", port=0)))
            args.target, store = service.address, service.engine.view.store.database.description
            guarded = service.settings.tokens_dir or service.settings.tls_cert
            client = connect(args) if guarded else Client(service.address)
        stack.enter_context(client)
        site, key = site_url(args, listener, public=True), ledger.organiser_key
        greeting = (
            f"For you; keep these to yourself\n  playground  {site}/playground#{key}\n"
            f"  progress    {site}/organiser#{key}\nFor participants\n  study       {site}/\n"
            f"The study is kept in {path}\nRatings go to {store}"
        )
        serve_site(args, listener, study_section(ledger, client), client, key=key, greeting=greeting)
