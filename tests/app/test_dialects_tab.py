"""What the Dialects tab keeps of a long file."""

import pytest

from benchmarks.served import Page
from nadi_core.ui.access import Audience


@pytest.mark.parametrize(("visitors", "surveyed"), [(True, 250), (False, 400)])
def test_only_a_visitors_long_file_is_sampled(serve, tmp_path, monkeypatch, visitors, surveyed):
    monkeypatch.setattr("nadi_core.ui.dialects.MAX_VISITOR_ROWS", 250)
    file = tmp_path / "long.txt"
    file.write_text("إنت عامل إيه النهارده\n" * 400, "utf-8")
    page = Page(serve(Audience(visitors=visitors)))

    page.call(page.listener("upload", "dialects-file"), file=page.upload(file))
    chooser, report, *_ = page.settled(page.listener("click", "dialects-chooser"), value="_upload")

    assert f"Of the {surveyed} rows" in report
    assert ("a random 250 of the file" in chooser) == visitors
