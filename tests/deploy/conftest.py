import shutil
from pathlib import Path

import pytest
import yaml

from tests.workspace.mirror import serving_files

ROOT = Path(__file__).parent.parent.parent


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A small clone, as the current folder."""
    root = tmp_path / "project"
    (root / "nadi_core").mkdir(parents=True)
    for name in ("Spacefile", "pyproject.toml", "app.py", "nadi_core/__init__.py"):
        shutil.copyfile(ROOT / name, root / name)
    monkeypatch.chdir(root)
    return root


@pytest.fixture
def configure(project):
    """Change some settings in the clone's Spacefile."""

    def change(**settings):
        path = project / "Spacefile"
        path.write_text(yaml.safe_dump(yaml.safe_load(path.read_bytes()) | settings))

    return change


@pytest.fixture
def space(tmp_path):
    return tmp_path / "space"


@pytest.fixture(autouse=True)
def mirror(tmp_path_factory, monkeypatch):
    with serving_files(tmp_path_factory.mktemp("mirror")) as server:
        monkeypatch.setenv("NADI_MIRROR", server.url)
        yield server
