"""Train the shipped model, calibrate it, and write it into the package with its card.

python -m train.shipped_model [DATA] [--work runs/shipped] [--arabizi FOLDER]

DATA holds the files that train/shipped_data.py names. `--arabizi` is a folder that train/arabizi.py
has written; without it the shipped reader is kept. Afterwards run train/sample_maps.py.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from benchmarks.model_report import card_notes
from nadi_core.corpus import Corpus
from nadi_core.members.arabizi import Arabizi
from nadi_core.model.model import Model
from nadi_core.model.storage import save_model
from nadi_core.resources import SHIPPED_MODEL
from nadi_core.training.recipes import load_recipe
from nadi_core.training.runner import run_recipe
from train.shipped_calibration import calibrated
from train.shipped_data import DATA, DEV, TEST, by_source, training_and_dev

_LIMITS = """\
- QADI has 2,525 authors, shared by its training and test sets, so its scores flatter the model.
- Its labels are 91.5% right, by its paper's own check, and name an author's country, not a text's.
- A name that is not set aside, and any other word of a local topic, still counts as evidence.
- Mauritania, Somalia and Djibouti are not among the labels: their Arabic gets another country."""


def finished(model: Model, dev: Corpus, data: Path, arabizi: Path, qadi: str) -> Model:
    """Return the trained model, calibrated, with the reader of Arabizi and its card's notes."""
    model = calibrated(model, dev, by_source(data / "unseen_dev.parquet"))
    model = replace(model, arabizi=Arabizi.load(arabizi))
    credit = (Path(__file__).parent / "shipped_credit.md").read_text("utf-8")
    notes = card_notes(model, data, qadi) | {"Credit": credit, "Limits": _LIMITS}
    return replace(model, provenance=replace(model.provenance, notes=notes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=DATA)
    parser.add_argument("--work", type=Path, default=Path("runs/shipped"), help="to resume from")
    parser.add_argument("--arabizi", type=Path, default=SHIPPED_MODEL)
    parser.add_argument("--trial", action="store_true", help="measure on dev, and leave it in WORK")
    options = parser.parse_args()
    training, dev = training_and_dev(options.data)
    out, work = options.work / "model", options.work / "members"
    model = run_recipe(
        load_recipe("compact"), training, dev, out, work=work, overwrite=True, name="nadi-compact"
    )
    model = finished(model, dev, options.data, options.arabizi, DEV if options.trial else TEST)
    save_model(model, options.work / "trial" if options.trial else SHIPPED_MODEL, overwrite=True)


if __name__ == "__main__":
    main()
