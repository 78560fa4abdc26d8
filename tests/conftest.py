"""Fixtures that every test can use."""

import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

import nadi_core
from nadi_core.cli import main
from nadi_core.members.table import packing
from nadi_core.model.storage import load_model
from nadi_core.resources import SHIPPED_MODEL
from tests.served import free_port

SHARED = Path(__file__).parent.parent.parent / "shared"
# The folders whose tests share servers, or libraries that take seconds to import.
TOGETHER = {"app": "gradio", "browser": "gradio", "model": "torch", "training": "torch"}

# Whatever the code under test does, no library reports home.
os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}

settings.register_profile("seeded", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep in one process the tests of a file, and those of each of the `TOGETHER` groups."""
    for item in items:
        group = TOGETHER.get(item.path.parent.name, f"{item.path.parent.name}-{item.path.stem}")
        item.add_marker(pytest.mark.xdist_group(group))


def pytest_collection_finish():
    gc.freeze()


def pytest_runtest_teardown(item, nextitem):
    """After each file, stop the collector from walking through the libraries that it loaded."""
    if nextitem is None or nextitem.path != item.path:
        gc.freeze()


@pytest.fixture(autouse=True)
def own_workspace(tmp_path_factory, monkeypatch):
    """No test touches the user's workspace."""
    home = tmp_path_factory.mktemp("workspace")
    monkeypatch.setenv("NADI_HOME", str(home))
    return home


@pytest.fixture(autouse=True)
def no_real_downloads(monkeypatch):
    """A download goes to a closed port, unless the test has set up a mirror."""
    monkeypatch.setenv("NADI_MIRROR", f"http://127.0.0.1:{free_port()}")


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the real tweets in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def model():
    return nadi_core.load()


@pytest.fixture(autouse=True)
def shipped_model_read_once(model, monkeypatch):
    """Each command and example would otherwise check the model's files again."""

    def load(folder):
        return model if folder == SHIPPED_MODEL else load_model(folder)

    monkeypatch.setattr(nadi_core, "load_model", load)


@pytest.fixture
def quick_tuning(monkeypatch):
    """Rehearsing and compressing are most of tuning's work. Less of each will often do."""
    from nadi_core.training import tuning

    rehearsed = tuning._rehearsed_texts
    monkeypatch.setattr(tuning, "_rehearsed_texts", lambda corpus: rehearsed(corpus)[::10])
    monkeypatch.setattr(packing, "_COMPRESSION_LEVEL", 1)


@pytest.fixture
def nadi(capsys):
    """Run the command in this process, and give its status, output and errors."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run
