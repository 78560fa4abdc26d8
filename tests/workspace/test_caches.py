import gc
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from nadi_core.corpus import Corpus
from nadi_core.workspace import Workspace


@pytest.fixture
def stored(workspace, tweets):
    workspace.add("mine", tweets, "both")
    return workspace.corpus("mine")


def builds(method, *arguments):
    """Whether calling `method` had to compute anything."""
    steps = []
    method(*arguments, progress=lambda done, stage: steps.append(done))
    return bool(steps)


def test_cached_votes_are_the_models(workspace, model, tweets):
    workspace.add("mine", Corpus.join([tweets] * 12 + [Corpus.of(["hi"], ["EG"])]), "both")
    corpus = workspace.corpus("mine")
    workspace.votes(model, corpus)
    later = Workspace()
    cached, fresh = later.votes(model, later.corpus("mine")), model.votes(corpus.texts, corpus.ids)
    assert cached.reasons == list(fresh.reasons) and cached.reasons[-1]
    assert cached.ensemble.ids == corpus.ids
    assert np.allclose(cached.ensemble.probabilities, fresh.ensemble.probabilities, atol=1e-3)
    for name, scores in fresh.members.items():
        assert np.allclose(cached.members[name].probabilities, scores.probabilities, atol=1e-3)


def test_threads_and_workspaces_build_once(workspace, model, stored):
    askers = [workspace, workspace, workspace, Workspace(), Workspace()]
    with ThreadPoolExecutor(5) as pool:
        assert sum(pool.map(lambda asker: builds(asker.index, model, stored), askers)) == 1
    assert not builds(Workspace().index, model, stored)


def test_another_process_uses_the_cache_and_imports_nothing_heavy(workspace, model, stored):
    workspace.index(model, stored)
    script = """
import sys, nadi_core
from nadi_core.workspace import Workspace
workspace, model = Workspace(), nadi_core.load()
workspace.search(model, workspace.corpus("mine"), progress=print).nearest("شلونك")
print({"torch", "transformers", "umap"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_the_key_follows_the_model_and_the_corpus(workspace, model, stored):
    pair = model.select(labels="KW,BH")
    assert builds(workspace.votes, model, stored) and builds(workspace.index, model, stored)
    assert builds(workspace.votes, pair, stored)
    assert not builds(workspace.index, pair, stored)

    workspace.add("mine", stored.take(range(20)), "both", overwrite=True)
    assert len(workspace.votes(model, workspace.corpus("mine")).ensemble) == 20


def test_a_damaged_cache_is_built_again(workspace, model, stored):
    vectors = workspace.index(model, stored).vectors
    (path,) = workspace.home.rglob("*.npz")
    path.write_bytes(path.read_bytes()[:500])
    assert np.array_equal(Workspace().index(model, stored).vectors, vectors)
    assert not builds(Workspace().index, model, stored)


def test_removing_a_corpus_removes_what_was_made_from_it(workspace, model, stored):
    sample = workspace.corpus("sample")
    workspace.neighbours(model, sample, stored)
    workspace.votes(model, stored)
    workspace.remove("mine")
    assert len(list(workspace.home.rglob("*.npz"))) == 1
    assert not builds(Workspace().index, model, sample)


def test_an_upload_leaves_nothing_behind(workspace, model, stored):
    workspace.index(model, stored)
    before = set(workspace.home.rglob("*"))
    upload = stored.take(range(30))
    workspace.votes(model, upload)
    workspace.neighbours(model, upload, stored)
    workspace.neighbours(model, stored, upload)
    assert not builds(workspace.votes, model, upload)
    assert set(workspace.home.rglob("*")) == before

    remains = [weakref.ref(upload), weakref.ref(workspace.index(model, upload).vectors)]
    del upload
    gc.collect()
    assert [remnant() for remnant in remains] == [None, None]


def test_a_workspace_that_cannot_be_written_still_serves(model, tmp_path):
    (tmp_path / "file").touch()
    workspace = Workspace(tmp_path / "file" / "home")
    sample = workspace.default("reference")
    assert len(workspace.search(model, sample).nearest("شلونك اليوم")) == 10
    assert not builds(workspace.index, model, sample)
