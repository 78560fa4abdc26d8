"""The Batch tab: drop some files, and download each with a dialect on every row.

Each upload has one result, which is always made with the options on the screen: changing an option
starts every file again.
"""

import shutil
import zipfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from nadi_core.batch import Options, Summary, predict_file
from nadi_core.data.reading import preview
from nadi_core.data.stream import split_name
from nadi_core.data.writing import OUTPUT_SUFFIXES
from nadi_core.errors import AppError, NadiError
from nadi_core.model.model import Model
from nadi_core.reports.markup import render
from nadi_core.support.limits import UPLOAD
from nadi_core.ui.server.jobs import BackgroundJob
from nadi_core.ui.server.visitors import Upload, file_link
from nadi_core.ui.tab import ActionResult, Drawing, PageRequest, Tab
from nadi_core.ui.tabs.picker import file_picker
from nadi_core.workspace import Progress

SLOT = "batch"
PREVIEW_ROWS = 100
_LONGEST_STEM, _LONGEST_SHEET = 50, 31
# The nearest format that can be written, where a file's own cannot be. Any other becomes CSV.
_NEAREST_FORMAT = {".xls": ".xlsx", ".json": ".jsonl", ".ndjson": ".jsonl", ".js": ".jsonl"}
_UNSAFE_IN_A_NAME = str.maketrans(dict.fromkeys('\\/:*?"<>|\0', "_"))


@dataclass(frozen=True)
class _Result:
    """One upload's run. It has a `summary` once it is finished, or a `refusal`, or else a `job`."""

    slot: str
    upload: Upload
    target: Path
    summary: Summary | None
    refusal: NadiError | None
    job: BackgroundJob | None

    @property
    def link(self) -> str:
        return file_link(self.target)


def view(request: PageRequest) -> Drawing:
    results = _results(request)
    usable = [result for result in results if not result.refusal]
    asked = (result for result in usable if result.upload.key == request.address.get("result"))
    shown = next(asked, usable[-1] if usable else None)
    # A refused file is always on view, since its card says how to mend it.
    opened = [*(result for result in results if result.refusal), *filter(None, [shown])]
    html = render(
        "batch.html",
        request.t,
        suffixes=OUTPUT_SUFFIXES,
        calibrated=request.site.model.calibrated,
        settings=_settings(request),
        results=results,
        shown=shown,
        cards=[
            (
                result,
                file_picker(request, result.upload, ("text", "id"), result.refusal),
                _offers_every_sheet(request, result.upload, results),
            )
            for result in opened
        ],
    )
    return Drawing(html)


def set_option(request: PageRequest, option: str, value: str) -> None:
    """Change the format or tick Adapt, and start every file again."""
    allowed = {"format": ("", *OUTPUT_SUFFIXES), "adapt": ("", "1")}
    if value not in allowed.get(option, ()):
        raise AppError("bad_call")
    request.visitor.kept[SLOT] = _settings(request) | {option: value}
    for slot in _uploads(request):
        request.visitor.choose(slot, {})


def show_newest(request: PageRequest) -> ActionResult:
    return ActionResult(address={"result": ""})


def classify_every_sheet(request: PageRequest, slot: str) -> ActionResult:
    """Give each sheet of a workbook an upload of its own, and so its own columns and result."""
    if (upload := _uploads(request).get(slot)) is None:
        raise AppError("upload_gone")
    request.visitor.split(slot, [{"sheet": sheet} for sheet in _sheets(request, upload)])
    return show_newest(request)


def download_all(request: PageRequest) -> ActionResult:
    """Put the finished results into one ZIP archive."""
    archive, copies = request.visitor.folder("batch archive") / "nadi-results.zip", Counter[str]()
    with zipfile.ZipFile(archive, "w") as results:
        for target in (result.target for result in _results(request) if result.summary):
            copies[target.name] += 1
            number = f" ({copies[target.name]})" if copies[target.name] > 1 else ""
            results.write(target, f"{target.stem}{number}{target.suffix}")
    return ActionResult(download=archive)


def _settings(request: PageRequest) -> dict[str, str]:
    return dict(request.visitor.kept.get(SLOT, {"format": "", "adapt": ""}))


def _uploads(request: PageRequest) -> dict[str, Upload]:
    uploads = request.visitor.uploads.items()
    return {slot: upload for slot, upload in uploads if slot.partition(".")[0] == SLOT}


def _results(request: PageRequest) -> list[_Result]:
    model, settings, results = request.site.model, _settings(request), []
    adapt = bool(settings["adapt"]) and model.calibrated
    for slot, upload in _uploads(request).items():
        target = _target(upload, settings["format"])
        arguments = model, upload, target, adapt
        summary, refusal = request.try_result("job_batch", _classify, *arguments, of=upload)
        own = (job for job in request.jobs if job.upload is upload and job.title == "job_batch")
        job = next(own, None)
        # A run that was stopped says so on its own card, which offers to start it again.
        results.append(_Result(slot, upload, target, summary, None if job else refusal, job))
    return results


def _sheets(request: PageRequest, upload: Upload) -> list[str]:
    # The same job as the picker's, so the file is not read again.
    reading = upload.path, upload.columns, UPLOAD
    first, _ = request.try_result("job_preview", preview, *reading, of=upload)
    return list(first.sheets) if first else []


def _offers_every_sheet(request: PageRequest, upload: Upload, results: list[_Result]) -> bool:
    same_name = (result.upload for result in results if result.upload.name == upload.name)
    taken = {other.choices.get("sheet") for other in same_name}
    sheets = _sheets(request, upload)
    return len(sheets) > 1 and not taken.issuperset(sheets)


def _target(upload: Upload, chosen_format: str) -> Path:
    """Name a result for its file and its sheet, in the file's own format unless one is chosen."""
    stem, own, _ = split_name(upload.name)
    if not own[1:].isalpha():
        # The end of "2024.01.15 export" names no format.
        stem, own = stem + own, ""
    wanted = chosen_format, own, _NEAREST_FORMAT.get(own), ".csv"
    suffix = next(suffix for suffix in wanted if suffix in OUTPUT_SUFFIXES)
    sheet = upload.choices.get("sheet", "")[:_LONGEST_SHEET].translate(_UNSAFE_IN_A_NAME)
    name = "-".join(filter(None, (stem[:_LONGEST_STEM], sheet, "nadi")))
    return upload.path.parent / f"{upload.key}-result" / f"{name}{suffix}"


def _classify(
    model: Model, upload: Upload, target: Path, adapt: bool, progress: Progress
) -> Summary:
    # The folder may hold a result that was made with other options.
    shutil.rmtree(target.parent, ignore_errors=True)
    target.parent.mkdir()
    options = Options(columns=upload.columns, adapt=adapt, limits=UPLOAD, preview_rows=PREVIEW_ROWS)
    return predict_file(
        model, upload.path, target, options, lambda _rows, share: progress(share or 0.0, "")
    )


TAB = Tab("batch", view, actions=[set_option, show_newest, classify_every_sheet, download_all])
