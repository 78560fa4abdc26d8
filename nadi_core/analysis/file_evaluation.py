"""`nadi evaluate` as a function: a labelled file, scored by models and files of predictions."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from nadi_core.analysis.comparison import compare, on_shared_labels, shared_labels
from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.multilabel import (
    MultiLabelCorpus,
    MultiLabelEvaluation,
    fit_thresholds,
    read_gold,
    thresholds_for,
)
from nadi_core.analysis.predictions import read_predictions
from nadi_core.analysis.probes import Pairs, ProbeResult, run_probes
from nadi_core.analysis.ranking import Ranking, rank
from nadi_core.analysis.summary import summarise
from nadi_core.analysis.verdicts import Correction, Judgements, correct
from nadi_core.corpus import Corpus
from nadi_core.data.columns import Columns
from nadi_core.data.reading import read_corpus
from nadi_core.errors import InputError
from nadi_core.labels import EVERY_LABEL, LabelReader, LabelSpace, describe
from nadi_core.model.model import Model

SUMMARY_FORMAT = 1


@dataclass(frozen=True)
class PredictionColumn:
    """One system among the columns of a file. Without a `column`, it is found."""

    path: Path
    column: str | None = None

    @property
    def name(self) -> str:
        return self.column or self.path.name


# A path is that of a file of predictions.
System = Model | Path | PredictionColumn
_Systems = dict[str, Model | PredictionColumn]
# From a file of predictions, its evaluation on all of the gold rows.
_Reader = Callable[[PredictionColumn], Any]


@dataclass(frozen=True, eq=False)
class FileEvaluation:
    """`summary` is what `--json` prints. All but `ranking` are about the first system.

    It has an `evaluation`, or `multilabel` where a row may be valid in several dialects.
    """

    summary: dict[str, Any]
    evaluation: Evaluation | None
    correction: Correction | None = None
    multilabel: MultiLabelEvaluation | None = None
    ranking: Ranking[Any] | None = None
    probes: Sequence[ProbeResult] = ()


def evaluate_file(
    path: Path | Corpus,
    system: System | Sequence[System],
    *,
    labels: str | None = None,
    against: System | None = None,
    reference: Path | Corpus | None = None,
    judgements: Judgements | None = None,
    columns: Columns | None = None,
    probes: Sequence[Pairs] | None = None,
    thresholds: Path | None = None,
) -> FileEvaluation:
    """Score one system, or rank several. The options are those of the command.

    With `labels`, answers are among those, and rows with any other gold label are left out.
    `probes` has the user's own pairs, or none, to run beside the usual probes.
    """
    systems = _named(system if isinstance(system, Sequence) else [system])
    baseline = _named([] if against is None else [against])
    models = {name: each for name, each in systems.items() if isinstance(each, Model)}
    if probes is not None and not models:
        raise InputError("--probes changes the texts, so it needs a model, not predictions.")
    known = _gold_labels([*systems.values(), *baseline.values()])
    gold = (
        read_gold(path, labels=known, columns=columns)
        if isinstance(path, Path)
        else _read_as(path, known)
    )
    chosen = None if labels is None else LabelSpace.of([*known, *gold.labels]).select(labels)

    def read(file: PredictionColumn) -> Evaluation | MultiLabelEvaluation:
        is_gold = isinstance(path, Path) and file.path.resolve() == path.resolve()
        return read_predictions(
            file.path, gold, known, None, file.column, columns if is_gold else None
        )

    if isinstance(gold, MultiLabelCorpus):
        if (against, reference, judgements) != (None, None, None):
            raise InputError(
                "--against, --reference and --verdicts need one gold label a row. To compare "
                "systems on this file, repeat --model or --predictions."
            )
        gold = gold.only(chosen or gold.labels)
        outcome, corpus = _score_marks(gold, systems, read, chosen, thresholds), gold.corpus
    elif thresholds is not None:
        raise InputError(f"--thresholds is for several valid dialects, which {gold.name} lacks.")
    else:
        reference = None if reference is None else _read_as(reference, known)
        outcome = _score_labels(gold, systems, baseline, read, chosen, reference, judgements)
        corpus = gold if outcome.evaluation is None else outcome.evaluation.corpus
    summary = {"format": SUMMARY_FORMAT, "system": next(iter(systems)), "corpus": corpus.name}
    summary |= outcome.summary
    if outcome.ranking is not None:
        summary["ranking"] = outcome.ranking.to_dict()
    if probes is None:
        return replace(outcome, summary=summary)
    results = [run_probes(_among(model, chosen), corpus, probes) for model in models.values()]
    shares = [{probe.name: probe.share() for probe in each} for each in results]
    summary["probes"] = shares[0]
    summary["probe_details"] = {probe.name: probe.to_dict() for probe in results[0]}
    summary["probes_by_system"] = dict(zip(models, shares, strict=True))
    return replace(outcome, summary=summary, probes=results[0])


def _named(given: Sequence[System]) -> _Systems:
    """Each system under a name of its own: files of one name go by their paths."""
    systems = [PredictionColumn(each) if isinstance(each, Path) else each for each in given]
    counts = Counter(system.name for system in systems)
    named: _Systems = {}
    for position, system in enumerate(systems, 1):
        name = system.name
        if counts[name] > 1 and isinstance(system, PredictionColumn):
            name = f"{system.path} {system.column or ''}".strip()
        named[f"{name} ({position})" if name in named else name] = system
    return named


def _gold_labels(systems: Sequence[Model | PredictionColumn]) -> LabelSpace:
    """The labels to read gold as. A city stays one only if every model knows it."""
    spaces = [system.all_labels for system in systems if isinstance(system, Model)] or [EVERY_LABEL]
    return LabelSpace.of(
        code
        for code in set().union(*spaces)
        if not describe(code).country or all(code in space for space in spaces)
    )


def _read_as(source: Path | Corpus, labels: LabelSpace) -> Corpus:
    if isinstance(source, Path):
        return read_corpus(source, labels=labels)
    read = LabelReader(labels, own_labels=True)
    return replace(source, gold=tuple(map(read, source.require_gold())))


def _among(model: Model, chosen: LabelSpace | None) -> Model:
    """The model with those of the `chosen` labels that it has."""
    if chosen is None:
        return model
    kept = [code for code in shared_labels([chosen, model.all_labels]) if code in model.all_labels]
    if not kept:
        raise InputError(f"{model.name} has none of the labels {', '.join(chosen)}.")
    return model.select(labels=kept)


def _score_labels(
    gold: Corpus,
    systems: _Systems,
    baseline: _Systems,
    read: _Reader,
    chosen: LabelSpace | None,
    reference: Corpus | None,
    judgements: Judgements | None,
) -> FileEvaluation:
    """The work of `evaluate_file` for one gold label a row. `baseline` has one system or none."""
    rows = np.flatnonzero((chosen or gold.labels).columns(gold.gold_array) >= 0)
    if not len(rows):
        raise InputError(f"No row of {gold.name} is labelled {', '.join(chosen or ())}.")
    asked = gold.take(rows)

    def scored(name: str, system: Model | PredictionColumn) -> Evaluation:
        if isinstance(system, Model):
            return replace(Evaluation.of(_among(system, chosen), asked), name=name)
        evaluation: Evaluation = replace(read(system).take(rows), name=name)
        return evaluation if chosen is None else evaluation.among(chosen)

    own = [scored(*named) for named in systems.items()]
    evaluations = on_shared_labels(own)
    first, system = evaluations[0], systems[own[0].name]
    # --labels leaves out what is not among the answers, so also what one model cannot answer.
    if chosen is not None and len(own) == 1 and isinstance(system, Model):
        if not first.right.any():
            raise InputError(f"{first.name} has none of the chosen labels of {gold.name}.")
        first = first.take(first.answerable)
    model = system.select(labels=first.scores.labels) if isinstance(system, Model) else None
    summary: dict[str, Any] = {"read_from": first.source, "left_out": len(gold) - len(first)}
    summary["shared"] = _narrowing(own, [first, *evaluations[1:]])
    summary |= {"names_set_aside": model and model.sets_names_aside}
    summary |= summarise(first, reference, model)
    for named in baseline.items():
        both = [scored(*named), own[0]]
        before, after = on_shared_labels(both)
        summary["comparison"] = compare(before, after).to_dict() | {
            "against": before.name,
            "read_from": before.source,
            "shared": _narrowing(both, [before, after]),
        }
    correction = None if judgements is None else correct(first, judgements)
    if correction is not None:
        summary["verdicts"] = correction.to_dict()
    return FileEvaluation(
        summary, first, correction, ranking=rank(evaluations) if len(own) > 1 else None
    )


def _narrowing(whole: Sequence[Evaluation], cut: Sequence[Evaluation]) -> dict[str, Any] | None:
    """What was given up because a system lacks some labels; None if nothing was."""
    before, after = (
        {code for system in side for code in (*system.scores.labels, *system.corpus.labels)}
        for side in (whole, cut)
    )
    if before == after and len(whole[0]) == len(cut[0]):
        return None
    return {
        "rows": len(cut[0]),
        "rows_left_out": len(whole[0]) - len(cut[0]),
        "labels_left_out": list(LabelSpace.of(before - after | {*whole[0].gold} - {*cut[0].gold})),
    }


def _score_marks(
    gold: MultiLabelCorpus,
    systems: _Systems,
    read: _Reader,
    chosen: LabelSpace | None,
    dev: Path | None,
) -> FileEvaluation:
    """A model is scored on what it would submit, and so with names counted."""
    evaluations: list[MultiLabelEvaluation] = []
    fitted = {}
    for name, system in systems.items():
        if isinstance(system, Model):
            model = _among(system, chosen).select(use_names=True)
            scores = model.scores(gold.corpus.texts, gold.corpus.ids)
            if dev is not None:
                fitted[name] = thresholds_for(model, dev)
            values = fitted[name].values if fitted else None
            evaluations.append(
                MultiLabelEvaluation.of(gold, scores, model.plausible(scores), name, values)
            )
        elif dev is not None:
            raise InputError("--thresholds needs a model, to score the dev file with.")
        else:
            evaluations.append(replace(read(system), name=name))
    first = evaluations[0]
    thresholds = fitted.get(first.name)
    if thresholds is None and first.can_fit_thresholds:
        thresholds = fit_thresholds(gold, first.scores)
    summary = {"read_from": first.source} | first.to_dict()
    summary["thresholds"] = thresholds and {
        "fitted_on": thresholds.dev,
        "applied": dev is not None,
        "cross_validated_macro_f1": thresholds.cross_validated,
        "by_country": thresholds.by_country,
    }
    ranking = rank(evaluations) if len(evaluations) > 1 else None
    return FileEvaluation(summary, None, multilabel=first, ranking=ranking)
