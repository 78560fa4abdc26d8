"""Behaviour tests: a named change to texts, and whether the answer should move with it."""

import re
import tomllib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.resources import files
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from nadi_core.analysis.metrics import Interval, wilson_interval
from nadi_core.corpus import Corpus
from nadi_core.data.columns import Columns, has_arabic
from nadi_core.data.messages import Message
from nadi_core.data.table import open_table
from nadi_core.errors import InputError
from nadi_core.labels import UNDETERMINED, LabelReader, LabelSpace, is_right, region_of
from nadi_core.model.model import Model
from nadi_core.support.arrays import Ints, Mask, Strings
from nadi_core.support.arrow import cell_texts
from nadi_core.support.limits import Limits
from nadi_core.text.normalising import normalise_all

PROBED_ROWS = 2000
CONTROL = "neutral_word"

# By country or region, words that do the same work in a sentence.
Group = Mapping[str, Sequence[str]]
# From a text and the labels that it is already taken for: the changed text, and the label that
# the change points to, if any. A text that the probe has no use for comes back as it was.
Change = Callable[[str, set[str], Random], tuple[str, str]]

_WORD = re.compile("[\u0621-\u065f\u0670-\u06d3]+")
_STAYS = {"", "same", "stay", "no change", "invariant", "inv"}
_MOVES = {"change", "changed", "move", "moves", "different", "dir"}


@dataclass(frozen=True, eq=False)
class Pairs:
    """Texts before and after one kind of change. `targets` has a label, or "", for each pair."""

    name: str
    should_move: bool
    before: Sequence[str]
    after: Sequence[str]
    targets: Sequence[str]
    # Each pair's position in the corpus. None for a user's own pairs, which are not model-written.
    rows: Ints | None = None

    @property
    def model_written(self) -> bool:
        return self.rows is not None


@dataclass(frozen=True, eq=False, kw_only=True)
class ProbeResult(Pairs):
    """How a model answered the pairs of one probe.

    `answers` maps each member's name, or None for the whole model, to an array of shape
    (2, n_pairs): the label before the change, and the label after it.
    """

    answers: Mapping[str | None, Strings]
    # The pairs whose first text the whole model got right; None without gold labels.
    was_right: Mask | None = None

    def changed(self, member: str | None = None) -> Mask:
        before, after = self.answers[member]
        return np.asarray(before != after)

    def share(self, member: str | None = None) -> float:
        """Return the share of the answers that changed."""
        return float(self.changed(member).mean())

    def interval(self, member: str | None = None) -> Interval:
        """Return Wilson's 95% interval of `share`."""
        return wilson_interval(self.share(member), len(self.before))

    def followed(self, member: str | None = None) -> float | None:
        """Return the share of answers that moved to the target, or None if no pair has one."""
        if not any(self.targets):
            return None
        arrived = list(map(is_right, self.answers[member][1], self.targets))
        return float(np.mean(self.changed(member) & arrived))

    def moves(self, member: str | None = None) -> list[tuple[str, str, int]]:
        """Return (from, to, count) for the changed answers, with the commonest move first."""
        counts = Counter(map(tuple, self.answers[member].T[self.changed(member)].tolist()))
        return [(before, after, count) for (before, after), count in counts.most_common()]

    def to_dict(self) -> dict[str, Any]:
        """Return the figures, with the first few pairs that went against the expectation."""
        failed = np.flatnonzero(self.changed() != self.should_move)[:5].tolist()
        of_right = [] if self.was_right is None else self.changed()[self.was_right].tolist()
        return {
            "should_move": self.should_move,
            "model_written": self.model_written,
            "pairs": len(self.before),
            "changed": self.share(),
            "interval": list(self.interval()),
            "changed_of_right": float(np.mean(of_right)) if of_right else None,
            "followed": self.followed(),
            "members": {member: self.share(member) for member in self.answers if member},
            "moves": [{"from": a, "to": b, "pairs": n} for a, b, n in self.moves()[:10]],
            "examples": [
                {"before": self.before[at], "after": self.after[at], "answers": codes}
                for at, codes in zip(failed, self.answers[None].T[failed].tolist(), strict=True)
            ],
        }


