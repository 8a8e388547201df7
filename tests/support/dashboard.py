"""The dashboard's site, served from a thread."""

import threading
from contextlib import contextmanager

from legato import Client
from legato_lab.dashboard.section import dashboard_section
from legato_lab.site.server import web_server
from legato_service.ports import listen
from tests.support.replica import eventually


@contextmanager
def running_dashboard(target, timeout_s=30):
    """Gives the link that `legato dashboard` would print."""
    with listen("127.0.0.1", 0) as listener, Client(target, timeout_s=timeout_s) as client:
        link = f"http://127.0.0.1:{listener.getsockname()[1]}/#key"
        server = web_server(dashboard_section(client), client, "key")
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            eventually(lambda: server.started)
            yield link
        finally:
            server.should_exit = True
            thread.join()
