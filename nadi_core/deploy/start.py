"""What the app does before it serves on a Space."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from nadi_core.deploy.spacefile import CORPORA_FOLDER, SPACEFILE, read_spacefile
from nadi_core.errors import NadiError
from nadi_core.workspace.corpora import CorpusStore, read_entry, read_stored
from nadi_core.workspace.fetching import fetch


@dataclass(frozen=True)
class Space:
    """The model to serve (None for the shipped one), and the corpora that could not be had."""

    model: Path | None
    unfetched: list[str]


def start_space() -> Space | None:
    """On a Space, put the Spacefile's corpora in the workspace. Elsewhere, do nothing."""
    if not os.environ.get("SPACE_ID"):
        return None
    # Told that it is on Spaces, Gradio opens a second port that reloads code, and has the page
    # call huggingface.co for a banner.
    os.environ.pop("SYSTEM", None)
    _check_in_with_zero_gpu()
    root = Path.cwd()
    if not (root / SPACEFILE).is_file():
        return Space(None, [])
    spacefile = read_spacefile(root / SPACEFILE)
    workspace = CorpusStore(public_only=True)
    unfetched: list[str] = []
    # The newest corpus is the default, and that should be the one listed first.
    for name in reversed(spacefile.corpora):
        try:
            _add_or_fetch(workspace, name, root / CORPORA_FOLDER / f"{name}.parquet")
        except (NadiError, OSError) as error:
            print(f"nadi: {error}", file=sys.stderr)
            unfetched.insert(0, name)
    return Space(spacefile.model_folder(root), unfetched)


def _add_or_fetch(workspace: CorpusStore, name: str, uploaded: Path) -> None:
    if uploaded.is_file():
        entry = read_entry(uploaded)
        workspace.add(name, read_stored(entry), entry.role, public=entry.public, overwrite=True)
    else:
        fetch(workspace, name)


def _check_in_with_zero_gpu() -> None:
    """ZeroGPU stops an app that has declared no GPU function by the time it launches."""
    if os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "t", "true"):
        # Each call on the GPU would queue, and spend a visitor's daily quota on one keystroke.
        os.environ["NADI_DEVICE"] = "cpu"
        import spaces

        spaces.GPU(lambda: None)
