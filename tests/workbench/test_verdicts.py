import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from openpyxl import load_workbook
from sklearn.metrics import cohen_kappa_score

from nadi_core.analysis.metrics import macro_f1
from nadi_core.analysis.sheets import answered_sheet, blind_sheet, read_sheet
from nadi_core.analysis.verdicts.agreement import agreement
from nadi_core.analysis.verdicts.corrected_score import correct
from nadi_core.analysis.verdicts.judgements import VERDICTS, Judgement, own_verdict
from nadi_core.corpus import tweet_key
from nadi_core.errors import InputError
from nadi_core.reports.sheets import write_sheet
from nadi_core.workspace.verdict_store import VerdictStore

STORED = Path(__file__).parent / "stored"
RELEASED = Path(__file__).parent.parent / "released"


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
    store.mark("نص", "KW", "BH", first)
    assert own_verdict(store.judgements()[tweet_key("نص")], "KW", "BH") == (first, "it's new")
    store.mark("نص", "KW", "BH", None, "")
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
from nadi_core.analysis.verdicts.judgements import Judgement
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
    mirrored = blind_sheet(answering(other_way, one_way, texts))
    assert sheet.drop(columns="sheet").equals(mirrored.drop(columns="sheet"))
    assert sheet["dialect"].tolist() == ["BH", "BH", "KW", "KW"]


def test_a_sheet_can_be_for_one_speaker(small):
    sheet = blind_sheet(small, dialect="EG")
    assert sheet[["text", "valid"]].to_numpy().tolist() == [[small.corpus.texts[3], ""]]


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_an_answered_sheet_corrects_the_score(store, small, tmp_path, suffix):
    sheet = blind_sheet(small)
    answers = {(1, "BH"): "نَعَم", (1, "KW"): "Yes", (2, "KW"): "لا", (3, "EG"): "no"}
    asked = zip(map(small.corpus.texts.index, sheet["text"]), sheet["dialect"], strict=True)
    sheet["valid"] = [answers.get(question, "") for question in asked]
    write_sheet(sheet, path := tmp_path / f"sheet.{suffix}")
    assert store.add_sheet(path.name, read_sheet(path)).answers == 4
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
        judgements.setdefault(tweet_key(text), []).append(Judgement(dialect, valid, judge=""))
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
    returned(store, "other.xlsx", (text, "BH", True), (text, "QA", False))
    mark(store, small, 1, "real")
    assert store.sheets() == {"sheet.xlsx": 2, "other.xlsx": 2}
    correction = correct(small, store.judgements())
    assert [name for name, mask in correction.masks.items() if mask[1]] == [
        "also_valid",
        "disputed",
    ]
    assert [(pair.shared, pair.agreed) for pair in correction.agreement] == [(1, 0), (1, 1), (1, 0)]


@pytest.fixture
def bring_back(store, tmp_path):
    """Imports a sheet, with these columns filled in, from a file of this name."""

    def bring_back(sheet, name, **columns):
        write_sheet(sheet.assign(**columns), tmp_path / name)
        return store.add_sheet(name, read_sheet(tmp_path / name))

    return bring_back


def answers_by_judge(store):
    found = {}
    for _, judged in sorted(store.judgements().items()):
        for said in judged:
            found.setdefault(said.judge, []).append(said.valid)
    return found


@pytest.mark.parametrize("has_id", [True, False])
@pytest.mark.parametrize(
    "returns",
    [
        [("ali.csv", ""), ("ali (1).csv", ""), ("Ali - Copy.xlsx", "")],
        [("a.csv", "Sara"), ("a.csv", "sara "), ("a.csv", "")],
        [("a.csv", ""), ("a.csv", ["Sara", "", ""]), ("a.csv", ["", "SARA", "sara"])],
    ],
)
def test_a_returning_sheet_is_one_judge_and_each_return_can_be_undone(
    store, small, bring_back, returns, has_id
):
    sheet = blind_sheet(small, dialect="KW").drop(columns=[] if has_id else "sheet")
    states = []
    for (name, judge), answer in zip(returns, ["yes", "no", "yes"], strict=True):
        states.append(store.judgements())
        imported = bring_back(sheet, name, valid=answer, judge=judge)
        assert list(answers_by_judge(store).values()) == [[answer == "yes"] * 3]
        assert len(imported.replaced) == (len(states) > 1)
    while states:
        (latest,) = store.sheets()
        store.remove_sheet(latest)
        assert store.judgements() == states.pop()


