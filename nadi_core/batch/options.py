"""The options of a run, checked against each other."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import get_args

from nadi_core.analysis.shared_tasks.submissions import Task
from nadi_core.data.columns import Columns
from nadi_core.data.stream import FilePath
from nadi_core.errors import InputError
from nadi_core.support.limits import Limits


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of `nadi predict`, under the same names.

    Args:
        columns: Which columns hold the texts and the ids, and which sheet to read. By default nadi
            tells them from the file.
        keep: Write only the rows of these countries or regions, given as `"EG,SD"`, `"Gulf"` or a
            list. `und` may be one of them.
        min_confidence: Write only the rows whose answer is at least this likely. Where `keep`
            names a region, this applies to the probability of the whole region.
        min_dialectness: Write only the rows that have at least this share of their words in
            dialect.
        as_is: Write the records as they were read, with no prediction added.
        adapt: Assume that the dialects are as common as they are in the file, not equally common.
        group_by: A column, such as the author. Rows that share its value get one pooled answer.
        spans: Add the parts of each text, with their dialects.
        submission: Write a submission to `nadi2023` or `nadi2024` in place of a table.
        thresholds: For `nadi2024`, a labelled file on which to fit each country's threshold.
        jobs: How many cores to use. The output is the same for any number.
        limits: Bounds on the size of the input. The app sets them for uploads.
        preview_rows: How many of the first rows to return in `Summary.preview`.

    Raises:
        InputError: A value is out of range, or two options contradict each other.

    Example:
        >>> Options(keep="Gulf", min_confidence=0.8).has_filters
        True
    """

    columns: Columns = field(default_factory=Columns)
    keep: str | Sequence[str] | None = None
    min_confidence: float | None = None
    min_dialectness: float | None = None
    as_is: bool = False
    adapt: bool = False
    group_by: str | None = None
    spans: bool = False
    submission: Task | None = None
    thresholds: FilePath | None = None
    jobs: int = 1
    limits: Limits | None = None
    preview_rows: int = 0

    def __post_init__(self) -> None:
        shares = {
            "--min-confidence": self.min_confidence,
            "--min-dialectness": self.min_dialectness,
        }
        for flag, value in shares.items():
            if value is not None and not 0 <= value <= 1:
                raise InputError(f"{flag} is from 0 to 1, not {value:g}.")
        if self.jobs < 1:
            raise InputError(f"--jobs is at least 1, not {self.jobs}.")
        if self.submission not in (None, *get_args(Task)):
            raise InputError(f"--submission is {' or '.join(get_args(Task))}.")
        if self.submission and self.has_filters:
            raise InputError(
                "A submission needs every row: "
                "leave out --keep, --min-confidence and --min-dialectness."
            )
        if self.submission and self.as_is:
            raise InputError("A submission has a format of its own: leave out --as-is.")
        if self.spans and (self.submission or self.as_is):
            output = "--as-is" if self.as_is else "A submission"
            raise InputError(f"{output} has no place for spans: leave out --spans.")
        if self.thresholds and self.submission != "nadi2024":
            raise InputError("--thresholds is for --submission nadi2024.")

    @property
    def has_filters(self) -> bool:
        """Whether some rows may be left out of the output."""
        return (self.keep, self.min_confidence, self.min_dialectness) != (None, None, None)
