"""How many planted wrong labels `nadi audit` finds, beside cleanlab and the shipped model alone.

python -m benchmarks.label_errors [DATA] [--seeds 2]

In each run 5% of the labels are changed to a label of another region. A method's score is the share
of planted rows among as many of its top suspects. The last line times an audit of 20,000 rows.
"""

import argparse
import time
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
from nadi_core.labels import region_of
from nadi_core.model.model import Model
from nadi_core.reports.tables import to_markdown
from nadi_core.support.arrays import Floats, Ints

PLANTED_SHARE = 0.05
TIMED_ROWS = 20_000


def plant(corpus: Corpus, seed: int) -> tuple[Corpus, Ints]:
    """Return the corpus with some labels changed to another region's, and the changed rows."""
    random, gold = np.random.default_rng(seed), list(corpus.require_gold())
    rows = random.choice(len(gold), int(len(gold) * PLANTED_SHARE), replace=False)
    for row in rows:
        others = [code for code in corpus.labels if region_of(code) != region_of(gold[row])]
        gold[row] = others[random.integers(len(others))]
    return replace(corpus, gold=tuple(gold)), rows


def by_audit(model: Model, corpus: Corpus) -> Floats:
    return audit(model, corpus).suspicion


def by_model_alone(model: Model, corpus: Corpus) -> Floats:
    scores = model.scores(corpus.texts)
    of_label = (scores.probabilities * scores.labels.right_for(corpus.require_gold())).sum(axis=1)
    return np.where(scores.answered, 1 - of_label.astype(np.float64), 0)


def by_cleanlab(_model: Model, corpus: Corpus) -> Floats:
    """cleanlab's ranking, from a cross-validated logistic regression on letter n-grams."""
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), min_df=2, sublinear_tf=True)
    features, gold = letters.fit_transform(corpus.texts), corpus.labels.columns(corpus.gold_array)
    regression = LogisticRegression(C=10, tol=1e-3)
    probabilities = cross_val_predict(regression, features, gold, method="predict_proba")
    return np.asarray(1 - get_label_quality_scores(gold, probabilities))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared/data"))
    parser.add_argument("--seeds", type=int, default=2)
    options, model = parser.parse_args(), nadi_core.load()
    methods = {"nadi audit": by_audit, "The model alone": by_model_alone, "cleanlab": by_cleanlab}
    runs = []
    for name in ("qadi_dev", "unseen_dev"):
        clean = read_corpus(options.data / f"{name}.parquet")
        for seed in range(options.seeds):
            corpus, planted = plant(clean, seed)
            for method, suspicion in methods.items():
                top = np.argsort(-suspicion(model, corpus), kind="stable")[: len(planted)]
                runs.append({"Method": method, "set": name, "found": np.isin(top, planted).mean()})
    found = pd.DataFrame(runs).groupby(["Method", "set"], sort=False)["found"]
    cells = found.agg(lambda run: f"{run.mean():.1%} ({run.min():.1%} to {run.max():.1%})")
    print(to_markdown(cells.unstack(sort=False).reset_index()))

    large = read_corpus(options.data / "qadi_train.parquet").sample(TIMED_ROWS)
    start = time.process_time()
    audit(model, large)
    print(f"\nAn audit of {len(large):,} tweets: {time.process_time() - start:.0f} s of CPU time.")


if __name__ == "__main__":
    main()
