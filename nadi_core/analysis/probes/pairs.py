"""Pairs of texts before and after a change, and reading a user's own from a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nadi_core.analysis.probes.changes import built_in_changes
from nadi_core.data.columns import Columns, has_arabic
from nadi_core.data.messages import Message
from nadi_core.data.table import open_table
from nadi_core.errors import InputError
from nadi_core.labels import LabelReader, LabelSpace
from nadi_core.support.arrays import Ints
from nadi_core.support.arrow import cell_texts
from nadi_core.support.limits import Limits

_STAYS = {"", "same", "stay", "no change", "invariant", "inv"}
_MOVES = {"change", "changed", "move", "moves", "different", "dir"}


@dataclass(frozen=True, eq=False)
class Pairs:
    """Texts before and after one kind of change. `targets` has a label, or "", for each pair."""

    name: str
    should_move: bool
    before: Sequence[str]
    after: Sequence[str]
    targets: Sequence[str]
    # Each pair's position in the corpus. None for a user's own pairs, which are not model-written.
    rows: Ints | None = None

    @property
    def model_written(self) -> bool:
        return self.rows is not None


def read_pairs(path: Path, limits: Limits | None = None) -> list[Pairs]:
    """Read a user's pairs from the columns `before` and `after`, or the two that hold Arabic.

    An optional `expect` is `same` (the default), `change`, or the label that the answer should go
    to. An optional `probe` names the pair's group.
    """
    with open_table(path, Columns(), limits) as table:
        whole = table.whole()
    cells = {name: cell_texts(whole.rows[name]) for name in table.header.sample}
    named = {name.strip().casefold(): column for name, column in cells.items()}
    blank = [""] * len(whole.lines)
    expected = named.pop("expect", None) or named.pop("expected", blank)
    groups = named.pop("probe", blank)
    sides = [named[side] for side in ("before", "after") if side in named]
    if len(sides) != 2:
        sides = [column for column in named.values() if any(map(has_arabic, column))]
    if len(sides) != 2:
        raise InputError(Message("not_pairs", file=table.name, columns=", ".join(cells)))
    grouped: dict[tuple[str, bool], list[tuple[str, str, str]]] = {}
    read_label = LabelReader(LabelSpace(()))
    for line, before, after, wanted, name in zip(
        whole.lines, *sides, expected, groups, strict=True
    ):
        if not before.strip() or not after.strip():
            raise table.error_at(line, Message("half_a_pair"))
        kind = wanted.strip().casefold()
        try:
            target = "" if kind in _STAYS | _MOVES else read_label(wanted)
        except InputError:
            raise table.error_at(line, Message("unknown_expectation", value=wanted)) from None
        key = name.strip() or path.stem, kind not in _STAYS
        grouped.setdefault(key, []).append((before, after, target))
    if not grouped:
        raise InputError(Message("no_pairs", file=table.name))
    results = []
    for (name, moves), rows in grouped.items():
        clashes = (name, not moves) in grouped or name in built_in_changes()
        unique = f"{name} ({'change' if moves else 'same'})" if clashes else name
        before_texts, after_texts, targets = zip(*rows, strict=True)
        results.append(Pairs(unique, moves, before_texts, after_texts, targets))
    return results
