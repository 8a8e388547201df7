"""A real headless Chromium. In a test module: `from tests.support.browser import browser, page`."""

import os
import shutil
from contextlib import closing, contextmanager

import pytest

# Without these Chromium calls home at every start.
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def launch():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if path is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("no Chromium on PATH, so pages are NOT tested: install it, with `apt-get install chromium` on Debian")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver, closing(driver.chromium.launch(executable_path=path, args=QUIET)) as chromium:
        yield chromium


# Not session-wide: Playwright keeps an event loop running in this thread, which would break later `asyncio.run` calls.
@pytest.fixture(scope="module")
def browser():
    with launch() as chromium:
        yield chromium


@pytest.fixture
def page(browser):
    """A fresh page. An uncaught error in its scripts fails the test."""
    errors = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert not errors
