"""Show that retrieved context, staged training and the ensemble search each do their job.

python -m benchmarks.nlpeople_ideas [--seeds 5]

On real tweets each idea is worth about a point, which cannot tell a right implementation from a
broken one. So each gets a made-up task on which it must help, and controls that take it away. There
are four labels, so guessing scores 25. Every score is on rows that nothing was fitted or chosen on.
"""

import argparse
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, permutations
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any, cast

import numpy as np
import pandas as pd
import torch
from transformers import BertConfig, BertModel, BertTokenizer

from benchmarks.small_encoder import shrink_embeddings
from nadi_core.corpus import Corpus
from nadi_core.ensemble.calibration import DevLogits
from nadi_core.labels import LabelSpace
from nadi_core.members.base import Member
from nadi_core.members.transformers.retrieved_context import ContextMember
from nadi_core.reports.tables import to_markdown
from nadi_core.support.arrays import Floats, Ints
from nadi_core.text.batches import Batch
from nadi_core.training.ensembling.search import Search, chooser
from nadi_core.training.experiment import mean_and_spread
from nadi_core.training.job import Job, fit_member
from nadi_core.training.stages import DataMode, TrainingData

LABELS = LabelSpace.of(["MA", "EG", "LB", "AE"])
# Made-up words. The word at position n is typical of label n % 4, where words show the label.
WORDS = np.array(["".join(letters) for letters in islice(permutations("بتجحدرزسشص", 3), 240)])
# The words are divided into this many subjects, and a tweet keeps to one of them.
SUBJECTS = 4
# Subjects by words by labels.
WORD_NUMBERS = np.arange(len(WORDS)).reshape(SUBJECTS, -1, len(LABELS))
TEST_ROWS = 400


@dataclass(frozen=True)
class Lab:
    """A seeded source of made-up tweets, and a tiny encoder to train on them."""

    folder: Path
    seed: int
    random: np.random.Generator

    @classmethod
    def open(cls, folder: Path, seed: int) -> "Lab":
        tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS.tolist()]
        torch.manual_seed(seed)
        _averaging_encoder(torch.randn(len(tokens), 32)).save_pretrained(folder / "encoder")
        vocabulary = {token: number for number, token in enumerate(tokens)}
        BertTokenizer(vocabulary).save_pretrained(folder / "encoder")
        return cls(folder, seed, np.random.default_rng(seed))

    def tweets(self, words: Ints, gold: Ints) -> Corpus:
        """Make a tweet of each row of `words`, in a random order of its own."""
        texts = [" ".join(row) for row in WORDS[self.random.permuted(words, axis=1)]]
        return Corpus.of(texts, [LABELS.codes[label] for label in gold])

    def typical_tweets(self, rows: int, subjects: Sequence[int], mislabel: bool = False) -> Corpus:
        """Make tweets on some subjects, each of five words that are typical of its label.

        With `mislabel`, every tweet on subject 0 is given the next label in place of its own.
        """
        gold, subject = np.arange(rows) % len(LABELS), self.random.choice(subjects, rows)
        choices = WORD_NUMBERS[subject, :, gold]
        words = self.random.permuted(choices, axis=1)[:, :5]
        return self.tweets(words, (gold + (mislabel & (subject == 0))) % len(LABELS))

    def train(
        self,
        kind: str,
        corpora: Sequence[Corpus],
        dev: Corpus,
        mode: DataMode = "joined",
        **settings: object,
    ) -> Member:
        plan = TrainingData(corpora, dev).plan(mode)
        job = Job(plan.stages, plan.dev, plan.labels, Path(mkdtemp(dir=self.folder)), self.seed)
        if kind != "linear":
            tiny = {"model": str(self.folder / "encoder"), "head_size": 32, "dropout": 0.0}
            settings = tiny | {"batch_size": 64, "learning_rate": 0.003} | settings
        return fit_member(kind, settings, job)


@torch.no_grad()
def _averaging_encoder(vectors: torch.Tensor) -> Any:
    """Return a BERT of one layer over these word vectors, which starts by averaging a text's words.

    A BERT that starts wholly at random needs several epochs before its first token sees the others.
    """
    tokens, width = vectors.shape
    config = BertConfig(
        vocab_size=tokens,
        hidden_size=width,
        intermediate_size=width,
        num_hidden_layers=1,
        num_attention_heads=1,
        attention_probs_dropout_prob=0.0,
    )
    encoder: Any = BertModel(config)
    encoder.embeddings.word_embeddings.weight.copy_(vectors)
    encoder.embeddings.position_embeddings.weight.zero_()
    encoder.embeddings.token_type_embeddings.weight.zero_()
    shrink_embeddings(encoder)
    attention = encoder.encoder.layer[0].attention
    attention.self.value.weight.copy_(torch.eye(width))
    # A mean of many words is short, and would be lost beside the first token's own vector.
    attention.output.dense.weight.copy_(3 * torch.eye(width))
    return encoder


