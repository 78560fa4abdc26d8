"""Labelling a set's random sample: in the page, or on a sheet that is downloaded and sent back."""

from dataclasses import dataclass

from nadi_core.errors import AppError, InputError
from nadi_core.reports.sample_sheet import USUAL_SAMPLE_ROWS, write_sample_sheet
from nadi_core.shares.sample import MAX_SAMPLE_ROWS, Labels, Sample
from nadi_core.shares.sheet import SampleLabelReader, read_sheet
from nadi_core.support.limits import UPLOAD
from nadi_core.ui.tab import ActionResult, PageRequest
from nadi_core.ui.tabs.dialects.choice import Choice
from nadi_core.ui.tabs.dialects.jobs import ScoredSet
from nadi_core.workspace.sample_labels import SampleLabelStore

SAMPLE_SIZES = (100, USUAL_SAMPLE_ROWS, 500, 1_000, 2_000, MAX_SAMPLE_ROWS)


@dataclass(frozen=True)
class Labelling:
    """A set's sample, with the labels that this page can see.

    The owner's labels are stored in the workspace. A visitor's last as long as their page.
    """

    request: PageRequest
    scored: ScoredSet
    sample: Sample

    @classmethod
    def of(cls, request: PageRequest, source: str) -> "Labelling":
        choice = Choice(request, source)
        scored = choice.scored()
        if (sample := choice.findings(scored)[0].survey.sample) is None:
            raise AppError("bad_call")
        return cls(request, scored, sample)

    def labels(self) -> Labels:
        if self.request.site.audience.owner:
            return self._store.labels()
        return dict(self.request.visitor.kept.get(self._kept_as, {}))

    def update(self, changes: Labels) -> None:
        """Set these labels, where "" takes one back."""
        if self.request.site.audience.owner:
            self._store.update(changes)
        else:
            labels = {**self.labels(), **changes}
            self.request.visitor.kept[self._kept_as] = {at: c for at, c in labels.items() if c}

    @property
    def size(self) -> int:
        """How many rows the address asks to label, whether or not the set has so many."""
        asked = self.request.address.get("draw")
        return next((size for size in SAMPLE_SIZES if str(size) == asked), USUAL_SAMPLE_ROWS)

    def codes(self) -> list[str]:
        """Return the label or "" of each row on offer, or up to the last labelled row."""
        codes = self.sample.codes(self.labels())
        last = max((row for row, code in enumerate(codes, 1) if code), default=0)
        return codes[: max(self.size, last)]

    def place(self, codes: list[str]) -> int | None:
        """Return the row to show: the address's `at`, or else the first with no label."""
        asked = self.request.address.get("at", "")
        if asked.isdecimal() and len(asked) < 9 and 1 <= int(asked) <= len(codes):
            return int(asked) - 1
        return next((row for row, code in enumerate(codes) if not code), None)

    @property
    def _store(self) -> SampleLabelStore:
        return SampleLabelStore(self.request.site.workspace.home, self.scored.key)

    @property
    def _kept_as(self) -> str:
        return f"sample labels {self.scored.key}"


def set_label(request: PageRequest, source: str, key: str, row: str, label: str) -> ActionResult:
    """Label the row of the sample that was on view, and go on to the first that has no label."""
    labelling = Labelling.of(request, source)
    # Another file may have taken the set's place since the row was shown.
    if key != labelling.scored.key or row not in map(str, labelling.sample.positions):
        raise InputError(request.t("set_changed"))
    try:
        code = SampleLabelReader(request.site.model.labels)(label)
    except InputError:
        raise InputError(request.t("unknown_label", label=label[:40])) from None
    labelling.update({int(row): code})
    return ActionResult(address={"at": ""})


def clear_labels(request: PageRequest, source: str) -> ActionResult:
    labelling = Labelling.of(request, source)
    labelling.update(dict.fromkeys(labelling.labels(), ""))
    return ActionResult(request.t("labels_cleared"), {"at": ""})


def draw_sheet(request: PageRequest, source: str) -> ActionResult:
    """Offer the sample as a workbook, with the labels that it has so far."""
    labelling, name = Labelling.of(request, source), Choice(request, source).file_stem
    path = request.visitor.folder("dialects-result") / f"{name}-sample.xlsx"
    rows, labels = len(labelling.codes()), request.site.model.labels
    write_sample_sheet(labelling.sample, rows, path, labels, labelling.labels())
    return ActionResult(download=path)


def import_sheet(request: PageRequest, slot: str) -> ActionResult:
    """Add the labels of a sheet that has just been sent. A row left empty keeps its label."""
    if (upload := request.visitor.uploads.get(slot)) is None:
        raise AppError("upload_gone")
    try:
        labelling = Labelling.of(request, "")
        model_labels = request.site.model.labels
        sheet = request.run("job_analysis", read_sheet, upload.path, model_labels, UPLOAD)
        labels, notes = sheet.labels_in(labelling.sample)
    finally:
        request.visitor.discard(slot)
    labelling.update(labels)
    said = [request.t("labels_imported", count=f"{len(labels):,}"), *map(request.t.note, notes)]
    return ActionResult(" ".join(said), {"at": ""})
