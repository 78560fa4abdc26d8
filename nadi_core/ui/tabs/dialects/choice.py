"""What the tab's address asks for: a set, and how to group it."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import get_args

from nadi_core.data.dates import DateOrder
from nadi_core.data.messages import FileError
from nadi_core.errors import InputError
from nadi_core.shares.groups import PERIODS, Grouping
from nadi_core.support.limits import MAX_VISITOR_ROWS
from nadi_core.ui.server.visitors import UPLOADED
from nadi_core.ui.tab import PageRequest
from nadi_core.ui.tabs.dialects.jobs import (
    Findings,
    ScoredSet,
    examine,
    score_corpus,
    score_upload,
)

SLOT = "dialects"
DATE_ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)


def address_key(name: str) -> str:
    """Return what stands for a column or a group in an address, as its name is the user's own."""
    return hashlib.sha256(name.encode()).hexdigest()[:8]


class Choice:
    """Reads `source`, `without`, `by`, `period`, `order` and `binary` from an address.

    An action passes the `source` that its page showed. The address may name none, and the
    workspace's first corpus may have changed since.
    """

    def __init__(self, request: PageRequest, source: str = "") -> None:
        self._request, workspace = request, request.site.workspace
        entries = workspace.entries("evaluation") + workspace.entries()
        self.sources = {entry.name: entry.name for entry in entries}
        if uploaded := request.visitor.uploads.get(SLOT):
            self.sources[UPLOADED] = uploaded.name
        self.source = source or request.address.get("source") or entries[0].name
        self.upload = uploaded if self.source == UPLOADED else None
        self.binary = "binary" in request.address

    @property
    def file_stem(self) -> str:
        """The start of the name of a file that is downloaded for this set."""
        return Path(self.sources[self.source].removesuffix(".gz")).stem[:60]

    def scored(self) -> ScoredSet:
        """Return the set with its scores. Like `findings`, this waits for a job."""
        request, site = self._request, self._request.site
        if self.source not in self.sources:
            raise InputError(request.t("upload_gone" if self.source == UPLOADED else "set_gone"))
        if upload := self.upload:
            most = None if site.audience.owner else MAX_VISITOR_ROWS
            arguments = site.workspace, site.model, upload, most
            return request.result("job_scores", score_upload, *arguments, of=upload)
        corpus = site.workspace.corpus(self.source)
        return request.result(
            "job_scores", score_corpus, site.workspace, site.model, corpus, of=None
        )

    def without(self, scored: ScoredSet) -> tuple[str, ...]:
        """Return the gold labels whose rows are taken out, to test that they are missed."""
        asked = self._request.address.get("without", "").split(",")
        return tuple(code for code in scored.corpus.labels if code in asked)

    def grouping(self, scored: ScoredSet) -> Grouping | None:
        address = self._request.address
        if (column := self.named("by", scored.other_columns)) is None:
            return None
        period = next((each for each in PERIODS if each == address.get("period")), None)
        order = next((each for each in DATE_ORDERS if each == address.get("order")), None)
        return Grouping(column, period, order)

    def named(self, key: str, names: Iterable[str]) -> str | None:
        """Return the one of `names` whose `address_key` the address has under `key`."""
        asked = self._request.address.get(key)
        return next((name for name in names if address_key(name) == asked), None)

    def findings(self, scored: ScoredSet) -> tuple[Findings, FileError | None]:
        """Return the findings. If the column makes no groups, return the whole set's, and why."""
        grouping = self.grouping(scored)
        try:
            return self._examine(scored, grouping), None
        except FileError as fault:
            if grouping is None:
                raise
            return self._examine(scored, None), fault

    def _examine(self, scored: ScoredSet, grouping: Grouping | None) -> Findings:
        request, upload = self._request, self.upload
        asked = upload, self.without(scored), grouping, self.binary
        return request.result(
            "job_analysis", examine, request.site.model, scored, *asked, of=upload
        )
