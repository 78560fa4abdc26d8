"""The report of `nadi evaluate`, and what every report needs to be one offline HTML file."""

import re
from base64 import b64encode
from pathlib import Path
from typing import Any

from markupsafe import Markup

from nadi_core.analysis.confusions import by_region, confused_pairs
from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.evaluation.groups import groups_to_show
from nadi_core.analysis.file_evaluation import FileEvaluation
from nadi_core.analysis.leaks import LEAKS, without_seen
from nadi_core.analysis.selection import Selection
from nadi_core.analysis.tags import tag_figures, tag_rows
from nadi_core.analysis.trust import coverage_curve, reliability
from nadi_core.reports.figures import PAIR_COLOURS, as_json
from nadi_core.reports.figures.charts import coverage_figure, reliability_figure
from nadi_core.reports.figures.matrix import confusion_figure
from nadi_core.reports.i18n import Translator
from nadi_core.reports.markup import STATIC, render
from nadi_core.support.atomic import atomic_path

TOP_ERRORS = 50

# What Gradio's own style sheet does in the app.
_RESET = """
* { box-sizing: border-box; margin: 0; }
body { background: var(--paper); color: var(--ink); font: 14px/1.5 var(--font); }
"""


def write_evaluation_report(outcome: FileEvaluation, path: Path) -> None:
    """Write the report of `nadi evaluate`. It is made of the macros that the Errors tab uses."""
    t, evaluation = Translator("en", "workbench"), outcome.evaluation
    html = render(
        "workbench/report.html",
        t,
        summary=outcome.summary,
        outcome=outcome,
        inks={},
        pair_colours=PAIR_COLOURS,
        leaks={name: n for name, n in outcome.summary.get("leaks", {}).items() if name in LEAKS},
        groups=groups_to_show(outcome.groups),
        evaluation=evaluation,
        correction=outcome.correction,
        style=inline_style("workbench", "workbench_tweets"),
        **({"figures": {}} if evaluation is None else _analysis(t, evaluation)),
    )
    write_page(html, path)


def write_page(html: str, path: Path) -> None:
    """Write a report, whole or not at all."""
    with atomic_path(path) as draft:
        draft.write_text(html.lstrip(), "utf-8")


def _analysis(t: Translator, evaluation: Evaluation) -> dict[str, Any]:
    from plotly.offline import get_plotlyjs

    scores, gold = evaluation.scores, evaluation.gold
    figures = {"matrix": confusion_figure(t, evaluation.confusion)}
    if evaluation.has_probabilities:
        figures["reliability"] = reliability_figure(t, reliability(scores, gold))
        figures["coverage"] = coverage_figure(t, coverage_curve(scores, gold), None)
    return {
        "figures": as_json(figures),
        "script": Markup(f"{get_plotlyjs()}\n;{(STATIC / 'js/figure.js').read_text('utf-8')}"),
        "regions": by_region(evaluation.confusion),
        "unseen": without_seen(evaluation),
        "tags": {each.tag: each for each in tag_figures(evaluation, tag_rows(evaluation))},
        "pairs": confused_pairs(evaluation.confusion),
        "top_errors": Selection(outcome="errors").rows(evaluation)[:TOP_ERRORS].tolist(),
    }


def inline_style(*own: str) -> Markup:
    """Return the shared style sheets and a report's `own`, with their fonts inside them."""

    def embedded(font: re.Match[str]) -> str:
        encoded = b64encode((STATIC / "fonts" / font[1]).read_bytes()).decode()
        return f"data:font/woff2;base64,{encoded}"

    names = "fonts", "tokens", "parts", *own
    sheets = "".join((STATIC / "css" / f"{name}.css").read_text("utf-8") for name in names)
    return Markup(_RESET + re.sub(r"nadi-fonts/([\w.-]+)", embedded, sheets))
