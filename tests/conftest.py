import os
from pathlib import Path

import pytest
from hypothesis import settings

from legato_model.manifest import Manifest
from legato_model.model import Model

pytest_plugins = ["tests.support.service"]

settings.register_profile("legato", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("legato")


@pytest.fixture(scope="session")
def shared():
    """The folder of real recordings and ratings, which is not part of the repository."""
    folder = Path(os.environ.get("LEGATO_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "traces").is_dir():
        pytest.skip("no real data: set LEGATO_SHARED to the folder that holds it")
    return folder


@pytest.fixture(scope="session")
def shipped_model():
    return Model.load()


@pytest.fixture(scope="session")
def prior_model():
    return Model.build(Manifest())
