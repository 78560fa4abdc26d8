"""fastText, which nadi is compared with, as lean as a user would write it.

python -m benchmarks.peers FOLDER IN OUT       # Parquet or CSV

It needs its text normalised, and uses nadi's NumPy normaliser for that.
"""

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


def main() -> None:
    import pyarrow.csv
    import pyarrow.parquet as pq

    folder, source, target = sys.argv[1:]
    is_csv, options = source.endswith(".csv"), pyarrow.csv.ParseOptions(newlines_in_values=True)
    table = (
        pyarrow.csv.read_csv(source, parse_options=options)
        if is_csv
        else pq.ParquetFile(source).read()
    )
    model, batches = FastText(Path(folder)), table.to_batches(max_chunksize=20_000)
    labels = [model.labels(batch["text"].to_pylist()) for batch in batches]
    (pyarrow.csv.write_csv if is_csv else pq.write_table)(
        table.append_column("dialect", labels), target
    )


if __name__ == "__main__":
    main()
