"""The set of tweets on view, and the systems that have answers for it.

Reading and scoring are jobs, so whatever returns None here is still being prepared.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.file_evaluation import read_predictions
from nadi_core.analysis.multilabel import MultiLabelCorpus, MultiLabelEvaluation, read_gold
from nadi_core.analysis.projection import Method, TweetMap, draw_map
from nadi_core.analysis.summary import as_submitted
from nadi_core.analysis.system_output import read_system_output
from nadi_core.analysis.tags import tag_rows
from nadi_core.analysis.verdicts import Judgements
from nadi_core.analysis.words import WordCounts
from nadi_core.arrays import Mask
from nadi_core.corpus import Corpus
from nadi_core.errors import NadiError
from nadi_core.labels import LabelSpace
from nadi_core.limits import MAX_VISITOR_ROWS, UPLOAD, Limits
from nadi_core.model.model import Model
from nadi_core.model.storage import save_model
from nadi_core.retrieval.index import VectorIndex
from nadi_core.ui.tab import Visit
from nadi_core.ui.visitors import Upload
from nadi_core.workspace import Progress, Workspace
from nadi_core.workspace.verdict_store import VerdictStore

T = TypeVar("T")

# Up to this many rows, an analysis is quick enough to repeat at each click.
_FEW_ROWS = 3000
# The key of the visitor's own set, and the slot of its file.
UPLOADED, SET_SLOT = "_upload", "set"
# The keys of the app's own model and of that model reading names, and how a member's starts.
OWN_MODEL, WITH_NAMES, MEMBER = "model", "with-names", "member."


@dataclass(frozen=True, eq=False)
class TweetSet:
    """A corpus of the workspace, or an upload. A multi-label one has `marks`."""

    key: str
    corpus: Corpus
    upload: Upload | None = None
    marks: MultiLabelCorpus | None = None

    def key_of(self, row: int) -> str:
        """A tweet's name in links and events: its text's hash, numbered if the text is repeated."""
        key = self.corpus.keys[row]
        earlier = self.corpus.keys[:row].count(key)
        return f"{key}.{earlier}" if earlier else key

    def row_of(self, key: str) -> int | None:
        text = key.partition(".")[0]
        rows = (row for row, other in enumerate(self.corpus.keys) if other == text)
        return next((row for row in rows if self.key_of(row) == key), None) if key else None


@dataclass(frozen=True, eq=False)
class System:
    """One system's answers for a set. A file of predictions has no `model`."""

    # An `Evaluation`, or for a set with `marks` a `MultiLabelEvaluation`.
    evaluation: Any
    # The upload that these answers are private to, if any.
    upload: Upload | None
    model: Model | None = None
    member: str | None = None
    members: Mapping[str, "System"] = field(default_factory=dict)

    @cached_property
    def submitted_f1(self) -> float | None:
        """What a file would score in NADI. A model's submission would take a run of its own."""
        return as_submitted(self.evaluation).scorer_macro_f1 if self.evaluation.source else None

    @cached_property
    def tags(self) -> dict[str, Mask]:
        """The tags that need no search of the reference."""
        return tag_rows(self.evaluation)


@dataclass(frozen=True, eq=False)
class TuningOrder:
    """The owner's request to tune the app's model on `rows` of a set, whose ids are positions."""

    corpus: Corpus
    rows: Corpus
    folder: Path


Source = Model | Upload | TuningOrder


def upload_limits(visit: Visit) -> Limits:
    return UPLOAD if visit.site.audience.owner else replace(UPLOAD, rows=MAX_VISITOR_ROWS)


def verdict_store(visit: Visit) -> VerdictStore:
    """The owner's verdicts are in the workspace, and a visitor's in a folder of their own."""
    if visit.site.audience.owner:
        return VerdictStore(visit.site.workspace.home)
    if "verdicts" not in visit.visitor.kept:
        visit.visitor.kept["verdicts"] = visit.visitor.folder("verdicts")
    return VerdictStore(visit.visitor.kept["verdicts"])


def read_verdicts(visit: Visit) -> tuple[Judgements, dict[str, int]]:
    """The judgements and the imported sheets. Looking gives a visitor no folder to lose."""
    if not visit.site.audience.owner and "verdicts" not in visit.visitor.kept:
        return {}, {}
    return verdict_store(visit).judgements(), verdict_store(visit).sheets()


