"""The options that say where in a file the texts, ids and labels are."""

from typing import Annotated

import typer

_PANEL = "Columns, by name or position from 1, if not found by their usual names"

TextColumn = Annotated[
    str | None, typer.Option("--text-column", help="The texts.", rich_help_panel=_PANEL)
]
IdColumn = Annotated[
    str | None,
    typer.Option("--id-column", help="The ids; `none` numbers the rows.", rich_help_panel=_PANEL),
]
LabelColumn = Annotated[
    str | None,
    typer.Option("--label-column", help="The gold labels, or `none`.", rich_help_panel=_PANEL),
]
Sheet = Annotated[
    str | None, typer.Option("--sheet", help="The sheet of a workbook.", rich_help_panel=_PANEL)
]
Lines = Annotated[
    bool,
    typer.Option("--lines", help="Take each line whole as a text.", rich_help_panel=_PANEL),
]
