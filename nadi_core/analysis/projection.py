"""Tweets as points on a plane, with similar tweets close together."""

import io
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import Literal

import numpy as np

from nadi_core.arrays import Floats, Ints
from nadi_core.errors import InputError, NadiError
from nadi_core.retrieval.index import VectorIndex

Method = Literal["umap", "tsne"]
# A larger set is mapped by a random sample of this many rows.
MAP_ROWS: dict[Method, int] = {"umap": 40_000, "tsne": 10_000}
FEWEST_MAP_ROWS = 5

_PROJECTOR = Path(__file__).with_name("projector.py")
# Each projection takes a core and hundreds of megabytes, however many people ask for one.
_ONE_AT_A_TIME = Lock()


@dataclass(frozen=True, eq=False)
class TweetMap:
    """`points[i]` is the (x, y) of the corpus's row `rows[i]`. `rows` ascends."""

    rows: Ints
    points: Floats

    def place(self, vector: Floats, corpus_vectors: Floats) -> tuple[float, float]:
        """Where a new tweet belongs, by the coordinates of its nearest mapped tweets."""
        whole = len(self.rows) == len(corpus_vectors)
        index = VectorIndex(corpus_vectors if whole else corpus_vectors[self.rows])
        (nearest,), (similarities,) = index.search(vector[None], min(10, len(index)))
        points = self.points[nearest]
        if similarities[0] > 0.9999:
            x, y = points[0]
        else:
            # The mean of neighbours in two clusters would lie in neither: take the tightest few.
            distances = np.linalg.norm(points[:, None] - points, axis=2)
            centre = (distances @ np.maximum(similarities, 0)).argmin()
            x, y = points[distances[centre].argsort()[:3]].mean(axis=0)
        return float(x), float(y)


def draw_map(vectors: Floats, method: Method = "umap", among: Ints | None = None) -> TweetMap:
    """Project unit vectors, or those at the positions `among`. The result is repeatable.

    It runs in a child process, so the caller never imports umap and its threads keep running.
    """
    if method not in MAP_ROWS:
        raise InputError(f"Unknown kind of map {method!r}; the kinds are {', '.join(MAP_ROWS)}.")
    rows = np.arange(len(vectors)) if among is None else among
    if len(rows) < FEWEST_MAP_ROWS:
        raise InputError(f"A map needs at least {FEWEST_MAP_ROWS} tweets, not {len(rows)}.")
    if len(rows) > MAP_ROWS[method]:
        rows = np.sort(np.random.default_rng(0).choice(rows, MAP_ROWS[method], replace=False))
    with _ONE_AT_A_TIME:
        sent = io.BytesIO()
        np.save(sent, vectors[rows])
        # -P keeps this package's modules from shadowing the libraries' own.
        command = [sys.executable, "-P", str(_PROJECTOR), method]
        child = subprocess.run(command, input=sent.getvalue(), capture_output=True, check=False)
    if child.returncode:
        said = child.stderr.decode(errors="replace").strip().splitlines()
        cause = said[-1] if said else f"its process ended with status {child.returncode}"
        raise NadiError(f"The map could not be drawn: {cause}.")
    return TweetMap(rows, np.load(io.BytesIO(child.stdout)))
