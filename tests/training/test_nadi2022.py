"""The scripts for NLP_DI's tables and its vocabulary sweep."""

import pytest
import typer
from typer.testing import CliRunner

from train import nadi2022, vocabulary_sweep

FIVE = ("MA", "EG", "LB", "AE", "SO")


@pytest.fixture
def run(tweets, tmp_path):
    """A script's output, and its Markdown tables as rows of cells."""

    def file(name, seed, codes=FIVE):
        return tweets.write(tweets.made_up(60 * len(codes), seed, codes), tmp_path / f"{name}.tsv")

    def script(main, *words, **tests):
        files = {"train": FIVE, "dev": FIVE} | tests
        options = [f"--{n}={file(n, seed, codes)}" for seed, (n, codes) in enumerate(files.items())]
        app = typer.Typer()
        app.command()(main)
        words = [*options, f"--work={tmp_path}/work", *map(str, words)]
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        blocks = [block.splitlines() for block in result.stdout.split("\n\n") if block[:1] == "|"]
        return result.stdout, [[row[2:-2].split(" | ") for row in block[2:]] for block in blocks]

    return script


def test_the_three_tables_show_the_papers_method_at_work(run):
    tests = {"test-a": FIVE, "test-b": ("MA", "LB", "AE")}
    output, (dev, means, test) = run(nadi2022.main, "--system", "linear", **tests)
    assert dev[0][0] == "linear"
    assert float(dev[0][1]) > 90
    assert [row[0] for row in means if row[-1] == "yes"] == ["Egypt", "Somalia"]
    assert "TEST-B lacks Egypt, Somalia." in output
    assert [row[:2] for row in test] == [
        ["TEST-A", "linear"],
        ["TEST-B", "linear"],
        ["TEST-B", "binary classifiers + linear"],
        ["TEST-B", "linear, told what is missing"],
    ]
    assert "With seed 0, the classifiers flag Egypt, Somalia." in output
    assert test[2][2:] == test[3][2:]


def test_the_sweep_runs_from_characters_to_four_tenths_of_the_words():
    letters = "بتجحدرزسشص"
    words = [a + b + c for a in letters for b in letters for c in letters if len({a, b, c}) == 3]
    assert vocabulary_sweep.vocabulary_sizes(words, 3) == [11, 56, 288]


def test_the_sweep_prints_its_table_and_draws_its_plot(run, torch, tmp_path):
    plot = tmp_path / "sweep.svg"
    small = ["--set=epochs=1", "--set=maps=[16]", "--set=highways=0"]
    output, (table,) = run(vocabulary_sweep.main, "--plot", plot, "--sizes=2", *small)
    assert all(0 < float(cell) <= 100 for row in table for cell in row[1:])
    assert "--set bpe-cnn.vocabulary=" in output
    assert "<svg" in plot.read_text()
