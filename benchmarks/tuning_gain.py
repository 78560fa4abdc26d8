"""Measure `nadi tune`: tune on some rows of a source, and score the rest of it and other dialects.

python -m benchmarks.tuning_gain unseen_dev.parquet --others QADI_test.txt

The first file has the columns text, label and source. By default, every source with two labels and
enough rows is measured. `--others` has tweets of every dialect, to see what tuning costs elsewhere.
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
from nadi_core.data.reading import read_corpus
from nadi_core.labels import known_code, region_of
from nadi_core.model.model import Model
from nadi_core.reports.tables import to_markdown
from nadi_core.training.tuning import tune

TEST_ROWS, MIN_TEST_ROWS = 1_500, 100
# An answer of the original model is clear if it has this confidence.
CLEAR = 0.9


def main(
    files: Annotated[list[Path], typer.Argument(help="Parquet files of labelled texts.")],
    source: Annotated[list[str] | None, typer.Option(help="Measure only this source.")] = None,
    others: Annotated[Path | None, typer.Option(help="Labelled tweets of every dialect.")] = None,
    model: Annotated[Path | None, typer.Option(help="By default, the shipped model.")] = None,
    labels: Annotated[int, typer.Option(help="Rows to tune on.")] = 400,
    draws: Annotated[int, typer.Option(min=1)] = 3,
) -> None:
    base, results = nadi_core.load(model), []
    elsewhere = read_corpus(others, gold="required") if others else None
    table = pd.concat(pd.read_parquet(file).rename(columns={"corpus": "source"}) for file in files)
    for name, own in table.groupby("source"):
        usable = own["label"].nunique() > 1 and len(own) >= labels + MIN_TEST_ROWS
        for seed in range(draws if (name in source if source else usable) else 0):
            rows = own.sample(frac=1, random_state=seed)
            corpus = Corpus.of(rows["text"], (known_code(code) or code for code in rows["label"]))
            known, rest = np.split(np.arange(len(corpus)), [labels])
            figures = _measure(base, corpus.take(known), corpus.take(rest[:TEST_ROWS]), elsewhere)
            results.append({"Source": name} | figures)
    means = 100 * pd.DataFrame(results).groupby("Source").mean()
    print(to_markdown(means.T.assign(Mean=means.mean()).reset_index(names="")))


def _measure(base: Model, known: Corpus, rest: Corpus, others: Corpus | None) -> dict[str, float]:
    tuning, gold = tune(base, known), rest.require_gold()
    before, after = base.scores(rest.texts), tuning.model.scores(rest.texts)
    # The baseline reads the log-probabilities, and can give only the labels that it saw.
    seen, unseen = (np.log(s.probabilities + 1e-6) for s in (base.scores(known.texts), before))
    plain = LogisticRegression(max_iter=1_000).fit(seen, known.gold).predict(unseen)
    old, new = accuracy(gold, before.predicted), accuracy(gold, after.predicted)
    held = tuning.model.plausible(after) & after.labels.right_for(gold)
    figures = {
        "Accuracy before": old,
        "Plain regression": accuracy(gold, np.where(before.answered, plain, before.predicted)),
        "Tuned": new,
        "Cross-validated": tuning.figures()["accuracy"][1],
        "Errors fall": (new - old) / (1 - old),
        "Calibration error": calibration_error(after, gold),
        "Plausible sets cover": held[after.answered].any(axis=1).mean(),
    }
    if others is not None:
        regions = [region_of(code) for code in others.require_gold()]
        before, after = base.scores(others.texts), tuning.model.scores(others.texts)
        for moment, scores in (("before", before), ("after", after)):
            answers = [region_of(code) for code in scores.predicted]
            figures[f"Other tweets' region right, {moment}"] = np.equal(regions, answers).mean()
        kept = (after.predicted == before.predicted)[before.confidence >= CLEAR]
        figures["Other tweets' clear answers kept"] = kept.mean()
    return figures


if __name__ == "__main__":
    typer.run(main)
