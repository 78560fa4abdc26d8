"""The endpoints, the Batch tab and visitors' files, through a running app."""

import csv
import io
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler
from multiprocessing import active_children
from pathlib import Path
from urllib.parse import unquote

import pytest
from gradio_client import Client

from benchmarks.served import Page, RefusedError
from nadi_core.ui import guard, visitors
from nadi_core.ui.access import Audience
from nadi_core.ui.api import MAX_BATCH_TEXTS
from tests.workspace.mirror import running

TWEET = "إنت عامل إيه النهارده يا باشا"
ERRORS = 'data-workbench="errors"'


@pytest.fixture
def page(public):
    return Page(public)


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def link_in(html):
    return html.split('href="')[1].split('"')[0]


def test_gradio_client_finds_two_endpoints_that_answer_as_the_library_does(public, model):
    client = Client(public, verbose=False, analytics_enabled=False)
    endpoints = client.view_api(print_info=False, return_format="dict")
    assert set(endpoints["named_endpoints"]) == {"/classify", "/classify_batch"}
    assert not endpoints["unnamed_endpoints"]

    assert client.predict(TWEET, api_name="/classify") == model.predict(TWEET)[0].to_dict()
    texts = [TWEET, "hello", ""]
    answers = client.predict(texts, api_name="/classify_batch")
    assert answers == [answer.to_dict() for answer in model.predict(texts)]
    client.close()


@pytest.mark.parametrize(
    ("endpoint", "argument", "message"),
    [
        ("classify", 7, "takes one string"),
        ("classify_batch", "text", "takes a list of strings"),
        ("classify_batch", ["و"] * (MAX_BATCH_TEXTS + 1), "the limit is 1,000 a call"),
        ("classify", "x" * guard.MAX_REQUEST_BYTES, "limit for a request"),
    ],
    ids=["a number", "not a list", "too many", "too long"],
)
def test_a_bad_call_is_told_why(page, endpoint, argument, message):
    with pytest.raises(RefusedError, match=message):
        page.api(endpoint, argument)


@pytest.mark.parametrize("data", [[], [TWEET, TWEET]], ids=["none", "two"])
def test_no_argument_is_dropped_or_made_up(page, data):
    response = page.http.post("/gradio_api/call/classify", json={"data": data})
    assert response.status_code == 400
    assert "one argument" in response.text


def test_other_listeners_cannot_be_called_by_name(page):
    name = page.listener("change", "tweet")["api_name"]
    for route in (f"call/{name}", f"call/v2/{name}", f"run/{name}", "api/classify"):
        assert page.http.post(f"/gradio_api/{route}", json={"data": []}).status_code == 404


def test_the_server_fetches_no_address_for_a_visitor(page):
    asked = []

    class Recorder(BaseHTTPRequestHandler):
        def handle(self):
            asked.append(self)

    with running(Recorder) as other:
        file = {"path": f"{other.url}/x", "meta": {"_type": "gradio.FileData"}}
        with pytest.raises(RefusedError, match="no file or address"):
            page.api("classify", file)
        for route in ("file", "proxy"):
            assert page.http.get(f"/gradio_api/{route}={other.url}/x").is_client_error
    assert not asked


def test_a_tweet_is_shown_as_text(page):
    html = page.type(f"{TWEET} <img src=x onerror=alert(1)>")
    assert "<img" not in html
    assert "&lt;img" in html


def test_pooling_gives_one_uncalibrated_answer_and_each_tweets_own(page):
    html = page.type(f"{TWEET}\n\nhello\nأنا مش عايز حاجة دلوقتي", pooled=True)
    assert 'data-dialect="EG"' in html
    assert "Pooled confidence is not calibrated" in html
    assert "Undetermined" in html
    assert "The limit here is 200 tweets" in page.type("شلونك\n" * 201, pooled=True)


def test_a_file_comes_back_classified_and_is_deleted_with_the_page(page, model, tmp_path):
    texts = [TWEET, "hello", "واش كاين شي جديد دابا"]
    source = tmp_path / "تغريدات.csv"
    source.write_text("\n".join(["body,note", *(f"{text},1" for text in texts)]), "utf-8")
    with page.open():
        (summary,) = page.call(page.drop_on_batch(source), ".csv", "body")
        link = link_in(summary)
        rows = list(csv.DictReader(io.StringIO(page.http.get(link).content.decode("utf-8-sig"))))
        assert [row["body"] for row in rows] == texts
        assert [row["nadi_dialect"] for row in rows] == [a.dialect for a in model.predict(texts)]
        folder = Path(unquote(link.partition("=")[2])).parent.parent
        assert {path.name for path in folder.glob("*/*")} >= {source.name, "تغريدات-nadi.csv"}
    assert eventually(lambda: not list(folder.glob("*/تغريدات*")))


