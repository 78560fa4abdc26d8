"""Time and peak memory of the whole `nadi predict` command as a file grows.

python -m benchmarks.scale [DATA] [--rows 100000 1000000] [--cases parquet csv jobs ...]
python -m benchmarks.scale --rows 100000 1000000 10000000 --cases parquet

The rows are real tweets with their words shuffled, so that hardly any two are alike. Memory is the
resident size of the command and its workers together, sampled five times a second. Ten million
rows take about 3 GB of TMPDIR as Parquet, and 7 GB as CSV.
"""

import argparse
import os
import random
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import cycle, islice, product
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from threading import Thread
from typing import NamedTuple

import pandas as pd
import psutil
import pyarrow as pa

from nadi_core.data.chunks import CHUNK_ROWS
from nadi_core.data.reading import read_corpus
from nadi_core.data.writing import table_writer
from nadi_core.reports.tables import to_markdown

SOURCES = ("qadi_train.parquet", "qadi_extra5.parquet", "other_dialect_corpora.parquet")
# The format of the input and the output, and the command's options.
CASES = {
    "parquet": (".parquet", ""),
    "csv": (".csv", ""),
    "tsv": (".tsv", ""),
    "jobs": (".parquet", "--jobs 2"),
    "jsonl": (".jsonl", ""),
    "as-is": (".jsonl", "--as-is --keep EG,SD"),
    "xlsx": (".xlsx", ""),
}
FIRST_ID = 1_294_030_472_427_835_393
SCHEMA = pa.schema({"id": pa.int64(), "text": pa.string()})


def tweets(data: Path, rows: int, batch_rows: int = CHUNK_ROWS) -> Iterator[pa.RecordBatch]:
    """Yield the rows a batch at a time, so that ten million rows need no more memory than a few."""
    shuffler = random.Random(0)
    real = [text for name in SOURCES for text in read_corpus(data / name, gold="ignored").texts]
    shuffler.shuffle(real)
    words = map(str.split, cycle(real))
    for start in range(0, rows, batch_rows):
        ids = range(FIRST_ID + start, FIRST_ID + min(start + batch_rows, rows))
        texts = [" ".join(shuffler.sample(row, len(row))) for row in islice(words, len(ids))]
        yield pa.record_batch({"id": ids, "text": texts}, SCHEMA)


class Cost(NamedTuple):
    """What a command took, together with its workers."""

    seconds: float
    cpu_seconds: float
    peak_bytes: int

    def columns(self, rows: int) -> dict[str, object]:
        return {
            "Seconds": self.seconds,
            "CPU seconds": self.cpu_seconds,
            "Rows a second": f"{round(rows / self.seconds, -2):,.0f}",
            "Peak MB": f"{self.peak_bytes / 1e6:,.0f}",
        }


def measure(words: Sequence[object]) -> Cost:
    """Run a command, which must succeed."""
    sizes = [0]

    def watch_memory(process: psutil.Popen) -> None:
        with suppress(psutil.NoSuchProcess):
            while process.is_running():
                family = [process, *process.children()]
                with suppress(psutil.NoSuchProcess):
                    sizes.append(sum(member.memory_info().rss for member in family))
                # Looking more often would take time from a command that uses every core.
                time.sleep(0.2)

    start, before = time.perf_counter(), os.times()
    with TemporaryFile("w+") as errors:
        with psutil.Popen(list(map(str, words)), stderr=errors) as process:
            Thread(target=watch_memory, args=[process], daemon=True).start()
        if process.returncode:
            errors.seek(0)
            sys.exit(errors.read())
    seconds, after = time.perf_counter() - start, os.times()
    user = after.children_user - before.children_user
    return Cost(seconds, user + after.children_system - before.children_system, max(sizes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared/data"))
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--cases", nargs="+", choices=CASES, default=["parquet", "csv", "jsonl"])
    arguments = parser.parse_args()
    results = []
    with TemporaryDirectory() as folder:
        for name, rows in product(arguments.cases, arguments.rows):
            suffix, options = CASES[name]
            source = Path(folder, f"{rows}{suffix}")
            if not source.exists():
                with table_writer(source, SCHEMA, []) as write:
                    for batch in tweets(arguments.data, rows):
                        write(batch)
            words = ["predict", source, "-o", target := source.with_stem("out"), *options.split()]
            cost = measure([sys.executable, "-m", "nadi_core", *words])
            target.unlink()
            case = {"Format": suffix[1:], "Options": options, "Rows": f"{rows:,}"}
            results.append(case | cost.columns(rows))
    print(to_markdown(pd.DataFrame(results)))


if __name__ == "__main__":
    main()
