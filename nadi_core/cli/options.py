"""What several commands share: their options, and the way to name a file or a corpus."""

from pathlib import Path
from typing import Annotated

import typer

from nadi_core.corpus import Corpus
from nadi_core.data.columns import Columns
from nadi_core.data.reading import Gold, read_corpus
from nadi_core.data.stream import STANDARD_STREAM
from nadi_core.errors import InputError
from nadi_core.labels import EVERY_LABEL, LabelSpace

ModelOption = Annotated[
    Path | None, typer.Option("--model", help="A model folder. By default, the shipped model.")
]
MembersOption = Annotated[
    str | None, typer.Option("--members", help="Use only these members: `A,B` or `fast`.")
]
LabelsOption = Annotated[
    str | None, typer.Option("--labels", help="Answer only among these: `countries` or `KW,BH`.")
]
UseNamesOption = Annotated[
    bool, typer.Option("--use-names", help="Let names of places and people count as evidence.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
OutOption = Annotated[Path, typer.Option("--out", help="The new model's folder.")]
OverwriteOption = Annotated[bool, typer.Option("--overwrite", help="Replace a model at --out.")]
DEV_HELP = "Labelled tweets to choose and calibrate on: a file or a corpus of `nadi data list`."

_PANEL = "Columns, by name, dotted path or position from 1"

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
    str | None,
    typer.Option(
        "--sheet", help="A sheet, a zipped file or a list in JSON.", rich_help_panel=_PANEL
    ),
]
Lines = Annotated[
    bool,
    typer.Option("--lines", help="Take each line whole as a text.", rich_help_panel=_PANEL),
]


def corpus_path(source: str | Path) -> Path:
    """Return the file to read: `source` if it is a file or `-`, or else the corpus of that name."""
    path = Path(source).expanduser()
    # Only a bare name can be a corpus. Any other missing file is reported on opening it.
    if path.exists() or str(source) == STANDARD_STREAM or path.name != str(source):
        return path
    from nadi_core.workspace.corpora import CorpusStore

    store = CorpusStore()
    paths = {entry.name: entry.path for entry in store.entries()}
    if path.name not in paths:
        if reason := store.damaged().get(path.name):
            raise InputError(reason)
        raise InputError(
            f"{source} is neither a file nor a corpus of the workspace, which has "
            f"{', '.join(paths)}; `nadi data get` and `nadi data add` bring in more."
        )
    return paths[path.name]


def stored_corpus(path: Path) -> Corpus | None:
    """Return the workspace's corpus that is stored at `path`, with its name and its privacy."""
    from nadi_core.workspace.corpora import CorpusStore

    store = CorpusStore()
    names = (entry.name for entry in store.entries() if entry.path.resolve() == path.resolve())
    return next(map(store.corpus, names), None)


def open_corpus(
    source: str | Path,
    columns: Columns,
    labels: LabelSpace = EVERY_LABEL,
    *,
    own_labels: bool = False,
    gold: Gold = "required",
) -> Corpus:
    """Read a labelled file, or the workspace's corpus of that name, which alone can be public."""
    path = corpus_path(source)
    return stored_corpus(path) or read_corpus(
        path, gold=gold, labels=labels, own_labels=own_labels, columns=columns
    )
