import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from nadi_core.analysis.metrics import macro_f1
from nadi_core.analysis.sheets import answered_sheet, blind_sheet, read_sheet
from nadi_core.analysis.verdicts import VERDICTS, Judgement, correct, tweet_key, verdict_of
from nadi_core.data.writing import write_table
from nadi_core.errors import InputError
from nadi_core.workspace.verdicts import VerdictStore


@pytest.fixture
def store(tmp_path):
    return VerdictStore(tmp_path / "home")


def mark(store, evaluation, row, verdict, note=""):
    gold, predicted = str(evaluation.gold[row]), str(evaluation.predicted[row])
    store.mark(evaluation.corpus.texts[row], gold, predicted, verdict, note)


def test_valid_predictions_count_as_right_and_wrong_labels_are_left_out(store, small):
    for row, verdict in ((1, "also_valid"), (2, "real"), (3, "wrong_label")):
        mark(store, small, row, verdict)
    correction = correct(small, store.judgements())
    expected = macro_f1(["KW", "KW", "BH", "EG", "BH"], ["KW", "KW", "KW", "EG", "und"])
    assert correction.corrected.macro_f1 == pytest.approx(expected)
    assert (correction.checked, correction.errors) == (3, 4)


def test_a_valid_answer_outside_the_gold_classes_adds_no_class(store, answering):
    evaluation = answering(["KW"] * 4, ["KW", "MSA", "MSA", "MSA"], ["أ", "ب", "ج", "د"])
    mark(store, evaluation, 1, "also_valid")
    corrected = correct(evaluation, store.judgements()).corrected
    assert corrected.to_dict() == {"KW": {"KW": 2, "MSA": 2}}


def test_a_wrong_label_gives_way_to_a_prediction_that_was_judged_valid(answering):
    evaluation = answering(["KW", "BH"], ["BH", "BH"], ["أ", "ب"])
    judgements = {tweet_key("أ"): {"KW": Judgement(False), "BH": Judgement(True)}}
    assert correct(evaluation, judgements).corrected.to_dict() == {"BH": {"BH": 2}}


@pytest.mark.parametrize("first", VERDICTS)
@pytest.mark.parametrize("second", [*VERDICTS, None])
def test_a_verdict_can_be_changed_or_withdrawn(store, first, second):
    store.mark("نص", "KW", "BH", first, "old")
    store.mark("نص", "KW", "BH", second, "it's new")
    judged = store.judgements().get(tweet_key("نص"), {})
    assert verdict_of(judged, "KW", "BH") == (second and (second, "it's new"))


def test_a_verdict_holds_for_another_model_that_says_the_same(store, answering):
    store.mark("ويش صاير", "BH", "KW", "also_valid")
    texts, gold = ["شلونك", "ويش صاير"], ["KW", "BH"]
    same, other = (answering(gold, ["KW", code], texts) for code in ("KW", "QA"))
    assert correct(same, store.judgements()).corrected.accuracy == 1
    assert correct(other, store.judgements()).checked == 0


def test_a_verdict_survives_a_kill_and_the_file_holds_no_tweet(store):
    script = (
        "import sys, time, pathlib; from nadi_core.workspace.verdicts import VerdictStore;"
        "VerdictStore(pathlib.Path(sys.argv[1])).mark('a secret', 'KW', 'BH', 'real');"
        "print('marked', flush=True); time.sleep(600)"
    )
    with subprocess.Popen([sys.executable, "-c", script, store.folder], stdout=-1) as child:
        child.stdout.readline()
        child.kill()
    assert not store.judgements()[tweet_key("a secret")]["BH"].valid
    assert b"secret" not in store.path.read_bytes()


def test_a_newer_or_damaged_file_is_refused_and_kept(store):
    store.mark("نص", "KW", "BH", "real")
    with closing(sqlite3.connect(store.path)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="newer nadi"):
        store.judgements()
    store.path.write_text("not a database" * 20)
    with pytest.raises(InputError, match=r"verdicts\.sqlite"):
        store.mark("نص", "KW", "BH", "real")
    assert store.path.read_text() == "not a database" * 20


def test_a_sheet_does_not_tell_the_gold_label_from_the_prediction(answering):
    texts = ["شلونك", "ويش صاير"]
    one_way, other_way = ["KW", "BH"], ["BH", "KW"]
    sheet = blind_sheet(answering(one_way, other_way, texts))
    assert sheet == blind_sheet(answering(other_way, one_way, texts))
    assert sheet["dialect"] == ["BH", "BH", "KW", "KW"]


def test_a_sheet_can_be_for_one_speaker(small):
    sheet = blind_sheet(small, dialect="EG")
    assert (sheet["text"], sheet["valid"]) == ([small.corpus.texts[3]], [""])


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_an_answered_sheet_corrects_the_score(store, small, tmp_path, suffix):
    sheet = blind_sheet(small)
    answers = {(1, "BH"): "نَعَم", (1, "KW"): "Yes", (2, "KW"): "لا", (3, "EG"): "no"}
    asked = zip(map(small.corpus.texts.index, sheet["text"]), sheet["dialect"], strict=True)
    sheet["valid"] = [answers.get(question, "") for question in asked]
    write_table(sheet, path := tmp_path / f"sheet.{suffix}")
    assert store.add(read_sheet(path)) == 4
    masks = correct(small, store.judgements()).masks
    rows = {name: mask.nonzero()[0].tolist() for name, mask in masks.items()}
    assert rows == {"also_valid": [1], "real": [2], "wrong_label": [3], "unchecked": [5]}


def test_downloaded_verdicts_read_back_the_same(store, small, tmp_path):
    mark(store, small, 1, "also_valid", "=تقال في المحرق")
    mark(store, small, 3, "wrong_label")
    write_table(answered_sheet(small, store.judgements()), path := tmp_path / "verdicts.csv")
    assert read_sheet(path) == store.judgements()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"valid": ["maybe"]}, "row 1 below the header: 'maybe'"),
        ({"valid": ["yes"], "key": ["1"]}, "altered"),
        ({}, "no answers"),
        ({"key": None}, "lacks key"),
    ],
)
def test_a_sheet_that_cannot_be_read_says_why(small, tmp_path, change, message):
    sheet = blind_sheet(small, dialect="EG") | change
    write_table({name: cells for name, cells in sheet.items() if cells}, tmp_path / "sheet.csv")
    with pytest.raises(InputError, match=message):
        read_sheet(tmp_path / "sheet.csv")
