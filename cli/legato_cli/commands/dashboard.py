"""`legato dashboard`"""

import argparse
import secrets

from legato_cli import options
from legato_cli.site import add_site_options, serve_site, site_url
from legato_lab.dashboard.section import dashboard_section
from legato_service.ports import listen


def configure(parser: argparse.ArgumentParser) -> None:
    add_site_options(parser, port=8766)
    options.add_server_options(parser, json=False)


def run(args: argparse.Namespace) -> None:
    key = secrets.token_urlsafe()
    with listen(args.host, args.port) as listener, options.connect(args) as client:
        greeting = f"The dashboard of {args.target} is at {site_url(args, listener, public=True)}/#{key}"
        serve_site(args, listener, dashboard_section(client), client, key=key, greeting=greeting)
