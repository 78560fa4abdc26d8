import runpy
from pathlib import Path

import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from nadi_core.workspace.sample import sample_corpus

SCRIPTS = Path(__file__).parents[2] / "benchmarks"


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


def test_the_scripts_for_other_sources_run(tmp_path, quick_tuning):
    sample = sample_corpus()
    sources = ["one", "two"] * (len(sample) // 2)
    path = tmp_path / "sources.parquet"
    pd.DataFrame({"text": sample.texts, "label": sample.gold, "source": sources}).to_parquet(path)
    _, (shares, _, _) = run("unfamiliar_shares", path, "--mixtures", 2, "--rows", 600)
    widths = {(method, level): float(width) for method, level, _, width, _ in shares if width}
    assert widths["300 labels", "Present regions"] < widths["No labels", "Present regions"]
    tuned = run("tuning_gain", path, "--source", "one", "--labels", 200, "--draws", 1)[0]
    assert float(tuned.split("Tuned |")[1].split()[0]) > 50
