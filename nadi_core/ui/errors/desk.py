"""The corpora, systems and verdicts that one page can reach, and what is worked out from them."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, TypeVar, cast
from uuid import uuid4

from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.projection import Method, TweetMap
from nadi_core.analysis.verdicts import Judgements
from nadi_core.corpus import Corpus
from nadi_core.data.download import Progress
from nadi_core.model.model import Model
from nadi_core.retrieval.index import VectorIndex
from nadi_core.retrieval.neighbours import NeighbourTable
from nadi_core.ui.context import Context, Site
from nadi_core.ui.errors.view import View
from nadi_core.ui.visitors import Visitor
from nadi_core.workspace.verdicts import VerdictStore

T = TypeVar("T")

UPLOAD = "_upload"
ENSEMBLE = "model"
MEMBER = "member."


@dataclass(eq=False)
class Shelf:
    """Results that are worked out once, for a corpus or for a system on it."""

    kept: dict[Hashable, Any] = field(default_factory=dict)
    name: str = field(default_factory=lambda: uuid4().hex)

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self.kept:
            self.kept[key] = compute()
        return cast(T, self.kept[key])


@dataclass(frozen=True, eq=False)
class Bench:
    """One system on one corpus. A file of predictions has no `model`."""

    evaluation: Evaluation
    model: Model | None = None
    member: str | None = None
    members: Mapping[str, "Bench"] = field(default_factory=dict)
    shelf: Shelf = field(default_factory=Shelf)

    @classmethod
    def of(cls, model: Model, whole: Evaluation) -> "Bench":
        """A model and its members, with the figures that are too slow to leave to a click."""
        members = {name: cls(whole.member(name), model, name) for name in whole.members}
        for evaluation in (whole, *(bench.evaluation for bench in members.values())):
            _ = evaluation.normalised, evaluation.confusion.interval
        return cls(whole, model, members=members)


@dataclass
class Belongings:
    """What one page has brought. No other page can reach it, and it goes when the page closes."""

    corpus: Corpus | None = None
    corpus_shelf: Shelf = field(default_factory=Shelf)
    predictions: dict[str, Bench] = field(default_factory=dict)
    models: dict[str, Model] = field(default_factory=dict)
    verdicts: Path | None = None


@lru_cache(maxsize=6)
def shared_shelf(site: Site, corpus: Corpus) -> Shelf:
    """The shelf of a corpus of the workspace, which every page shares."""
    return Shelf()


class Desk:
    """One request's view of it all. What returns None is being prepared in the background."""

    def __init__(self, context: Context, visitor: Visitor, view: View) -> None:
        self.context = context
        self.visitor = visitor
        self.view = view
        self.t = context.translator("errors")
        self.workspace = context.workspace
        self.owner = context.site.audience.owner
        self.own: Belongings = visitor.kept.setdefault("errors", Belongings())
        self.reference = self.workspace.default("reference")
        self.entries = self.workspace.entries("evaluation")
        listed = {entry.name for entry in self.entries}
        self.references = [e for e in self.workspace.entries("reference") if e.name not in listed]
        listed |= {entry.name for entry in self.references}
        if view.corpus == UPLOAD and self.own.corpus is not None:
            self.corpus_key, self.corpus = UPLOAD, self.own.corpus
            self.shelf = self.own.corpus_shelf
        else:
            self.corpus_key = view.corpus if view.corpus in listed else self.entries[0].name
            self.corpus = self.workspace.corpus(self.corpus_key)
            self.shelf = shared_shelf(context.site, self.corpus)
        self.system = view.system if view.system in self.systems else ENSEMBLE

    @property
    def lost_something(self) -> bool:
        """Whether the address names a set or a system that this page does not have."""
        return self.view.corpus not in ("", self.corpus_key) or self.view.system not in (
            "",
            self.system,
        )

    @property
    def whole_model(self) -> str:
        """The key of the model on view, or else of the app's own."""
        return self.system if self.system in self.own.models else ENSEMBLE

    @cached_property
    def systems(self) -> dict[str, str]:
        """The name of each system that has answers for this corpus, by its key."""
        model = self.context.model
        members = model.member_names if len(model.member_names) > 1 else []
        files = {key: bench.evaluation for key, bench in self.own.predictions.items()}
        return {
            ENSEMBLE: model.name,
            **{key: other.name for key, other in self.own.models.items()},
            **{key: file.name for key, file in files.items() if file.corpus is self.corpus},
            **{MEMBER + name: self.t("member_named", name=name) for name in members},
        }

    def bench(self, system: str) -> Bench | None:
        if system in self.own.predictions:
            return self.own.predictions[system]
        if system.startswith(MEMBER):
            whole = self.bench(ENSEMBLE)
            return whole and whole.members[system.removeprefix(MEMBER)]
        model = self.own.models.get(system, self.context.model)

        def evaluate(progress: Progress) -> Bench:
            votes = self.workspace.votes(model, self.corpus, progress)
            return Bench.of(model, Evaluation.of(model, self.corpus, votes))

        return self.later(self.shelf, model.fingerprint, evaluate, "job_scores")

    def later(
        self,
        shelf: Shelf,
        key: Hashable,
        work: Callable[[Progress], T],
        title: str = "job_analysis",
    ) -> T | None:
        """What `work` gives, done in the background and kept on `shelf`."""
        return self.context.site.jobs.result(
            self.corpus,
            (shelf.name, key),
            title,
            lambda progress: shelf.once(key, lambda: work(progress)),
        )

    def neighbours(self) -> NeighbourTable | None:
        model, corpus, reference = self.context.model, self.corpus, self.reference
        return self.later(
            self.shelf,
            ("neighbours", reference.fingerprint),
            lambda progress: self.workspace.neighbours(model, corpus, reference, progress),
            "job_index",
        )

    def index(self) -> VectorIndex | None:
        model = self.context.model
        return self.later(
            self.shelf,
            "index",
            lambda progress: self.workspace.index(model, self.corpus, progress),
            "job_index",
        )

    def tweet_map(self, method: Method, labels: tuple[str, ...] = ()) -> TweetMap | None:
        model = self.context.model
        return self.later(
            self.shelf,
            (method, frozenset(labels)),
            lambda progress: self.workspace.map(model, self.corpus, method, labels, progress),
            "job_map",
        )

    @property
    def verdicts(self) -> VerdictStore:
        """The owner's verdicts are in the workspace, and a visitor's in a folder of their own."""
        if self.owner:
            return VerdictStore(self.workspace.home)
        self.own.verdicts = self.own.verdicts or self.visitor.folder("errors-verdicts")
        return VerdictStore(self.own.verdicts)

    @cached_property
    def judgements(self) -> Judgements:
        return self.verdicts.judgements()
