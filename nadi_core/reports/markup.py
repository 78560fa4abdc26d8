"""HTML from the templates in `templates/`. Every value is escaped, so a tweet stays text."""

import re

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from nadi_core.analysis.metrics import format_score
from nadi_core.data.columns import has_arabic
from nadi_core.reports.i18n import Translator
from nadi_core.reports.palette import colour, ink_on
from nadi_core.resources import WEB
from nadi_core.support.limits import UPLOAD

STATIC = WEB / "static"


def percent(share: float, digits: int = 0) -> str:
    """Format a share as a percentage. Only exactly 0 and 1 are shown as 0% and 100%."""
    step = 10.0**-digits
    if 0 < share * 100 <= step / 2:
        return f"<{step:.{digits}f}%"
    if 100 - step / 2 <= share * 100 < 100:
        return f">{100 - step:.{digits}f}%"
    return f"{share:.{digits}%}"


def probability(share: float, digits: int = 0) -> str:
    """Format a model's probability as `percent` does, but never as a certain 100%."""
    return percent(min(float(share), 1 - 1e-9), digits)


def direction(text: str) -> str:
    """Return a tweet's `dir`. With "auto", one that starts with an @handle would be reversed."""
    return "rtl" if has_arabic(text) else "ltr"


def handles_upright(text: str) -> Markup:
    """Escape a text, and keep the @ of each handle on its left among right-to-left words."""
    return Markup(re.sub(r"(?<!\w)@\w+", r"<bdi>\g<0></bdi>", str(escape(text)), flags=re.ASCII))


_TEMPLATES = Environment(
    loader=FileSystemLoader(WEB / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals.update(format_score=format_score, upload_limit=UPLOAD)
_TEMPLATES.filters.update(
    colour=colour,
    ink_on=ink_on,
    percent=percent,
    probability=probability,
    thousands="{:,}".format,
    direction=direction,
    handles_upright=handles_upright,
)


def render(template: str, t: Translator, /, **values: object) -> Markup:
    """Fill a template. The result can be a value of another template without being escaped."""
    return Markup(_TEMPLATES.get_template(template).render(t=t, **values))


def compile_templates() -> None:
    """Compile every template now, so that no view's first click has to wait for that."""
    for name in _TEMPLATES.list_templates():
        _TEMPLATES.get_template(name)


def notice(text: str, kind: str = "info") -> Markup:
    """Return one sentence in a box. `kind` is info, warning or empty."""
    box = Markup('<p class="notice notice-{}" role="status" dir="auto">{}</p>')
    return box.format(kind, text)
