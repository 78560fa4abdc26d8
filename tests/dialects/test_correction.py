"""Shares corrected by a labelled sample, on simulated scores whose true shares are known."""

from types import SimpleNamespace

import numpy as np
import pytest

from nadi_core.errors import InputError
from nadi_core.labels import region_of
from nadi_core.shares.groups import Grouping
from nadi_core.shares.survey import ScoredRows, survey

# The model takes most of this source's Iraqi for MSA, and much of its other dialects too.
ROWS, BIAS = {"IQ": 600, "EG": 1500, "KW": 600, "SA": 300}, {"MSA": 1.0, "IQ": -1.0}


def surveyed(world, rows=ROWS, groups=None, seen=None):
    """Return a survey with its sample, and each row's true label."""
    scores, gold = world.draw(rows, lean=BIAS)
    order = world.random.permutation(len(gold))
    scores, gold = scores.take(order), np.array(gold)[order]
    model = SimpleNamespace(labels=world.labels, dev_scores=world.dev, name="simulated")
    model.seen = lambda texts: seen and np.ones(len(texts), bool)
    batch = ScoredRows([""] * len(gold), scores, groups(gold) if groups else ())
    return survey(model, [batch], grouping=groups and Grouping("side"), draw=True), gold


def first(found, gold, count=300):
    return {at: str(gold[at]) for at in found.sample.positions[:count]}


def holds(share, true):
    return share.low <= true <= share.high


def test_labels_remove_the_bias_and_the_model_narrows_the_intervals(world):
    held, widths = [], []
    for _ in range(30):
        found, gold = surveyed(world)
        shares = found.corrected(first(found, gold)).estimate.by_region
        held += [holds(shares[name], true) for name, true in (("Iraq", 0.2), ("Nile", 0.5))]
        held += [holds(shares["Gulf"], 0.3), holds(shares["MSA"], 0)]
        widths.append(shares["Nile"].high - shares["Nile"].low)
        assert sum(each.share for each in shares.values()) == pytest.approx(1)
    assert found.estimate.by_region["Iraq"].share < 0.1
    assert np.mean(held) >= 0.93
    labels_alone = 2 * 1.96 * np.sqrt(0.25 / 300 * 0.9)
    assert np.mean(widths) < 0.85 * labels_alone


def test_labels_by_region_give_shares_by_region(world):
    found, gold = surveyed(world)
    labels = first(found, gold)
    by_country = found.corrected(labels).estimate
    assert (by_country.share_of("KW").status, "QA" in by_country.missing) == ("found", True)
    vague = {at: "Gulf" if region_of(code) == "Gulf" else code for at, code in labels.items()}
    by_region = found.corrected(vague).estimate
    assert by_region.share_of("Gulf").low == pytest.approx(by_country.share_of("Gulf").low)
    assert (by_region.unresolved, by_region.share_of("KW")) == (("Gulf",), None)
    assert holds(by_region.by_label["KW"], 0.2)
    assert by_region.share_of("EG").status == "found"


def test_a_label_that_the_model_lacks_gets_its_own_share(world):
    found, gold = surveyed(world)
    gold = np.where(gold == "IQ", "unclear", np.where(gold == "SA", "MR", gold))
    shares = found.corrected(first(found, gold, 600)).estimate.by_region
    assert shares["unclear"].share == pytest.approx(0.2, abs=0.05)
    assert shares["Maghreb"].share == pytest.approx(0.1, abs=0.04)


def test_a_set_that_is_labelled_throughout_has_its_exact_shares(world):
    found, gold = surveyed(world, {"EG": 300, "IQ": 100})
    corrected = found.corrected(first(found, gold, 400))
    iraq = corrected.estimate.by_region["Iraq"]
    assert (iraq.low, iraq.share, iraq.high) == pytest.approx((0.25, 0.25, 0.25))
    assert corrected.labels_to_halve == 0


def test_a_model_that_was_tuned_on_the_sample_is_not_trusted(world):
    found, gold = surveyed(world, seen=True)
    labels = first(found, gold)
    corrected = found.corrected(labels)
    assert corrected.estimate.shares["EG"] == pytest.approx(list(labels.values()).count("EG") / 300)
    assert "labels alone" in corrected.notes[0]


def test_the_promised_number_of_labels_halves_an_interval(world):
    found, gold = surveyed(world)
    before = found.corrected(first(found, gold))
    after = found.corrected(first(found, gold, 300 + before.labels_to_halve))
    old, new = (each.estimate.by_region["Nile"] for each in (before, after))
    assert (new.high - new.low) / (old.high - old.low) == pytest.approx(0.5, abs=0.08)


def test_labels_that_were_picked_out_are_not_used(world):
    found, gold = surveyed(world)
    picked = {at: code for at, code in first(found, gold).items() if code == "EG"}
    with pytest.raises(InputError, match="not a random sample"):
        found.corrected(picked)
    corrected = found.corrected(picked | first(found, gold, 120), drawn=300)
    assert 120 <= corrected.estimate.checked < 130
    assert "still a random sample" in corrected.notes[0]
    assert "not used" in corrected.notes[1]
    with pytest.raises(InputError, match="at least 30"):
        found.corrected(first(found, gold, 29))


def test_intervals_hold_when_the_hard_rows_are_skipped(world):
    held = []
    for _ in range(40):
        found, gold = surveyed(world, {"IQ": 80, "EG": 1920})
        labels = {at: code for at, code in first(found, gold).items() if code != "IQ"}
        corrected = found.corrected(labels)
        held.append(holds(corrected.estimate.by_region["Iraq"], 0.04))
    assert np.mean(held) >= 0.9
    assert any("skipped" in note for note in corrected.notes)


def test_groups_that_differ_are_told_from_groups_that_do_not(world):
    def by_chance(gold):
        return world.random.choice(list("abc"), len(gold)).tolist()

    def more_iraqi_in_b(gold):
        return np.where(
            world.random.random(len(gold)) < 0.4 + 0.5 * (gold == "IQ"), "b", "a"
        ).tolist()

    false_alarms = 0
    for _ in range(12):
        found, gold = surveyed(world, groups=by_chance)
        both = [*found.differences, *found.corrected(first(found, gold)).differences]
        false_alarms += any(each.differs for each in both)
    assert false_alarms <= 1

    found, gold = surveyed(world, groups=more_iraqi_in_b)
    iraq = next(d for d in found.corrected(first(found, gold)).differences if d.name == "Iraq")
    iraq = iraq if iraq.first == "a" else iraq.reversed()
    assert iraq.differs
    assert holds(iraq, 0.18 / 0.5 - 0.02 / 0.5)


def test_a_group_with_few_labels_keeps_its_rough_estimate(world):
    found, gold = surveyed(world, groups=lambda gold: ["small"] * 60 + ["large"] * (len(gold) - 60))
    large, small = found.corrected(first(found, gold)).groups.estimates.values()
    assert (large.rough, large.checked > 280, small.rough, small.checked) == (False, True, True, 0)
