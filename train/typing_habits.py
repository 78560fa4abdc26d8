"""Train the classifier of typing habits that `nadi audit` adds to a model's evidence.

python -m train.typing_habits [DATA]

It learns from those of QADI's training tweets that are as their authors typed them. Run it again
if the shipped model is given other training rows.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import hstack
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

import nadi_core
from nadi_core.analysis.audit.typing_habits import CountryHabits, outline_grams
from nadi_core.corpus import Corpus
from nadi_core.labels import COUNTRIES
from nadi_core.resources import SHIPPED_HABITS
from train.shipped_data import DATA

_MIN_TEXTS_A_GRAM = 4
# This turns margins into rough log-odds. The audit fits the exact scale to each corpus.
_MARGIN_SCALE = 4


def as_typed(data: Path) -> Corpus:
    """Return the tweets that no copy of QADI has normalised, and that the shipped model records.

    The audit asks that model which rows the classifier may have learnt by heart.
    """
    rows = pd.read_parquet(data / "qadi_train.parquet").query("form == 'raw'")
    corpus = Corpus.of(rows["text"], rows["label"])
    seen = nadi_core.load().seen(corpus.texts)
    assert seen is not None
    return corpus.take(seen)


def fit(corpus: Corpus) -> CountryHabits:
    """Return the weights of the habits, fitted beside those of the words, which are then dropped.

    A model has read the words already. This way a habit is weighed only for what it adds to them.
    """
    grams = outline_grams(corpus.texts)
    columns = np.flatnonzero(np.bincount(grams.indices) >= _MIN_TEXTS_A_GRAM)
    words = TfidfVectorizer(token_pattern=r"\S+", min_df=2, binary=True, dtype=np.float32)
    features = hstack([normalize(grams[:, columns]), words.fit_transform(corpus.normalised)], "csr")
    machine = LinearSVC(C=0.3, dual=True, tol=0.1, class_weight="balanced", random_state=0)
    machine.fit(features, COUNTRIES.columns(corpus.require_gold()))
    weights = _MARGIN_SCALE * machine.coef_[:, : len(columns)].T
    return CountryHabits(columns.astype(np.int32), np.ascontiguousarray(weights, np.float16))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=DATA)
    fit(as_typed(parser.parse_args().data)).save(SHIPPED_HABITS)


if __name__ == "__main__":
    main()
