"""Measure `nadi tune`: tune on some rows of a source, and score the rest of it.

python benchmarks/tuning_gain.py labelled.parquet --source tatoeba --model DIR

Each file has the columns text, label, and source or corpus.
"""

from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from sklearn.linear_model import LogisticRegression

import nadi_core
from nadi_core.analysis.metrics import accuracy, calibration_error
from nadi_core.corpus import Corpus
from nadi_core.labels import known_code
from nadi_core.model.model import Model
from nadi_core.training.tuning import tune

TEST_ROWS = 1_500


def main(
    files: Annotated[list[Path], typer.Argument(help="Parquet files of labelled texts.")],
    source: Annotated[list[str], typer.Option(help="A source that the model never saw.")],
    model: Annotated[Path | None, typer.Option(help="By default, the shipped model.")] = None,
    labels: Annotated[int, typer.Option(help="Rows to tune on.")] = 400,
    draws: Annotated[int, typer.Option(min=1)] = 3,
) -> None:
    base, results = nadi_core.load(model), {}
    table = pd.concat(pd.read_parquet(file).rename(columns={"corpus": "source"}) for file in files)
    for name in source:
        for seed in range(draws):
            rows = table[table["source"] == name].sample(frac=1, random_state=seed)
            corpus = Corpus.of(rows["text"], (known_code(code) or code for code in rows["label"]))
            known, rest = np.split(np.arange(len(corpus)), [labels])
            results[name, seed] = _measure(base, corpus.take(known), corpus.take(rest[:TEST_ROWS]))
    means = pd.DataFrame(results).T.groupby(level=0, sort=False).mean()
    print((100 * means.T).to_string(float_format="%.1f"))


def _measure(base: Model, known: Corpus, rest: Corpus) -> dict[str, float]:
    tuning, gold = tune(base, known), rest.require_gold()
    before, after = base.scores(rest.texts), tuning.model.scores(rest.texts)
    # The baseline reads the log-probabilities, and can give only the labels that it saw.
    seen, unseen = (np.log(s.probabilities + 1e-6) for s in (base.scores(known.texts), before))
    plain = LogisticRegression(max_iter=1_000).fit(seen, known.gold).predict(unseen)
    old, new = accuracy(gold, before.predicted), accuracy(gold, after.predicted)
    held = tuning.model.plausible(after) & after.labels.right_for(gold)
    return {
        "Accuracy before": old,
        "Plain regression": accuracy(gold, np.where(before.answered, plain, before.predicted)),
        "Tuned": new,
        "Cross-validated": tuning.figures()["accuracy"][1],
        "Errors fall": (new - old) / (1 - old),
        "Calibration error": calibration_error(after, gold),
        "Plausible sets cover": held[after.answered].any(axis=1).mean(),
    }


if __name__ == "__main__":
    typer.run(main)
