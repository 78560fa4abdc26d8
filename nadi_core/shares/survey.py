"""Reading a set of texts once, to learn which dialects it and its groups hold."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nadi_core.data.columns import Columns
from nadi_core.data.dates import DateOrder
from nadi_core.data.messages import FileError, Message
from nadi_core.data.stream import FilePath
from nadi_core.data.table import open_table
from nadi_core.ensemble.adaptation import MIN_ROWS, ShareEstimate, ShareEstimator, estimate_shares
from nadi_core.labels import LabelSpace
from nadi_core.model.model import Model
from nadi_core.scores import Scores
from nadi_core.shares.binary import BinaryClassifiers, ProbabilityDrop
from nadi_core.shares.correction import correct_shares, labels_to_halve
from nadi_core.shares.differences import Difference, differences
from nadi_core.shares.groups import Grouping, Groups, GroupSample, Period
from nadi_core.shares.sample import MAX_SAMPLE_ROWS, Labels, Sample, random_part
from nadi_core.shares.sheet import Sheet, read_sheet
from nadi_core.support.arrays import Ints
from nadi_core.support.arrow import cell_texts
from nadi_core.support.reservoir import Reservoir

# Every binary classifier reads every row, and its mean has settled long before this many.
BINARY_ROWS = 10_000
# A group with fewer labelled rows than this keeps the estimate that it has with none.
MIN_GROUP_LABELS = 15
_GROUPS_NAMED = 10
# The model's probabilities are not used if it was trained on more than this part of the sample.
_MAX_SEEN = 0.1


class ScoredRows(NamedTuple):
    """A batch of a set's rows. `cells` are those of the column to group by, if there is one."""

    texts: Sequence[str]
    scores: Scores
    cells: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Survey:
    """What a set holds: its shares, those of its groups, and how the groups differ."""

    estimate: ShareEstimate
    groups: Groups | None = None
    # Empty unless the binary classifiers were asked for, and had `MIN_ROWS` of two labels to read.
    drops: dict[str, ProbabilityDrop] = field(default_factory=dict)
    # What the user should know about how the file, its dates and its sample were read.
    notes: Sequence[str] = ()
    # The random rows to label, if they were asked for.
    sample: Sample | None = None
    # The names of the set and of the model.
    name: str = ""
    model_name: str = ""
    # The only two groups to compare. With None, `nadi_core.shares.differences` chooses the pairs.
    compared: tuple[str, str] | None = None

    def __post_init__(self) -> None:
        for group in self.compared or ():
            if self.groups and group not in self.groups.estimates:
                some = ", ".join(list(self.groups.estimates)[:_GROUPS_NAMED])
                raise FileError(
                    "groups_unknown", column=self.groups.column, group=group, groups=some
                )

    @property
    def flagged(self) -> tuple[str, ...]:
        """The dialects that are missing according to the binary classifiers."""
        return tuple(code for code, drop in self.drops.items() if drop.flagged)

    @cached_property
    def differences(self) -> list[Difference]:
        """The differences between groups, the clearest first."""
        return differences(self.groups, self.compared) if self.groups else []

    @property
    def labels_to_halve(self) -> int | None:
        """About how many more labels would halve the intervals. None if no labels were used."""
        return labels_to_halve(self.estimate) if self.estimate.checked else None

    def require_sample(self) -> Sample:
        if self.sample is None:
            raise ValueError("This survey kept no sample; make it with `draw=True`.")
        return self.sample

    def corrected(self, labels: Labels, drawn: int = 0) -> "Survey":
        """Return the survey corrected by labels on its sample, of which `drawn` rows were offered.

        Raises:
            FileError: If too few of the labels are a random sample.
        """
        sample = self.require_sample()
        part = random_part(sample, labels, drawn)
        codes, notes = np.array(part.codes), [*self.notes, *part.notes]
        # A model that was tuned on the sample errs less there than on the rest of the set.
        memorised = sample.seen[: len(codes)].mean() > _MAX_SEEN
        if memorised:
            notes.append(Message("sample_seen"))

        def of_rows(estimate: ShareEstimate, rows: Ints) -> ShareEstimate:
            if np.count_nonzero(codes[rows]) < MIN_GROUP_LABELS:
                return estimate
            probabilities = None if memorised else sample.probabilities[rows]
            return correct_shares(estimate, probabilities, codes[rows].tolist())

        groups = self.groups
        if groups is not None:
            of_row = np.array(sample.groups[: len(codes)], object)
            estimates = {
                name: of_rows(estimate, np.flatnonzero(of_row == name))
                for name, estimate in groups.estimates.items()
            }
            groups = replace(groups, estimates=estimates)
        estimate = of_rows(self.estimate, np.arange(len(codes)))
        return replace(self, estimate=estimate, groups=groups, notes=notes)

    def corrected_by_sheet(self, sheet: Sheet) -> "Survey":
        """Return the survey corrected by a sheet that was drawn from the same set."""
        labels, notes = sheet.labels_in(self.require_sample())
        return replace(self, notes=[*self.notes, *notes]).corrected(labels, len(sheet.rows))

    def to_dict(self) -> dict[str, Any]:
        """Return what `nadi dialects --json` prints."""
        means = {code: drop.to_dict() for code, drop in self.drops.items()}
        fields = {
            "name": self.name,
            **self.estimate.to_dict(),
            "labels_to_halve": self.labels_to_halve,
            "binary_classifiers": {"missing": list(self.flagged), "means": means}
            if means
            else None,
            "notes": list(map(str, self.notes)),
        }
        if self.groups is None:
            return fields
        groups = {
            name: Survey(estimate, name=name).to_dict()
            | {
                "differences": [
                    d.to_dict() for d in self.differences if name in (d.first, d.second)
                ]
            }
            for name, estimate in self.groups.estimates.items()
        }
        return fields | {
            "period": self.groups.period,
            "groups": groups,
            "differences": [each.to_dict() for each in self.differences],
        }


