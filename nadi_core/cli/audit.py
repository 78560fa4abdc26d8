"""`nadi audit`: list the rows of a labelled file whose labels are likeliest to be wrong."""

from pathlib import Path
from typing import Annotated

import typer

from nadi_core.cli.options import (
    IdColumn,
    LabelColumn,
    Sheet,
    TextColumn,
    corpus_path,
    open_corpus,
)

app = typer.Typer()


@app.command("audit")
def audit(
    file: Annotated[
        str, typer.Argument(help="Labelled tweets: a file, a workspace corpus, or `-`.")
    ],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", help="The suspects: .csv, .tsv, .xlsx, .jsonl or .parquet."),
    ],
    model: Annotated[
        str, typer.Option(help="The model whose evidence is added: a folder, or `shipped`.")
    ] = "shipped",
    every_row: Annotated[
        bool, typer.Option("--all", help="List every row, and not only those to read.")
    ] = False,
    text_column: TextColumn = None,
    id_column: IdColumn = None,
    label_column: LabelColumn = None,
    sheet: Sheet = None,
) -> None:
    """Find the labels that are likely to be wrong, and list the likeliest first."""
    import nadi_core
    from nadi_core.analysis.audit import suspects
    from nadi_core.data.columns import Columns
    from nadi_core.data.writing import OUTPUT_SUFFIXES
    from nadi_core.reports.tables import save_table
    from nadi_core.reports.terminal import print_audit
    from nadi_core.support.outputs import check_output

    check_output(output, OUTPUT_SUFFIXES, [corpus_path(file)])
    judge = nadi_core.load(model)
    columns = Columns(text_column, id_column, label_column, sheet)
    found = suspects.audit(judge, open_corpus(file, columns, own_labels=True, gold="some"))
    table = found.table(found.order if every_row else None)
    save_table(table, output)
    listed = f"{len(table):,} of the rows"
    print_audit(found, judge.name, f"{listed} to {output}, likeliest errors first")
