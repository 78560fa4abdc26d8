"""Each of these fails if Gradio changes something undocumented that the app leans on."""

import inspect

import gradio as gr
import pytest

from nadi_core.ui.server import gradio_internals, launch
from nadi_core.ui.server.access import Audience
from tests.served import Page


@pytest.fixture(scope="module")
def shared_app(serve):
    """An app with a share link that leads to itself, and its `Blocks`."""
    launched = []

    def adjust(blocks):
        launched.append((blocks, blocks.server.config.timeout_keep_alive))
        gradio_internals.adjust_server(blocks)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(launch, "adjust_server", adjust)
        patch.setattr(
            "gradio.networking.setup_tunnel", lambda local_port, **_: f"//127.0.0.1:{local_port}"
        )
        url = serve(Audience(visitors=True), share=True)
    return Page(url.replace("https:", "http:")), *launched[0]


def test_a_shared_page_loads_nothing_from_elsewhere(shared_app):
    response = shared_app[0].http.get("/")
    assert 'src="./assets/' in response.text
    assert 'src="http' not in response.text
    assert response.headers["Content-Security-Policy"].startswith("default-src 'self'")


def test_connections_are_kept_longer_than_uvicorn_would(shared_app):
    _, blocks, default = shared_app
    assert default < blocks.server.config.timeout_keep_alive


def test_no_log_of_calls_builds_up(shared_app):
    page, blocks, _ = shared_app
    for _ in range(4):
        page.api("classify", "شلونك")
    assert len(blocks._queue.event_analytics) <= 1
    assert blocks._queue.event_count_at_last_cache == 0


def test_a_quick_import_skips_the_rewriting_of_stubs():
    assert "create_or_modify_pyi(" in inspect.getsource(gr.component_meta)
    assert gr.component_meta.create_or_modify_pyi.__module__ == gradio_internals.__name__
