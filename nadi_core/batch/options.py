"""What a user can ask of a run."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import get_args

from nadi_core.data.columns import Columns
from nadi_core.data.submissions import Task
from nadi_core.errors import InputError
from nadi_core.limits import Limits


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of `nadi predict`, under the same names. `limits` is for uploads."""

    columns: Columns = field(default_factory=Columns)
    min_confidence: float | None = None
    keep: str | Sequence[str] | None = None
    adapt: bool = False
    group_by: str | None = None
    submission: Task | None = None
    jobs: int = 1
    limits: Limits | None = None

    def __post_init__(self) -> None:
        if self.min_confidence is not None and not 0 <= self.min_confidence <= 1:
            raise InputError(
                f"--min-confidence is from 0 to 1, and {self.min_confidence:g} is not."
            )
        if self.jobs < 1:
            raise InputError(f"--jobs is at least 1, and {self.jobs} is not.")
        if self.submission not in (None, *get_args(Task)):
            raise InputError(f"--submission is {' or '.join(get_args(Task))}.")
        if self.submission and self.filters:
            raise InputError("A submission needs every row: leave out --keep and --min-confidence.")

    @property
    def filters(self) -> bool:
        return self.min_confidence is not None or self.keep is not None
