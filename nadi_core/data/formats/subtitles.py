"""Subtitles in WebVTT, SubRip (SRT) and YouTube's SBV: a row for each caption, with its times."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from nadi_core.data.chunks import Contents, Row, text_chunks, text_schema
from nadi_core.data.formats.text import Text
from nadi_core.data.stream import Stream

_TIME = r"(?:\d+:)?\d\d?:\d\d[.,]\d{1,3}"
_TIMING = re.compile(rf"[ \t]*({_TIME})(?: *--> *|,)({_TIME})(?:\s.*|$)", re.DOTALL)
_START = re.compile(rf"\s*(?:WEBVTT|(?:\d+\s*\n)?{_TIME}(?: *--> *|,){_TIME}\s)")
_TAGS = re.compile(r"</?[A-Za-z][^<>]*>|<[\d:.]+>|\{\\[^{}]*\}")
# Between two rolling captions, the finished line is shown alone for an instant.
_INSTANT_SECONDS = 0.1


class _Cue(NamedTuple):
    line: int
    start: str
    end: str
    # The cue's name or number, if it has one, and then its timing.
    heading: list[str]
    body: list[str]


def are_subtitles(text: Text) -> bool:
    return _START.match(text.start) is not None


def read_subtitles(text: Text) -> Contents:
    schema = text_schema(["start", "end", "text"], originals=text.stream.keeps_originals)
    preamble = "WEBVTT\n\n" if text.start.lstrip().startswith("WEBVTT") else ""
    text.stream.note("subtitles")
    rows = _captions(text.stream, _cues(text))
    return Contents("subtitles", schema, text_chunks(schema, rows), preamble=preamble)


def _cues(text: Text) -> Iterator[_Cue]:
    cue = _Cue(0, "", "", [], [])
    for number, line in enumerate(text, 1):
        if timing := _TIMING.match(line):
            *_, blank, name = ["", "", *map(str.strip, cue.body[-2:])]
            is_named = name.isdecimal() or (name and not blank and len(cue.body) > 2)
            heading = [cue.body.pop(), line] if is_named else [line]
            yield from [cue] * bool(cue.line)
            cue = _Cue(number, timing[1], timing[2], heading, [])
        else:
            cue.body.append(line)
    yield from [cue] * bool(cue.line)


def _captions(stream: Stream, cues: Iterator[_Cue]) -> Iterator[Row]:
    """Yield each caption once. A rolling caption repeats the lines that are still on the screen."""
    shown: list[str] = []
    was_instant = False
    for cue in cues:
        body = re.split(r"\n\r?\n(?:NOTE|STYLE|REGION)\s", "".join(cue.body))[0]
        lines = [*filter(None, map(str.strip, html.unescape(_TAGS.sub("", body)).splitlines()))]
        is_instant = _seconds(cue.end) - _seconds(cue.start) < _INSTANT_SECONDS
        # A whole caption that is shown again for a while was said again.
        most = min(len(shown), len(lines) - (not is_instant and not was_instant), 4)
        repeated = next((n for n in range(most, 0, -1) if lines[:n] == shown[-n:]), 0)
        shown, was_instant = lines, is_instant
        if lines[repeated:]:
            cells = [cue.start.replace(",", "."), cue.end.replace(",", ".")]
            yield cue.line, [*cells, " ".join(lines[repeated:])], "".join(cue.heading + cue.body)
        else:
            stream.skipped["repeated_captions" if lines else "empty_captions"] += 1


def _seconds(time: str) -> float:
    parts = reversed(time.replace(",", ".").split(":"))
    return float(sum(float(part) * 60**place for place, part in enumerate(parts)))
