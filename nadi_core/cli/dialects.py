"""`nadi dialects`: which dialects a set holds, and which it lacks."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nadi_core.cli.columns import Sheet, TextColumn
from nadi_core.cli.options import JsonOption, LabelsOption, MembersOption, ModelOption
from nadi_core.labels import describe

if TYPE_CHECKING:
    from nadi_core.analysis.survey import Survey

app = typer.Typer()


@app.command("dialects")
def dialects(
    file: Annotated[Path, typer.Argument(help="Tweets, or `-` for standard input.")],
    model: ModelOption = None,
    members: MembersOption = None,
    labels: LabelsOption = None,
    as_json: JsonOption = False,
    text_column: TextColumn = None,
    sheet: Sheet = None,
) -> None:
    """Estimate each dialect's share of a file, and name the dialects that it lacks."""
    from rich.console import Console

    import nadi_core
    from nadi_core.analysis.survey import survey_file
    from nadi_core.data.columns import Columns

    loaded = nadi_core.load(model, members=members, labels=labels)
    with Console(stderr=True).status("Reading"):
        survey = survey_file(loaded, file, Columns(text=text_column, sheet=sheet))
    if as_json:
        print(json.dumps(survey.to_dict(), ensure_ascii=False, indent=2))
    elif survey.estimate.judged:
        _print_shares(survey)
    else:
        print(f"No shares: {survey.estimate.reason}.")


def _print_shares(survey: "Survey") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    estimate = survey.estimate
    figures = (Column(heading, justify="right") for heading in ("Share", "95% interval"))
    table = Table("Dialect", "Code", *figures, "", box=box.SIMPLE_HEAD, pad_edge=False)
    for code in survey.ranking:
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
