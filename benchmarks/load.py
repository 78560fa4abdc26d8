"""Fifty visitors type for two minutes while another uploads the largest file allowed.

python -m benchmarks.load [DATA] [--tab errors] [--clients 50] [--seconds 120] [--pause 1]
"""

import argparse
import random
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import psutil

from benchmarks.app import fill_workspace, print_table
from benchmarks.served import Page, RefusedError, served
from nadi_core.corpus import Corpus
from nadi_core.limits import MAX_VISITOR_ROWS, UPLOAD

# The rest type in the page.
API_SHARE = 0.2


@dataclass
class Tally:
    """Each call's seconds by its kind, and why any had no answer."""

    seconds: dict[str, list[float]] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    def attempt(self, kind: str, call: Callable[[], object]) -> None:
        start = time.perf_counter()
        try:
            call()
        except (RefusedError, httpx.HTTPError, ValueError) as error:
            busy = "busy" in str(error) or "Queue is full" in str(error)
            self.failures.append("busy" if busy else repr(error))
        else:
            self.seconds.setdefault(kind, []).append(time.perf_counter() - start)


def write_largest(train: Corpus, path: Path, rows: int) -> None:
    """As many rows as allowed, with a column that pads them to as many bytes."""
    pairs = islice(cycle(zip(train.texts, train.require_gold(), strict=True)), rows)
    lines = [f"{' '.join(text.split())}\t{label}\t".encode() for text, label in pairs]
    spare = UPLOAD.bytes - sum(map(len, lines)) - 100
    ending = b"x" * (spare // rows - 1) + b"\n"
    path.write_bytes(b"text\tlabel\tpadding\n" + ending.join(lines) + ending)


def upload_to_batch(page: Page, path: Path) -> None:
    (result,) = page.call(page.drop_on_batch(path))
    if "batch-summary" not in result:
        raise RefusedError(result)


def upload_to_errors(page: Page, path: Path) -> None:
    mark = 'data-workbench="errors"'
    page.call(page.listener("upload", mark), url={}, kind="corpus", file=page.upload(path))
    (result,) = page.settled(page.listener("select", mark), url={"set": "_upload"})
    if path.name not in result:
        raise RefusedError(result)


def upload_to_dialects(page: Page, path: Path) -> None:
    page.call(page.listener("upload", "dialects-file"), file=page.upload(path))
    chooser, *_ = page.settled(page.listener("click", "dialects-chooser"), value="_upload")
    if path.name not in chooser:
        raise RefusedError(chooser)


# Each tab's way to take a file, and the most rows that it takes from a visitor.
UPLOADS = {
    "batch": (upload_to_batch, UPLOAD.rows),
    "dialects": (upload_to_dialects, UPLOAD.rows),
    "errors": (upload_to_errors, MAX_VISITOR_ROWS),
}


def megabytes(processes: Sequence[psutil.Process]) -> float:
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total / 1e6


def measure(home: Path, options: argparse.Namespace) -> dict[str, str]:
    train, dev = fill_workspace(home, options.data, options.rows)
    largest = home / "largest.tsv"
    send, upload_rows = UPLOADS[options.tab]
    write_largest(train, largest, upload_rows)
    tally = Tally()

    def visit(number: int, page: Page) -> None:
        chance = random.Random(number)
        by_api = number < options.clients * API_SHARE
        kind, ask = ("API", partial(page.api, "classify")) if by_api else ("Typing", page.type)
        with page.open():
            while time.monotonic() < end:
                time.sleep(chance.uniform(0, 2 * options.pause))
                tally.attempt(kind, partial(ask, chance.choice(dev.texts)))

    def upload(page: Page) -> None:
        with page.open():
            while time.monotonic() < end:
                tally.attempt("Upload", partial(send, page, largest))

    with served(home, "--public") as server, ThreadPoolExecutor(options.clients + 1) as pool:
        uploader, *pages = [Page(server.url) for _ in range(options.clients + 1)]
        uploader.type("شلونك اليوم")
        process, own, whole = psutil.Process(server.pid), [], []
        end = time.monotonic() + options.seconds
        running = [pool.submit(visit, *pair) for pair in enumerate(pages)]
        running.append(pool.submit(upload, uploader))
        while time.monotonic() < end:
            own.append(megabytes([process]))
            whole.append(megabytes([process, *process.children(recursive=True)]))
            time.sleep(0.5)
        for client in running:
            client.result()
        tracebacks = server.log.read_text("utf-8").count("Traceback")

    failures = Counter(tally.failures)
    uploads = tally.seconds.pop("Upload", [])
    figures = {
        "Load": f"{options.clients} clients for {options.seconds} s, each pausing {options.pause} s"
        f" on average between tweets; {len(train):,} reference tweets",
        f"Uploads to the {options.tab} tab": f"{len(uploads)} of {upload_rows:,} rows and "
        f"{largest.stat().st_size / 1e6:.0f} MB, in {np.mean(uploads):.0f} s each",
    }
    for kind, seconds in sorted(tally.seconds.items(), reverse=True):
        median, slow = np.percentile(seconds, [50, 95]) * 1e3
        name = f"{kind}: answers, median, 95th percentile"
        figures[name] = f"{len(seconds):,}, {median:,.0f} ms, {slow:,.0f} ms"
    quarters = ", ".join(f"{np.median(quarter):,.0f}" for quarter in np.array_split(own, 4))
    return figures | {
        "Told that the server is busy": str(failures.pop("busy", 0)),
        "Other errors": str(dict(failures) or 0),
        "Tracebacks in the server's log": str(tracebacks),
        "Server's memory in each quarter of the run": f"{quarters} MB",
        "Peak memory, with its worker": f"{max(whole):,.0f} MB",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared/data"))
    parser.add_argument("--tab", choices=UPLOADS, default="batch", help="where the file goes")
    parser.add_argument("--clients", type=int, default=50)
    parser.add_argument("--seconds", type=int, default=120)
    parser.add_argument("--pause", type=float, default=1, help="mean seconds between tweets")
    parser.add_argument("--rows", type=int, help="use only this many reference tweets")
    options = parser.parse_args()
    with TemporaryDirectory() as home:
        print_table(measure(Path(home), options))


if __name__ == "__main__":
    main()
