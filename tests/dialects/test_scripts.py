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


def test_the_study_finds_what_it_removes(invented, data, write_corpus):
    test = write_corpus(invented(220, 3))
    _, (finding, f1, _) = run("missing_dialects", test, *data, "--draws", 2, "--removed", 2)
    assert finding == [["2", "1.00", "1.00", "0.00", "1.00", "1.00", "0.00"]]
    assert all(float(cell) > 90 for cell in f1[0][1:])


def test_pooling_more_tweets_is_more_accurate():
    _, (table,) = run("pooled_accuracy", SCRIPTS.parent / "nadi_core/resources/sample/sample.tsv")
    accuracy = {row[0]: float(row[1].rstrip("%")) for row in table}
    assert accuracy["5"] > accuracy["1"] + 5
