"""Likely reasons for an error, as tags on rows."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.metrics import Confusion, at_gold_level
from nadi_core.labels import MSA, UNDETERMINED, region_of
from nadi_core.retrieval.neighbours import NeighbourTable
from nadi_core.support.arrays import Mask

# Each tag, and what it needs beyond texts and predicted labels.
TAGS = {
    "short": None,
    "has_name": None,
    "like_msa": "msa",
    "gold_plausible": "sets",
    "right_region": None,
    "members_disagree": "members",
    "all_members_wrong": "members",
    "neighbours_contradict": "neighbours",
    "no_close_neighbour": "neighbours",
    "label_error": "probabilities",
}

SHORT_WORDS = 5
MSA_PROBABILITY = 0.2
LONELIEST_SHARE = 0.1
LABEL_ERROR_ODDS = 20


@dataclass(frozen=True)
class TagFigures:
    """The number of rows that have a tag, and how many of those are errors."""

    tag: str
    rows: int
    errors: int

    @property
    def error_rate(self) -> float:
        return self.errors / max(self.rows, 1)


def tag_rows(evaluation: Evaluation, neighbours: NeighbourTable | None = None) -> dict[str, Mask]:
    """Tag each row with what may explain an error in it, such as being very short.

    Args:
        evaluation: One system's answers.
        neighbours: Each row's nearest reference tweets, which two of the tags need.

    Returns:
        A mask over the rows for each of `TAGS` that the arguments can show.

    Example:
        >>> import nadi_core
        >>> from nadi_core.corpus import Corpus
        >>> corpus = Corpus.of(["إنت عامل إيه النهارده", "واش نتا مزيان بزاف"], ["EG", "KW"])
        >>> evaluation = Evaluation.of(nadi_core.load(), corpus)
        >>> tag_rows(evaluation)["right_region"].tolist()
        [True, False]
    """
    gold, scores = evaluation.gold, evaluation.scores
    labels, columns = evaluation.encoded
    _, regions = np.unique([region_of(code) for code in labels], return_inverse=True)
    # An answered text without Arabic letters is Arabizi, whose words count as typed.
    texts = zip(evaluation.corpus.normalised, evaluation.corpus.texts, scores.answered, strict=True)
    read = (folded or (typed if answered else "") for folded, typed, answered in texts)
    tags = {
        "short": np.array([text.count(" ") < SHORT_WORDS for text in read]),
        "has_name": evaluation.corpus.holds_name,
        "right_region": np.equal(*regions[columns]),
    }
    if MSA in scores.labels:
        msa = scores.probabilities[:, scores.labels.codes.index(MSA)]
        tags["like_msa"] = (gold != MSA) & ((msa >= MSA_PROBABILITY) | (scores.predicted == MSA))
    if evaluation.gold_is_plausible is not None:
        tags["gold_plausible"] = evaluation.gold_is_plausible
    if len(evaluation.members) > 1:
        votes = np.array([at_gold_level(gold, s.predicted) for s in evaluation.members.values()])
        tags["members_disagree"] = (votes != votes[0]).any(axis=0)
        arabizi = scores.answered & (votes == UNDETERMINED).all(axis=0)
        tags["all_members_wrong"] = (votes != gold).all(axis=0) & ~arabizi
    if neighbours is not None:
        found = neighbours.rows[:, 0] >= 0
        reference = neighbours.reference
        right = reference.labels.right_for(gold)
        theirs = reference.labels.columns(reference.require_gold())[neighbours.rows]
        agreeing = (np.take_along_axis(right, theirs, axis=1) & (neighbours.rows >= 0)).any(axis=1)
        tags["neighbours_contradict"] = found & right.any(axis=1) & ~agreeing
        nearest = np.where(found, neighbours.similarities[:, 0], -1)
        tags["no_close_neighbour"] = ~found | (nearest < np.quantile(nearest, LONELIEST_SHARE))
    if evaluation.has_probabilities:
        tags["label_error"] = likely_label_errors(evaluation)
    return {tag: tags[tag] for tag in TAGS if tag in tags}


def likely_label_errors(evaluation: Evaluation) -> Mask:
    """Mark the rows in which the system finds another label 20 times as likely as the gold one.

    A model agrees with the labels that it was trained on, so check those with `analysis.audit`.
    """
    scores, right = evaluation.scores, evaluation.right_labels
    outweighed = scores.confidence >= LABEL_ERROR_ODDS * (scores.probabilities * right).sum(axis=1)
    return np.asarray(outweighed & scores.answered & right.any(axis=1))


def tag_figures(evaluation: Evaluation, tags: Mapping[str, Mask]) -> list[TagFigures]:
    """Count the rows and the errors under each tag.

    Args:
        evaluation: One system's answers.
        tags: What `tag_rows` gave for it.

    Returns:
        One entry for each tag, in the order of `tags`.

    Example:
        >>> import nadi_core
        >>> from nadi_core.corpus import Corpus
        >>> corpus = Corpus.of(["إنت عامل إيه النهارده", "واش نتا مزيان بزاف"], ["EG", "KW"])
        >>> evaluation = Evaluation.of(nadi_core.load(), corpus)
        >>> tag_figures(evaluation, tag_rows(evaluation))[0]
        TagFigures(tag='short', rows=2, errors=1)
    """
    return [
        TagFigures(tag, int(rows.sum()), int((rows & ~evaluation.correct).sum()))
        for tag, rows in tags.items()
    ]


def scores_by_names(evaluation: Evaluation) -> dict[str, Confusion | None]:
    """Return the confusion of the rows `with` a name and of those `without`; None for no rows."""
    named = evaluation.corpus.holds_name
    return {"with": evaluation.confusion_of(named), "without": evaluation.confusion_of(~named)}
