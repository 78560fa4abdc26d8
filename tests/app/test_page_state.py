"""What the shared layer gives every tab: its state after a reload, and safe uploads."""

import re
import time
from multiprocessing import active_children

import pytest
from markupsafe import Markup

from nadi_core.data.messages import FileError
from nadi_core.errors import InputError
from nadi_core.ui import blocks
from nadi_core.ui.server import visitors
from nadi_core.ui.server.access import Audience
from nadi_core.ui.tab import Drawing, Site, Tab
from tests.served import Page, jobs_in_threads

READS = []


def read(upload):
    READS.append(upload.name)
    if upload.name.startswith("bad"):
        raise InputError(f"{upload.path} is unreadable.")
    if upload.name.startswith("unclear") and not upload.choices:
        raise FileError("not_text", "text", file=upload.name)
    if upload.name.startswith("endless"):
        time.sleep(600)
    return f"[{upload.name}]"


def view(request):
    uploads = request.visitor.uploads.values()
    results = [
        request.try_result("job_read", read, upload, of=upload)[0] or "" for upload in uploads
    ]
    return Drawing(Markup(" ").join([*results, *request.typed.values()]))


def drop_extra(request):
    request.visitor.discard("extra")


@pytest.fixture
def site(model, tmp_path_factory, monkeypatch):
    monkeypatch.setitem(blocks.TABS, "toy", Tab("toy", view, [drop_extra]))
    return Site(model, Audience(visitors=True), tmp_path_factory.mktemp("uploads"))


@pytest.fixture
def page(site):
    READS.clear()
    with jobs_in_threads():
        yield Page(site=site)


@pytest.fixture
def file(tmp_path):
    def make(name):
        (tmp_path / name).touch()
        return tmp_path / name

    return make


def stored(site):
    return sorted(path.name for path in site.visitors.root.rglob("*.csv"))


def results(html):
    return sorted(re.findall(r"\[(\S+)\]", html))


@pytest.fixture
def replace_with(page, file):
    """Start with a good set and a file that depends on it. Dropping another discards the latter."""
    page.drop("toy", "set", file("good.csv"))
    page.drop("toy", "extra", file("extra.csv"))
    page.show("toy")

    def drop(name):
        sent = page.upload(file(name))
        replies = [page.act("toy", "receive_file", {"at": "old"}, slot="set", file=sent)]
        while replies[-1]["waiting"]:
            replies.append(page.call("toy", "show", {"at": "new"}))
        return replies[-1]

    return drop


def test_a_refused_file_replaces_nothing(page, site, replace_with):
    reply = replace_with("bad.csv")
    assert results(reply["html"]) == ["extra.csv", "good.csv"]
    assert "<bdi>bad.csv is unreadable." in reply["html"]
    assert reply["address"] == {"at": "old"}
    assert READS.count("good.csv") == 1

    assert "unreadable" not in page.act("toy", "abandon_replacement")["html"]
    assert stored(site) == ["extra.csv", "good.csv"]


def test_a_good_file_replaces_the_last_one_for_good(site, replace_with):
    assert results(replace_with("better.csv")["html"]) == ["better.csv", "extra.csv"]
    assert stored(site) == ["better.csv", "extra.csv"]


def test_a_refused_file_can_be_mended_or_given_up_with_all_it_discarded(page, site, replace_with):
    assert "mend_replacement" in replace_with("unclear.csv")["html"]
    page.act("toy", "mend_replacement")
    assert results(page.act("toy", "drop_extra")["html"]) == []
    back = page.act("toy", "remove_file", slot="set")
    assert results(back["html"]) == ["extra.csv", "good.csv"]

    replace_with("unclear.csv")
    page.act("toy", "mend_replacement")
    page.act("toy", "choose_for_file", slot="set", role="text", value="a")
    assert results(page.show("toy")) == ["extra.csv", "unclear.csv"]
    assert stored(site) == ["extra.csv", "unclear.csv"]


def test_a_field_for_several_files_adds_each(page, site, file):
    page.add("toy", "many", file("one.csv"), file("bad.csv"), file("two.csv"))
    assert results(page.show("toy")) == ["one.csv", "two.csv"]
    site.visitors.of(page.secret).split("many.1", [{"sheet": "a"}, {"sheet": "b"}])
    assert results(page.show("toy")) == ["one.csv", "one.csv", "two.csv"]


def test_a_reload_gets_its_text_and_results_back_and_no_other_page_does(page, site, file):
    page.drop("toy", "set", file("good.csv"))
    page.show("toy", {"tweet": "early", "note": "kept"})
    site.visitors.close(page.secret, {"tweet": "last"})
    site.visitors.sweep()
    reply = page.call("toy", "show", restore=True)
    assert reply["restored"] == {"tweet": "last", "note": "kept"}
    assert "[good.csv] last kept" in reply["html"]
    assert not Page(site=site).call("toy", "show", restore=True)["restored"]


def test_a_crowd_of_pages_does_not_push_out_one_with_files(page, site, file, monkeypatch):
    monkeypatch.setattr(visitors, "MAX_PAGES", 3)
    page.drop("toy", "set", file("good.csv"))
    crowd = [Page(site=site) for _ in range(5)]
    for other in crowd:
        other.show("toy")
    assert [bool(site.visitors.find(other.secret)) for other in crowd] == [False] * 3 + [True] * 2
    assert results(page.show("toy")) == ["good.csv"]


@pytest.mark.parametrize("ending", ["stopped", "closed"])
def test_typing_goes_on_beside_a_run_which_only_its_page_can_end(site, file, ending, eventually):
    page, other, earlier = Page(site=site), Page(site=site), set(active_children())
    job = re.search(r'data-job="(\w+)', page.drop("toy", "set", file("endless.csv"))["html"])[1]
    assert eventually(lambda: set(active_children()) - earlier)
    assert "hello" in other.show("toy", {"tweet": "hello"})
    other.act("toy", "stop_job", job=job)
    assert page.call("toy", "show")["waiting"]

    if ending == "stopped":
        assert "Stopped before the end" in page.act("toy", "stop_job", job=job)["html"]
    else:
        page.close()
    assert eventually(lambda: set(active_children()) <= earlier)
