"""nadi away from its checkout: as a Space, from a git URL, from a wheel with uv, and light.

pip is slow, so the Spaces and the git URL share one environment, which never keeps nadi itself.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZipFile

import pytest
import yaml
from packaging.version import Version

from nadi_core.cli import main
from nadi_core.data.reading import read_table
from nadi_core.data.writing import OUTPUT_SUFFIXES, write_table
from nadi_core.labels import describe
from nadi_core.workspace.sample import sample_corpus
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


def uv(*arguments):
    return run(sys.executable, "-m", "uv", *arguments, cwd=ROOT)


def new_environment(folder):
    """Make an environment that holds only pip, and return its scripts folder."""
    uv("venv", "--no-project", "--python", sys.executable, folder / "venv")
    uv("pip", "install", "--python", folder / "venv", "pip")
    return folder / "venv" / ("Scripts" if os.name == "nt" else "bin")


def installed(scripts):
    listing = json.loads(uv("pip", "list", "--python", scripts.parent, "--format=json"))
    return {entry["name"]: entry["version"] for entry in listing}


def size(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return sum(path.stat().st_size for path in files)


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


def lend_machine_code(folder):
    """Spare the nadi in `folder` its first compilation, which the light install's tests cover."""
    for path in ROOT.glob("nadi_core/**/__pycache__/*.nb[ic]"):
        (copy := folder / path.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)


def site_packages(scripts):
    return next(scripts.parent.glob("[Ll]ib/**/site-packages"))


def build_space(spacefile, folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NADI_HOME", str(folder.with_name("home")))
        assert main(["deploy", "--spacefile", str(spacefile), "--dry-run", str(folder)]) == 0
    lend_machine_code(folder)
    return folder


@pytest.fixture(scope="module")
def space(clone, tmp_path_factory):
    return build_space(clone / "Spacefile", tmp_path_factory.mktemp("built") / "space")


@pytest.fixture(scope="module")
def scripts(space, tmp_path_factory):
    """The scripts folder of an environment made as Spaces makes it: from requirements.txt alone."""
    folder = tmp_path_factory.mktemp("environment")
    scripts = new_environment(folder)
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
def wheel(clone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    uv("build", "--wheel", "--python", sys.executable, "--out-dir", folder, clone)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_the_package_and_nothing_else(wheel, clone):
    with ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert names == set(run("git", "ls-files", "nadi_core", cwd=clone).splitlines())


@pytest.fixture(scope="module")
def by_uv(wheel, tmp_path_factory):
    """The scripts folder of an environment in which uv has installed the wheel."""
    folder = tmp_path_factory.mktemp("uv")
    scripts = new_environment(folder)
    uv("pip", "install", "--python", scripts.parent, wheel)
    yield scripts
    shutil.rmtree(folder)


@pytest.fixture
def by_pip(clone, scripts):
    """The shared environment, with nadi installed from a git URL for the time of one test."""
    pip(scripts, "install", "--no-compile", f"git+{clone.as_uri()}")
    yield scripts
    pip(scripts, "uninstall", "--yes", "nadi")
    shutil.rmtree(site_packages(scripts) / "nadi_core", ignore_errors=True)


def test_uv_takes_no_beta_of_numba(by_uv):
    """Without a floor it does, to keep the newest NumPy, and UMAP then fails."""
    versions = installed(by_uv)
    assert not any(Version(versions[name]).is_prerelease for name in ("numba", "llvmlite"))


@pytest.mark.parametrize("installer", ["by_uv", "by_pip"])
def test_an_install_predicts_and_serves(installer, request, serving, open_page, model, tmp_path):
    scripts = request.getfixturevalue(installer)
    assert not installed(scripts).keys() & {"torch", "transformers", "accelerate"}
    lend_machine_code(site_packages(scripts))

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


@pytest.fixture(scope="module")
def light(clone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("light")
    scripts = new_environment(folder)
    pip(scripts, "install", "--no-compile", f"git+{clone.as_uri()}#subdirectory=light")
    yield scripts
    shutil.rmtree(folder)


def test_the_light_install_is_about_half_the_size(light, by_uv):
    heavy = {"gradio", "plotly", "matplotlib", "umap-learn", "faiss-cpu", "onnxruntime"}
    assert heavy <= installed(by_uv).keys()
    assert not heavy & installed(light).keys()
    assert installed(light)["nadi"] == installed(by_uv)["nadi"]
    assert size(light.parent) < 0.55 * size(by_uv.parent)


def test_the_light_install_filters_a_corpus_in_every_format(light, model, tmp_path):
    texts = [TWEET, "hello", "wach rak labas 3lik khouya, twahachtek bezzaf wallah"]
    (tmp_path / "corpus").mkdir()
    for suffix in (*OUTPUT_SUFFIXES, ".jsonl.zst"):
        write_table({"text": texts}, tmp_path / f"corpus/shard{suffix}")
    choices = {
        "labelled": "--spans --use-names --labels countries --group-by text",
        "kept": "--as-is --keep EG --min-dialectness 0.5 --members fast",
    }
    for folder, options in choices.items():
        run(light / "nadi", "predict", "corpus", "-o", folder, *options.split(), cwd=tmp_path)
    for shard in (tmp_path / "corpus").iterdir():
        assert read_table(tmp_path / "labelled" / shard.name)["nadi_dialect"][0].as_py() == "EG"
        assert read_table(tmp_path / "kept" / shard.name).to_pydict() == {"text": [TWEET]}

    script = f"import nadi_core; print(*nadi_core.load().scores({texts!a}).predicted)"
    printed = run(light / "python", "-c", script, cwd=tmp_path)
    assert printed.split() == model.scores(texts).predicted.tolist()


def test_the_light_install_adapts(light, tmp_path):
    (tmp_path / "tweets.txt").write_text("\n".join(sample_corpus().texts), "utf-8")
    printed = run(light / "nadi", "predict", "tweets.txt", "--adapt", cwd=tmp_path)
    assert len(printed.splitlines()) == len(sample_corpus())


def test_the_light_install_says_what_the_app_needs(light, tmp_path):
    assert "serve" in run(light / "nadi", "--help", cwd=tmp_path)
    command = [light / "nadi", "serve"]
    done = subprocess.run(command, cwd=tmp_path, env=OUTSIDE, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "`pip install .`" in done.stderr
