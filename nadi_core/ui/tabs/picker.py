"""What every tab shows of an upload: its first rows, how it was read, and why it was refused."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from markupsafe import Markup

from nadi_core.data.columns import NO_COLUMN
from nadi_core.data.messages import FileError
from nadi_core.data.reading import preview
from nadi_core.errors import NadiError
from nadi_core.reports.markup import render
from nadi_core.support.limits import UPLOAD
from nadi_core.ui.server.visitors import Upload
from nadi_core.ui.tab import PageRequest


def file_picker(
    request: PageRequest,
    upload: Upload,
    roles: Sequence[str] = ("text", "label", "id"),
    refusal: NadiError | None = None,
    taken: Mapping[str, str | None] | None = None,
) -> Markup:
    """Render an upload's card, with a list of its columns for each of `roles`, and of its sheets.

    `refusal` is why the tab could not use the file. `taken` has the column that the tab read for
    a role, where that is not the reader's choice, or the role is its own, such as "prediction".
    """
    reading = upload.path, upload.columns, UPLOAD
    shown, unreadable = request.try_result("job_preview", preview, *reading, of=upload)
    refusal = refusal or unreadable
    unclear = refusal.option if isinstance(refusal, FileError) else None
    lists: dict[str, tuple[Sequence[str], str | None]] = {}
    if shown and len(shown.sheets) > 1:
        lists["sheet"] = shown.sheets, shown.sheet
    if shown and (columns := shown.names + shown.paths):
        chosen: dict[Any, str | None] = {**shown.taken, **(taken or {}), **upload.choices}
        wanted = [*roles, *filter(None, {unclear} - {"sheet", "date_order"})]
        lists |= {role: (columns, chosen.get(role)) for role in wanted}
    reason = request.t.error(refusal) if refusal else ""
    return render(
        "picker.html",
        request.t,
        upload=upload,
        slot=next((slot for slot, held in request.visitor.uploads.items() if held is upload), ""),
        first=shown,
        lists=lists,
        no_column=NO_COLUMN,
        reason=reason.replace(f"{upload.path.parent}{os.sep}", ""),
        unclear=unclear,
    )
