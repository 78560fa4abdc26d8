"""`nadi evaluate` as a function: a labelled file, scored by models and files of predictions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from nadi_core.analysis.comparison import compare
from nadi_core.analysis.evaluation.groups import Grouping, GroupScore, RowGroups, score_groups
from nadi_core.analysis.evaluation.multi_label import MultiLabelCorpus, MultiLabelEvaluation
from nadi_core.analysis.evaluation.single_label import Evaluation, restrict_model, rows_labelled
from nadi_core.analysis.files.gold import Gold, read_gold, read_labelled_file, thresholds_for
from nadi_core.analysis.files.predictions import read_predictions
from nadi_core.analysis.probes.pairs import Pairs
from nadi_core.analysis.probes.running import ProbeResult, run_probes
from nadi_core.analysis.ranking import Ranking, rank
from nadi_core.analysis.shared_tasks.thresholds import can_fit_thresholds, fit_thresholds
from nadi_core.analysis.summary import summarise
from nadi_core.analysis.verdicts.corrected_score import Correction, correct
from nadi_core.analysis.verdicts.judgements import Judgements
from nadi_core.corpus import Corpus
from nadi_core.data.columns import Columns
from nadi_core.data.reading import read_corpus
from nadi_core.errors import InputError
from nadi_core.labels import EVERY_LABEL, LabelReader, LabelSpace, describe
from nadi_core.model.model import Model

SUMMARY_FORMAT = 1


@dataclass(frozen=True)
class PredictionColumn:
    """One system among the columns of a file. Without a `column`, nadi finds it."""

    path: Path
    column: str | None = None

    @property
    def name(self) -> str:
        return self.column or self.path.name


# A path is that of a file of predictions.
System = Model | Path | PredictionColumn
_NamedSystems = dict[str, Model | PredictionColumn]


@dataclass(frozen=True, eq=False)
class FileEvaluation:
    """What `evaluate_file` found. `summary` is what `--json` prints.

    Everything but `ranking` is about the first system. Its scores are in `evaluation`, or in
    `multilabel` if a row of the file may be valid in several dialects.
    """

    summary: dict[str, Any]
    evaluation: Evaluation | None
    correction: Correction | None = None
    multilabel: MultiLabelEvaluation | None = None
    ranking: Ranking[Any] | None = None
    probes: Sequence[ProbeResult] = ()
    groups: Sequence[GroupScore] = ()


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
    by: str | Grouping | None = None,
) -> FileEvaluation:
    """Score one system on a labelled file, or rank several, as `nadi evaluate` does.

    Args:
        path: The labelled file, or a corpus.
        system: A model, the path of a file of predictions, or a list of these.
        labels: Score only the rows with these gold labels, and answer only among them.
        against: A system to compare the first one with.
        reference: A corpus in which to look for copies of the rows, such as the training data.
        judgements: Verdicts on the errors, for a corrected score.
        columns: The columns of `path` to read, where they are not found unaided.
        probes: Run the usual probes, and these pairs of your own beside them (there may be none).
        thresholds: A multi-label dev file on which to fit each country's threshold.
        by: A column of `path`, for each of whose values the first system is scored too.

    Returns:
        The figures as plain data in `summary`, and the objects that they came from.

    Raises:
        InputError: A file cannot be read or does not fit the gold rows, or an option does not
            apply to this kind of file.

    Example:
        >>> import nadi_core
        >>> corpus = Corpus.of(["إنت عامل إيه النهارده", "واش نتا مزيان بزاف"], ["EG", "MA"])
        >>> evaluate_file(corpus, nadi_core.load()).summary["accuracy"]
        1.0
    """
    systems = _named(system if isinstance(system, Sequence) else [system])
    baseline = _named([] if against is None else [against])
    models = {name: each for name, each in systems.items() if isinstance(each, Model)}
    if probes is not None and not models:
        raise InputError("--probes changes the texts, so it needs a model, not predictions.")
    known = _labels_to_read([*systems.values(), *baseline.values()])
    grouping = Grouping(by) if isinstance(by, str) else by
    gold, groups = _read(path, known, columns or Columns(), grouping)
    chosen = None if labels is None else LabelSpace.of([*known, *gold.labels]).select(labels)
    scorer = _Scorer(path, columns, gold, known, chosen)

    if isinstance(gold, MultiLabelCorpus):
        if (against, reference, judgements) != (None, None, None):
            raise InputError(
                "--against, --reference and --verdicts need one gold label a row. To compare "
                "systems on this file, repeat --model or --predictions."
            )
        outcome, corpus = _score_marks(scorer, gold, systems, thresholds), gold.corpus
    elif thresholds is not None:
        raise InputError(f"--thresholds is for several valid dialects, which {gold.name} lacks.")
    else:
        rows = rows_labelled(gold, chosen or gold.labels)
        corpus, groups = gold.take(rows), groups and groups.take(rows)
        reference = None if reference is None else _read_corpus(reference, known)
        outcome = _score_labels(scorer, corpus, systems, baseline, reference, judgements)

    summary = {"format": SUMMARY_FORMAT, "system": next(iter(systems)), "corpus": corpus.name}
    summary |= outcome.summary
    if outcome.ranking is not None:
        summary["ranking"] = outcome.ranking.to_dict()
    if grouping and groups and (first := outcome.evaluation or outcome.multilabel):
        outcome = replace(outcome, groups=score_groups(first, groups))
        summary["by"] = grouping.column
        summary["groups"] = {group.value: group.to_dict() for group in outcome.groups}
    if probes is not None:
        results = [run_probes(restrict_model(m, chosen), corpus, probes) for m in models.values()]
        shares = [{probe.name: probe.share() for probe in each} for each in results]
        outcome = replace(outcome, probes=results[0])
        summary["probes"] = shares[0]
        summary["probe_details"] = {probe.name: probe.to_dict() for probe in results[0]}
        summary["probes_by_system"] = dict(zip(models, shares, strict=True))
    return replace(outcome, summary=summary)


def _named(given: Sequence[System]) -> _NamedSystems:
    """Give each system a name of its own. Files of one name go by their paths."""
    systems = [PredictionColumn(each) if isinstance(each, Path) else each for each in given]
    counts = Counter(system.name for system in systems)
    named: _NamedSystems = {}
    for position, system in enumerate(systems, 1):
        name = system.name
        if counts[name] > 1 and isinstance(system, PredictionColumn):
            name = f"{system.path} {system.column or ''}".strip()
        named[f"{name} ({position})" if name in named else name] = system
    return named


def _labels_to_read(systems: Sequence[Model | PredictionColumn]) -> LabelSpace:
    """Return the labels to read the gold as. A city stays a city only if every model knows it."""
    spaces = [system.all_labels for system in systems if isinstance(system, Model)] or [EVERY_LABEL]
    return LabelSpace.of(
        code
        for code in set().union(*spaces)
        if not describe(code).country or all(code in space for space in spaces)
    )


def _read(
    source: Path | Corpus, labels: LabelSpace, columns: Columns, grouping: Grouping | None
) -> tuple[Gold, RowGroups | None]:
    """Return the gold labels and, with a `grouping`, each row's group."""
    if isinstance(source, Corpus):
        if grouping:
            raise InputError(
                f"The workspace keeps only the ids, texts and labels of {source.name}. "
                f"To score by {grouping.column}, give the file that has that column."
            )
        return _read_corpus(source, labels), None
    if grouping is None:
        return read_gold(source, labels=labels, columns=columns), None
    file = read_labelled_file(
        source, labels=labels, columns=replace(columns, group=grouping.column)
    )
    return file.gold, grouping.assign(file.rows[file.group_column])


