import numpy as np
import pandas as pd
import pytest

from nadi_core.analysis.evaluation import Evaluation
from nadi_core.corpus import Corpus
from nadi_core.labels import LabelSpace, region_of
from nadi_core.scores import Scores
from nadi_core.workspace.sample import sample_corpus

LABELS = LabelSpace(("EG", "KW", "BH", "MSA"))
# Model-written texts, each with a gold label and probabilities over LABELS.
ROWS = [
    ("شلونك اليوم", "KW", [0.0, 0.9, 0.1, 0.0]),
    ("وايد حلو الجو اليوم بالديرة يا جماعة", "KW", [0.0, 0.3, 0.7, 0.0]),
    ("ويش صاير", "BH", [0.0, 0.6, 0.4, 0.0]),
    ("إزيك عامل إيه", "EG", [0.02, 0.95, 0.03, 0.0]),
    ("أعلنت الوزارة النتائج", "EG", [0.5, 0.1, 0.1, 0.3]),
    ("Good Morning", "BH", [0.0, 0.0, 0.0, 0.0]),
]


@pytest.fixture
def small():
    """Rows 0 and 4 are right, 1 and 2 swap Kuwait and Bahrain, 3 is far off, and 5 is `und`."""
    texts, gold, probabilities = zip(*ROWS, strict=True)
    return Evaluation(Corpus.of(texts, gold), Scores.of(np.array(probabilities), LABELS))


@pytest.fixture(scope="session")
def answering():
    """Makes an evaluation of bare labels."""

    def make(gold, predicted, texts=None):
        labels = LabelSpace.of([*gold, *predicted])
        scores = Scores.of(np.eye(len(labels))[labels.columns(predicted)], labels)
        return Evaluation(Corpus.of(texts or ["نص"] * len(gold), gold), scores)

    return make


@pytest.fixture(scope="session")
def sample(model):
    """The shipped model on the sample corpus."""
    return Evaluation.of(model, sample_corpus())


@pytest.fixture(scope="session")
def unequal_systems(sample, tmp_path_factory):
    """Files for the sample: probabilities of all labels, of eight, of regions, and bare labels."""
    full = pd.DataFrame(sample.scores.probabilities + 1e-6, columns=sample.scores.labels.codes)
    eight = full[["EG", "MA", "KW", "SY", "IQ", "TN", "SD", "YE"]]
    tables = {
        "all.csv": full,
        "eight.csv": eight.div(eight.sum(axis=1), axis=0),
        "regions.csv": full.T.groupby(region_of).sum().T,
        "bare.csv": full.idxmax(axis=1).rename("prediction"),
    }
    unanswered, folder = ~sample.scores.answered, tmp_path_factory.mktemp("systems")
    for name, table in tables.items():
        table[unanswered] = "und" if name == "bare.csv" else 0
        table.to_csv(folder / name, index=False)
    return [folder / name for name in tables]
