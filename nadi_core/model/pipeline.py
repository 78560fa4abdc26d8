"""The way of a text through a model: the gate, then the members, then their combined vote."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, runtime_checkable

import numpy as np

from nadi_core.ensemble.combining import Combiner
from nadi_core.labels import MSA, LabelSpace
from nadi_core.members.arabizi import Arabizi, shipped_arabizi
from nadi_core.members.base import Member, member_logits
from nadi_core.members.table.member import TableMember
from nadi_core.model.reading import Reading
from nadi_core.model.table_spans import word_runs
from nadi_core.support.arrays import Floats, Mask, Objects
from nadi_core.text import gate
from nadi_core.text.batches import LARGE_BATCH_BYTES, SMALL_BATCH_BYTES, Batch, Names, Part
from nadi_core.text.lexicon import Lexicon, holds_name
from nadi_core.text.normalising import MAX_TEXT_LENGTH
from nadi_core.text.stored_gate import StoredGate
from nadi_core.text.texts import Texts

_LATIN_LETTER = re.compile("[A-Za-z]")
# A table reads whole web pages, and this many characters show whether one is in Arabizi.
_ARABIZI_SAMPLE = 1_000
# No probability falls below e to this power, so that any choice of labels still sums to one.
_MIN_LOG_PROBABILITY = -80.0


class _Ensemble(Protocol):
    members: Mapping[str, Member]


@runtime_checkable
class _CorrectsAnEnsemble(Protocol):
    """A member, such as the one that `nadi tune` makes, that has other members inside it."""

    base: _Ensemble


@runtime_checkable
class _MayBeMultiLabel(Protocol):
    """A member whose logits, if `multi_label` is set, are the logs of each label's own sigmoid."""

    multi_label: bool


