"""`nadi data`: the corpora in the workspace."""

from pathlib import Path
from typing import Annotated

import typer

from nadi_core.cli.options import IdColumn, LabelColumn, Sheet, TextColumn
from nadi_core.data.columns import Columns
from nadi_core.data.reading import read_corpus
from nadi_core.workspace.corpora import CorpusStore, Entry, Role, file_source
from nadi_core.workspace.fetching import fetch
from nadi_core.workspace.sources import SOURCES, find_source

app = typer.Typer(name="data", help="List, download, add and remove corpora.")

Name = Annotated[str, typer.Argument(help="The corpus's name in the workspace.")]
Public = Annotated[
    bool, typer.Option("--public", help="Let an app that others can reach show its tweets.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace a corpus of that name.")]


@app.callback(invoke_without_command=True)
def list_by_default(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        list_corpora()


@app.command("list")
def list_corpora() -> None:
    """Show the corpora that are here, and those that can be downloaded."""
    import pandas as pd
    from rich.console import Console

    from nadi_core.reports.tables import to_terminal

    workspace = CorpusStore()
    defaults = {use: workspace.entries(use)[0].name for use in ("reference", "evaluation")}
    damaged = workspace.damaged(read_rows=True)
    entries = [entry for entry in workspace.entries() if entry.name not in damaged]
    rows = [
        {
            "Corpus": entry.name + (" (model-written)" if entry.model_written else ""),
            "Rows": f"{entry.rows:,}",
            "Role": entry.role,
            "Privacy": _privacy(entry),
            "Default": ", ".join(use for use, name in defaults.items() if name == entry.name),
        }
        for entry in entries
    ]
    rows += [{"Corpus": name, "Role": "damaged"} for name in damaged]
    Console().print(to_terminal(pd.DataFrame(rows)))
    for reason in damaged.values():
        print(f"\n{reason}")
    print(f"\nStored in {workspace.folder}")
    if absent := [name for name in SOURCES if all(entry.source != name for entry in entries)]:
        print("\nTo download, with `nadi data get NAME`:")
        print(*(f"  {name:<10} {SOURCES[name].title}" for name in absent), sep="\n")


@app.command("get")
def get(
    name: Annotated[str, typer.Argument(help="qadi-test, qadi or msa.")],
    public: Public = False,
    overwrite: Overwrite = False,
) -> None:
    """Download a known source into the workspace."""
    from rich.console import Console
    from rich.progress import Progress

    source = find_source(name)
    print(f"{source.title}. {source.terms}", flush=True)
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=1)
        fetched = fetch(
            CorpusStore(),
            name,
            lambda done, stage: bar.update(task, completed=done, description=stage),
            public=public,
            overwrite=overwrite,
        )
    print(*fetched.notes, *map(_describe, fetched.entries), sep="\n")
    if name == "qadi":
        print("To train on it: nadi train compact --train qadi-train --dev qadi-dev --out my-model")


@app.command("add")
def add(
    name: Name,
    file: Annotated[Path, typer.Argument(help="Labelled tweets, in any format that nadi reads.")],
    role: Annotated[
        Role,
        typer.Option(help="Neighbours come from a reference; errors, from an evaluation set."),
    ],
    public: Public = False,
    overwrite: Overwrite = False,
    own_labels: Annotated[
        bool, typer.Option("--own-labels", help="Keep labels that are no known country or city.")
    ] = False,
    text_column: TextColumn = None,
    id_column: IdColumn = None,
    label_column: LabelColumn = None,
    sheet: Sheet = None,
) -> None:
    """Copy a local file into the workspace. It is private unless you pass --public."""
    columns = Columns(text_column, id_column, label_column, sheet)
    corpus = read_corpus(file, gold="required", own_labels=own_labels, columns=columns)
    source = file_source(file) if file.is_file() else None
    entry = CorpusStore().add(name, corpus, role, public=public, overwrite=overwrite, source=source)
    print(_describe(entry))


@app.command("remove")
def remove(name: Name) -> None:
    """Delete a corpus from the workspace, with its indexes and maps."""
    CorpusStore().remove(name)
    print(f"Removed {name}.")


def _privacy(entry: Entry) -> str:
    return "public" if entry.public else "private"


def _describe(entry: Entry) -> str:
    role = "reference and evaluation" if entry.role == "both" else entry.role
    return f"{entry.name}: {entry.rows:,} rows, {role}, {_privacy(entry)}, at {entry.path}"
