"""Time reading and writing each format, on a small file and on a large one.

    python -m benchmarks.formats [--rows 100000]

The texts are the shipped sample's, repeated. Times are CPU time, and the best of several runs.
"""

import argparse
import json
import math
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle
from pathlib import Path

import pandas as pd
import pyarrow as pa

from nadi_core.data.columns import Columns
from nadi_core.data.table import open_table
from nadi_core.data.writing import write_table
from nadi_core.reports.tables import to_markdown
from nadi_core.workspace.sample import sample_corpus

SMALL_ROWS = 50
TABLES = ("a.parquet", "a.csv", "a.tsv", "a.jsonl", "a.csv.gz", "a.xlsx")
SLOW = ("a.xlsx", "captions.srt")
# How each of the other formats saves the row that has this id and this text.
LINES: dict[str, Callable[[str, str], str]] = {
    "lines.txt": lambda _, text: text,
    "chat.txt": lambda _, text: f"14/03/2026, 21:00 - Ali: {text}",
    "captions.srt": lambda id_, text: f"{id_}\n00:00:01,000 --> 00:00:02,000\n{text}\n",
    "nested.jsonl": lambda id_, text: json.dumps({"id": id_, "text": text, "meta": {"n": [1, 2]}}),
    "pages.jsonl": lambda id_, text: json.dumps({"data": [{"id": id_, "text": text}]}),
    "x_api.jsonl": lambda id_, text: json.dumps(
        {"id_str": id_, "text": text[:9], "extended_tweet": {"full_text": text}, "user": {"id": 7}}
    ),
}


def cpu_seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def read(path: Path, rows: int) -> None:
    with open_table(path, Columns()) as table:
        assert sum(len(chunk.rows[table.text_column]) for chunk in table) == rows


def measure(folder: Path, name: str, rows: int, repeats: int) -> tuple[float, float]:
    """Return the seconds to read a file, and to write it, which is NaN if nadi does not."""
    path, writing = folder / name, math.nan
    ids = [str(1294030472427835393 + row) for row in range(rows)]
    texts = [text for _, text in zip(ids, cycle(sample_corpus().texts))]
    table = pa.table({"id": ids, "text": texts, "likes": range(rows)})
    if name in TABLES:
        writing = cpu_seconds(partial(write_table, table, path), repeats)
    elif name in LINES:
        path.write_text("\n".join(map(LINES[name], ids, texts)), "utf-8")
    else:
        path.write_text(json.dumps(table.to_pylist(), indent=1))
    return cpu_seconds(partial(read, path, rows), repeats), writing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000, help="slow formats get a twentieth")
    large = parser.parse_args().rows
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for name in (*TABLES, "array.json", *LINES):
            rows = large // 20 if name in SLOW else large
            small, _ = measure(Path(folder), name, SMALL_ROWS, 10)
            reading, writing = measure(Path(folder), name, rows, 2)
            results.append((name, 1e3 * small, 1e6 * reading / rows, 1e6 * writing / rows))
    columns = ["File", f"Read {SMALL_ROWS} rows, ms", "Read, µs a row", "Write, µs a row"]
    print(to_markdown(pd.DataFrame(results, columns=columns)))


if __name__ == "__main__":
    main()
