import numpy as np
import pytest

from nadi_core.labels import COUNTRIES_AND_MSA
from nadi_core.scores import Scores, softmax


class World:
    """Gaussian classes whose exact posteriors are known, under the shares of `dev_rows`."""

    labels = COUNTRIES_AND_MSA

    def __init__(self, dev_rows, separation=2.0):
        self.random = np.random.default_rng(0)
        self.separation = separation
        self.log_prior = np.log([dev_rows[code] for code in self.labels])
        self.dev = self.draw(dev_rows)

    def draw(self, rows):
        gold = tuple(code for code, count in rows.items() for _ in range(count))
        signal = self.separation * np.eye(len(self.labels))[self.labels.columns(gold)]
        evidence = self.separation * (signal + self.random.normal(size=signal.shape))
        return Scores.of(softmax(evidence + self.log_prior).astype(np.float32), self.labels), gold


@pytest.fixture
def world():
    """MSA is five times as common in dev as a country, so the prior is not uniform."""
    return World(dict.fromkeys(World.labels, 150) | {"MSA": 750})
