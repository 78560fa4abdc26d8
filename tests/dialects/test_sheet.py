"""`--draw` and `--checked`, with the sheet saved as people save it."""

import json

import pandas as pd
import pytest

from nadi_core.cli import main
from nadi_core.labels import describe, region_of
from nadi_core.reports.i18n import Translator
from nadi_core.workspace.sample import sample_corpus

FIRST_ID = 1294030472427835393


def write_set(path, rows):
    ids = [str(FIRST_ID + 7_919_000_003 * row) for row in range(len(rows))]
    pd.DataFrame({"id": ids, "text": rows.texts, "site": "a"}).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    """A file, and the sheet that was drawn from it, as written and with its true labels."""
    folder, corpus = tmp_path_factory.mktemp("study"), sample_corpus()
    file = write_set(folder / "posts.csv", corpus)
    assert main(["dialects", str(file), "--draw", "200", "--to", str(folder / "sheet.xlsx")]) == 0
    blank = pd.read_excel(folder / "sheet.xlsx", dtype=str)
    gold = dict(zip(corpus.texts, corpus.gold, strict=True))
    return file, blank, blank.assign(label=blank["text"].map(gold))


@pytest.fixture
def check(nadi, drawn, tmp_path):
    def run(sheet, name="sheet.csv", file=drawn[0], **saving):
        path = tmp_path / name
        (sheet.to_excel if path.suffix == ".xlsx" else sheet.to_csv)(path, index=False, **saving)
        status, out, errors = nadi("dialects", file, "--checked", path, "--json", "--no-binary")
        return (json.loads(out) if status == 0 else None), errors

    return run


def test_the_sheet_is_random_and_hides_the_models_answers(drawn):
    _, blank, labelled = drawn
    assert (list(blank), len(blank)) == (["id", "text", "label"], 200)
    assert blank["label"].isna().all()
    assert labelled["label"][:40].nunique() > 10


def test_a_sheet_gives_the_same_shares_however_it_is_saved(drawn, check):
    sheet, arabic = drawn[2], Translator("ar")
    expected, errors = check(sheet, "sheet.xlsx")
    assert (expected["checked"], expected["rough"], errors) == (200, False, "")
    low, high = expected["region_intervals"]["Gulf"]
    assert low < 6 / 19 < high < low + 0.15

    names = sheet["label"].map(lambda code: f" {describe(code).english.upper()} ")
    untidy = [
        check(
            sheet.sort_values("text").assign(label=names, note="x")[["note", "label", "text", "id"]]
        ),
        check(sheet.assign(label=sheet["label"].map(arabic.label)), encoding="utf-16", sep="\t"),
        check(sheet, sep=";", encoding="cp1256", errors="replace"),
        check(sheet.assign(id="1.29E+18")),
        check(pd.concat([sheet, sheet[:3]]).drop(columns="id")),
        check(sheet.assign(text=["نص آخر", *sheet["text"][1:]])),
    ]
    assert [found["intervals"] for found, _ in untidy] == [expected["intervals"]] * len(untidy)


def test_regions_in_either_language_give_shares_by_region(drawn, check):
    regions = drawn[2]["label"].map(region_of)
    found, _ = check(drawn[2].assign(label=regions.map(Translator("ar").label)))
    assert found["regions"] == pytest.approx(check(drawn[2])[0]["regions"], abs=1e-6)
    assert "Gulf" in found["unresolved"]


def test_half_a_sheet_is_used_as_far_as_it_is_random(drawn, check):
    sheet = drawn[2]
    top_half = sheet.assign(label=sheet["label"][:100])
    found, errors = check(top_half.sort_values("text"))
    assert (found["checked"], "still a random sample" in errors) == (100, True)
    by_text = sheet.sort_values("text")
    found, errors = check(by_text.assign(label=by_text["label"][:100]))
    assert (found, "not a random sample" in errors) == (None, True)


def test_a_sheet_of_another_file_is_refused(drawn, check, tmp_path):
    corpus = sample_corpus()
    other = write_set(tmp_path / "other.csv", corpus.take(range(len(corpus) - 1, 0, -1)))
    found, errors = check(drawn[2], file=other)
    assert (found, "was not drawn from these texts" in errors) == (None, True)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda sheet: sheet.assign(label=""), "at least 30 labels"),
        (lambda sheet: sheet.assign(label=["Egpyt", *sheet["label"][1:]]), "line 2"),
        (lambda sheet: sheet.drop(columns="label"), "needs the columns"),
        (lambda sheet: pd.concat([sheet, sheet[:1].assign(label="?")]), "two labels"),
    ],
)
def test_a_spoilt_sheet_is_refused_with_its_cause(drawn, check, spoil, cause):
    found, errors = check(spoil(drawn[2]))
    assert (found, cause in errors) == (None, True)


def test_a_larger_draw_keeps_the_labels_and_never_overwrites_them(nadi, drawn, tmp_path):
    file, _, sheet = drawn
    done, more = tmp_path / "done.csv", tmp_path / "more.csv"
    sheet.sort_values("text").to_csv(done, index=False)
    status, _, errors = nadi("dialects", file, "--draw", 300, "--to", done)
    assert (status, "may hold labels" in errors, len(pd.read_csv(done))) == (1, True, 200)
    assert nadi("dialects", file, "--draw", 300, "--to", more, "--checked", done)[0] == 0
    assert pd.read_csv(more)["label"].fillna("").tolist() == [*sheet["label"], *[""] * 100]


def test_the_finding_leads_and_the_method_ends_what_is_printed(nadi, drawn, tmp_path):
    drawn[2].to_csv(tmp_path / "done.csv", index=False)
    lines = nadi("dialects", drawn[0], "--checked", tmp_path / "done.csv")[1].splitlines()
    assert lines[0].startswith("The largest share of posts.csv is Gulf at ")
    assert "more labels would halve the intervals" in lines[1]
    assert "prediction-powered inference" in lines[-1]
