"""The Classify tab: type a tweet, and see the answer and its grounds."""

import gradio as gr
from markupsafe import Markup

from nadi_core.analysis.explanation import explain_together
from nadi_core.text import MAX_TEXT_LENGTH
from nadi_core.ui.components import panel
from nadi_core.ui.context import Context
from nadi_core.ui.examples import EXAMPLES, FROM_ONE_SOURCE
from nadi_core.ui.explanation import explanation_panel, render_explanation
from nadi_core.ui.i18n import Translator
from nadi_core.ui.markup import notice, render

MAX_POOLED_TWEETS = 200


def tweet_box(t: Translator) -> gr.Textbox:
    """The box, not yet placed: other tabs read it too."""
    return gr.Textbox(
        next(iter(EXAMPLES.values())),
        label=t("tweet"),
        placeholder="اكتب تغريدة بالعربية…",
        show_label=False,
        lines=2,
        max_lines=8,
        rtl=True,
        html_attributes=gr.InputHTMLAttributes(lang="ar", spellcheck=False, autocomplete="off"),
        elem_id="tweet",
        render=False,
    )


def build(context: Context) -> None:
    t = context.translator("classify")
    has_pair = all(code in context.model.labels for code in ("KW", "BH"))
    panel(render("classify/introduction.html", t, has_pair=has_pair))
    with gr.Column(elem_id="composer"):
        context.tweet.render()
        with gr.Row(elem_id="composer-tools"):
            offered = {"examples": EXAMPLES.values(), "several": "\n".join(FROM_ONE_SOURCE)}
            examples = panel(render("classify/examples.html", t, **offered))
            together = gr.Checkbox(label=t("together"), container=False, elem_id="together")
    result = panel(elem_id="explanation")

    def show(text: str | None, pooling: bool) -> Markup:
        lines = [line for line in (text or "").splitlines() if line.strip()]
        if not lines:
            return notice(t, t("type_several" if pooling else "type_one"), "empty")
        if not pooling:
            return explanation_panel(context, text or "")
        if len(lines) > MAX_POOLED_TWEETS or sum(map(len, lines)) > MAX_TEXT_LENGTH:
            limits = {"tweets": MAX_POOLED_TWEETS, "length": MAX_TEXT_LENGTH}
            return notice(t, t("too_many", **limits), "warning")
        return render_explanation(context, explain_together(context.model, lines))

    def choose(event: gr.EventData) -> tuple[str, bool]:
        return str(event.text), event.action == "several"

    changes = [context.opened, context.tweet.change, together.change]
    context.on(changes, show, [context.tweet, together], result, lane="typing")
    gr.on(changes[:2], None, context.tweet, js="(text) => { nadi.typed = text; }")
    context.on(examples.click, choose, outputs=[context.tweet, together], lane="typing")
