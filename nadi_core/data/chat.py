"""A chat export, where a time and a sender stand before each message, as in WhatsApp's."""

import re
from collections.abc import Iterable, Iterator

from nadi_core.data.chunks import Row
from nadi_core.data.stream import Stream

_DATE = r"\d{1,4}[./-]\d{1,2}[./-]\d{1,4}"
_CLOCK = r"\d{1,2}[:.]\d\d(?:[:.]\d\d)?(?:\s?(?:[AaPp]\.?\s?[Mm]\.?|[صم]|صباحًا|مساءً))?"
_DATED = rf"{_DATE}(?: ?[,،;]| à| at)?\s+{_CLOCK}"
_TIME = rf"{_DATED}|{_CLOCK}(?:[,،]?\s{_DATE})?"
# The sender is absent from the chat's own notices.
_MESSAGE = re.compile(
    rf"(?:\[(?={_TIME})|(?=(?:{_TIME})\s[-–]\s|{_DATED} ))(?P<time>{_TIME})(?:\]|\s[-–])?\s"
    r"(?:(?P<sender>[^:\t]{1,60}):(?:\s|$))?(?P<text>.*)"
)
# Telegram has the sender and the time on a line of their own.
_HEADING = re.compile(rf"^([^:\t]{{1,60}}), \[({_TIME})\]:?$")
# A spreadsheet splits a line at the comma after the date, and may save the parts in quotes.
_AS_CELLS = re.compile(rf'"?({_DATE})"?[,;\t] ?"( ?{_CLOCK}(?:[^"]|"")*)"(.*)')
_DIRECTION_MARKS = re.compile("[\u200e\u200f\u061c\u202a-\u202e\u2066-\u2069]")
# What stands for a picture or a recording.
_OMITTED = re.compile(r"<[^<>]*>|\w+ omitted")
# A message's line number, its first line, and its other lines.
_Said = tuple[int, re.Match[str], list[str]]


def _parsed(line: str) -> re.Match[str] | None:
    plain = _DIRECTION_MARKS.sub("", line).rstrip("\r")
    if cells := _AS_CELLS.match(plain):
        plain = f"{cells[1]}, {cells[2].lstrip()}{cells[3]}".replace('""', '"')
    return _MESSAGE.match(_HEADING.sub(r"[\2] \1:", plain))


def is_chat(sample: list[str]) -> bool:
    matches = [_parsed(line) for line in sample if line.strip()]
    senders = [match["sender"] for match in matches if match]
    starts_one = any(matches[:1]) or 2 * len(senders) > len(matches)
    return starts_one and 2 * sum(map(bool, senders)) >= len(senders)


def chat_rows(stream: Stream, lines: Iterable[tuple[int, str]]) -> Iterator[Row]:
    """The time, the sender and the text of each message, which may run over several lines."""
    for number, match, more in _messages(stream, lines):
        text = "\n".join([match["text"], *more]).strip()
        if match["sender"] and not _OMITTED.fullmatch(text):
            yield number, [match["time"], match["sender"].strip(), text]
        else:
            stream.counts["notices_skipped"] += 1


def _messages(stream: Stream, lines: Iterable[tuple[int, str]]) -> Iterator[_Said]:
    message: _Said | None = None
    for number, line in lines:
        if match := _parsed(line):
            if message:
                yield message
            message = number, match, []
        elif message:
            message[2].append(line.rstrip("\r"))
        elif line.strip():
            stream.counts["notices_skipped"] += 1
    if message:
        yield message
