"""Time and peak memory of the whole `nadi predict` command as a file grows.

python -m benchmarks.scale [DATA] [--rows 100000 1000000] [--cases parquet csv jobs ...]
python -m benchmarks.scale --rows 100000 1000000 10000000 --cases parquet

The rows are real tweets with their words shuffled, so that hardly any two are alike. Memory is the
resident size of the command and its workers together, sampled 50 times a second. Ten million
rows take about 3 GB of TMPDIR as Parquet, and 7 GB as CSV.
"""

import argparse
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pyarrow as pa

from nadi_core.data.chunks import CHUNK_ROWS
from nadi_core.data.reading import read_corpus
from nadi_core.data.writing import table_writer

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


def measure(words: Sequence[object]) -> tuple[float, float, int]:
    """Run a command, and return its seconds by the clock and of CPU time, and its peak bytes."""
    command = list(map(str, words))
    start, used, peak = time.perf_counter(), os.times(), 0
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children()] if "--jobs" in command else [process]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.02)
        if process.returncode:
            sys.exit(process.stderr.read())
    cpu = os.times().children_user + os.times().children_system
    return time.perf_counter() - start, cpu - used.children_user - used.children_system, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared/data"))
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--cases", nargs="+", choices=CASES, default=["parquet", "csv", "jsonl"])
    arguments = parser.parse_args()
    print("| Format | Options | Rows | Seconds | CPU seconds | Rows a second | Peak memory |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for suffix, options in (CASES[name] for name in arguments.cases):
        for rows in arguments.rows:
            with TemporaryDirectory() as folder:
                source = Path(folder, f"tweets{suffix}")
                with table_writer(source, SCHEMA, []) as write:
                    for batch in tweets(arguments.data, rows):
                        write(batch)
                words = ["predict", source, "-o", source.with_stem("out"), *options.split()]
                seconds, cpu, peak = measure([sys.executable, "-m", "nadi_core", *words])
            print(
                f"| {suffix[1:]} | {f'`{options}`' if options else 'none'} | {rows:,} "
                f"| {seconds:.1f} | {cpu:.1f} | {rows / seconds:,.0f} | {peak / 1e6:,.0f} MB |"
            )


if __name__ == "__main__":
    main()
