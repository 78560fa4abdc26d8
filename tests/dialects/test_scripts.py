import runpy
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

SCRIPTS = Path(__file__).parents[2] / "train"


def run(script, *arguments):
    """The script's output, and its Markdown tables as rows of cells."""
    app = typer.Typer()
    app.command()(runpy.run_path(SCRIPTS / f"{script}.py")["main"])
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    blocks = [block.splitlines() for block in result.stdout.split("\n\n") if block.startswith("|")]
    return result.stdout, [[row[2:-2].split(" | ") for row in block[2:]] for block in blocks]


@pytest.fixture(scope="module")
def data(invented, write_corpus, tmp_path_factory):
    train, dev = write_corpus(invented(60, 1)), write_corpus(invented(60, 2))
    return "--train", train, "--dev", dev, "--work", tmp_path_factory.mktemp("work")


def test_the_three_tables_show_the_paper_s_method_at_work(data, invented, write_corpus):
    tests = [write_corpus(invented(60, 3, without)) for without in ((), ("EG", "YE"))]
    out, (dev, means, test) = run(
        "nadi2022", *data, "--test-a", tests[0], "--test-b", tests[1], "--system", "linear"
    )
    assert dev[0][0] == "linear"
    assert float(dev[0][1]) > 90
    assert [row[0] for row in means if "*" in row[0]] == ["**Egypt**", "**Yemen**"]
    assert "TEST-B lacks Egypt, Yemen." in out
    assert [row[:2] for row in test] == [
        ["TEST-A", "linear"],
        ["TEST-B", "linear"],
        ["TEST-B", "binary classifiers + linear"],
    ]


def test_the_study_finds_what_it_removes(invented, data, write_corpus):
    test = write_corpus(invented(220, 3))
    _, (finding, f1, _) = run("missing_dialects", test, *data, "--draws", 2, "--removed", 2)
    assert finding == [["2", "1.00", "1.00", "0.00", "1.00", "1.00", "0.00"]]
    assert all(float(cell) > 90 for cell in f1[0][1:])


def test_pooling_more_tweets_is_more_accurate():
    _, (table,) = run("pooled_accuracy", SCRIPTS.parent / "nadi_core/resources/sample/sample.tsv")
    accuracy = {row[0]: float(row[1].rstrip("%")) for row in table}
    assert accuracy["5"] > accuracy["1"] + 5


def test_the_sweep_runs_from_characters_to_four_tenths_of_the_words(invented):
    pytest.importorskip("matplotlib", reason="needs the train extra")
    sizes = runpy.run_path(SCRIPTS / "vocabulary_sweep.py")["vocabulary_sizes"]
    # The invented tweets have 18 letters and a space, and 210 words.
    assert sizes(invented(100, 1).texts, 3) == [19, 40, 84]


def test_the_sweep_prints_its_table_and_draws_its_plot(data, tmp_path):
    for needed in ("torch", "matplotlib"):
        pytest.importorskip(needed, reason="needs the train extra")
    plot = tmp_path / "sweep.svg"
    out, (table,) = run(
        "vocabulary_sweep", *data, "--plot", plot, "--sizes", 2, "--set", "epochs=1"
    )
    assert [row[0] for row in table] == ["19", "84"]
    assert "--set bpe-cnn.vocabulary=" in out
    assert "<svg" in plot.read_text()
