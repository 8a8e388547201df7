import uuid

import pytest

from tests.support.llm_clients import Clients


@pytest.fixture(params=["sync", "async"])
def connect(request):
    clients = Clients(is_async=request.param == "async")
    yield clients
    clients.close()


@pytest.fixture
def client(connect, service):
    return connect(service.address)


@pytest.fixture
def nowhere(tmp_path_factory):
    """An address that nothing listens on."""
    return f"unix:{tmp_path_factory.mktemp('down')}/s"


@pytest.fixture
def alone(connect, nowhere):
    """A client whose service is down, so that the light plan runs."""
    return connect(nowhere)


@pytest.fixture
def name():
    """An id that no other test uses."""
    return uuid.uuid4().hex
