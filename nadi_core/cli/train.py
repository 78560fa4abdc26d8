"""`nadi train`."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nadi_core.cli.options import (
    DEV_HELP,
    LabelColumn,
    OverwriteOption,
    Sheet,
    TextColumn,
    open_corpus,
)
from nadi_core.corpus import Corpus
from nadi_core.data.columns import Columns
from nadi_core.errors import InputError, ModelError
from nadi_core.labels import LabelSpace

if TYPE_CHECKING:
    from nadi_core.training.recipes import Recipe

app = typer.Typer()

TrainOption = Annotated[
    list[str] | None,
    typer.Option(
        "--train",
        help="A labelled file or a corpus of `nadi data list`. Repeat it for more; "
        "a staged recipe takes them in order, so give the cleanest last.",
    ),
]
DevOption = Annotated[str | None, typer.Option("--dev", help=DEV_HELP)]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", help="Change the recipe: `epochs=3` or `MEMBER.epochs=3`."),
]


def _list_recipes(asked: bool) -> None:
    if asked:
        from nadi_core.training.recipes import built_in_names, read_recipe

        names = built_in_names()
        for name in names:
            print(f"{name:{max(map(len, names))}}  {read_recipe(name).description}")
        raise typer.Exit


@app.command("train")
def train(
    recipe: Annotated[str, typer.Argument(help="A YAML file, or a name that --list shows.")],
    out: Annotated[Path | None, typer.Option("--out", help="The new model's folder.")] = None,
    files: TrainOption = None,
    dev: DevOption = None,
    overrides: SetOption = None,
    without: Annotated[
        str | None, typer.Option("--without", help="Leave these labels out: `DZ,TN`.")
    ] = None,
    work: Annotated[
        Path | None,
        typer.Option("--work", help="Keep checkpoints and members here, to share between runs."),
    ] = None,
    own_labels: Annotated[
        bool, typer.Option("--own-labels", help="Learn labels that nadi does not know.")
    ] = False,
    check: Annotated[
        bool,
        typer.Option(
            "--check", help="Only try each member for a few steps, and estimate the whole run."
        ),
    ] = False,
    overwrite: OverwriteOption = False,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    sheet: Sheet = None,
    _: Annotated[
        bool,
        typer.Option("--list", help="List the recipes.", callback=_list_recipes, is_eager=True),
    ] = False,
) -> None:
    """Train a model from a recipe. The same command resumes a run that was stopped."""
    from nadi_core.model.storage import require_free
    from nadi_core.training.distributed import console, is_main
    from nadi_core.training.recipes import load_recipe
    from nadi_core.training.runner import run_recipe

    if out is not None:
        require_free(out, overwrite=overwrite)
    elif not check:
        raise typer.BadParameter("Name the new model's folder with --out.")
    chosen = load_recipe(recipe, overrides or ())
    columns = Columns(text=text_column, label=label_column, sheet=sheet)
    corpora, dev_corpus = open_data(chosen, files, dev, columns, own_labels=own_labels)
    if without is not None:
        corpora = _without_labels(corpora, without)
    if check or out is None:
        _check(chosen, corpora, dev_corpus, (work or out or Path("model")).resolve().parent)
        return
    try:
        run_recipe(chosen, corpora, dev_corpus, out, work=work, overwrite=overwrite)
    except KeyboardInterrupt:
        console().print("Stopped. The same command goes on from the last checkpoint.")
        raise
    if is_main():
        print(f"Saved {out}. Open it with `nadi serve --model {shlex.quote(str(out))}`.")
        _advise_on_corpora(out.resolve().name, files[-1] if files else None, dev)


def _check(recipe: "Recipe", corpora: Sequence[Corpus], dev: Corpus, place: Path) -> None:
    from nadi_core.training.check import check_recipe, check_report
    from nadi_core.training.distributed import is_main
    from nadi_core.training.stages import TrainingData

    results = check_recipe(recipe, TrainingData(corpora, dev, recipe.early_without), place)
    if is_main():
        print(check_report(results))
    if failed := [result.name for result in results if result.failure]:
        raise ModelError(f"The run would fail at {', '.join(failed)}.")


def open_data(
    recipe: "Recipe",
    files: Sequence[str] | None,
    dev: str | None,
    columns: Columns,
    *,
    own_labels: bool = False,
) -> tuple[list[Corpus], Corpus]:
    """Return a corpus for each stage and the dev set: those given, or else the recipe's own."""
    stages = [[file] for file in files] if files else list(recipe.stages.values())
    dev = dev or recipe.dev
    if not stages or dev is None:
        raise InputError(f"{recipe.name} names no data of its own: pass --train and --dev.")
    corpora = [
        Corpus.join([_training_corpus(source, columns, own_labels) for source in sources])
        for sources in stages
    ]
    return corpora, open_corpus(dev, columns, _labels(corpora))


def _labels(corpora: Sequence[Corpus]) -> LabelSpace:
    return LabelSpace.of(code for corpus in corpora for code in corpus.labels)


def _without_labels(corpora: Sequence[Corpus], unwanted: str) -> list[Corpus]:
    labels = _labels(corpora)
    kept = LabelSpace.of(set(labels) - set(labels.select(unwanted)))
    limited = [corpus.only(kept) for corpus in corpora]
    for corpus in limited:
        if not len(corpus):
            raise InputError(f"Without {unwanted}, {corpus.name} has no rows.")
    return limited


def _advise_on_corpora(model: str, train: str | None, dev: str | None) -> None:
    """Print the commands that would add the files to the workspace, which only the user does."""
    stem = "-".join(re.findall(r"\w+", model))[:50] or "model"
    for source, part, role in ((train, "train", "reference"), (dev, "dev", "evaluation")):
        if source and Path(source).is_file():
            words = ["nadi", "data", "add", f"{stem}-{part}", source, "--role", role]
            print(f"For the app's {role} set: {shlex.join(words)}")


def _training_corpus(source: str, columns: Columns, own_labels: bool) -> Corpus:
    try:
        return open_corpus(source, columns, own_labels=own_labels)
    except InputError as error:
        if "Unknown label" not in str(error):
            raise
        raise InputError(f"{error} If it is meant, pass --own-labels.") from error
