"""Train the binary classifiers that ship with nadi, for models that have none of their own.

python train/binary_classifiers.py DATA
"""

import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from nadi_core.data.reading import read_corpus
from nadi_core.errors import NadiError
from nadi_core.model.storage import save_model
from nadi_core.shares.binary import SHIPPED_CLASSIFIERS
from nadi_core.training.recipes import load_recipe
from nadi_core.training.runner import run_recipe

NOTES = {
    "Use": "Each classifier tells one dialect from the rest. `nadi dialects` reads how sure they "
    "are on a set, to find the dialects that it lacks. To label tweets, use the shipped model.",
    "Credit": "Trained on QADI (Abdelali, Mubarak, Samih, Hassan and Darwish; QCRI). "
    "The weights hold hashed features, and no tweet.",
}


def main(
    data: Annotated[Path, typer.Argument(help="The folder of qadi_train and qadi_dev.parquet.")],
) -> None:
    train, dev = (
        read_corpus(data / f"qadi_{part}.parquet", gold="required") for part in ("train", "dev")
    )
    with TemporaryDirectory() as folder:
        model = run_recipe(load_recipe("binary"), [train], dev, Path(folder, "binary"), notes=NOTES)
        # The rows' hashes would be a quarter of the size, and nothing here is checked for leaks.
        provenance = replace(model.provenance, training_hashes=None)
        save_model(replace(model, provenance=provenance), SHIPPED_CLASSIFIERS, overwrite=True)


if __name__ == "__main__":
    try:
        typer.run(main)
    except NadiError as error:
        sys.exit(str(error))
