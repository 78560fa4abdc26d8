"""Where the workspace is, and where things lie within it."""

import os
from pathlib import Path

from platformdirs import user_data_path

CORPORA_FOLDER = "corpora"
VERDICTS_FILE = "verdicts.sqlite"


def workspace_home(home: Path | str | None = None) -> Path:
    """Return `home`, or else `NADI_HOME`, or else the platform's folder for a user's data."""
    home = home or os.environ.get("NADI_HOME") or user_data_path("nadi", appauthor=False)
    return Path(home).expanduser().absolute()
