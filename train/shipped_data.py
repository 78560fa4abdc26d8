"""The corpora that the shipped model is trained and calibrated on."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

from nadi_core.corpus import Corpus
from nadi_core.data.reading import read_corpus
from nadi_core.labels import MSA, known_code
from nadi_core.text.normalising import row_hashes

DATA = Path("../shared/data")
DEV, TEST = "qadi_dev.parquet", "QADI_test.txt"
# MSA's share of dev becomes its prior, through the bias that calibration fits.
_MSA_DEV_ROWS = 220
_NOT_ARABIC_DEV_ROWS = 1000
# These sources are not used, because they were collected by the names of places and half of each is
# MSA.
_UNUSED = ("sudsenti_tweets", "ciad_iraqi")


def by_source(path: Path, column: str = "source") -> list[Corpus]:
    """Return a corpus for each source in a file."""
    frame = pq.read_table(path).to_pandas()
    return [
        Corpus.of(rows["text"], [known_code(code) or code for code in rows["label"]], str(name))
        for name, rows in frame.groupby(column)
    ]


def training_and_dev(data: Path) -> tuple[list[Corpus], Corpus]:
    msa, msa_dev = _split(_table(data, "msa_tweets"), _MSA_DEV_ROWS)
    qadi = Corpus.join([_table(data, "qadi_extra5"), _table(data, "qadi_train")], "QADI")
    others = by_source(data / "other_dialect_corpora.parquet", "corpus")
    others += by_source(data / "wider_train.parquet") + by_source(data / "more_train.parquet")
    sources = {corpus.name: corpus for corpus in others if corpus.name not in _UNUSED}
    # These tweets were collected by words that the whole Gulf uses, so they are labelled Gulf.
    irony = sources["saudi_irony"].sample(7000)
    sources["saudi_irony"] = replace(irony, gold=("Gulf",) * len(irony))
    judged = Corpus.join([sources["aoc"], sources["dial2msa"]])
    sources["omcca_reviews"] = _with_msa(sources["omcca_reviews"], judged)
    training = [*sources.values(), msa, qadi]
    # A few held-out rows are in the training files with other spacing or repeats.
    held_out = [read_corpus(data / TEST), _table(data, "wider_dev"), _table(data, "unseen_dev")]
    hashes = row_hashes([text for corpus in held_out for text in corpus.texts])
    training = [c.take(~np.isin(c.row_hashes, [*hashes, np.uint64(0)])) for c in training]
    return training, Corpus.join([_table(data, "qadi_dev"), msa_dev])


def _with_msa(reviews: Corpus, judged: Corpus) -> Corpus:
    """Return the reviews, with the quarter that is most like MSA model-labelled as MSA.

    `judged` is a corpus with reliable labels of MSA and dialect. A review's own label is the
    country of the place reviewed, whatever it is written in. Without this step, any praise of a
    restaurant would be Saudi or Jordanian.
    """
    words = CountVectorizer(binary=True, min_df=2)
    bayes = MultinomialNB().fit(words.fit_transform(judged.normalised), judged.gold_array == MSA)
    bag, (of_dialect, of_msa) = words.transform(reviews.normalised), bayes.feature_log_prob_
    dialectal = bag @ (of_dialect - of_msa - 1).clip(0)
    gold = np.where(dialectal <= np.quantile(dialectal, 0.25), MSA, reviews.gold_array)
    return replace(reviews, gold=tuple(gold.tolist()))


def not_arabic(data: Path) -> tuple[Corpus, Corpus]:
    """Return Persian and Urdu sentences, split into a training and a dev corpus."""
    return _split(_table(data, "not_arabic"), _NOT_ARABIC_DEV_ROWS)


def _table(data: Path, name: str) -> Corpus:
    columns = pq.read_table(data / f"{name}.parquet", columns=["text", "label"]).to_pydict()
    return Corpus.of(columns["text"], columns["label"], name)


def _split(corpus: Corpus, dev_rows: int) -> tuple[Corpus, Corpus]:
    in_dev = np.random.default_rng(0).permutation(len(corpus)) < dev_rows
    return corpus.take(~in_dev), replace(corpus.take(in_dev), name=f"a slice of {corpus.name}")
