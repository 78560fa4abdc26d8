import json

import numpy as np
import pytest
from sklearn.metrics import f1_score

from nadi_core.data.submissions import SUBMISSION_ORDER
from nadi_core.model.storage import SHIPPED_MODEL
from nadi_core.workspace.sample import SAMPLE_FOLDER
from nadi_core.workspace.verdicts import VerdictStore

SAMPLE = SAMPLE_FOLDER / "sample.tsv"
GOLD = (
    "#1_id\t#2_content\t#3_label\n"
    "a\tشلونك اليوم\tKuwait\nb\t<script>alert(1)</script> وايد حلو\tKuwait\n"
    "c\tويش صاير\tBahrain\nd\tخوش سالفة\tBahrain\n"
)
GOLD_2024 = "sentence\tEgypt\tMorocco\nإزيك عامل إيه\ty\tn\nصباح الخير\ty\ty\nواش كاين دابا\tn\ty\n"


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def gold(write):
    return write("gold.tsv", GOLD)


@pytest.fixture
def submission(write):
    return write("ours.txt", "Kuwait\nBahrain\nBahrain\nQatar\n")


@pytest.fixture
def evaluate(nadi):
    def evaluate(*arguments):
        status, output, errors = nadi("evaluate", *arguments, "--json")
        assert (status, errors) == (0, "")
        return json.loads(output)

    return evaluate


def test_the_shipped_model_is_scored_as_scikit_learn_scores_it(evaluate, sample):
    summary = evaluate(SAMPLE)
    expected = f1_score(
        sample.gold, sample.predicted, labels=list(set(sample.gold)), average="macro"
    )
    assert summary["rows"] == len(sample)
    assert summary["macro_f1"] == pytest.approx(expected)
    assert summary["accuracy"] == pytest.approx(sample.correct.mean())
    assert summary["confusion"] == sample.confusion.to_dict()
    assert summary["leaks"]["seen"] == sample.seen.sum()


def test_labels_narrow_both_the_rows_and_the_answers(evaluate, sample):
    summary = evaluate(SAMPLE, "--labels", "KW,BH")
    assert summary["rows"] == np.isin(sample.gold, ["KW", "BH"]).sum()
    assert summary["left_out"] == len(sample) - summary["rows"]
    assert {code for row in summary["confusion"].values() for code in row} == {"KW", "BH"}


def test_a_submission_is_scored_both_ways_where_they_differ(nadi, gold, submission):
    _, output, _ = nadi("evaluate", gold, "--predictions", submission)
    figures = " ".join(output.split())
    assert "Macro-F1 58.3" in figures
    assert "NADI scorer's way 38.9" in figures
    assert "Seen in training unknown" in figures
    assert "Calibration" not in figures


def test_a_table_of_probabilities_is_matched_by_id(evaluate, gold, write):
    table = write("p.csv", "id,KW,BH\nd,.2,.8\nc,.2,.8\nb,.8,.2\na,.8,.2\n")
    summary = evaluate(gold, "--predictions", table)
    assert (summary["macro_f1"], summary["calibration_error"]) == pytest.approx((1, 0.2))


def test_the_output_of_predict_scores_as_the_model_does(nadi, evaluate, tmp_path):
    nadi("predict", SAMPLE, "-o", tmp_path / "out.csv")
    summary = evaluate(SAMPLE, "--predictions", tmp_path / "out.csv", "--against", SHIPPED_MODEL)
    assert summary["comparison"]["interval"] == [0, 0]


def test_a_comparison_and_a_reference_are_reported(evaluate, gold, submission, write):
    old = write("old.txt", "BH\nKW\nKW\nKW\n")
    train = write("train.tsv", "text\tlabel\nشلونك اليوم!\tQA\n")
    summary = evaluate(gold, "--predictions", submission, "--against", old, "--reference", train)
    assert (summary["comparison"]["fixed"], summary["comparison"]["broken"]) == (2, 1)
    assert (summary["leaks"]["in_reference"], summary["leaks"]["conflicting"]) == (1, 1)


def test_verdicts_give_a_corrected_score(nadi, gold, submission, own_workspace):
    VerdictStore(own_workspace).mark("خوش سالفة", "BH", "QA", "also_valid")
    _, output, _ = nadi("evaluate", gold, "--predictions", submission, "--verdicts")
    assert "With verdicts 73.3 (1 of 2 errors checked)" in " ".join(output.split())


def submission_2024(rows):
    lines = (",".join(str(int(code in row)) for code in SUBMISSION_ORDER) for row in rows)
    return "\n".join(lines) + "\n"


def test_nadi_2024_is_scored_by_its_own_metric(evaluate, write):
    marks = write("marks.txt", submission_2024([{"EG", "SD"}, {"EG"}, {"EG", "MA"}]))
    summary = evaluate(write("dev.tsv", GOLD_2024), "--predictions", marks)
    expected = f1_score([[1, 0], [1, 1], [0, 1]], [[1, 0], [1, 0], [1, 1]], average="macro")
    assert (summary["metric"], summary["rows"]) == ("nadi2024", 3)
    assert summary["macro_f1"] == pytest.approx(expected)


def test_a_model_on_nadi_2024_scores_as_its_submission_does(nadi, evaluate, write, tmp_path):
    dev = write("dev.tsv", GOLD_2024)
    nadi("predict", dev, "--submission", "nadi2024", "-o", tmp_path / "s.zip")
    direct = evaluate(dev, "--report", tmp_path / "report.html")
    assert direct["per_label"] == evaluate(dev, "--predictions", tmp_path / "s.zip")["per_label"]
    assert direct["macro_f1"] > 0.5
    assert "Morocco" in (tmp_path / "report.html").read_text("utf-8")


def test_the_report_quotes_errors_as_text(evaluate, gold, submission, tmp_path):
    evaluate(gold, "--predictions", submission, "--report", tmp_path / "report.html")
    report = (tmp_path / "report.html").read_text("utf-8")
    assert "&lt;script&gt;alert(1)&lt;/script&gt; وايد حلو" in report
    assert "ويش صاير" not in report


@pytest.mark.parametrize(
    ("predictions", "options", "message"),
    [
        ("KW\nBH\nKW\n", [], "has 3 rows and gold.tsv has 4"),
        ("id,prediction\na,KW\nb,KW\nc,KW\nx,KW\n", [], "no prediction for id d"),
        ("KW\nBH\nKW\nNarnia\n", [], "Narnia"),
        (submission_2024([{"KW", "BH"}] * 4), [], "marks several countries a row"),
        ("KW\n" * 4, ["--members", "fast"], "drop --model and --members"),
        ("KW\n" * 4, ["--report", "report.pdf"], "must end in .html"),
        ("KW\n" * 4, ["--against", "absent.txt"], "absent.txt"),
    ],
)
def test_bad_input_gets_one_line(nadi, gold, write, predictions, options, message):
    status, output, errors = nadi(
        "evaluate", gold, "--predictions", write("p.txt", predictions), *options
    )
    assert (status, output, errors.count("\n")) == (1, "", 1)
    assert message in errors
