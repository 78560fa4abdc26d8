"""Each of these fails if Gradio changes something undocumented that the app leans on."""

import subprocess
import sys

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
    assert callable(gr.component_meta.create_or_modify_pyi)
    program = (
        "from nadi_core.ui.server.gradio_internals import quick_imports\n"
        "with quick_imports(): import gradio\n"
        "print(gradio.component_meta.create_or_modify_pyi.__module__)"
    )
    said = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert said.stdout.strip() == gradio_internals.__name__, said.stderr


def test_tabs_do_not_import_gradio_which_would_slow_every_worker():
    program = (
        "import sys, nadi_core.ui.tabs.workbench.tabs\n"
        "from nadi_core.ui.tabs import batch, classify, corpora, dialects\n"
        "print('gradio' in sys.modules)"
    )
    said = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert said.stdout.strip() == "False", said.stderr
