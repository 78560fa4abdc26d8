"""What the researcher and native speakers say of the errors, and the corpus that follows."""

from pathlib import Path
from typing import get_args

import pyarrow as pa

from nadi_core.analysis.sheets import read_sheet
from nadi_core.analysis.verdicts.corrected_corpus import corrected_labels, corrected_table
from nadi_core.analysis.verdicts.judgements import RESEARCHER, Judgements
from nadi_core.corpus import Corpus
from nadi_core.data.writing import OUTPUT_SUFFIXES, write_table
from nadi_core.errors import AppError, InputError
from nadi_core.labels import LabelSpace
from nadi_core.support.limits import Limits
from nadi_core.ui.server.visitors import Upload
from nadi_core.ui.tab import ActionResult, PageRequest, attempt
from nadi_core.ui.tabs.workbench.panel import Panel
from nadi_core.ui.tabs.workbench.tweet_list import TweetList
from nadi_core.ui.tabs.workbench.tweet_sets import named_set, read_upload, upload_limits
from nadi_core.workspace.verdict_store import Decision, VerdictStore

_LONGEST_NOTE, _LONGEST_NAME = 2000, 100
_DECISIONS: tuple[Decision, ...] = tuple(
    name for literal in get_args(Decision) for name in get_args(literal)
)


def _store(request: PageRequest) -> VerdictStore:
    """Return the owner's verdicts from the workspace, or a visitor's from a folder of their own."""
    if request.site.audience.owner:
        return VerdictStore(request.site.workspace.home)
    if "verdicts" not in request.visitor.kept:
        request.visitor.kept["verdicts"] = request.visitor.folder("verdicts")
    return VerdictStore(request.visitor.kept["verdicts"])


def _has_store(request: PageRequest) -> bool:
    """Whether this page has a store of verdicts. A visitor who only looks is not given one."""
    return request.site.audience.owner or "verdicts" in request.visitor.kept


def read_judgements(request: PageRequest) -> Judgements:
    return _store(request).judgements() if _has_store(request) else {}


def verdicts_view(listing: TweetList) -> Panel:
    request = listing.request
    sheets = _store(request).sheets() if _has_store(request) else {}
    return Panel({"judged": bool(listing.judgements), "sheets": sheets})


def judge(
    request: PageRequest, corpus: str, tweet: str, predicted: str, verdict: str, note: str = ""
) -> None:
    """Give a verdict on the error that the page showed, or withdraw it with "".

    Without a `note`, the stored one stays: another window may have changed it in the meantime.
    """
    tweets = named_set(request, corpus)
    if (row := tweets.row_of(tweet)) is None or not 0 < len(predicted) <= _LONGEST_NAME:
        raise InputError(request.t("set_gone"))
    text, gold = tweets.corpus.texts[row], tweets.corpus.require_gold()[row]
    decision = next((known for known in _DECISIONS if known == verdict), None)
    if verdict and decision is None:
        raise AppError("bad_call")
    _store(request).mark(text, gold, predicted, decision, note[:_LONGEST_NOTE] or None)


def save_note(
    request: PageRequest, corpus: str, tweet: str, gold: str, predicted: str, note: str
) -> bool:
    """Store the note on an error, and return whether it could be.

    The owner's note is stored even if its set has gone. A visitor's must be on a tweet that is
    here, which bounds what they can store.
    """
    key = tweet.partition(".")[0]
    if not all(0 < len(name) <= _LONGEST_NAME for name in (key, gold, predicted)):
        return False
    if not request.site.audience.owner:
        tweets, _ = attempt(named_set, request, corpus)
        if tweets is None or key not in tweets.whole.corpus.keys:
            return False
    _store(request).set_note(key, gold, predicted, note[:_LONGEST_NOTE])
    return True


def import_sheet(request: PageRequest, slot: str) -> ActionResult:
    if (file := request.visitor.uploads.get(slot)) is None:
        raise AppError("upload_gone")
    try:
        answers = request.run("job_read", read_sheet, file.path, upload_limits(request))
    finally:
        request.visitor.discard(slot)
    t, imported = request.t, _store(request).add_sheet(file.name, answers)
    if not imported.answers and not imported.replaced:
        return ActionResult(t("sheet_unchanged", name=file.name))
    said = [t("sheet_added", count=imported.answers)]
    if speakers := [name for name in imported.replaced if name != RESEARCHER]:
        said.append(t("sheet_replaced", names=t.join(speakers)))
    if RESEARCHER in imported.replaced:
        said.append(t("own_replaced"))
    return ActionResult(" ".join(said))


def remove_sheet(request: PageRequest, name: str) -> ActionResult:
    _store(request).remove_sheet(name)
    return ActionResult(request.t("sheet_removed", name=name))


def export_corrected(request: PageRequest, corpus: str, format: str) -> ActionResult:
    """Save the whole set with its labels as the verdicts correct them."""
    tweets, judgements = named_set(request, corpus).whole, read_judgements(request)
    suffix = f".{format}" if f".{format}" in OUTPUT_SUFFIXES else ".csv"
    path = request.visitor.folder("export") / f"corrected{suffix}"
    reading = tweets.upload, request.site.model.all_labels, upload_limits(request)
    request.run("job_export", _write_corrected, tweets.corpus, judgements, path, *reading)
    labels = corrected_labels(tweets.corpus, judgements)
    dropped = labels.count(None)
    differing = sum(a != b for a, b in zip(labels, tweets.corpus.require_gold(), strict=True))
    message = request.t("corrected_saved", changed=differing - dropped, dropped=dropped)
    return ActionResult(message, download=path)


def _write_corrected(
    corpus: Corpus,
    judgements: Judgements,
    path: Path,
    upload: Upload | None,
    labels: LabelSpace,
    limits: Limits,
) -> None:
    if upload:
        file = read_upload(upload, labels, limits)
        rows, label_column = file.rows, str(file.label_column)
    else:
        columns = {"id": corpus.ids, "text": corpus.texts, "label": corpus.gold}
        rows, label_column = pa.RecordBatch.from_pydict(columns), "label"
    write_table(corrected_table(corpus, judgements, rows, label_column), path)
