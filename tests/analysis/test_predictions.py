"""Reading any system's predictions."""

import numpy as np
import pytest

from nadi_core.analysis.evaluation.multi_label import MultiLabelCorpus
from nadi_core.analysis.files.predictions import read_predictions
from nadi_core.data.reading import read_corpus
from nadi_core.errors import InputError
from nadi_core.labels import LabelSpace
from tests.files.samples import CLEAN, COUNTRY_NAMES, GOLD, IDS, TEXTS, quoted


@pytest.fixture
def read(tmp_path):
    def read(name, content):
        (tmp_path / name).write_bytes(content.encode())
        return read_predictions(tmp_path / name, read_corpus(CLEAN))

    return read


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.jsonl", "a.parquet"])
def test_nadis_own_output_is_read_back(name, model, nadi, tmp_path):
    nadi("predict", CLEAN, "-o", tmp_path / name)
    output, scores = read_predictions(tmp_path / name, read_corpus(CLEAN)), model.scores(TEXTS)
    assert output.scores.probabilities == pytest.approx(scores.probabilities, abs=1e-6)
    judged = np.ones(scores.probabilities.shape, bool)
    gold = MultiLabelCorpus(read_corpus(CLEAN), model.labels, judged, judged)
    assert (read_predictions(tmp_path / name, gold).marked == model.plausible(scores)).all()


def test_the_output_for_a_sorted_copy_is_not_matched_by_its_row_numbers(model, nadi, tmp_path):
    gold, copy, output = (tmp_path / f"{name}.csv" for name in ("gold", "copy", "output"))
    gold.write_text(quoted([["text", "label"], *zip(TEXTS, GOLD, strict=True)]), "utf-8")
    copy.write_text(quoted([["text"], *zip(TEXTS[::-1])]), "utf-8")
    nadi("predict", copy, "-o", output)
    predicted = read_predictions(output, read_corpus(gold)).predicted
    assert predicted.tolist() == model.scores(TEXTS).predicted.tolist()


def test_marks_may_be_written_as_the_gold_ones_are(tmp_path):
    marks = np.array([[1, 0], [1, 1], [0, 1], [0, 0]], bool)
    gold = MultiLabelCorpus(read_corpus(CLEAN), LabelSpace(("EG", "KW")), ~marks, marks | True)
    (tmp_path / "marks.csv").write_text("Egypt,Kuwait\ny,n\nY,yes\n,y\nn,n\n")
    assert (read_predictions(tmp_path / "marks.csv", gold).marked == marks).all()


def test_a_zipped_submission_is_read_back(model, nadi, tmp_path):
    nadi("predict", CLEAN, "--submission", "nadi2023", "-o", tmp_path / "team.zip")
    output = read_predictions(tmp_path / "team.zip", read_corpus(CLEAN))
    assert output.scores.predicted.tolist() == model.scores(TEXTS).predicted.tolist()


OTHER_SYSTEMS = {
    "lines.txt": "\n".join(COUNTRY_NAMES) + "\n\n",
    "headed.txt": "\n".join(["output", *GOLD]),
    "from_zero.csv": quoted([["id", "prediction"], *enumerate(GOLD)]),
    "by_text.csv": quoted(
        [["text", "prediction"], *((f"{TEXTS[n]} 😀", GOLD[n]) for n in (2, 0, 3, 1))]
    ),
    "by_id.csv": quoted([["id", "prediction"], *zip(IDS[::-1], GOLD[::-1], strict=True)]),
    "probabilities.csv": quoted([GOLD, *([0.7 if a == b else 0.1 for b in GOLD] for a in GOLD)]),
}


@pytest.mark.parametrize("name", OTHER_SYSTEMS)
def test_another_systems_predictions_are_matched_to_the_rows(name, read):
    output = read(name, OTHER_SYSTEMS[name])
    assert tuple(output.scores.predicted) == GOLD
    assert output.has_probabilities == (name == "probabilities.csv")


@pytest.mark.parametrize("declined", ["Other", "unknown", "N/A", "أخرى", ""])
def test_a_system_that_declines_has_no_answer_there(declined, read, caplog):
    output = read("a.csv", quoted([["id", "pred"], *zip(IDS, [declined, *GOLD[1:]], strict=True)]))
    assert output.predicted.tolist() == ["und", *GOLD[1:]]
    assert "no answer" in caplog.text


def test_a_column_of_probabilities_for_other_is_no_answer_where_it_wins(read):
    output = read("a.csv", "KW,EG,Other\n.1,.2,.7\n.1,.6,.3\n.8,.1,.1\n.8,.1,.1\n")
    assert output.predicted.tolist() == ["und", "EG", "KW", "KW"]


def test_an_answer_beside_probabilities_stands_though_it_is_not_the_likeliest(read):
    rows = ["KW,.3,.25,.45", "MSA,.1,.1,.8", "EG,1,0,0", "und,.5,.3,.2"]
    output = read("a.csv", "\n".join(["prediction,p_KW,p_EG,p_MSA", *rows]))
    assert output.predicted.tolist() == ["KW", "MSA", "EG", "und"]
    assert output.confidence[:2] == pytest.approx([0.3, 0.8])
    assert output.take(np.array([2, 0])).predicted.tolist() == ["EG", "KW"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("EG\nKW\n", "has 2 rows and clean.tsv has 4"),
        ("KW\nEgpyt\nMA\nLB\n", "line 2.*Egpyt"),
        (quoted([["id", "prediction"], *zip(IDS[:3], GOLD, strict=False)]), f"for id {IDS[3]}"),
        (
            quoted([["text", "prediction"], *zip(["نص", *TEXTS[:3]], GOLD, strict=True)]),
            "on other rows",
        ),
        (
            quoted([["id", "text", "prediction"], *zip(IDS, TEXTS[::-1], GOLD, strict=True)]),
            "on other rows",
        ),
        ("EG,KW\n" + "0.2,0.3\n" * 4, "line 2: the probabilities add up to 0.5"),
    ],
)
def test_predictions_that_do_not_fit_are_refused(content, cause, read):
    with pytest.raises(InputError, match=cause):
        read("a.csv", content)
