"""nadi beside fastText, on one core, from raw texts to labels.

python -m benchmarks.speed [DATA] [--peers runs/peers] [--repeats 3]

The texts are the distinct rows of the files that neither system was trained on. fastText is trained
once, into --peers. Every timing is of a new process, and the systems take turns, so that a slow
spell of the machine falls on both alike. It needs Linux and the `bench` extra.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from resource import struct_rusage
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import numpy as np
import pandas as pd

import nadi_core
from benchmarks.peers import FastText
from nadi_core.analysis.metrics import macro_f1
from nadi_core.data.reading import read_corpus
from nadi_core.labels import COUNTRIES
from nadi_core.reports.tables import to_markdown

_HELD_OUT = ("qadi_dev.parquet", "QADI_test.txt", "unseen_dev.parquet", "wider_dev.parquet")
_PAGE_WORDS, _FILE_ROWS = 2_000, 1_000_000
Result = TypeVar("Result")


def unseen_texts(data: Path) -> list[str]:
    texts = (text for name in _HELD_OUT for text in read_corpus(data / name).texts)
    distinct = list(dict.fromkeys(texts))
    return [distinct[row] for row in np.random.default_rng(0).permutation(len(distinct))]


def spliced(texts: Sequence[str], count: int) -> list[str]:
    """Return `count` texts, each the first half of one of `texts` and the second half of another.

    A file must be large for start-up not to be all of its time, and copies would flatter a cache.
    """
    words = [text.split() for text in texts]
    starts = [" ".join(own[: len(own) // 2]) for own in words]
    ends = [" ".join(own[len(own) // 2 :]) for own in words]
    pairs = np.random.default_rng(0).integers(len(texts), size=(count, 2)).tolist()
    return [f"{starts[first]} {ends[second]}" for first, second in pairs]


def labeller(system: str, peers: Path) -> Callable[[Sequence[str]], Any]:
    if system == "fastText":
        return FastText(peers).labels
    model = nadi_core.load()
    return lambda texts: model.scores(texts).predicted


def in_process(system: str, peers: Path, texts: list[str]) -> dict[str, float]:
    """Time each input on its first pass, so that the processor's cache has not seen it."""
    label = labeller(system, peers)
    one = nadi_core.load().predict if system == "nadi" else lambda text: label([text])
    # This loads the model, with the parts that only Latin letters and reversed text need.
    label(["نص واحد لتحميل النموذج", "one text to load the model", "جذومنلا ليمحتل دحاو صن"])
    one("نص آخر")
    tweets, rest, singles = texts[1000::2], texts[1001::2], texts[:1000]
    words = " ".join(rest).split()
    pages = [" ".join(words[at : at + _PAGE_WORDS]) for at in range(0, len(words), _PAGE_WORDS)]
    seconds = _seconds(label, tweets)
    return {
        "Texts a second, in process": len(tweets) / seconds,
        "Words a second, in short texts": len(" ".join(tweets).split()) / seconds,
        "Words a second, in pages of 2,000 words": len(words) / _seconds(label, pages),
        "Microseconds for one text alone": 1e6 * median(_seconds(one, text) for text in singles),
    }


def _seconds(function: Callable[[Any], object], argument: object) -> float:
    start = time.process_time()
    function(argument)
    return time.process_time() - start


def whole_command(system: str, peers: Path, source: Path) -> dict[str, float]:
    """Time a command from one file to another of its format, with its start-up."""
    target, kind = source.with_stem(system), {".csv": "CSV", ".parquet": "Parquet"}[source.suffix]
    ours = ["nadi_core", "predict", source, "-o", target]
    theirs = ["benchmarks.peers", peers, source, target]
    # The peak that Linux reports for a child is never less than its parent's, so that must be
    # small.
    timer = ["/usr/bin/time", "-f", "%M", "-o", peak := source.with_suffix(".peak")]
    _, usage = timed([*timer, sys.executable, "-m", *(ours if system == "nadi" else theirs)])
    return {
        f"Rows a second, whole command on {kind}": _FILE_ROWS / (usage.ru_utime + usage.ru_stime),
        f"Peak MB, whole command on {kind}": int(peak.read_text()) / 1000,
    }


def timed(command: Sequence[object]) -> tuple[float, struct_rusage]:
    """Return a command's seconds, and the processor time and memory that it used."""
    start, words = time.perf_counter(), list(map(str, command))
    with subprocess.Popen(
        words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        assert process.stderr is not None
        errors = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(errors)
    return time.perf_counter() - start, usage


def accuracy(system: str, peers: Path, test_file: Path) -> dict[str, float]:
    test = read_corpus(test_file).only(COUNTRIES)
    if system == "nadi":
        answers = nadi_core.load(labels="countries").scores(test.texts).predicted.tolist()
    else:
        answers = FastText(peers).best_labels(test.texts)
    return {"Macro-F1 on QADI's test set": 100 * macro_f1(test.require_gold(), answers)}


def afresh(function: Callable[..., Result], *arguments: object) -> Result:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared/data"))
    parser.add_argument("--peers", type=Path, default=Path("runs/peers"))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--no-files", action="store_true", help="time only the calls in process")
    options = parser.parse_args()
    data, peers = options.data, options.peers
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    if not (peers / FastText.file).exists():
        peers.mkdir(parents=True, exist_ok=True)
        afresh(FastText.train, read_corpus(data / "qadi_train.parquet"), peers)
    texts, systems = unseen_texts(data), ("nadi", "fastText")
    runs = [(system, afresh(accuracy, system, peers, data / "QADI_test.txt")) for system in systems]
    with TemporaryDirectory() as folder:
        files = [] if options.no_files else [Path(folder, "in.parquet"), Path(folder, "in.csv")]
        if files:
            table = pd.DataFrame({"text": spliced(texts, _FILE_ROWS)})
            table.to_parquet(files[0], row_group_size=100_000)
            table.to_csv(files[1], index=False)
        for _ in range(options.repeats):
            runs += [(system, afresh(in_process, system, peers, texts)) for system in systems]
            runs += [(s, whole_command(s, peers, file)) for file in files for s in systems]
    medians = (
        pd.DataFrame([run for _, run in runs], [s for s, _ in runs]).groupby(level=0).median().T
    )
    medians["Ratio"] = medians["nadi"] / medians["fastText"]
    print(to_markdown(medians[[*systems, "Ratio"]].reset_index(names="Measure"), decimals=2))


if __name__ == "__main__":
    main()
