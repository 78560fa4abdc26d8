"""The real huggingface_hub client, against a local stand-in for the hub."""

import base64
import json
import os
import subprocess
import sys

import pytest

from tests.workspace.mirror import QuietHandler, running

TOKEN = "made-up-token"


class Hub(QuietHandler):
    """Holds one Space, as `server.files` and `server.hardware`."""

    def do_GET(self):  # noqa: N802
        if "/tree/" in self.path:
            listing = [
                {"type": "file", "path": p, "size": 1, "oid": "0"} for p in self.server.files
            ]
            self.answer(listing)
        else:
            self.answer({"stage": "BUILDING", "hardware": {"requested": self.server.hardware}})

    def do_POST(self):  # noqa: N802
        body = self.rfile.read(int(self.headers["Content-Length"]))
        address = f"{self.server.url}/spaces/someone/nadi"
        if self.path == "/api/repos/create":
            existed = self.server.hardware is not None
            self.server.hardware = self.server.hardware or json.loads(body)["hardware"]
            self.answer({"url": address}, 409 if existed else 200)
        elif self.path == "/api/spaces/someone/nadi/preupload/main":
            plain = {"uploadMode": "regular", "shouldIgnore": False}
            self.answer({"files": [file | plain for file in json.loads(body)["files"]]})
        elif self.path == "/api/spaces/someone/nadi/commit/main":
            for line in map(json.loads, body.splitlines()):
                change = line["value"]
                if line["key"] == "file":
                    self.server.files[change["path"]] = base64.b64decode(change["content"])
                elif line["key"] == "deletedFile":
                    del self.server.files[change["path"]]
            self.answer({"commitUrl": f"{address}/commit/1", "commitOid": "1"})
        elif self.path == "/api/spaces/someone/nadi/hardware":
            self.server.hardware = json.loads(body)["flavor"]
            self.answer({"stage": "BUILDING"})
        else:
            self.answer({}, 200 if self.path == "/api/validate-yaml" else 404)

    def answer(self, content, status=200):
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            content, status = {"error": "Invalid credentials"}, 401
        self.reply(status, json.dumps(content).encode(), **{"Content-Type": "application/json"})


@pytest.fixture
def hub():
    with running(Hub) as server:
        server.files, server.hardware = {}, None
        yield server


@pytest.fixture
def deploy(hub, project, tmp_path):
    """The client reads its address on import, so the command gets a process of its own."""

    def run(token=TOKEN):
        settings = {
            "HF_ENDPOINT": hub.url,
            "HF_HOME": str(tmp_path / "hf"),
            "HF_TOKEN": token,
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
        }
        others = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        command = [sys.executable, "-P", "-m", "nadi_core", "deploy", "someone/nadi"]
        return subprocess.run(command, env=others | settings, capture_output=True, text=True)

    return run


def test_a_new_space_gets_what_a_dry_run_builds(nadi, deploy, hub, space):
    done = deploy()
    assert done.returncode == 0 and f"{hub.url}/spaces/someone/nadi" in done.stdout, done.stderr
    nadi("deploy", "--dry-run", space)
    built = [path for path in space.rglob("*") if path.is_file()]
    assert hub.files == {path.relative_to(space).as_posix(): path.read_bytes() for path in built}
    assert hub.hardware == "cpu-basic"


def test_a_second_deploy_drops_old_corpora_and_changes_the_hardware(deploy, hub, configure):
    hub.files, hub.hardware = {"corpora/old.parquet": b"", "notes.md": b""}, "cpu-basic"
    configure(hardware="zero-a10g")
    assert "building on zero-a10g" in deploy().stdout
    assert "corpora/old.parquet" not in hub.files and "notes.md" in hub.files
    assert hub.hardware == "zero-a10g"


@pytest.mark.parametrize(("token", "cause"), [("", "hf auth login"), ("wrong", "Invalid cred")])
def test_a_missing_or_wrong_token_gets_one_line(deploy, hub, token, cause):
    done = deploy(token)
    assert done.returncode == 1 and cause in done.stderr and done.stderr.count("\n") == 1
    assert not hub.files


def test_the_space_must_be_named(nadi, project):
    assert "USER/NAME" in nadi("deploy")[2]
    assert "USER/NAME" in nadi("deploy", "nadi")[2]
