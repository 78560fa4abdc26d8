"""The systems that nadi is compared with, each as lean as a user would write it.

python -m benchmarks.peers fasttext|svm FOLDER IN.parquet OUT.parquet

Both read text through nadi's own normaliser, so that it costs all systems the same.
"""

import pickle
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from nadi_core.corpus import Corpus
from nadi_core.text.normalising import normalise_all


class FastText:
    """Character 2-5-grams and word pairs, 64 dimensions, 10 epochs."""

    file = "fasttext.bin"

    def __init__(self, folder: Path) -> None:
        import fasttext

        self._model = fasttext.load_model(str(folder / self.file))

    @classmethod
    def train(cls, corpus: Corpus, folder: Path) -> None:
        import fasttext
        from sklearn.utils import shuffle

        rows = zip(corpus.require_gold(), normalise_all(corpus.texts), strict=True)
        lines = shuffle([f"__label__{code} {text}\n" for code, text in rows], random_state=0)
        (folder / "fasttext.txt").write_text("".join(lines), "utf-8")
        settings = {"minn": 2, "maxn": 5, "wordNgrams": 2, "dim": 64, "epoch": 10, "lr": 0.5}
        model = fasttext.train_supervised(
            str(folder / "fasttext.txt"), **settings, thread=1, verbose=0
        )
        model.save_model(str(folder / cls.file))

    def labels(self, texts: Sequence[str]) -> list[str]:
        """The best label alone, which is its quickest way."""
        return [row[0][9:] for row in self._model.predict(normalise_all(texts))[0]]

    def best_labels(self, texts: Sequence[str]) -> list[str]:
        """With the labels' training shares divided out, which is its most accurate way."""
        counts = Counter(dict(zip(*self._model.get_labels(include_freq=True), strict=True)))
        return [
            max(zip(*row, strict=True), key=lambda pair: pair[1] / counts[pair[0]])[0][9:]
            for row in zip(*self._model.predict(normalise_all(texts), k=-1), strict=True)
        ]


class Svm:
    """TF-IDF of `char_wb` 2-5-grams and word 1-2-grams, into a balanced LinearSVC with C 0.1."""

    file = "svm.pickle"

    def __init__(self, folder: Path) -> None:
        self._pipeline = pickle.loads((folder / self.file).read_bytes())

    @classmethod
    def train(cls, corpus: Corpus, folder: Path) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.pipeline import make_pipeline, make_union
        from sklearn.svm import LinearSVC

        features = make_union(
            TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), min_df=2, sublinear_tf=True),
            TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True),
        )
        machine = LinearSVC(C=0.1, class_weight="balanced", random_state=0)
        pipeline = make_pipeline(features, machine).fit(normalise_all(corpus.texts), corpus.gold)
        (folder / cls.file).write_bytes(pickle.dumps(pipeline))

    def labels(self, texts: Sequence[str]) -> list[str]:
        return list(self._pipeline.predict(normalise_all(texts)).tolist())

    best_labels = labels


PEERS: dict[str, type[FastText | Svm]] = {"fasttext": FastText, "svm": Svm}


def main() -> None:
    import pyarrow.parquet as pq

    name, folder, source, target = sys.argv[1:]
    table = pq.ParquetFile(source).read()
    labels = PEERS[name](Path(folder)).labels(table["text"].to_pylist())
    pq.write_table(table.append_column("dialect", [labels]), target)


if __name__ == "__main__":
    main()