def set_keys(visit: Visit) -> list[str]:
    """The sets that this page can open, the default first."""
    workspace = visit.site.workspace
    entries = [*workspace.entries("evaluation"), *workspace.entries("reference")]
    return [entry.name for entry in entries] + [UPLOADED] * (SET_SLOT in visit.visitor.uploads)


def open_set(visit: Visit, key: str) -> TweetSet | None:
    if key != UPLOADED:
        return TweetSet(key, visit.site.workspace.corpus(key))
    upload, labels = visit.visitor.uploads[SET_SLOT], visit.site.model.all_labels
    opened: TweetSet | None = visit.result(
        "job_read",
        partial(_read_set, upload, labels, upload_limits(visit)),
        of=upload,
        key=SET_SLOT,
        then=partial(replace, upload=upload),
    )
    return opened


def _read_set(upload: Upload, labels: LabelSpace, limits: Limits) -> TweetSet:
    gold = read_gold(
        upload.path, labels=labels, columns=upload.columns, limits=limits, name=upload.name
    )
    marks = gold if isinstance(gold, MultiLabelCorpus) else None
    corpus = gold.corpus if isinstance(gold, MultiLabelCorpus) else gold
    # These are pickled with the corpus, which spares the server the work.
    _ = corpus.keys, corpus.normalised, corpus.holds_name, corpus.fingerprint
    return TweetSet(UPLOADED, corpus, marks=marks)


def prediction_files(visit: Visit, set_key: str) -> dict[str, Upload]:
    """The files for one set, oldest first. Each one's slot is its key as a system."""
    uploads = visit.visitor.uploads.items()
    return {slot: file for slot, file in uploads if slot.rpartition(".")[0] == f"file.{set_key}"}


def added_models(visit: Visit) -> dict[str, Model | TuningOrder]:
    """What the owner has opened or tuned on this page, by key."""
    added: dict[str, Model | TuningOrder] = visit.visitor.kept.setdefault("models", {})
    return added


def sources(visit: Visit, tweets: TweetSet) -> dict[str, Source]:
    """Where each system's answers come from, by key. Members and `WITH_NAMES` are left out."""
    added = {
        key: source
        for key, source in added_models(visit).items()
        if isinstance(source, Model) or source.corpus is tweets.corpus
    }
    return {OWN_MODEL: visit.site.model, **added, **prediction_files(visit, tweets.key)}


def system_names(visit: Visit, tweets: TweetSet) -> dict[str, str]:
    """A name of its own for each system, by key."""
    names, times = {}, Counter[str]()
    for key, source in sources(visit, tweets).items():
        name = source.folder.name if isinstance(source, TuningOrder) else source.name
        times[name] += 1
        names[key] = name if times[name] == 1 else f"{name} ({times[name]})"
    model, t = visit.site.model, visit.t
    if model.sets_names_aside and model.names_members and tweets.marks is None:
        names[WITH_NAMES] = t("using_names", name=model.name)
    if len(model.member_names) > 1 and tweets.marks is None:
        for name in model.member_names:
            counted = name in model.voters.counted
            names[MEMBER + name] = t("member_named" if counted else "member_uncounted", name=name)
    return names


def open_system(visit: Visit, tweets: TweetSet, key: str) -> System | None:
    if key.startswith(MEMBER):
        whole = open_system(visit, tweets, OWN_MODEL)
        return whole and whole.members[key.removeprefix(MEMBER)]
    site = visit.site
    source = site.model.select(use_names=True) if key == WITH_NAMES else sources(visit, tweets)[key]
    upload = source if isinstance(source, Upload) else tweets.upload
    model = source if isinstance(source, Model) else None
    gold = tweets.marks or tweets.corpus
    work: Callable[..., Any]
    if isinstance(source, Upload):
        title, work = "job_read", partial(_read_answers, source, gold, site.model.all_labels)
    elif isinstance(source, TuningOrder):
        title, work = "job_tuning", partial(_tune, site.model, source)
    else:
        title, work = "job_scores", partial(_score, site.workspace, source, gold)

    def keep(copy: Evaluation | MultiLabelEvaluation) -> System:
        if isinstance(copy, MultiLabelEvaluation):
            return System(copy, upload, model)
        whole = replace(copy, corpus=tweets.corpus)
        members = {name: System(whole.member(name), upload, model, name) for name in whole.members}
        system = System(whole, upload, model, members=members)
        # These are too slow to leave to a click.
        _ = (
            tweets.corpus.keys,
            [(s.tags, s.evaluation.interval) for s in (system, *members.values())],
        )
        return system

    job = ("system", gold, model.fingerprint if model else source)
    opened: System | None = visit.result(title, work, of=upload, key=job, then=keep)
    return opened


