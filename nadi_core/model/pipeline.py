"""The way of a text through a model: the gate, its words less names, the members, their vote."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from nadi_core.ensemble.combining import Combiner
from nadi_core.labels import MSA, LabelSpace
from nadi_core.members.arabizi import Arabizi, shipped_arabizi
from nadi_core.members.base import Member, member_logits
from nadi_core.support.arrays import Floats, Mask, Objects
from nadi_core.text.gate import ARABIZI, NO_EVIDENCE, OTHER_SCRIPT, Gate
from nadi_core.text.names import Names, Part, Parts
from nadi_core.text.normalising import batches

_LATIN_LETTER = re.compile("[A-Za-z]")
# A log-probability that stays finite, so that any choice of labels can be rescaled.
_IMPOSSIBLE = -50.0


@dataclass(frozen=True, eq=False)
class Reading:
    """Calibrated log-probabilities (texts by labels), and why any text is `und`."""

    ensemble: Floats
    members: Mapping[str, Floats]
    reasons: Objects
    # The answered texts, but for Arabizi, on which the members do not vote.
    voted: Mask


@dataclass(frozen=True, eq=False)
class Pipeline:
    """Reads each text whole. The fields are those of `Model`, and `labels` are all that it has."""

    labels: LabelSpace
    members: Mapping[str, Member]
    voters: Combiner
    gate: Gate
    reads: Mapping[str, Part]
    names: Names | None
    sets_names_aside: bool
    arabizi: Arabizi | None

    def read(self, texts: Sequence[str], members: Sequence[str]) -> Reading:
        """`members` are those to run, and include all that have a weight."""
        logits: dict[str, list[Floats]] = {name: [] for name in members}
        judged = []
        for parts in self.parts(texts):
            words = parts["without-names" if self.sets_names_aside else "all"].words
            judged.append(self.gate.judge(parts.texts, words))
            for name, own in logits.items():
                batch = parts[self.reads.get(name, "all")]
                own.append(member_logits(self.members[name], batch, self.labels))
        reasons, evidence = map(np.concatenate, zip(*judged, strict=True))
        votes = self.voters.members({name: np.concatenate(own) for name, own in logits.items()})
        ensemble = self.voters.ensemble(votes)
        in_dialect = (np.array(self.labels.codes) != MSA)[ensemble.argmax(axis=1)]
        reasons[in_dialect & (evidence < self.gate.floor) & ~reasons.astype(bool)] = NO_EVIDENCE
        voted = ~reasons.astype(bool)
        self._read_latin(texts, reasons, ensemble)
        return Reading(ensemble, votes, reasons, voted)

    def parts(self, texts: Sequence[str]) -> Iterator[Parts]:
        """The texts as each kind of member reads them, a batch at a time."""
        return (Parts(batch.raw, self.names) for batch in batches(texts))

    def _read_latin(self, texts: Sequence[str], reasons: Objects, ensemble: Floats) -> None:
        """Answer the declined rows that are Arabizi, in place; or else give that as the reason."""
        declined = np.flatnonzero((reasons == OTHER_SCRIPT) | (reasons == NO_EVIDENCE))
        latin = declined[[bool(_LATIN_LETTER.search(texts[row])) for row in declined.tolist()]]
        if not len(latin):
            return
        reader = self.arabizi or shipped_arabizi()
        recognised, log_probabilities = reader.read([texts[row] for row in latin.tolist()])
        found = latin[recognised]
        reasons[found] = None if self.arabizi else ARABIZI
        if self.arabizi:
            ensemble[found] = _IMPOSSIBLE
            columns = self.labels.columns(reader.labels)
            ensemble[found[:, None], columns] = log_probabilities[recognised]
