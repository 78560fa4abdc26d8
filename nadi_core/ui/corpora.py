"""The Corpora tab: which tweets the app uses, and the owner's button to download real ones."""

from markupsafe import Markup

from nadi_core.data.download import Progress
from nadi_core.data.sources import SOURCES
from nadi_core.ui.components import panel
from nadi_core.ui.context import Context
from nadi_core.ui.markup import render
from nadi_core.workspace.fetching import fetch

# The test set is small, so it comes first and is of use even if the other fails.
_DOWNLOADS = ("qadi-test", "qadi")


def build(context: Context) -> None:
    t = context.translator("corpora")
    site = context.site
    panel(render("introduction.html", t))
    view = panel(elem_id="corpora-list")

    def show() -> Markup:
        entries = site.workspace.entries()
        present = {entry.source for entry in entries}
        return render(
            "corpora/list.html",
            t,
            entries=entries,
            reference=site.workspace.entries("reference")[0].name,
            evaluation=site.workspace.entries("evaluation")[0].name,
            audience=site.audience,
            sources={name: SOURCES[name] for name in _DOWNLOADS if name not in present},
            download=site.download,
        )

    def download(progress: Progress) -> None:
        for name in _DOWNLOADS:
            fetch(site.workspace, name, progress)
        site.search()

    def start() -> Markup:
        if site.download is None or site.download.done.is_set():
            site.download = site.jobs.start("job_download", download)
        return show()

    context.on(context.opened, show, outputs=view)
    if site.audience.owner:
        context.on(view.click, start, outputs=view)
