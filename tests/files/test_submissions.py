"""Writing the shared tasks' submissions."""

import json
import zipfile

import pytest

from nadi_core.labels import known_code
from tests.files.samples import TEXTS, unquoted

ORGANISERS_ORDER = [
    *("Algeria", "Bahrain", "Egypt", "Iraq", "Jordan", "Kuwait", "Lebanon", "Libya", "Morocco"),
    *("Oman", "Palestine", "Qatar", "Saudi_Arabia", "Sudan", "Syria", "Tunisia", "UAE", "Yemen"),
]
STANDARD = "أعلنت وزارة الخارجية أن المفاوضات ستستأنف في الأسبوع المقبل"
MIXED = [*TEXTS, TEXTS[1], STANDARD, "hello"]


@pytest.fixture
def submit(save, nadi, tmp_path):
    def run(task):
        path = save(
            "test.tsv", unquoted([["#1_id", "#2_content"], *zip("abcdefg", MIXED, strict=True)])
        )
        _, _, errors = nadi("predict", path, "--submission", task, "-o", tmp_path / "team.zip")
        assert "Forced a country on 2 of 7 rows" in errors
        with zipfile.ZipFile(tmp_path / "team.zip") as archive:
            assert archive.namelist() == ["team.txt"]
            return archive.read("team.txt").decode().splitlines()

    return run


def test_2023_has_a_country_on_every_line(submit, model):
    lines = submit("nadi2023")
    assert set(lines) <= set(ORGANISERS_ORDER)
    best = model.select(labels="countries", use_names=True).scores(MIXED[:-1]).predicted.tolist()
    assert list(map(known_code, lines)) == [*best, max(best, key=best.count)]


def test_2024_marks_the_plausible_countries_in_the_organisers_order(submit, model):
    rows = [line.split(",") for line in submit("nadi2024")]
    assert len(rows) == len(MIXED)
    assert all(len(row) == 18 and "1" in row and set(row) <= {"0", "1"} for row in rows)
    for row, answer in zip(rows, model.select(use_names=True).predict(TEXTS), strict=False):
        marked = {
            known_code(n) for n, mark in zip(ORGANISERS_ORDER, row, strict=True) if mark == "1"
        }
        assert marked == set(answer.plausible) - {"MSA"}


def test_2024_is_scored_by_the_mean_of_each_countrys_f1(save, nadi):
    valid = [[text, *marks] for text, marks in zip(TEXTS, ["yn", "yy", "nn", "ny"], strict=True)]
    gold = save("dev.tsv", unquoted([["sentence", "Egypt", "Syria"], *valid]))
    chosen = [{"Egypt"}, {"Egypt", "Syria"}, {"Egypt"}, {"Oman"}]
    marks = [[str(int(name in row)) for name in ORGANISERS_ORDER] for row in chosen]
    predictions = save("team.txt", unquoted(marks, ","))
    _, output, _ = nadi("evaluate", gold, "--predictions", predictions, "--json")
    assert json.loads(output)["macro_f1"] == pytest.approx((4 / 5 + 2 / 3) / 2)
