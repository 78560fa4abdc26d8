"""What a visitor brings: a set and predictions; and the owner, other models and tuned ones."""

from dataclasses import replace
from itertools import count

import nadi_core
from nadi_core.analysis.verdicts.corrected_corpus import relabelled
from nadi_core.corpus import row_numbers
from nadi_core.data.messages import FileError
from nadi_core.errors import InputError
from nadi_core.ui.server.visitors import UPLOADED
from nadi_core.ui.tab import ActionResult, PageRequest, attempt
from nadi_core.ui.tabs.picker import file_picker
from nadi_core.ui.tabs.workbench.panel import Panel
from nadi_core.ui.tabs.workbench.systems import (
    OWN_MODEL,
    Systems,
    TuningOrder,
    added_models,
    prediction_files,
)
from nadi_core.ui.tabs.workbench.tweet_sets import SET_SLOT, named_set, open_set
from nadi_core.ui.tabs.workbench.verdicts_view import read_judgements

MAX_PREDICTION_FILES = 8


def files_view(request: PageRequest, systems: Systems | None) -> Panel:
    """Show how each upload was read, or why it was refused, and the slot for the next one."""
    pickers = []
    if file := request.visitor.uploads.get(SET_SLOT):
        opened, refusal = attempt(open_set, request, UPLOADED)
        roles = ["text", "id"] if opened and opened.marks else ["text", "label", "id"]
        pickers.append(("", refusal, file_picker(request, file, roles, refusal)))
    if systems is None:
        return Panel({"pickers": pickers, "slot": None})
    files, names, refused = systems.files, systems.names, []
    for slot, file in files.items():
        system, refusal = attempt(systems.open, slot)
        column = system.evaluation.column if system else file.choices.get("prediction")
        unclear = isinstance(refusal, FileError) and refusal.option == "prediction"
        roles = ["prediction"] if column or unclear else []
        picker = file_picker(request, file, roles, refusal, {"prediction": column})
        pickers.append((names[slot] if names[slot] != file.name else "", refusal, picker))
        refused += [slot] if refusal else []
    slots = (f"file.{systems.tweets.key}.{n + 1}" for n in range(MAX_PREDICTION_FILES))
    free = [*refused, *(slot for slot in slots if slot not in files), ""]
    return Panel({"pickers": pickers, "slot": free[0]})


def forget_predictions(request: PageRequest) -> ActionResult:
    """Drop the files that were for the uploaded set which a new one has replaced."""
    files = prediction_files(request, UPLOADED)
    for slot in files:
        request.visitor.discard(slot)
    return ActionResult(request.t("predictions_dropped") if files else "")


def open_model(request: PageRequest, folder: str) -> ActionResult:
    _require_owner(request)
    model = nadi_core.load(folder.strip())
    key = f"model.{model.fingerprint[:6]}"
    added_models(request)[key] = model
    return ActionResult(request.t("model_opened", name=model.name), {"system": key, "against": ""})


def tune(request: PageRequest, corpus: str) -> ActionResult:
    """Have the app's model tuned on a set as its verdicts correct it, and compare the two."""
    _require_owner(request)
    tweets, added = named_set(request, corpus).whole, added_models(request)
    numbered = replace(tweets.corpus, ids=row_numbers(len(tweets.corpus), start=0))
    rows = relabelled(numbered, read_judgements(request))
    # A second click, with nothing changed since the first, leads to the model of the first.
    orders = (each for each in added.values() if isinstance(each, TuningOrder))
    same = (
        o for o in orders if o.corpus is tweets.corpus and o.rows.fingerprint == rows.fingerprint
    )
    if (order := next(same, None)) is None:
        models = request.site.workspace.home / "models"
        names = (f"tuned-{number}" for number in count(1))
        name = next(name for name in names if name not in added and not (models / name).exists())
        added[name] = order = TuningOrder(tweets.corpus, rows, models / name)
    return ActionResult(
        address={"set": corpus, "view": "compare", "system": order.name, "against": OWN_MODEL}
    )


def _require_owner(request: PageRequest) -> None:
    if not request.site.audience.owner:
        raise InputError(request.t("owner_only"))
