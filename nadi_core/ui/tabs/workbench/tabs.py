"""The two tabs and their events. An event names the set and the tweet that it is about."""

from dataclasses import replace
from functools import partial

from nadi_core.errors import InputError
from nadi_core.reports.figures import compact, with_links
from nadi_core.reports.markup import render
from nadi_core.reports.sheets import write_sheet
from nadi_core.reports.tables import save_table
from nadi_core.ui.tab import ActionResult, Drawing, PageRequest, Tab
from nadi_core.ui.tabs.workbench.downloads import download_table
from nadi_core.ui.tabs.workbench.files_view import forget_predictions, open_model, tune
from nadi_core.ui.tabs.workbench.map_view import peek
from nadi_core.ui.tabs.workbench.page import page_panel
from nadi_core.ui.tabs.workbench.verdicts_view import (
    export_corrected,
    import_sheet,
    judge,
    remove_sheet,
    save_note,
)


def draw(request: PageRequest, view: str = "") -> Drawing:
    panel = page_panel(request, view)
    address, pin = panel.values["address"], panel.values["pin"]
    html = render("workbench/page.html", request.t, missing=panel.unready, **panel.values)
    figures = {
        name: with_links(compact(figure) if request.narrow else figure, address.only)
        for name, figure in panel.figures.items()
    }
    # Where files are removed, the address lets go of them without a warning.
    gone = {key: "" for key in pin if address.view == "files" and key in request.address}
    return Drawing(html, figures, gone, "" if view else request.t(f"view_{address.view}"))


def export(
    request: PageRequest, name: str, corpus: str, view: str, format: str, dialect: str
) -> ActionResult:
    """Save one of the tables of the view in the address, whole."""
    request.address = {**request.address, "set": corpus} if corpus else request.address
    panel = page_panel(request, view if view == "map" else "")
    if (table := download_table(name, panel.values, dialect)).empty:
        t = request.t
        if request.waiting:
            raise InputError(t("not_ready"))
        if name == "blind-sheet" and len(panel.values.get("rows", ())):
            speaker = t("none_for_speaker", name=t.label(dialect))
            raise InputError(speaker if dialect else t("no_errors_listed"))
        raise InputError(t("nothing_to_export"))
    path = request.visitor.folder("export") / f"{name}.{'xlsx' if format == 'xlsx' else 'csv'}"
    write = write_sheet if name in ("blind-sheet", "verdicts") else save_table
    # A workbook takes a second for every few thousand rows.
    large = path.suffix == ".xlsx" and len(table) > 1000
    request.run("job_export", write, table, path) if large else write(table, path)
    return ActionResult(download=path)


ERRORS = Tab(
    "errors",
    draw,
    actions=(
        judge,
        export,
        export_corrected,
        import_sheet,
        remove_sheet,
        forget_predictions,
        open_model,
        tune,
    ),
    queries=(peek, save_note),
    strings="workbench",
    script="workbench",
)
MAP = replace(ERRORS, name="map", view=partial(draw, view="map"), actions=(judge, export))
