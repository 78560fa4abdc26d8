"""`nadi dialects`: which dialects a set holds, and which it lacks."""

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nadi_core.cli.columns import Sheet, TextColumn
from nadi_core.cli.corpora import open_corpus
from nadi_core.cli.options import JsonOption, LabelsOption, MembersOption, ModelOption
from nadi_core.data.columns import Columns
from nadi_core.labels import describe

if TYPE_CHECKING:
    from nadi_core.shares.survey import Survey

app = typer.Typer()


@app.command("dialects")
def dialects(
    file: Annotated[
        str, typer.Argument(help="A file, `-` for standard input, or a corpus of `nadi data list`.")
    ],
    model: ModelOption = None,
    members: MembersOption = None,
    labels: LabelsOption = None,
    as_json: JsonOption = False,
    binary: Annotated[
        bool | None,
        typer.Option(
            "--binary/--no-binary",
            help="Also run the NLP_DI paper's binary classifiers. By default, only for --json.",
        ),
    ] = None,
    text_column: TextColumn = None,
    sheet: Sheet = None,
) -> None:
    """Estimate each dialect's share of a file, and name the dialects that it lacks."""
    from rich.console import Console

    import nadi_core
    from nadi_core.shares.survey import survey

    loaded = nadi_core.load(model, members=members, labels=labels)
    runs = _texts(file, Columns(text=text_column, sheet=sheet))
    with Console(stderr=True).status("Reading"):
        parts = ((texts, loaded.scores(texts)) for texts in runs)
        found = survey(loaded, parts, binary=as_json if binary is None else binary)
    if as_json:
        print(json.dumps(found.to_dict(), ensure_ascii=False, indent=2))
    elif found.estimate.judged:
        _print_shares(found)
    else:
        print(f"No shares: {found.estimate.reason}.")


def _texts(source: str, columns: Columns) -> Iterator[Sequence[str]]:
    """Runs of a file's texts, or a workspace corpus's. No label column is looked at."""
    from nadi_core.data.arrow import cell_texts
    from nadi_core.data.table import open_table

    if source != "-" and not Path(source).exists():
        yield open_corpus(source, columns).texts
        return
    with open_table(source, columns) as table:
        text = table.header.require("text", columns.text)
        for chunk in table:
            yield cell_texts(chunk.rows[text])
    for note in table.notes:
        print(note, file=sys.stderr)


def _print_shares(survey: "Survey") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    estimate = survey.estimate
    figures = (Column(heading, justify="right") for heading in ("Share", "95% interval"))
    table = Table("Dialect", "Code", *figures, "", box=box.SIMPLE_HEAD, pad_edge=False)
    for code in estimate.ranking:
        low, high = estimate.intervals[code]
        shares = f"{estimate.shares[code]:.1%}", f"{low:.1%} to {high:5.1%}"
        table.add_row(describe(code).english, code, *shares, estimate.status(code))

    # A model's labels may be a user's own, so they are never read as markup.
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    unread = f", {estimate.undetermined:,} with no Arabic to judge"
    console.print(f"{estimate.rows:,} rows{unread if estimate.undetermined else ''}", style="bold")
    console.print(table)
    console.print(f"Missing: {_names(estimate.missing)}", style="bold")
    if estimate.unclear:
        console.print(f"Unclear, as they may be absent or rare: {_names(estimate.unclear)}")
    if survey.drops:
        console.print(f"Missing by NLP_DI's binary classifiers: {_names(survey.flagged)}")


def _names(codes: Sequence[str]) -> str:
    return ", ".join(describe(code).english for code in codes) or "none"
