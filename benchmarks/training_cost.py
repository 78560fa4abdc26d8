"""Time and peak memory of `nadi train compact` at the size of all of QADI.

python -m benchmarks.training_cost [DATA] [--rows 440000]

The rows are real tweets, repeated with their words shuffled, which shows cost and not accuracy.
As many distinct tweets would have more distinct words, so some words are misspelt to match.
"""

import argparse
import random
import sys
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.speed import afresh, timed
from nadi_core.corpus import Corpus
from nadi_core.data.reading import read_corpus
from nadi_core.reports.tables import to_markdown
from nadi_core.text.normalising import Words

# About the share of a new tweet's words that 180,000 tweets have not had.
_NEW_WORDS = 0.07
_LETTERS = "ابتثجحخدذرزسشصضطظعغفقكلمنهوي"


def write_tweets(data: Path, rows: int, target: Path) -> int:
    """Write the training file, and give its number of distinct words."""
    draw = random.Random(0)
    real = Corpus.join([read_corpus(data / f"qadi_{name}.parquet") for name in ("train", "extra5")])

    def varied(word: str) -> str:
        at = draw.randrange(len(word))
        new = draw.random() < _NEW_WORDS
        return word[:at] + draw.choice(_LETTERS) + word[at + 1 :] if new else word

    repeats = map(str.split, islice(cycle(real.texts), max(rows - len(real), 0)))
    texts = [*real.texts, *(" ".join(map(varied, draw.sample(w, len(w)))) for w in repeats)][:rows]
    labels = list(islice(cycle(real.require_gold()), rows))
    pq.write_table(pa.table({"text": texts, "label": labels}), target)
    return Words(texts).count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared/data"))
    parser.add_argument("--rows", type=int, default=440_000)
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        tweets, out = Path(folder, "tweets.parquet"), Path(folder, "model")
        words = afresh(write_tweets, options.data, options.rows, tweets)
        files = ["--train", tweets, "--dev", options.data / "qadi_dev.parquet", "--out", out]
        _, usage = timed([sys.executable, "-m", "nadi_core", "train", "compact", *files])
        size = sum(path.stat().st_size for path in out.rglob("*"))
    seconds, peak = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024
    row = {
        "Rows": f"{options.rows:,}",
        "Distinct words": f"{words:,}",
        "CPU minutes": seconds / 60,
        "Peak memory (GB)": peak / 1e9,
        "Model (MB)": size / 1e6,
    }
    print(to_markdown(pd.DataFrame([row])))


if __name__ == "__main__":
    main()
