"""The Classify tab: type a tweet, and see the answer and its grounds."""

from dataclasses import dataclass

from markupsafe import Markup

from nadi_core.model.model import Model
from nadi_core.reports.i18n import Translator
from nadi_core.reports.markup import notice, render
from nadi_core.text.normalising import MAX_TEXT_LENGTH
from nadi_core.ui.tab import Drawing, PageRequest, Tab
from nadi_core.ui.tabs.answer_panels import explanation_panel, pooled_panel

MAX_POOLED_TWEETS = 200
_MIN_CHARACTERS, _LONGEST_WORD = 3, 40

# The examples are model-written, and are not in the sample corpus. Their meanings are in
# strings/classify.toml. Each of these has its dialect, and the box starts with the first.
EXAMPLES = {
    "KW": "شلونكم؟ الجو وايد حلو اليوم بس ماكو أحد يبي يطلع",
    "EG": "إنت عامل إيه النهارده؟ أنا مش قادر أصحى بدري خالص",
    "MA": "واش كاين شي حد عارف فين نلقى شي قهوة مزيانة دابا",
    "LB": "شو هالعجقة هيدي، صرلي ساعة ناطر وما وصلت عالشغل",
    "IQ": "شكو ماكو؟ هواية مشتاقلكم بس هسه كلش مشغول",
    "MSA": "أعلنت الوزارة أن الدراسة ستُستأنف في مطلع الأسبوع المقبل",
}
VAGUE_EXAMPLE = "بكرة نشوف مين يفوز"
MIXED_EXAMPLE = (
    "أعلنت الشركة أن أسعار التذاكر سوف ترتفع ابتداءً من الشهر المقبل. "
    "يعني إحنا هنروح الشغل إزاي دلوقتي؟ ده أنا مش لاقي حق المواصلات أصلاً"
)
ARABIZI_EXAMPLE = "ezayak 3amel eh"
WORD_EXAMPLE = "بزاف"
# Jordanian tweets that say more together than any does alone.
FROM_ONE_SOURCE = (
    "والله الدوام اليوم كان طويل كثير",
    "بدي أروح عالسوق هسا، حدا بده إشي؟",
    "ليش الأزمة هيك من الصبح",
    "يا زلمة الجو برد ومش قادر أطلع من الدار",
)


@dataclass(frozen=True)
class Example:
    """A button under the box. `code` is the label whose colour it bears, if it has one."""

    title: str
    text: str
    meaning: str
    code: str | None = None


def view(request: PageRequest) -> Drawing:
    t, model = request.t, request.site.model
    # A link to a word's map names the word. Nothing else that is typed is ever in the address.
    linked_word = request.address.get("map_of", "")[:_LONGEST_WORD]
    first_text = linked_word or EXAMPLES["KW"]
    text = request.typed.get("tweet", first_text)
    examples = _examples(t, model)
    html = render(
        "classify.html",
        t,
        has_pair=all(code in model.labels for code in ("KW", "BH")),
        first_text=first_text,
        examples=examples,
        chosen=next((example for example in examples if example.text == text), None),
        answer=_answer(request, text),
    )
    if text != linked_word:
        return Drawing(html, address={"map_of": ""})
    return Drawing(html, title=linked_word)


def _examples(t: Translator, model: Model) -> list[Example]:
    """Return the examples that this model can do something with."""
    others = {
        "vague": VAGUE_EXAMPLE,
        "mixed": MIXED_EXAMPLE,
        "arabizi": ARABIZI_EXAMPLE if model.arabizi else "",
        "word": WORD_EXAMPLE if model.words(WORD_EXAMPLE) else "",
        "several": "\n".join(FROM_ONE_SOURCE),
    }
    return [
        Example(t.label(code), text, t(f"meaning_{code}"), code) for code, text in EXAMPLES.items()
    ] + [
        Example(t(f"example_{name}"), text, t(f"meaning_{name}"))
        for name, text in others.items()
        if text
    ]


def _answer(request: PageRequest, text: str) -> Markup:
    t, pooling = request.t, request.typed.get("pool")
    lines = [line for line in text.splitlines() if line.strip()]
    if not lines:
        return notice(t("type_several" if pooling else "type_one"), "empty")
    if pooling and len(lines) > 1:
        if len(lines) <= MAX_POOLED_TWEETS and len(text) <= MAX_TEXT_LENGTH:
            return pooled_panel(request, lines)
        return notice(t("too_many", tweets=MAX_POOLED_TWEETS, length=MAX_TEXT_LENGTH), "warning")
    if len(text) > MAX_TEXT_LENGTH:
        return notice(t("too_long", limit=MAX_TEXT_LENGTH), "warning")
    # Some models give any letter a country, which would flash up at the first keystroke.
    if len(text.strip()) < _MIN_CHARACTERS:
        return notice(t("keep_typing"), "empty")
    return explanation_panel(request, text)


TAB = Tab("classify", view, script="classify", threads=32)
