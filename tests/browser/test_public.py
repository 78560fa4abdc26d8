"""The real command, open to visitors, over a workspace with a private corpus."""

import re
import signal
from pathlib import Path

import psutil
import pytest

from tests.served import served

expect = pytest.importorskip("playwright.sync_api").expect

PLANTED, TYPED, UPLOADED = "زمبرقطوش", "فرنقعوش", "شنطرفيق"


def files_with(word, *folders):
    paths = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return [path for path in paths if word.encode() in path.read_bytes()]


@pytest.fixture
def public_server(nadi, own_workspace, tmp_path):
    private = tmp_path / "private.tsv"
    private.write_text(f"text\tlabel\nشلونك اليوم {PLANTED}\tKW\nشخبارك {PLANTED}\tBH\n", "utf-8")
    for role in ("reference", "evaluation"):
        assert nadi("data", "add", f"secret-{role}", private, "--role", role)[0] == 0
    with served(own_workspace, "--public") as server:
        yield server


def test_a_visitor_sees_nothing_private_and_leaves_nothing_behind(
    public_server, open_page, tmp_path
):
    server, mine = public_server, tmp_path / "mine.txt"
    mine.write_text(f"شلونك اليوم {UPLOADED}\n", "utf-8")
    page = open_page(server.url)
    page.goto("/?set=secret-evaluation")
    page.locator("#tweet textarea").fill(f"شلونك اليوم {TYPED}")
    expect(page.locator(".weighed")).to_contain_text(TYPED)
    expect(page.locator(".neighbours")).to_contain_text("model-written")
    for tab in ("errors", "dialects", "corpora", "batch"):
        page.locator(f"[data-tab={tab}]").click()
        expect(page.locator(f"#tab-{tab} .card:visible").first).to_be_visible()
        expect(page.locator(f"#tab-{tab} [data-pending]")).to_have_count(0)
        # Links repeat the address that the visitor typed.
        shown = page.inner_html("body").replace("set=secret-evaluation", "")
        assert not re.search(f"{PLANTED}|secret", shown)
    expect(page.locator("[data-action=download_qadi]")).to_have_count(0)

    page.locator("#batch-file input").set_input_files(mine)
    expect(page.locator(".batch-summary")).to_contain_text(UPLOADED)
    assert len(files_with(UPLOADED, server.temporary)) == 2
    assert page.evaluate("localStorage.length") == 0
    stored = page.evaluate("Object.values(sessionStorage).join()")
    assert re.fullmatch(r'\{"secret":"[\d-]+","hasWork":true\}', stored)
    assert not files_with(TYPED, server.home, server.log.parent)
    assert not files_with(UPLOADED, server.home)

    # Where the system lists them, the libraries that the server has loaded.
    if (maps := Path(f"/proc/{server.pid}/maps")).exists():
        assert "faiss" in maps.read_text()
        assert not re.search("libtorch|/tokenizers/", maps.read_text())

    # The terminal is closed while the page still holds its files.
    process = psutil.Process(server.pid)
    process.send_signal(signal.SIGHUP)
    process.wait(30)
    assert not list(server.temporary.iterdir())
    assert "Traceback" not in server.log.read_text("utf-8")
