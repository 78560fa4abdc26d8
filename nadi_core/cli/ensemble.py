"""`nadi ensemble`."""

from typing import Annotated

import typer

import nadi_core
from nadi_core.cli.options import (
    DEV_HELP,
    LabelColumn,
    OutOption,
    OverwriteOption,
    Sheet,
    TextColumn,
    open_corpus,
)
from nadi_core.data.columns import Columns
from nadi_core.ensemble.combining import Rule
from nadi_core.labels import LabelSpace

app = typer.Typer()


@app.command("ensemble")
def ensemble(
    folders: Annotated[
        list[str], typer.Argument(metavar="MODEL...", help="Model folders, or `shipped`.")
    ],
    dev: Annotated[str, typer.Option("--dev", help=DEV_HELP)],
    out: OutOption,
    rule: Annotated[Rule, typer.Option(help="What is pooled.")] = "probabilities",
    search: Annotated[
        bool, typer.Option("--search", help="Keep only the 2 to 20 members that do best on dev.")
    ] = False,
    overwrite: OverwriteOption = False,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    sheet: Sheet = None,
) -> None:
    """Join models into one, over the labels that they share."""
    from nadi_core.model.storage import require_free, save_model
    from nadi_core.training.ensembling.joining import join_models
    from nadi_core.training.ensembling.search import Search

    require_free(out, overwrite=overwrite)
    models = [nadi_core.load(folder) for folder in folders]
    labels = LabelSpace.of(code for model in models for code in model.labels)
    dev_corpus = open_corpus(dev, Columns(text_column, None, label_column, sheet), labels)
    joined = join_models(models, out.resolve().name, dev_corpus, rule, Search() if search else None)
    save_model(joined, out, overwrite=overwrite)
    print(f"Saved {out}, with the members {', '.join(joined.member_names)}.")
