"""Writing the shared tasks' submissions, and reading any system's predictions."""

import json
import zipfile

import pytest

from nadi_core.analysis.system_output import read_system_output
from nadi_core.data.reading import read_corpus
from nadi_core.errors import InputError
from nadi_core.labels import known_code
from tests.files.samples import CLEAN, COUNTRY_NAMES, GOLD, IDS, TEXTS, quoted, unquoted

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


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.jsonl", "a.parquet"])
def test_nadis_own_output_is_read_back(name, model, predict, tmp_path):
    predict(CLEAN, "-o", tmp_path / name)
    output, scores = read_system_output(tmp_path / name, read_corpus(CLEAN)), model.scores(TEXTS)
    assert output.scores.probabilities == pytest.approx(scores.probabilities, abs=1e-6)
    assert (output.chosen == model.plausible(scores)).all()


def test_a_zipped_submission_is_read_back(model, predict, tmp_path):
    predict(CLEAN, "--submission", "nadi2023", "-o", tmp_path / "team.zip")
    output = read_system_output(tmp_path / "team.zip", read_corpus(CLEAN))
    assert output.scores.predicted.tolist() == model.scores(TEXTS).predicted.tolist()


OTHER_SYSTEMS = {
    "lines.txt": "\n".join(COUNTRY_NAMES) + "\n\n",
    "by_id.csv": quoted([["id", "prediction"], *zip(IDS[::-1], GOLD[::-1], strict=True)]),
    "probabilities.csv": quoted([GOLD, *([0.7 if a == b else 0.1 for b in GOLD] for a in GOLD)]),
}


@pytest.mark.parametrize("name", OTHER_SYSTEMS)
def test_another_systems_predictions_are_matched_to_the_rows(name, save):
    output = read_system_output(save(name, OTHER_SYSTEMS[name]), read_corpus(CLEAN))
    assert tuple(output.scores.predicted) == GOLD
    assert output.has_probabilities == (name == "probabilities.csv")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("EG\nKW\n", "has 2 rows and clean.tsv has 4"),
        ("KW\nEgpyt\nMA\nLB\n", "line 2.*Egpyt"),
        (quoted([["id", "prediction"], *zip(IDS[:3], GOLD, strict=False)]), f"for id {IDS[3]}"),
        ("EG,KW\n" + "0.2,0.3\n" * 4, "line 2: the probabilities add up to 0.5"),
    ],
)
def test_predictions_that_do_not_fit_are_refused(content, cause, save):
    with pytest.raises(InputError, match=cause):
        read_system_output(save("a.csv", content), read_corpus(CLEAN))
