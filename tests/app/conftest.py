"""The app in this process, so that a test can hand it any model."""

import time
from contextlib import ExitStack

import pytest

from nadi_core.ui.server.access import Audience
from nadi_core.ui.server.gradio_internals import quick_imports
from tests.served import jobs_in_threads, served_here

with quick_imports():
    import gradio  # noqa: F401


@pytest.fixture(scope="module")
def serve(model, tmp_path_factory):
    """Serve until the module ends, and give the address."""
    with ExitStack() as servers:

        def start(audience, home=None, model=model, **options):
            home = home or tmp_path_factory.mktemp("home")
            return servers.enter_context(served_here(model, audience, home, **options))

        yield start


@pytest.fixture(scope="module")
def quick_jobs():
    with jobs_in_threads():
        yield


@pytest.fixture(scope="module")
def public(serve):
    """An app that others can reach, on the sample."""
    return serve(Audience(visitors=True))


@pytest.fixture
def eventually():
    def holds(condition):
        deadline = time.monotonic() + 60
        while not condition() and time.monotonic() < deadline:
            time.sleep(0.05)
        return condition()

    return holds
