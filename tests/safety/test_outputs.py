"""No output replaces an input or anything that nadi stores."""

import json
import os

import pytest

from nadi_core.corpus import Corpus
from nadi_core.errors import InputError
from nadi_core.support import atomic
from nadi_core.support.atomic import atomic_file, atomic_path
from nadi_core.support.outputs import check_output
from nadi_core.workspace.corpora import CorpusStore

TWEETS = Corpus.of(["شلونك اليوم", "عامل إيه"], ["KW", "EG"])


@pytest.fixture
def stored(tmp_path):
    """Files that nadi keeps, by what a refusal calls them."""
    other = CorpusStore(tmp_path / "other")
    (tmp_path / "model/members").mkdir(parents=True)
    manifest = {"format": 2, "members": {}, "files": {"members/words.jsonl": "hash"}}
    (tmp_path / "model/manifest.json").write_text(json.dumps(manifest))
    for name in ("model/members/words.jsonl", "verdicts.sqlite"):
        (tmp_path / name).write_text("kept")
    return {
        "folder of corpora": CorpusStore().add("mine", TWEETS, "both").path,
        "a corpus": other.add("theirs", TWEETS, "both").path,
        "verdicts": tmp_path / "verdicts.sqlite",
        "file of the model": tmp_path / "model/members/words.jsonl",
        "the model in": tmp_path / "model/manifest.json",
    }


@pytest.mark.parametrize("writer", [atomic_path, atomic_file])
def test_no_writer_reaches_a_stored_file_even_by_a_link(stored, tmp_path, writer):
    for number, (cause, path) in enumerate(stored.items()):
        (link := tmp_path / f"link{number}.csv").symlink_to(path)
        for target in (path, link):
            with pytest.raises(InputError, match=cause):
                check_output(target)
            with pytest.raises(InputError, match=cause), writer(target):
                pass


def test_a_users_own_file_beside_a_model_may_be_replaced(stored, tmp_path):
    for content in (b"first", b"second"):
        check_output(tmp_path / "model/results.csv", [".csv"])
        with atomic_file(tmp_path / "model/results.csv") as file:
            file.write(content)
    assert (tmp_path / "model/results.csv").read_bytes() == b"second"


def test_an_input_is_known_under_any_name_and_a_suffix_must_fit(tmp_path):
    (source := tmp_path / "d.csv").touch()
    os.link(source, tmp_path / "twin.csv")
    for name in ("twin.csv", "absent/../d.csv"):
        with pytest.raises(InputError, match="is an input"):
            check_output(tmp_path / name, [".csv"], [None, "absent", source])
    with pytest.raises(InputError, match=r"end the name in \.html"):
        check_output(tmp_path / "d.xlsx", [".html"])
    check_output(tmp_path / "OUT.CSV.gz", [".csv"], [source])


def test_predict_spares_a_corpus_and_replaces_its_own_output(nadi, stored, tmp_path):
    (source := tmp_path / "d.csv").write_text("text\nشلونك اليوم\n", "utf-8")
    status, _, errors = nadi("predict", source, "-o", stored["folder of corpora"])
    assert (status, errors.count("\n")) == (1, 1)
    assert CorpusStore().corpus("mine").texts == TWEETS.texts
    assert [nadi("predict", source, "-o", tmp_path / "out.csv")[0] for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("nameless", [True, False])
def test_a_file_appears_whole_or_not_at_all(tmp_path, monkeypatch, nameless):
    if not nameless:
        monkeypatch.setattr(atomic, "_open_nameless", lambda _: None)
    with atomic_file(tmp_path / "shard.jsonl") as file:
        file.write(b"whole")
        assert not list(tmp_path.rglob("*.jsonl"))
    with pytest.raises(KeyboardInterrupt), atomic_file(tmp_path / "shard.jsonl") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"whole"]
