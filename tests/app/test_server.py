"""The API and the guard, through a running app."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler
from select import select
from threading import Event

import httpx
import pytest
from gradio_client import Client

from nadi_core.text.normalising import MAX_TEXT_LENGTH
from nadi_core.ui.server import api, bodies, guard, visitors
from nadi_core.ui.server.access import Audience
from nadi_core.ui.server.api import MAX_BATCH_TEXTS, ROUTE
from nadi_core.ui.tabs.classify import EXAMPLES
from tests.served import Page, RefusedError
from tests.workspace.mirror import running

TWEET = "إنت عامل إيه النهارده يا باشا"


@pytest.fixture(autouse=True)
def server_errors_are_logged(monkeypatch):
    monkeypatch.setattr(logging.getLogger("uvicorn"), "propagate", True)


@pytest.fixture
def page(public):
    return Page(public)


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


def test_one_request_gives_one_prediction_or_a_list(page, model):
    texts = [TWEET, "hello", ""]
    expected = [answer.to_dict() for answer in model.predict(texts)]
    assert page.http.post(ROUTE, json={"texts": texts}).json() == expected
    assert page.http.post(ROUTE, json={"text": TWEET}).json() == model.predict(TWEET)[0].to_dict()
    assert page.http.post(ROUTE, json={"texts": []}).json() == []
    assert page.http.post(ROUTE, content=b'{"text": "\\ud83d"}').json()["dialect"] == "und"


def test_spans_go_only_to_the_calls_that_ask_for_them(page, model):
    mixed = f"{EXAMPLES['EG']}. " * 2 + f"{EXAMPLES['MA']}. " * 2

    async def ask():
        endpoint = api.Api(model)
        return await asyncio.gather(*(endpoint.one(mixed, spans) for spans in (False, True, False)))

    assert ["spans" in answer for answer in asyncio.run(ask())] == [False, True, False]
    spans = page.http.post(ROUTE, json={"text": mixed, "spans": True}).json()["spans"]
    assert [span["dialect"] for span in spans] == ["EG", "MA"]
    assert mixed[spans[1]["start"] :].startswith(EXAMPLES["MA"])


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        (b"", 400, "not JSON"),
        (b"\xff\xfe\xfd", 400, "not JSON"),
        (b"[" * 100_000, 400, "not JSON"),
        (b'["a"]', 400, '"text"'),
        (b'{"text": "a", "spans": "yes"}', 400, "true or false"),
        (b'{"text": 7}', 400, '"text"'),
        (b'{"texts": "a"}', 400, '"texts"'),
        (b'{"texts": ["a", null]}', 400, '"texts"'),
        (b'{"text": "a", "texts": ["b"]}', 400, '"texts"'),
        (b'{"text": "a", "labels": "KW"}', 400, "labels"),
        (b'{"texts": [' + b'"a",' * MAX_BATCH_TEXTS + b'"a"]}', 400, "limit is 1,000"),
        (b" " * (bodies.MAX_REQUEST_BYTES + 1), 413, "limit for a request"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_request_gets_a_status_and_a_reason(page, body, status, message):
    response = page.http.post(ROUTE, content=body)
    assert response.status_code == status
    assert message in response.json()["error"]


def test_overload_is_a_429(page, monkeypatch):
    monkeypatch.setattr(api, "MAX_WAITING_TEXTS", 0)
    response = page.http.post(ROUTE, json={"texts": [TWEET] * 100})
    assert (response.status_code, response.headers["Retry-After"]) == (429, "1")
    with pytest.raises(RefusedError, match="busy"):
        page.api("classify_batch", [TWEET] * 100)


def test_a_long_call_is_answered_whole_and_a_text_past_the_limit_is_declined(page, model):
    texts = [TWEET, "hello", "شكو ماكو"] * 200
    too_long = "شلونك " * (MAX_TEXT_LENGTH // 6 + 1)
    *answers, declined = page.http.post(ROUTE, json={"texts": [*texts, too_long]}).json()
    expected = [(answer.id, answer.dialect) for answer in model.predict(texts)]
    assert [(answer["id"], answer["dialect"]) for answer in answers] == expected
    assert (declined["id"], declined["dialect"]) == ("601", "und")
    assert "longer than 50,000" in declined["reason"]


class HeldModel:
    """A model whose runs on the texts that `holds` picks wait until `released` is set."""

    def __init__(self, model, holds):
        self.model, self.holds, self.runs = model, holds, []
        self.running, self.released = Event(), Event()

    def predict(self, texts, ids, spans):
        if self.holds(texts):
            self.running.set()
            assert self.released.wait(30)
            self.runs.append(len(texts))
        return self.model.predict(texts, ids)


@pytest.mark.parametrize("quick_seconds", [0, 60], ids=["a slow model", "a quick one"])
def test_a_short_call_does_not_wait_for_a_long_one(model, monkeypatch, quick_seconds):
    monkeypatch.setattr(api, "_QUICK_SECONDS", quick_seconds)
    held = HeldModel(model, lambda texts: len(texts) > 1)

    async def ask():
        endpoint = api.Api(held)
        long = asyncio.create_task(endpoint.many([TWEET] * 20))
        await asyncio.to_thread(held.running.wait)
        assert (await endpoint.one(TWEET))["dialect"] == "EG"
        assert not held.runs
        held.released.set()
        assert len(await long) == 20

    asyncio.run(ask())


def test_calls_to_a_slow_model_share_a_run_and_get_their_own_answers(model, monkeypatch):
    calls = [[TWEET], ["hello", "واش كاين شي جديد دابا"], [], ["شكو ماكو"], [TWEET]]
    held = HeldModel(model, lambda texts: texts != [api._WARM_UP_TEXT])
    monkeypatch.setattr(api, "MAX_WAITING_TEXTS", 4)
    monkeypatch.setattr(api, "_QUICK_SECONDS", 0)

    async def ask():
        endpoint, tasks = api.Api(held), []
        for texts in calls:
            tasks.append(asyncio.create_task(endpoint.many(texts)))
            await asyncio.to_thread(held.running.wait)
        await asyncio.wait(tasks[-1:])
        held.released.set()
        return await asyncio.gather(*tasks, return_exceptions=True)

    *answered, refused = asyncio.run(ask())
    assert held.runs == [1, 3]
    assert isinstance(refused, api.OverloadError)
    for texts, answers in zip(calls, answered, strict=False):
        alone = [(answer.id, answer.dialect) for answer in model.predict(texts)]
        assert [(answer["id"], answer["dialect"]) for answer in answers] == alone


def test_calls_to_a_quick_model_that_are_ready_together_share_a_run(model, monkeypatch):
    held = HeldModel(model, lambda texts: texts != [api._WARM_UP_TEXT])
    held.released.set()
    monkeypatch.setattr(api, "_QUICK_SECONDS", 60)

    async def ask():
        endpoint = api.Api(held)
        return await asyncio.gather(*map(endpoint.one, [TWEET, "hello"]))

    answers = asyncio.run(ask())
    assert [(answer["id"], answer["dialect"]) for answer in answers] == [("1", "EG"), ("1", "und")]
    assert held.runs == [2]


def stalled(page, route, length):
    """A connection that has sent the head of a request, and the start of its body."""
    connection = HTTPConnection(page.http.base_url.netloc.decode(), timeout=30)
    headers = {"Content-Length": str(length), "Content-Type": "multipart/form-data; boundary=b"}
    connection.request("POST", route, b"--b", headers)
    return connection


def test_stalled_bodies_are_bounded_in_bytes_and_keep_no_tweet_out(page, eventually, caplog):
    def large_call():
        return page.http.post(ROUTE, content=b" " * 3_900_000).status_code

    connections = [stalled(page, ROUTE, 3_900_000) for _ in range(12)]
    # Eight fit. Once the other four have been refused, those eight are all being held.
    sockets = [connection.sock for connection in connections]
    assert eventually(lambda: len(select(sockets, [], [], 0)[0]) == 4)
    assert large_call() == 429
    assert page.http.post(ROUTE, json={"text": TWEET * 100}).is_success
    for connection in [*connections, stalled(page, "/gradio_api/upload", 1000)]:
        connection.close()
    assert eventually(lambda: large_call() == 400)
    assert not [record for record in caplog.records if record.exc_info]


@pytest.mark.parametrize("route", [ROUTE, "/gradio_api/upload", "/login"])
def test_a_stalled_body_is_given_up(page, monkeypatch, route):
    monkeypatch.setattr(bodies, "PATIENCE_SECONDS", 0.05)
    with closing(stalled(page, route, 1000)) as connection:
        assert connection.getresponse().status == 408


def test_the_api_takes_the_password_or_the_sign_in_cookie(serve):
    password = ("host", "كلمة السر")
    url = serve(Audience(visitors=True, signed_in=True), auth=password)
    with httpx.Client(base_url=url, trust_env=False) as http:
        statuses = [
            http.post(ROUTE, json={"text": TWEET}, auth=auth).status_code
            for auth in (None, ("host", "wrong"), password)
        ]
    assert statuses == [401, 401, 200]
    assert Page(url, password).http.post(ROUTE, json={"text": TWEET}).status_code == 200


@pytest.mark.parametrize(
    ("endpoint", "argument", "message"),
    [
        ("classify", 7, "takes one string"),
        ("classify_batch", "text", "takes a list of strings"),
        ("classify_batch", ["و"] * (MAX_BATCH_TEXTS + 1), "the limit is 1,000 a call"),
        ("classify", "x" * bodies.MAX_REQUEST_BYTES, "limit for a request"),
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
    assert page.http.post("/gradio_api/run/classify", json={"data": [TWEET]}).status_code == 404


def test_a_page_that_goes_hands_over_its_last_keystrokes(page):
    page.call("corpora", "show")
    page.http.post("/nadi-leave", json={"tweet": TWEET}, headers={"X-Nadi-Secret": page.secret})
    assert page.call("corpora", "show", restore=True)["restored"] == {"tweet": TWEET}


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
        headers = {header: "https://example.test" if header == "Origin" else "example.test"}
        for response in (
            page.http.get("/config", headers=headers),
            page.http.post(ROUTE, json={"text": TWEET}, headers=headers),
        ):
            assert response.status_code == 403
            assert "--public" in response.text
    assert "Download QADI" in page.show("corpora")
