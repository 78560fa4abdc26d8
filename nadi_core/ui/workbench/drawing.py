"""The whole of a tab, from its address: the headline, a view, the list and an open tweet."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from markupsafe import Markup

from nadi_core.analysis.confusions import by_region
from nadi_core.analysis.leaks import without_seen
from nadi_core.analysis.selection import search_patterns
from nadi_core.analysis.sheets import blind_sheet
from nadi_core.analysis.verdicts import RESEARCHER, own_verdict
from nadi_core.arrays import Ints
from nadi_core.errors import NadiError
from nadi_core.ui.explanation import explanation_panel
from nadi_core.ui.figures import compact
from nadi_core.ui.markup import handles_upright, render
from nadi_core.ui.tab import Drawing, Visit
from nadi_core.ui.workbench import views
from nadi_core.ui.workbench.address import VIEW_GROUPS, Address
from nadi_core.ui.workbench.pair import pair_errors, pair_view
from nadi_core.ui.workbench.systems import (
    OWN_MODEL,
    SET_SLOT,
    UPLOADED,
    System,
    TuningOrder,
    TweetSet,
    embedded,
    open_set,
    open_system,
    read_verdicts,
    set_keys,
    sources,
    system_names,
)
from nadi_core.ui.workbench.tweet_list import Paging, TweetList
from nadi_core.ui.workbench.views import Panel

_LONGEST_LISTED = 400


def draw(visit: Visit, view: str = "") -> Drawing:
    panel = page_panel(visit, view)
    address, pin = panel.values["address"], panel.values["pin"]
    html = render("workbench/page.html", visit.t, **panel.values)
    figures = {name: compact(f) if visit.narrow else f for name, f in panel.figures.items()}
    # Where files are removed, the address lets go of them without a warning.
    gone = {key: "" for key in pin if address.view == "files" and key in visit.address}
    return Drawing(html, figures, gone, "" if view else visit.t(f"view_{address.view}"))


def page_panel(visit: Visit, view: str = "", dialect: str = "") -> Panel:
    """All that the page shows, or as much as is ready. `dialect` narrows the blind sheet."""
    asked, workspace = Address.of(visit.address, view), visit.site.workspace
    keys = set_keys(visit)
    address = replace(asked, corpus=asked.corpus if asked.corpus in keys else keys[0])
    tweets, system, names, failure = None, None, {}, ""
    content = Panel({})
    try:
        if tweets := open_set(visit, address.corpus):
            names = system_names(visit, tweets)
            address = replace(address, system=asked.system if asked.system in names else OWN_MODEL)
            if view == "map" and tweets.marks is None:
                # The first map need not wait for the scores.
                with suppress(NadiError):
                    embedded(visit, tweets)
            system = open_system(visit, tweets, address.system)
        if tweets and system:
            content = _content(visit, address, tweets, system, dialect)
    except NadiError as error:
        # A refused file is shown with its first rows and the choices that may mend it.
        refused = system is None and (tweets is None or address.system.startswith("file."))
        address = replace(address, view="files") if refused and not view else address
        system, failure = None, visit.t.error(error)
    if address.view == "files":
        content |= views.files_view(visit, tweets)
    # The next click writes these into the address, so that its link keeps to what was on view.
    pin = {"set": address.corpus} if asked.corpus != address.corpus else {}
    pin |= {"system": ""} if asked.system not in ("", address.system) else {}
    source = sources(visit, tweets).get(address.system) if tweets else None
    evaluated = workspace.entries("evaluation")
    references = [entry for entry in workspace.entries("reference") if entry not in evaluated]
    lost = any(key in visit.address for key in pin) and asked.view != "files"
    values = {
        "address": address,
        "groups": VIEW_GROUPS,
        "owner": visit.site.audience.owner,
        "own_model": visit.site.model.name,
        "entries": {"evaluation": evaluated, "reference": references},
        "own_set": visit.visitor.uploads.get(SET_SLOT),
        "uploaded": UPLOADED,
        "tweets": tweets,
        "names": names,
        "system": system,
        "evaluation": system and system.evaluation,
        "tuned_folder": isinstance(source, TuningOrder) and source.folder,
        "failure": failure,
        "pin": pin,
        "lost": lost or (tweets and asked.tweet and tweets.row_of(asked.tweet) is None),
        "marked": partial(_marked, search_patterns(address.selection.search)),
        "inks": {},
    }
    return Panel(values) | content


def _content(
    visit: Visit, address: Address, tweets: TweetSet, system: System, dialect: str
) -> Panel:
    if tweets.marks is not None:
        marks = views.marks_view(visit, address, tweets, system)
        return marks | views.ranking_view(visit, tweets, fewest=2)
    (judgements, sheets), evaluation = read_verdicts(visit), system.evaluation
    listing = TweetList(visit, address, tweets, system, judgements)
    pair = listing.pair if address.view == "pair" else None
    rows, errors, refusal = None, None, ""
    try:
        if pair is None:
            rows = listing.rows(address.selection)
        elif errors := pair_errors(listing, pair):
            rows = np.concatenate(errors)
    except NadiError as error:
        refusal = visit.t.error(error)
    listed = np.array([], np.intp) if rows is None else rows
    paging = Paging.of(address.page, len(listed))
    values = {
        "regions": by_region(evaluation.confusion),
        "unseen": without_seen(evaluation),
        "correction": listing.correction,
        "reference": visit.site.workspace.default("reference"),
        "sheets": sheets,
        "pair": pair,
        "rows": rows,
        "refusal": refusal,
        "paging": paging,
        "listed": listing.at(paging.cut(listed)),
        "opened": _open_tweet(visit, listing, listed),
    }
    sheet = partial(blind_sheet, evaluation, listed, dialect)
    shared = Panel(values, tables={"tweets": partial(listing.table, listed), "blind-sheet": sheet})
    return shared | (pair_view(visit, listing, pair, errors) if pair else _view(listing, rows))


def _view(listing: TweetList, rows: Ints | None) -> Panel:
    visit, address, tweets, system = listing.visit, listing.address, listing.tweets, listing.system
    t, evaluation = visit.t, system.evaluation
    match address.view:
        case "matrix":
            return views.matrix_view(t, address, evaluation.confusion)
        case "why":
            return views.why_view(evaluation, listing.all_tags or system.tags)
        case "probes":
            return views.probes_view(visit, address, tweets.corpus, system)
        case "trust":
            return views.trust_view(visit, system, address.selection.confidence[0])
        case "leaks":
            return Panel({"leaks": listing.leaks()})
        case "compare":
            is_whole = system.model is not None and system.member is None
            whole = system if is_whole else open_system(visit, tweets, OWN_MODEL)
            try:
                two = views.compare_view(visit, address, listing.before, system)
            except NadiError as error:
                two = Panel({"comparison": None, "incomparable": t.error(error)})
            return (
                Panel({"against": listing.against, "incomparable": ""})
                | two
                | views.ranking_view(visit, tweets, fewest=3)
                | views.members_view(visit, whole)
            )
        case "verdicts":
            return views.verdicts_view(tweets.corpus, listing.judgements)
        case "map":
            return views.map_view(visit, address, tweets, evaluation, rows)
    return Panel({})


def _open_tweet(visit: Visit, listing: TweetList, rows: Ints) -> dict[str, Any] | None:
    tweets = listing.tweets
    if (row := tweets.row_of(listing.address.tweet)) is None:
        return None
    (tweet,), listed = listing.at([row]), rows.tolist()
    # A verdict can take the open tweet out of its list, which then goes on from the top.
    place = listed.index(row) if row in listed else -1
    text = visit.typed.get(f"edit-{tweet.key}", tweet.text)
    moves = []
    if text != tweet.text:
        scores = visit.site.model.scores([tweet.text, text])
        columns = scores.labels.columns(dict.fromkeys([tweet.gold, *scores.predicted.tolist()]))
        moves = [(scores.labels.codes[c], *scores.probabilities[:, c]) for c in columns if c >= 0]
    judged = listing.judgements.get(tweets.corpus.keys[row], ())
    verdict, note = own_verdict(judged, tweet.gold, tweet.predicted)
    on_view = tweet.gold if verdict == "wrong_label" else tweet.predicted
    return {
        "tweet": tweet,
        "edited": text != tweet.text,
        "moves": moves,
        "previous": tweets.key_of(listed[place - 1]) if place > 0 else None,
        "next": tweets.key_of(listed[place + 1]) if place + 1 < len(listed) else None,
        "verdict": verdict,
        "note": note,
        "others": [j for j in judged if (j.judge, j.dialect) != (RESEARCHER, on_view)],
        "explanation": explanation_panel(visit, text, tweet.gold),
    }


def _marked(patterns: list[str], text: str) -> Markup:
    """A listed tweet with what a search matched marked. A long one is cut round the first match."""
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
