import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from nadi_core.analysis.metrics import calibration_error, macro_f1
from nadi_core.data.reading import read_corpus
from nadi_core.errors import InputError
from nadi_core.labels import COUNTRIES, COUNTRIES_AND_MSA, is_right
from nadi_core.members.network import Network
from nadi_core.resources import SHIPPED_MODEL
from nadi_core.text import gate
from nadi_core.text.compiling import compiled
from nadi_core.workspace.sample import sample_corpus
from train.shipped_data import by_source

EGYPTIAN = "انا مش عارف اعمل ايه دلوقتي بصراحة"


@pytest.fixture(scope="module")
def real(shared):
    return read_corpus(shared / "data" / "QADI_test.txt")


def test_a_prediction_has_its_fields(model):
    answer, declined = model.predict([EGYPTIAN, "hello"], ids=["a", "b"])
    assert (answer.id, answer.dialect, answer.region, answer.reason) == ("a", "EG", "Nile", None)
    assert set(answer.probabilities) == set(COUNTRIES_AND_MSA)
    assert sum(answer.probabilities.values()) == pytest.approx(1, abs=1e-5)
    assert answer.confidence == max(answer.probabilities.values())
    assert answer.plausible[0] == "EG"
    assert (declined.dialect, declined.plausible, declined.probabilities) == ("und", [], {})
    assert model.predict([]) == []


def test_decorations_do_not_change_the_answer(model):
    decorated = (
        "@USER @a_b اَنا مـــش عارف 😂 اعمل ايه دلوقتي NEWLINE بصراحة https://example.com URL"
    )
    assert model.predict(decorated) == model.predict(EGYPTIAN)


@pytest.mark.parametrize(
    "name",
    ["البحرين", "للمغرب", "وتونس", "بيروت", "الكويتيين", "حزب الله", "الزمالك", "#ثورة_تشرين"],
)
def test_a_name_is_no_evidence(model, name):
    with_name, without = model.predict(
        [f"أنا رايح {name} بكرة عشان عندي شغل", "أنا رايح بكرة عشان عندي شغل"]
    )
    assert with_name.probabilities == pytest.approx(without.probabilities, abs=1e-5)


@pytest.mark.parametrize("members", [None, "fast"])
def test_names_count_when_asked_to(model, members):
    text = "أنا رايح البحرين بكرة عشان عندي شغل"
    aside, counted = (model.select(members, use_names=use) for use in (False, True))
    assert (
        counted.predict(text)[0].probabilities["BH"]
        > 3 * aside.predict(text)[0].probabilities["BH"]
    )
    assert counted.fingerprint != aside.fingerprint


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(
            "أضف ملعقتين من زبدة الفول السوداني إلى الخليط",
            marks=pytest.mark.xfail(strict=True, reason="the table takes زبدة for a dialect word"),
        ),
        "صلاة المغرب ثلاث ركعات",
    ],
)
def test_standard_arabic_that_holds_a_name_is_standard(model, text):
    assert model.predict(text)[0].dialect == "MSA"


def test_arabizi_gets_its_country_from_a_model_that_reads_it(model):
    texts = ["wach nta mzyan", "ezayak 3amel eh", "see you at the station tomorrow"]
    assert [answer.dialect for answer in model.predict(texts)] == ["MA", "EG", "und"]
    reasons = replace(model, arabizi=None).votes(texts).reasons
    assert reasons == [gate.ARABIZI, gate.ARABIZI, gate.OTHER_SCRIPT]


def test_a_batch_gives_what_each_text_gives_alone(model):
    texts = [*sample_corpus().texts[::25], "", EGYPTIAN * 400, "هلا هلا هلا"]
    together = model.votes(texts)
    for row, text in enumerate(texts):
        for name, alone in model.votes(text).members.items():
            expected = together.members[name].probabilities[row]
            np.testing.assert_allclose(alone.probabilities[0], expected, atol=1e-4)


def test_an_answer_is_the_same_to_the_last_bit_alone_in_a_batch_and_from_threads(model):
    texts = [*sample_corpus().texts, "", " ".join(sample_corpus().texts[::9])]
    ids = ["1"] * len(texts)
    together = model.predict(texts * 4, ids * 4, spans=True)
    with ThreadPoolExecutor(4) as threads:
        alone = list(threads.map(lambda text: model.predict(text, spans=True)[0], texts))
    assert together == alone * 4


def test_a_pickled_model_names_no_path_and_answers_alike(model):
    expected = model.predict(EGYPTIAN)
    pickled = pickle.dumps(model)
    assert str(SHIPPED_MODEL).encode() not in pickled
    assert pickle.loads(pickled).predict(EGYPTIAN) == expected


