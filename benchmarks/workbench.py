"""How long a click in the Errors and Map tabs takes on 36,000 evaluation rows.

python -m benchmarks.workbench [DATA] [--rows 36000] [--reference-rows 5000]
"""

import argparse
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.stats import bootstrap
from sklearn.decomposition import PCA
from sklearn.metrics import f1_score

import nadi_core
from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.metrics import RESAMPLES, Confusion, encode
from nadi_core.analysis.projection import TweetMap
from nadi_core.data.reading import read_corpus
from nadi_core.reports.tables import to_markdown
from nadi_core.support.arrays import Floats, Ints
from nadi_core.workspace import Workspace
from tests.served import Page, served

Query = dict[str, str]

CELLS = [{"gold": g, "pred": p} for g, p in permutations(("KW", "BH", "QA", "EG"), 2)]
CIRCLE = np.exp(2j * np.pi * np.arange(40) / 40)


def flat_map(vectors: Floats, _method: str, among: Ints | None) -> TweetMap:
    """Stands in for UMAP and t-SNE, which take minutes. A click costs the same on any points."""
    rows = np.arange(len(vectors)) if among is None else among
    return TweetMap(rows, PCA(2, whiten=True).fit_transform(vectors[rows]))


def prepare(home: Path, data: Path, rows: int, reference_rows: int | None) -> Evaluation:
    """Fill the workspace, and do the work that the app would do once in the background."""
    workspace, model = Workspace(home), nadi_core.load()
    train = read_corpus(data / "qadi_train.parquet")
    workspace.add("reference", train.sample(reference_rows or len(train), 0), "reference")
    workspace.add("evaluation", train.sample(rows, 1), "evaluation")
    corpus = workspace.corpus("evaluation")
    workspace.neighbours(model, corpus, workspace.corpus("reference"))
    with patch("nadi_core.workspace.workspace.draw_map", flat_map):
        workspace.map(model, corpus)
        workspace.map(model, corpus, "tsne", ("KW", "BH"))
    return Evaluation.of(model, corpus, workspace.votes(model, corpus))


def clicks(members: list[str], keys: Sequence[str]) -> dict[str, tuple[str, list[Query]]]:
    """Return, for each kind of click, its tab and the addresses that a run of them leads to."""
    words = ["وايد", "شلون", "الحين", "اللي", "من", "في"]
    lassos = [",".join(f"{z.real:.2f},{z.imag:.2f}" for z in CIRCLE * r) for r in (0.3, 0.6, 1, 2)]
    tags = ["short", "right_region", "label_error", "neighbours_contradict"]
    pair = {"view": "pair"}
    errors = {
        "A matrix cell": CELLS,
        "A member's matrix": [{"system": f"member.{name}"} for name in members],
        "A page of the list": [{"page": str(page)} for page in range(2, 12)],
        "A text search": [{"q": word} for word in words],
        "Opening a tweet": [{"tweet": key} for key in keys],
        "A tag": [{"view": "why", "tags": tag} for tag in tags],
        "The threshold": [{"view": "trust", "conf": f"0.{step},1"} for step in range(10)],
        "A page of the pair view": [pair | {"page": str(page)} for page in range(1, 7)],
        "A word": [pair | {"word": word} for word in words],
        "A comparison": [{"view": "compare", "against": f"member.{name}"} for name in members],
        "A probe": [
            {"view": "probes", "probe": name} for name in ("hamza", "greeting", "stretched")
        ],
        "A leak": [{"view": "leaks", "tags": tag} for tag in ("seen", "in_reference", "repeated")],
    }
    on_map = {"A cell, on the map": CELLS, "A lasso": [{"lasso": lasso} for lasso in lassos]}
    return {name: ("errors", run) for name, run in errors.items()} | {
        name: ("map", run) for name, run in on_map.items()
    }


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1e3


def time_clicks(page: Page, evaluation: Evaluation) -> dict[str, list[float]]:
    """Time each click the first time that it is made, once its view's jobs are done."""
    times: dict[str, list[float]] = {}
    opening, *keys = evaluation.corpus.keys[:13]
    page.settled("errors", {"tweet": opening})
    for name, (tab, addresses) in clicks(list(evaluation.members), keys).items():
        page.settled(tab, {"view": addresses[0].get("view", "")})
        for address in addresses:
            times.setdefault(name, []).append(
                milliseconds(partial(page.call, tab, "show", address))
            )
            page.settled(tab, address)
    judge = partial(
        page.act, "errors", "judge", corpus="evaluation", predicted="MSA", verdict="real"
    )
    verdicts = [partial(judge, {"tweet": key}, tweet=key) for key in keys]
    return times | {"A verdict": list(map(milliseconds, verdicts))}


def time_intervals(evaluation: Evaluation) -> dict[str, float]:
    gold, predicted = evaluation.gold, evaluation.predicted
    _, columns = encode(gold, predicted)
    score = partial(f1_score, labels=np.unique(columns[0]), average="macro")
    options = {"paired": True, "vectorized": False, "method": "percentile", "batch": 10}
    return {
        "nadi": milliseconds(lambda: Confusion.of(gold, predicted).interval),
        "SciPy's bootstrap of scikit-learn's F1": milliseconds(
            lambda: bootstrap(tuple(columns), score, n_resamples=RESAMPLES, **options)
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared/data"))
    parser.add_argument("--rows", type=int, default=36_000)
    parser.add_argument("--reference-rows", type=int, help="by default, all 95,875")
    options = parser.parse_args()
    with TemporaryDirectory() as home:
        evaluation = prepare(Path(home), options.data, options.rows, options.reference_rows)
        with served(Path(home)) as server:
            times = time_clicks(Page(server.printed), evaluation)
    clicked = pd.DataFrame(
        [(name, np.median(run), max(run)) for name, run in times.items()],
        columns=[f"Click on {len(evaluation):,} rows", "Median (ms)", "Slowest (ms)"],
    )
    intervals = pd.DataFrame(
        time_intervals(evaluation).items(),
        columns=[f"Macro-F1's interval from {RESAMPLES:,} resamples", "Time (ms)"],
    )
    print(to_markdown(clicked, decimals=0), to_markdown(intervals, decimals=0), sep="\n\n")


if __name__ == "__main__":
    main()
