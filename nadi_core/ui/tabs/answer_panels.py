"""The panels that explain one answer, for a typed tweet or a clicked one."""

from collections import Counter
from collections.abc import Sequence

from markupsafe import Markup

from nadi_core.analysis.evidence import MAX_EVIDENCE_LENGTH, NEUTRAL_EFFECT, strongest
from nadi_core.analysis.explanation import Explanation, explain_together
from nadi_core.labels import MSA, describe
from nadi_core.model.spans import Span
from nadi_core.reports.i18n import Translator
from nadi_core.reports.markup import render
from nadi_core.retrieval.neighbours import NeighbourSearch, tally
from nadi_core.ui.tab import Site, Visit, attempt

# Countries as equal tiles in about their places, so that the map needs no borders.
_TILE_ROWS = (
    ".   .   TN  .   LB  SY  IQ  .",
    "MA  DZ  LY  EG  PS  JO  KW  BH",
    "MR  .   .   SD  .   SA  QA  AE",
    "MSA .   .   DJ  SO  YE  OM  .",
)
TILES = {
    code: (row, column)
    for row, line in enumerate(_TILE_ROWS, start=1)
    for column, code in enumerate(line.split(), start=1)
    if code != "."
}
_WORDS_LISTED, _NAMES_LISTED, _LONGEST_NAME = 4, 6, 40


def neighbour_search(visit: Visit) -> NeighbourSearch:
    """In the default reference. Its index is the same whichever labels the model answers with."""
    workspace, model = visit.site.workspace, visit.site.with_all_labels
    return visit.result("job_index", workspace.search, model, visit.reference, of=None)


def explanation_panel(visit: Visit, text: str, gold: str | None = None) -> Markup:
    """Everything about the model's answer for `text`, beside its `gold` label if it has one."""
    # The answer does not depend on the reference, so it is given with or without that.
    search, refusal = attempt(neighbour_search, visit)
    explanation = visit.site.explainer.submit(text, search).result()
    return _panels(visit, explanation, [text], gold=gold, search=search, refusal=refusal)


def pooled_panel(visit: Visit, texts: Sequence[str]) -> Markup:
    """One answer for several tweets from one source, beside each one's own."""
    return _panels(visit, explain_together(visit.site.model, texts), texts, gold=None)


def _panels(visit: Visit, explanation: Explanation, texts: Sequence[str], **more: object) -> Markup:
    t, model = Translator(visit.t.language, "classify"), visit.site.model
    answer, countries = explanation.prediction, explanation.countries
    words_for, words_against = strongest(list(explanation.words), _WORDS_LISTED)
    restricted = model.labels != model.all_labels
    return render(
        "explanation.html",
        t,
        explanation=explanation,
        answer=answer,
        names=describe(answer.dialect),
        model=model,
        mentioned=_listed(t, explanation.mentions),
        text=texts[0],
        span_shares=_span_shares(texts[0], answer.spans or []),
        restricted=restricted,
        outsider=_outsider(visit.site, texts) if restricted else None,
        tiles={code: place for code, place in TILES.items() if code in countries},
        has_map=bool(countries.keys() & TILES.keys() - {MSA}),
        countries=countries,
        words_for=words_for,
        words_against=words_against,
        neutral=NEUTRAL_EFFECT,
        evidence_limit=MAX_EVIDENCE_LENGTH,
        tally=tally(explanation.neighbours),
        context_hidden=not visit.site.shows_context,
        **more,
    )


def _listed(t: Translator, mentions: Sequence[tuple[str, str | None]]) -> str:
    """A place or a people by its country, and any other name as it was typed."""
    names = dict.fromkeys(
        t.label(country) if country else t("quoted", text=name[:_LONGEST_NAME])
        for name, country in mentions
    )
    return t.join([*names][:_NAMES_LISTED] + ["…"] * (len(names) > _NAMES_LISTED))


def _span_shares(text: str, spans: Sequence[Span]) -> dict[str, float]:
    """Each dialect's share of the words, largest first, for a text that has more than one."""
    words = Counter(span.dialect for span in spans for _ in text[span.start : span.end].split())
    return {code: count / words.total() for code, count in words.most_common() if len(words) > 1}


def _outsider(site: Site, texts: Sequence[str]) -> str | None:
    """The label that the texts would get, if they more likely belong outside the model's labels."""
    scores = site.with_all_labels.scores(texts)
    beliefs = scores.probabilities.sum(axis=0)
    outside = beliefs * (site.model.labels.columns(scores.labels) < 0)
    return scores.labels.codes[outside.argmax()] if 2 * outside.sum() > beliefs.sum() else None
