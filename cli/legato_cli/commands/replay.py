import argparse
import sys
from contextlib import redirect_stdout
from pathlib import Path

from legato.errors import InvalidArgumentError
from legato_cli.printing import print_lines, progress


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="traces, or any load test that `legato score` reads")
    parser.add_argument("--out", type=Path, required=True, metavar="PACED.jsonl", help="where to write what was shown")
    parser.add_argument("--model", type=Path, metavar="DIR", help="a model folder (default: the shipped model)")
    parser.add_argument("--cold", action="store_true", help="pace each stream with no forecast from earlier ones")
    parser.add_argument(
        "--text-only", action="store_true", help="hide chunks whose kind is not text, such as reasoning"
    )


def run(args: argparse.Namespace) -> None:
    from legato_lab.files import is_stdout
    from legato_lab.replay_file import replay_file
    from legato_lab.reports.document import predicted_by
    from legato_model.model import Model

    if args.out.exists() and args.out.samefile(args.file):
        raise InvalidArgumentError(f"--out: {args.out} is the recording itself; name another file")
    model = Model.load(args.model)
    with progress(f"Replaying {args.file.name}", args.file.stat().st_size) as advance:
        totals = replay_file(model, args.file, args.out, cold=args.cold, text_only=args.text_only, on_bytes=advance)
    lines = [f"Paced {totals.paced:,} streams into {args.out}."]
    if totals.unpaced:
        lines.append(f"{totals.unpaced:,} more had failed or held no text, and are marked so.")
    if totals.paced:
        raw, paced = totals.raw_overall / totals.paced, totals.paced_overall / totals.paced
        lines.append(f"Predicted mean overall score: {raw:.2f} raw, {paced:.2f} paced.")
        if totals.hides_stalls:
            lines.append("The recording hides stalls, so both are upper bounds, and pacing had none to smooth.")
        lines.append(predicted_by(model.version, model.manifest.basis))
    with redirect_stdout(sys.stderr if is_stdout(args.out) else sys.stdout):
        print_lines(lines)