def retrieved_context(lab: Lab) -> dict[str, float]:
    """Each of 1,000 topics is a random set of words with a random label, and has two tweets.

    No word says anything of the label, and the topics are too many for the encoder to memorise. So
    a tweet's label can only be read from its neighbour, which is another tweet of the same topic.
    """
    topics = lab.random.integers(len(WORDS), size=(1000 + TEST_ROWS, 10))
    gold = lab.random.integers(len(LABELS), size=len(topics))
    train, dev, test, new_topics = (
        lab.tweets(topics[rows], gold[rows])
        for rows in (
            np.arange(2000) % 1000,
            np.arange(100),
            np.arange(100, 100 + TEST_ROWS),
            np.arange(1000, len(topics)),
        )
    )
    # Trained word vectors could hold the topics' labels, so they are frozen.
    reader = lab.train("context", [train], dev, k=1, epochs=4, freeze_embeddings=True)
    # The retriever is a plain encoder that was trained on the same rows with the same settings.
    plain = cast(ContextMember, reader).retriever
    return {
        "with context": _accuracy(reader, test),
        "without context": _accuracy(plain, test),
        "with context, on topics that it has no tweet of": _accuracy(reader, new_topics),
    }


def staged_training(lab: Lab) -> dict[str, float]:
    """A large corpus is wrong on subject 0. A small one corrects that, but lacks subject 1.

    Both subjects are learnt only if the last stage overrides the first where they disagree, and
    keeps what the first taught where it is silent. On a third subject the corpora agree.
    """
    noisy, clean = lab.typical_tweets(768, [0, 1, 2], mislabel=True), lab.typical_tweets(96, [0, 2])
    dev, test = lab.typical_tweets(100, [0, 1]), lab.typical_tweets(TEST_ROWS, [0, 1])

    def score(corpora: list[Corpus], mode: DataMode, **epochs: int) -> float:
        settings = {"batch_size": 16, "learning_rate": 0.002, "keep_last": True, **epochs}
        return _accuracy(lab.train("encoder", corpora, dev, mode, **settings), test)

    return {
        "in stages, clean corpus last": score([noisy, clean], "staged", early_epochs=2, epochs=6),
        "in stages, clean corpus first": score([clean, noisy], "staged", early_epochs=6, epochs=2),
        "mixed": score([noisy, clean], "mixed", epochs=3),
        "the clean corpus alone": score([noisy, clean], "last", epochs=6),
    }


def ensemble_search(lab: Lab) -> dict[str, float]:
    """Four members each know one subject. Eight more know all four, but are all wrong on one.

    The eight do better alone and outvote the others, yet the best ensemble leaves most of them out.
    """
    every = range(SUBJECTS)
    dev, test = lab.typical_tweets(TEST_ROWS, every), lab.typical_tweets(TEST_ROWS, every)
    corpora = [lab.typical_tweets(80, [subject]) for subject in every]
    corpora += [lab.typical_tweets(160, every, mislabel=True) for _ in range(8)]
    members = [lab.train("linear", [corpus], dev, sources={"words": 1}) for corpus in corpora]
    on_dev, on_test = (
        {f"m{n}": member.logits(Batch(rows.texts)) for n, member in enumerate(members)}
        for rows in (dev, test)
    )
    scores = DevLogits(on_dev, LABELS.columns(dev.require_gold()))
    searches = {
        "the subset that the search chose": Search(),
        "all twelve members": None,
        "the best single member": Search(smallest=1, largest=1),
    }
    gold = LABELS.columns(test.require_gold())
    return {
        name: _share_right(gold, chooser("probabilities", search)(scores)(on_test))
        for name, search in searches.items()
    }


def _accuracy(member: Member, corpus: Corpus) -> float:
    gold = LABELS.columns(corpus.require_gold())
    return _share_right(gold, member.logits(Batch(corpus.texts)))


def _share_right(gold: Ints, logits: Floats) -> float:
    return float(np.mean(logits.argmax(axis=1) == gold))


IDEAS: Mapping[str, Callable[[Lab], dict[str, float]]] = {
    "Retrieved context": retrieved_context,
    "Staged training": staged_training,
    "Ensemble search": ensemble_search,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    seeds = range(parser.parse_args().seeds)
    rows = []
    for idea, task in IDEAS.items():
        with TemporaryDirectory() as folder:
            results = [task(Lab.open(Path(folder, str(seed)), seed)) for seed in seeds]
        rows += [(idea, name, mean_and_spread([r[name] for r in results])) for name in results[0]]
    print(to_markdown(pd.DataFrame(rows, columns=["Idea", "Trained or chosen", "Accuracy"])))


if __name__ == "__main__":
    main()
