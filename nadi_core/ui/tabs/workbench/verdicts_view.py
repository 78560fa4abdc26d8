"""What the researcher and native speakers say of the errors."""

from functools import partial

from nadi_core.analysis.sheets import answered_sheet, multilabel_table, read_sheet
from nadi_core.analysis.verdicts import VERDICTS, Judgements, own_verdict
from nadi_core.errors import AppError, InputError
from nadi_core.ui.tab import Done, Visit
from nadi_core.ui.tabs.workbench.panel import Panel
from nadi_core.ui.tabs.workbench.tweet_list import TweetList
from nadi_core.ui.tabs.workbench.tweet_sets import named_set, upload_limits
from nadi_core.workspace.verdict_store import VerdictStore

_LONGEST_NOTE, _LONGEST_LABEL = 2000, 100


def _store(visit: Visit) -> VerdictStore:
    """The owner's verdicts are in the workspace, and a visitor's in a folder of their own."""
    if visit.site.audience.owner:
        return VerdictStore(visit.site.workspace.home)
    if "verdicts" not in visit.visitor.kept:
        visit.visitor.kept["verdicts"] = visit.visitor.folder("verdicts")
    return VerdictStore(visit.visitor.kept["verdicts"])


def _has_store(visit: Visit) -> bool:
    """Looking gives a visitor no folder to lose."""
    return visit.site.audience.owner or "verdicts" in visit.visitor.kept


def read_judgements(visit: Visit) -> Judgements:
    return _store(visit).judgements() if _has_store(visit) else {}


def verdicts_view(listing: TweetList) -> Panel:
    visit, judged = listing.visit, (listing.tweets.corpus, listing.judgements)
    sheets = _store(visit).sheets() if _has_store(visit) else {}
    return Panel(
        {"judged": bool(listing.judgements), "sheets": sheets},
        tables={
            "verdicts": partial(answered_sheet, *judged),
            "multi-label": partial(multilabel_table, *judged),
        },
    )


def judge(visit: Visit, corpus: str, tweet: str, predicted: str, verdict: str, note: str) -> None:
    """Give a verdict on the error that the page showed. "" withdraws it, and "kept" leaves it."""
    tweets = named_set(visit, corpus)
    if (row := tweets.row_of(tweet)) is None or not 0 < len(predicted) <= _LONGEST_LABEL:
        raise InputError(visit.t("set_gone"))
    store, gold = _store(visit), tweets.corpus.require_gold()[row]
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
    return Done(visit.t("sheet_added", count=_store(visit).add_sheet(file.name, answers)))


def remove_sheet(visit: Visit, name: str) -> Done:
    _store(visit).remove_sheet(name)
    return Done(visit.t("sheet_removed", name=name))
