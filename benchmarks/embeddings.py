"""Which vectors give a dev tweet the best ten neighbours among the training tweets.

python -m benchmarks.embeddings [DATA] [--rows 20000]
"""

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize

import nadi_core
from nadi_core.analysis.metrics import macro_f1
from nadi_core.corpus import Corpus
from nadi_core.data.reading import read_corpus
from nadi_core.members.base import Embeds
from nadi_core.model.model import Model
from nadi_core.reports.tables import to_markdown
from nadi_core.retrieval.index import VectorIndex
from nadi_core.retrieval.neighbours import NeighbourSearch, tally
from nadi_core.support.arrays import Floats
from nadi_core.text.batches import Batch
from nadi_core.text.normalising import normalise_all

Embed = Callable[[Sequence[str]], Floats]


def candidates(model: Model) -> dict[str, Embed]:
    def of_member(member: Embeds, texts: Sequence[str]) -> Floats:
        return np.asarray(normalize(member.embed(Batch(texts, model.names, "without-names"))))

    members = {n: m for n in model.member_names if isinstance(m := model.members[n], Embeds)}
    return {
        "Model.embed, which the app uses": model.embed,
        **{f"The member {name}": partial(of_member, m) for name, m in members.items()},
        "Square roots of the probabilities": lambda t: np.sqrt(model.scores(t).probabilities),
    }


def measure(embed: Embed, reference: Corpus, dev: Corpus) -> dict[str, str]:
    index = VectorIndex(embed(reference.texts), keys=reference.row_hashes)
    table = NeighbourSearch(reference, index, embed).table(dev.texts)
    gold = dev.require_gold()
    votes = [next(iter(tally(table.of(row))), "") for row in range(len(dev))]
    words, theirs = ([set(t.split()) for t in normalise_all(c.texts)] for c in (dev, reference))
    common = [len(words[row] & theirs[n.row]) for row in range(len(dev)) for n in table.of(row)]
    return {
        "Dimensions": str(index.vectors.shape[1]),
        "Same country": f"{(table.labels == np.array(gold)[:, None]).mean():.1%}",
        "Macro-F1 of the vote": f"{macro_f1(gold, votes) * 100:.1f}",
        "Words in common": f"{np.mean(common):.2f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared/data"))
    parser.add_argument("--rows", type=int, default=20_000, help="reference tweets to use")
    options = parser.parse_args()
    reference = read_corpus(options.data / "qadi_train.parquet").sample(options.rows)
    dev = read_corpus(options.data / "qadi_dev.parquet")
    rows = [
        {"Vectors": name} | measure(embed, reference, dev)
        for name, embed in candidates(nadi_core.load()).items()
    ]
    print(to_markdown(pd.DataFrame(rows)))


if __name__ == "__main__":
    main()
