import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.metrics import f1_score

import nadi_core
from nadi_core.analysis.shared_tasks.submissions import SUBMISSION_ORDER
from nadi_core.corpus import Corpus
from nadi_core.resources import SHIPPED_MODEL
from nadi_core.text.normalising import row_hashes
from nadi_core.workspace import Workspace
from nadi_core.workspace.sample import SAMPLE_FOLDER
from nadi_core.workspace.verdict_store import VerdictStore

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


def test_rows_that_the_model_was_trained_on_are_counted(evaluate, gold, model, monkeypatch):
    hashes = row_hashes(["شلونك اليوم", "ويش صاير", "واش راك"])
    leaky = replace(model, provenance=replace(model.provenance, training_hashes=hashes))
    monkeypatch.setattr(nadi_core, "load", lambda *_, **__: leaky)
    assert evaluate(gold)["leaks"]["seen"] == 2


def test_a_workspace_corpus_is_taken_by_name(evaluate, write):
    Workspace().add("mine", Corpus.of(["شلونك", "ازيك"], ["KW", "EG"]), "evaluation")
    summary = evaluate("mine", "--predictions", write("p.txt", "KW\nMA\n"), "--reference", "mine")
    assert (summary["corpus"], summary["rows"], summary["accuracy"]) == ("mine", 2, 0.5)


REGION_GOLD = (
    "text,dialect\nشلونك اليوم شخبارك وايد ولهت عليك,gulf\nازيك عامل ايه النهارده وحشتني اوي,EG\n"
    "واش نتا مزيان توحشتك بزاف اصاحبي,magreb\nشو عم تعمل هلق كتير اشتقتلك,LEV\n"
)


@pytest.mark.parametrize(("labels", "rows"), [([], 4), (["countries"], 4), (["Gulf,EG"], 2)])
def test_gold_labels_may_be_regions(evaluate, write, labels, rows):
    summary = evaluate(write("regions.csv", REGION_GOLD), *(f"--labels={x}" for x in labels))
    assert (summary["rows"], summary["unanswerable"]) == (rows, 0)
    assert summary["macro_f1"] == summary["scorer_macro_f1"] == summary["plausible_coverage"] == 1


def beside_gold(*columns):
    rows = zip("abcd", "نننن", ["KW", "KW", "BH", "BH"], *(c[1:] for c in columns), strict=True)
    return "\n".join(map(",".join, [["id", "text", "label", *(c[0] for c in columns)], *rows]))


MARBERT, ARABERT = ["marbert", "KW", "EG", "EG", "und"], ["arabert", "KW", "KW", "BH", "BH"]


@pytest.mark.parametrize(("column", "accuracy"), [(MARBERT, 0.25), (ARABERT, 1)])
def test_the_column_that_is_not_the_gold_is_scored(nadi, evaluate, write, column, accuracy):
    both = write("both.csv", beside_gold(column))
    assert evaluate(both, "--predictions", both)["accuracy"] == accuracy
    assert f"the column {column[0]}" in nadi("evaluate", both, "--predictions", both)[1]


def test_columns_of_one_file_are_ranked_when_named(evaluate, write):
    both = write("both.csv", beside_gold(MARBERT, ARABERT))
    named = ["--prediction-column", "marbert", "--prediction-column", "arabert"]
    systems = evaluate(both, "--predictions", both, *named)["ranking"]["systems"]
    assert [(s["name"], s["accuracy"]) for s in systems] == [("arabert", 1), ("marbert", 0.25)]


def test_the_scorers_way_is_the_score_of_the_submission(nadi, evaluate, write, sample, tmp_path):
    rows = [*zip(sample.corpus.texts[::9], sample.gold[::9], strict=True), ("hello", "EG")]
    rows = [f"{text}\t{code}\n" for text, code in rows if code != "MSA"]
    dev = write("dev.tsv", "text\tlabel\n" + "".join(rows))
    nadi("predict", dev, "--submission", "nadi2023", "-o", tmp_path / "s.zip")
    direct, submitted = evaluate(dev), evaluate(dev, "--predictions", tmp_path / "s.zip")
    assert direct["undetermined"]
    assert direct["scorer_macro_f1"] == pytest.approx(submitted["scorer_macro_f1"])


