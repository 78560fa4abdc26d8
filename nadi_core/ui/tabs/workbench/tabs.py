"""The two tabs and their events. An event names the set and the tweet that it is about."""

from dataclasses import replace
from functools import partial

from nadi_core.analysis.sheets import write_sheet
from nadi_core.data.writing import write_table
from nadi_core.errors import InputError
from nadi_core.reports.figures import compact
from nadi_core.reports.markup import render
from nadi_core.ui.tab import Done, Drawing, Tab, Visit
from nadi_core.ui.tabs.workbench.files_view import forget_predictions, open_model, tune
from nadi_core.ui.tabs.workbench.map_view import peek
from nadi_core.ui.tabs.workbench.page import page_panel
from nadi_core.ui.tabs.workbench.verdicts_view import import_sheet, judge, remove_sheet


def draw(visit: Visit, view: str = "") -> Drawing:
    panel = page_panel(visit, view)
    address, pin = panel.values["address"], panel.values["pin"]
    html = render("workbench/page.html", visit.t, missing=panel.unready, **panel.values)
    figures = {name: compact(f) if visit.narrow else f for name, f in panel.figures.items()}
    # Where files are removed, the address lets go of them without a warning.
    gone = {key: "" for key in pin if address.view == "files" and key in visit.address}
    return Drawing(html, figures, gone, "" if view else visit.t(f"view_{address.view}"))


def export(visit: Visit, name: str, corpus: str, view: str, format: str, dialect: str) -> Done:
    """Save one of the tables of the view in the address, whole."""
    visit.address = {**visit.address, "set": corpus} if corpus else visit.address
    table = page_panel(visit, view if view == "map" else "", dialect).columns(name)
    if not any(map(len, table.values())):
        raise InputError(visit.t("not_ready" if visit.waiting else "nothing_to_export"))
    path = visit.visitor.folder("export") / f"{name}.{'xlsx' if format == 'xlsx' else 'csv'}"
    write = write_sheet if name in ("blind-sheet", "verdicts") else write_table
    # A workbook takes a second for every few thousand rows.
    large = path.suffix == ".xlsx" and max(map(len, table.values())) > 1000
    visit.run("job_export", write, table, path) if large else write(table, path)
    return Done(download=path)


ERRORS = Tab(
    "errors",
    draw,
    actions=(judge, export, import_sheet, remove_sheet, forget_predictions, open_model, tune),
    queries=(peek,),
    strings="workbench",
    script="workbench",
)
MAP = replace(ERRORS, name="map", view=partial(draw, view="map"), actions=(judge, export))
