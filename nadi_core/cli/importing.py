"""`nadi import`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, cast

import typer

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
from nadi_core.ensemble.calibration import DevLogits, fit_scaling
from nadi_core.ensemble.combining import Combiner
from nadi_core.members.transformers.preprocessing import Preprocessing

if TYPE_CHECKING:
    from nadi_core.members.transformers.imported import ImportedMember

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
    from nadi_core.members.kinds import member_class
    from nadi_core.model.provenance import ORIGIN, Provenance, source_name
    from nadi_core.model.storage import require_free, save_model
    from nadi_core.training.assembly import assemble
    from nadi_core.training.ensembling.search import chooser

    require_free(out, overwrite=overwrite)
    columns = Columns(text=text_column, label=label_column, sheet=sheet)
    rows = None if dev is None else open_corpus(dev, columns)
    order = None if label_order is None else label_order.split(",")
    imported = cast("type[ImportedMember]", member_class("imported"))
    member = imported.open(source, order, preprocessing)
    origin = source_name(source)
    provenance = Provenance(
        name=out.resolve().name,
        recipe={"import": origin, "preprocessing": preprocessing},
        notes={
            ORIGIN: f"Imported from `{origin}`, whose terms apply. What it was trained on is not "
            "known, so a score on any set may include rows that it has seen."
        },
    )
    choose = _temperature_only if member.multi_label else chooser("probabilities")
    model = assemble({"imported": member}, provenance, rows, choose=choose)
    save_model(model, out, overwrite=overwrite)
    print(f"Saved {out}, with the labels {', '.join(model.labels)}.")
    if member.multi_label:
        print("It is multi-label: a text's plausible labels are those that the classifier marks.")
    if not model.calibrated:
        print("Its confidence is not calibrated; --dev FILE would calibrate it.")


def _temperature_only(dev: DevLogits) -> Combiner:
    """Calibrate one member with no bias, which could put a label that it did not mark first."""
    ((name, logits),) = dev.logits.items()
    scaling = fit_scaling(logits, dev.gold, with_bias=False)
    return replace(Combiner.uncalibrated([name], logits.shape[1]), member_scalings={name: scaling})
