"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

ModelOption = Annotated[
    Path | None, typer.Option("--model", help="A model folder. By default, the shipped model.")
]
MembersOption = Annotated[
    str | None, typer.Option("--members", help="Use only these members: `A,B` or `fast`.")
]
LabelsOption = Annotated[
    str | None, typer.Option("--labels", help="Answer only among these: `countries` or `KW,BH`.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