def whole_systems(visit: Visit, tweets: TweetSet) -> dict[str, System | None]:
    """Every one of `sources` that was not refused, by key."""
    opened = {}
    for key in sources(visit, tweets):
        with suppress(NadiError):
            opened[key] = open_system(visit, tweets, key)
    return opened


def _score(
    workspace: Workspace, model: Model, gold: Corpus | MultiLabelCorpus, progress: Progress
) -> Evaluation | MultiLabelEvaluation:
    if isinstance(gold, Corpus):
        return Evaluation.of(model, gold, workspace.votes(model, gold, progress))
    # As in a submission to NADI 2024, names count.
    model = model.select(use_names=True)
    scores = workspace.votes(model, gold.corpus, progress).ensemble
    return MultiLabelEvaluation.of(gold, scores, model.plausible(scores), model.name)


def _read_answers(
    file: Upload, gold: Corpus | MultiLabelCorpus, labels: LabelSpace
) -> Evaluation | MultiLabelEvaluation:
    column = file.choices.get("prediction")
    if isinstance(gold, Corpus):
        return read_predictions(file.path, gold, labels, UPLOAD, column)
    output = read_system_output(file.path, gold.corpus, limits=UPLOAD, column=column)
    return MultiLabelEvaluation.of_output(gold, output, file.name)


def _tune(model: Model, order: TuningOrder) -> Evaluation:
    """Save the tuned model, and give answers from cross-validation, which do not flatter it."""
    from nadi_core.training.tuning import tune

    tuning = tune(model, order.rows, order.folder.name)
    save_model(tuning.model, order.folder, overwrite=True)
    scores = model.scores(order.corpus.texts, order.corpus.ids)
    probabilities = scores.probabilities.copy()
    rows = list(map(int, tuning.corpus.ids))
    probabilities[rows] = tuning.after.restrict(scores.labels).probabilities
    return Evaluation(order.corpus, replace(scores, probabilities=probabilities), order.folder.name)


def analysed(
    visit: Visit, work: Callable[..., T], *systems: System, more: object = None
) -> T | None:
    """`work` of the systems' evaluations, and of `more` if given. On a large set it is a job."""
    arguments = [system.evaluation for system in systems] + [more] * (more is not None)
    if len(arguments[0]) <= _FEW_ROWS:
        return work(*arguments)
    private = next((system.upload for system in systems if system.upload), None)
    result: T | None = visit.result("job_analysis", work, *arguments, of=private)
    return result


def reference_words(visit: Visit) -> WordCounts | None:
    reference = visit.site.workspace.default("reference")
    words: WordCounts | None = visit.result("job_words", WordCounts, reference, of=None)
    return words


def embedded(visit: Visit, tweets: TweetSet) -> tuple[VectorIndex, TweetMap] | None:
    """The set's embeddings, and a first map of them that is ready long before UMAP's."""
    site = visit.site
    both: tuple[VectorIndex, TweetMap] | None = visit.result(
        "job_embedding", _embed, site.workspace, site.model, tweets.corpus, of=tweets.upload
    )
    return both


def _embed(
    workspace: Workspace, model: Model, corpus: Corpus, progress: Progress
) -> tuple[VectorIndex, TweetMap]:
    index = workspace.index(model, corpus, progress)
    return index, draw_map(index.vectors, "pca", np.flatnonzero(index.keys))


def tweet_map(
    visit: Visit, tweets: TweetSet, method: Method, pair: tuple[str, ...] = ()
) -> TweetMap | None:
    if method == "pca":
        both = embedded(visit, tweets)
        return both and both[1]
    arguments = visit.site.model, tweets.corpus, method, frozenset(pair)
    title = "job_pair_map" if pair else "job_map"
    drawn: TweetMap | None = visit.result(
        title, visit.site.workspace.map, *arguments, of=tweets.upload
    )
    return drawn
