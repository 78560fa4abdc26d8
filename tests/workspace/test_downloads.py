import shutil
import socket
from collections import Counter
from dataclasses import replace
from itertools import groupby

import pyarrow.parquet as pq
import pytest

from nadi_core.data.reading import read_corpus
from nadi_core.labels import COUNTRIES
from nadi_core.text.normalising import row_hashes
from nadi_core.workspace import fetching
from nadi_core.workspace.sources import QADI_TEST, mask
from tests.workspace.mirror import sample_rows, write_arsarcasm, write_qadi, write_test_set

TEST_ROWS = sample_rows()[::25]
DIALECT_ROWS = [row for row in sample_rows() if row[1] != "MSA"]
LAST_FILE = "test-00000-of-00001.parquet"
PUBLISHED_SHA256 = QADI_TEST.sha256


@pytest.fixture(autouse=True)
def published(mirror, monkeypatch):
    write_test_set(mirror.folder, [(f'@ahmad "{t}', code) for t, code in TEST_ROWS], monkeypatch)
    decorated = [(f"@noura_88 {text} https://t.co/x1", code) for text, code in DIALECT_ROWS]
    write_qadi(mirror.folder, [*decorated, *DIALECT_ROWS[::3], ("@noura_88 :)", "KW")])


def test_masking_keeps_the_arabic():
    text = "@ali_1 كلمني على ٠٥٥١٢٣٤٥٦٧ أو a.b@mail.com سنة 2020 https://t.co/abc?d=1شكرا"
    assert mask(text) == "@USER كلمني على NUM أو EMAIL سنة 2020 URLشكرا"


def test_the_test_set_is_public_masked_and_fetched_once(nadi, workspace, mirror):
    assert nadi("data", "get", "qadi-test")[0] == 0
    test = workspace.default("evaluation")
    assert test.public and not test.model_written and test is workspace.default("reference")
    assert test.texts == tuple(f'@USER "{text}' for text, _ in TEST_ROWS)
    assert "PS" in test.labels and "MSA" in test.labels

    assert "here already" in nadi("data", "get", "qadi-test")[1]
    assert len(mirror.requests) == 1
    nadi("data", "get", "qadi-test", "--overwrite")
    assert len(mirror.requests) == 2


def test_qadi_becomes_private_training_and_dev_files(nadi, workspace):
    status, out, _ = nadi("data", "get", "qadi")
    train, dev = workspace.default("reference"), workspace.default("evaluation")
    assert (status, train.name, dev.name) == (0, "qadi-train", "qadi-dev")
    assert not train.public and not dev.public
    assert train.labels == dev.labels == COUNTRIES
    assert len(set(Counter(dev.gold).values())) == 1
    assert "noura" not in "".join(train.texts + dev.texts)
    assert min(map(int, train.ids + dev.ids)) > 10**18

    gold = dict(zip(row_hashes([text for text, _ in DIALECT_ROWS]), DIALECT_ROWS, strict=True))
    assert [gold[key][1].replace("PL", "PS") for key in row_hashes(dev.texts)] == list(dev.gold)
    in_test = set(row_hashes([text for text, _ in TEST_ROWS]))
    in_train, in_dev = set(row_hashes(train.texts)), set(row_hashes(dev.texts))
    assert not in_train & in_dev
    assert in_train | in_dev == set(gold) - in_test

    assert "--train qadi-train --dev qadi-dev" in out
    assert read_corpus(workspace.entry(dev.name).path).fingerprint == dev.fingerprint


def test_dev_holds_no_row_that_the_shipped_model_has_seen(workspace, model, monkeypatch):
    hashes = row_hashes([text for text, _ in DIALECT_ROWS])
    seen = replace(model.provenance, training_hashes=hashes[1::4], dev_hashes=hashes[2::4])
    monkeypatch.setattr(fetching, "load_model", lambda _: replace(model, provenance=seen))
    fetching.fetch(workspace, "qadi")
    assert set(row_hashes(workspace.corpus("qadi-dev").texts)) <= {*hashes[::4], *hashes[3::4]}


def test_msa_keeps_only_msa_rows_outside_the_test_set(nadi, workspace, mirror):
    msa = [text for text, code in sample_rows() if code == "MSA"]
    rows = [(f'"{text}"\n@someone', "msa") for text in msa]
    write_arsarcasm(mirror.folder, [*rows, (DIALECT_ROWS[1][0], "egypt")])
    assert nadi("data", "get", "msa")[0] == 0
    stored, in_test = workspace.corpus("msa"), dict(TEST_ROWS)
    assert stored.texts == tuple(f'"{text}"\n@USER' for text in msa if text not in in_test)
    assert len(stored) < len(msa) and set(stored.gold) == {"MSA"}
    assert workspace.default("reference").name == "sample"


def test_progress_rises_through_each_stage(workspace):
    steps = []
    fetching.fetch(workspace, "qadi", lambda done, stage: steps.append((stage, done)))
    stages = [stage for stage, _ in groupby(stage for stage, _ in steps)]
    assert stages == [fetching.DOWNLOADING, fetching.MASKING, fetching.PREPARING]
    shares = [done for stage, done in steps if stage == fetching.DOWNLOADING]
    assert shares == sorted(shares) and {0.0, 0.25, 0.5, 0.75} < set(shares)
    assert {(fetching.DOWNLOADING, 1.0), (fetching.PREPARING, 1.0)} <= set(steps)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda mirror: (mirror.folder / LAST_FILE).unlink(), "404 Not Found"),
        (lambda mirror: mirror.cut_short.add(LAST_FILE), "closed connection"),
        (lambda mirror: (mirror.folder / LAST_FILE).write_text("<html>"), "expected table"),
        (lambda mirror: (mirror.folder / "QADI_test.txt").write_text("x\tEG"), "SHA-256"),
    ],
)
def test_a_failed_download_says_why_and_leaves_nothing(nadi, workspace, mirror, spoil, cause):
    spoil(mirror)
    status, _, err = nadi("data", "get", "qadi")
    assert status == 1 and cause in err and err.count("\n") == 1
    assert not any(workspace.home.iterdir())


def test_no_connection(nadi, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("NADI_MIRROR", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        status, _, err = nadi("data", "get", "qadi-test")
    assert status == 1 and "Could not download" in err


def test_a_users_own_corpus_is_not_replaced(nadi, workspace, mirror, tweets):
    workspace.add("qadi-dev", tweets, "evaluation")
    status, _, err = nadi("data", "get", "qadi")
    assert status == 1 and "qadi-dev" in err and not mirror.requests


def test_the_real_files(shared, workspace, mirror, model, monkeypatch):
    monkeypatch.setitem(vars(QADI_TEST), "sha256", PUBLISHED_SHA256)
    shutil.copyfile(shared / "data/QADI_test.txt", mirror.folder / "QADI_test.txt")
    fetching.fetch(workspace, "qadi-test")
    test = workspace.corpus("qadi-test")
    assert (len(test), test.gold.count("MSA"), test.gold.count("PS")) == (3503, 200, 173)

    train = pq.read_table(shared / "data/qadi_train.parquet").to_pydict()
    seen = list(zip(train["text"], train["label"], strict=True))[::30]
    leaked = [row for row in zip(test.texts, test.gold, strict=True) if row[1] != "MSA"]
    rows = [(text, code.replace("PS", "PL")) for text, code in seen + leaked]
    write_qadi(mirror.folder, rows + DIALECT_ROWS)
    notes = fetching.fetch(workspace, "qadi").notes
    assert notes[0].startswith("Rows dropped: 3,303 that")
    assert not model.seen(workspace.corpus("qadi-dev").texts).any()
