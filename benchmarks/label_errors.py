"""How many planted wrong labels `nadi audit` finds, beside cleanlab and the shipped model alone.

python -m benchmarks.label_errors DATA/qadi_dev.parquet DATA/unseen_dev.parquet [--noise far]
python -m benchmarks.label_errors DATA/qadi_train.parquet --time 20000

In each run 5% of the labels of a file are changed. A method's score is the share of planted rows
among as many of its top suspects.
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from cleanlab.rank import get_label_quality_scores
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

import nadi_core
from nadi_core.analysis.audit.suspects import audit
from nadi_core.corpus import Corpus
from nadi_core.data.reading import read_corpus
from nadi_core.labels import is_right, region_of
from nadi_core.model.model import Model
from nadi_core.reports.tables import to_markdown
from nadi_core.support.arrays import Floats, Ints

PLANTED_SHARE = 0.05
# For each kind of noise, the answers that it allows to "is the new label of the same region?".
NOISES = {"far": {False}, "neighbour": {True}, "uniform": {False, True}}


def plant(corpus: Corpus, noise: str, seed: int) -> tuple[Corpus, Ints]:
    """Return the corpus with some labels changed, and the changed rows."""
    wrong_labels = {
        own: [
            code
            for code in corpus.labels
            if not (is_right(code, own) or is_right(own, code))
            and (region_of(code) == region_of(own)) in NOISES[noise]
        ]
        for own in corpus.labels
    }
    random, gold = np.random.default_rng(seed), list(corpus.require_gold())
    changeable = [row for row, code in enumerate(gold) if wrong_labels[code]]
    rows = random.choice(changeable, int(len(gold) * PLANTED_SHARE), replace=False)
    for row in rows:
        gold[row] = str(random.choice(wrong_labels[gold[row]]))
    return replace(corpus, gold=tuple(gold)), rows


def runs(model: Model, clean: Corpus, noise: str, seeds: int) -> Iterator[dict[str, float]]:
    """Yield, for each seed, the percentage of each method's top suspects that were planted."""
    scores = model.scores(clean.texts)
    letters = TfidfVectorizer(
        analyzer="char_wb", ngram_range=(2, 4), min_df=2, sublinear_tf=True, dtype=np.float32
    )
    features = letters.fit_transform(clean.texts)
    regression = LogisticRegression(C=10, solver="saga", tol=1e-2, random_state=0)
    for seed in range(seeds):
        corpus, planted = plant(clean, noise, seed)
        gold = corpus.labels.columns(corpus.gold_array)
        of_label = (scores.probabilities * scores.labels.right_for(corpus.gold_array)).sum(axis=1)
        held_out = cross_val_predict(regression, features, gold, method="predict_proba")
        suspicions: dict[str, Floats] = {
            "nadi audit": audit(model, corpus).suspicion,
            "The model alone": np.where(scores.answered, -of_label, -1),
            "cleanlab": -get_label_quality_scores(gold, held_out),
        }
        yield {
            method: 100 * np.isin(np.argsort(-found, kind="stable")[: len(planted)], planted).mean()
            for method, found in suspicions.items()
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help="labelled texts")
    parser.add_argument("--noise", choices=NOISES, default="far")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--time", type=int, metavar="ROWS", help="only time this many rows")
    options, model, results = parser.parse_args(), nadi_core.load(), []
    for corpus in map(read_corpus, options.files):
        if options.time:
            corpus, start = corpus.sample(options.time), time.process_time()
            audit(model, corpus)
            figures = {"CPU seconds": f"{time.process_time() - start:.0f}"}
        else:
            found = pd.DataFrame(runs(model, corpus, options.noise, options.seeds))
            figures = {name: f"{run.mean():.1f} ± {run.std():.1f}" for name, run in found.items()}
        results.append({"Set": corpus.name, "Rows": f"{len(corpus):,}", **figures})
    print(to_markdown(pd.DataFrame(results)))


if __name__ == "__main__":
    main()