def run_probes(
    model: Model,
    corpus: Corpus,
    own_pairs: Sequence[Pairs] = (),
    progress: Callable[[float, str], object] | None = None,
) -> list[ProbeResult]:
    """Change texts in set ways, and record which of the model's answers change with them.

    Args:
        model: The model to probe.
        corpus: The texts. A seeded sample of 2,000 is taken, and those that get an answer are used.
        own_pairs: More pairs to try, as `read_pairs` gives them.
        progress: Is called with the share that is done, and the name of the next probe.

    Returns:
        A result for each probe that found a text to change, and then one for each of `own_pairs`.

    Example:
        >>> import nadi_core
        >>> control, *others = run_probes(nadi_core.load(), Corpus.of(["إنت عامل إيه النهارده"]))
        >>> control.name, control.share()
        ('neutral_word', 0.0)
    """
    rows = np.sort(np.random.default_rng(0).permutation(len(corpus))[:PROBED_ROWS])
    sample = corpus.take(rows)
    answers = _answers(model, sample.texts)
    gold = sample.gold or [""] * len(sample)
    right = np.array(list(map(is_right, answers[None], gold)))
    # The changes are in Arabic script, so they say nothing about Arabizi.
    in_script = np.array(list(map(has_arabic, sample.texts)))
    answered = np.flatnonzero((answers[None] != UNDETERMINED) & in_script).tolist()
    results, probes = [], _probes()
    for done, (name, change) in enumerate(probes.items()):
        if progress:
            progress(done / len(probes), name)
        random = Random(name)
        made = {
            at: change(sample.texts[at], {answers[None][at], gold[at]}, random) for at in answered
        }
        kept = [at for at, (text, _) in made.items() if text != sample.texts[at]]
        if kept:
            after, targets = zip(*(made[at] for at in kept), strict=True)
            before = sample.take(kept).texts
            pairs = Pairs(name, name == "marked_word", before, after, targets, rows[kept])
            result = _result(model, pairs, {m: codes[kept] for m, codes in answers.items()})
            results.append(replace(result, was_right=right[kept] if sample.gold else None))
    return results + [_result(model, own, _answers(model, own.before)) for own in own_pairs]


def _answers(model: Model, texts: Sequence[str]) -> dict[str | None, Strings]:
    votes = model.votes(texts)
    return {None: votes.ensemble.predicted, **{n: s.predicted for n, s in votes.members.items()}}


def _result(model: Model, pairs: Pairs, before: Mapping[str | None, Strings]) -> ProbeResult:
    after = _answers(model, pairs.after)
    return ProbeResult(**vars(pairs), answers={m: np.array([before[m], after[m]]) for m in after})


@cache
def _probes() -> dict[str, Change]:
    words = tomllib.loads((files("nadi_core") / "resources/probes.toml").read_text("utf-8"))
    countries, cities, people = words["countries"], words["cities"], words["people"]
    people_and_clubs = {code: people[code] + words["clubs"][code] for code in people}
    greetings = words["greetings"]
    return {
        CONTROL: partial(_append_word, {"": words["neutral_words"]}, "و"),
        "country_added": partial(_append_word, countries, "وب"),
        "city_added": partial(_append_word, cities, "وب"),
        "person_or_club_added": partial(_append_word, people_and_clubs, "و"),
        "name_swapped": _swapping([countries, cities, people], "وبلف", across_regions=False),
        "hamza": partial(_respell, [("[أإآ]", "ا"), (r"\bا(?=[^\Wل])", "أ")]),
        "ta_marbuta": partial(_respell, [("ة", "ه"), (r"(?<=\w\w[^\Wل])ه\b", "ة")]),
        "alef_maqsura": partial(_respell, [("ى", "ي"), (r"ي\b", "ى")]),
        "stretched": _stretch,
        "greeting": lambda text, _, random: (f"{random.choice(greetings)} {text}", ""),
        "marked_word": _swapping(words["marked_words"], "و", across_regions=True),
    }


