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
    """Open a model.

    Args:
        model: A model's folder. None or `"shipped"` is the model that comes with nadi.
        members: The members that vote, as a list or as `"A,B"`. By default the model's own choice.
        labels: The labels that may be answers: a list, `"KW,BH"`, `"Gulf"` or `"countries"`.
        use_names: Whether names and hashtags count, to guess an author's country.

    Returns:
        The model. Each member's weights are read when it is first used.

    Raises:
        NadiError: If the folder holds no model or a damaged one, or a member or label is unknown.

    Example:
        >>> load().predict("إنت عامل إيه النهارده")[0].dialect
        'EG'
    """
    folder = SHIPPED_MODEL if model is None or model == "shipped" else Path(model).expanduser()
    return load_model(folder).select(members, labels, use_names=use_names)
