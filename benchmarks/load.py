"""The server's start, and the server under a crowd, with 96,000 reference tweets.

python -m benchmarks.load start                                   a cold start, and one typist
python -m benchmarks.load typing [--tab errors] [--seconds 120]   typing beside the largest upload
python -m benchmarks.load api [--seconds 20]                      POST /v1/classify, flat out
python -m benchmarks.load memory [--seconds 1200]                 uploads by pages that stay open

The clients are threads of this process. Give it a core of its own, or it is what gets measured.
Indexing the reference takes a while; `--home FOLDER` keeps it for the next trial.
"""

import argparse
import http.client
import json
import random
import shutil
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import pandas as pd
import psutil

import nadi_core
from nadi_core.analysis.evidence import MAX_EVIDENCE_LENGTH
from nadi_core.corpus import Corpus
from nadi_core.data.reading import read_corpus
from nadi_core.reports.tables import to_markdown
from nadi_core.support.limits import MAX_VISITOR_ROWS, UPLOAD
from nadi_core.workspace import Workspace
from tests.served import Page, RefusedError, Server, served

# Each tab's slot, the most rows that it takes from a visitor, and a mark of its finished view.
UPLOADS = {
    "batch": ("batch", UPLOAD.rows, "batch-summary"),
    "dialects": ("dialects", UPLOAD.rows, "dialects-shares"),
    "errors": ("set", MAX_VISITOR_ROWS, "tweet-row"),
}
_UPLOADED = {"set": "_upload", "source": "_upload"}
_AS_A_BROWSER = {"Content-Type": "application/json", "Accept-Encoding": "gzip, br"}
Client = Callable[[], None]
Figures = dict[str, str]


class Trial:
    """Runs clients for a time, and keeps their calls' seconds and the server's memory."""

    def __init__(self, server: Server, seconds: float) -> None:
        self.server, self.length, self.end = server, seconds, 0.0
        self.seconds: defaultdict[str, list[float]] = defaultdict(list)
        self.failures: Counter[str] = Counter()
        self.own: list[float] = []
        self.whole: list[float] = []
        self.cpu = 0.0

    def repeat(self, kind: str, call: Callable[[], object], pause: float = 0) -> None:
        chance = random.Random(id(call))
        while time.monotonic() < self.end:
            time.sleep(chance.uniform(0, 2 * pause))
            start = time.perf_counter()
            try:
                call()
            except TimeoutError:
                return
            except (RefusedError, httpx.HTTPError, OSError) as error:
                self.failures[str(error)[:80]] += 1
            else:
                self.seconds[kind].append(time.perf_counter() - start)

    def run(self, clients: Sequence[Client]) -> None:
        process = psutil.Process(self.server.pid)
        self.end, before = time.monotonic() + self.length, sum(process.cpu_times()[:2])
        with ThreadPoolExecutor(len(clients)) as pool:
            running = [pool.submit(client) for client in clients]
            while time.monotonic() < self.end:
                self.own.append(_megabytes([process]))
                self.whole.append(_megabytes([process, *process.children(recursive=True)]))
                time.sleep(0.5)
            self.cpu = sum(process.cpu_times()[:2]) - before
            for client in running:
                client.result()

    def latency(self, kind: str) -> Figures:
        calls = self.seconds[kind]
        median, slow = np.percentile(calls, [50, 95]) * 1e3
        return {
            f"{kind}: answers a second, median, 95th percentile, server's CPU time a call": (
                f"{len(calls) / self.length:,.0f}, {median:,.0f} ms, {slow:,.0f} ms, "
                f"{self.cpu / len(calls) * 1e3:.2f} ms"
            )
        }

    def health(self) -> Figures:
        parts = np.array_split(self.own, 10 if self.length >= 600 else 4)
        medians = ", ".join(f"{np.median(part):,.0f}" for part in parts)
        return {
            "Calls without an answer": str(dict(self.failures) or 0),
            "Tracebacks in the log": str(self.server.log.read_text("utf-8").count("Traceback")),
            f"Server's memory in {len(parts)} equal parts of the run": f"{medians} MB",
            "Peak memory, with its workers": f"{max(self.whole):,.0f} MB",
        }


