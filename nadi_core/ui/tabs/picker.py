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
from nadi_core.ui.tab import Visit


def file_picker(
    visit: Visit,
    upload: Upload,
    roles: Sequence[str] = ("text", "label", "id"),
    refusal: NadiError | None = None,
    taken: Mapping[str, str | None] | None = None,
) -> Markup:
    """A card with a list of columns for each of `roles`, and of the sheets if there are several.

    `refusal` is why the tab could not use the file. `taken` has the column that the tab read for
    a role of its own, such as "prediction".
    """
    reading = upload.path, upload.columns, UPLOAD
    first, unreadable = visit.tried("job_preview", preview, *reading, of=upload)
    refusal = refusal or unreadable
    unclear = refusal.option if isinstance(refusal, FileError) else None
    lists: dict[str, tuple[Sequence[str], str | None]] = {}
    if first and len(first.sheets) > 1:
        lists["sheet"] = first.sheets, first.sheet
    if first and (columns := first.names + first.paths):
        chosen: dict[Any, str | None] = {**first.taken, **(taken or {}), **upload.choices}
        wanted = [*roles, *filter(None, {unclear} - {"sheet"})]
        lists |= {role: (columns, chosen.get(role)) for role in wanted}
    reason = visit.t.error(refusal) if refusal else ""
    return render(
        "picker.html",
        visit.t,
        upload=upload,
        slot=next((slot for slot, held in visit.visitor.uploads.items() if held is upload), ""),
        first=first,
        lists=lists,
        no_column=NO_COLUMN,
        reason=reason.replace(f"{upload.path.parent}{os.sep}", ""),
        unclear=unclear,
    )
