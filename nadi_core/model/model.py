"""The object that `nadi_core.load` returns."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property, partial
from typing import Any
from uuid import uuid4

import numpy as np
import pyarrow as pa

from nadi_core.ensemble.calibration import (
    COVERAGE,
    DevLogits,
    conformal_threshold,
    fit_combiner,
    with_uncounted,
)
from nadi_core.ensemble.combining import Combiner, Rule
from nadi_core.ensemble.likelihood import assumed_prior
from nadi_core.errors import InputError
from nadi_core.labels import LabelSpace
from nadi_core.members.arabizi import Arabizi
from nadi_core.members.base import Embeds, Member, ReadsContext
from nadi_core.model.answers import Answers, Prediction, Votes
from nadi_core.model.pipeline import Pipeline
from nadi_core.model.provenance import Provenance
from nadi_core.model.spans import Span, find_spans, score_in_parts
from nadi_core.model.table_spans import Word, table_spans, table_words
from nadi_core.scores import Scores, softmax
from nadi_core.support.arrays import Floats, Mask
from nadi_core.text.batches import OF_NAMES, Names, Part, batches
from nadi_core.text.lexicon import Lexicon, Mention, shipped_lexicon
from nadi_core.text.normalising import row_hashes
from nadi_core.text.stored_gate import StoredGate
from nadi_core.text.texts import Texts, TextsLike

# A small CNN's vector finds tweets of like wording. Joined to the ensemble's probabilities at this
# weight, it finds tweets of the same country as well (benchmarks/embeddings.py).
_LEANING_WEIGHT = 0.6


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A gate, some members, and the combiner of their votes. Threads can share one.

    Every method that takes `texts` takes one string, any iterable of strings, or a column of
    pandas, Polars or Arrow. None, NaN and `pandas.NA` are empty texts, and any other value that is
    not a string raises `NadiError`. Many texts in one call are much faster than a call for each.

    `combiner` and `dev` have a column for each of `all_labels`, and answers are among `labels`.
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
    gate: Lexicon | StoredGate = field(default_factory=shipped_lexicon)
    # The members that set names aside or wait for `use_names`, and what finds those names.
    reads: Mapping[str, Part] = field(default_factory=dict)
    names: Names | None = None
    use_names: bool = False
    arabizi: Arabizi | None = None

    def __repr__(self) -> str:
        return f"<Model {self.name!r} of {', '.join(self.member_names)}>"

    def __getstate__(self) -> dict[str, Any]:
        # What has been cached is left out, since another thread may be adding to it.
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @property
    def name(self) -> str:
        return self.provenance.name

    @property
    def member_names(self) -> list[str]:
        """The members that vote, whether their votes are counted or only shown."""
        return list(self.voters.weights)

    @property
    def names_members(self) -> list[str]:
        """The members that vote only under `use_names`."""
        return [name for name, part in self.reads.items() if part in OF_NAMES]

    @property
    def sets_names_aside(self) -> bool:
        return self.names is not None and not self.use_names

    @property
    def msa_apart(self) -> bool:
        """Whether this model asks first if there is any dialect, as a word table does."""
        return self._pipeline.table is not None

    @property
    def calibrated(self) -> bool:
        return self.dev is not None

    @cached_property
    def voters(self) -> Combiner:
        """`combiner`, with the members that read names if those are to count."""
        if not (self.use_names and self.names_members and self.dev):
            return self.combiner
        chosen = {*self.combiner.counted, *self.names_members}
        # A table that reads a text with its names has all the evidence of its two other readings.
        tables = {name for name in chosen if self.members[name].kind == "table"}
        chosen -= {name for name in tables if self.reads.get(name) != "with-names"}
        shown = self.combiner.weights.keys() - chosen - tables
        return with_uncounted(self._combiner_of(chosen, "logits"), self.dev, shown, self.combiner)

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
        """Return this model with other options. What is not given stays as it is.

        Args:
            members: The members that vote, as a list or as `"A,B"`, or a preset such as `"fast"`.
                Their votes are calibrated afresh on the model's dev scores.
            labels: The labels that may be answers: a list, `"KW,BH"`, `"Gulf"` or `"countries"`.
            use_names: Whether names and hashtags count, to guess an author's country.

        Raises:
            NadiError: If the model has no such member or label.

        Example:
            >>> import nadi_core
            >>> nadi_core.load().select(labels="Nile").labels.codes
            ('EG', 'SD')
        """
        return replace(
            self,
            combiner=self.combiner if members is None else self._combiner_for(members),
            labels=self.labels if labels is None else self.all_labels.select(labels),
            use_names=self.use_names if use_names is None else use_names,
        )

    def _combiner_for(self, members: str | Iterable[str]) -> Combiner:
        asked = {
            name.strip() for name in (members.split(",") if isinstance(members, str) else members)
        }
        if not asked or (unknown := asked - {*self.members, *self.presets}):
            raise InputError(
                f"Unknown member {', '.join(sorted(unknown if asked else ()))!r}; "
                f"{self.name} has {', '.join(dict.fromkeys([*self.members, *self.presets]))}."
            )
        presets = [self.presets[name].weights for name in asked & self.presets.keys()]
        chosen = (asked - self.presets.keys()).union(*presets)
        return self._combiner_of(chosen, self.combiner.rule)

    def _combiner_of(self, chosen: set[str], rule: Rule) -> Combiner:
        """Return the stored combiner of just these members, or else fit one."""
        for stored in (self.combiner, *self.presets.values()):
            if stored.weights.keys() == chosen and stored.rule == rule:
                return stored
        if self.dev is None:
            names = [name for name in self.members if name in chosen]
            return Combiner.uncalibrated(names, len(self.all_labels), rule)
        return fit_combiner(self.dev.without(self.members.keys() - chosen), rule)

    def predict(
        self, texts: TextsLike, ids: Iterable[str] | None = None, *, spans: bool = False
    ) -> list[Prediction]:
        """Return a `Prediction` for each text, in order.

        Args:
            texts: One text or many (see `Model`).
            ids: An id for each text. By default they are numbered from 1.
            spans: Whether each prediction also lists the text's stretches of one dialect.

        Example:
            >>> import nadi_core
            >>> answers = nadi_core.load().predict(["إنت عامل إيه النهارده", "hello"])
            >>> [answer.dialect for answer in answers]
            ['EG', 'und']
        """
        return self.answers(self.votes(texts, ids, members=False, spans=spans)).predictions()

    def __call__(self, batch: Any, text_column: str = "text") -> Any:
        """Return a batch with the answers added as `nadi_` columns, for engines such as Ray.

        Args:
            batch: An Arrow table or record batch, or a pandas DataFrame, each of which gives one of
                its own kind; or any mapping of names to columns, which gives a dict.
            text_column: The column that holds the texts.

        Raises:
            NadiError: If the batch is of another kind, or has no such column.

        Example:
            >>> import nadi_core
            >>> nadi_core.load()({"text": ["إنت عامل إيه النهارده"]})["nadi_dialect"].tolist()
            ['EG']
        """
        in_arrow = isinstance(batch, pa.Table | pa.RecordBatch)
        if not (in_arrow or hasattr(batch, "keys")):
            raise InputError(
                "A batch is an Arrow table, a pandas DataFrame or a mapping of columns. Pass a "
                "Polars DataFrame as `frame.to_arrow()`, and plain texts to `predict`."
            )
        names = batch.column_names if in_arrow else list(batch)
        if text_column not in names:
            raise InputError(
                f"The batch has no column {text_column!r}; "
                f"its columns are {', '.join(map(str, names))}. "
                "Name one with text_column."
            )
        return self.answers(self.votes(batch[text_column], members=False)).added_to(batch)

    def scores(self, texts: TextsLike, ids: Iterable[str] | None = None) -> Scores:
        """Return the probabilities of the texts as one array, which is the quickest way to ask.

        Example:
            >>> import nadi_core
            >>> scores = nadi_core.load().scores(["إنت عامل إيه النهارده", "واش راك لاباس عليك"])
            >>> scores.probabilities.shape, scores.predicted.tolist()
            ((2, 19), ['EG', 'DZ'])
        """
        return self.votes(texts, ids, members=False).ensemble

    def votes(
        self,
        texts: TextsLike,
        ids: Iterable[str] | None = None,
        *,
        members: bool = True,
        spans: bool = False,
    ) -> Votes:
        """Return the ensemble's `Scores`, each member's, and the reason for each `und`.

        Args:
            texts: One text or many (see `Model`).
            ids: An id for each text. By default they are numbered from 1.
            members: Whether to give each member's scores. Without them it is far quicker, since the
                members that are only shown are then not run.
            spans: Whether to find each text's spans too.

        Example:
            >>> import nadi_core
            >>> votes = nadi_core.load().votes(["إنت عامل إيه النهارده", ""])
            >>> str(votes.members["table"].predicted[0]), votes.reasons
            ('EG', [None, 'the text is empty'])
        """
        texts = Texts.of(texts)
        reading = self._pipeline.read(texts, self.member_names if members else (), runs=spans)
        votes = reading.votes(self.labels, ids)
        if self._pipeline.table:
            if not spans:
                return votes
            return replace(votes, spans=table_spans(texts, votes.ensemble, reading.runs))
        # Other members know only tweets, so they read a long text again, a sentence at a time.
        rows, wholes = list(texts), [votes.ensemble, *votes.members.values()]
        score = partial(self._sentence_scores, shown=list(votes.members))
        ensemble, *each = score_in_parts(rows, wholes, score, self.prior)
        return replace(
            votes,
            ensemble=ensemble,
            members=dict(zip(votes.members, each, strict=True)),
            spans=find_spans(rows, ensemble, self._sentence_scores, self.prior) if spans else None,
        )

    def answers(self, votes: Votes) -> Answers:
        """Return this model's `votes` as a table of answers."""
        scores = votes.ensemble
        plausible = self.plausible(scores)
        if votes.marks is not None:
            is_best = scores.best[:, None] == np.arange(len(self.labels))
            plausible = (votes.marks | is_best) & scores.answered[:, None]
        return Answers(scores, plausible, votes.reasons, votes.spans, votes.dialectness)

    def spans(self, texts: TextsLike, scores: Scores | None = None) -> list[list[Span]]:
        """Return each text's stretches of one dialect. An `und` text has none.

        Args:
            texts: One text or many (see `Model`).
            scores: The answers that the spans must agree with, if not the model's own.

        Example:
            >>> import nadi_core
            >>> (spans,) = nadi_core.load().spans("عامل إيه النهارده")
            >>> [(span.start, span.end, span.dialect) for span in spans]
            [(0, 17, 'EG')]
        """
        texts = Texts.of(texts)
        if scores is None:
            return list(self.votes(texts, members=False, spans=True).spans or ())
        if self._pipeline.table:
            return table_spans(texts, scores, self._pipeline.read(texts, runs=True).runs)
        return find_spans(list(texts), scores, self._sentence_scores, self.prior)

    def words(self, text: str) -> list[Word]:
        """Return what the word table knows of each word of a text; nothing if there is no table.

        Example:
            >>> import nadi_core
            >>> [(word.role, word.marked) for word in nadi_core.load().words("الكويت وايد")]
            [('name', False), ('counted', True)]
        """
        table = self._pipeline.table
        return table_words(table[0], text, self.names) if table else []

    def _sentence_scores(self, sentences: list[str], shown: Sequence[str] = ()) -> list[Scores]:
        votes = self._pipeline.read(Texts.of(sentences), shown).votes(self.labels)
        return [votes.ensemble, *votes.members.values()]

    @cached_property
    def _pipeline(self) -> Pipeline:
        return Pipeline(
            self.all_labels,
            self.members,
            self.voters,
            self.gate,
            self.reads,
            self.names,
            self.sets_names_aside,
            self.arabizi,
        )

    def mentions(self, text: str) -> list[Mention]:
        """Return the names and hashtags in a text, whether or not this model sets them aside."""
        return self.mentions_in([text])[0]

    def mentions_in(self, texts: Sequence[str]) -> list[list[Mention]]:
        """Return each text's `mentions`."""
        return (self.names or shipped_lexicon()).mentions(texts)

    def holds_name(self, texts: Sequence[str]) -> Mask:
        """Return which texts have any `mentions`."""
        return (self.names or shipped_lexicon()).held_by(texts)

    @cached_property
    def dev_scores(self) -> tuple[Scores, tuple[str, ...]] | None:
        """The ensemble's scores on the dev rows of `labels`, and their gold codes."""
        if self.dev is None:
            return None
        gold = np.array(self.all_labels.codes)[self.dev.gold]
        rows = np.flatnonzero(self.labels.columns(gold) >= 0)
        log_probabilities = self.voters(self.dev.take(rows).logits)
        scores = Scores.of(
            softmax(log_probabilities[:, self.all_labels.columns(self.labels)]), self.labels
        )
        return replace(scores, msa_apart=self.msa_apart), tuple(gold[rows].tolist())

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
        """Return the conformal sets, (texts, labels), which hold 90% of dev's gold labels.

        An uncalibrated model gives the likeliest labels that add up to 90%.
        """
        if self._threshold is not None:
            return scores.plausible(self._threshold)
        p = scores.probabilities
        mass_above = (p[:, None, :] * (p[:, None, :] > p[:, :, None])).sum(axis=2)
        return np.asarray((mass_above < COVERAGE) & (p > 0))

    def embed(self, texts: TextsLike, scores: Scores | None = None) -> Floats:
        """Return a float32 unit vector for each text. Two texts' dot product is their similarity.

        Args:
            texts: One text or many (see `Model`).
            scores: The texts' scores if they are at hand, which saves working them out again.

        Example:
            >>> import nadi_core
            >>> texts = ["عامل إيه النهارده", "عاملة إيه دلوقتي", "واش راك لاباس"]
            >>> a, b, c = nadi_core.load().embed(texts)
            >>> bool(a @ b > a @ c)
            True
        """
        texts, found = Texts.of(texts), []
        members = {name: self.members[name] for name in self.combiner.weights}
        embedders = [name for name, member in members.items() if isinstance(member, Embeds)]
        # A table's vector says little of the wording, so any other member's comes before it.
        name = min(embedders, key=lambda name: members[name].kind == "table", default=None)
        embedder = members[name] if name else None
        if name and isinstance(embedder, Embeds):
            part = self.reads.get(name, "all")
            vectors = [embedder.embed(batch.only(part)) for batch in batches(texts, self.names)]
            found.append(_unit(np.concatenate(vectors)))
        if not embedder or embedder.kind == "cnn":
            answers = self.scores(texts) if scores is None else scores
            found.append(_LEANING_WEIGHT * np.sqrt(answers.probabilities))
        return _unit(np.hstack(found))

    def context(self, text: str) -> dict[str, list[tuple[str, str]]]:
        """Return the (label, tweet) pairs that each member with retrieved context reads."""
        members = {name: self.members[name] for name in self.member_names}
        return {name: m.context(text) for name, m in members.items() if isinstance(m, ReadsContext)}

    def seen(self, texts: TextsLike, *, dev: bool = False) -> Mask | None:
        """Return which texts were training rows, or None if the model does not record its rows.

        Args:
            texts: One text or many (see `Model`). Only their Arabic letters are compared.
            dev: Whether to ask about the dev rows in place of the training rows.

        Example:
            >>> import nadi_core
            >>> nadi_core.load().seen("جملة لم يكتبها أحد من قبل عن زرافة بنفسجية").tolist()
            [False]
        """
        return self.provenance.has_rows(row_hashes(list(Texts.of(texts))), dev=dev)


def _unit(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), dtype=np.float32)