def _read_corpus(source: Path | Corpus, labels: LabelSpace) -> Corpus:
    if isinstance(source, Path):
        return read_corpus(source, labels=labels)
    read = LabelReader(labels, own_labels=True)
    return replace(source, gold=tuple(map(read, source.require_gold())))


@dataclass(frozen=True, eq=False)
class _Scorer:
    """What every system of one run is scored against. `chosen` is the choice of `--labels`."""

    gold_path: Path | Corpus
    gold_columns: Columns | None
    gold: Gold
    known: LabelSpace
    chosen: LabelSpace | None

    def score_file(self, file: PredictionColumn) -> Any:
        path = self.gold_path
        is_gold_file = isinstance(path, Path) and file.path.resolve() == path.resolve()
        columns = self.gold_columns if is_gold_file else None
        whole = read_predictions(file.path, self.gold, self.known, None, file.column, columns)
        return whole if self.chosen is None else whole.only(self.chosen)


def _score_labels(
    scorer: _Scorer,
    corpus: Corpus,
    systems: _NamedSystems,
    baseline: _NamedSystems,
    reference: Corpus | None,
    judgements: Judgements | None,
) -> FileEvaluation:
    """Score the chosen rows, `corpus`, of a file with one gold label a row."""

    def score(name: str, system: Model | PredictionColumn) -> Evaluation:
        if isinstance(system, Model):
            return replace(Evaluation.of(restrict_model(system, scorer.chosen), corpus), name=name)
        from_file: Evaluation = scorer.score_file(system)
        return replace(from_file, name=name)

    evaluations = [score(*named) for named in systems.items()]
    first, system = evaluations[0], systems[evaluations[0].name]
    model = restrict_model(system, scorer.chosen) if isinstance(system, Model) else None
    assert isinstance(scorer.gold, Corpus)
    left_out = len(scorer.gold) - len(corpus)
    narrowed = {
        "rows": len(corpus),
        "rows_left_out": left_out,
        "labels_left_out": [code for code in scorer.gold.labels if code not in corpus.labels],
    }
    shared = narrowed if left_out else None
    summary: dict[str, Any] = {"read_from": first.source, "left_out": left_out, "shared": shared}
    summary |= {"names_set_aside": model and model.sets_names_aside}
    summary |= summarise(first, reference, model)
    for before in (score(*named) for named in baseline.items()):
        about = {"against": before.name, "read_from": before.source, "shared": shared}
        summary["comparison"] = compare(before, first).to_dict() | about
    correction = None if judgements is None else correct(first, judgements)
    if correction is not None:
        summary["verdicts"] = correction.to_dict()
    ranking = rank(evaluations) if len(evaluations) > 1 else None
    return FileEvaluation(summary, first, correction, ranking=ranking)


def _score_marks(
    scorer: _Scorer, gold: MultiLabelCorpus, systems: _NamedSystems, dev: Path | None
) -> FileEvaluation:
    """Score a multi-label file, with thresholds that are fitted on `dev` if that is given."""
    gold = gold.only(scorer.chosen or gold.labels)
    evaluations: list[MultiLabelEvaluation] = []
    fitted = {}
    for name, system in systems.items():
        if isinstance(system, Model):
            model = restrict_model(system, scorer.chosen).select(use_names=True)
            if dev is not None:
                fitted[name] = thresholds_for(model, dev)
            marks = MultiLabelEvaluation.of_model(model, gold, fitted[name].values if dev else None)
        elif dev is not None:
            raise InputError("--thresholds needs a model, to score the dev file with.")
        else:
            marks = scorer.score_file(system)
        evaluations.append(replace(marks, name=name))
    first = evaluations[0]
    thresholds = fitted.get(first.name)
    if thresholds is None and can_fit_thresholds(first):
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
