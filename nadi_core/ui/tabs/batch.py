"""The Batch tab: drop a file, and download it with a dialect on every row."""

import shutil
from pathlib import Path

from nadi_core.batch import Options, Summary, predict_file
from nadi_core.data.writing import OUTPUT_SUFFIXES
from nadi_core.model.model import Model
from nadi_core.reports.markup import render
from nadi_core.support.limits import UPLOAD
from nadi_core.ui.server.visitors import Upload, file_link
from nadi_core.ui.tab import Drawing, Tab, Visit
from nadi_core.ui.tabs.picker import file_picker
from nadi_core.workspace import Progress

SLOT = "batch"
_LONGEST_STEM = 50
_PACKED = (".gz", ".bz2", ".xz", ".zst", ".zip")
# The nearest format that can be written, where it is not the file's own. Any other becomes CSV.
_NEAREST = {".xls": ".xlsx", ".json": ".jsonl", ".ndjson": ".jsonl", ".js": ".jsonl"}


def view(visit: Visit) -> Drawing:
    model, upload = visit.site.model, visit.visitor.uploads.get(SLOT)
    summary, refusal, target = None, None, Path()
    if upload and "format" in upload.choices:
        target = _target(upload)
        summary, refusal = visit.tried("job_batch", _classify, model, upload, of=upload)
    # A run that was stopped says so on its own card, which offers to start it again.
    running, refusal = list(visit.jobs), None if visit.jobs else refusal
    html = render(
        "batch.html",
        visit.t,
        suffixes=OUTPUT_SUFFIXES,
        calibrated=model.calibrated,
        picker=file_picker(visit, upload, ("text", "id"), refusal) if upload else "",
        running=running,
        summary=summary,
        name=target.name,
        link=file_link(target),
    )
    return Drawing(html)


def classify_file(visit: Visit) -> None:
    """Start afresh with the settings on the page. A run that is under way ends."""
    suffix = visit.typed.get("batch-format", "")
    adapt = visit.typed.get("batch-adapt", "") if visit.site.model.calibrated else ""
    visit.visitor.choose(
        SLOT, {"format": suffix if suffix in OUTPUT_SUFFIXES else "same", "adapt": adapt}
    )


def _target(upload: Upload) -> Path:
    name = Path(upload.name)
    name = Path(name.stem) if name.suffix.lower() in _PACKED else name
    # The end of "2024.01.15 export" is no suffix.
    own = name.suffix.lower() if name.suffix[1:].isalpha() else ""
    wanted = (upload.choices["format"], own, _NEAREST.get(own), ".csv")
    suffix = next(suffix for suffix in wanted if suffix in OUTPUT_SUFFIXES)
    stem = name.stem if own else name.name
    return upload.path.parent / f"{upload.key}-result" / f"{stem[:_LONGEST_STEM]}-nadi{suffix}"


def _classify(model: Model, upload: Upload, progress: Progress) -> Summary:
    target = _target(upload)
    shutil.rmtree(target.parent, ignore_errors=True)
    target.parent.mkdir()
    options = Options(columns=upload.columns, adapt="adapt" in upload.choices, limits=UPLOAD)
    return predict_file(
        model, upload.path, target, options, lambda _rows, share: progress(share or 0.0, "")
    )


TAB = Tab("batch", view, actions=[classify_file])
