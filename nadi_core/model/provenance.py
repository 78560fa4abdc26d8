"""The record of where a model came from: its recipe, its data and its notes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from nadi_core.corpus import Corpus
from nadi_core.support.arrays import Ints, Mask
from nadi_core.text.normalising import same_as_any

# Headings of the card.
DEV_SCORES = "Dev scores"
ORIGIN = "Origin"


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

    def has_rows(self, hashes: Ints, *, dev: bool = False) -> Mask | None:
        """Return which `row_hashes` are of training (or `dev`) rows, or None if not recorded."""
        known = self.dev_hashes if dev else self.training_hashes
        return None if known is None else same_as_any(hashes, known)

    def calibrated_on(self, dev: Corpus, report: str) -> "Provenance":
        """Return the record with one more dev set, and with a `report` of the scores on it."""
        data = [*self.data, describe_corpus(dev, "dev")]
        earlier = [] if self.dev_hashes is None else [self.dev_hashes]
        return replace(
            self,
            data=list({(entry["fingerprint"], entry["role"]): entry for entry in data}.values()),
            notes={DEV_SCORES: report, **self.notes},
            dev_hashes=np.concatenate([*earlier, dev.row_hashes]),
        )


def source_name(source: str) -> str:
    """Return a hub name as it is, or a folder's name without its path, which may be private."""
    folder = Path(source).expanduser()
    return folder.resolve().name if folder.is_dir() else source


def describe_corpus(corpus: Corpus, role: str) -> dict[str, Any]:
    name = f"{corpus.name} (model-written)" if corpus.model_written else corpus.name
    return {"name": name, "role": role, "rows": len(corpus), "fingerprint": corpus.fingerprint}


def left_out_section(sentences: Sequence[str]) -> dict[str, str]:
    """Return the card's section on the rows and labels that were left out, if any were."""
    return {"Left out": "\n".join(f"- {sentence}" for sentence in sentences)} if sentences else {}
