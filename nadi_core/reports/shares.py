"""A survey of dialect shares as sentences, as tables and as an HTML report."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from nadi_core.ensemble.adaptation import MARGIN, ShareEstimate
from nadi_core.ensemble.intervals import Share
from nadi_core.labels import region_of
from nadi_core.reports.i18n import Translator
from nadi_core.reports.tables import save_table
from nadi_core.shares.differences import Difference
from nadi_core.shares.groups import MIN_GROUP_ROWS, TRACE, Groups
from nadi_core.shares.survey import MIN_GROUP_LABELS, Survey
from nadi_core.support.version import installed_version

ENGLISH = Translator("en", "dialects")
# The page, the report and the terminal show this many differences. The JSON has them all.
DIFFERENCES_SHOWN = 12

_SHARES_IN_FINDING = 3
# A region is called "mostly" a country that has this part of it.
_MOSTLY = 0.75
_COLUMNS = "group rows level name share low high status checked rough set"


@dataclass(frozen=True)
class Wording:
    """What is said about a survey, in the language of `t`, for a reader who is no statistician."""

    survey: Survey
    t: Translator = ENGLISH

    @property
    def finding(self) -> str:
        """One sentence that states the largest shares."""
        t, estimate = self.t, self.survey.estimate
        if not estimate.judged:
            return t("too_small", least=estimate.fewest_rows, rows=estimate.answered)
        regions = [(name, each) for name, each, is_country in estimate.outline() if not is_country]
        first, *others = (
            t(
                "share_of",
                name=self._region(name),
                share=f"{each.share:.0%}",
                **_format_interval(each),
            )
            for place, (name, each) in enumerate(regions[:_SHARES_IN_FINDING])
            if place == 0 or each.share >= TRACE
        )
        rest = t("followed_by", rest=t("and").join(others)) if others else ""
        key = "finding_rough" if estimate.rough else "finding"
        return t(key, name=self.survey.name, first=first, rest=rest)

    @property
    def basis(self) -> str:
        """What the figures rest on, and so how far they can be trusted."""
        t, estimate = self.t, self.survey.estimate
        if estimate.checked:
            more = self.survey.labels_to_halve
            advice = f" {t('halve', more=f'{more:,}')}" if more else ""
            return t("basis_checked", labels=f"{estimate.checked:,}") + advice
        return (
            t("basis_rough", margin=f"{100 * MARGIN:g}") if estimate.rough else t("basis_familiar")
        )

    @property
    def interval(self) -> str:
        """What to call the intervals. Those of a rough estimate cannot promise 95%."""
        return self.t("rough_interval" if self.survey.estimate.rough else "interval")

    @property
    def rows(self) -> str:
        """Which rows the shares are of."""
        estimate = self.survey.estimate
        key = "of_answered_rows" if estimate.undetermined else "of_all_rows"
        return self.t(key, answered=f"{estimate.answered:,}", rows=f"{estimate.rows:,}")

    @property
    def missing(self) -> str:
        """What it means that a dialect is called missing."""
        return self.t(f"missing_{self._kind}")

    @property
    def group_basis(self) -> str:
        """Which groups the labels have not corrected, or "" if there is nothing to say."""
        estimates = self.survey.groups.estimates.values() if self.survey.groups else ()
        left = sum(each.judged and not each.checked for each in estimates)
        if not (self.survey.estimate.checked and left):
            return ""
        return self.t("groups_uncorrected", count=left, least=MIN_GROUP_LABELS)

    @property
    def difference(self) -> str:
        """One sentence on whether the groups really differ."""
        if not self.survey.differences:
            return self.t("nothing_to_compare")
        clearest = self.survey.differences[0]
        # The sentence always goes from the group with less to the group with more.
        if clearest.difference < 0:
            clearest = clearest.reversed()
        estimates = self.survey.groups.estimates if self.survey.groups else {}
        rough = estimates[clearest.first].rough or estimates[clearest.second].rough
        differ = "groups_differ_rough" if rough else "groups_differ"
        return self.t(
            differ if clearest.differs else "groups_may_not_differ",
            name=self.name(clearest.name),
            first=_printable(clearest.first),
            second=_printable(clearest.second),
            **_format_difference(clearest, "z.0f"),
        )

    @property
    def method(self) -> str:
        """A statement of the method, to paste into a paper."""
        estimate = self.survey.estimate
        sentence = self.t(
            f"method_{self._kind}",
            rows=f"{estimate.answered:,}",
            labels=f"{estimate.checked:,}",
            version=installed_version(),
            model=self.survey.model_name,
            margin=f"{100 * MARGIN:g}",
        )
        return f"{sentence} {self.t('method_differences')}" if self.survey.differences else sentence

    def name(self, code: str) -> str:
        """Return the name of a region, a country, or the rows that a person could not place.

        A region of which the model has only one country goes by that country's name.
        """
        inside = [label for label in self.survey.estimate.by_label if region_of(label) == code]
        code = inside[0] if len(inside) == 1 else code
        return self.t(f"label_{code}") if self.t.has(f"label_{code}") else self.t.label(code)

    def shares_table(self) -> pd.DataFrame:
        """Return a row for each region, and for each country that can be named, to be read."""
        t, estimate = self.t, self.survey.estimate
        rows = [
            (
                f"{self.name(region_of(name))}: " * is_country + self.name(name),
                f"{each.share:.1%}",
                t("from_to", low=f"{each.low:.1%}", high=f"{each.high:.1%}"),
                t(each.status),
            )
            for name, each, is_country in estimate.outline()
        ]
        return pd.DataFrame(rows, columns=[t("dialect"), t("share"), self.interval, t("status")])

    def groups_table(self, groups: Groups, names: list[str]) -> pd.DataFrame:
        """Return a row for each group, with a column for each region or country in `names`."""
        t, labelled = self.t, bool(self.survey.estimate.checked)

        def cell(estimate: ShareEstimate, name: str) -> str:
            if each := estimate.share_of(name):
                return "{share:.0%} ({low}-{high})".format(
                    share=each.share, **_format_interval(each)
                )
            return "" if estimate.judged else t("group_too_small")

        rows = [
            [
                _printable(group),
                f"{estimate.rows:,}",
                *[f"{estimate.checked:,}"] * labelled,
                *(cell(estimate, name) for name in names),
            ]
            for group, estimate in groups.estimates.items()
        ]
        heading = f"{groups.column}, {t(f'by_{groups.period}')}" if groups.period else groups.column
        counts = [t("rows"), *[t("labels")] * labelled]
        return pd.DataFrame(rows, columns=[heading, *counts, *map(self.name, names)])

    def differences_table(self) -> pd.DataFrame:
        """Return the clearest differences, each from the first group to the second."""
        t = self.t
        rows = [
            (
                self.name(each.name),
                _printable(each.first),
                _printable(each.second),
                points["points"],
                t("from_to", low=points["low"], high=points["high"]),
                t("differs" if each.differs else "may_not_differ"),
            )
            for each in self.survey.differences[:DIFFERENCES_SHOWN]
            for points in [_format_difference(each, "+z.1f")]
        ]
        headings = "dialect", "from_group", "to_group", "change"
        return pd.DataFrame(rows, columns=[*map(t, headings), self.interval, t("verdict")])

    @property
    def _kind(self) -> str:
        estimate = self.survey.estimate
        return "checked" if estimate.checked else "rough" if estimate.rough else "familiar"

    def _region(self, region: str) -> str:
        estimate = self.survey.estimate
        for code, each in estimate.countries_of(region).items():
            if each.share >= _MOSTLY * estimate.by_region[region].share:
                return self.t("mostly", region=self.name(region), country=self.name(code))
        return self.name(region)


def data_table(survey: Survey) -> pd.DataFrame:
    """Return a row for each region and each label of each group, for a spreadsheet or a program.

    The whole set's `group` is empty, and so is the `share` of a country that cannot be named.
    """
    estimates = {"": survey.estimate} | (survey.groups.estimates if survey.groups else {})
    rows: list[dict[str, Any]] = []
    for group, estimate in estimates.items():
        about = {"group": group, "rows": estimate.rows, "set": survey.name}
        about |= {"checked": estimate.checked, "rough": estimate.rough}
        for level, shares in (("region", estimate.by_region), ("dialect", estimate.by_label)):
            for name, each in shares.items():
                share = each.share if estimate.share_of(name) else None
                rows.append(about | vars(each) | {"level": level, "name": name, "share": share})
        if not estimate.judged:
            rows.append(about | {"status": "too small"})
    return pd.DataFrame(rows, columns=_COLUMNS.split()).round(4)


def write_shares_table(survey: Survey, path: Path) -> None:
    """Write `data_table`, or for Markdown and LaTeX a table that is ready for a paper."""
    wording, groups = Wording(survey), survey.groups
    if path.suffix.lower() not in (".md", ".tex"):
        table = data_table(survey)
    elif groups:
        table = wording.groups_table(groups, groups.found())
    else:
        table = wording.shares_table()
    save_table(table, path)


def template_values(survey: Survey, t: Translator) -> dict[str, Any]:
    """Return what templates/dialects/shares.html reads, in the page and in the report."""
    return {"survey": survey, "say": Wording(survey, t), "least_rows": MIN_GROUP_ROWS}


def write_shares_report(survey: Survey, path: Path, t: Translator = ENGLISH) -> None:
    """Write one HTML file that needs no network, and has no script and no tweet in it."""
    # The HTML libraries are slow to import, and most runs of the command write no report.
    from nadi_core.reports.html import inline_style, write_page
    from nadi_core.reports.markup import render

    values = template_values(survey, t)
    write_page(render("dialects/report.html", t, style=inline_style("dialects"), **values), path)


def _format_interval(each: Share) -> dict[str, str]:
    return {"low": f"{100 * each.low:.0f}", "high": f"{100 * each.high:.0f}"}


def _format_difference(each: Difference, form: str) -> dict[str, str]:
    figures = {"points": each.difference, "low": each.low, "high": each.high}
    return {name: format(100 * value, form) for name, value in figures.items()}


def _printable(group: str) -> str:
    """Return a group's name, which is the user's own text, short and safe for a terminal."""
    return "".join(filter(str.isprintable, group))[:40]