def test_code_is_compiled_even_where_it_cannot_be_kept():
    # Numba has nowhere to keep a function that has no file, just as in a read-only install.
    assert compiled(eval("lambda number: number + 1"))(1) == 2


@pytest.mark.parametrize("rows", [0, 2])
@pytest.mark.parametrize("kind", [pa.table, pa.record_batch, pd.DataFrame])
def test_a_table_of_any_kind_comes_back_with_its_answers(model, kind, rows):
    texts = pa.array([EGYPTIAN, None][:rows], pa.string())
    answered = model(kind({"text": texts}))
    assert type(answered) is type(kind({"text": texts}))
    assert list(map(str, answered["nadi_dialect"])) == ["EG", "und"][:rows]


@pytest.mark.parametrize(
    "members", ["fast", "bayes", "linear", "unigram", "bpe", "with-names", "linear,bayes"]
)
def test_every_documented_member_answers(model, members):
    assert model.select(members).predict(EGYPTIAN)[0].dialect == "EG"


def test_saying_it_many_times_changes_nothing(model):
    twice, often = model.predict([f"{EGYPTIAN} " * 2, f"{EGYPTIAN} " * 1000])
    assert often.probabilities == pytest.approx(twice.probabilities, abs=0.05)
    assert twice.dialect == "EG"


def test_members_and_labels_can_be_chosen(model):
    assert len(model.select("fast").member_names) < len(model.member_names)
    assert set(model.select(labels="kuwait,BH").predict(EGYPTIAN)[0].probabilities) == {"KW", "BH"}
    with pytest.raises(InputError, match="Unknown member 'bert'"):
        model.select("bert")
    with pytest.raises(InputError, match="Text 2 is of type int"):
        model.predict([EGYPTIAN, 3])


def test_it_is_small_and_names_no_source_file():
    files = [p for p in SHIPPED_MODEL.parent.rglob("*") if p.is_file() and p.suffix != ".pyc"]
    assert sum(path.stat().st_size for path in files) <= 45e6
    assert max(path.stat().st_size for path in files) <= 10e6
    assert not any(b'.py"' in path.read_bytes() for path in files if path.suffix == ".onnx")


def test_predicting_needs_no_training_library():
    program = (
        "import sys, nadi_core; nadi_core.load().predict('هلا'); "
        "print(*{'torch', 'transformers', 'umap', 'sklearn', 'pandas'} & set(sys.modules), end='')"
    )
    assert subprocess.check_output([sys.executable, "-c", program]) == b""


def test_onnx_runtime_starts_with_its_telemetry_off(monkeypatch):
    started_with = []

    def start(*_):
        started_with.append(os.environ.get("ORT_DISABLE_TELEMETRY"))

    stand_in = SimpleNamespace(SessionOptions=SimpleNamespace, InferenceSession=start)
    monkeypatch.setitem(sys.modules, "onnxruntime", stand_in)
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "0")
    assert Network(b"")._session is None
    assert started_with == ["1"]


def test_it_is_accurate_and_calibrated_on_real_tweets(model, real):
    dialect, countries = real.only(COUNTRIES), model.select(labels="countries")
    scores = countries.scores(dialect.texts)
    sets = countries.plausible(scores)
    with_names = countries.select(use_names=True).scores(dialect.texts)
    assert macro_f1(dialect.gold, scores.predicted) >= 0.52
    assert macro_f1(dialect.gold, with_names.predicted) >= 0.57
    assert calibration_error(scores, dialect.gold) <= 0.04
    assert 0.88 <= sets[np.arange(len(sets)), COUNTRIES.columns(dialect.gold)].mean() <= 0.92
    assert sets.sum(axis=1).mean() <= 5


def test_it_tells_real_msa_from_dialect(model, real):
    said_msa, is_msa = model.scores(real.texts).predicted == "MSA", np.array(real.gold) == "MSA"
    assert said_msa[is_msa].mean() >= 0.85
    assert said_msa[~is_msa].mean() <= 0.04


def test_it_knows_which_rows_it_has_seen(model, real, shared):
    training = read_corpus(shared / "data" / "qadi_train.parquet").sample(500)
    assert model.seen([f"@someone {text}!" for text in training.texts]).all()
    assert not model.seen(real.only(COUNTRIES).texts).any()
    assert not model.seen(sample_corpus().texts).any()


def test_it_tells_msa_from_dialect_in_other_domains(model, shared):
    shares = {True: [], False: []}
    for source in by_source(shared / "data" / "wider_dev.parquet"):
        right = np.array(list(map(is_right, model.scores(source.texts).predicted, source.gold)))
        for code in source.labels:
            shares[code == "MSA"].append(right[source.gold_array == code].mean())
    assert np.mean(shares[True]) >= 0.93
    assert np.mean(shares[False]) >= 0.609
