import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from openpyxl import load_workbook
from sklearn.metrics import cohen_kappa_score

from nadi_core.analysis.metrics import macro_f1
from nadi_core.analysis.sheets import answered_sheet, blind_sheet, read_sheet, write_sheet
from nadi_core.analysis.verdicts import VERDICTS, Judgement, agreement, correct, own_verdict
from nadi_core.corpus import tweet_key
from nadi_core.data.writing import write_table
from nadi_core.errors import InputError
from nadi_core.workspace.verdict_store import VerdictStore

STORED = Path(__file__).parent / "stored"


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
    judgements = {tweet_key("أ"): [Judgement("KW", False), Judgement("BH", True)]}
    assert correct(evaluation, judgements).corrected.to_dict() == {"BH": {"BH": 2}}


@pytest.mark.parametrize("first", VERDICTS)
@pytest.mark.parametrize("second", [*VERDICTS, None])
def test_a_verdict_can_be_changed_or_withdrawn(store, first, second):
    store.mark("نص", "KW", "BH", first, "old")
    store.mark("نص", "KW", "BH", second, "it's new")
    (judgement,) = store.judgements()[tweet_key("نص")]
    assert own_verdict([judgement], "KW", "BH") == (second, "it's new")
    store.mark("نص", "KW", "BH", None)
    assert not store.judgements()


def test_a_verdict_holds_for_another_model_that_says_the_same(store, answering):
    store.mark("ويش صاير", "BH", "KW", "also_valid")
    texts, gold = ["شلونك", "ويش صاير"], ["KW", "BH"]
    same, other = (answering(gold, ["KW", code], texts) for code in ("KW", "QA"))
    assert correct(same, store.judgements()).corrected.accuracy == 1
    assert correct(other, store.judgements()).checked == 0


# Gives a verdict, and then stalls in an import, between one judge's answers and the next's.
STALLING = """
import pathlib, sys, time
from nadi_core.analysis.verdicts import Judgement
from nadi_core.workspace.verdict_store import VerdictStore

class Stalling(str):
    def __conform__(self, protocol):
        print("importing", flush=True)
        time.sleep(600)

store = VerdictStore(pathlib.Path(sys.argv[1]))
store.mark("a secret", "KW", "BH", "real", "a note")
answers = [Judgement("KW", True, "", "a"), Judgement("KW", True, Stalling(), "b")]
store.add_sheet("sheet.csv", {"t1": answers})
"""


def test_a_kill_keeps_a_verdict_and_no_half_of_an_import(store):
    with subprocess.Popen([sys.executable, "-c", STALLING, store.folder], stdout=-1) as child:
        said = child.stdout.readline()
        child.kill()
    assert said.strip() == b"importing"
    assert store.judgements() == {tweet_key("a secret"): [Judgement("BH", False, "a note")]}
    assert b"a note" in store.path.read_bytes() and b"secret" not in store.path.read_bytes()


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
    write_sheet(sheet, path := tmp_path / f"sheet.{suffix}")
    assert store.add_sheet(path.name, read_sheet(path)) == 4
    masks = correct(small, store.judgements()).masks
    rows = {name: mask.nonzero()[0].tolist() for name, mask in masks.items()}
    assert rows == {
        "also_valid": [1],
        "real": [2],
        "wrong_label": [3],
        "disputed": [],
        "unchecked": [5],
    }


def returned(store, name, *answers):
    """Import a sheet of (text, dialect, valid)."""
    judgements = {}
    for text, dialect, valid in answers:
        judgements.setdefault(tweet_key(text), []).append(Judgement(dialect, valid, judge=name))
    return store.add_sheet(name, judgements)


def test_a_sheet_erases_no_verdict_and_can_be_undone(store, small):
    mark(store, small, 1, "real", "my note")
    before, text = store.judgements(), small.corpus.texts[1]
    returned(store, "sheet.xlsx", (text, "BH", True), (text, "KW", True))
    assert own_verdict(store.judgements()[tweet_key(text)], "KW", "BH") == ("real", "my note")
    tied = correct(small, store.judgements())
    assert [name for name, mask in tied.masks.items() if mask[1]] == ["disputed"]
    assert tied.corrected.macro_f1 == small.confusion.macro_f1
    store.remove_sheet("sheet.xlsx")
    assert store.judgements() == before


