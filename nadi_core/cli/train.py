"""`nadi train`."""

from pathlib import Path
from typing import Annotated

import typer

from nadi_core.cli.columns import LabelColumn, Sheet, TextColumn
from nadi_core.cli.corpora import DEV_HELP, OutOption, OverwriteOption, open_corpus
from nadi_core.corpus import Corpus
from nadi_core.data.columns import Columns
from nadi_core.errors import InputError
from nadi_core.labels import LabelSpace

app = typer.Typer()


@app.command("train")
def train(
    recipe: Annotated[
        str, typer.Argument(help="A YAML file, or a name such as compact, marbertv2 or nadi2023.")
    ],
    out: OutOption,
    files: Annotated[
        list[str] | None,
        typer.Option(
            "--train",
            help="A labelled file or a corpus of `nadi data list`. Repeat it for more; "
            "a staged recipe takes them in order, so give the cleanest last.",
        ),
    ] = None,
    dev: Annotated[str | None, typer.Option("--dev", help=DEV_HELP)] = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", help="Change the recipe: `epochs=3` or `MEMBER.epochs=3`."),
    ] = None,
    work: Annotated[
        Path | None,
        typer.Option("--work", help="Keep checkpoints and members here, to share between runs."),
    ] = None,
    own_labels: Annotated[
        bool, typer.Option("--own-labels", help="Learn labels that nadi does not know.")
    ] = False,
    overwrite: OverwriteOption = False,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    sheet: Sheet = None,
) -> None:
    """Train a model from a recipe. The same command resumes a run that was stopped."""
    from nadi_core.model.storage import require_free
    from nadi_core.training.processes import is_main
    from nadi_core.training.recipes import load_recipe
    from nadi_core.training.runner import run_recipe

    require_free(out, overwrite=overwrite)
    chosen = load_recipe(recipe, overrides or ())
    stages = [[file] for file in files] if files else list(chosen.stages.values())
    dev = dev or chosen.dev
    if not stages or dev is None:
        raise InputError(f"{chosen.name} names no data of its own: pass --train and --dev.")
    columns = Columns(text=text_column, label=label_column, sheet=sheet)
    corpora = [
        Corpus.join([_training_corpus(source, columns, own_labels) for source in sources])
        for sources in stages
    ]
    labels = LabelSpace.of(code for corpus in corpora for code in corpus.labels)
    dev_corpus = open_corpus(dev, columns, labels)
    run_recipe(chosen, corpora, dev_corpus, out, work=work, overwrite=overwrite)
    if is_main():
        print(f"Saved {out}. Open it with `nadi serve --model {out}`.")


def _training_corpus(source: str, columns: Columns, own_labels: bool) -> Corpus:
    try:
        return open_corpus(source, columns, own_labels=own_labels)
    except InputError as error:
        if "Unknown label" not in str(error):
            raise
        raise InputError(f"{error} If it is meant, pass --own-labels.") from error
