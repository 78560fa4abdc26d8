"""The whole of a tab, from its address: the headline, a view, the list and an open tweet."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from markupsafe import Markup

from nadi_core.analysis.confusions import by_region
from nadi_core.analysis.leaks import without_seen
from nadi_core.analysis.selection import search_patterns
from nadi_core.analysis.verdicts.judgements import RESEARCHER, Judgement, own_verdict
from nadi_core.reports.markup import handles_upright
from nadi_core.ui.server.visitors import UPLOADED
from nadi_core.ui.tab import PageRequest, attempt
from nadi_core.ui.tabs.answer_panels import explanation_panel
from nadi_core.ui.tabs.workbench import diagnosis_views
from nadi_core.ui.tabs.workbench.address import (
    DATE_ORDERS,
    PERIODS,
    VIEW_GROUPS,
    Address,
)
from nadi_core.ui.tabs.workbench.audit_view import audit_view, suspect_list
from nadi_core.ui.tabs.workbench.compare_view import compare_view
from nadi_core.ui.tabs.workbench.files_view import files_view
from nadi_core.ui.tabs.workbench.map_view import map_view
from nadi_core.ui.tabs.workbench.marks_view import marks_view
from nadi_core.ui.tabs.workbench.pair_view import pair_view
from nadi_core.ui.tabs.workbench.panel import Paging, Panel, part
from nadi_core.ui.tabs.workbench.systems import OWN_MODEL, System, Systems, TuningOrder
from nadi_core.ui.tabs.workbench.tweet_list import TweetList
from nadi_core.ui.tabs.workbench.tweet_sets import (
    SET_SLOT,
    embedded,
    narrowed,
    offered_labels,
    open_set,
    set_keys,
)
from nadi_core.ui.tabs.workbench.verdicts_view import read_judgements, verdicts_view

# Each has a template of its name. The view of files needs no system, and so is not among them.
_VIEWS: dict[str, Callable[[TweetList], Panel]] = {
    "matrix": diagnosis_views.matrix_view,
    "why": diagnosis_views.why_view,
    "groups": diagnosis_views.groups_view,
    "probes": diagnosis_views.probes_view,
    "trust": diagnosis_views.trust_view,
    "leaks": diagnosis_views.leaks_view,
    "pair": pair_view,
    "compare": compare_view,
    "audit": audit_view,
    "verdicts": verdicts_view,
    "map": map_view,
}
_LONGEST_LISTED = 400
# How the keys start of the systems that a user brings, which last only as long as their page.
_BROUGHT = ("file.", "model.", "tuned-")


def page_panel(request: PageRequest, view: str = "") -> Panel:
    """Return all that the page shows, or as much as is ready."""
    asked, workspace, keys = (
        Address.of(request.address, view),
        request.site.workspace,
        set_keys(request),
    )
    address = replace(asked, corpus=asked.corpus if asked.corpus in keys else keys[0])
    systems, system, content = None, None, None
    whole, refusal = attempt(open_set, request, address.corpus)
    tweets = None
    if whole:
        tweets, refusal = attempt(narrowed, request, whole, address.labels)
    if tweets:
        names = (systems := Systems(request, tweets)).names
        address = replace(address, system=asked.system if asked.system in names else OWN_MODEL)
        if view == "map" and tweets.marks is None:
            # The first map need not wait for the scores.
            attempt(embedded, request, tweets)
        system, refusal = attempt(systems.open, address.system)
    if systems and system:
        content, refusal = attempt(_content, address, systems, system)
    elif refusal and not view and (not whole or address.system.startswith("file.")):
        # A refused file is shown with its first rows and the choices that may mend it.
        address = replace(address, view="files")
    # The next click writes these into the address, so that its link keeps to what was on view.
    pin = {"set": address.corpus} if asked.corpus != address.corpus else {}
    pin |= {"system": ""} if asked.system not in ("", address.system) else {}
    lost = any(key in request.address for key in pin) and asked.view != "files"
    # Another set or system, shown in the place of the user's own, could be mistaken for it.
    own_system = systems and "system" in pin and asked.system.startswith(_BROUGHT)
    if gone := lost and bool(own_system or ("set" in pin and asked.corpus == UPLOADED)):
        content = None
    source = systems and systems.sources.get(address.system)
    evaluated = workspace.entries("evaluation")
    references = [entry for entry in workspace.entries("reference") if entry not in evaluated]
    values = {
        "address": address,
        "groups": VIEW_GROUPS,
        "owner": request.site.audience.owner,
        "own_model": request.site.model.name,
        "entries": {"evaluation": evaluated, "reference": references},
        "own_set": request.visitor.uploads.get(SET_SLOT),
        "uploaded": UPLOADED,
        "tweets": tweets,
        "whole": whole,
        "offered_labels": whole and offered_labels(request, whole),
        "periods": PERIODS,
        "date_orders": DATE_ORDERS,
        "gone": gone,
        "names": systems.names if systems else {},
        "system": content and system,
        "evaluation": system and system.evaluation,
        "tuned_folder": isinstance(source, TuningOrder) and source.folder,
        "failure": refusal,
        "pin": pin,
        "lost": lost or (tweets and asked.tweet and tweets.row_of(asked.tweet) is None),
        "marked": partial(_marked, search_patterns(address.selection.search)),
        "inks": {},
    }
    panel = Panel(values) | (content or Panel())
    return panel | files_view(request, systems) if address.view == "files" else panel


def _content(address: Address, systems: Systems, system: System) -> Panel:
    request, tweets = systems.request, systems.tweets
    if tweets.marks is not None:
        return marks_view(address, systems, system)
    listing = TweetList(request, address, tweets, systems, system, read_judgements(request))
    values = {
        "regions": by_region(system.evaluation.confusion),
        "unseen": without_seen(system.evaluation),
        "correction": listing.correction,
        "reference": request.reference,
        "opened": None,
    }
    panel = Panel(values)
    if address.view == "audit":
        suspects, refusal = attempt(suspect_list, listing)
        if suspects is None:
            return panel | Panel(unready={"view": refusal, "list": refusal})
        listing = suspects
    panel |= Panel({"listing": listing, "opened": _open_tweet(listing)})
    panel |= part("list", _list, listing)
    return panel | part("view", _VIEWS[address.view], listing) if address.view in _VIEWS else panel


def _list(listing: TweetList) -> Panel:
    rows = listing.selected
    paging = Paging.of(listing.address.page, rows)
    return Panel({"rows": rows, "paging": paging, "listed": listing.at(paging.rows)})


def _open_tweet(listing: TweetList) -> dict[str, Any] | None:
    request, tweets = listing.request, listing.tweets
    if (row := tweets.row_of(listing.address.tweet)) is None:
        return None
    rows, _ = attempt(lambda: listing.selected)
    (tweet,), listed = listing.at([row]), [] if rows is None else rows.tolist()
    # A verdict can take the open tweet out of its list, which then goes on from the top.
    place = listed.index(row) if row in listed else -1
    text = request.typed.get(f"edit-{tweet.key}", tweet.text)
    moves = []
    if text != tweet.text:
        scores = request.site.model.scores([tweet.text, text])
        columns = scores.labels.columns(dict.fromkeys([tweet.gold, *scores.predicted.tolist()]))
        moves = [(scores.labels.codes[c], *scores.probabilities[:, c]) for c in columns if c >= 0]
    judged = listing.judgements.get(tweets.corpus.keys[row], ())
    verdict, note = own_verdict(judged, tweet.gold, tweet.predicted)
    on_view = tweet.gold if verdict == "wrong_label" else tweet.predicted
    relabelled = verdict == "wrong_label" and Judgement(tweet.predicted, True) in judged
    shown_in_form = {(RESEARCHER, on_view), (RESEARCHER, tweet.predicted) if relabelled else None}
    return {
        "tweet": tweet,
        "edited": text != tweet.text,
        "moves": moves,
        "previous": tweets.key_of(listed[place - 1]) if place > 0 else None,
        "next": tweets.key_of(listed[place + 1]) if place + 1 < len(listed) else None,
        "verdict": "relabel" if relabelled else verdict,
        "note": note,
        "others": [j for j in judged if (j.judge, j.dialect) not in shown_in_form],
        "explanation": explanation_panel(request, text, tweet.gold),
    }


def _marked(patterns: list[str], text: str) -> Markup:
    """Mark what a search matched in a listed tweet. A long one is cut around the first match."""
    search = "|".join(sorted(patterns, key=len, reverse=True))
    spans = [match.span() for match in re.finditer(search, text, re.IGNORECASE)] if search else []
    start = max(spans[0][0] - 80, 0) if spans and spans[0][1] > _LONGEST_LISTED else 0
    end, parts = start + _LONGEST_LISTED, ["…" * (start > 0)]
    for first, last in spans:
        if last <= end:
            mark = Markup("<mark>%s</mark>") % text[first:last]
            parts += handles_upright(text[start:first]), mark
            start = last
    return Markup().join([*parts, handles_upright(text[start:end]), "…" * (end < len(text))])
