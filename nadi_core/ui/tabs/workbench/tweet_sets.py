"""The set of tweets on view, and its maps."""

from dataclasses import dataclass, replace

import numpy as np

from nadi_core.analysis.multilabel import MultiLabelCorpus, read_gold
from nadi_core.analysis.projection import Method, TweetMap, draw_map
from nadi_core.corpus import Corpus
from nadi_core.errors import InputError
from nadi_core.labels import LabelSpace
from nadi_core.model.model import Model
from nadi_core.retrieval.index import VectorIndex
from nadi_core.support.limits import MAX_VISITOR_ROWS, UPLOAD, Limits
from nadi_core.ui.server.visitors import UPLOADED, Upload
from nadi_core.ui.tab import Visit
from nadi_core.workspace import Progress, Workspace

SET_SLOT = "set"


@dataclass(frozen=True, eq=False)
class TweetSet:
    """A corpus of the workspace, or an upload. A multi-label one has `marks`."""

    key: str
    corpus: Corpus
    upload: Upload | None = None
    marks: MultiLabelCorpus | None = None

    def __post_init__(self) -> None:
        # The corpus keeps these, which are too slow for a click. A worker makes an upload's.
        _ = self.corpus.keys, self.corpus.normalised, self.corpus.holds_name

    def key_of(self, row: int) -> str:
        """A tweet's name in links and events: its text's hash, numbered if the text is repeated."""
        key = self.corpus.keys[row]
        earlier = self.corpus.keys[:row].count(key)
        return f"{key}.{earlier}" if earlier else key

    def row_of(self, key: str) -> int | None:
        text = key.partition(".")[0]
        rows = (row for row, other in enumerate(self.corpus.keys) if other == text)
        return next((row for row in rows if self.key_of(row) == key), None) if key else None


def upload_limits(visit: Visit) -> Limits:
    return UPLOAD if visit.site.audience.owner else replace(UPLOAD, rows=MAX_VISITOR_ROWS)


def set_keys(visit: Visit) -> list[str]:
    """The sets that this page can open, the default first."""
    workspace = visit.site.workspace
    entries = [*workspace.entries("evaluation"), *workspace.entries("reference")]
    return [entry.name for entry in entries] + [UPLOADED] * (SET_SLOT in visit.visitor.uploads)


def open_set(visit: Visit, key: str) -> TweetSet:
    if key != UPLOADED:
        return TweetSet(key, visit.site.workspace.corpus(key))
    upload, labels = visit.visitor.uploads[SET_SLOT], visit.site.model.all_labels
    return visit.result("job_read", _read_set, upload, labels, upload_limits(visit), of=upload)


def named_set(visit: Visit, key: str) -> TweetSet:
    """The set that an event is about, which has one gold label a tweet."""
    if key not in set_keys(visit) or (tweets := open_set(visit, key)).marks:
        raise InputError(visit.t("set_gone"))
    return tweets


def _read_set(upload: Upload, labels: LabelSpace, limits: Limits) -> TweetSet:
    gold = read_gold(
        upload.path, labels=labels, columns=upload.columns, limits=limits, name=upload.name
    )
    if isinstance(gold, MultiLabelCorpus):
        return TweetSet(UPLOADED, gold.corpus, upload, gold)
    return TweetSet(UPLOADED, gold, upload)


def embedded(visit: Visit, tweets: TweetSet) -> tuple[VectorIndex, TweetMap]:
    """The set's embeddings, and a first map of them that is ready long before UMAP's."""
    arguments = visit.site.workspace, visit.site.model, tweets.corpus
    return visit.result("job_embedding", _embed, *arguments, of=tweets.upload)


def _embed(
    workspace: Workspace, model: Model, corpus: Corpus, progress: Progress
) -> tuple[VectorIndex, TweetMap]:
    index = workspace.index(model, corpus, progress)
    return index, draw_map(index.vectors, "pca", np.flatnonzero(index.keys))


def tweet_map(
    visit: Visit, tweets: TweetSet, method: Method, pair: tuple[str, ...] = ()
) -> TweetMap:
    if method == "pca":
        return embedded(visit, tweets)[1]
    arguments = visit.site.model, tweets.corpus, method, frozenset(pair)
    title = "job_pair_map" if pair else "job_map"
    return visit.result(title, visit.site.workspace.map, *arguments, of=tweets.upload)
