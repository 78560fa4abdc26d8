"""The Corpora tab: which tweets the app uses, and the owner's button to download real ones."""

from functools import partial

from nadi_core.errors import AppError
from nadi_core.reports.markup import render
from nadi_core.ui.tab import Drawing, Tab, Visit
from nadi_core.workspace import Progress, Workspace
from nadi_core.workspace.fetching import fetch
from nadi_core.workspace.sources import SOURCES

# The test set is small, so it comes first and is of use even if the other fails.
_DOWNLOADS = ("qadi-test", "qadi")


def view(visit: Visit) -> Drawing:
    workspace, refusal = visit.site.workspace, None
    if download := visit.visitor.kept.get("download"):
        _, refusal = visit.tried("job_download", download, of=None)
    entries = workspace.entries()
    present = {entry.source for entry in entries}
    html = render(
        "corpora.html",
        visit.t,
        entries=entries,
        reference=workspace.entries("reference")[0].name,
        evaluation=workspace.entries("evaluation")[0].name,
        audience=visit.site.audience,
        sources={name: SOURCES[name] for name in _DOWNLOADS if name not in present},
        downloading=visit.waiting,
        refusal=refusal,
    )
    return Drawing(html)


def download_qadi(visit: Visit) -> None:
    if not visit.site.audience.owner:
        raise AppError("bad_call")
    # A new object, and so a new job, even if the last one failed.
    visit.visitor.kept["download"] = partial(_download, visit.site.workspace)


def _download(workspace: Workspace, progress: Progress) -> None:
    for name in _DOWNLOADS:
        fetch(workspace, name, progress)


TAB = Tab("corpora", view, actions=[download_qadi])
