import json
import re

import pytest

from nadi_core.data.reading import read_corpus
from nadi_core.labels import COUNTRIES, LabelSpace
from nadi_core.workspace.sample import sample_corpus


@pytest.fixture(scope="module")
def two_dialects(write_corpus):
    rows = sample_corpus().only(LabelSpace(("MA", "EG")))
    return write_corpus(rows.take(list(range(len(rows))) * 4))


def test_json_has_the_shares_and_what_each_method_misses(nadi, two_dialects, model):
    status, out, _ = nadi("dialects", two_dialects, "--json")
    found = json.loads(out)
    assert (status, tuple(found["shares"])) == (0, model.labels.codes)
    assert set(sorted(found["shares"], key=found["shares"].get)[-2:]) == {"MA", "EG"}
    assert all(low <= found["shares"][c] <= high for c, (low, high) in found["intervals"].items())
    for missing in (found["missing"], found["binary_classifiers"]["missing"]):
        assert len(missing) >= 8
        assert not {"MA", "EG"} & set(missing)


def test_the_table_keeps_to_the_chosen_labels(nadi, two_dialects):
    _, out, _ = nadi("dialects", two_dialects, "--labels", "EG,MA,KW")
    assert "Missing: Kuwait\n" in out
    assert "Morocco" in out
    assert "Iraq" not in out


def test_the_binary_classifiers_run_only_when_asked_for(nadi, two_dialects):
    assert "binary classifiers" not in nadi("dialects", two_dialects)[1]
    assert "binary classifiers" in nadi("dialects", two_dialects, "--binary")[1]
    found = json.loads(nadi("dialects", two_dialects, "--json", "--no-binary")[1])
    assert found["binary_classifiers"] is None


def test_a_workspace_corpus_is_taken_by_name(nadi):
    assert "the largest share of sample is" in nadi("dialects", "sample")[1].splitlines()[0].lower()


def test_a_column_of_sentiment_is_no_obstacle_and_the_readers_notes_are_passed_on(nadi, tmp_path):
    rows = "".join(f"إنت عامل إيه النهارده,{mood}\n" for mood in ("positive", "negative") * 150)
    (tmp_path / "moods.csv").write_text(f"text,label\n\n\n{rows}", "cp1256")
    status, out, errors = nadi("dialects", tmp_path / "moods.csv")
    assert (status, "Egypt" in out, "1256" in errors) == (0, True, True)


def test_by_gives_groups_a_report_and_a_table(nadi, tmp_path):
    texts = {"01": "إنت عامل إيه النهارده", "02": "واش نتا مزيان دابا بزاف"}
    rows = "".join(f"{text},2024-{month}-05\n" for month, text in texts.items()) * 150
    (tmp_path / "in.csv").write_text(f"text,Date\n{rows}", "utf-8")
    outputs = "--report", tmp_path / "out.html", "--table", tmp_path / "out.csv"
    arguments = "dialects", tmp_path / "in.csv", "--by", "date", "--period", "month"
    found = json.loads(nadi(*arguments, "--json", "--no-binary", *outputs)[1])
    assert set(found["groups"]["2024-01"]) == set(found) - {"groups", "period"}
    assert found["groups"]["2024-02"]["regions"]["Maghreb"] > 0.9
    assert "<polyline" in (tmp_path / "out.html").read_text("utf-8")
    assert "2024-01,150,region,Nile," in (tmp_path / "out.csv").read_text("utf-8").replace('"', "")
    assert not re.search(r"\de-\d", (tmp_path / "out.csv").read_text("utf-8"))
    out = nadi(*arguments, "--figure", tmp_path / "out.svg", "--table", tmp_path / "out.tex")[1]
    assert ("Date, by month" in out, "The groups really differ" in out) == (True, True)
    assert "Maghreb" in (tmp_path / "out.svg").read_text("utf-8")
    assert "2024-02 & 150 &" in (tmp_path / "out.tex").read_text("utf-8")


def test_dates_of_two_orders_ask_for_the_option(nadi, tmp_path):
    rows = "إنت عامل إيه النهارده,01/02/2024\nإنت عامل إيه النهارده,01/03/2024\n" * 150
    (tmp_path / "in.csv").write_text(f"text,date\n{rows}", "utf-8")
    arguments = "dialects", tmp_path / "in.csv", "--by", "date"
    status, _, errors = nadi(*arguments)
    assert (status, "--date-order" in errors) == (1, True)
    assert "2024-01-03" in nadi(*arguments, "--date-order", "mdy")[1]


def test_a_folder_is_one_set(nadi, tmp_path):
    for name, text in {
        "a.txt": "إنت عامل إيه النهارده",
        "b.txt": "واش نتا مزيان دابا بزاف",
    }.items():
        (tmp_path / name).write_text(f"{text}\n" * 150, "utf-8")
    (tmp_path / "empty.txt").touch()
    found = json.loads(nadi("dialects", tmp_path, "--json", "--no-binary")[1])
    assert (found["name"], found["rows"]) == (tmp_path.name, 300)
    assert found["regions"]["Maghreb"] == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--by", "town"], "town"),
        (["--period", "day"], "needs --by"),
        (["--date-order", "dmy"], "needs --by"),
        (["--by", "label", "--compare", "EG", "FR"], "no group FR"),
        (["--table", "x.doc"], "x.doc"),
        (["--figure", "x.html"], "x.html"),
        (["--draw", "300"], "--to"),
        (["--draw", "3", "--to", "x.csv"], "from 30 to 5,000"),
    ],
)
def test_a_bad_option_is_named(nadi, two_dialects, options, cause):
    status, out, errors = nadi("dialects", two_dialects, *options)
    assert (status, out, cause in errors) == (1, "", True)


def test_no_output_replaces_the_input(nadi, two_dialects):
    assert "is an input file" in nadi("dialects", two_dialects, "--table", two_dialects)[2]


def test_a_small_file_is_told_so(nadi, write_corpus):
    few = write_corpus(sample_corpus().take(range(30)))
    status, out, _ = nadi("dialects", few)
    assert status == 0
    assert "too small to judge" in out
    found = json.loads(nadi("dialects", few, "--json")[1])
    assert (found["judged"], found["shares"], found["missing"]) == (False, {}, [])


def test_a_file_that_is_not_there_gets_one_line(nadi, tmp_path):
    status, out, errors = nadi("dialects", tmp_path / "absent.csv")
    assert (status, out, errors.count("\n")) == (1, "", 1)
    assert "absent.csv" in errors


def test_the_papers_five_dialects_are_missed_in_real_tweets(nadi, shared, write_corpus):
    removed = {"DZ", "TN", "MA", "IQ", "SD"}
    rest = read_corpus(shared / "data/QADI_test.txt").only(LabelSpace.of(set(COUNTRIES) - removed))
    found = json.loads(nadi("dialects", write_corpus(rest), "--labels", "countries", "--json")[1])
    assert set(found["missing"]) == removed
    assert len(removed & set(found["binary_classifiers"]["missing"])) >= 4
