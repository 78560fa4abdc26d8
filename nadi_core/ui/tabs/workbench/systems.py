"""The systems that have answers for a set: models, their members, and files of predictions."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from nadi_core.analysis.evaluation.multi_label import MultiLabelEvaluation
from nadi_core.analysis.evaluation.single_label import Evaluation, restrict_model
from nadi_core.analysis.files.gold import Gold
from nadi_core.analysis.files.predictions import read_predictions
from nadi_core.analysis.summary import as_submitted
from nadi_core.analysis.tags import tag_rows
from nadi_core.corpus import Corpus
from nadi_core.labels import LabelSpace
from nadi_core.model.model import Model
from nadi_core.model.storage import save_model
from nadi_core.support.arrays import Mask
from nadi_core.support.limits import UPLOAD
from nadi_core.ui.server.visitors import Upload
from nadi_core.ui.tab import PageRequest, attempt
from nadi_core.ui.tabs.workbench.tweet_sets import TweetSet
from nadi_core.workspace import Progress, Workspace

if TYPE_CHECKING:
    from nadi_core.analysis.audit.suspects import Audit

T = TypeVar("T")

# Up to this many rows, an analysis is quick enough to repeat at each click.
_FEW_ROWS = 3000
# The keys of the app's own model and of that model reading names, and how a member's starts.
OWN_MODEL, WITH_NAMES, MEMBER = "model", "with-names", "member."


@dataclass(eq=False)
class System:
    """One system's answers for a set, made in a worker. A file of predictions has no `model`."""

    # An `Evaluation`, or for a set with `marks` a `MultiLabelEvaluation`.
    evaluation: Any
    # The upload that these answers are private to, if any.
    upload: Upload | None
    model: Model | None = None
    member: str | None = None
    members: Mapping[str, "System"] = field(default_factory=dict)
    # If these are the answers of an audit, what it found.
    audit: "Audit | None" = None
    # For a tuned model, the key of the string that says why none of its answers changed.
    why_unchanged: str = ""
    # The tags that need no search of the reference.
    tags: dict[str, Mask] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # The tags and the interval are too slow to leave to a click.
        if self.audit:
            self.tags = self.audit.findings
        elif isinstance(self.evaluation, Evaluation):
            self.tags, _ = tag_rows(self.evaluation), self.evaluation.interval

    @cached_property
    def submitted_f1(self) -> float | None:
        """What a file would score in NADI. None for a model, which would have to be run again."""
        return as_submitted(self.evaluation).scorer_macro_f1 if self.evaluation.source else None


@dataclass(frozen=True, eq=False)
class TuningOrder:
    """The owner's request to tune the app's model on `rows` of a set, whose ids are positions."""

    corpus: Corpus
    rows: Corpus
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name


def prediction_files(request: PageRequest, set_key: str) -> dict[str, Upload]:
    """Return the files for one set, oldest first. Each one's slot is its key as a system."""
    uploads = request.visitor.uploads.items()
    return {slot: file for slot, file in uploads if slot.rpartition(".")[0] == f"file.{set_key}"}


def added_models(request: PageRequest) -> dict[str, Model | TuningOrder]:
    """Return what the owner has opened or tuned on this page, by key."""
    added: dict[str, Model | TuningOrder] = request.visitor.kept.setdefault("models", {})
    return added


