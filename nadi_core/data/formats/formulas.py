"""Keeping a spreadsheet from running a cell of CSV as a formula.

Such a cell gets a `'` before it, which reading takes off again. So that nothing is lost, a cell
that only looks guarded is guarded too. A negative number is not.
"""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from nadi_core.support.arrays import Ints, Mask
from nadi_core.support.arrow import joined, numbers, utf8

_FORMULA = r"^'*(?:[\t\r]|[ \t\n\f\r]*[=+\-@])"
_NEGATIVE = r"^-[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?$"
_MAY_START_FORMULA = np.isin(np.arange(256), list(b"'\t\r \n\f=+-@"))


def guarded(texts: pa.Array) -> pa.Array:
    """Return the cells with a `'` before each one that a spreadsheet would run as a formula."""
    rows = _MAY_START_FORMULA[initials(texts)]
    return changed_where(
        rows, texts, lambda cells: _where_formula(cells, joined("'", cells), cells)
    )


def unguarded(texts: pa.Array) -> pa.Array:
    """Return the cells without the `'` that `guarded` added."""

    def as_written(cells: pa.Array) -> pa.Array:
        import pyarrow.compute as pc

        rest = pc.binary_replace_slice(cells, 0, 1, "")
        return _where_formula(rest, rest, cells)

    return changed_where(initials(texts) == ord("'"), texts, as_written)


def _where_formula(cells: pa.Array, then: pa.Array, otherwise: pa.Array) -> pa.Array:
    import pyarrow.compute as pc

    matches = pc.match_substring_regex
    return pc.if_else(
        pc.and_not(matches(cells, _FORMULA), matches(cells, _NEGATIVE)), then, otherwise
    )


def changed_where(rows: Mask, cells: pa.Array, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Return the cells with `change` applied to some rows alone, which are usually few."""
    if not rows.any():
        return cells
    import pyarrow.compute as pc

    mask = numbers(rows.view(np.uint8)).cast(pa.bool_())
    return pc.replace_with_mask(cells, mask, change(cells.filter(mask)))


def initials(cells: pa.Array) -> Ints:
    """Return the first byte of each cell, or 0 for an empty one."""
    data, offsets = utf8(cells)
    found, filled = np.zeros(len(cells), np.uint8), np.diff(offsets) > 0
    found[filled] = np.frombuffer(data, np.uint8)[offsets[:-1][filled]]
    return found
