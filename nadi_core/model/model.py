"""The object that `nadi_core.load` returns."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from typing import Any
from uuid import uuid4

import numpy as np

from nadi_core.corpus import row_numbers
from nadi_core.ensemble.calibration import (
    COVERAGE,
    DevLogits,
    conformal_threshold,
    fit_combiner,
    showing,
)
from nadi_core.ensemble.combining import Combiner
from nadi_core.ensemble.likelihood import assumed_prior
from nadi_core.errors import InputError
from nadi_core.labels import LabelSpace
from nadi_core.members.arabizi import Arabizi
from nadi_core.members.base import Embeds, Member, ReadsContext
from nadi_core.model.answers import Answers, Prediction, Votes
from nadi_core.model.pipeline import Pipeline
from nadi_core.model.provenance import Provenance
from nadi_core.model.spans import Span, find_spans, score_in_parts
from nadi_core.scores import Scores, softmax
from nadi_core.support.arrays import Floats, Mask
from nadi_core.text.gate import Gate, shipped_gate
from nadi_core.text.names import OF_NAMES, Mention, Names, Part, shipped_names
from nadi_core.text.normalising import row_hashes, same_as_any

# A small CNN's vector finds tweets of like wording. Joined to the ensemble's probabilities at this
# weight, it finds tweets of the same country as well (benchmarks/embeddings.py).
_LEANING_WEIGHT = 0.6


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """An ensemble behind a gate.

    `combiner` and `dev` have a column for each of `all_labels`; answers are among `labels`.
    """

    members: Mapping[str, Member]
    all_labels: LabelSpace
    labels: LabelSpace
    combiner: Combiner
    provenance: Provenance
    dev: DevLogits | None = None
    # Named subsets of the members, such as "fast", each with its own combiner.
    presets: Mapping[str, Combiner] = field(default_factory=dict)
    weights_digest: str = field(default_factory=lambda: uuid4().hex)
    gate: Gate = field(default_factory=shipped_gate)
    # The members that set names aside or wait for `use_names`, and those names.
    reads: Mapping[str, Part] = field(default_factory=dict)
    names: Names | None = None
    use_names: bool = False
    arabizi: Arabizi | None = None

    def __repr__(self) -> str:
        return f"<Model {self.name!r} of {', '.join(self.member_names)}>"

    @property
    def name(self) -> str:
        return self.provenance.name

    @property
    def member_names(self) -> list[str]:
        """The members that vote."""
        return list(self.voters.weights)

    @property
    def names_members(self) -> list[str]:
        """The members that vote only under `use_names`."""
        return [name for name, part in self.reads.items() if part in OF_NAMES]

    @property
    def sets_names_aside(self) -> bool:
        return self.names is not None and not self.use_names

    @cached_property
    def voters(self) -> Combiner:
        """`combiner`, with the members that read names if those are to count."""
        if not (self.use_names and self.names_members and self.dev):
            return self.combiner
        chosen = {*self.combiner.counted, *self.names_members}
        fitted = fit_combiner(self.dev.without(self.members.keys() - chosen), "logits")
        return showing(fitted, self.dev, self.combiner.weights.keys() - chosen)

    @property
    def msa_apart(self) -> bool:
        """Whether this model's `Scores` ask first if there is any dialect (see `Scores`)."""
        return any(self.members[name].kind == "table" for name in self.combiner.counted)

    @property
    def calibrated(self) -> bool:
        return self.dev is not None

    @cached_property
    def fingerprint(self) -> str:
        """A cache key that changes with the weights and with the chosen members and labels."""
        state = [
            self.weights_digest,
            asdict(self.combiner),
            self.labels.codes,
            self.sets_names_aside,
        ]
        return hashlib.sha256(json.dumps(state).encode()).hexdigest()[:16]

    def select(
        self,
        members: str | Iterable[str] | None = None,
        labels: str | Iterable[str] | None = None,
        *,
        use_names: bool | None = None,
    ) -> "Model":
        """The model with only some `members` ("fast", "A,B") or `labels` ("countries", "KW,BH").

        With `use_names` it guesses an author's country: names count, and any Arabic gets an answer.
        """
        return replace(
            self,
            combiner=self.combiner if members is None else self._combiner_for(members),
            labels=self.labels if labels is None else self.all_labels.select(labels),
            use_names=self.use_names if use_names is None else use_names,
        )

    def _combiner_for(self, members: str | Iterable[str]) -> Combiner:
        if isinstance(members, str) and members in self.presets:
            return self.presets[members]
        asked = members.split(",") if isinstance(members, str) else members
        chosen = {name.strip() for name in asked}
        if not chosen or chosen - set(self.members):
            raise InputError(
                f"Unknown member {', '.join(sorted(chosen - set(self.members)))!r}; "
                f"{self.name} has {', '.join([*self.members, *self.presets])}."
            )
        names = [name for name in self.members if name in chosen]
        if names == list(self.combiner.weights):
            return self.combiner
        if self.dev is None:
            return Combiner.uncalibrated(names, len(self.all_labels), self.combiner.rule)
        return fit_combiner(self.dev.without(self.members.keys() - chosen), self.combiner.rule)

    def predict(
        self, texts: str | Iterable[str], ids: Iterable[str] | None = None, *, spans: bool = False
    ) -> list[Prediction]:
        """One prediction a text, in order. A single string counts as one text."""
        rows = _as_strings(texts)
        return self.answers(
            self.votes(rows, ids, members=False), rows if spans else None
        ).predictions()

    def answers(self, votes: Votes, spans_of: Sequence[str] | None = None) -> Answers:
        """What this model's `votes` amount to, as columns. Given their texts, with spans."""
        scores = votes.ensemble
        spans = None if spans_of is None else self.spans(spans_of, scores)
        return Answers(scores, self.plausible(scores), votes.reasons, spans, votes.dialectness)

    def __call__(self, batch: Mapping[str, Any], text_column: str = "text") -> dict[str, Any]:
        """A batch of named columns with `nadi_` columns added, for Ray Data and `datasets.map`."""
        if text_column not in batch:
            raise InputError(
                f"The batch has no column {text_column!r}; its columns are {', '.join(batch)}. "
                "Name one with text_column."
            )
        return self.answers(self.votes(batch[text_column], members=False)).added_to(batch)

    def scores(self, texts: str | Iterable[str], ids: Iterable[str] | None = None) -> Scores:
        """The ensemble's probabilities, rows by `labels`."""
        return self.votes(texts, ids, members=False).ensemble

    def votes(
        self, texts: str | Iterable[str], ids: Iterable[str] | None = None, *, members: bool = True
    ) -> Votes:
        """The ensemble's and each member's probabilities, and the gate's reasons.

        It is quicker without `members`, as those with no weight are then not run.
        """
        rows = _as_strings(texts)
        votes = self._read_whole(rows, ids, members)
        wholes = [votes.ensemble, *votes.members.values()]
        score = partial(self._sentence_scores, shown=members)
        ensemble, *each = score_in_parts(rows, wholes, score, self.prior)
        return replace(
            votes, ensemble=ensemble, members=dict(zip(votes.members, each, strict=True))
        )

    def spans(self, texts: str | Iterable[str], scores: Scores | None = None) -> list[list[Span]]:
        """Each text's runs of one dialect. Pass the texts' `scores` if they are at hand."""
        rows = _as_strings(texts)
        answers = self.scores(rows) if scores is None else scores
        return find_spans(rows, answers, self._sentence_scores, self.prior)

    def _sentence_scores(self, sentences: list[str], shown: bool = False) -> list[Scores]:
        votes = self._read_whole(sentences, None, shown)
        return [votes.ensemble, *votes.members.values()]

    def _read_whole(self, rows: list[str], ids: Iterable[str] | None, shown: bool) -> Votes:
        row_ids = row_numbers(len(rows)) if ids is None else tuple(map(str, ids))
        asked = self.member_names if shown else self.voters.counted
        read = self._pipeline.read(rows, asked)

        def as_scores(log_probabilities: Floats, answered: Mask) -> Scores:
            probabilities = self._restricted(log_probabilities) * answered[:, None]
            return Scores(row_ids, self.labels, probabilities, self.msa_apart)

        left_out = self.labels.columns(self.all_labels) < 0
        return Votes(
            as_scores(read.ensemble, ~read.reasons.astype(bool)),
            {name: as_scores(own, read.voted) for name, own in read.members.items() if shown},
            read.reasons.tolist(),
            softmax(read.ensemble)[:, left_out].sum(axis=1) if left_out.any() else None,
        )

    @cached_property
    def _pipeline(self) -> Pipeline:
        return Pipeline(
            self.all_labels,
            self.members,
            self.voters,
            self.gate if self.sets_names_aside else replace(self.gate, floor=0.0),
            self.reads,
            self.names,
            self.sets_names_aside,
            self.arabizi,
        )

    def mentions(self, text: str) -> list[Mention]:
        """The names and hashtags in a text, whether or not this model sets them aside."""
        return self.mentions_in([text])[0]

    def mentions_in(self, texts: Sequence[str]) -> list[list[Mention]]:
        """Each text's `mentions`."""
        return (self.names or shipped_names()).mentions(texts)

    def holds_name(self, texts: Sequence[str]) -> Mask:
        """Which texts have any `mentions`. Of single words, which are names."""
        return (self.names or shipped_names()).held_by(texts)

    def _restricted(self, log_probabilities: Floats) -> Floats:
        return softmax(log_probabilities[:, self.all_labels.columns(self.labels)])

    @cached_property
    def dev_scores(self) -> tuple[Scores, tuple[str, ...]] | None:
        """The ensemble's scores on the dev rows of `labels`, and their gold codes."""
        if self.dev is None:
            return None
        gold = np.array(self.all_labels.codes)[self.dev.gold]
        rows = np.flatnonzero(self.labels.columns(gold) >= 0)
        probabilities = self._restricted(self.voters(self.dev.take(rows).logits))
        return Scores.of(probabilities, self.labels), tuple(gold[rows].tolist())

    @cached_property
    def prior(self) -> Floats:
        """The share of each of `labels` that the probabilities take for granted."""
        if self.dev_scores is None:
            return np.full(len(self.labels), 1 / len(self.labels))
        return assumed_prior(self.dev_scores)

    @cached_property
    def _threshold(self) -> float | None:
        if self.dev_scores is None:
            return None
        scores, gold = self.dev_scores
        return conformal_threshold(scores.probabilities, self.labels.columns(gold))

    def plausible(self, scores: Scores) -> Mask:
        """Rows by labels: sets that hold the gold label 90% of the time on tweets like dev.

        An uncalibrated model gives the best labels that add up to 90%.
        """
        if self._threshold is not None:
            return scores.plausible(self._threshold)
        p = scores.probabilities
        mass_above = (p[:, None, :] * (p[:, None, :] > p[:, :, None])).sum(axis=2)
        return np.asarray((mass_above < COVERAGE) & (p > 0))

    def embed(self, texts: str | Iterable[str], scores: Scores | None = None) -> Floats:
        """Unit vectors (rows by dimensions, float32) whose dot product is a tweet's similarity.

        Pass the texts' `scores` if they are at hand.
        """
        rows = _as_strings(texts)
        members = ((name, self.members[name]) for name in self.combiner.weights)
        name, embedder = next(((n, m) for n, m in members if isinstance(m, Embeds)), ("", None))
        found = []
        if embedder:
            part = self.reads.get(name, "all")
            runs = [embedder.embed(each[part]) for each in self._pipeline.parts(rows)]
            found.append(_unit(np.concatenate(runs)))
        if not embedder or embedder.kind == "cnn":
            answers = self.scores(rows) if scores is None else scores
            found.append(_LEANING_WEIGHT * np.sqrt(answers.probabilities))
        return _unit(np.hstack(found))

    def context(self, text: str) -> dict[str, list[tuple[str, str]]]:
        """For each member that reads retrieved tweets, its (label, tweet) pairs for `text`."""
        members = {name: self.members[name] for name in self.member_names}
        return {name: m.context(text) for name, m in members.items() if isinstance(m, ReadsContext)}

    def seen(self, texts: str | Iterable[str], *, dev: bool = False) -> Mask | None:
        """Which texts were among the training rows (or the dev rows); None if that is unknown."""
        known = self.provenance.dev_hashes if dev else self.provenance.training_hashes
        if known is None:
            return None
        return same_as_any(row_hashes(_as_strings(texts)), known)


def _unit(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), dtype=np.float32)


def _as_strings(texts: str | Iterable[str]) -> list[str]:
    rows = [texts] if isinstance(texts, str) else list(texts)
    if set(map(type, rows)) <= {str}:
        return rows
    for row, text in enumerate(rows):
        if isinstance(text, str):
            continue
        # None and NaN are how Arrow and pandas hold an empty cell.
        if text is not None and not (isinstance(text, float) and np.isnan(text)):
            raise InputError(f"Text {row + 1} is of type {type(text).__name__}, not a string.")
        rows[row] = ""
    return rows