@dataclass(frozen=True, eq=False)
class Pipeline:
    """Reads each text whole. The fields are those of `Model`, and `labels` are all that it has."""

    labels: LabelSpace
    members: Mapping[str, Member]
    voters: Combiner
    gate: Lexicon | StoredGate
    reads: Mapping[str, Part]
    names: Names | None
    sets_names_aside: bool
    arabizi: Arabizi | None

    @cached_property
    def table(self) -> tuple[TableMember, Part] | None:
        """The first word table that counts, even in a tuned member, and the part it reads."""
        for name in self.voters.counted:
            member = self.members[name]
            inner = member.base.members if isinstance(member, _CorrectsAnEnsemble) else {}
            for each in (member, *inner.values()):
                if isinstance(each, TableMember):
                    return each, self.reads.get(name, "all")
        return None

    @cached_property
    def _table_is_the_answer(self) -> bool:
        """Whether the probabilities are a table's own, which spares them the combiner's passes."""
        member = self.members[self.voters.counted[0]]
        lone_table = isinstance(member, TableMember) and member.labels == self.labels
        return lone_table and self.voters.changes_nothing

    @cached_property
    def _is_multi_label(self) -> bool:
        """Whether the only member that counts finds a text valid in any number of labels."""
        member, *others = (self.members[name] for name in self.voters.counted)
        return not others and isinstance(member, _MayBeMultiLabel) and member.multi_label

    def read(self, texts: Texts, shown: Sequence[str] = (), *, runs: bool = False) -> Reading:
        """Run the members that count, and those that are to be `shown` too."""
        size = SMALL_BATCH_BYTES if self._table_is_the_answer and not shown else LARGE_BATCH_BYTES
        readings = [self._read_batch(some, shown, runs) for some in texts.split(size)]
        reading = readings[0] if len(readings) == 1 else Reading.join(readings)
        if not reading.voted.all():
            self._read_latin(texts, reading)
        return reading

    def _read_batch(self, texts: Texts, shown: Sequence[str], with_runs: bool) -> Reading:
        texts, too_long = self._within_limit(texts)
        batch = Batch(texts, self.names)
        ensemble, members, marks = self._vote(batch, shown)
        reasons = self._reasons(texts, batch, ensemble)
        if too_long:
            reasons[too_long] = gate.DOCUMENT_TOO_LONG if self.table else gate.TOO_LONG
        voted = ~reasons.astype(bool)
        dialectness, runs = None, {}
        if self.table:
            table, part = self.table
            dialectness = table.read(batch.only(part)).answered.dialectness
            dialectness[~voted] = 1
            found = word_runs(table, batch.only(part)) if with_runs else {}
            runs = {row: own for row, own in found.items() if voted[row]}
        return Reading(
            self.labels, ensemble, members, reasons, voted.copy(), voted, dialectness, runs, marks
        )

    def _within_limit(self, texts: Texts) -> tuple[Texts, list[int]]:
        """Return the texts with any that is too long made empty, and the rows of those."""
        limit = gate.MAX_DOCUMENT_LENGTH if self.table else MAX_TEXT_LENGTH
        if texts.offsets[-1] - texts.offsets[0] <= limit:
            return texts, []
        rows = [
            row for row in np.flatnonzero(texts.sizes > limit).tolist() if len(texts[row]) > limit
        ]
        if not rows:
            return texts, []
        return Texts.of(["" if row in rows else texts[row] for row in range(len(texts))]), rows

    def _vote(
        self, batch: Batch, shown: Sequence[str]
    ) -> tuple[Floats, dict[str, Floats], Mask | None]:
        """Return the ensemble's probabilities, those of the `shown` members, and any marks."""
        counted = self.voters.counted
        logits = {
            name: member_logits(
                self.members[name], batch.only(self.reads.get(name, "all")), self.labels
            )
            for name in (shown if self._table_is_the_answer else {*counted, *shown})
        }
        votes = self.voters.members(logits)
        if self._table_is_the_answer and self.table:
            ensemble = self.table[0].probabilities(batch.only(self.table[1]))
        else:
            ensemble = _as_probabilities(self.voters.ensemble(votes))
        marks = logits[counted[0]] > np.log(0.5) if self._is_multi_label else None
        return ensemble, {name: _as_probabilities(votes[name]) for name in shown}, marks

    def _reasons(self, texts: Texts, batch: Batch, ensemble: Floats) -> Objects:
        """Return why the gate declines each text, or None."""
        if isinstance(self.gate, StoredGate):
            words = batch.only("without-names" if self.sets_names_aside else "all").words
            in_dialect = (np.array(self.labels.codes) != MSA)[ensemble.argmax(axis=1)]
            return self.gate.reasons_to_decline(
                batch.raw, words, in_dialect, needs_evidence=self.sets_names_aside
            )
        tagged = batch.tagged if self.names is self.gate else self.gate.tag(batch.tokens)
        only_names = all(self.reads.get(name) == "names" for name in self.voters.counted)
        needs_evidence = self.sets_names_aside and not only_names
        reasons = gate.reasons_to_decline(
            self.gate, texts, batch.tokens, tagged, needs_evidence=needs_evidence
        )
        if only_names:
            reasons[~holds_name(batch.tokens, tagged) & ~reasons.astype(bool)] = gate.NO_EVIDENCE
        return reasons

    def _read_latin(self, texts: Texts, reading: Reading) -> None:
        """Answer the declined rows that are Arabizi, in place; or else give that as the reason."""
        reasons, ensemble = reading.reasons, reading.ensemble
        declined = np.flatnonzero(~reading.voted)
        declined = declined[np.isin(reasons[declined], [gate.OTHER_SCRIPT, gate.NO_EVIDENCE])]
        rows_and_texts = zip(declined.tolist(), texts.strings(declined), strict=True)
        length = _ARABIZI_SAMPLE if self.table else MAX_TEXT_LENGTH
        latin = {row: text[:length] for row, text in rows_and_texts if _LATIN_LETTER.search(text)}
        if not latin:
            return
        reader, rows = self.arabizi or shipped_arabizi(), np.array(list(latin))
        found = reader.read(list(latin.values()))
        too_short = found.too_few_words & (reasons[rows] == gate.OTHER_SCRIPT)
        reasons[rows[too_short]] = gate.TOO_FEW_WORDS
        rows = rows[found.recognised]
        reasons[rows] = None if self.arabizi else gate.ARABIZI
        if self.arabizi:
            reading.answered[rows] = True
            ensemble[rows] = np.exp(_MIN_LOG_PROBABILITY)
            columns = self.labels.columns(reader.labels)
            ensemble[rows[:, None], columns] = np.exp(found.log_probabilities[found.recognised])


def _as_probabilities(log_probabilities: Floats) -> Floats:
    return np.exp(np.maximum(log_probabilities, _MIN_LOG_PROBABILITY))
