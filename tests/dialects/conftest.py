import numpy as np
import pytest

from nadi_core.corpus import Corpus
from nadi_core.labels import COUNTRIES_AND_MSA
from nadi_core.scores import Scores, softmax


class World:
    """Gaussian classes whose exact posteriors are known, under the shares of `dev_rows`."""

    labels = COUNTRIES_AND_MSA

    def __init__(self, dev_rows, separation=2.0):
        self.random = np.random.default_rng(0)
        self.separation = separation
        self.log_prior = np.log([dev_rows[code] for code in self.labels])
        self.dev = self.draw(dev_rows)

    def draw(self, rows, clarity=1.0, lean=None):
        """Another domain has less `clarity`, and a `lean` towards some labels in every row."""
        gold = tuple(code for code, count in rows.items() for _ in range(count))
        signal = clarity * self.separation * np.eye(len(self.labels))[self.labels.columns(gold)]
        signal += [(lean or {}).get(code, 0) for code in self.labels]
        evidence = self.separation * (signal + self.random.normal(size=signal.shape))
        return Scores.of(softmax(evidence + self.log_prior).astype(np.float32), self.labels), gold


@pytest.fixture
def world():
    """MSA is five times as common in dev as a country, so the prior is not uniform."""
    return World(dict.fromkeys(World.labels, 150) | {"MSA": 750})


@pytest.fixture
def confusing_world():
    """The model often mistakes one Gulf country for another, as the shipped one does."""
    return World(dict.fromkeys(World.labels, 150), separation=1.6)


@pytest.fixture(scope="session")
def write_corpus(tmp_path_factory):
    def write(corpus):
        path = tmp_path_factory.mktemp("corpus") / "tweets.tsv"
        rows = (f"{text}\t{code}\n" for text, code in zip(corpus.texts, corpus.gold, strict=True))
        path.write_text("text\tlabel\n" + "".join(rows), "utf-8")
        return path

    return write


@pytest.fixture(scope="session")
def invented():
    """Tweets of six made-up dialects, each a mix of its own words and of shared ones."""
    codes = ("MA", "EG", "SY", "IQ", "KW", "YE")
    letters = list("بتجحدرزسشصطعفقكلمن")
    words = np.random.default_rng(0).choice(letters, (len(codes) + 1, 30, 5))
    *own, common = (["".join(word) for word in group] for group in words)

    def tweets(rows, seed, without=()):
        random = np.random.default_rng(seed)
        texts, gold = [], []
        for code, vocabulary in zip(codes, own, strict=True):
            for _ in range(0 if code in without else rows):
                chosen = [*random.choice(vocabulary, 3), *random.choice(common, 4)]
                texts.append(" ".join(random.permutation(chosen)))
                gold.append(code)
        return Corpus.of(texts, gold, f"invented-{seed}")

    return tweets
