"""The Classify tab: type a tweet, and see the answer and its grounds."""

from markupsafe import Markup

from nadi_core.reports.markup import notice, render
from nadi_core.text.normalising import MAX_TEXT_LENGTH
from nadi_core.ui.tab import Drawing, Tab, Visit
from nadi_core.ui.tabs.answer_panels import explanation_panel, pooled_panel

MAX_POOLED_TWEETS = 200
_FEWEST_CHARACTERS = 3

# Model-written, and not in the sample. Each has its dialect, and the box starts with the first.
EXAMPLES = {
    "KW": "شلونكم؟ الجو اليوم وايد حلو، ودي أروح البحر باجر",
    "EG": "إنت عامل إيه النهارده؟ أنا مش قادر أصحى بدري خالص",
    "MA": "واش كاين شي حد عارف فين نلقى شي قهوة مزيانة دابا",
    "LB": "شو هالعجقة هيدي، صرلي ساعة ناطر وما وصلت عالشغل",
    "IQ": "شكو ماكو؟ هواية مشتاقلكم بس هسه كلش مشغول",
    "MSA": "أعلنت الوزارة أن الدراسة ستُستأنف في مطلع الأسبوع المقبل",
}
ARABIZI_EXAMPLE = "ezayak 3amel eh"
# Jordanian tweets that say more together than any does alone.
FROM_ONE_SOURCE = (
    "والله الدوام اليوم كان طويل كثير",
    "بدي أروح عالسوق هسا، حدا بده إشي؟",
    "ليش الأزمة هيك من الصبح",
    "يا زلمة الجو برد ومش قادر أطلع من الدار",
)


def view(visit: Visit) -> Drawing:
    html = render(
        "classify.html",
        visit.t,
        has_pair=all(code in visit.site.model.labels for code in ("KW", "BH")),
        examples=[*EXAMPLES.values(), *[ARABIZI_EXAMPLE] * bool(visit.site.model.arabizi)],
        several="\n".join(FROM_ONE_SOURCE),
        answer=_answer(visit),
    )
    return Drawing(html)


def _answer(visit: Visit) -> Markup:
    t, text, pooling = visit.t, visit.typed.get("tweet", EXAMPLES["KW"]), visit.typed.get("pool")
    lines = [line for line in text.splitlines() if line.strip()]
    if not lines:
        return notice(t("type_several" if pooling else "type_one"), "empty")
    # Some models give any letter a country, which would flash up at the first keystroke.
    if len(text.strip()) < _FEWEST_CHARACTERS:
        return notice(t("keep_typing"), "empty")
    if not pooling:
        return explanation_panel(visit, text)
    if len(lines) > MAX_POOLED_TWEETS or len(text) > MAX_TEXT_LENGTH:
        return notice(t("too_many", tweets=MAX_POOLED_TWEETS, length=MAX_TEXT_LENGTH), "warning")
    return pooled_panel(visit, lines)


TAB = Tab("classify", view, script="classify", threads=32)
