"""Long files: in pieces, in several processes, in two passes, and cut short."""

import json
import os
import subprocess
import sys
from contextlib import redirect_stderr

import numpy as np
import pytest

from nadi_core.batch import Options, predict_file
from nadi_core.data.chunks import CHUNK_BYTES, CHUNK_ROWS
from nadi_core.data.columns import Columns
from nadi_core.data.table import open_table
from nadi_core.ensemble.adaptation import estimate_shares
from nadi_core.shares.pooling import pool_groups
from tests.files.samples import CLEAN, TEXTS, many, quoted

PREDICT = [sys.executable, "-m", "nadi_core", "predict"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and terminals")


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr("nadi_core.data.chunks.CHUNK_ROWS", 100)


def probabilities(rows, model):
    return np.array([[row["probabilities"].get(code, 0) for code in model.labels] for row in rows])


def test_rows_are_numbered_and_scored_across_chunks(small_chunks, save, predict, model):
    texts = [text for _, text in many(250)[1:]]
    rows = predict(save("a.txt", "\n".join(texts)))
    assert [row["id"] for row in rows] == [str(number) for number in range(1, 251)]
    assert probabilities(rows, model) == pytest.approx(model.scores(texts).probabilities, abs=1e-4)


def test_long_texts_make_short_chunks(save):
    path = save("a.txt", f"{TEXTS[0] * 1000}\n" * 600)
    with open_table(path, Columns()) as table:
        sizes = [chunk.rows.nbytes for chunk in table]
    assert sum(sizes) > 2 * CHUNK_BYTES
    assert max(sizes) < 1.1 * CHUNK_BYTES


def test_several_jobs_give_what_one_does(small_chunks, save, predict):
    path = save("a.csv", quoted(many(450)))
    assert predict(path, "--jobs", 2) == predict(path)


def test_progress_rises_to_the_whole_file(model, save, tmp_path):
    steps = []
    path, target = save("a.csv", quoted(many(1500))), tmp_path / "out.csv"
    summary = predict_file(model, path, target, Options(), lambda *step: steps.append(step))
    assert len(steps) > 2
    assert steps == sorted(set(steps))
    assert steps[-1] == (1500, 1)
    assert summary.rows == summary.kept == sum(summary.counts.values()) == 1500


def test_adapting_in_chunks_equals_adapting_the_whole(small_chunks, save, predict, model):
    table = [*many(350), ["last", "hello"]]
    scores = model.scores([text for _, text in table[1:]])
    adapted = estimate_shares(scores, model.dev_scores).adapt(scores).probabilities
    assert abs(adapted - scores.probabilities).max() > 0.05
    rows = predict(save("a.csv", quoted(table)), "--adapt")
    assert probabilities(rows, model) == pytest.approx(adapted, abs=1e-3)
    assert rows[-1]["reason"]


def test_a_set_too_small_to_adapt_to_is_left_as_it_is(nadi):
    _, output, errors = nadi("predict", CLEAN, "--adapt")
    assert output == nadi("predict", CLEAN)[1]
    assert "Not adapted" in errors


def test_a_group_shares_one_answer(save, predict, model):
    table = [["author", "text"], *zip("aba", TEXTS, strict=False), ["", TEXTS[3]], ["a", "hi"]]
    rows = predict(save("a.csv", quoted(table)), "--group-by", "author")
    scores = model.scores(TEXTS)
    a, b = pool_groups(scores.take([0, 1, 2]), "aba", model.dev_scores).probabilities
    expected = np.array([a, b, a, scores.probabilities[3], 0 * a])
    assert probabilities(rows, model) == pytest.approx(expected, abs=1e-4)


def test_copies_count_once_in_a_group_and_each_row_keeps_its_dialectness(save, predict, model):
    vague = "والله الدوام اليوم كان طويل كثير"
    table = [["author", "text"], ["a", vague], *[["b", f"RT @user: {vague}"]] * 5]
    table += [["c", TEXTS[1]], ["c", "أعلنت الوزارة اليوم عن خطة جديدة"]]
    rows = predict(save("a.csv", quoted(table)), "--group-by", "author")
    assert rows[1]["probabilities"] == pytest.approx(rows[0]["probabilities"], abs=0.01)
    assert rows[-1]["variety"] == rows[-2]["variety"]
    own = [answer.dialectness for answer in model.predict([text for _, text in table[1:]])]
    assert [row["dialectness"] for row in rows] == own


@posix_only
def test_a_terminal_shows_a_progress_bar(predict, tmp_path, monkeypatch):
    screen, terminal = os.openpty()
    monkeypatch.setenv("TERM", "xterm")
    with os.fdopen(terminal, "w", encoding="utf-8") as errors, redirect_stderr(errors):
        predict(CLEAN, "-o", tmp_path / "out.csv")
    shown = b""
    while b"Wrote" not in shown and (more := os.read(screen, 4096)):
        shown += more
    os.close(screen)
    assert b"100%" in shown


@posix_only
def test_a_killed_run_leaves_no_file(tmp_path):
    command = [*PREDICT, "-", "-o", tmp_path / "out.csv"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        # This returns only once the command has taken, and so has written, most of these rows.
        process.stdin.write(f"{TEXTS[0]} {TEXTS[1]}\n".encode() * 3 * CHUNK_ROWS)
        process.stdin.flush()
        process.terminate()
        assert process.wait() == 143
    assert not list(tmp_path.iterdir())


@posix_only
def test_a_reader_that_stops_early_causes_no_message(save):
    path = save("a.csv", quoted(many(1000)))
    with subprocess.Popen(
        [*PREDICT, path], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        assert json.loads(process.stdout.readline())["id"] == "r0"
        process.stdout.close()
        assert process.stderr.read() == b""
