import numpy as np
import pandas as pd
import pytest

from nadi_core.analysis.metrics import accuracy, macro_f1
from nadi_core.ensemble.adaptation import MARGIN, MIN_ROWS, estimate_shares
from nadi_core.ensemble.likelihood import assumed_prior
from nadi_core.errors import ModelError
from nadi_core.labels import COUNTRIES, LabelSpace, known_code, region_of
from nadi_core.scores import Scores
from nadi_core.workspace.sample import sample_corpus

REMOVED = {"DZ", "TN", "IQ", "SD", "BH"}


def test_missing_dialects_are_found_and_adapting_helps(world):
    scores, gold = world.draw({code: 200 for code in COUNTRIES if code not in REMOVED})
    estimate = estimate_shares(scores, world.dev)
    assert set(estimate.missing) == {*REMOVED, "MSA"}
    assert sum(estimate.shares.values()) == pytest.approx(1)
    adapted = estimate.adapt(scores)
    assert macro_f1(gold, adapted.predicted) > macro_f1(gold, scores.predicted) + 0.03


def test_a_set_like_dev_is_left_almost_as_it_was(world):
    scores, _ = world.draw(dict.fromkeys(COUNTRIES, 150) | {"MSA": 750})
    estimate = estimate_shares(scores, world.dev)
    assert estimate.missing == estimate.unclear == ()
    assert np.mean(estimate.adapt(scores).predicted == scores.predicted) > 0.98


def test_intervals_hold_the_true_shares_and_are_not_vacuous(world):
    held, widths = [], []
    for _ in range(12):
        counts = world.random.multinomial(1500, world.random.dirichlet(np.ones(19)))
        scores, _ = world.draw(dict(zip(world.labels, counts, strict=True)))
        low, high = np.array(list(estimate_shares(scores, world.dev).intervals.values())).T
        held.append((low <= counts / 1500) & (counts / 1500 <= high))
        widths.append(high - low)
    assert np.mean(held) >= 0.93
    assert np.mean(widths) < 0.06


def test_blander_text_is_noticed_and_its_intervals_still_hold(world):
    rows = {"EG": 900, "JO": 600, "SA": 500}
    assert not estimate_shares(world.draw(rows)[0], world.dev).rough
    scores, gold = world.draw(rows, clarity=0.6)
    estimate = estimate_shares(scores, world.dev)
    assert estimate.rough
    assert estimate.by_region["Nile"].high - estimate.by_region["Nile"].share >= MARGIN - 1e-9
    for name, true in {"Nile": 0.45, "Levant": 0.3, "Gulf": 0.25}.items():
        assert estimate.by_region[name].low <= true <= estimate.by_region[name].high
    assert macro_f1(gold, estimate.adapt(scores).predicted) >= macro_f1(gold, scores.predicted)


def test_a_region_is_given_where_its_countries_cannot_be_told_apart(confusing_world):
    world = confusing_world
    gulf = dict.fromkeys(("KW", "BH", "QA", "AE", "SA", "OM"), 1.0)
    estimate = estimate_shares(world.draw({"KW": 800}, clarity=0, lean=gulf)[0], world.dev)
    assert estimate.unresolved == ("Gulf",)
    assert not set(gulf) & {name for name, _, _ in estimate.outline()}


def test_a_rough_estimate_neither_names_nor_misses_confused_countries(confusing_world):
    world = confusing_world
    estimate = estimate_shares(world.draw({"KW": 1000, "EG": 1000}, clarity=0.6)[0], world.dev)
    assert estimate.rough
    assert estimate.share_of("KW") is None
    assert {"KW", "BH"} <= set(estimate.unclear)
    assert estimate.intervals["BH"] == (0, estimate.by_region["Gulf"].high)


@pytest.mark.parametrize("clarity", [1, 0.7])
@pytest.mark.parametrize("rows", [{"MSA": 900}, {"KW": 500, "MA": 20}, {"SY": 300, "IQ": 300}])
def test_a_region_and_its_countries_agree(world, rows, clarity):
    estimate = estimate_shares(world.draw(rows, clarity)[0], world.dev)
    for region, whole in estimate.by_region.items():
        inside = [each for code, each in estimate.by_label.items() if region_of(code) == region]
        assert (whole.status == "missing") == all(each.status == "missing" for each in inside)
        assert whole.status == "found" or all(each.status != "found" for each in inside)
        assert whole.share == pytest.approx(sum(each.share for each in inside))
        assert all(each.low <= each.share <= each.high <= whole.high for each in inside)


def test_adapting_does_no_harm_on_the_sample(model):
    sample = sample_corpus()
    scores = model.scores(sample.texts)
    estimate = estimate_shares(scores, model.dev_scores)
    adapted = estimate.adapt(scores)
    assert estimate.missing == ()
    assert macro_f1(sample.gold, adapted.predicted) >= macro_f1(sample.gold, scores.predicted)


