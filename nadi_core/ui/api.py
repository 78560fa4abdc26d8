"""The two public endpoints. Every other listener is private."""

from collections.abc import Callable
from typing import Any

from gradio.events import api

from nadi_core.errors import InputError
from nadi_core.model.model import Model
from nadi_core.ui.i18n import Translator
from nadi_core.ui.lanes import Lane, in_lane, lane_options

ENDPOINTS = ("classify", "classify_batch")
MAX_BATCH_TEXTS = 1_000


def build(model: Model) -> None:
    def classify(text: str) -> dict[str, Any]:
        """Tell which country's Arabic one text is written in."""
        if not isinstance(text, str):
            raise InputError("/classify takes one string.")
        return model.predict(text)[0].to_dict()

    def classify_batch(texts: list[str]) -> list[dict[str, Any]]:
        """One prediction for each of a list of texts, in order."""
        if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
            raise InputError("/classify_batch takes a list of strings.")
        if len(texts) > MAX_BATCH_TEXTS:
            raise InputError(
                f"There are {len(texts):,} texts, and the limit is {MAX_BATCH_TEXTS:,} a call."
            )
        return [prediction.to_dict() for prediction in model.predict(texts)]

    _publish(classify, "typing")
    _publish(classify_batch, "list")


def _publish(handler: Callable[..., Any], lane: Lane) -> None:
    api(in_lane(handler, lane, Translator()), api_name=handler.__name__, **lane_options(lane))
