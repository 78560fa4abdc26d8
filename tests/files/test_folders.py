"""`nadi predict` on a corpus of many shards."""

import gzip
import json
import os
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from unittest.mock import Mock

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from nadi_core.batch import Options, predict_file, predict_folder
from nadi_core.batch.shards import JOURNAL_NAME, find_shards
from nadi_core.batch.summary import word_counts
from nadi_core.data.reading import read_table
from nadi_core.data.table import open_table
from nadi_core.data.writing import write_table
from nadi_core.errors import InputError
from tests.files.samples import TEXTS, many

ROWS = [*(text for _, text in many(120)[1:]), "hello", ""]
NAMES = ["a.jsonl", "b.jsonl", "deep/c.csv", "deep/d.jsonl.gz", "deep/er/e.parquet", "f.tsv.xz"]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def corpus():
    for position, name in enumerate(NAMES):
        write_table({"text": ROWS[position :: len(NAMES)]}, Path("corpus", name))
    return Path("corpus")


def files_in(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {p.relative_to(folder).as_posix(): p for p in paths if p.name != JOURNAL_NAME}


def contents(folder):
    paths = files_in(folder).items()
    return {
        n: gzip.decompress(p.read_bytes()) if n.endswith("gz") else p.read_bytes() for n, p in paths
    }


@pytest.mark.parametrize(
    "options", [Options(), Options(keep="EG,Gulf", as_is=True), Options(keep="MA", spans=True)]
)
def test_each_shard_gets_the_output_that_it_would_get_alone(options, corpus, model):
    run = predict_folder(model, corpus, "out", options)
    assert (run.written, run.skipped, run.failed) == (NAMES, [], {})
    alone = [predict_file(model, corpus / name, f"alone/{name}", options) for name in NAMES]
    assert contents("out") == contents("alone")
    assert Counter(run.total.kept_words) == sum((Counter(s.kept_words) for s in alone), Counter())
    assert run.total.rows == len(ROWS)


def json_lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()


EGYPTIAN, MOROCCAN = ({"n": 1, "text": text} for text in TEXTS[1:3])
ODD_SHARDS = {
    "none": json_lines(MOROCCAN, EGYPTIAN),
    "other keys": json_lines(MOROCCAN | {"full_text": TEXTS[1]}),
    "no last line break": json_lines(MOROCCAN, EGYPTIAN)[:-1],
    "byte-order mark": b"\xef\xbb\xbf" + json_lines(EGYPTIAN),
    "other encoding": json_lines(EGYPTIAN, EGYPTIAN).decode().encode("cp1256"),
    "two on a line": json_lines(EGYPTIAN, EGYPTIAN).replace(b"\n", b"", 1) + b"\n",
    "garbled": json_lines({"n": 1, "text": TEXTS[1].encode().decode("latin-1")}),
}


@pytest.mark.parametrize("oddity", ODD_SHARDS)
def test_json_lines_are_read_as_one_only_where_that_changes_nothing(oddity, model, monkeypatch):
    shards = {
        "a.jsonl": json_lines(EGYPTIAN, MOROCCAN, EGYPTIAN),
        "b.jsonl": ODD_SHARDS[oddity],
        "c.jsonl.gz": gzip.compress(json_lines(MOROCCAN)),
        "d.ndjson": json_lines(EGYPTIAN).replace(b"\n", b"\r\n"),
    }
    Path("corpus").mkdir()
    for name, content in shards.items():
        Path("corpus", name).write_bytes(content)
    options = Options(keep="EG", as_is=True)
    alone = [predict_file(model, f"corpus/{name}", f"alone/{name}", options) for name in shards]
    monkeypatch.setattr("nadi_core.batch.run.open_table", opened := Mock(wraps=open_table))
    run = predict_folder(model, "corpus", "out", options)
    assert contents("out") == contents("alone")
    assert (opened.call_count == 1) == (oddity == "none")
    assert run.total.kept_words == {"EG": sum(summary.kept_words.get("EG", 0) for summary in alone)}
    assert len(run.total.notes) == sum(len(summary.notes) for summary in alone)


def test_two_jobs_write_what_one_does_and_progress_reaches_the_end(corpus, model, monkeypatch):
    monkeypatch.setattr("nadi_core.batch.folder._TASK_FILES", 1)
    steps = {1: [], 2: []}
    for jobs, shares in steps.items():
        predict_folder(model, corpus, f"out{jobs}", Options(jobs=jobs), shares.append)
        assert shares == sorted(shares) and shares[0] < 1 == pytest.approx(shares[-1])
    assert contents("out1") == contents("out2")


def test_the_summary_gives_rows_and_words_for_each_dialect(corpus, model, nadi):
    errors = nadi("predict", corpus, "-o", "out", "--keep", "EG,MA")[2]
    table = {code: cells for code, *cells in map(str.split, errors.splitlines())}
    answers = model.scores(ROWS).predicted
    for code in ("EG", "MA"):
        texts = [text for text, answer in zip(ROWS, answers, strict=True) if answer == code]
        assert table[code] == [str(len(texts))] * 2 + [str(len(" ".join(texts).split()))]
    assert table["und"][1:] == ["0", "0"]
    again = nadi("predict", corpus, "-o", "out", "--keep", "EG,MA")[2]
    assert again.partition("Wrote")[0] in errors
    assert again.endswith("Wrote 0 files to out, and skipped 6 finished before.\n")


def test_words_are_counted_as_python_splits_them():
    texts = ["", " a  b", "c", None, "d\n", "\tهلا والله", ""]
    assert word_counts(pa.array(texts)).tolist() == [0, 2, 1, 0, 1, 2, 0]
    assert word_counts(pa.array(texts)[2:5]).tolist() == [1, 0, 1]


def test_a_second_run_redoes_only_what_changed(corpus, model):
    def written(model=model, **options):
        return predict_folder(model, corpus, "out", Options(**options)).written

    assert (written(), written(jobs=2)) == (NAMES, [])
    # The same size and the same time of modification, as `cp -p` may leave them.
    before, lines = (corpus / "a.jsonl").stat(), (corpus / "a.jsonl").read_bytes().splitlines(True)
    (corpus / "a.jsonl").write_bytes(b"".join(reversed(lines)))
    os.utime(corpus / "a.jsonl", ns=(before.st_atime_ns, before.st_mtime_ns))
    Path("out/b.jsonl").unlink()
    Path("out/deep/c.csv").write_text("cut off")
    assert written() == NAMES[:3]
    assert written(keep="EG") == written() == NAMES
    assert written(model.select(use_names=True)) == written(model.select(labels="EG,MA")) == NAMES


def test_a_line_of_the_journal_that_was_cut_off_costs_one_shard(corpus, model):
    predict_folder(model, corpus, "out")
    journal = Path("out", JOURNAL_NAME)
    journal.write_bytes(journal.read_bytes()[:-9])
    assert len(predict_folder(model, corpus, "out").written) == 1
    assert predict_folder(model, corpus, "out").skipped == NAMES


def test_a_newer_journal_is_refused(corpus, model):
    Path("out").mkdir()
    Path("out", JOURNAL_NAME).write_text('{"format": 2}')
    with pytest.raises(InputError, match="newer nadi"):
        predict_folder(model, corpus, "out")


def test_a_bad_shard_is_named_and_the_rest_go_on(corpus, nadi):
    (corpus / "deep/bad.jsonl.gz").write_bytes((corpus / "deep/d.jsonl.gz").read_bytes()[:-20])
    (corpus / "empty.jsonl").touch()
    (corpus / "gone.csv").symlink_to("nowhere")
    status, _, errors = nadi("predict", corpus, "-o", "out")
    assert status == 1
    assert "Failed: deep/bad.jsonl.gz" in errors and "Failed: gone.csv" in errors
    assert set(files_in("out")) == {*NAMES, "empty.jsonl"}

    (corpus / "gone.csv").unlink()
    write_table({"text": TEXTS}, corpus / "deep/bad.jsonl.gz")
    status, _, errors = nadi("predict", corpus, "-o", "out")
    assert (status, "Wrote 1 file to out, and skipped 7" in errors) == (0, True)


def test_an_output_folder_inside_the_input_is_never_read(corpus, predict):
    predict(corpus, "-o", "corpus/out")
    predict(corpus, "-o", "corpus/out")
    # As a shell expands corpus/* and corpus/**/*.jsonl, and then as nadi does.
    predict(*corpus.iterdir(), "-o", "corpus/out")
    predict(*corpus.rglob("*.jsonl"), "-o", "corpus/out")
    predict("corpus/**", "-o", "corpus/out")
    predict(corpus, "-o", "corpus/other")
    assert set(files_in("corpus/out")) == set(files_in("corpus/other")) == set(NAMES)


def test_no_file_that_nadi_did_not_write_is_replaced(corpus, refusal, predict):
    write_table({"text": ["mine"]}, "mine/b.jsonl")
    before = contents(".")
    assert "no earlier run" in refusal("predict", corpus, "-o", "mine")
    assert "replace an input" in refusal("predict", corpus, "-o", corpus)
    assert contents(".") == before
    predict(corpus, "-o", "out")
    assert "replace an input" in refusal("predict", "out", "-o", "out")


@pytest.mark.parametrize(
    ("sources", "names"),
    [
        (["corpus"], NAMES),
        (["corpus/**/*.jsonl*"], ["a.jsonl", "b.jsonl", "deep/d.jsonl.gz"]),
        (["corpus/deep/er", "corpus/a.jsonl", "corpus/a.*"], ["a.jsonl", "deep/er/e.parquet"]),
        (["corpus/deep/c.csv"], ["c.csv"]),
        (["corpus/*.png"], ["logo.png"]),
    ],
)
def test_which_files_are_shards(sources, names, corpus):
    for name in ("README.md", "_SUCCESS", ".a.jsonl.crc", "logo.png", "~$book.xlsx"):
        (corpus / name).touch()
    if sources == ["corpus"]:
        (corpus / "deep/loop").symlink_to(corpus.resolve())
    found = find_shards(sources)
    assert [shard.name.as_posix() for shard in found.shards] == names
    assert ("README.md, logo.png" in "".join(found.notes)) == (sources == ["corpus"])


def test_formats_that_hold_no_answers_get_json_lines_under_distinct_names(predict):
    Path("corpus").mkdir()
    for name in ("a.txt", "b.txt", "part-00000"):
        Path("corpus", name).write_text(TEXTS[0], "utf-8")
    write_table({"text": TEXTS}, "corpus/a.jsonl")
    predict("corpus", "-o", "out")
    lengths = {name: len(read_table(path)) for name, path in files_in("out").items()}
    assert lengths == {"a.jsonl": 4, "a.txt.jsonl": 1, "b.jsonl": 1, "part-00000.jsonl": 1}


def test_as_is_keeps_every_byte_of_the_kept_records(predict, nadi):
    kept = [
        b'\xef\xbb\xbf{ "text":%s,"n":1.50, "id":12345678901234567890123}\r\n',
        b'{"meta": {"url": "a\\/b"}, "text": %s}',
    ]
    kept = [line % json.dumps(TEXTS[1]).encode() for line in kept]
    Path("corpus").mkdir()
    whole = kept[0] + b'{"text": "hello"}\n' + kept[1]
    Path("corpus/a.jsonl.gz").write_bytes(gzip.compress(whole))
    Path("corpus/b.txt").write_bytes(f"hello\n  {TEXTS[1]} \r\n".encode())
    table = pa.table({"text": pa.array([TEXTS[1], "hi"]).dictionary_encode(), "n": [[1], [2]]})
    pq.write_table(table, "corpus/c.parquet")
    predict("corpus", "-o", "out", "--as-is", "--keep", "EG")
    assert gzip.decompress(Path("out/a.jsonl.gz").read_bytes()) == b"".join(kept)
    assert Path("out/b.txt").read_bytes() == f"  {TEXTS[1]} \r\n".encode()
    written = pq.read_table("out/c.parquet")
    assert (written.schema, written.to_pylist()) == (table.schema, table.to_pylist()[:1])
    assert nadi("predict", "corpus/b.txt", "--as-is", "--keep", "und")[1] == "hello\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["corpus"], "-o DIR/"),
        (["corpus", "-o", "out.csv"], "need a folder"),
        (["corpus/*.xml", "-o", "out"], "Found no file"),
        (["corpus", "other/a.csv", "-o", "out"], "no file or folder other/a.csv"),
        (["corpus", "-", "-o", "out"], "Only files"),
        (["corpus", "-o", "out", "--keep", "Egpyt"], "Egypt"),
        (["corpus", "-o", "out", "--submission", "nadi2023"], "one file"),
        (["corpus", "-o", "out", "--as-is", "--spans"], "no place for spans"),
    ],
)
def test_a_wrong_command_writes_nothing(arguments, cause, corpus, refusal):
    assert cause in refusal("predict", *arguments)
    assert list(Path().iterdir()) == [corpus]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has drafts without a name")
def test_a_kill_leaves_only_whole_files_and_the_next_run_finishes(model):
    Path("corpus").mkdir()
    text = "".join(f"{row}\n" for row in ROWS[:100]) * 200
    for number in range(6):
        Path(f"corpus/{number}.txt").write_text(text, "utf-8")
    command = [sys.executable, "-m", "nadi_core", "predict", "corpus", "-o", "out", "--as-is"]
    with subprocess.Popen(command) as process:
        while process.poll() is None and len(files_in("out")) < 2:
            time.sleep(0.005)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert {path.read_text("utf-8") for path in files_in("out").values()} == {text}
    run = predict_folder(model, "corpus", "out", Options(as_is=True))
    assert run.skipped and run.written and run.total.kept == 6 * 20_000