def survey(
    model: Model,
    batches: Iterable[ScoredRows],
    *,
    grouping: Grouping | None = None,
    binary: bool = False,
    draw: bool = False,
) -> Survey:
    """Survey a set in flat memory. `binary` adds NLP_DI's test, and `draw` keeps a sample."""
    grouped = None if grouping is None else GroupSample(grouping)
    classifiers = BinaryClassifiers.of(model) if binary else None
    binary_labels = LabelSpace.of(
        set(model.labels) & set(classifiers.model.all_labels if classifiers else ())
    )
    for_classifiers, for_labelling = Reservoir(BINARY_ROWS), Reservoir(MAX_SAMPLE_ROWS)

    def each_scores() -> Iterator[Scores]:
        start = 0
        for texts, scores, cells in batches:
            keys = grouped.add(scores, cells) if grouped else np.zeros(len(scores), np.int64)
            if classifiers:
                # Rows that are `und`, or MSA, are unlike any that the classifiers were trained on.
                usable = np.isin(scores.predicted, binary_labels.codes)
                for_classifiers.add(usable, np.array(texts, object))
            if draw:
                strings = np.array(scores.ids, object), np.array(texts, object)
                positions = start + np.arange(len(scores))
                for_labelling.add(scores.answered, positions, *strings, scores.probabilities, keys)
            start += len(scores)
            yield scores

    found = Survey(estimate_shares(each_scores(), model.dev_scores), model_name=model.name)
    group_of_key = [""]
    if grouped:
        estimator = ShareEstimator(model.dev_scores)
        groups, group_of_key = grouped.groups(estimator, found.estimate.shift)
        found = replace(found, groups=groups, notes=groups.notes)
    if draw:
        found = replace(found, sample=_sample(model, for_labelling, group_of_key))
    if classifiers and len(binary_labels) > 1 and for_classifiers.seen >= MIN_ROWS:
        log_odds = classifiers.log_odds(for_classifiers.columns()[0].tolist(), binary_labels)
        found = replace(found, drops=classifiers.drops(log_odds, binary_labels))
    return found


def _sample(model: Model, drawn: Reservoir, group_of_key: list[str]) -> Sample:
    if not drawn.seen:
        return Sample([], [], [], np.zeros((0, len(model.labels))), [], np.zeros(0, bool))
    positions, ids, texts, probabilities, keys = drawn.columns()
    groups, seen = [group_of_key[key] for key in keys], model.seen(texts.tolist())
    seen = np.zeros(len(texts), bool) if seen is None else seen
    return Sample(positions.tolist(), ids.tolist(), texts.tolist(), probabilities, groups, seen)


