"""What the commands that make a model share: their output options, and their labelled data."""

from pathlib import Path
from typing import Annotated

import typer

from nadi_core.corpus import Corpus
from nadi_core.data.columns import Columns
from nadi_core.errors import InputError
from nadi_core.labels import EVERY_LABEL, LabelSpace

OutOption = Annotated[Path, typer.Option("--out", help="The new model's folder.")]
OverwriteOption = Annotated[bool, typer.Option("--overwrite", help="Replace a model at --out.")]
DEV_HELP = "Labelled tweets to choose and calibrate on: a file or a corpus of `nadi data list`."


def open_corpus(
    source: str,
    columns: Columns,
    labels: LabelSpace = EVERY_LABEL,
    *,
    own_labels: bool = False,
) -> Corpus:
    """A file, or else the workspace's corpus of that name. Only the latter can be public."""
    from nadi_core.data.reading import read_corpus
    from nadi_core.workspace.store import CorpusStore

    workspace, path = CorpusStore(), Path(source).expanduser()
    if path.exists() or source == "-":
        if path.resolve().parent == workspace.folder.resolve():
            return workspace.corpus(path.resolve().stem)
        return read_corpus(
            source if source == "-" else path,
            gold="required",
            labels=labels,
            own_labels=own_labels,
            columns=columns,
        )
    names = [entry.name for entry in workspace.entries()]
    if source not in names:
        raise InputError(
            f"{source} is neither a file nor a corpus of the workspace, which has "
            f"{', '.join(names)}; `nadi data get` and `nadi data add` bring in more."
        )
    return workspace.corpus(source)
