"""Local servers, so that no test reaches the real addresses of the known sources."""

import csv
import hashlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pyarrow as pa
import pyarrow.parquet as pq

from nadi_core.workspace.sample import sample_corpus
from nadi_core.workspace.sources import QADI_TEST

QADI_LABELS = "OM SD SA KW QA LB JO SY IQ MA EG PL YE BH DZ AE TN LY".split()  # noqa: SIM905


class QuietHandler(BaseHTTPRequestHandler):
    def reply(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def running(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Files(QuietHandler):
    def do_GET(self):
        name = self.path.rpartition("/")[2]
        path = self.server.folder / name
        if not self.path.startswith("/stored/"):
            # The real hosts redirect too.
            self.server.requests.append(name)
            self.reply(302, Location=f"/stored/{name}")
        elif not path.is_file():
            self.reply(404)
        elif name in self.server.cut_short:
            self.reply(200, path.read_bytes()[:100], **{"Content-Length": path.stat().st_size})
        else:
            self.reply(200, path.read_bytes())


@contextmanager
def serving_files(folder):
    """A server whose `url` can be NADI_MIRROR. It breaks off the files named in `cut_short`."""
    with running(_Files) as server:
        server.folder, server.requests, server.cut_short = folder, [], set()
        yield server


def sample_rows():
    """The sample's (text, label) pairs, with QADI's code for Palestine."""
    sample = sample_corpus()
    return list(zip(sample.texts, (code.replace("PS", "PL") for code in sample.gold), strict=True))


def write_test_set(folder, rows, monkeypatch):
    """Publish `rows` as the QADI test set, as far as this process can tell."""
    content = "".join(f"{text}\t{label}\n" for text, label in rows).encode()
    (folder / QADI_TEST.file_name).write_bytes(content)
    monkeypatch.setitem(vars(QADI_TEST), "sha256", hashlib.sha256(content).hexdigest())


def write_qadi(folder, rows):
    table = pa.table(
        {
            "id": [1175358310087892992 + number for number in range(len(rows))],
            "label": [QADI_LABELS.index(label) for _, label in rows],
            "text": [text for text, _ in rows],
        }
    )
    splits = {"train": table[20:], "validation": table[:10], "test": table[10:20]}
    for split, part in splits.items():
        pq.write_table(part, folder / f"{split}-00000-of-00001.parquet")


def write_arsarcasm(folder, rows):
    with (folder / "training_data.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["tweet", "sarcasm", "sentiment", "dialect"])
        writer.writerows([text, "FALSE", "NEU", dialect] for text, dialect in rows)
