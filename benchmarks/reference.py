"""The cost of a 96,000-tweet reference, and how good its neighbours are.

python -m benchmarks.reference [DATA] [--rows 5000] [--map]
"""

import argparse
import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil

import nadi_core
from nadi_core.analysis.metrics import macro_f1
from nadi_core.analysis.projection import MAP_ROWS
from nadi_core.data.reading import read_corpus
from nadi_core.reports.tables import to_markdown
from nadi_core.retrieval.index import VectorIndex
from nadi_core.retrieval.neighbours import tally
from nadi_core.support.arrays import Floats, Strings
from nadi_core.workspace import Workspace


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def same_country(points: Floats, gold: Strings) -> str:
    """Return how often a point's ten nearest others have its label."""
    nearest, _ = VectorIndex(points, "euclidean").search(points, 10, skip=np.arange(len(points)))
    return f"{(gold[nearest] == gold[:, None]).mean():.1%}"


def warm_start(home: str) -> dict[str, str]:
    """Measure a start in a new process, with the index already on disk."""
    workspace, model = Workspace(home), nadi_core.load()
    search = workspace.search(model, workspace.default("reference"))
    search.nearest("شلونك اليوم")
    process = psutil.Process()
    ready = time.time() - process.create_time()
    texts = workspace.default("evaluation").texts[:200]
    median, slow = np.percentile([seconds(search.nearest, text) for text in texts], [50, 95]) * 1e3
    return {
        "New process to first neighbours": f"{ready:.1f} s",
        "One search, median and 95th percentile": f"{median:.0f} and {slow:.0f} ms",
        "Memory of that process": f"{process.memory_info().rss / 1e6:,.0f} MB",
    }


def measure(data: Path, rows: int, with_maps: bool, home: str) -> dict[str, str]:
    workspace, model = Workspace(home), nadi_core.load()
    workspace.add("train", read_corpus(data / "qadi_train.parquet").sample(rows), "reference")
    workspace.add("dev", read_corpus(data / "qadi_dev.parquet"), "evaluation")
    reference, dev = workspace.corpus("train"), workspace.corpus("dev")

    figures = {
        "Reference tweets": f"{len(reference):,}",
        "Dimensions": str(model.embed("شلونك").shape[1]),
        "Building the index": f"{seconds(workspace.index, model, reference):.1f} s",
        "Neighbours of all dev": f"{seconds(workspace.neighbours, model, dev, reference):.1f} s",
    }
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        figures |= pool.submit(warm_start, home).result()
    table, gold = workspace.neighbours(model, dev, reference), dev.gold_array
    figures["Same country within dev"] = same_country(workspace.index(model, dev).vectors, gold)
    for method in MAP_ROWS if with_maps else ():
        figures[f"Map of dev, {method}"] = f"{seconds(workspace.map, model, dev, method):.0f} s"
        drawn = workspace.map(model, dev, method)
        figures[f"Same country on the {method} map"] = same_country(drawn.points, gold[drawn.rows])

    votes = [next(iter(tally(table.of(row))), "") for row in range(len(dev))]
    return figures | {
        "Ten neighbours that share the country": f"{(table.labels == gold[:, None]).mean():.1%}",
        "Macro-F1 of their vote": f"{macro_f1(dev.require_gold(), votes) * 100:.1f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared/data"))
    parser.add_argument("--rows", type=int, default=96_000, help="reference tweets to use")
    parser.add_argument("--map", action="store_true", help="also draw the maps of dev")
    options = parser.parse_args()
    with TemporaryDirectory() as home:
        figures = measure(options.data, options.rows, options.map, home)
    print(to_markdown(pd.DataFrame(figures.items(), columns=["Measure", "Result"])))


if __name__ == "__main__":
    main()
