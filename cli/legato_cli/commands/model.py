"""`legato model`"""

import argparse
from datetime import UTC, datetime
from pathlib import Path

from msgspec import structs

from legato_cli.options import add_actions, add_store_options, existing_store
from legato_cli.printing import print_json, print_lines, print_table
from legato_lab.reports.document import describe_basis

_FOLLOWING = "Replicas on {} swap to it within seconds, unless started with --model."


def configure(parser: argparse.ArgumentParser) -> None:
    publish, listing, rollback = add_actions(
        parser,
        publish=("Have every replica serve the model in a folder.", _publish),
        list=("Show the models that are kept, and which one serves.", _list),
        rollback=("Go back to the model before the current one.", _roll_back),
    ).values()
    for action in (publish, listing, rollback):
        add_store_options(action)
    publish.add_argument("folder", type=Path, metavar="DIR", help="as `legato train --out` wrote it")
    publish.add_argument(
        "--force", action="store_true", help="even if it validates worse or rests on simulated ratings"
    )
    listing.add_argument("--json", action="store_true", help="print JSON")
    rollback.add_argument("version", nargs="?", metavar="VERSION", help="roll back to this version instead")


def _publish(args: argparse.Namespace) -> None:
    from legato_model.model import Model
    from legato_service.releases import publish

    model = Model.load(args.folder)
    with existing_store(args) as store:
        publish(store, model, force=args.force)
    published = f"Published {model.version}: {describe_basis(model.manifest.basis)}."
    print_lines([published, _FOLLOWING.format(store.database.description)])


def _roll_back(args: argparse.Namespace) -> None:
    from legato_service.releases import roll_back

    with existing_store(args) as store:
        version = roll_back(store, args.version)
    print_lines([f"Rolled back to {version or 'the shipped model'}.", _FOLLOWING.format(store.database.description)])


def _list(args: argparse.Namespace) -> None:
    from legato_model.model import Model
    from legato_service.engine.models import describe

    with existing_store(args) as store:
        releases = store.control.releases()
    rows = [
        (r.model, f"{datetime.fromtimestamp(r.published_unix_s, UTC):%FT%TZ}", r.model.version == releases.current)
        for r in reversed(releases.kept)
    ]
    rows.append((describe(Model.load()), "shipped", releases.current is None))
    if args.json:
        print_json([{"current": current, "published": when, **structs.asdict(model)} for model, when, current in rows])
        return
    print_table(
        ["", "version", "published", "origin", "trees"],
        [["current" if current else "", m.version, when, m.origin, m.trees] for m, when, current in rows],
        labels=4,
    )
    print_lines([f"Store: {store.database.description}."])
