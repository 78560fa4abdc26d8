"""A running app, and a client that does what its page does. The app's tests use them too."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory
from typing import Any

import httpx

Listener = Mapping[str, Any]


@dataclass(frozen=True)
class Server:
    url: str
    home: Path
    # The server's temporary folder, and all that it has printed.
    temporary: Path
    log: Path
    pid: int


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def served(home: Path, *arguments: object, **environment: object) -> Iterator[Server]:
    """`nadi serve` on loopback, with `home` as its workspace."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = ["serve", "--host", "127.0.0.1", "--port", port, *arguments]
    with TemporaryDirectory() as scratch:
        temporary, log = Path(scratch, "temporary"), Path(scratch, "server.log")
        temporary.mkdir()
        # The mirror keeps any download away from the real addresses.
        settings = {"NADI_HOME": home, "TMPDIR": temporary, "NADI_MIRROR": url, **environment}
        with log.open("w") as output:
            process = subprocess.Popen(
                [sys.executable, "-m", "nadi_core", *map(str, command)],
                env=os.environ | {name: str(value) for name, value in settings.items()},
                stdout=output,
                stderr=output,
            )
        try:
            while "Serving" not in log.read_text("utf-8"):
                if process.poll() is not None:
                    raise RuntimeError(log.read_text("utf-8"))
                time.sleep(0.05)
            yield Server(url, home, temporary, log, process.pid)
        finally:
            process.terminate()
            process.wait()


class RefusedError(Exception):
    """What the app said in place of an answer."""


class Page:
    """One visitor's open page."""

    def __init__(self, url: str, sign_in: tuple[str, str] | None = None) -> None:
        self.http = httpx.Client(base_url=url, timeout=300, trust_env=False, verify=False)
        self.session = token_hex(6)
        if sign_in:
            self.http.post("/login", data={"username": sign_in[0], "password": sign_in[1]})
        config = self.http.get("/config").raise_for_status().json()
        self.components = {part["id"]: part["props"] for part in config["components"]}
        self.listeners: list[Listener] = [
            entry for entry in config["dependencies"] if entry["backend_fn"]
        ]

    def listener(self, event: str, mark: str) -> Listener:
        """The first listener to `event` of a component that has `mark` in its id or template."""
        return next(
            listener
            for listener in self.listeners
            for component, name in listener["targets"]
            if name == event
            for key in ("elem_id", "html_template")
            if mark in (self.components[component].get(key) or "")
        )

    def stream(self, listener: Listener, *inputs: object, **event: object) -> Iterator[Any]:
        """Gradio's messages about one call. Inputs that are not given keep their first values."""
        defaults = [self.components[part].get("value") for part in listener["inputs"]]
        session = {"session_hash": self.session}
        call = {"fn_index": listener["id"], "data": [*inputs, *defaults[len(inputs) :]]}
        joined = self.http.post(
            "/gradio_api/queue/join", json=call | session | {"event_data": event}
        )
        _require_success(joined)
        with self.http.stream("GET", "/gradio_api/queue/data", params=session) as response:
            for line in response.iter_lines():
                if line.startswith("data:"):
                    yield json.loads(line.removeprefix("data:"))

    def call(self, listener: Listener, *inputs: object, **event: object) -> Sequence[Any]:
        """The listener's last outputs."""
        messages = self.stream(listener, *inputs, **event)
        (last,) = (message for message in messages if message["msg"] == "process_completed")
        if not last["success"]:
            raise RefusedError(last["output"]["error"])
        return list(last["output"]["data"])

    def settled(self, listener: Listener, *inputs: object, **event: object) -> Sequence[Any]:
        """`call`, again and again until nothing in its outputs is still being prepared."""
        while "data-pending" in str(outputs := self.call(listener, *inputs, **event)):
            time.sleep(0.1)
        return outputs

    def type(self, text: str, *, pooled: bool = False) -> str:
        """The Classify tab's panels for `text`."""
        return str(self.settled(self.listener("change", "tweet"), text, pooled)[0])

    def upload(self, path: Path) -> str:
        """Send a file, and give the `file` of a dropzone's event."""
        with path.open("rb") as file:
            response = self.http.post("/gradio_api/upload", files={"files": file})
        return str(_require_success(response).json()[0])

    def drop_on_batch(self, path: Path) -> Listener:
        """Give the Batch tab a file. The listener that comes back classifies it."""
        receive = self.listener("upload", "batch-file")
        self.call(receive, file=self.upload(path))
        return self.listener("click", "batch-again")

    def api(self, endpoint: str, argument: object) -> Any:
        """A public endpoint, called as docs/api.md does with curl."""
        route = f"/gradio_api/call/{endpoint}"
        event = _require_success(self.http.post(route, json={"data": [argument]})).json()
        *_, kind, data = self.http.get(f"{route}/{event['event_id']}").text.strip().split("\n")
        answer = json.loads(data.removeprefix("data:"))
        if kind != "event: complete":
            raise RefusedError(answer["error"])
        return answer[0]

    @contextmanager
    def open(self) -> Iterator["Page"]:
        """Hold the connection whose end tells the server that the page has closed."""
        with self.http.stream("GET", f"/gradio_api/heartbeat/{self.session}"):
            yield self


def _require_success(response: httpx.Response) -> httpx.Response:
    if not response.is_success:
        raise RefusedError(response.text)
    return response
