"""What a visitor brings: a set and predictions; and the owner, other models and tuned ones."""

from dataclasses import replace
from itertools import count
from pathlib import Path

import nadi_core
from nadi_core.analysis.verdicts import relabelled
from nadi_core.corpus import row_numbers
from nadi_core.data.messages import FileError
from nadi_core.errors import InputError
from nadi_core.ui.server.visitors import UPLOADED
from nadi_core.ui.tab import Done, Visit, attempt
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

MOST_PREDICTION_FILES = 8


def files_view(visit: Visit, systems: Systems | None) -> Panel:
    """How each upload was read, or why it was refused, and the slot for the next one."""
    pickers = []
    if file := visit.visitor.uploads.get(SET_SLOT):
        opened, refusal = attempt(open_set, visit, UPLOADED)
        roles = ["text", "id"] if opened and opened.marks else ["text", "label", "id"]
        pickers.append(("", refusal, file_picker(visit, file, roles, refusal)))
    if systems is None:
        return Panel({"pickers": pickers, "slot": None})
    files, names, refused = systems.files, systems.names, []
    for slot, file in files.items():
        system, refusal = attempt(systems.open, slot)
        column = system.evaluation.column if system else file.choices.get("prediction")
        unclear = isinstance(refusal, FileError) and refusal.option == "prediction"
        roles = ["prediction"] if column or unclear else []
        picker = file_picker(visit, file, roles, refusal, {"prediction": column})
        pickers.append((names[slot] if names[slot] != file.name else "", refusal, picker))
        refused += [slot] if refusal else []
    slots = (f"file.{systems.tweets.key}.{n + 1}" for n in range(MOST_PREDICTION_FILES))
    free = [*refused, *(slot for slot in slots if slot not in files), ""]
    return Panel({"pickers": pickers, "slot": free[0]})


def forget_predictions(visit: Visit) -> Done:
    """Drop the files that were for the uploaded set which a new one has replaced."""
    files = prediction_files(visit, UPLOADED)
    for slot in files:
        visit.visitor.discard(slot)
    return Done(visit.t("predictions_dropped") if files else "")


def open_model(visit: Visit, folder: str) -> Done:
    _require_owner(visit)
    model = nadi_core.load(Path(folder.strip()).expanduser())
    key = f"model.{model.fingerprint[:6]}"
    added_models(visit)[key] = model
    return Done(visit.t("model_opened", name=model.name), {"system": key, "against": ""})


def tune(visit: Visit, corpus: str) -> Done:
    """Have the app's model tuned on a set as its verdicts correct it, and compare the two."""
    _require_owner(visit)
    tweets, added = named_set(visit, corpus), added_models(visit)
    numbered = replace(tweets.corpus, ids=row_numbers(len(tweets.corpus), start=0))
    rows = relabelled(numbered, read_judgements(visit))
    folders = (visit.site.workspace.home / "models" / f"tuned-{number}" for number in count(1))
    folder = next(folder for folder in folders if folder.name not in added and not folder.exists())
    added[folder.name] = TuningOrder(tweets.corpus, rows, folder)
    return Done(
        address={"set": corpus, "view": "compare", "system": folder.name, "against": OWN_MODEL}
    )


def _require_owner(visit: Visit) -> None:
    if not visit.site.audience.owner:
        raise InputError(visit.t("owner_only"))