@pytest.fixture
def two_labels(model, monkeypatch, tmp_path):
    """A folder that opens as a model of Egypt and Morocco alone."""
    narrow = model.select(labels="EG,MA")
    monkeypatch.setattr(narrow.__class__, "select", lambda self, *_, **__: self)
    monkeypatch.setattr(nadi_core, "load", lambda at=None, **_: narrow if at else model)
    return tmp_path


def test_a_label_that_a_model_lacks_is_its_error_in_a_comparison_too(evaluate, sample, two_labels):
    alone = evaluate(SAMPLE, "--model", two_labels)
    comparison = evaluate(SAMPLE, "--against", two_labels)["comparison"]
    assert alone["unanswerable"] == np.isin(sample.gold, ["EG", "MA"], invert=True).sum()
    assert (comparison["before"], comparison["after"]) == (alone["macro_f1"], sample.macro_f1)


def test_labels_leave_out_no_row_just_because_a_model_cannot_answer_it(evaluate, write, two_labels):
    dev = write("regions.csv", REGION_GOLD)
    summary = evaluate(dev, "--model", two_labels, "--labels", "countries")
    assert (summary["rows"], summary["left_out"], summary["unanswerable"]) == (4, 0, 2)


@pytest.mark.parametrize("labels", [[], ["--labels", "countries"], ["--labels", "EG,KW,BH,SY"]])
def test_a_system_has_one_score_alone_compared_and_ranked(evaluate, unequal_systems, labels):
    alone = {f.name: evaluate(SAMPLE, "--predictions", f, *labels) for f in unequal_systems}
    named = [word for file in unequal_systems for word in ("--predictions", file)]
    together = evaluate(SAMPLE, *named, "--against", unequal_systems[1], *labels)
    for system in together["ranking"]["systems"]:
        for key in ("macro_f1", "macro_f1_interval", "accuracy", "unanswerable"):
            assert system[key] == alone[system["name"]][key]
    assert together["ranking"]["systems"][0]["name"] in ("all.csv", "bare.csv")
    assert together["comparison"]["before"] == alone["eight.csv"]["macro_f1"]
    assert together["comparison"]["after"] == together["macro_f1"] == alone["all.csv"]["macro_f1"]
    if not labels:
        assert alone["bare.csv"]["confusion"] == alone["all.csv"]["confusion"]


def test_shipped_names_the_shipped_model(evaluate, gold):
    summary = evaluate(gold, "--model", "shipped", "--against", "shipped")
    assert summary["confusion"] == evaluate(gold)["confusion"]
    assert summary["comparison"]["interval"] == [0, 0]


def test_how_often_a_place_is_named_and_right(nadi, evaluate, write):
    gold = write("g.csv", "text,label\n" + "".join(f"نص,{c}\n" for c in ["KW"] * 4 + ["MSA"] * 2))
    # Kuwait, the Gulf, Egypt and only "dialect"; then MSA and Egypt.
    rows = [".9,0,.1,0", ".5,.4,.1,0", "0,0,.9,.1", ".5,0,.5,0", "0,0,.1,.9", "0,0,.8,.2"]
    arguments = gold, "--predictions", write("p.csv", "\n".join(["KW,BH,EG,MSA", *rows]))
    expected = {"place": 0.75, "country": 0.5, "place_right": 2 / 3, "msa_place": 0.5}
    assert evaluate(*arguments)["variety"] == pytest.approx(expected)
    assert "place for 75.0% of dialect" in " ".join(nadi("evaluate", *arguments)[1].split())


BY_SOURCE = """text,label,system,source,posted
نص,KW,KW,forum,01/02/2025
نص,BH,BH,forum,03/02/2025
نص,KW,BH,news,01/03/2025
نص,BH,BH,news,02/03/2025
نص,EG,KW,,02/03/2025
"""


