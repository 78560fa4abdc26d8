"""A running app, and a client that does what its page does. The benchmarks use them too."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory
from threading import Thread, current_thread
from typing import Any
from unittest.mock import patch
from urllib.parse import unquote

import httpx

from nadi_core.model.model import Model
from nadi_core.ui.server import jobs, worker
from nadi_core.ui.server.access import Audience
from nadi_core.ui.server.gradio_internals import quick_imports
from nadi_core.ui.tab import Site, Tab

Reply = dict[str, Any]
Texts = Mapping[str, str] | None


@dataclass(frozen=True)
class Server:
    url: str
    home: Path
    # The server's temporary folder, and all that it has printed.
    temporary: Path
    log: Path
    pid: int
    # The address that the server printed. The owner's has the key.
    printed: str


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def served(home: Path, *arguments: object) -> Iterator[Server]:
    """`nadi serve` on loopback, with `home` as its workspace."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = ["serve", "--host", "127.0.0.1", "--port", port, *arguments]
    with TemporaryDirectory() as scratch:
        temporary, log = Path(scratch, "temporary"), Path(scratch, "server.log")
        temporary.mkdir()
        # The mirror keeps any download away from the real addresses.
        settings = {"NADI_HOME": home, "TMPDIR": temporary, "NADI_MIRROR": url}
        with log.open("w") as output:
            process = subprocess.Popen(
                [sys.executable, "-m", "nadi_core", *map(str, command)],
                env=os.environ | {name: str(value) for name, value in settings.items()},
                stdout=output,
                stderr=output,
            )
        try:
            while not (printed := re.search(r"Serving .* at (\S+)\n", log.read_text("utf-8"))):
                if process.poll() is not None:
                    raise RuntimeError(log.read_text("utf-8"))
                time.sleep(0.05)
            yield Server(url, home, temporary, log, process.pid, printed[1])
        finally:
            process.terminate()
            process.wait()


@contextmanager
def served_here(model: Model, audience: Audience, home: Path, **options: Any) -> Iterator[str]:
    """The app in this process, which starts in a fraction of the time. It gives its address."""
    with quick_imports():
        from nadi_core.ui.server.launch import serving

    with ExitStack() as running:
        with patch.dict(os.environ, {"NADI_HOME": str(home)}):
            address = running.enter_context(serving(model, audience, port=free_port(), **options))
        yield address


@contextmanager
def jobs_in_threads() -> Iterator[None]:
    """Spare jobs their worker's start, and let a monkeypatch reach them. They are still pickled."""
    threads: list[Thread] = []

    def here(call: bytes, path: Path, _limits: object, _stopped: object, report: Any) -> None:
        threads.append(current_thread())
        worker.write_outcome(call, path, report)

    with patch.object(jobs, "run_in_worker", here):
        yield
    # A thread cannot be killed, and one that is left inside a library aborts Python's exit.
    for thread in threads:
        thread.join(60)


class RefusedError(Exception):
    """What the app said in place of an answer."""