class Systems:
    """Every system that one page can show for a set, each under a key."""

    def __init__(self, request: PageRequest, tweets: TweetSet) -> None:
        self.request, self.tweets = request, tweets
        self.files = prediction_files(request, tweets.key)
        # Where the answers come from. Members and `WITH_NAMES` are left out.
        self.sources: dict[str, Model | Upload | TuningOrder] = {OWN_MODEL: request.site.model}
        for key, source in added_models(request).items():
            if isinstance(source, Model) or source.corpus is tweets.whole.corpus:
                self.sources[key] = source
        self.sources |= self.files

    @cached_property
    def names(self) -> dict[str, str]:
        """The name to show for each key. No two are alike."""
        names, times, model, t = {}, Counter[str](), self.request.site.model, self.request.t
        for key, source in self.sources.items():
            times[name := source.name] += 1
            names[key] = name if times[name] == 1 else f"{name} ({times[name]})"
        if self.tweets.marks:
            return names
        if model.sets_names_aside and model.names_members:
            names[WITH_NAMES] = t("using_names", name=model.name)
        for name in model.member_names if len(model.member_names) > 1 else ():
            counted = name in model.voters.counted
            names[MEMBER + name] = t("member_named" if counted else "member_uncounted", name=name)
        return names

    def open(self, key: str) -> System:
        """Return a system's answers, among the chosen labels if the user has chosen some."""
        if key.startswith(MEMBER):
            return self.open(OWN_MODEL).members[key.removeprefix(MEMBER)]
        site, result, tweets = self.request.site, self.request.result, self.tweets
        source = site.with_names if key == WITH_NAMES else self.sources[key]
        upload, whole = tweets.upload, tweets.marks or tweets.whole.corpus
        if isinstance(source, Upload):
            system = result("job_read", _read, source, whole, site.model.all_labels, of=source)
        elif isinstance(source, TuningOrder):
            system = result("job_tuning", _tune, site.model, source, upload, of=upload)
        else:
            scoring = site.workspace, source, tweets.marks or tweets.corpus, tweets.chosen, upload
            return result("job_scores", _score, *scoring, of=upload)
        if tweets.chosen is None:
            return system
        return result("job_analysis", _narrow, system, tweets.chosen, of=system.upload)

    @cached_property
    def usable(self) -> list[str]:
        """The keys of `sources` that are ready or on their way. Asking starts all their jobs."""
        return [key for key in self.sources if not attempt(self.open, key)[1]]


def analysed(request: PageRequest, work: Callable[..., T], *arguments: Any) -> T:
    """Call `work`, with each `System` replaced by its evaluation. On a large set it is a job."""
    systems = [each for each in arguments if isinstance(each, System)]
    given = [each.evaluation if isinstance(each, System) else each for each in arguments]
    if len(systems[0].evaluation) <= _FEW_ROWS:
        return work(*given)
    private = next((system.upload for system in systems if system.upload), None)
    return request.result("job_analysis", work, *given, of=private)


def _score(
    workspace: Workspace,
    model: Model,
    gold: Gold,
    chosen: LabelSpace | None,
    upload: Upload | None,
    progress: Progress,
) -> System:
    model = restrict_model(model, chosen)
    if not isinstance(gold, Corpus):
        marks = MultiLabelEvaluation.of_model(model, gold.only(chosen or gold.labels))
        return System(marks, upload, model)
    whole = Evaluation.of(model, gold, workspace.votes(model, gold, progress))
    members = {name: System(whole.member(name), upload, model, name) for name in whole.members}
    return System(whole, upload, model, members=members)


def _narrow(system: System, chosen: LabelSpace) -> System:
    return replace(system, evaluation=system.evaluation.only(chosen))


def _read(file: Upload, gold: Gold, labels: LabelSpace) -> System:
    column = file.choices.get("prediction")
    return System(read_predictions(file.path, gold, labels, UPLOAD, column), file)


def _tune(model: Model, order: TuningOrder, upload: Upload | None) -> System:
    """Save the tuned model, and give answers from cross-validation, which do not flatter it."""
    from nadi_core.training.tuning import tune

    tuning = tune(model, order.rows, order.name)
    save_model(tuning.model, order.folder, overwrite=True)
    before = model.scores(order.corpus.texts, order.corpus.ids)
    probabilities = before.probabilities.copy()
    rows = list(map(int, tuning.corpus.ids))
    probabilities[rows] = tuning.after.restrict(before.labels).probabilities
    after = replace(tuning.after, ids=before.ids, labels=before.labels, probabilities=probabilities)
    unchanged = (after.predicted == before.predicted).all()
    why = ("tuned_too_little" if tuning.improved else "tuned_no_better") if unchanged else ""
    return System(Evaluation(order.corpus, after, order.name), upload, why_unchanged=why)
