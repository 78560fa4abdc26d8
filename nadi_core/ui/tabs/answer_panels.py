"""The panels that explain one answer, for a typed tweet or one that was clicked in another tab."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from markupsafe import Markup

from nadi_core.analysis.evidence import MAX_EVIDENCE_LENGTH, NEUTRAL_EFFECT, strongest
from nadi_core.analysis.explanation import Explanation, explain_together
from nadi_core.ensemble.variety import SURE_ENOUGH
from nadi_core.labels import describe
from nadi_core.model.spans import Span
from nadi_core.reports.i18n import Translator
from nadi_core.reports.markup import render
from nadi_core.reports.palette import ANYWHERE
from nadi_core.reports.tile_map import tiles
from nadi_core.retrieval.neighbours import NeighbourSearch, tally
from nadi_core.ui.tab import PageRequest, Site, attempt
from nadi_core.ui.tabs import answer_sentences as sentences
from nadi_core.ui.tabs.answer_words import Token, attestations, chosen_token, set_phrases, tokens

_WORDS_FOR, _WORDS_AGAINST = 6, 3


def neighbour_search(request: PageRequest) -> NeighbourSearch:
    """Return the index of the reference tweets. Raises `PendingError` until it is built."""
    # The index is the same whichever labels the answers are restricted to.
    workspace, model = request.site.workspace, request.site.with_all_labels
    return request.result("job_index", workspace.search, model, request.reference, of=None)


def explanation_panel(request: PageRequest, text: str, gold: str | None = None) -> Markup:
    """Render the model's answer for `text` and its grounds, beside its `gold` label if any."""
    t = _translator(request)
    # The answer does not depend on the reference tweets, so it is shown before they are indexed.
    search, refusal = attempt(neighbour_search, request)
    explanation = request.site.explainer.submit(text, search).result()
    shown = tokens(text, explanation)
    alone = len(shown) == 1 and shown[0].entry is not None
    clicked = shown[0].word if alone else request.typed.get("word", "")
    chosen = chosen_token(shown, clicked, explanation.weighed_for)
    words_for, words_against = strongest(list(explanation.words), _WORDS_FOR)
    return _panels(
        request,
        explanation,
        [text],
        gold=gold,
        phrases=sentences.quoted_list(t, set_phrases(text, explanation)),
        tokens=shown,
        cut_short=len(shown) < len(text.split()),
        chosen=chosen,
        word_alone=alone,
        word_map=_word_map(request, chosen, alone) if chosen else "",
        words_for=words_for,
        words_against=words_against[:_WORDS_AGAINST],
        neutral=NEUTRAL_EFFECT,
        evidence_limit=MAX_EVIDENCE_LENGTH,
        search=search,
        refusal=refusal,
        tally=tally(explanation.neighbours),
    )


def pooled_panel(request: PageRequest, texts: Sequence[str]) -> Markup:
    """Render one answer for several tweets from one source, beside each one's own."""
    explanation = explain_together(request.site.model, texts)
    return _panels(request, explanation, texts, gold=None, phrases="", word_alone=False)


def _translator(request: PageRequest) -> Translator:
    return replace(request.t, file="classify")


def _panels(
    request: PageRequest, explanation: Explanation, texts: Sequence[str], **more: object
) -> Markup:
    t, model, answer = _translator(request), request.site.model, explanation.prediction
    restricted = model.labels != model.all_labels
    variety = sentences.variety_shown(model, answer)
    return render(
        "explanation/panels.html",
        t,
        explanation=explanation,
        answer=answer,
        variety=variety,
        names=describe(variety),
        sure_enough=SURE_ENOUGH,
        model=model,
        sentences=sentences,
        mentioned=sentences.quoted_list(t, (name for name, _ in explanation.mentions)),
        text=texts[0],
        span_shares=_span_shares(texts[0], answer.spans or []),
        restricted=restricted,
        outsider=_likelier_excluded_label(request.site, texts) if restricted else None,
        tiles=tiles(explanation.countries),
        context_hidden=not request.site.shows_context,
        **more,
    )


def _word_map(request: PageRequest, token: Token, alone: bool) -> Markup:
    """Render where a word is used, with reference tweets that hold it."""
    t = _translator(request)
    found, refusal = attempt(attestations, request, token.word)
    return render(
        "explanation/word_map.html",
        t,
        token=token,
        alone=alone,
        sentence=sentences.about_usage(t, token.word, token.usage),
        tiles=tiles(token.usage),
        ink=ANYWHERE,
        found=found,
        refusal=refusal,
    )


def _span_shares(text: str, spans: Sequence[Span]) -> dict[str, float]:
    """Return each dialect's share of the words, largest first; nothing if there is only one."""
    words = Counter(span.dialect for span in spans for _ in text[span.start : span.end].split())
    return {code: count / words.total() for code, count in words.most_common() if len(words) > 1}


def _likelier_excluded_label(site: Site, texts: Sequence[str]) -> str | None:
    """Return the label that the texts would get, if they likely lie outside the allowed labels."""
    scores = site.with_all_labels.scores(texts)
    beliefs = scores.probabilities.sum(axis=0)
    outside = beliefs * (site.model.labels.columns(scores.labels) < 0)
    return scores.labels.codes[outside.argmax()] if 2 * outside.sum() > beliefs.sum() else None
