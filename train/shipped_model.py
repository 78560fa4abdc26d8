"""Train the shipped model and the gate, and write both into the package.

python train/shipped_model.py [DATA] [--work runs/shipped]

DATA holds the files that docs/model.md lists. Afterwards run train/sample_maps.py.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from nadi_core import gate
from nadi_core.analysis.metrics import Confusion, calibration_error
from nadi_core.corpus import Corpus
from nadi_core.data.reading import read_corpus
from nadi_core.labels import COUNTRIES, MSA
from nadi_core.model.model import Model
from nadi_core.model.storage import SHIPPED_MODEL, save_model
from nadi_core.text import Batch, row_hashes
from nadi_core.training.fit_gate import fit_gate
from nadi_core.training.recipes import load_recipe
from nadi_core.training.runner import run_recipe

DATA = Path("../shared/data")
_TEST = "QADI_test.txt"
# MSA's share of dev becomes its prior, through the bias that calibration fits.
_MSA_DEV_ROWS = 300
_NOT_ARABIC_DEV_ROWS = 1000
_ARABIC_ROWS_FOR_GATE = 60_000

_CREDIT = """\
- **QADI**: Abdelali, Mubarak, Samih, Hassan and Darwish, of QCRI. Its labels come from authors'
  profiles. The training text is the third of it found in public copies, without the test tweets.
  That text has no clear licence for redistribution, so the model holds none: only weights,
  sub-word vocabularies and hashes.
- **MSA tweets**: ArSarcasm-v2, by Abu Farha, Zaghouani and Magdy (MIT).
- **Persian and Urdu**, for the gate: PersoArabicLID, by Ahmadi, Agarwal and Anastasopoulos (MIT).
"""

_LIMITS = """\
- QADI has 2,525 authors, shared by its training and test sets, so these scores flatter the model.
  Expect less on other authors, years and platforms.
- Its labels are 91.5% right, by its paper's own check, and name an author's country, not a text's.
- The MSA tweets are mostly about politics, which draws political dialect tweets towards MSA.
- Mauritania, Somalia and Djibouti are not among the labels: their Arabic gets another country."""


def training_and_dev(data: Path) -> tuple[list[Corpus], Corpus]:
    msa, msa_dev = _split(_table(data, "msa_tweets"), _MSA_DEV_ROWS)
    training = [_table(data, "qadi_extra5"), msa, _table(data, "qadi_train")]
    # A few test tweets are in the training files with other spacing or repeats.
    test = row_hashes(read_corpus(data / _TEST).texts)
    training = [corpus.take(~np.isin(row_hashes(corpus.texts), test)) for corpus in training]
    return training, Corpus.join([_table(data, "qadi_dev"), msa_dev])


def not_arabic(data: Path) -> tuple[Corpus, Corpus]:
    """Persian and Urdu sentences, for training and for dev."""
    return _split(_table(data, "not_arabic"), _NOT_ARABIC_DEV_ROWS)


def _table(data: Path, name: str) -> Corpus:
    columns = pq.read_table(data / f"{name}.parquet", columns=["text", "label"]).to_pydict()
    return Corpus.of(columns["text"], columns["label"], name)


def _split(corpus: Corpus, dev_rows: int) -> tuple[Corpus, Corpus]:
    in_dev = np.random.default_rng(0).permutation(len(corpus)) < dev_rows
    return corpus.take(~in_dev), replace(corpus.take(in_dev), name=f"a slice of {corpus.name}")


def report(model: Model, test: Corpus, foreign: Corpus) -> str:
    """The card's section on the test set, which nothing is chosen on."""
    dialect = test.only(COUNTRIES)
    lines = [
        f"On the {len(dialect):,} dialect rows of QADI's test set, with `--labels countries`:",
        "",
        "| Members | Macro-F1 | 95% interval | Calibration error | 90% sets: coverage | size |",
        "|---|--:|--:|--:|--:|--:|",
        _score_line("All", model.select(labels="countries"), dialect),
        *(_score_line(n, model.select(n, "countries"), dialect) for n in model.member_names),
    ]
    said_msa = model.scores(test.texts).predicted == MSA
    is_msa = test.gold_array == MSA
    return "\n".join(lines) + (
        f"\n\nWith all labels, {said_msa[is_msa].mean():.1%} of its {is_msa.sum()} MSA rows come "
        f"out as MSA, and {said_msa[~is_msa].mean():.1%} of its dialect rows.\n"
        f"The gate declines {_declined(dialect):.2%} of the dialect rows, and "
        f"{_declined(foreign):.1%} of {len(foreign):,} held-out Persian and Urdu sentences."
    )


def _score_line(title: str, model: Model, corpus: Corpus) -> str:
    scores, gold = model.scores(corpus.texts), corpus.require_gold()
    confusion, sets = Confusion.of(gold, scores.predicted), model.plausible(scores)
    low, high = confusion.interval
    coverage = sets[np.arange(len(gold)), scores.labels.columns(gold)].mean()
    return (
        f"| {title} | {100 * confusion.macro_f1:.1f} | {100 * low:.1f} to {100 * high:.1f} "
        f"| {calibration_error(scores, gold):.3f} | {coverage:.1%} | {sets.sum(1).mean():.1f} |"
    )


def _declined(corpus: Corpus) -> float:
    return float(np.mean([why is not None for why in gate.reasons_to_decline(Batch(corpus.texts))]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=DATA)
    parser.add_argument("--work", type=Path, default=Path("runs/shipped"), help="to resume from")
    options = parser.parse_args()
    training, dev = training_and_dev(options.data)
    foreign, foreign_dev = not_arabic(options.data)
    fit_gate(Corpus.join(training).sample(_ARABIC_ROWS_FOR_GATE).texts, foreign.texts, gate.WEIGHTS)
    out, work = options.work / "model", options.work / "members"
    model = run_recipe(
        load_recipe("compact"), training, dev, out, work=work, overwrite=True, name="nadi-compact"
    )
    scores = report(model, read_corpus(options.data / _TEST), foreign_dev)
    notes = {"Credit": _CREDIT, "Test scores": scores, **model.provenance.notes, "Limits": _LIMITS}
    described = replace(model, provenance=replace(model.provenance, notes=notes))
    save_model(described, SHIPPED_MODEL, overwrite=True)
    print(scores)


if __name__ == "__main__":
    main()
