"""Tell which country's Arabic a tweet is written in.

import nadi_core
nadi_core.load().predict(["شلونك اليوم شخبارك"])
"""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from nadi_core.errors import NadiError
from nadi_core.model.answers import Prediction
from nadi_core.model.model import Model
from nadi_core.model.storage import load_model
from nadi_core.resources import SHIPPED_MODEL

__all__ = ["Model", "NadiError", "Prediction", "load"]


def load(
    model: str | PathLike[str] | None = None,
    *,
    members: str | Iterable[str] | None = None,
    labels: str | Iterable[str] | None = None,
    use_names: bool = False,
) -> Model:
    """Open a model folder, by default the shipped one. See `Model.select` for the options."""
    folder = SHIPPED_MODEL if model is None or model == "shipped" else Path(model).expanduser()
    return load_model(folder).select(members, labels, use_names=use_names)
