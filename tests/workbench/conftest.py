import numpy as np
import pytest

from nadi_core.analysis.evaluation import Evaluation
from nadi_core.corpus import Corpus
from nadi_core.labels import LabelSpace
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
