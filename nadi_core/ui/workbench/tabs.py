"""The two tabs and their events. An event names the set and the tweet that it is about."""

from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import nadi_core
from nadi_core.analysis.sheets import read_sheet, write_sheet
from nadi_core.analysis.verdicts import VERDICTS, own_verdict, relabelled
from nadi_core.corpus import row_numbers
from nadi_core.data.writing import write_table
from nadi_core.errors import InputError
from nadi_core.ui.jobs import AppError
from nadi_core.ui.markup import render
from nadi_core.ui.tab import Done, Drawing, Tab, Visit
from nadi_core.ui.workbench.address import whole_number
from nadi_core.ui.workbench.drawing import draw, page_panel
from nadi_core.ui.workbench.systems import (
    OWN_MODEL,
    UPLOADED,
    TuningOrder,
    TweetSet,
    added_models,
    open_set,
    open_system,
    prediction_files,
    set_keys,
    system_names,
    upload_limits,
    verdict_store,
)

_LONGEST_NOTE, _LONGEST_LABEL = 2000, 100


def _named_set(visit: Visit, key: str) -> TweetSet:
    if key not in set_keys(visit) or (tweets := open_set(visit, key)) is None or tweets.marks:
        raise InputError(visit.t("set_gone"))
    return tweets


def judge(visit: Visit, corpus: str, tweet: str, predicted: str, verdict: str, note: str) -> None:
    """Give a verdict on the error that the page showed. "" withdraws it, and "kept" leaves it."""
    tweets = _named_set(visit, corpus)
    if (row := tweets.row_of(tweet)) is None or not 0 < len(predicted) <= _LONGEST_LABEL:
        raise InputError(visit.t("set_gone"))
    store, gold = verdict_store(visit), tweets.corpus.require_gold()[row]
    given = next((known for known in VERDICTS if known == verdict), None)
    if verdict == "kept":
        given, _ = own_verdict(store.judgements().get(tweets.corpus.keys[row], ()), gold, predicted)
    store.mark(tweets.corpus.texts[row], gold, predicted, given, note[:_LONGEST_NOTE])


def import_sheet(visit: Visit, slot: str) -> Done:
    if (file := visit.visitor.uploads.get(slot)) is None:
        raise AppError("upload_gone")
    try:
        answers = visit.run("job_read", read_sheet, file.path, upload_limits(visit))
    finally:
        visit.visitor.discard(slot)
    return Done(visit.t("sheet_added", count=verdict_store(visit).add_sheet(file.name, answers)))


def remove_sheet(visit: Visit, name: str) -> Done:
    verdict_store(visit).remove_sheet(name)
    return Done(visit.t("sheet_removed", name=name))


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
    tweets, added = _named_set(visit, corpus), added_models(visit)
    numbered = replace(tweets.corpus, ids=row_numbers(len(tweets.corpus), start=0))
    rows = relabelled(numbered, verdict_store(visit).judgements())
    taken = {order.folder for order in added.values() if isinstance(order, TuningOrder)}
    folders = (visit.site.workspace.home / "models" / f"tuned-{number}" for number in count(1))
    folder = next(folder for folder in folders if folder not in taken and not folder.exists())
    added[folder.name] = TuningOrder(tweets.corpus, rows, folder)
    return Done(
        address={"set": corpus, "view": "compare", "system": folder.name, "against": OWN_MODEL}
    )


def _require_owner(visit: Visit) -> None:
    if not visit.site.audience.owner:
        raise InputError(visit.t("owner_only"))


def export(visit: Visit, name: str, corpus: str, view: str, format: str, dialect: str) -> Done:
    """Save one of the tables of the view in the address, whole."""
    visit.address = {**visit.address, "set": corpus} if corpus else visit.address
    make = page_panel(visit, view if view == "map" else "", dialect).tables.get(name)
    table = make() if make else {}
    if not any(map(len, table.values())):
        raise InputError(visit.t("not_ready" if visit.waiting else "nothing_to_export"))
    path = visit.visitor.folder("export") / f"{name}.{'xlsx' if format == 'xlsx' else 'csv'}"
    write = write_sheet if name in ("blind-sheet", "verdicts") else write_table
    # A workbook takes a second for every few thousand rows.
    large = path.suffix == ".xlsx" and max(map(len, table.values())) > 1000
    visit.run("job_export", write, table, path) if large else write(table, path)
    return Done(download=path)


def peek(visit: Visit, corpus: str, row: str) -> dict[str, Any] | None:
    """The key and the tooltip of a point of a map."""
    tweets, key, at = _named_set(visit, corpus), visit.address.get("system"), whole_number(row)
    system = open_system(visit, tweets, key if key in system_names(visit, tweets) else OWN_MODEL)
    if system is None or at is None or at >= len(tweets.corpus):
        return None
    html = render("workbench/tip.html", visit.t, evaluation=system.evaluation, row=at, inks={})
    return {"tweet": tweets.key_of(at), "html": str(html)}


def draw_map_tab(visit: Visit) -> Drawing:
    return draw(visit, "map")


ERRORS = Tab(
    "errors",
    draw,
    actions=(judge, export, import_sheet, remove_sheet, forget_predictions, open_model, tune),
    queries=(peek,),
    strings="workbench",
    script="workbench",
)
MAP = replace(ERRORS, name="map", view=draw_map_tab, actions=(judge, export))
