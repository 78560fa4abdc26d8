"""Where a model came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from nadi_core.arrays import Ints


@dataclass(frozen=True, eq=False)
class Provenance:
    """The record that a model's manifest and card are made from."""

    name: str
    recipe: Mapping[str, Any] = field(default_factory=dict)
    # For each corpus: its name, role ("train" or "dev"), rows and fingerprint.
    data: Sequence[Mapping[str, Any]] = ()
    # Sections of the card, as heading to Markdown.
    notes: Mapping[str, str] = field(default_factory=dict)
    # True if the model holds the text of a private corpus.
    private: bool = False
    # `row_hashes` of the training and dev rows; None where they are not known.
    training_hashes: Ints | None = None
    dev_hashes: Ints | None = None
