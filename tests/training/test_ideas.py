"""Each of NLPeople's ideas helps on a made-up task where it must, and its controls do not."""

import pytest


@pytest.fixture
def run(torch, tmp_path):
    from benchmarks.nlpeople_ideas import IDEAS, Lab

    return lambda idea: list(IDEAS[idea](Lab.open(tmp_path, seed=0)).values())


def test_context_gives_a_label_that_only_the_neighbours_know(run):
    with_context, *controls = run("Retrieved context")
    assert with_context > 0.9
    assert max(controls) < 0.35


def test_the_last_stage_corrects_the_first_and_keeps_the_rest(run):
    staged, *controls = run("Staged training")
    assert staged > 0.9
    assert max(controls) < 0.75


def test_the_search_leaves_out_a_misled_majority(run):
    chosen, *controls = run("Ensemble search")
    assert chosen > 0.95
    assert max(controls) < 0.85
