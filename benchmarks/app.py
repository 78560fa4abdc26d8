"""The app's start, typing and memory, with 96,000 reference tweets.

python -m benchmarks.app [DATA] [--rows 5000]
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

import nadi_core
from nadi_core.analysis.evidence import MAX_EVIDENCE_LENGTH
from nadi_core.corpus import Corpus
from nadi_core.data.reading import read_corpus
from nadi_core.workspace import Workspace
from tests.served import Page, served

TYPED = 300


def fill_workspace(home: Path, data: Path, rows: int | None) -> tuple[Corpus, Corpus]:
    """QADI's training tweets as an indexed reference, and its dev set for evaluation."""
    workspace = Workspace(home)
    train = read_corpus(data / "qadi_train.parquet")
    train = train.sample(rows or len(train))
    workspace.add("train", train, "reference", public=True)
    workspace.add("dev", read_corpus(data / "qadi_dev.parquet"), "evaluation", public=True)
    workspace.index(nadi_core.load(), workspace.corpus("train"))
    return workspace.corpus("train"), workspace.corpus("dev")


def print_table(figures: dict[str, str]) -> None:
    print("| Measure | Result |\n|---|---|")
    print(*(f"| {name} | {value} |" for name, value in figures.items()), sep="\n")


def milliseconds(page: Page, text: str) -> float:
    start = time.perf_counter()
    page.type(text)
    return (time.perf_counter() - start) * 1e3


def measure(home: Path, data: Path, rows: int | None) -> dict[str, str]:
    train, dev = fill_workspace(home, data, rows)
    tweets = dev.sample(TYPED).texts
    start = time.perf_counter()
    with served(home) as server:
        page = Page(server.url)
        page.http.get("/").raise_for_status()
        serving = time.perf_counter() - start
        if 'class="cluster tally"' not in page.type("شلونك اليوم"):
            raise RuntimeError("The first answer has no neighbours.")
        answering = time.perf_counter() - start
        process = psutil.Process(server.pid)
        started = sum(process.cpu_times()[:2])
        median, slow, slowest = np.percentile(
            [milliseconds(page, t) for t in tweets], [50, 95, 100]
        )
        typed = (sum(process.cpu_times()[:2]) - started) / len(tweets) * 1e3
        longest = milliseconds(page, " ".join(tweets)[:MAX_EVIDENCE_LENGTH])
        typing_memory = process.memory_info().rss
        for view in ("matrix", "why", "trust"):
            page.show("errors", view=view)
        memory = process.memory_info().rss
    return {
        "Reference tweets": f"{len(train):,}",
        "Warm start, to the page": f"{serving:.1f} s",
        "Warm start, to a first answer with neighbours": f"{answering:.1f} s",
        f"Every panel for one of {len(tweets)} dev tweets, with the round trip: median, "
        "95th percentile, slowest": f"{median:.0f}, {slow:.0f}, {slowest:.0f} ms",
        f"The same for a text of {MAX_EVIDENCE_LENGTH:,} characters": f"{longest:.0f} ms",
        "The server's CPU time, to start and for a tweet": f"{started:.1f} s, {typed:.0f} ms",
        "Memory after typing": f"{typing_memory / 1e6:,.0f} MB",
        "Memory after the Errors tab too": f"{memory / 1e6:,.0f} MB",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared/data"))
    parser.add_argument("--rows", type=int, help="use only this many reference tweets")
    options = parser.parse_args()
    with TemporaryDirectory() as home:
        print_table(measure(Path(home), options.data, options.rows))


if __name__ == "__main__":
    main()