@pytest.fixture(scope="module")
def unseen(shared):
    """Real texts from sources that training never saw."""
    table = pd.read_parquet(shared / "data/unseen_dev.parquet")
    return table.assign(label=table["label"].map(known_code))


@pytest.mark.parametrize("source", ["casablanca", "osact6"])
def test_a_real_unfamiliar_source_is_rough_and_its_intervals_hold(model, unseen, source):
    rows = unseen[unseen["source"] == source]
    estimate = estimate_shares(model.scores(rows["text"]), model.dev_scores)
    assert estimate.rough
    assert estimate.share_of("JO") is estimate.share_of("PS") is None
    for region, true in rows["label"].map(region_of).value_counts(normalize=True).items():
        assert estimate.by_region[region].low <= true <= estimate.by_region[region].high


def test_adapting_costs_little_where_the_model_overlooks_the_largest_dialect(model, unseen):
    iraqi = unseen[unseen["label"] == "IQ"]
    for code in ("QA", "KW", "PS", "MSA"):
        rows = pd.concat([iraqi, unseen[unseen["label"] == code][:60]])
        scores = model.scores(rows["text"])
        adapted = estimate_shares(scores, model.dev_scores).adapt(scores)
        before, after = (accuracy(list(rows["label"]), s.predicted) for s in (scores, adapted))
        assert after > before - 0.02


def test_the_prior_follows_a_model_that_favours_a_label_beyond_its_dev_share(world):
    scores, gold = world.dev
    favour = np.where(np.array(world.labels.codes) == "EG", 3.0, 1.0)
    ratio = assumed_prior((scores.reweight(favour), gold)) / assumed_prior(world.dev)
    assert ratio / ratio.min() == pytest.approx(favour, rel=0.01)


def test_a_label_that_dev_lacks_can_still_be_found(world):
    scores, gold = world.dev
    kept = np.array(gold) != "EG"
    dev = scores.take(kept), tuple(np.array(gold)[kept])
    estimate = estimate_shares(world.draw({"EG": 300, "MA": 300})[0], dev)
    assert estimate.shares["EG"] == pytest.approx(0.5, abs=0.08)


def test_an_unmistakable_stray_keeps_its_label(world):
    estimate = estimate_shares(world.draw({"KW": 500, "SA": 500})[0], world.dev)
    stray = np.zeros((2, 19))
    stray[:, world.labels.columns(["MA", "KW"])] = [[0.999, 0.001], [0.8, 0.2]]
    assert "MA" in estimate.missing
    assert list(estimate.adapt(Scores.of(stray, world.labels)).predicted) == ["MA", "KW"]


def test_a_small_set_is_not_judged_and_undetermined_rows_do_not_count(world):
    few = world.draw({"EG": MIN_ROWS - 1})[0].probabilities
    scores = Scores.of(np.concatenate([few, np.zeros((500, 19))]), world.labels)
    estimate = estimate_shares(scores, world.dev)
    assert (estimate.judged, estimate.shares, estimate.missing) == (False, {}, ())
    assert estimate.undetermined == 500
    assert "too small to judge" in estimate.reason
    assert estimate.adapt(scores) is scores


def test_batches_give_what_the_whole_gives_past_the_sample_size(world, monkeypatch):
    monkeypatch.setattr("nadi_core.ensemble.adaptation.SAMPLE_ROWS", 1000)
    scores, _ = world.draw({"EG": 3000, "MA": 1000})
    whole = estimate_shares(scores, world.dev)
    parts = (scores.take(rows) for rows in np.array_split(np.arange(4000), 7))
    assert estimate_shares(parts, world.dev).to_dict() == whole.to_dict()
    # The file is sorted by dialect, so its first rows alone would be all Egyptian.
    assert (whole.rows, whole.shares["MA"]) == (4000, pytest.approx(0.25, abs=0.05))


@pytest.mark.parametrize("codes", [("KW",), ("KW", "BH"), COUNTRIES.codes])
def test_one_text_over_and_over_has_finite_shares(world, codes):
    labels = LabelSpace(codes)
    scores, gold = world.dev
    rows = labels.columns(gold) >= 0
    dev = scores.take(rows).restrict(labels), tuple(np.array(gold)[rows])
    certain = Scores.of(np.eye(len(labels))[[0] * 300], labels)
    estimate = estimate_shares(certain, dev)
    assert estimate.shares[codes[0]] == pytest.approx(1)
    assert np.isfinite(list(estimate.intervals.values())).all()


def test_an_uncalibrated_model_is_refused(world):
    with pytest.raises(ModelError, match="calibrated"):
        estimate_shares(world.dev[0], None)
