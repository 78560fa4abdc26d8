"""Dev macro-F1 of the compact recipe on growing samples of the shipped model's training rows.

python -m benchmarks.learning_curve [DATA] [--shares 0.125 0.25 0.5 1] [--work runs/shipped]
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from nadi_core.analysis.metrics import macro_f1
from nadi_core.ensemble.calibration import DevLogits, cross_validate
from nadi_core.labels import COUNTRIES
from nadi_core.model.model import Model
from nadi_core.reports.tables import to_markdown
from nadi_core.text.batches import OF_NAMES
from nadi_core.training.recipes import load_recipe
from nadi_core.training.runner import run_recipe
from train.shipped_data import DATA, training_and_dev


def dev_f1(model: Model, members: list[str]) -> float:
    """Return macro-F1 over the countries. Each row is judged by a combiner fitted without it."""
    assert model.dev is not None
    logits = {name: model.dev.logits[name] for name in members}
    countries = model.all_labels.columns(COUNTRIES)
    predicted = countries[cross_validate(DevLogits(logits, model.dev.gold))[:, countries].argmax(1)]
    dialect = np.isin(model.dev.gold, countries)
    return macro_f1(model.dev.gold[dialect], predicted[dialect])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=DATA)
    parser.add_argument("--shares", type=float, nargs="+", default=[0.125, 0.25, 0.5, 1])
    parser.add_argument("--work", type=Path, default=Path("runs/shipped"), help="to resume from")
    options = parser.parse_args()
    training, dev = training_and_dev(options.data)
    recipe = load_recipe("compact")
    names = [member.name for member in recipe.members if member.reads not in OF_NAMES]
    choices = {"All": names} | {name: [name] for name in names}
    rows = []
    for share in options.shares:
        samples = [corpus.sample(round(share * len(corpus))) for corpus in training]
        with TemporaryDirectory() as out:
            model = run_recipe(recipe, samples, dev, Path(out), work=options.work / "members")
        figures = {title: 100 * dev_f1(model, members) for title, members in choices.items()}
        rows.append({"Training rows": f"{sum(map(len, samples)):,}", **figures})
    print(to_markdown(pd.DataFrame(rows)))


if __name__ == "__main__":
    main()