def test_a_bad_file_is_explained_without_the_servers_paths(page, tmp_path):
    (tmp_path / "broken.xlsx").write_bytes(b"PK\x03\x04 not a workbook")
    (said,) = page.call(page.drop_on_batch(tmp_path / "broken.xlsx"))
    assert "notice-warning" in said
    assert "broken.xlsx" in said
    assert "visitors/" not in said


@pytest.mark.parametrize("ending", ["stopped", "closed"])
def test_typing_goes_on_beside_a_run_which_ends_with_its_page(public, tmp_path, ending):
    (tmp_path / "long.txt").write_text(f"{TWEET}\n" * 400_000, "utf-8")
    page = Page(public)
    messages = page.stream(page.drop_on_batch(tmp_path / "long.txt"))
    while not active_children():
        next(messages)
    assert 'data-dialect="EG"' in Page(public).type(TWEET)
    assert active_children()

    if ending == "stopped":
        stop = {"fn_index": page.listener("click", "batch-result")["id"], "data": []}
        page.http.post("/gradio_api/queue/join", json=stop | {"session_hash": page.session})
        assert "Stopped before the end" in str(list(messages))
    else:
        messages.close()
    assert eventually(lambda: not active_children())


def test_a_visitors_upload_and_verdicts_are_theirs_alone(public, tmp_path):
    source = tmp_path / "mine.tsv"
    source.write_text(f"text\tlabel\n{TWEET} زمبرقطوش\tKW\nشلونك اليوم\tBH\n", "utf-8")
    mine, theirs = Page(public), Page(public)
    show, url = mine.listener("select", ERRORS), {"set": "_upload", "row": "0"}
    mine.call(mine.listener("upload", ERRORS), url={}, kind="corpus", file=mine.upload(source))
    assert "زمبرقطوش" in str(mine.settled(show, url=url))
    assert "زمبرقطوش" not in str(theirs.settled(show, url=url))

    def verdicts(page):
        (link,) = page.call(page.listener("download", ERRORS), url={}, export="verdicts")
        return page.http.get(link).text

    mine.settled(show, url={})
    mine.call(
        mine.listener("submit", ERRORS), url={"row": "0"}, verdict="wrong_label", note="my note"
    )
    assert "my note" in verdicts(mine)
    with pytest.raises(RefusedError):
        verdicts(theirs)


def test_uploads_are_refused_when_too_large_or_the_disk_is_spent(page, tmp_path, monkeypatch):
    (tmp_path / "file.txt").write_bytes(b"x" * 20_000)
    monkeypatch.setattr(visitors, "MAX_STORED_BYTES", 10_000)
    with pytest.raises(RefusedError, match="busy"):
        page.upload(tmp_path / "file.txt")
    monkeypatch.setattr(guard, "UPLOAD", type(guard.UPLOAD)(100, 1, 1))
    with pytest.raises(RefusedError, match="limit for an upload is 100 bytes"):
        page.upload(tmp_path / "file.txt")


def test_many_visitors_at_once_each_get_their_own_answer(public):
    def ask(number):
        return f">{number}<" in Page(public).type(f"{TWEET} {number}")

    with ThreadPoolExecutor(12) as pool:
        assert all(pool.map(ask, range(1000, 1012)))


def test_the_owners_app_refuses_a_proxy_and_another_site(serve):
    page = Page(serve(Audience(visitors=False)))
    for header in ("X-Forwarded-For", "Host", "Origin"):
        value = "https://example.test" if header == "Origin" else "example.test"
        response = page.http.get("/config", headers={header: value})
        assert response.status_code == 403
        assert "--public" in response.text
    assert page.listener("click", "corpora-list")


def test_a_shared_page_loads_nothing_from_elsewhere(serve, monkeypatch):
    monkeypatch.setattr(
        "gradio.networking.setup_tunnel", lambda local_port, **_: f"//127.0.0.1:{local_port}"
    )
    shared = serve(Audience(visitors=True), share=True)
    response = Page(shared.replace("https:", "http:")).http.get("/")
    assert 'src="./assets/' in response.text
    assert 'src="http' not in response.text
    assert response.headers["Content-Security-Policy"].startswith("default-src 'self'")