def test_each_value_of_a_column_is_scored_worst_first(nadi, evaluate, write, tmp_path):
    file = write("dev.csv", BY_SOURCE)
    arguments = file, "--predictions", file, "--by", "source"
    groups = evaluate(*arguments, "--report", tmp_path / "r.html")["groups"]
    assert [(name, g["rows"], g["accuracy"]) for name, g in groups.items()] == [
        ("(blank)", 1, 0),
        ("news", 2, 0.5),
        ("forum", 2, 1),
    ]
    assert groups["news"]["macro_f1"] == f1_score(["KW", "BH"], ["BH", "BH"], average="macro")
    assert groups["news"]["macro_f1_interval"] == [0, 1]
    assert "Scores by source" in (tmp_path / "r.html").read_text("utf-8")
    assert list(evaluate(*arguments, "--labels", "KW,BH")["groups"]) == ["news", "forum"]
    assert "news 2 33.3" in " ".join(nadi("evaluate", *arguments)[1].split())


def test_dates_are_scored_by_month_and_an_unclear_order_is_asked_for(nadi, evaluate, write):
    file = write("dev.csv", BY_SOURCE)
    arguments = file, "--predictions", file, "--by", "posted"
    assert "--date-order" in nadi("evaluate", *arguments)[2]
    groups = evaluate(*arguments, "--date-order", "dmy")["groups"]
    assert {name: group["rows"] for name, group in groups.items()} == {"2025-02": 2, "2025-03": 3}


def test_a_multi_label_file_is_scored_by_a_column(evaluate, write):
    lines = zip(GOLD_2024.splitlines(), ["source", "a", "b", "b"], strict=True)
    dev = write("dev.tsv", "".join(f"{line}\t{source}\n" for line, source in lines))
    groups = evaluate(dev, "--predictions", write("p.txt", "EG\nEG\nEG\n"), "--by", "source")
    assert {name: g["accuracy"] for name, g in groups["groups"].items()} == {"a": 1, "b": 0.25}


def test_a_control_character_in_a_name_leaves_an_svg_valid(evaluate, gold, submission, write):
    odd = write("a\x01b.txt", "KW\n" * 4)
    evaluate(gold, "--predictions", odd, "--predictions", submission, "--figures", odd.parent / "f")
    assert ElementTree.parse(odd.parent / "f/systems.svg").getroot().tag.endswith("svg")


def test_models_and_files_are_ranked_together(nadi, evaluate, write, tmp_path):
    dev, wrong = write("regions.csv", REGION_GOLD), write("a_b & c.txt", "EG\nEG\nEG\nEG\n")
    arguments = dev, "--predictions", wrong, "--model", SHIPPED_MODEL
    ranking = evaluate(*arguments, "--table", tmp_path / "t.tex")["ranking"]
    assert [system["accuracy"] for system in ranking["systems"]] == [1, 0.25]
    assert "a\\_b \\& c.txt & 10.0 &" in (tmp_path / "t.tex").read_text()
    assert "Majority vote" in nadi("evaluate", *arguments)[1]


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("t.tex", "Kuwait & 2 & 100.0 & 50.0 & 66.7 \\\\"),
        ("t.md", "| Kuwait | 2 | 100.0 | 50.0 | 66.7 |"),
        ("t.csv", "Macro average,4,75.0,50.0,58.3"),
    ],
)
def test_a_table_is_written_as_its_name_says(evaluate, gold, submission, tmp_path, name, line):
    evaluate(gold, "--predictions", submission, "--table", tmp_path / name)
    assert line in (tmp_path / name).read_text("utf-8").splitlines()


def test_figures_are_vectors(evaluate, gold, tmp_path):
    evaluate(gold, "--figures", tmp_path / "figures")
    for name in ("confusion", "reliability", "per_label"):
        assert "<image" not in (tmp_path / "figures" / f"{name}.svg").read_text("utf-8")
        assert (tmp_path / "figures" / f"{name}.pdf").read_bytes().startswith(b"%PDF")


