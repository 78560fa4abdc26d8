"""What every kind of member is trained from."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from nadi_core.corpus import Corpus
from nadi_core.labels import LabelSpace


@dataclass(frozen=True, eq=False)
class Job:
    """The data for one member. Each kind has a `Settings` dataclass and `fit(job, settings)`.

    Every gold label is in `labels`, and no dev row is in a stage. A member that learns in one pass
    trains on `train`, and the others on each stage in turn.
    """

    stages: tuple[Corpus, ...]
    dev: Corpus
    labels: LabelSpace
    # This member's own folder for checkpoints and logs. What it holds is resumed from.
    work_dir: Path
    seed: int = 0

    @cached_property
    def train(self) -> Corpus:
        return Corpus.join(self.stages)
