"""Running apps, and the system's Chromium to drive them."""

import shutil

import pytest

from nadi_core.ui.server.access import Audience
from tests.browser.windows import TIMEOUT_MS, Window
from tests.served import served_here

DESKTOP = {"width": 1280, "height": 900}


@pytest.fixture(scope="session")
def shared_home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="session")
def shared_app(model, shared_home):
    """The address of the owner's app, on the sample corpus."""
    with served_here(model, Audience(visitors=False), shared_home) as address:
        yield address.partition("?")[0]


@pytest.fixture
def own_app(model, own_workspace):
    """The address, with its key, of an owner's app whose workspace this test may change."""
    with served_here(model, Audience(visitors=False), own_workspace) as address:
        yield address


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
                # V8 would else parse Plotly a second time, for the stack traces of a debugger.
                "--js-flags=--no-enable-lazy-source-positions",
                "--disable-background-networking",
                "--no-proxy-server",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            ],
        )
        yield chromium
        chromium.close()


@pytest.fixture(scope="session")
def spare_windows(browser, shared_app):
    """Windows on the shared server that earlier tests have finished with."""
    return []


@pytest.fixture
def open_page(browser, shared_app, spare_windows):
    """A new visitor's page. An error fails the test, as does an outside request.

    A window that has shown the app before has its scripts compiled, and loads it three times as
    fast. So windows are used again, unless a test gives an address, or an option such as `locale`.
    """
    windows = []

    def open_(url=None, *, viewport=DESKTOP, permissions=(), **options):
        reusable = url is None and not options
        if reusable and spare_windows:
            window = spare_windows.pop()
        else:
            window = Window(browser, url or shared_app, **options)
        window.page.set_viewport_size(viewport)
        window.page.context.grant_permissions(permissions)
        windows.append((window, reusable))
        return window.page

    yield open_
    faults = [fault for window, _ in windows for fault in window.faults]
    for window, reusable in reversed(windows):
        if reusable and not faults:
            window.forget_the_visit()
            spare_windows.append(window)
        else:
            window.page.context.close()
    assert not faults


@pytest.fixture
def page(open_page):
    return open_page()
