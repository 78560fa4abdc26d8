"""Subtitles in WebVTT, SubRip (SRT) and YouTube's SBV: a row for each caption, with its times."""

import html
import io
import re
from collections.abc import Iterator
from typing import Any

from nadi_core.data.chunks import Contents, Row, text_chunks, text_schema
from nadi_core.data.formats.text import Text
from nadi_core.data.stream import Stream

_TIMING = r"(?:\d+:)?\d\d?:\d\d[.,]\d+(?: *--> *|,)(?:\d+:)?\d\d?:\d\d[.,]\d+"
_START = re.compile(rf"\s*(?:WEBVTT|(?:\d+\s*\n)?{_TIMING}\s)")
_TAGS = re.compile(r"</?[A-Za-z][^<>]*>|<[\d:.]+>|\{\\[^{}]*\}")
# How each format writes what precedes a caption's text.
_HEADINGS = {"vtt": "{1} --> {2}", "srt": "{0}\n{1} --> {2}", "sbv": "{1},{2}"}
# Between two rolling captions, the finished line is shown alone for an instant.
_INSTANT_SECONDS = 0.1


def read_subtitles(text: Text) -> Contents | None:
    """Return the captions of a file of subtitles, or None for any other file."""
    if not (start := _START.match(text.start)):
        return None
    import webvtt

    stream, content = text.stream, "".join(text).lstrip()
    kind = "vtt" if "WEBVTT" in start[0] else "srt" if "-->" in start[0] else "sbv"
    if kind == "srt":
        # The parser needs a number above each caption, which some files leave out.
        content = re.sub(rf"(\A|\n\r?\n)(?={_TIMING})", r"\g<1>0\n", content)
    with stream.damage_named(kind.upper()):
        captions = webvtt.from_buffer(io.StringIO(content), format=kind).captions
    # The parser passes over a caption that it cannot read.
    timings = re.findall(rf"(?m)^[ \t]*{_TIMING}", content)
    stream.skipped["bad_captions"] += len(timings) - len(captions)
    stream.note("subtitles")
    stream.unit = "record"
    schema = text_schema(["start", "end", "text"], originals=stream.keeps_originals)
    chunks = text_chunks(schema, _rows(stream, captions, kind))
    return Contents("subtitles", schema, chunks, preamble="WEBVTT\n\n" * (kind == "vtt"))


def _rows(stream: Stream, captions: list[Any], kind: str) -> Iterator[Row]:
    """Yield each caption once. A rolling caption repeats the lines that are still on the screen."""
    shown: list[str] = []
    was_instant = False
    for number, caption in enumerate(captions, 1):
        said = html.unescape(_TAGS.sub("", caption.raw_text))
        lines = list(filter(None, map(str.strip, said.splitlines())))
        is_instant = _seconds(caption.end) - _seconds(caption.start) < _INSTANT_SECONDS
        # A whole caption that is shown again for a while was said again.
        most = min(len(shown), len(lines) - (not is_instant and not was_instant), 4)
        repeated = next((n for n in range(most, 0, -1) if lines[:n] == shown[-n:]), 0)
        shown, was_instant = lines, is_instant
        if lines[repeated:]:
            times = [caption.start, caption.end]
            heading = _HEADINGS[kind].format(number, *times).replace(".", ",", 2 * (kind == "srt"))
            yield number, [*times, " ".join(lines[repeated:])], f"{heading}\n{caption.raw_text}\n\n"
        else:
            stream.skipped["repeated_captions" if lines else "empty_captions"] += 1


def _seconds(time: str) -> float:
    hours, minutes, seconds = map(float, time.split(":"))
    return 3600 * hours + 60 * minutes + seconds
