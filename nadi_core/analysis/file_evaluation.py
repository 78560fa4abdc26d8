"""Scoring a labelled file with a model, or with another system's file of predictions."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from nadi_core.analysis.comparison import compare
from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.multilabel import multilabel_summary
from nadi_core.analysis.summary import summarise
from nadi_core.analysis.verdicts import Correction, Judgements, correct
from nadi_core.corpus import Corpus
from nadi_core.data.columns import Columns
from nadi_core.data.multilabel import MultiLabelCorpus, MultiLabelError
from nadi_core.data.reading import read_corpus
from nadi_core.data.submissions import multilabel_choice
from nadi_core.data.system_output import read_system_output
from nadi_core.errors import InputError
from nadi_core.labels import EVERY_LABEL, LabelSpace
from nadi_core.limits import Limits
from nadi_core.model.model import Model

# A model, or the path of a file of predictions.
System = Model | Path

SUMMARY_FORMAT = 1

_USUAL_COLUMNS = Columns()


@dataclass(frozen=True, eq=False)
class FileEvaluation:
    """`evaluation` is None for NADI 2024's format, whose rows have no single gold label."""

    summary: dict[str, Any]
    evaluation: Evaluation | None
    correction: Correction | None = None


def evaluate_file(
    path: Path,
    system: System,
    *,
    labels: str | None = None,
    against: System | None = None,
    reference: Path | None = None,
    judgements: Judgements | None = None,
    columns: Columns = _USUAL_COLUMNS,
) -> FileEvaluation:
    """With `labels`, answers are among those, and rows with any other gold label are left out."""
    known = system.all_labels if isinstance(system, Model) else EVERY_LABEL
    names = {"format": SUMMARY_FORMAT, "system": system.name, "corpus": path.name}
    try:
        corpus = read_corpus(path, gold="required", labels=known, columns=columns)
    except MultiLabelError as error:
        if (against, reference, judgements) != (None, None, None):
            options = "--against, --reference and --verdicts"
            raise InputError(f"{options} need one gold label a row.") from None
        return FileEvaluation(names | _multilabel(error.gold, system, labels), None)
    evaluation = _evaluate(corpus, system, labels, known)
    others = None if reference is None else read_corpus(reference, labels=known)
    summary = names | {"left_out": len(corpus) - len(evaluation)} | summarise(evaluation, others)
    if against is not None:
        baseline = _evaluate(corpus, against, labels, known)
        summary["comparison"] = {"against": baseline.name} | compare(baseline, evaluation).to_dict()
    correction = None if judgements is None else correct(evaluation, judgements)
    if correction is not None:
        summary["verdicts"] = correction.to_dict()
    return FileEvaluation(summary, evaluation, correction)


def read_predictions(
    path: Path, corpus: Corpus, labels: LabelSpace = EVERY_LABEL, limits: Limits | None = None
) -> Evaluation:
    """A system's predictions for the rows of `corpus`. `labels` is as in `read_corpus`."""
    output = read_system_output(path, corpus, labels=labels, limits=limits)
    if not output.has_probabilities and (output.scores.probabilities % 1).any():
        raise InputError(
            f"{path.name} marks several countries a row, as NADI 2024 does, "
            f"but {corpus.name} has one gold label a row."
        )
    return Evaluation(corpus, output.scores, path.name)


def _evaluate(corpus: Corpus, system: System, labels: str | None, known: LabelSpace) -> Evaluation:
    if isinstance(system, Model):
        evaluation = Evaluation.of(system.select(labels=labels), corpus)
        answers = evaluation.scores.labels
    else:
        evaluation = read_predictions(system, corpus, known)
        answers = LabelSpace.of([*corpus.labels, *evaluation.scores.labels])
    if labels is None:
        return evaluation
    chosen = answers.select(labels)
    if not set(chosen) & set(corpus.labels):
        raise InputError(f"No row of {corpus.name} is labelled {', '.join(chosen)}.")
    # A bare label outside the choice has no runner-up to give way to, and stays wrong.
    if evaluation.has_probabilities and isinstance(system, Path):
        scores = evaluation.scores
        offered = LabelSpace.of(set(chosen) & set(scores.labels)) or scores.labels
        evaluation = replace(evaluation, scores=scores.restrict(offered))
    return evaluation.only(chosen)


def _multilabel(gold: MultiLabelCorpus, system: System, labels: str | None) -> dict[str, Any]:
    if isinstance(system, Model):
        model = system.select(labels=labels)
        scores = model.scores(gold.corpus.texts)
        chosen = multilabel_choice(scores, model.plausible(scores))
    else:
        output = read_system_output(system, gold.corpus)
        scores, chosen = output.scores, output.chosen
    if labels is not None:
        kept = LabelSpace.of(set(EVERY_LABEL.select(labels)) & set(gold.labels))
        if not kept:
            raise InputError(f"{gold.corpus.name} is labelled for {', '.join(gold.labels)} only.")
        gold = replace(gold, labels=kept, valid=gold.valid[:, gold.labels.columns(kept)])
    return multilabel_summary(gold, scores.labels, chosen)
