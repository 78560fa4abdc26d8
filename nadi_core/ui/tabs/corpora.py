"""The Corpora tab: which tweets the app uses. The owner downloads, adds and removes them here."""

import re
from functools import partial
from typing import cast, get_args

from nadi_core.corpus import Corpus
from nadi_core.data.reading import read_corpus
from nadi_core.data.stream import split_name
from nadi_core.errors import AppError, NadiError
from nadi_core.reports.markup import render
from nadi_core.support.limits import UPLOAD
from nadi_core.ui.server.visitors import Upload
from nadi_core.ui.tab import ActionResult, Drawing, PageRequest, Tab
from nadi_core.ui.tabs.picker import file_picker
from nadi_core.workspace import Progress, Workspace
from nadi_core.workspace.corpora import Role, file_source
from nadi_core.workspace.fetching import fetch
from nadi_core.workspace.sample import SAMPLE
from nadi_core.workspace.sources import SOURCES

SLOT = "corpus"
# The test set is small, so it comes first and is of use even if the other fails.
_DOWNLOADS = ("qadi-test", "qadi")
_LONGEST_NAME = 64


def view(request: PageRequest) -> Drawing:
    workspace, owner = request.site.workspace, request.site.audience.owner
    downloading, download_refusal = _download_state(request)
    entries = workspace.entries()
    present = {entry.source for entry in entries}
    upload, rows, picker = request.visitor.uploads.get(SLOT) if owner else None, None, ""
    if upload:
        rows, refusal = request.try_result("job_check_corpus", _count_rows, upload, of=upload)
        picker = file_picker(request, upload, refusal=refusal)
    html = render(
        "corpora.html",
        request.t,
        entries=entries,
        damaged=list(workspace.damaged()) if owner else [],
        reference=workspace.entries("reference")[0].name,
        evaluation=workspace.entries("evaluation")[0].name,
        owner=owner,
        sample=SAMPLE,
        removing=request.address.get("remove"),
        sources={name: SOURCES[name] for name in _DOWNLOADS if name not in present},
        downloading=downloading,
        download_refusal=download_refusal,
        upload=upload,
        picker=picker,
        rows=rows,
        suggested_name=upload and _suggested_name(upload),
    )
    return Drawing(html)


def download_qadi(request: PageRequest) -> None:
    _require_owner(request)
    # A new object, and so a new job, even if the last one failed.
    request.visitor.kept["download"] = partial(_download, request.site.workspace)


def dismiss_download(request: PageRequest) -> None:
    request.visitor.kept.pop("download", None)


def add_corpus(request: PageRequest, name: str, role: str, public: str = "") -> ActionResult:
    """Store the uploaded file under `name`. It never replaces a corpus that has that name."""
    _require_owner(request)
    workspace, name = request.site.workspace, name.strip()
    if (upload := request.visitor.uploads.get(SLOT)) is None:
        raise AppError("upload_gone")
    if role not in get_args(Role):
        raise AppError("bad_call")
    if name in {*(entry.name for entry in workspace.entries()), *workspace.damaged()}:
        raise AppError("name_taken")
    request.run("job_add_corpus", _store, workspace, upload, name, cast(Role, role), bool(public))
    request.visitor.discard(SLOT)
    return ActionResult(request.t("added", name=name))


def remove_corpus(request: PageRequest, name: str) -> ActionResult:
    _require_owner(request)
    request.site.workspace.remove(name)
    return ActionResult(request.t("removed", name=name), {"remove": ""})


def _require_owner(request: PageRequest) -> None:
    if not request.site.audience.owner:
        raise AppError("bad_call")


def _download_state(request: PageRequest) -> tuple[bool, NadiError | None]:
    """Return whether a download is under way, and why the last one failed if it did."""
    if (download := request.visitor.kept.get("download")) is None:
        return False, None
    _, refusal = request.try_result("job_download", download, of=None)
    if refusal:
        # The card tells of the failure, so the list of jobs should not repeat it.
        request.jobs.clear()
    return request.waiting, refusal


def _download(workspace: Workspace, progress: Progress) -> None:
    for name in _DOWNLOADS:
        fetch(workspace, name, progress)


def _suggested_name(upload: Upload) -> str:
    return "-".join(re.findall(r"\w+", split_name(upload.name)[0]))[:_LONGEST_NAME]


def _count_rows(upload: Upload) -> int:
    return len(_read(upload))


def _store(workspace: Workspace, upload: Upload, name: str, role: Role, public: bool) -> None:
    workspace.add(name, _read(upload), role, public=public, source=file_source(upload.path))


def _read(upload: Upload) -> Corpus:
    return read_corpus(upload.path, gold="required", columns=upload.columns, limits=UPLOAD)


TAB = Tab("corpora", view, actions=[download_qadi, dismiss_download, add_corpus, remove_corpus])