def test_a_verdict_erases_no_speakers_answer_and_the_majority_decides(store, small):
    text = small.corpus.texts[1]
    returned(store, "sheet.xlsx", (text, "BH", True), (text, "KW", True))
    returned(store, "sheet.xlsx", (text, "BH", True), (text, "QA", False))
    mark(store, small, 1, "real")
    assert store.sheets() == {"sheet.xlsx": 2, "sheet.xlsx (2)": 2}
    correction = correct(small, store.judgements())
    assert [name for name, mask in correction.masks.items() if mask[1]] == [
        "also_valid",
        "disputed",
    ]
    assert [(pair.shared, pair.agreed) for pair in correction.agreement] == [(1, 0), (1, 0), (1, 1)]
    with pytest.raises(InputError, match="here already"):
        returned(store, "sheet.xlsx", (text, "BH", True), (text, "QA", False))


def test_agreement_is_cohens_kappa():
    ours, theirs = [1, 1, 1, 0, 0, 1, 0, 1], [1, 0, 1, 0, 1, 1, 0, 0]
    (pair,) = agreement(
        [Judgement("KW", bool(a)), Judgement("KW", bool(b), judge="b"), Judgement("BH", True)]
        for a, b in zip(ours, theirs, strict=True)
    )
    assert (pair.shared, pair.agreed) == (8, 5)
    assert pair.kappa == pytest.approx(cohen_kappa_score(ours, theirs))


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_downloaded_verdicts_keep_their_judges_and_never_count_twice(
    store, small, tmp_path, suffix
):
    mark(store, small, 1, "also_valid", "=تقال في المحرق")
    mark(store, small, 2, None, "a note alone")
    returned(store, "speaker.csv", (small.corpus.texts[3], "EG", False))
    path = tmp_path / f"verdicts.{suffix}"
    write_sheet(answered_sheet(small.corpus, store.judgements()), path)
    elsewhere = VerdictStore(tmp_path / "elsewhere")
    elsewhere.add_sheet(path.name, read_sheet(path))
    assert elsewhere.judgements() == store.judgements()
    with pytest.raises(InputError, match="here already"):
        store.add_sheet(path.name, read_sheet(path))


def test_version_1_of_the_store_opens_whole(store):
    store.folder.mkdir()
    shutil.copyfile(STORED / "verdicts-1.sqlite", store.path)
    with closing(sqlite3.connect(store.path)) as database:
        rows = database.execute("SELECT * FROM judgements").fetchall()
    assert len(rows) == 3
    expected = {key: [Judgement(code, bool(valid), note)] for key, code, valid, note in rows}
    assert store.judgements() == expected
    returned(store, "sheet.csv", ("نص", "KW", True))
    store.remove_sheet("sheet.csv")
    assert store.judgements() == expected


def test_a_workbook_is_ready_for_a_speaker(answering, tmp_path):
    evaluation = answering(["KW", "KW"], ["BH", "BH"], ["=ويش صاير", "شلونك"])
    write_sheet(blind_sheet(evaluation), tmp_path / "sheet.xlsx")
    page = load_workbook(tmp_path / "sheet.xlsx").active
    (choices,) = page.data_validations.dataValidation
    assert (str(choices.sqref), choices.formula1, page["E1"].value) == (
        "E2:E5",
        '"نعم,لا"',
        "valid",
    )
    assert page.sheet_view.rightToLeft and page.column_dimensions["D"].width > 50
    assert all(cell.alignment.wrap_text and cell.data_type == "s" for cell in page["D"])


def test_a_workbook_that_libreoffice_saved_again_is_read():
    judgements = read_sheet(STORED / "libreoffice.xlsx")
    answers = {(j.dialect, j.valid, j.note) for j in judgements[tweet_key("=ويش صاير")]}
    assert answers == {("BH", True, "تقال في المحرق"), ("KW", False, "")}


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
