"""The shape that tabs share, and Batch, with no server."""

import csv
import gzip
import io
import json
import re

import pytest

from nadi_core.errors import InputError
from nadi_core.reports.markup import notice
from nadi_core.ui.server.access import Audience
from nadi_core.ui.tab import ActionResult, Drawing, Site, Tab
from nadi_core.ui.tabs.classify import EXAMPLES
from tests.served import Page

pytestmark = pytest.mark.usefixtures("quick_jobs")

TWEET = "إنت عامل إيه النهارده يا باشا"


@pytest.fixture
def site(model, tmp_path_factory):
    return Site(model, Audience(visitors=True), tmp_path_factory.mktemp("uploads"))


@pytest.fixture
def page(site):
    return Page(site=site)


def classified(page, source, suffix=""):
    page.act("batch", "set_option", option="format", value=suffix)
    page.drop("batch", "batch", source)
    return page.show("batch")


def test_an_action_gets_its_fields_and_the_view_follows_where_it_leads(site, caplog):
    def move(request, to, why="no reason"):
        if not to:
            raise InputError("Nowhere to go.")
        return ActionResult(f"Moved for {why}: {1 / int(to)}", {"at": to})

    tab = Tab("toy", lambda request: Drawing(notice(str(request.address))), [move])

    def answer(**fields):
        return tab.answer(site, "move", {"secret": "s" * 16, "fields": fields})

    moved = answer(to=2, unknown="ignored")
    assert (moved["message"], moved["failed"]) == ("Moved for no reason: 0.5", False)
    assert "&#39;at&#39;: &#39;2&#39;" in moved["html"]
    assert (answer()["message"], answer()["failed"]) == ("Nowhere to go.", True)
    assert "Something went wrong" in answer(to=0)["message"]
    assert "ZeroDivisionError" in caplog.text
    assert "html" not in tab.answer(site, "show", {"secret": "short"})


def test_a_file_comes_back_classified_and_is_deleted_with_the_page(page, site, model, tmp_path):
    texts = [TWEET, "hello", "واش كاين شي جديد دابا"]
    source = tmp_path / "تغريدات.csv"
    source.write_text("\n".join(["body,note", *(f"{text},1" for text in texts)]), "utf-8")
    (link,) = re.findall('href="([^"]+)', classified(page, source))
    rows = list(csv.DictReader(io.StringIO(page.fetch(link).decode("utf-8-sig"))))
    assert [row["body"] for row in rows] == texts
    assert [row["nadi_dialect"] for row in rows] == [a.dialect for a in model.predict(texts)]
    assert source.name not in Page(site=site).show("batch")

    assert len(list(site.visitors.root.rglob("تغريدات*"))) == 2
    page.close()
    assert not list(site.visitors.root.rglob("تغريدات*"))
    assert page.call("batch", "show")["lost"]
    assert not page.call("batch", "show")["lost"]


@pytest.mark.parametrize(
    ("name", "chosen", "expected"),
    [
        ("2024.01.15 export.TSV", "", "2024.01.15 export-nadi.tsv"),
        ("2024.01.15", "", "2024.01.15-nadi.csv"),
        ("v1.2.tsv.gz", "", "v1.2-nadi.tsv"),
        ("lines.txt", ".parquet", "lines-nadi.parquet"),
        ("lines.txt", "/../x", "lines-nadi.csv"),
    ],
)
def test_the_result_has_the_files_name_and_format(page, tmp_path, name, chosen, expected):
    content = f"text\n{TWEET}\n".encode()
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    assert f'download="{expected}"' in classified(page, tmp_path / name, chosen)


def test_a_bad_file_is_explained_without_the_servers_paths(page, site, tmp_path):
    (tmp_path / "broken.xlsx").write_bytes(b"PK\x03\x04 not a workbook")
    html = classified(page, tmp_path / "broken.xlsx")
    assert re.search(r"broken\.xlsx is [^<]*damaged", html)
    assert site.visitors.root.name not in html


@pytest.mark.parametrize("choice", ["quoted.words", "words"])
def test_a_refusal_names_no_flag_and_a_choice_mends_it(page, tmp_path, choice):
    records = [{"asked": TWEET, "replied": "شكو ماكو هواية", "quoted": {"words": EXAMPLES["MA"]}}]
    (tmp_path / "threads.json").write_text(json.dumps(records * 2), "utf-8")
    html = classified(page, tmp_path / "threads.json")
    assert 'data-role="text" aria-invalid="true"' in html
    assert '<option value="quoted.words"' in html
    assert "--text-column" not in html

    page.act("batch", "choose_for_file", slot="batch", role="text", value=choice)
    html = page.show("batch")
    assert "Morocco" in html
    assert "threads-nadi.jsonl" in html


def test_a_busy_server_says_so_and_takes_the_file_when_it_can(page, tmp_path, monkeypatch):
    (tmp_path / "mine.txt").write_text(TWEET, "utf-8")
    with monkeypatch.context() as patch:
        patch.setattr("nadi_core.ui.server.jobs.MAX_UNFINISHED", 0)
        reply = page.drop("batch", "batch", tmp_path / "mine.txt")
    assert "The server is busy" in reply["html"]
    assert reply["waiting"]
    assert "batch-summary" in page.show("batch")
