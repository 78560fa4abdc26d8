import pytest

from nadi_core.workspace import Workspace
from nadi_core.workspace.sample import sample_corpus
from tests.workspace.mirror import serving_files


@pytest.fixture
def workspace():
    return Workspace()


@pytest.fixture
def tweets():
    """A small labelled corpus that is not the sample: a new object for each test."""
    return sample_corpus().take(range(0, 950, 10))


@pytest.fixture(autouse=True)
def mirror(tmp_path_factory, monkeypatch):
    with serving_files(tmp_path_factory.mktemp("mirror")) as server:
        monkeypatch.setenv("NADI_MIRROR", server.url)
        yield server
