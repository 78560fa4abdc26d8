"""The deploy manifest."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from nadi_core.errors import InputError, require_known_format
from nadi_core.support.validation import checked, parse_yaml

SPACEFILE = "Spacefile"
SHIPPED = "shipped"
# Where a built Space keeps the model and the corpora that were uploaded with it.
MODEL_FOLDER = "model"
CORPORA_FOLDER = "corpora"


@dataclass(frozen=True, kw_only=True)
class Spacefile:
    """What to put on a Space. Paths are relative to the folder that the file is in."""

    format: Literal[1]
    space: dict[str, Any] = field(default_factory=dict)
    hardware: str = "cpu-basic"
    model: str = SHIPPED
    corpora: list[str] = field(default_factory=list)
    files: list[str]

    def model_folder(self, root: Path) -> Path | None:
        """Return the folder of the model to serve, or None for the shipped model."""
        return None if self.model == SHIPPED else root / Path(self.model).expanduser()


def read_spacefile(path: Path) -> Spacefile:
    if not path.is_file():
        raise InputError(f"There is no {path}; run this in a clone of nadi, or pass --spacefile.")
    values = parse_yaml(path.read_bytes(), str(path))
    if isinstance(values, dict) and isinstance(values.get("format"), int):
        require_known_format(values["format"], 1, path)
    return checked(Spacefile, values, str(path))
