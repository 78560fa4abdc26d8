import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet as pq
import pytest

from nadi_core import NadiError
from nadi_core.corpus import Corpus
from nadi_core.data.writing import write_table
from nadi_core.labels import COUNTRIES_AND_MSA
from nadi_core.text.normalising import row_hashes
from nadi_core.workspace import Workspace, corpora


@pytest.fixture
def file(tmp_path, tweets):
    write_table(
        {"id": tweets.ids, "text": tweets.texts, "label": tweets.gold}, tmp_path / "a.parquet"
    )
    return tmp_path / "a.parquet"


def test_the_sample_stands_in_and_reading_writes_nothing(workspace):
    sample = workspace.default("reference")
    assert sample is workspace.default("evaluation")
    assert sample.model_written and sample.public
    assert sample.labels == COUNTRIES_AND_MSA
    assert min(Counter(sample.gold).values()) >= 45
    assert not any(workspace.home.iterdir())


def test_the_sample_is_arabic_without_repeats_and_was_never_trained_on(workspace, model):
    texts = workspace.corpus("sample").texts
    assert len(set(row_hashes(texts).tolist()) - {0}) == len(texts)
    assert not model.seen(texts).any() and not model.seen(texts, dev=True).any()
    # A few of its rows are blessings, as some real tweets are, and show no dialect.
    assert not any(model.select(use_names=True).votes(texts).reasons)


def test_add_list_and_remove(nadi, workspace, file, tweets):
    status, out, _ = nadi("data", "add", "mine", file, "--role", "evaluation")
    assert status == 0 and "95 rows, evaluation, private" in out
    stored = workspace.default("evaluation")
    assert (stored.ids, stored.texts, stored.gold) == (tweets.ids, tweets.texts, tweets.gold)
    assert workspace.default("reference").name == "sample"

    listing = nadi("data", "list")[1].splitlines()
    assert listing[2].split() == ["mine", "95", "evaluation", "private", "evaluation"]
    assert "model-written" in listing[3]
    assert nadi("data")[1].splitlines() == listing

    assert nadi("data", "remove", "mine")[0] == 0
    assert workspace.default("evaluation").name == "sample"
    assert file.exists()


def test_the_default_has_just_that_role_and_is_the_newest(workspace, tweets):
    for name, role in [("a", "reference"), ("b", "reference"), ("c", "both"), ("d", "training")]:
        workspace.add(name, tweets, role)
    assert [entry.name for entry in workspace.entries("reference")] == ["b", "a", "c", "sample"]
    assert workspace.default("evaluation").name == "c"


def test_a_corpus_is_private_unless_marked(nadi, workspace, file, tweets):
    assert tweets.public
    workspace.add("secret", tweets, "both")
    visitors = Workspace(public_only=True)
    assert visitors.default("reference").name == "sample"
    for method in (visitors.corpus, visitors.remove):
        with pytest.raises(NadiError, match=r"no corpus 'secret'; there are sample\.$"):
            method("secret")

    nadi("data", "add", "open", file, "--role", "both", "--public")
    assert visitors.default("reference").name == "open"
    nadi("data", "add", "open", file, "--role", "both", "--overwrite")
    assert visitors.default("reference").name == "sample"


def test_of_several_writers_of_one_name_one_wins(tweets):
    def add(size):
        try:
            return Workspace().add("mine", tweets.take(range(size)), "both").rows
        except NadiError as error:
            assert "--overwrite" in str(error)

    with ThreadPoolExecutor(6) as pool:
        winners = list(filter(None, pool.map(add, range(10, 16))))
    assert winners == [len(Workspace().corpus("mine"))]


def test_a_failed_write_keeps_the_old_corpus(workspace, tweets, monkeypatch):
    def fill_the_disk(table, path, **_):
        path.write_bytes(b"PAR1")
        raise OSError("No space left on device")

    workspace.add("mine", tweets, "both")
    monkeypatch.setattr(corpora.pq, "write_table", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        workspace.add("mine", tweets.take([0, 1]), "both", overwrite=True)
    assert len(workspace.corpus("mine")) == 95
    assert [path.name for path in workspace.folder.rglob("*.parquet")] == ["mine.parquet"]


@pytest.mark.parametrize("name", ["sample", "Sample", "../up", "a/b", ".hidden", "", "x" * 65])
def test_bad_names_are_refused(nadi, workspace, file, name):
    status, _, err = nadi("data", "add", name, file, "--role", "both")
    assert status == 1 and err.count("\n") == 1
    assert not list(workspace.home.rglob("*.parquet"))


@pytest.mark.parametrize(
    ("corpus", "cause"), [(Corpus.of(["مرحبا"]), "no labels"), (Corpus.of([], []), "no rows")]
)
def test_a_corpus_needs_rows_and_labels(workspace, corpus, cause):
    with pytest.raises(NadiError, match=cause):
        workspace.add("mine", corpus, "both")


def test_a_damaged_corpus_is_named_and_can_be_removed(nadi, workspace, tweets):
    path = workspace.add("mine", tweets, "both").path
    path.write_bytes(path.read_bytes()[:-20])
    status, out, _ = nadi("data", "list")
    assert status == 0 and "damaged" in out and "nadi data remove mine" in out
    assert nadi("data", "remove", "mine")[0] == 0
    assert "damaged" not in nadi("data", "list")[1]


def test_a_damaged_corpus_stops_only_what_needs_it(nadi, workspace, tweets, tmp_path):
    workspace.add("good", tweets, "both")
    workspace.add("bad", tweets, "both").path.write_bytes(b"PAR1")
    assert workspace.default("reference").name == "good"
    with pytest.raises(NadiError, match="bad is damaged"):
        workspace.corpus("bad")
    assert not type(workspace)(workspace.home, public_only=True).damaged()

    (tmp_path / "gold.csv").write_text("text,label\nشلونك اليوم,KW\nعامل إيه,EG\n", "utf-8")
    assert nadi("evaluate", tmp_path / "gold.csv")[0] == nadi("evaluate", "good")[0] == 0


def test_an_edited_corpus_and_a_newer_format_are_refused(workspace, tweets):
    path = workspace.add("mine", tweets, "both").path
    table = pq.read_table(path)
    pq.write_table(table[1:], path)
    with pytest.raises(NadiError, match="altered"):
        workspace.corpus("mine")
    assert list(workspace.damaged(read_rows=True)) == ["mine"]
    pq.write_table(table.replace_schema_metadata({"nadi": json.dumps({"format": 99})}), path)
    with pytest.raises(NadiError, match="newer nadi"):
        workspace.corpus("mine")
