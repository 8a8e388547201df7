"""`legato serve`"""

import argparse
import logging
import os
import signal
import sys
from pathlib import Path
from queue import SimpleQueue

from legato_cli.options import add_store_options, store_settings

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", help="the address to listen on; 127.0.0.1 by default [LEGATO_HOST]")
    parser.add_argument("--port", type=int, help="50051 by default; 0 picks a free one [LEGATO_PORT]")
    add_store_options(parser)
    parser.add_argument("--model", type=Path, metavar="DIR", help="serve this, whatever is published [LEGATO_MODEL]")
    parser.add_argument(
        "--holdout-share",
        type=float,
        metavar="SHARE",
        help="the share of users, 0 to 1, to leave unpaced for `legato lift`; 0 by default [LEGATO_HOLDOUT_SHARE]",
    )


def run(args: argparse.Namespace) -> None:
    settings = store_settings(args, host=args.host, port=args.port, model=args.model, holdout_share=args.holdout_share)
    # These libraries start a thread per core of the host as they load, whatever the CPU limit.
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
    # LightGBM imports these wherever they are installed. Serving needs neither, and None makes them look absent.
    for unused in ("pandas", "sklearn"):
        sys.modules.setdefault(unused, None)  # type: ignore[arg-type]
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    print("Starting. The first start compiles the model's kernels, which takes a while.", file=sys.stderr)
    from legato_service.server import start

    # Unlike an Event, this is safe to use from a signal handler.
    signals: SimpleQueue[int] = SimpleQueue()
    with start(settings) as server:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda received, _: signals.put(received))
        model = server.engine.scoring.get_model()
        print(f"Legato is serving on {server.address}")
        print(f"  model  {model.version}{' (--model: published models are ignored)' if settings.model else ''}")
        down = " (not answering: serving defaults until it does)" if model.store_unavailable else ""
        print(f"  store  {server.engine.view.store.database.description}{down}")
        # The command may be in an environment that is not activated.
        program = sys.argv[0] if Path(sys.argv[0]).name == "legato" else "legato"
        target = server.address.replace("0.0.0.0:", "localhost:").replace("[::]:", "localhost:")
        print(f"Try:\n  {program} predict --target {target} --tokens-per-s 30 --tokens 300 --pause 0.5:5", flush=True)
        if signals.get() == signal.SIGTERM:
            server.drain()
