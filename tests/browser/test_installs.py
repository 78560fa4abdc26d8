"""nadi away from its checkout: as a Space, from a wheel, and from a git URL.

They share one new environment, which holds a Space's requirements and never keeps nadi itself.
"""

import json
import os
import shutil
import socket
import subprocess
import time
import venv
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZipFile

import pytest
import yaml

from nadi_core.cli import main
from nadi_core.labels import describe
from tests.workspace.mirror import QuietHandler, running, serving_files

pytestmark = pytest.mark.install
expect = pytest.importorskip("playwright.sync_api").expect

ROOT = Path(__file__).parent.parent.parent
TWEET = "إنت عامل إيه النهارده؟ أنا مش قادر أصحى بدري خالص"
ON_SPACES = {"SYSTEM": "spaces", "SPACE_ID": "someone/nadi"}
# Without bytecode, each start would compile every library again.
UNSET = ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE")
OUTSIDE = {name: value for name, value in os.environ.items() if name not in UNSET}


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, env=OUTSIDE, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pip(scripts, *arguments):
    return run(scripts / "python", "-m", "pip", *arguments, cwd=scripts)


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """The working tree, as a repository of one commit."""
    folder = tmp_path_factory.mktemp("clone")
    listing = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listing.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(ROOT / name, folder / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "Copy"]):
        run("git", *command, cwd=folder)
    return folder


def build_space(spacefile, folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NADI_HOME", str(folder.with_name("home")))
        assert main(["deploy", "--spacefile", str(spacefile), "--dry-run", str(folder)]) == 0
    return folder


@pytest.fixture(scope="module")
def space(clone, tmp_path_factory):
    return build_space(clone / "Spacefile", tmp_path_factory.mktemp("built") / "space")


@pytest.fixture(scope="module")
def scripts(space, tmp_path_factory):
    """The scripts folder of an environment made as Spaces makes it: from requirements.txt alone."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder / "venv", with_pip=True)
    scripts = folder / "venv" / ("Scripts" if os.name == "nt" else "bin")
    version = next(yaml.safe_load_all((space / "README.md").read_bytes()))["sdk_version"]
    alone = shutil.copy(space / "requirements.txt", folder)
    pip(scripts, "install", "--no-compile", "-r", alone, f"gradio[oauth,mcp]=={version}")
    yield scripts
    shutil.rmtree(folder)


@pytest.fixture
def mirror(tmp_path_factory):
    with serving_files(tmp_path_factory.mktemp("mirror")) as server:
        yield server


@pytest.fixture
def serving(tmp_path, mirror):
    @contextmanager
    def serve(*command, cwd, **settings):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        settings |= {
            "GRADIO_SERVER_NAME": "127.0.0.1",
            "GRADIO_SERVER_PORT": str(port),
            "NADI_HOME": str(tmp_path / "home"),
            "NADI_MIRROR": mirror.url,
        }
        log = tmp_path / "server.log"
        with log.open("w") as output:
            env = OUTSIDE | settings
            process = subprocess.Popen(command, cwd=cwd, env=env, stdout=output, stderr=output)
        try:
            while "Serving" not in log.read_text():
                assert process.poll() is None, log.read_text()
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()
            process.wait()

    return serve


def classify(page, model):
    """Type a tweet, see the shipped model's answer, and give the panel of neighbours."""
    page.goto("/")
    expect(page.locator("#explanation .dialect")).to_be_visible()
    page.locator("#tweet textarea").fill(TWEET)
    answer = describe(model.predict(TWEET)[0].dialect).english
    expect(page.locator("#explanation .dialect")).to_contain_text(answer)
    neighbours = page.locator("#explanation .neighbours")
    expect(neighbours.locator(".tally")).to_be_visible()
    return neighbours


def test_the_space_serves_the_test_set(shared, space, scripts, serving, mirror, open_page, model):
    shutil.copyfile(shared / "data/QADI_test.txt", mirror.folder / "QADI_test.txt")
    with serving(scripts / "python", "app.py", cwd=space, **ON_SPACES) as url:
        page = open_page(url)
        expect(classify(page, model)).to_contain_text("qadi-test")
        expect(page.locator(".site-notice")).to_have_count(0)
        page.goto("/?tab=errors")
        expect(page.locator("#tab-errors")).to_contain_text("3,503")
        page.close()
    assert mirror.requests == ["QADI_test.txt"]


class ZeroGpuHost(QuietHandler):
    def do_POST(self):  # noqa: N802
        self.server.requests.append(self.path.partition("?")[0])
        self.reply(200)


def test_a_zero_gpu_space_without_its_corpus_serves_the_sample(
    clone, scripts, serving, open_page, model, tmp_path
):
    settings = yaml.safe_load((clone / "Spacefile").read_bytes()) | {"hardware": "zero-a10g"}
    (clone / "ZeroGPU").write_text(yaml.safe_dump(settings))
    space = build_space(clone / "ZeroGPU", tmp_path / "space")
    pip(scripts, "install", "--no-compile", "-r", space / "requirements.txt")
    with running(ZeroGpuHost) as host:
        host.requests = []
        zero_gpu = {"SPACES_ZERO_GPU": "true", "SPACES_ZERO_DEVICE_API_URL": host.url}
        with serving(scripts / "python", "app.py", cwd=space, **ON_SPACES, **zero_gpu) as url:
            page = open_page(url)
            expect(classify(page, model)).to_contain_text("model-written", ignore_case=True)
            expect(page.locator(".site-notice").first).to_contain_text("could not be fetched")
            page.close()
    assert host.requests == ["/startup-report"]


@pytest.fixture(scope="module")
def wheel(clone, scripts, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    pip(scripts, "wheel", "--no-deps", "--wheel-dir", folder, clone)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_the_package_and_nothing_else(wheel, clone):
    with ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert names == set(run("git", "ls-files", "nadi_core", cwd=clone).splitlines())


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_install_predicts_and_serves(
    origin, request, clone, scripts, serving, open_page, model, tmp_path
):
    target = request.getfixturevalue("wheel") if origin == "wheel" else f"git+{clone.as_uri()}"
    pip(scripts, "install", "--no-compile", target)
    request.addfinalizer(lambda: pip(scripts, "uninstall", "--yes", "nadi"))
    installed = {entry["name"] for entry in json.loads(pip(scripts, "list", "--format=json"))}
    assert not installed & {"torch", "transformers", "accelerate"}

    (tmp_path / "tweets.txt").write_text(TWEET, "utf-8")
    run(scripts / "nadi", "predict", "tweets.txt", "-o", "out.jsonl", cwd=tmp_path)
    answer = json.loads((tmp_path / "out.jsonl").read_bytes())
    assert answer["dialect"] == model.predict(TWEET)[0].dialect
    with serving(scripts / "nadi", "serve", cwd=tmp_path) as url:
        page = open_page(url)
        classify(page, model)
        page.goto("/?tab=map")
        expect(page.locator("#tab-map .js-plotly-plot")).to_be_visible()
        page.close()
    assert not list((tmp_path / "home").rglob("*-map-*")), "the sample's map should have shipped"
