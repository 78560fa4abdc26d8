"""`nadi import`."""

from typing import Annotated

import typer

from nadi_core.cli.columns import LabelColumn, Sheet, TextColumn
from nadi_core.cli.corpora import DEV_HELP, OutOption, OverwriteOption, open_corpus
from nadi_core.data.columns import Columns
from nadi_core.members.preprocessing import Preprocessing

app = typer.Typer()


@app.command("import")
def import_(
    source: Annotated[str, typer.Argument(help="A transformers classifier: hub name or folder.")],
    out: OutOption,
    dev: Annotated[str | None, typer.Option("--dev", help=DEV_HELP)] = None,
    label_order: Annotated[
        str | None,
        typer.Option("--label-order", help="The dialect of each output, in order: `EG,SA,...`."),
    ] = None,
    preprocessing: Annotated[
        Preprocessing, typer.Option(help="How the classifier's training tweets were prepared.")
    ] = "none",
    overwrite: OverwriteOption = False,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    sheet: Sheet = None,
) -> None:
    """Make a model of a classifier that was trained elsewhere."""
    from nadi_core.model.storage import require_free, save_model
    from nadi_core.training.importing import import_model

    require_free(out, overwrite=overwrite)
    columns = Columns(text=text_column, label=label_column, sheet=sheet)
    dev_corpus = None if dev is None else open_corpus(dev, columns)
    order = None if label_order is None else label_order.split(",")
    model = import_model(source, out.resolve().name, dev_corpus, order, preprocessing)
    save_model(model, out, overwrite=overwrite)
    print(f"Saved {out}, with the labels {', '.join(model.labels)}.")
    if not model.calibrated:
        print("Its confidence is not calibrated; --dev FILE would calibrate it.")
