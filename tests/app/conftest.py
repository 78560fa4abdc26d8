"""The app in this process, so that a test can hand it any model."""

import os
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import numpy as np
import pytest

from benchmarks.served import free_port
from nadi_core.analysis.projection import TweetMap
from nadi_core.ui.access import Audience
from nadi_core.ui.server import serving


def first_two_dimensions(vectors, method, among):
    return TweetMap(np.asarray(among), vectors[among, :2])


@pytest.fixture(scope="module")
def serve(model, tmp_path_factory):
    """Serve until the module ends, and give the address. Maps skip the slow projection."""

    @contextmanager
    def running(audience, home, model, options):
        port = free_port()
        settings = {"NADI_HOME": str(home), "NADI_MIRROR": f"http://127.0.0.1:{port}"}
        with ExitStack() as stack:
            stack.enter_context(
                patch("nadi_core.workspace.workspace.draw_map", first_two_dimensions)
            )
            with patch.dict(os.environ, settings):
                address = stack.enter_context(serving(model, audience, port=port, **options))
            yield address

    with ExitStack() as servers:

        def start(audience, home=None, model=model, **options):
            home = home or tmp_path_factory.mktemp("home")
            return servers.enter_context(running(audience, home, model, options))

        yield start


@pytest.fixture(autouse=True)
def no_real_downloads(monkeypatch):
    monkeypatch.setenv("NADI_MIRROR", f"http://127.0.0.1:{free_port()}")


@pytest.fixture(scope="module")
def public(serve):
    """An app that others can reach, on the sample."""
    return serve(Audience(visitors=True))
