"""Measure a model for its card: QADI's test set, other domains, and what a name changes.

python -m benchmarks.model_report [DATA] [--model FOLDER] [--dev]

`--dev` measures on QADI's dev set in place of its test set, for choosing between designs.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

import nadi_core
from nadi_core.analysis.metrics import Confusion, calibration_error
from nadi_core.corpus import Corpus
from nadi_core.data.reading import read_corpus
from nadi_core.labels import COUNTRIES, MSA, REGIONS, is_right
from nadi_core.model.model import Model
from nadi_core.reports.tables import to_markdown
from nadi_core.text.normalising import normalise_all
from train.name_list import listed_names, word_list
from train.shipped_data import DATA, DEV, TEST, by_source, not_arabic

_DRAWS = 4
_NEUTRAL = ("اليوم", "الموضوع", "طبعا", "كتاب", "الوقت", "الناس", "صورة", "ممكن", "مدرسة", "طريق")


def card_notes(model: Model, data: Path, qadi: str = TEST) -> dict[str, str]:
    tweets = read_corpus(data / qadi)
    return {
        "Scores on QADI": _on_qadi(model, tweets, not_arabic(data)[1]),
        "What one more word changes": _appended(model, tweets.only(COUNTRIES), data),
        "Scores on sources that training never saw": _by_source(
            model, by_source(data / "unseen_dev.parquet")
        ),
        "Scores on other domains": _by_source(model, by_source(data / "wider_dev.parquet")),
    }


def _on_qadi(model: Model, tweets: Corpus, foreign: Corpus) -> str:
    dialect, countries = tweets.only(COUNTRIES), model.select(labels="countries")
    systems = {"The default": countries, "With names": countries.select(use_names=True)}
    systems |= {name: countries.select(name) for name in model.member_names[1:]}
    table = pd.DataFrame(
        {"Members": title} | _scores(system, dialect) for title, system in systems.items()
    )
    scores, is_msa = model.scores(tweets.texts), tweets.gold_array == MSA
    said_msa = scores.predicted == MSA
    recall = f", and {said_msa[is_msa].mean():.1%} of its MSA rows" if is_msa.any() else ""
    return (
        f"On the {len(dialect):,} dialect rows of {tweets.name}, with `--labels countries`:\n\n"
        f"{to_markdown(table)}\n\n"
        f"With all labels, {said_msa[~is_msa].mean():.1%} of its dialect rows come out as MSA"
        f"{recall}.\n{1 - scores.answered[~is_msa].mean():.2%} of the dialect rows get `und`, and "
        f"{1 - model.scores(foreign.texts).answered.mean():.1%} of {len(foreign):,} held-out "
        "Persian and Urdu sentences."
    )


def _scores(model: Model, corpus: Corpus) -> dict[str, str]:
    scores, gold = model.scores(corpus.texts), corpus.require_gold()
    confusion, sets = Confusion.of(gold, scores.predicted), model.plausible(scores)
    low, high = confusion.interval
    coverage = sets[np.arange(len(gold)), scores.labels.columns(gold)].mean()
    return {
        "Macro-F1": f"{100 * confusion.macro_f1:.1f}",
        "95% interval": f"{100 * low:.1f} to {100 * high:.1f}",
        "Calibration error": f"{calibration_error(scores, gold):.3f}",
        "Coverage of 90% sets": f"{coverage:.1%}",
        "Their size": f"{sets.sum(1).mean():.1f}",
    }


def _appended(model: Model, dialect: Corpus, data: Path) -> str:
    places = pq.read_table(data / "places.parquet").to_pandas()
    places = places[places["label"].isin(COUNTRIES.codes)]
    cities = places[places["kind"] == "city"].nlargest(200, "population")["text"].tolist()
    listed = listed_names(data / "places.parquet", dialect)
    fresh = word_list("held_out_names")
    countries = places[places["kind"] == "country"]["text"].tolist()
    kinds = {
        "A country": countries,
        "A country with a clitic": [clitic + name for name in countries for clitic in "وبف"],
        "One of the 200 largest cities": cities,
        "A person, club or town on no list": [
            name for name, key in zip(fresh, normalise_all(fresh), strict=True) if key not in listed
        ],
        "A neutral word": _NEUTRAL,
    }
    systems = {"By default": model, "With names": model.select(use_names=True)}
    table = pd.DataFrame(
        {"Word": kind}
        | {title: f"{_changed(system, dialect, words):.1%}" for title, system in systems.items()}
        for kind, words in kinds.items()
    )
    return (
        f"The share of right answers that change when one word is appended:\n\n{to_markdown(table)}"
    )


def _changed(model: Model, corpus: Corpus, words: Sequence[str]) -> float:
    right = corpus.take(model.scores(corpus.texts).predicted == corpus.gold_array)
    right = Corpus.join([right] * _DRAWS)
    drawn = np.random.default_rng(0).choice(words, len(right))
    longer = [f"{text} {word}" for text, word in zip(right.texts, drawn, strict=True)]
    return float(np.mean(model.scores(longer).predicted != right.gold_array))


def _by_source(model: Model, sources: Sequence[Corpus]) -> str:
    """Return a Markdown table of each source's scores, and sentences that give their means.

    Each pair of source and label counts equally, and any country of a region is right for it.
    """
    trained = {entry["name"] for entry in model.provenance.data}
    rows = pd.concat([_judged(model, source) for source in sources])
    cells = rows.groupby(["source", "gold"]).mean()
    table = pd.DataFrame(
        {
            "Source": name,
            "In training": "yes" if name in trained else "no",
            "Share right, by label": _by_label(own.right),
            "Mean dialectness, by label": _by_label(own.dialectness),
        }
        for name, own in cells.groupby("source")
    )
    is_msa = cells.index.get_level_values("gold") == MSA
    dialect, msa = cells[~is_msa].mean(), cells[is_msa].mean()
    return to_markdown(table) + (
        f"\n\nThe share right is {dialect.right:.3f} for dialect "
        f"and {msa.right:.3f} for MSA, and the mean "
        f"dialectness is {dialect.dialectness:.2f} and {msa.dialectness:.2f}.\n"
        f"`variety` names a place for {dialect.place:.1%} of dialect "
        f"and a country for {dialect.country:.1%}, "
        f"and that place is right for {dialect.place_right / dialect.place:.1%}.\n"
        f"It names a place for {msa.place:.1%} of MSA."
    )


def _by_label(figures: pd.Series) -> str:
    return ", ".join(f"{code} {value:.2f}" for (_, code), value in figures.items())


def _judged(model: Model, source: Corpus) -> pd.DataFrame:
    """Return a row for each text: whether its answer is right, and what its variety names."""
    answers = pd.DataFrame(model.predict(source.texts)).assign(gold=source.gold_array)
    is_country = answers.variety.isin(COUNTRIES.codes)
    is_place = is_country | answers.variety.isin(REGIONS)
    pairs = zip(answers.variety, answers.gold, strict=True)
    agrees = [is_right(variety, gold) or is_right(gold, variety) for variety, gold in pairs]
    return answers[["gold"]].assign(
        source=source.name,
        right=list(map(is_right, answers.dialect, answers.gold)),
        dialectness=answers.dialectness.astype(float),
        place=is_place,
        country=is_country,
        place_right=is_place & np.array(agrees),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=DATA)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--dev", action="store_true")
    options = parser.parse_args()
    qadi = DEV if options.dev else TEST
    for heading, text in card_notes(nadi_core.load(options.model), options.data, qadi).items():
        print(f"## {heading}\n\n{text}\n")


if __name__ == "__main__":
    main()
