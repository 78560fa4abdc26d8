"""The one writer of tables. A table is a pandas DataFrame until it reaches a function here.

The index is never written. In Markdown, LaTeX and the terminal, a float is shown with `decimals`
places and a missing value as a blank, so format a column as strings to show it in any other way.
The light install has no pandas, so `nadi predict` gives its one table as a dict of columns.
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from rich import box
from rich.table import Table
from rich.text import Text

from nadi_core.data.writing import OUTPUT_SUFFIXES, write_table
from nadi_core.errors import InputError
from nadi_core.support.atomic import atomic_path

if TYPE_CHECKING:
    import pandas as pd

TABLE_SUFFIXES = (".tex", ".md", *OUTPUT_SUFFIXES)

_LATEX_ESCAPES = str.maketrans(
    {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
    | {sign: f"\\{sign}" for sign in "&%$#_{}"}
)
_MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]<>|&~$:@]")


def check_table_name(path: Path) -> None:
    """Refuse a name whose suffix is not a table's, so that a command can stop before its work."""
    if Path(path.name.lower().removesuffix(".gz")).suffix not in TABLE_SUFFIXES:
        raise InputError(f"A table is {', '.join(TABLE_SUFFIXES)}, which {path.name} is not.")


def save_table(table: pd.DataFrame, path: Path, *, decimals: int = 1, footer: bool = False) -> None:
    """Write `table` in the format that the suffix of `path` names, whole or not at all.

    Args:
        table: The rows to write.
        path: A name that ends in one of `TABLE_SUFFIXES`.
        decimals: The places of a float in `.md` and `.tex`. Other formats keep every digit.
        footer: Whether the last row sums up the others, and so has a rule above it in LaTeX.

    Raises:
        InputError: The suffix names no format.
    """
    check_table_name(path)
    match path.suffix.lower():
        case ".md":
            text = to_markdown(table, decimals=decimals)
        case ".tex":
            text = to_latex(table, decimals=decimals, footer=footer)
        case _:
            write_table(pa.Table.from_pandas(table, preserve_index=False), path)
            return
    with atomic_path(path) as draft:
        draft.write_text(text + "\n", "utf-8")


def to_markdown(table: pd.DataFrame, *, decimals: int = 1) -> str:
    """Return `table` as Markdown, in which no cell can act as markup.

    Example:
        >>> import pandas as pd
        >>> print(to_markdown(pd.DataFrame({"System": ["ours"], "F1": [60.63]})))
        | System | F1 |
        | --- | --: |
        | ours | 60.6 |
    """
    heading, *rows = (
        [_MARKDOWN_SIGNS.sub(r"\\\g<0>", cell) for cell in row] for row in _cells(table, decimals)
    )
    alignment = ["---", *["--:"] * (len(heading) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (heading, alignment, *rows))


def to_latex(table: pd.DataFrame, *, decimals: int = 1, footer: bool = False) -> str:
    """Return `table` as a `tabular` for booktabs. With `footer`, its last row is set apart."""
    heading, *rows = (
        " & ".join(cell.translate(_LATEX_ESCAPES) for cell in row) + r" \\"
        for row in _cells(table, decimals)
    )
    if footer:
        rows.insert(-1, r"\midrule")
    begin = rf"\begin{{tabular}}{{l{'r' * (len(table.columns) - 1)}}}"
    body = [r"\toprule", heading, r"\midrule", *rows, r"\bottomrule"]
    return "\n".join([r"% Needs \usepackage{booktabs}", begin, *body, r"\end{tabular}"])


def to_terminal(table: pd.DataFrame | dict[str, list[Any]], *, decimals: int = 1) -> Table:
    """Return `table` for `rich.console.Console.print`. No cell is read as Rich's markup."""
    heading, *rows = _cells(table, decimals)
    shown = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for position, name in enumerate(heading):
        shown.add_column(Text(name), justify="right" if position else "left", overflow="fold")
    for row in rows:
        shown.add_row(*map(Text, row))
    return shown


def _cells(table: pd.DataFrame | dict[str, list[Any]], decimals: int) -> list[list[str]]:
    """Return the heading and then each row, as strings of one line with no control characters."""

    def as_text(value: object) -> str:
        if value is None:
            return ""
        if isinstance(value, float):
            return f"{value:z.{decimals}f}"
        return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(value)).split())

    if not isinstance(table, dict):
        table = table.astype(object).where(table.notna(), None)
    columns = ([name, *values] for name, values in table.items())
    return [list(map(as_text, row)) for row in zip(*columns, strict=True)]