def survey_file(
    model: Model,
    path: FilePath | Sequence[FilePath],
    columns: Columns | None = None,
    *,
    by: str | None = None,
    period: Period | None = None,
    date_order: DateOrder | None = None,
    binary: bool = False,
    checked: FilePath | None = None,
    draw: bool = False,
) -> Survey:
    """Estimate the dialect shares of a file of any size, as `nadi dialects` does.

    Labels in the file itself are never looked at.

    Args:
        model: A calibrated model, such as `nadi_core.load()`.
        path: A file in any format that nadi reads, or a list of files to take as one set.
        columns: Which columns hold the texts and the ids, where that is not plain.
        by: A column whose values, or whose dates' periods, split the rows into groups.
        period: "hour", "day", "week", "month", "quarter" or "year". By default, one that fits.
        date_order: "dmy", "mdy" or "ymd", for dates that can be read in more than one order.
        binary: Whether to run the NLP_DI paper's binary classifiers too.
        checked: A sheet that `nadi dialects --draw` drew from this file, with its labels filled in.
            The shares are then corrected by those labels.
        draw: Whether to keep the random rows for a sheet, as the survey's `sample`.

    Returns:
        A `Survey`. Its `estimate` has the whole set's shares, `groups.estimates` has each group's,
        and `differences` compares the groups. `to_dict()` gives what `--json` prints.

    Raises:
        InputError: If a file cannot be read, `by` makes no groups, or the sheet was drawn from
            another file or has too few labels.
        ModelError: If the model has no dev set.

    Example:
        >>> import nadi_core
        >>> rows = "إنت عامل إيه النهارده,north\\n" * 200 + "واش نتا مزيان دابا بزاف,west\\n" * 200
        >>> _ = Path("comments.csv").write_text("text,site\\n" + rows, "utf-8")
        >>> found = survey_file(nadi_core.load(), "comments.csv", by="site")
        >>> found.groups.estimates["west"].by_region["Maghreb"].status
        'found'
        >>> found.differences[0].differs
        True
    """
    paths = [path] if isinstance(path, str) or not isinstance(path, Sequence) else list(path)
    # The sheet is read first, so that a mistyped label is reported before a long file is read.
    sheet = None if checked is None else read_sheet(checked, model.labels)
    files = _Files(model, replace(columns or Columns(), group=by), ids=draw or sheet is not None)
    grouping = None if by is None else Grouping(by, period, date_order)
    found = survey(model, files.read(paths), grouping=grouping, binary=binary, draw=files.ids)
    groups = found.groups and replace(found.groups, column=files.group_column or "")
    notes = [*files.notes, *found.notes]
    found = replace(found, name=Path(paths[0]).name, groups=groups, notes=notes)
    return found if sheet is None else found.corrected_by_sheet(sheet)


class _Files:
    """Scores files a chunk at a time, and keeps what the reader says about them."""

    def __init__(self, model: Model, columns: Columns, *, ids: bool) -> None:
        self.ids, self._model, self._columns = ids, model, columns
        self.notes: list[str] = []
        # The column to group by, as the file spells it.
        self.group_column = columns.group

    def read(self, paths: Sequence[FilePath]) -> Iterator[ScoredRows]:
        if len(paths) == 1:
            yield from self._read(paths[0], "")
            return
        for path in paths:
            try:
                # Rows of several files may have the same ids, so each is led by its file's name.
                yield from self._read(path, f"{Path(path).name}: ")
            except FileError as error:
                # A folder that `nadi predict` has filtered often holds empty files.
                if error.kind != "empty":
                    raise

    def _read(self, path: FilePath, prefix: str) -> Iterator[ScoredRows]:
        with open_table(path, self._columns) as table:
            text, id_ = table.text_column, table.find("id") if self.ids else None
            by = self.group_column = self._columns.group and table.header.column(
                self._columns.group
            )
            for chunk in table:
                texts = cell_texts(chunk.rows[text])
                ids = [prefix + each for each in table.ids(chunk, id_)] if self.ids else None
                cells = cell_texts(chunk.rows[by]) if by else ()
                yield ScoredRows(texts, self._model.scores(texts, ids), cells)
        self.notes += [prefix + note if prefix else note for note in table.notes]
