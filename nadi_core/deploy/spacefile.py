"""The deploy manifest."""

from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from nadi_core.errors import InputError

SPACEFILE = "Spacefile"
SHIPPED = "shipped"
# Where a built Space keeps the model and the corpora that were uploaded with it.
MODEL_FOLDER = "model"
CORPORA_FOLDER = "corpora"


class Spacefile(BaseModel):
    """Paths are relative to the folder that the file is in."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    format: Literal[1]
    space: dict[str, Any] = {}
    hardware: str = "cpu-basic"
    model: str = SHIPPED
    corpora: list[str] = []
    files: list[str]

    def model_folder(self, root: Path) -> Path | None:
        """None for the shipped model."""
        return None if self.model == SHIPPED else root / Path(self.model).expanduser()


def read_spacefile(path: Path) -> Spacefile:
    if not path.is_file():
        raise InputError(f"There is no {path}; run this in a clone of nadi, or pass --spacefile.")
    try:
        return Spacefile.model_validate(yaml.safe_load(path.read_bytes()))
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    except ValidationError as error:
        faults = (": ".join([*map(str, fault["loc"]), fault["msg"]]) for fault in error.errors())
        raise InputError(f"{path} cannot be used: {'; '.join(faults)}.") from error
