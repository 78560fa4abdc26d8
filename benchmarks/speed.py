"""nadi beside fastText and a scikit-learn SVM, on one core, from raw tweets to labels.

python -m benchmarks.speed [DATA] [--peers runs/peers] [--peers-train FILE ...] [--repeats 3]

The peers are trained once, into --peers. Every timing is of a new process, and the systems take
turns, so that a slow spell of the machine falls on all alike. It needs Linux and the `bench` extra.
"""

import argparse
import os
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from resource import struct_rusage
from statistics import median
from subprocess import DEVNULL, PIPE, Popen
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

import nadi_core
from benchmarks.peers import PEERS
from nadi_core.analysis.metrics import macro_f1
from nadi_core.corpus import Corpus
from nadi_core.data.reading import read_corpus
from nadi_core.labels import COUNTRIES
from nadi_core.resources import SHIPPED_MODEL

TITLES = {
    "fast": "nadi, `--members fast`",
    "fasttext": "fastText",
    "ensemble": "nadi, all members",
    "svm": "scikit-learn SVM",
}
Result = TypeVar("Result")


def labeller(system: str, peers: Path, *, for_f1: bool = False) -> Callable[[Sequence[str]], Any]:
    if system in PEERS:
        peer = PEERS[system](peers)
        return peer.best_labels if for_f1 else peer.labels
    model = nadi_core.load(members=_members(system), labels="countries" if for_f1 else None)
    return lambda texts: model.scores(texts).predicted


def _members(system: str) -> str | None:
    return "fast" if system == "fast" else None


def train_peers(files: Sequence[Path], peers: Path) -> None:
    peers.mkdir(parents=True, exist_ok=True)
    for peer in PEERS.values():
        if not (peers / peer.file).exists():
            peer.train(Corpus.join([read_corpus(file) for file in files]), peers)


def accuracy(system: str, peers: Path, test_file: Path) -> float:
    test = read_corpus(test_file).only(COUNTRIES)
    return macro_f1(test.require_gold(), labeller(system, peers, for_f1=True)(test.texts))


def in_process(system: str, peers: Path, source: Path) -> tuple[float, float]:
    """Seconds to load and answer a first tweet, and then tweets a second."""
    texts = pq.ParquetFile(source).read()["text"].to_pylist()
    start = time.perf_counter()
    label = labeller(system, peers)
    label(texts[:1])
    loaded = time.perf_counter()
    label(texts)
    return loaded - start, len(texts) / (time.perf_counter() - loaded)


def whole_command(system: str, peers: Path, source: Path) -> tuple[float, int]:
    """Tweets a second from Parquet to Parquet, start-up included, and the peak bytes."""
    target = source.with_stem(system)
    options = ["--members", "fast"] if _members(system) else []
    ours = ["nadi_core", "predict", source, "-o", target, *options]
    theirs = ["benchmarks.peers", system, peers, source, target]
    seconds, usage = timed([sys.executable, "-m", *(theirs if system in PEERS else ours)])
    return pq.read_metadata(target).num_rows / seconds, usage.ru_maxrss * 1024


def timed(command: Sequence[object]) -> tuple[float, struct_rusage]:
    """A command's seconds, and the processor time and memory that it used."""
    start = time.perf_counter()
    words = list(map(str, command))
    with Popen(words, stdout=DEVNULL, stderr=PIPE, text=True) as process:
        assert process.stderr is not None
        errors = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(errors)
    return time.perf_counter() - start, usage


def size(system: str, peers: Path) -> int:
    if system in PEERS:
        return (peers / PEERS[system].file).stat().st_size
    names = nadi_core.load(members=_members(system)).member_names
    return sum(p.stat().st_size for n in names for p in (SHIPPED_MODEL / "members" / n).iterdir())


def afresh(function: Callable[..., Result], *arguments: object) -> Result:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared/data"))
    parser.add_argument("--peers", type=Path, default=Path("runs/peers"))
    parser.add_argument("--peers-train", nargs="+", default=["qadi_train.parquet"])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    data, peers = options.data, options.peers
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    afresh(train_peers, [data / name for name in options.peers_train], peers)
    tweets = data / "qadi_extra5.parquet"
    runs: dict[str, list[tuple[float, ...]]] = {system: [] for system in TITLES}
    with TemporaryDirectory() as folder:
        both = Path(folder, "tweets.parquet")
        files = [tweets, data / "other_dialect_corpora.parquet"]
        pq.write_table(pa.concat_tables(pq.ParquetFile(f).read(["text"]) for f in files), both)
        for _ in range(options.repeats):
            for system, done in runs.items():
                inside = afresh(in_process, system, peers, tweets)
                done.append((*inside, *whole_command(system, peers, both)))
    print("| System | Macro-F1 | In process | Whole command | Weights | Load | Peak memory |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for system, done in runs.items():
        f1 = afresh(accuracy, system, peers, data / "QADI_test.txt")
        load, inside_rate, whole_rate, peak = map(median, zip(*done, strict=True))
        print(
            f"| {TITLES[system]} | {100 * f1:.1f} | {inside_rate:,.0f}/s | {whole_rate:,.0f}/s "
            f"| {size(system, peers) / 1e6:,.0f} MB | {load:.2f} s | {peak / 1e6:,.0f} MB |"
        )


if __name__ == "__main__":
    main()
