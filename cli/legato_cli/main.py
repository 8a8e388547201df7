"""Finds the command that was asked for, and imports only that one, so that `legato --help` is instant."""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence

from legato.errors import LegatoError

COMMANDS = {
    "serve": "Run the service.",
    "proxy": "Pace and score any app's answers, by changing one URL.",
    "predict": "Ask a server how an answer would be rated.",
    "recommend": "Ask a server for a pacing plan.",
    "profile": "Read, change or erase a user's profile.",
    "mode": "Read or switch pacing for all clients: on, shadow or off.",
    "backends": "Print how each backend feels to its users, worst first.",
    "dashboard": "Show the backends and the holdout's result live, in a browser.",
    "demo": "Watch a stalling stream, raw and paced, in the terminal.",
    "score": "Score traces or the output of a load test.",
    "replay": "Pace recorded streams on a virtual clock.",
    "whatif": "Sweep the five factors through the model.",
    "sessions": "Evaluate whole interactions from feedback or HALIE's logs.",
    "judge": "Read answers for accuracy, repetition and complaints, and rank the systems.",
    "export": "Write out the rated answers in the store.",
    "train": "Fit a model to ratings.",
    "model": "Publish, list or roll back models.",
    "lift": "Compare what paced and holdout users did and said.",
    "study": "Run the playground and rating study in a browser.",
}
LAB_PACKAGES = {"jinja2", "matplotlib", "pandas", "sklearn", "threadpoolctl"}


def command() -> int:
    """The installed entry point. Unlike `main`, it may reconfigure the process's stdout."""
    # Names and tables hold more than ASCII, whatever the locale or a Windows pipe says.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    return main()


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0 on success, 1 where a command's own check fails, and 2 on bad input or a failed call."""
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        args = _parser(words[0] if words else "").parse_args(words)
        status = args.run(args)
        sys.stdout.flush()
        return int(status or 0)
    except BrokenPipeError:
        # The pipe was closed, as by `head`. Without this the flush at exit would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (LegatoError, OSError) as error:
        from legato_cli.printing import warn

        # The message may quote a user's file.
        warn(str(error))
    except ModuleNotFoundError as error:
        if error.name not in LAB_PACKAGES:
            raise
        print(f"legato: this needs {error.name}; install Legato with its extra: pip install '.[lab]'", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return 2


def _parser(chosen: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="legato", description="Predicts how people rate a streamed LLM answer, and paces the stream."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name == chosen:
            module = importlib.import_module(f"legato_cli.commands.{name}")
            module.configure(command)
            command.set_defaults(run=getattr(module, "run", None))
    return parser