def test_probes_take_the_users_own_pairs(nadi, evaluate, write):
    pairs = "before,after,expect\nازيك عامل ايه النهارده,واش نتا مزيان بزاف,Morocco\n"
    arguments = write("regions.csv", REGION_GOLD), "--probes", write("mine.csv", pairs)
    summary = evaluate(*arguments)
    assert summary["probes"]["mine"] == summary["probe_details"]["mine"]["followed"] == 1
    assert summary["probe_details"]["neutral_word"]["pairs"] == 4
    assert "person_or_club_added" in nadi("evaluate", *arguments)[1]


def test_labels_narrow_both_the_rows_and_the_answers(evaluate, sample):
    summary = evaluate(SAMPLE, "--labels", "KW,BH")
    assert summary["rows"] == np.isin(sample.gold, ["KW", "BH"]).sum()
    assert summary["left_out"] == len(sample) - summary["rows"]
    answers = {code for row in summary["confusion"].values() for code in row}
    assert answers - {"und"} == {"KW", "BH"}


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


def test_the_output_of_predict_scores_as_the_model_does(nadi, evaluate, sample, tmp_path):
    nadi("predict", SAMPLE, "-o", tmp_path / "out.csv")
    summary = evaluate(SAMPLE, "--predictions", tmp_path / "out.csv", "--against", SHIPPED_MODEL)
    assert summary["comparison"]["interval"] == [0, 0]
    assert summary["confusion"] == sample.confusion.to_dict()
    narrowed = evaluate(SAMPLE, "--predictions", tmp_path / "out.csv", "--labels", "KW,EG,MSA")
    assert narrowed["confusion"] == evaluate(SAMPLE, "--labels", "KW,EG,MSA")["confusion"]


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


def test_marks_that_pandas_saved_as_floats_are_read(evaluate, write):
    floats = write("floats.tsv", GOLD_2024.replace("\ty", "\t1.0").replace("\tn", "\t0.0"))
    answers = "--predictions", write("p.txt", "EG\nEG\nMA\n")
    plain = evaluate(write("dev.tsv", GOLD_2024), *answers)
    assert evaluate(floats, *answers)["per_label"] == plain["per_label"]


def test_gold_marks_are_not_scored_as_predictions(nadi, write):
    dev = write("dev.tsv", GOLD_2024.replace("\ty", "\t1").replace("\tn", "\t0"))
    for marks in (dev, write("copy.tsv", GOLD_2024)):
        assert "are the gold ones" in nadi("evaluate", dev, "--predictions", marks)[2]


def test_thresholds_are_fitted_on_a_dev_file(nadi, evaluate, write):
    header, *rows = GOLD_2024.splitlines()
    dev = write("dev.tsv", "\n".join([header, *rows * 4]))
    fitted = evaluate(write("test.tsv", GOLD_2024), "--thresholds", dev)["thresholds"]
    assert (fitted["fitted_on"], fitted["applied"], len(fitted["by_country"])) == (
        "dev.tsv",
        True,
        18,
    )
    assert "cross-validated" in nadi("evaluate", dev)[1]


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
        ("KW\n" * 4, ["--members", "fast"], "add --model, or drop it"),
        (beside_gold(), [], "no labels but the gold ones"),
        (beside_gold(MARBERT, ARABERT), [], "marbert, arabert. Name one with --prediction-column"),
        ("KW\n" * 4, ["--by", "source"], "source"),
        ("KW\n" * 4, ["--probes"], "needs a model"),
        ("KW\n" * 4, ["--table", "t.docx"], "end the name in .tex"),
        ("KW\n" * 4, ["second.txt"], "Put one before it"),
        ("KW\n" * 4, ["--report", "report.pdf"], "end the name in .html"),
        ("KW\n" * 4, ["--against", "absent.txt"], "absent.txt"),
    ],
)
def test_bad_input_gets_one_line(nadi, gold, write, predictions, options, message):
    status, output, errors = nadi(
        "evaluate", gold, "--predictions", write("p.txt", predictions), *options
    )
    assert (status, output, errors.count("\n")) == (1, "", 1)
    assert message in errors