def _megabytes(processes: Sequence[psutil.Process]) -> float:
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total / 1e6


def poster(server: Server, route: str, body: Callable[[], object]) -> Client:
    """Return a client that posts over one connection.

    httpx is not used, because it would cost more for each call than the server does.
    """
    connection = http.client.HTTPConnection(server.url.removeprefix("http://"))

    def post() -> None:
        content = json.dumps(body()).encode()
        connection.request("POST", route, content, _AS_A_BROWSER)
        response = connection.getresponse()
        if response.read() == b"null" or response.status >= 300:
            raise RefusedError(f"{route} answered {response.status}")

    return post


def write_file(train: Corpus, path: Path, rows: int, size: int = 0) -> Path:
    """Write a file of `rows` labelled tweets, with a column that pads it to `size` bytes."""
    labelled = list(zip(train.texts, train.require_gold(), strict=True))
    random.Random(0).shuffle(labelled)
    pairs = islice(cycle(labelled), rows)
    lines = [f"{' '.join(text.split())}\t{label}\t".encode() for text, label in pairs]
    ending = b"x" * ((size - sum(map(len, lines)) - 100) // rows - 1) + b"\n"
    path.write_bytes(b"text\tlabel\tpadding\n" + ending.join(lines) + ending)
    return path


def upload(trial: Trial, page: Page, tab: str, path: Path) -> None:
    slot, _, mark = UPLOADS[tab]
    page.drop(tab, slot, path)
    while (reply := page.call(tab, "show", _UPLOADED))["waiting"]:
        if time.monotonic() > trial.end:
            raise TimeoutError
        time.sleep(0.4)
    if mark not in reply["html"]:
        raise RefusedError(f"The {tab} tab did not take the file.")


def typist(server: Server, dev: Corpus) -> Client:
    page = Page(server.url)

    def body() -> object:
        return page.request("classify", "show", typed={"tweet": random.choice(dev.texts)})

    return poster(server, "/gradio_api/component_server/", body)


def typing(server: Server, train: Corpus, dev: Corpus, asked: argparse.Namespace) -> Figures:
    trial, rows = Trial(server, asked.seconds or 120), UPLOADS[asked.tab][1]
    largest = write_file(train, server.temporary / "largest.tsv", rows, UPLOAD.bytes)
    sending = partial(upload, trial, Page(server.url), asked.tab, largest)
    typists = [
        partial(trial.repeat, "Typing", typist(server, dev), asked.pause)
        for _ in range(asked.clients)
    ]
    trial.run([*typists, partial(trial.repeat, "Upload", sending)])
    uploads = trial.seconds["Upload"]
    return {
        "Load": f"{asked.clients} visitors, each pausing {asked.pause} s on average",
        f"Uploads to the {asked.tab} tab": f"one after another, of {rows:,} rows and "
        f"{largest.stat().st_size / 1e6:.0f} MB; {len(uploads)} ended in the run",
        **trial.latency("Typing"),
        **trial.health(),
    }


def api(server: Server, _train: Corpus, dev: Corpus, asked: argparse.Namespace) -> Figures:
    figures, rates = {"Load": f"{asked.clients} clients, with no pause"}, []
    # The first route does nothing for a page that the server does not know.
    for route in ("/nadi-leave", "/v1/classify"):
        trial = Trial(server, asked.seconds or 20)
        posts = [
            poster(server, route, lambda: {"text": random.choice(dev.texts)})
            for _ in range(asked.clients)
        ]
        trial.run([partial(trial.repeat, route, post) for post in posts])
        figures |= trial.latency(route)
        rates.append(len(trial.seconds[route]))
    return figures | {"Rate against the empty route": f"{rates[1] / rates[0]:.2f}"} | trial.health()


def memory(server: Server, train: Corpus, _: Corpus, asked: argparse.Namespace) -> Figures:
    trial = Trial(server, asked.seconds or 1200)
    file = write_file(train, server.temporary / "set.tsv", asked.rows)
    pages: list[Page] = []

    def visit(tab: str) -> None:
        pages.append(Page(server.url))
        upload(trial, pages[-1], tab, file)

    def stay_open() -> None:
        for page in list(pages):
            page.call("corpora", "show", idle=True)

    tabs = cycle(UPLOADS)
    visits = partial(trial.repeat, "Upload", lambda: visit(next(tabs)), asked.rest)
    trial.run([*[visits] * asked.uploaders, partial(trial.repeat, "Still open", stay_open, 60)])
    uploads = f"{len(trial.seconds['Upload'])} of {asked.rows:,} rows in {trial.length} s"
    return {"Uploads, each by a new page, to each tab in turn": uploads, **trial.health()}


def start(workspace: Workspace, dev: Corpus) -> Figures:
    """First with nothing cached, as after an install or a Space's restart, and then with all."""
    with TemporaryDirectory() as cold:
        shutil.copytree(workspace.folder, Path(cold, workspace.folder.name))
        since = time.perf_counter()
        with served(Path(cold), "--public") as server:
            page = Page(server.url)
            while "map" not in page.call("map", "show")["figures"]:
                time.sleep(0.4)
            mapped = time.perf_counter() - since
    since = time.perf_counter()
    with served(workspace.home, "--public") as server:
        (page := Page(server.url)).http.get("/").raise_for_status()
        serving = time.perf_counter() - since
        if 'class="cluster tally"' not in page.type("شلونك اليوم"):
            raise RuntimeError("The first answer has no neighbours.")
        answering, since = time.perf_counter() - since, time.perf_counter()
        page.type(" ".join(dev.texts[:100])[:MAX_EVIDENCE_LENGTH])
        longest, trial = time.perf_counter() - since, Trial(server, 10)
        trial.run([partial(trial.repeat, "One typist", typist(server, dev))])
        return {
            f"Cold start, to a map of {len(dev):,} tweets": f"{mapped:.1f} s",
            "Warm start, to the page": f"{serving:.1f} s",
            "Warm start, to a first answer with neighbours": f"{answering:.1f} s",
            f"Every panel for {MAX_EVIDENCE_LENGTH:,} characters": f"{longest * 1e3:.0f} ms",
            **trial.latency("One typist"),
            **trial.health(),
        }


def filled(home: Path, train: Corpus, dev: Corpus) -> Workspace:
    """Return a workspace with `train` as its indexed reference, and `dev` for evaluation."""
    workspace = Workspace(home)
    if not workspace.folder.exists():
        workspace.add("train", train, "reference", public=True)
        workspace.add("dev", dev, "evaluation", public=True)
    workspace.index(nadi_core.load(), workspace.corpus("train"))
    return workspace


def main() -> None:
    trials = {trial.__name__: trial for trial in (typing, api, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trial", choices=["start", *trials])
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared/data"))
    parser.add_argument("--home", type=Path, help="a new folder, or that of an earlier trial")
    parser.add_argument("--tab", choices=UPLOADS, default="batch", help="where the file goes")
    parser.add_argument("--clients", type=int, default=50)
    parser.add_argument("--uploaders", type=int, default=3, help="in the trial of memory")
    parser.add_argument("--rows", type=int, default=MAX_VISITOR_ROWS, help="in each such upload")
    parser.add_argument("--rest", type=float, default=0, help="mean seconds between such uploads")
    parser.add_argument("--reference", type=int, help="use only this many reference tweets")
    parser.add_argument("--seconds", type=int)
    parser.add_argument("--pause", type=float, default=1, help="mean seconds between tweets")
    asked = parser.parse_args()
    with TemporaryDirectory() as scratch:
        train, dev = (read_corpus(asked.data / f"qadi_{part}.parquet") for part in ("train", "dev"))
        step = len(train) // asked.reference if asked.reference else 1
        reference = train.take([row % step == 0 for row in range(len(train))])
        workspace = filled(asked.home or Path(scratch), reference, dev)
        if asked.trial == "start":
            figures = start(workspace, dev)
        else:
            with served(workspace.home, "--public") as server:
                Page(server.url).type("شلونك اليوم")
                figures = trials[asked.trial](server, train, dev, asked)
    print(to_markdown(pd.DataFrame(figures.items(), columns=["Measure", "Result"])))


if __name__ == "__main__":
    main()
