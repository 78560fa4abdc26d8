"""The tab's slow work, which runs in a worker: scoring a set, and surveying it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nadi_core.analysis.comparison import Comparison, compare
from nadi_core.analysis.evaluation import Evaluation
from nadi_core.corpus import Corpus
from nadi_core.data.reading import corpus_of
from nadi_core.data.table import open_table
from nadi_core.errors import InputError
from nadi_core.labels import REGIONS, region_of
from nadi_core.model.model import Model
from nadi_core.scores import Scores
from nadi_core.shares.groups import Grouping
from nadi_core.shares.survey import ScoredRows, Survey, survey
from nadi_core.support.arrays import Ints
from nadi_core.support.arrow import cell_texts
from nadi_core.support.limits import UPLOAD
from nadi_core.ui.server.visitors import Upload
from nadi_core.workspace import Progress, Workspace


@dataclass(frozen=True, eq=False)
class ScoredSet:
    corpus: Corpus
    scores: Scores
    # A digest of the texts alone, under which the labels of their sample are kept.
    key: str
    # The rest is about an upload: which of its rows the corpus has, and how many it has itself.
    kept: Ints | None = None
    file_rows: int = 0
    other_columns: Sequence[str] = ()
    notes: Sequence[str] = ()
    label_fault: InputError | None = None


@dataclass(frozen=True, eq=False)
class Findings:
    """The last two fields need gold labels, and a set that is large enough to judge."""

    survey: Survey
    # How many predictions adapting changes.
    changed: int
    # The shares according to the gold labels, by label and by region.
    gold_shares: dict[str, float] = field(default_factory=dict)
    adapting: Comparison | None = None


def score_corpus(
    workspace: Workspace, model: Model, corpus: Corpus, progress: Progress
) -> ScoredSet:
    key = Corpus.of(corpus.texts).fingerprint
    return ScoredSet(corpus, workspace.votes(model, corpus, progress).ensemble, key)


def score_upload(
    workspace: Workspace, model: Model, upload: Upload, most_rows: int | None, progress: Progress
) -> ScoredSet:
    """Score an upload, or a random `most_rows` of it."""
    columns, fault = upload.columns, None
    try:
        with open_table(upload.path, columns, UPLOAD) as table:
            corpus = corpus_of(table, gold="certain", labels=model.all_labels)
    except InputError as error:
        # Shares need no labels, so a fault in those is no reason to refuse the file.
        with open_table(upload.path, columns, UPLOAD) as table:
            corpus, fault = corpus_of(table, gold="ignored"), error
    kept = np.sort(np.random.default_rng(0).permutation(len(corpus))[:most_rows])
    return replace(
        score_corpus(workspace, model, corpus.take(kept), progress),
        kept=kept,
        file_rows=len(corpus),
        other_columns=[name for name in table.header.choices if name != table.text_column],
        notes=table.notes,
        label_fault=fault,
    )


def examine(
    model: Model,
    scored: ScoredSet,
    upload: Upload | None,
    without: Sequence[str],
    grouping: Grouping | None,
    binary: bool,
) -> Findings:
    """Survey a set, leaving out the rows whose gold labels are in `without`."""
    corpus, scores = scored.corpus, scored.scores
    rows = np.arange(len(corpus))
    if without:
        rows = np.flatnonzero(~np.isin(corpus.gold_array, without))
    corpus, scores, cells = corpus.take(rows), scores.take(rows), []
    if upload and grouping and scored.kept is not None:
        by = grouping.column
        with open_table(upload.path, replace(upload.columns, group=by), UPLOAD) as table:
            column = cell_texts(table.whole([by]).rows[by])
        cells = [column[row] for row in scored.kept[rows]]
    batches = [ScoredRows(corpus.texts, scores, cells)]
    found = survey(model, batches, grouping=grouping, binary=binary, draw=not without)
    adapted = found.estimate.adapt(scores)
    changed = int(np.sum(adapted.predicted != scores.predicted))
    if corpus.gold is None or not found.estimate.judged or not corpus.answerable(scores.labels):
        return Findings(found, changed)
    comparison = compare(Evaluation(corpus, scores), Evaluation(corpus, adapted))
    gold = corpus.take(scores.answered).require_gold()
    return Findings(found, changed, _gold_shares(gold, scores), comparison)


def _gold_shares(gold: Sequence[str], scores: Scores) -> dict[str, float]:
    """Return each region's share, and each label's unless some rows name only its region."""
    by_label, by_region = Counter(gold), Counter(map(region_of, gold))
    vague = set(by_label) & set(REGIONS)
    counts = {code: by_label[code] for code in scores.labels if region_of(code) not in vague}
    counts |= {region: by_region[region] for region in map(region_of, scores.labels)}
    return {name: count / len(gold) for name, count in counts.items()}
