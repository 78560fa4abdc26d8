"""`nadi tune`: fit a model to one's own source from a few hundred labels."""

from typing import Annotated

import typer

import nadi_core
from nadi_core.cli.options import (
    LabelColumn,
    MembersOption,
    ModelOption,
    OutOption,
    OverwriteOption,
    Sheet,
    TextColumn,
    open_corpus,
)
from nadi_core.data.columns import Columns
from nadi_core.labels import LabelSpace

app = typer.Typer()


@app.command("tune")
def tune(
    file: Annotated[
        str, typer.Argument(help="Texts labelled by country, region or MSA: a file or a corpus.")
    ],
    out: OutOption,
    model: ModelOption = None,
    members: MembersOption = None,
    overwrite: OverwriteOption = False,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    sheet: Sheet = None,
) -> None:
    """Fit a model to your own source from a few hundred labels."""
    from nadi_core.model.storage import require_free, save_model
    from nadi_core.shares.sheet import UNCLEAR_SPELLINGS
    from nadi_core.training import tuning

    require_free(out, overwrite=overwrite)
    base = nadi_core.load(model, members=members)
    columns = Columns(text_column, None, label_column, sheet)
    # A sample's sheet may call some rows unclear. They are read, and then left out.
    labels = LabelSpace(tuple(dict.fromkeys([*base.all_labels, *sorted(UNCLEAR_SPELLINGS)])))
    corpus = open_corpus(file, columns, labels, gold="some")
    result = tuning.tune(base, corpus, out.resolve().name)
    save_model(result.model, out, overwrite=overwrite)
    print(result.report())
    print(f"Saved {out}, tuned on {len(result.corpus):,} rows. Use it with --model {out}.")
