"""The set of tweets on view: opening it, narrowing it to some labels, and its maps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nadi_core.analysis.evaluation.multi_label import MultiLabelCorpus
from nadi_core.analysis.evaluation.single_label import rows_labelled
from nadi_core.analysis.files.gold import LabelledFile, read_labelled_file
from nadi_core.analysis.projection import Method, TweetMap, draw_map
from nadi_core.corpus import Corpus
from nadi_core.errors import InputError
from nadi_core.labels import LabelSpace
from nadi_core.model.model import Model
from nadi_core.retrieval.index import VectorIndex
from nadi_core.support.limits import MAX_VISITOR_ROWS, UPLOAD, Limits
from nadi_core.ui.server.visitors import UPLOADED, Upload
from nadi_core.ui.tab import PageRequest, attempt
from nadi_core.ui.tabs.workbench.address import Address
from nadi_core.workspace import Progress, Workspace

SET_SLOT = "set"


@dataclass(frozen=True, eq=False)
class TweetSet:
    """A corpus of the workspace, or an upload. A multi-label one has `marks`."""

    key: str
    corpus: Corpus
    upload: Upload | None = None
    marks: MultiLabelCorpus | None = None
    # The columns of an upload that its rows can be grouped by.
    other_columns: Sequence[str] = ()
    # Where the user has chosen some labels: those, and the set before the other rows were dropped.
    chosen: LabelSpace | None = None
    narrowed_from: "TweetSet | None" = None

    def __post_init__(self) -> None:
        _prepare(self.corpus)

    @property
    def whole(self) -> "TweetSet":
        return self.narrowed_from or self

    def key_of(self, row: int) -> str:
        """Return a tweet's name in links and events: its text's hash, numbered if it is a copy."""
        key = self.corpus.keys[row]
        earlier = self.corpus.keys[:row].count(key)
        return f"{key}.{earlier}" if earlier else key

    def row_of(self, key: str) -> int | None:
        text = key.partition(".")[0]
        rows = (row for row, other in enumerate(self.corpus.keys) if other == text)
        return next((row for row in rows if self.key_of(row) == key), None) if key else None


def _prepare(corpus: Corpus) -> Corpus:
    """Have a corpus cache what is too slow for a click. A worker does this for those it makes."""
    _ = corpus.keys, corpus.normalised, corpus.holds_name
    return corpus


def upload_limits(request: PageRequest) -> Limits:
    return UPLOAD if request.site.audience.owner else replace(UPLOAD, rows=MAX_VISITOR_ROWS)


def set_keys(request: PageRequest) -> list[str]:
    """Return the sets that this page can open, with the default first."""
    workspace, has_upload = request.site.workspace, SET_SLOT in request.visitor.uploads
    entries = [*workspace.entries("evaluation"), *workspace.entries("reference")]
    return [entry.name for entry in entries] + [UPLOADED] * has_upload


def open_set(request: PageRequest, key: str) -> TweetSet:
    """Return a whole set, whatever labels have been chosen."""
    if key != UPLOADED:
        return TweetSet(key, request.site.workspace.corpus(key))
    upload, labels = request.visitor.uploads[SET_SLOT], request.site.model.all_labels
    return request.result("job_read", _read_set, upload, labels, upload_limits(request), of=upload)


def offered_labels(request: PageRequest, tweets: TweetSet) -> LabelSpace:
    """Return the labels that the user can choose among: the model's and the set's."""
    gold = tweets.marks or tweets.corpus
    return LabelSpace.of([*request.site.model.all_labels, *gold.labels])


def narrowed(request: PageRequest, tweets: TweetSet, labels: str) -> TweetSet:
    """Apply a choice of `labels`, which is written as for `--labels`. Nonsense is no choice."""
    offered = offered_labels(request, tweets)
    chosen = attempt(offered.select, labels)[0] if labels else None
    if chosen is None or chosen == offered:
        return tweets
    corpus = tweets.corpus
    if tweets.marks is None:
        corpus = request.result("job_read", _rows_labelled, corpus, chosen, of=tweets.upload)
    return replace(tweets, corpus=corpus, chosen=chosen, narrowed_from=tweets)


def _rows_labelled(corpus: Corpus, labels: LabelSpace) -> Corpus:
    return _prepare(corpus.take(rows_labelled(corpus, labels)))


def named_set(request: PageRequest, key: str) -> TweetSet:
    """Return the set that an event is about, as the page shows it. It has one label a tweet."""
    if key not in set_keys(request) or (tweets := open_set(request, key)).marks:
        raise InputError(request.t("set_gone"))
    return narrowed(request, tweets, Address.of(request.address).labels)


def read_upload(
    upload: Upload, labels: LabelSpace, limits: Limits, group: str | None = None
) -> LabelledFile:
    """Read an uploaded set with all its columns. This is for a worker to call."""
    columns = replace(upload.columns, group=group)
    return read_labelled_file(upload.path, labels=labels, columns=columns, limits=limits)


def _read_set(upload: Upload, labels: LabelSpace, limits: Limits) -> TweetSet:
    file = read_upload(upload, labels, limits)
    if isinstance(file.gold, MultiLabelCorpus):
        return TweetSet(UPLOADED, file.gold.corpus, upload, file.gold, file.other_columns)
    return TweetSet(UPLOADED, file.gold, upload, other_columns=file.other_columns)


def embedded(request: PageRequest, tweets: TweetSet) -> tuple[VectorIndex, TweetMap]:
    """Return the set's embeddings, and a first map of them that is ready long before UMAP's."""
    arguments = request.site.workspace, request.site.model, tweets.corpus
    return request.result("job_embedding", _embed, *arguments, of=tweets.upload)


def _embed(
    workspace: Workspace, model: Model, corpus: Corpus, progress: Progress
) -> tuple[VectorIndex, TweetMap]:
    index = workspace.index(model, corpus, progress)
    return index, draw_map(index.vectors, "pca", np.flatnonzero(index.keys))


def tweet_map(
    request: PageRequest, tweets: TweetSet, method: Method, pair: tuple[str, ...] = ()
) -> TweetMap:
    """Return the map of a set, or of the tweets of one `pair` of labels."""
    if method == "pca":
        return embedded(request, tweets)[1]
    arguments = request.site.model, tweets.corpus, method, frozenset(pair)
    title = "job_pair_map" if pair else "job_map"
    return request.result(title, request.site.workspace.map, *arguments, of=tweets.upload)
