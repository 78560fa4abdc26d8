"""The panels that explain one answer, for a typed tweet or a clicked one."""

from markupsafe import Markup

from nadi_core import gate
from nadi_core.analysis.evidence import MAX_EVIDENCE_LENGTH, NEUTRAL_EFFECT, strongest
from nadi_core.analysis.explanation import Explanation, explain
from nadi_core.corpus import Corpus
from nadi_core.errors import NadiError
from nadi_core.labels import MSA, describe
from nadi_core.retrieval.neighbours import tally
from nadi_core.text import MAX_TEXT_LENGTH
from nadi_core.ui.context import Context
from nadi_core.ui.i18n import Translator
from nadi_core.ui.markup import render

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
_REASONS = {
    gate.EMPTY: "reason_empty",
    gate.TOO_LONG: "reason_too_long",
    gate.NO_WORDS: "reason_no_words",
    gate.OTHER_SCRIPT: "reason_other_script",
    gate.OTHER_LANGUAGE: "reason_other_language",
}
_WORDS_LISTED = 4


def explanation_panel(context: Context, text: str, gold: str | None = None) -> Markup:
    """Everything about the model's answer for `text`, beside its `gold` label if it has one."""
    site = context.site
    try:
        search, fault = site.search(), ""
    except NadiError as error:
        # The answer does not depend on the reference, so it is still given.
        search, fault = None, str(error)
    explanation = explain(site.model, text, search, context=site.shows_context)
    reference = search.reference if search else None
    return render_explanation(context, explanation, reference, gold, fault)


def render_explanation(
    context: Context,
    explanation: Explanation,
    reference: Corpus | None = None,
    gold: str | None = None,
    fault: str = "",
) -> Markup:
    """Without a `reference`, the neighbours show its `fault`, or that it is being indexed."""
    t = context.translator("classify")
    answer = explanation.prediction
    if answer.reason is not None:
        return render("classify/declined.html", t, reason=reason_in(t, answer.reason), gold=gold)
    words_for, words_against = strongest(list(explanation.words), _WORDS_LISTED)
    countries = explanation.countries
    return render(
        "classify/explanation.html",
        t,
        explanation=explanation,
        answer=answer,
        names=describe(answer.dialect),
        gold=gold,
        tiles={code: place for code, place in TILES.items() if code in countries},
        has_map=bool(countries.keys() & TILES.keys() - {MSA}),
        countries=countries,
        words_for=words_for,
        words_against=words_against,
        neutral=NEUTRAL_EFFECT,
        evidence_limit=MAX_EVIDENCE_LENGTH,
        reference=reference,
        fault=fault,
        tally=tally(explanation.neighbours),
        context_hidden=not context.site.shows_context,
    )


def reason_in(t: Translator, reason: str) -> str:
    """The gate's reason, as a sentence in the page's language."""
    return t(_REASONS[reason], limit=MAX_TEXT_LENGTH)