class Page:
    """One visitor's open page: of the server at `url`, or of a `site` that has no server."""

    def __init__(
        self,
        url: str = "",
        sign_in: tuple[str, str] | None = None,
        *,
        site: Site | None = None,
        language: str = "en",
    ) -> None:
        self.site, self.language, self.secret = site, language, token_hex(16)
        self.has_files = False
        self._tabs: dict[str, int] = {}
        if site is not None:
            return
        plain, _, key = url.partition("?")
        self.http = httpx.Client(base_url=plain, timeout=300, trust_env=False, verify=False)
        if key:
            self.http.get(url)
        if sign_in:
            self.http.post("/login", data={"username": sign_in[0], "password": sign_in[1]})
        config = self.http.get("/config").raise_for_status().json()
        self._tabs = {
            part["props"]["elem_id"].removeprefix("root-"): part["id"]
            for part in config["components"]
            if part["props"].get("server_fns")
        }

    def request(
        self, tab: str, event: str, address: Texts = None, typed: Texts = None, **more: object
    ) -> dict[str, Any]:
        """The body of one call, as static/js/tab.js makes it."""
        sent = {"secret": self.secret, "language": self.language, "has_files": self.has_files}
        return {
            "component_id": self._tabs.get(tab),
            "fn_name": event,
            "session_hash": self.secret,
            "data": sent | {"address": dict(address or {}), "typed": dict(typed or {}), **more},
        }

    def call(
        self, tab: str, event: str, address: Texts = None, typed: Texts = None, **more: object
    ) -> Reply:
        body = self.request(tab, event, address, typed, **more)
        reply: Reply | None
        if self.site is not None:
            reply = tab_named(tab).answer(self.site, event, body["data"])
        else:
            response = self.http.post("/gradio_api/component_server/", json=body)
            reply = _require_success(response).json()
        if reply is None:
            raise RefusedError("The server is busy.")
        self.has_files = reply.get("has_files", self.has_files)
        return reply

    def settled(self, tab: str, address: Texts = None, typed: Texts = None, **more: Any) -> Reply:
        """A view's reply, once it waits for no job."""
        deadline = time.monotonic() + 600
        while time.monotonic() < deadline:
            reply = self.call(tab, "show", address, typed, **more)
            if not reply["waiting"]:
                return reply
            self._await_a_job()
        raise TimeoutError(f"The {tab} tab is still waiting.")

    def _await_a_job(self) -> None:
        """Drawing a view again before one of its jobs has ended would only take time from them."""
        if self.site is None:
            time.sleep(0.1)
        elif job := next(
            (j for j in [*self.site.jobs._jobs.values()] if not j.done.is_set()), None
        ):
            job.done.wait(0.5)

    def show(self, tab: str, /, typed: Texts = None, **address: str) -> str:
        """The settled HTML of a view."""
        return str(self.settled(tab, address, typed)["html"])

    def act(
        self, tab: str, action: str, /, address: Texts = None, typed: Texts = None, **fields: object
    ) -> Reply:
        """An action's reply: html, figures, message, failed, address and download."""
        return self.call(tab, action, address, typed, fields=fields)

    def ask(self, tab: str, query: str, /, address: Texts = None, **fields: object) -> Any:
        return self.act(tab, query, address, None, **fields)["value"]

    def type(self, text: str, *, pooled: bool = False) -> str:
        """The Classify tab's panels for `text`."""
        html = self.show("classify", {"tweet": text, "pool": "1" if pooled else ""})
        return html.partition('id="explanation"')[2]

    def upload(self, path: Path) -> str:
        """Send a file, and give its path on the server."""
        if self.site is not None:
            (folder := self.site.visitors.root / token_hex(8)).mkdir()
            return str(shutil.copy(path, folder))
        with path.open("rb") as file:
            response = self.http.post("/gradio_api/upload", files={"files": file})
        return str(_require_success(response).json()[0])

    def drop(self, tab: str, slot: str, path: Path) -> Reply:
        """Put a file in a slot, as a dropzone does before its `go` and its `action`."""
        return self.act(tab, "receive_file", slot=slot, file=self.upload(path))

    def add(self, tab: str, slot: str, *paths: Path) -> list[Reply]:
        """Give files to a dropzone that takes several."""
        return [self.act(tab, "add_file", slot=slot, file=self.upload(path)) for path in paths]

    def fetch(self, link: str) -> bytes:
        """The file behind a download's link."""
        if self.site is not None:
            return Path(unquote(link.partition("=")[2])).read_bytes()
        return _require_success(self.http.get(link, headers={"X-Nadi-Secret": self.secret})).content

    def api(self, endpoint: str, argument: object) -> Any:
        """A public endpoint, called as Gradio documents it for curl."""
        route = f"/gradio_api/call/{endpoint}"
        event = _require_success(self.http.post(route, json={"data": [argument]})).json()
        *_, kind, data = self.http.get(f"{route}/{event['event_id']}").text.strip().split("\n")
        answer = json.loads(data.removeprefix("data:"))
        if kind != "event: complete":
            raise RefusedError(answer["error"])
        return answer[0]

    def close(self) -> None:
        """Close the page. Without a server, its state goes at once and waits for no reload."""
        if self.site is not None:
            self.site.visitors.leave(self.secret)
        else:
            self.http.post("/nadi-leave", headers={"X-Nadi-Secret": self.secret})


def tab_named(name: str) -> Tab:
    from nadi_core.ui.blocks import TABS

    tab = TABS[name]
    assert isinstance(tab, Tab)
    return tab


def _require_success(response: httpx.Response) -> httpx.Response:
    if not response.is_success:
        raise RefusedError(response.text)
    return response
