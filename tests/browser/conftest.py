"""Real servers, and the system's Chromium to drive them."""

import re
import shutil
from contextlib import ExitStack

import pytest

from tests.served import served

TIMEOUT_MS = 60_000
OUTSIDE = re.compile(r"^(?!http://127\.0\.0\.1[:/]|data:|blob:|file:)")


@pytest.fixture
def start_server(tmp_path_factory):
    """Run `nadi serve` on loopback, with these arguments, until this test ends."""
    with ExitStack() as servers:

        def start(*arguments, home=None, env=None):
            home = home or tmp_path_factory.mktemp("home")
            return servers.enter_context(served(home, *arguments, **env or {}))

        yield start


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """The owner's app, on the sample corpus."""
    with served(tmp_path_factory.mktemp("home")) as running:
        yield running


@pytest.fixture(scope="session")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api")
    # The headless shell opens a page in half the time that the whole browser takes.
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    executable = next(filter(None, map(shutil.which, names)), None)
    if executable is None:
        pytest.skip("needs Chromium on PATH")
    sync_api.expect.set_options(timeout=TIMEOUT_MS)
    with sync_api.sync_playwright() as playwright:
        # A lasso needs WebGL, which a machine without a GPU has only in software.
        chromium = playwright.chromium.launch(
            executable_path=executable,
            args=[
                "--enable-unsafe-swiftshader",
                "--disable-gpu-compositing",
                "--disable-background-networking",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            ],
        )
        yield chromium
        chromium.close()


@pytest.fixture
def open_page(browser, request):
    """A page in a browser of its own. An error fails the test, as does an outside request."""
    contexts, faults = [], []

    def stop(route):
        faults.append(f"request to {route.request.url}")
        route.abort()

    def read(message):
        # The page's own policy stops an outside request before the browser tells of it.
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    def open_(url=None, **options):
        url = url or request.getfixturevalue("server").url
        # A spinner would take the processor from the job that it waits for.
        options = {"viewport": {"width": 1280, "height": 900}, "reduced_motion": "reduce"} | options
        context = browser.new_context(base_url=url, **options)
        context.set_default_timeout(TIMEOUT_MS)
        context.route(OUTSIDE, stop)
        context.on("console", read)
        context.on("weberror", lambda error: faults.append(f"page error: {error.error}"))
        contexts.append(context)
        return context.new_page()

    yield open_
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def page(open_page):
    return open_page()
