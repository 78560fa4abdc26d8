"""The server under a crowd.

python -m benchmarks.load typing [--tab errors] [--seconds 120]   typing beside the largest upload
python -m benchmarks.load api [--seconds 20]                      POST /v1/classify, flat out
python -m benchmarks.load memory [--seconds 1200]                 uploads by pages that stay open

The clients are threads of this process. Give it a core of its own, or it is what gets measured.
"""

import argparse
import http.client
import json
import random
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
import psutil

from benchmarks.app import fill_workspace, print_table
from nadi_core.corpus import Corpus
from nadi_core.limits import MAX_VISITOR_ROWS, UPLOAD
from tests.served import Page, RefusedError, Server, served

# Each tab's slot, the most rows that it takes from a visitor, and a mark of its finished view.
UPLOADS = {
    "batch": ("batch", UPLOAD.rows, "batch-summary"),
    "dialects": ("dialects", UPLOAD.rows, "dialects-shares"),
    "errors": ("set", MAX_VISITOR_ROWS, "tweet-row"),
}
_UPLOADED = {"set": "_upload", "source": "_upload"}
Client = Callable[[], None]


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

    def latency(self, kind: str) -> dict[str, str]:
        calls = self.seconds[kind]
        median, slow = np.percentile(calls, [50, 95]) * 1e3
        return {
            f"{kind}: answers a second, median, 95th percentile, server's CPU time a call": (
                f"{len(calls) / self.length:,.0f}, {median:,.0f} ms, {slow:,.0f} ms, "
                f"{self.cpu / len(calls) * 1e3:.2f} ms"
            )
        }

    def health(self) -> dict[str, str]:
        quarters = ", ".join(f"{np.median(part):,.0f}" for part in np.array_split(self.own, 4))
        return {
            "Calls without an answer": str(dict(self.failures) or 0),
            "Tracebacks in the log": str(self.server.log.read_text("utf-8").count("Traceback")),
            "Server's memory in each quarter of the run": f"{quarters} MB",
            "Peak memory, with its workers": f"{max(self.whole):,.0f} MB",
        }


def _megabytes(processes: Sequence[psutil.Process]) -> float:
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total / 1e6


def poster(server: Server, route: str, body: Callable[[], object]) -> Client:
    """A client on one connection. httpx would cost more for each call than the server does."""
    connection = http.client.HTTPConnection(server.url.removeprefix("http://"))

    def post() -> None:
        content = json.dumps(body()).encode()
        connection.request("POST", route, content, {"Content-Type": "application/json"})
        response = connection.getresponse()
        if response.read() == b"null" or response.status >= 300:
            raise RefusedError(f"{route} answered {response.status}")

    return post


def write_file(train: Corpus, path: Path, rows: int, size: int = 0) -> Path:
    """`rows` labelled tweets, with a column that pads them to `size` bytes."""
    pairs = islice(cycle(zip(train.texts, train.require_gold(), strict=True)), rows)
    lines = [f"{' '.join(text.split())}\t{label}\t".encode() for text, label in pairs]
    ending = b"x" * ((size - sum(map(len, lines)) - 100) // rows - 1) + b"\n"
    path.write_bytes(b"text\tlabel\tpadding\n" + ending.join(lines) + ending)
    return path


def upload(trial: Trial, page: Page, tab: str, path: Path) -> None:
    slot, _, mark = UPLOADS[tab]
    page.drop(tab, slot, path)
    if tab == "batch":
        page.act(tab, "classify_file")
    while (reply := page.call(tab, "show", _UPLOADED))["waiting"]:
        if time.monotonic() > trial.end:
            raise TimeoutError
        time.sleep(0.4)
    if mark not in reply["html"]:
        raise RefusedError(f"The {tab} tab did not take the file.")


def typing(server: Server, train: Corpus, dev: Corpus, asked: argparse.Namespace) -> dict[str, str]:
    trial, rows = Trial(server, asked.seconds or 120), UPLOADS[asked.tab][1]
    largest = write_file(train, server.home / "largest.tsv", rows, UPLOAD.bytes)

    def typist() -> Client:
        page = Page(server.url)

        def body() -> object:
            return page.request("classify", "show", typed={"tweet": random.choice(dev.texts)})

        call = poster(server, "/gradio_api/component_server/", body)
        return partial(trial.repeat, "Typing", call, asked.pause)

    sending = partial(upload, trial, Page(server.url), asked.tab, largest)
    trial.run([*(typist() for _ in range(asked.clients)), partial(trial.repeat, "Upload", sending)])
    uploads = trial.seconds["Upload"]
    return {
        "Load": f"{asked.clients} visitors, each pausing {asked.pause} s on average",
        f"Uploads to the {asked.tab} tab": f"one after another, of {rows:,} rows and "
        f"{largest.stat().st_size / 1e6:.0f} MB; {len(uploads)} ended in the run",
        **trial.latency("Typing"),
        **trial.health(),
    }


def api(server: Server, _train: Corpus, dev: Corpus, asked: argparse.Namespace) -> dict[str, str]:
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


def memory(server: Server, train: Corpus, _: Corpus, asked: argparse.Namespace) -> dict[str, str]:
    trial = Trial(server, asked.seconds or 1200)
    file = write_file(train, server.home / "set.tsv", MAX_VISITOR_ROWS)
    pages: list[Page] = []

    def visit(tab: str) -> None:
        pages.append(Page(server.url))
        upload(trial, pages[-1], tab, file)

    def stay_open() -> None:
        for page in list(pages):
            page.call("corpora", "show", idle=True)

    visits = [partial(trial.repeat, "Upload", partial(visit, tab)) for tab in UPLOADS]
    trial.run([*visits, partial(trial.repeat, "Still open", stay_open, 10)])
    uploads = f"{len(trial.seconds['Upload'])} of {MAX_VISITOR_ROWS:,} rows in {trial.length} s"
    return {"Uploads, each by a new page": uploads, **trial.health()}


def main() -> None:
    trials = {trial.__name__: trial for trial in (typing, api, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trial", choices=trials)
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared/data"))
    parser.add_argument("--tab", choices=UPLOADS, default="batch", help="where the file goes")
    parser.add_argument("--clients", type=int, default=50)
    parser.add_argument("--seconds", type=int)
    parser.add_argument("--pause", type=float, default=1, help="mean seconds between tweets")
    parser.add_argument("--rows", type=int, help="use only this many reference tweets")
    asked = parser.parse_args()
    with TemporaryDirectory() as home:
        train, dev = fill_workspace(Path(home), asked.data, asked.rows)
        with served(Path(home), "--public") as server:
            Page(server.url).type("شلونك اليوم")
            print_table(trials[asked.trial](server, train, dev, asked))


if __name__ == "__main__":
    main()