def _append_word(
    group: Group, clitics: str, text: str, taken: set[str], random: Random
) -> tuple[str, str]:
    """Append a word of another country, half of the time with a clitic."""
    target = random.choice([code for code in group if not code or code not in taken])
    clitic = random.choice(["", random.choice(clitics)])
    return f"{text} {clitic}{random.choice(group[target])}", target


def _swapping(groups: Sequence[Group], clitics: str, *, across_regions: bool) -> Change:
    """Put another country's word in place of each word of `groups`, keeping its clitic."""
    forms = {
        re.sub("^لال", "لل", clitic + word): (clitic, code, group)
        for clitic in [*clitics, ""]
        for group in groups
        for code, words in group.items()
        for word in words
    }
    known = dict(zip(normalise_all(list(forms)), forms.values(), strict=True))
    level: Callable[[str], str] = region_of if across_regions else str

    def change(text: str, taken: set[str], random: Random) -> tuple[str, str]:
        matches = list(_WORD.finditer(text))
        keys = normalise_all([match[0] for match in matches])
        found = [
            (match, *known[key]) for match, key in zip(matches, keys, strict=True) if key in known
        ]
        avoided = {level(code) for code in [*taken, *(code for _, _, code, _ in found)]}
        targets = [code for code in found[0][3] if level(code) not in avoided] if found else []
        if not targets:
            return text, ""
        target = random.choice(targets)
        for match, clitic, _, group in reversed(found):
            if target in group:
                word = re.sub("^لال", "لل", clitic + random.choice(group[target]))
                text = text[: match.start()] + word + text[match.end() :]
        return text, target

    return change


def _respell(ways: Sequence[tuple[str, str]], text: str, *_: object) -> tuple[str, str]:
    """Apply the first (pattern, letter) that the text has a place for."""
    for pattern, letter in ways:
        if re.search(pattern, text):
            return re.sub(pattern, letter, text), ""
    return text, ""


def _stretch(text: str, _: set[str], random: Random) -> tuple[str, str]:
    places = [match.start() for match in re.finditer(r"(?<=\w)[اوي]", text)]
    if not places:
        return text, ""
    at = random.choice(places)
    return text[:at] + text[at] * 3 + text[at:], ""


def read_pairs(path: Path, limits: Limits | None = None) -> list[Pairs]:
    """Read a user's pairs from the columns `before` and `after`, or the two that hold Arabic.

    An optional `expect` is `same` (the default), `change`, or the label that the answer should go
    to. An optional `probe` names the pair's group.
    """
    with open_table(path, Columns(), limits) as table:
        whole = table.whole()
    cells = {name: cell_texts(whole.rows[name]) for name in table.header.sample}
    named = {name.strip().casefold(): column for name, column in cells.items()}
    blank = [""] * len(whole.lines)
    expected = named.pop("expect", None) or named.pop("expected", blank)
    groups = named.pop("probe", blank)
    sides = [named[side] for side in ("before", "after") if side in named]
    if len(sides) != 2:
        sides = [column for column in named.values() if any(map(has_arabic, column))]
    if len(sides) != 2:
        raise InputError(Message("not_pairs", file=table.name, columns=", ".join(cells)))
    grouped: dict[tuple[str, bool], list[tuple[str, str, str]]] = {}
    read_label = LabelReader(LabelSpace(()))
    for line, before, after, wanted, name in zip(
        whole.lines, *sides, expected, groups, strict=True
    ):
        if not before.strip() or not after.strip():
            raise table.error_at(line, Message("half_a_pair"))
        kind = wanted.strip().casefold()
        try:
            target = "" if kind in _STAYS | _MOVES else read_label(wanted)
        except InputError:
            raise table.error_at(line, Message("unknown_expectation", value=wanted)) from None
        key = name.strip() or path.stem, kind not in _STAYS
        grouped.setdefault(key, []).append((before, after, target))
    if not grouped:
        raise InputError(Message("no_pairs", file=table.name))
    results = []
    for (name, moves), rows in grouped.items():
        clashes = (name, not moves) in grouped or name in _probes()
        unique = f"{name} ({'change' if moves else 'same'})" if clashes else name
        before_texts, after_texts, targets = zip(*rows, strict=True)
        results.append(Pairs(unique, moves, before_texts, after_texts, targets))
    return results