def test_a_sheet_is_known_under_any_name_and_replaces_all_its_answers(store, small, bring_back):
    sheet = blind_sheet(small, dialect="KW")
    bring_back(sheet, "first.csv", valid="yes")
    assert bring_back(sheet, "again.csv", valid="yes").answers == 0
    bring_back(sheet[:2], "final.xlsx", valid=["", "no"])
    assert answers_by_judge(store) == {"first.csv": [False]}


def test_two_speakers_stay_two_with_a_sheet_or_a_name_each(store, small, bring_back):
    for answer in ("yes", "no"):
        bring_back(blind_sheet(small, dialect="KW"), "blind-sheet.csv", valid=answer)
    shared = blind_sheet(small, dialect="KW")
    for name in ("Sara", "Omar"):
        bring_back(shared, "blind-sheet.csv", valid="yes", judge=name)
    assert [len(answers) for answers in answers_by_judge(store).values()] == [3] * 4


def test_speakers_of_two_dialects_can_share_a_sheet(store, small, bring_back):
    sheet = blind_sheet(small)
    for code, name in (("KW", "kuwait.csv"), ("BH", "bahrain.csv"), ("KW", "kuwait (1).csv")):
        answer = "no" if "(1)" in name else "yes"
        bring_back(sheet, name, valid=[answer * (asked == code) for asked in sheet["dialect"]])
    assert answers_by_judge(store) == {"kuwait.csv": [False] * 3, "bahrain.csv": [True] * 3}


def test_in_downloaded_verdicts_the_newer_answer_stands(store, small, bring_back):
    for row in (1, 2, 3):
        mark(store, small, row, "real", "a note")
    download = answered_sheet(small.corpus, store.judgements())
    # One verdict is changed in the app after the download, and another in the file.
    mark(store, small, 2, "also_valid")
    edited = download["valid"].mask(download["text"] == small.corpus.texts[1], "yes")
    assert bring_back(download, "verdicts.xlsx", valid=edited).answers == 1
    correction = correct(small, store.judgements())
    assert correction.masks["also_valid"].nonzero()[0].tolist() == [1, 2]
    assert correction.masks["real"][3] and not correction.agreement
    mark(store, small, 1, None, "")
    assert own_verdict(store.judgements().get(small.corpus.keys[1], ()), "KW", "BH") == (None, "")


def test_verdicts_that_the_last_release_downloaded_are_the_researchers(store, bring_back):
    store.mark("نص", "KW", "BH", "real")
    old = {"key": [tweet_key("نص")], "dialect": "BH", "valid": "yes", "judge": "researcher"}
    bring_back(pd.DataFrame(old), "verdicts.csv")
    assert store.judgements() == {tweet_key("نص"): [Judgement("BH", True)]}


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
    assert store.add_sheet(path.name, read_sheet(path)).answers == 0
    assert list(store.sheets()) == ["speaker.csv"]


@pytest.mark.parametrize(
    ("stored", "sheets"),
    [
        (STORED / "verdicts-1.sqlite", {}),
        (RELEASED / "018d7d8/workspace/verdicts.sqlite", {}),
        (RELEASED / "04d4fdf/workspace/verdicts.sqlite", {"sheet.xlsx": 1}),
    ],
)
def test_each_older_version_of_the_store_opens_whole(store, stored, sheets):
    store.folder.mkdir()
    shutil.copyfile(stored, store.path)
    with closing(sqlite3.connect(store.path)) as database:
        rows = database.execute("SELECT * FROM judgements").fetchall()
    assert len(rows) >= 3
    expected = {key: [Judgement(code, bool(valid), *rest[:2])] for key, code, valid, *rest in rows}
    assert (store.judgements(), store.sheets()) == (expected, sheets)
    key, code, *_ = rows[-1]
    store.add_sheet("sheet (1).xlsx", {key: [Judgement(code, False, judge="")]})
    # Where that sheet had been imported, this is its correction and not another judge.
    assert len(store.judgements()[key]) == 2 - len(sheets)
    store.remove_sheet("sheet (1).xlsx")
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
    sheet = blind_sheet(small, dialect="EG").assign(**change).dropna(axis=1)
    write_sheet(sheet, tmp_path / "sheet.csv")
    with pytest.raises(InputError, match=message):
        read_sheet(tmp_path / "sheet.csv")
