"""Exported chats, where a time and a sender stand before each message.

A chat keeps to one style of stamp, so a line in any other style belongs to the message above it.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from nadi_core.data.chunks import Row
from nadi_core.data.stream import Stream

_DATE = r"\d{1,4}[./-]\d{1,2}[./-]\d{1,4}"
_CLOCK = r"\d{1,2}[:.]\d\d(?:[:.]\d\d)?(?:\s?(?:[AaPp]\.?\s?[Mm]\.?|[صم]|صباحًا|مساءً))?"
_TIME = rf"(?P<time>{_DATE}(?: ?[,،;]| à| at)?\s+{_CLOCK}|{_CLOCK}[,،]?\s{_DATE})"
_SENDER = r'(?P<sender>[^:\t"“«]{1,60})'
_SAYS = rf"(?:{_SENDER}:(?:\s|$))"


class _Style(NamedTuple):
    """A message's stamp, in which a notice has no sender, and the evidence that a chat needs."""

    stamp: re.Pattern[str]
    # More than this share of a file's first lines must have the stamp. A line of news may start
    # with a time too, so the less particular a style is, the more it needs.
    share_of_lines: float


_STYLES = {
    "WhatsApp on Android": _Style(re.compile(rf"{_TIME}\s[-–]\s{_SAYS}?"), 0.05),
    "WhatsApp on iOS and the web": _Style(re.compile(rf"\[{_TIME}\]\s{_SAYS}?"), 0.05),
    "Telegram": _Style(re.compile(rf"{_SENDER}, \[{_TIME}\]:?\s*$"), 0.05),
    "a date and a sender": _Style(re.compile(rf"{_TIME}:? {_SAYS}"), 0.4),
    "a clock and a sender": _Style(
        re.compile(rf"\[?(?P<time>{_CLOCK})(?:\]|\s[-–])\s{_SAYS}"), 0.8
    ),
}
_HAS_CLOCK = re.compile(r"\d[:.]\d\d").search
# A spreadsheet splits a line at the comma after the date, and may save the parts in quotes.
_AS_CELLS = re.compile(rf'"?({_DATE})"?[,;\t] ?"( ?{_CLOCK}(?:[^"]|"")*)"(.*)')
_DIRECTION_MARKS = re.compile("[\u200e\u200f\u061c\u202a-\u202e\u2066-\u2069\ufeff]")

_MEDIA = (
    "(?:ال)?(?:وسائط|صورة|فيديو|ملصق|صوت|مستند|ملف|مقطع|بطاقة|رسالة|GIF)"
    "(?: (?:ال)?(?:صوتي|صوتية|فيديو|متحركة|GIF|جهة الاتصال|صوت))?"
)
# What the app adds to a message or puts in its place, in English, Arabic and French.
_MARKERS = re.compile(
    r"<[^<>\n]{0,30}(?:omitted|edited|[Mm][eé]di[ae]|modifié|وسائط|تمّ? (?:استبعاد|تعديل))"
    r"[^<>\n]{0,30}>"
    r"|<(?:attached|pièce jointe|(?:ال)?(?:ملف )?(?:ال)?مرفق) ?:[^<>\n]*>"
    r"|^.{1,200}\.\w{2,5} \((?:file attached|fichier joint|(?:ال)?ملف (?:ال)?مرفق)\)"
    r"|\b(?:image|video|audio|sticker|GIF|document|[Cc]ontact card|video note) omitted$"
    rf"|تم استبعاد {_MEDIA}$"
)
_MAY_HAVE_MARKER = re.compile("[<(]|omitted|استبعاد").search
_NOTICES = re.compile(
    r"null|(?:This message was deleted|You deleted this message)(?: by admin.*| as admin)?"
    r"|(?:Missed|Silenced) (?:group )?(?:voice |video )?call.*|(?:Voice|Video) call[.,].*"
    r"|Waiting for this message.*|Messages and calls are end-to-end encrypted.*"
    r"|(?:[Ll]ocation|الموقع|موقع): https://\S+|live location shared"
    r"|Ce message a été supprimé|Vous avez supprimé ce message|Appel (?:vocal|vidéo) manqué.*"
    r"|(?:تم حذف|تمّ حذف|حُذفت|(?:لقد |أنت )?(?:حذفت|قمت بحذف)) هذه الرسالة"
    r"|مكالمة (?:صوتية|فيديو|مرئية|جماعية)(?: جماعية)?(?: فائتة.*| لم يتم الرد عليها.*|[.,،] .*)"
    r"|(?:في انتظار|بانتظار) هذه الرسالة.*|(?:إن )?الرسائل والمكالمات مشفرة .*"
)
# iOS gives its notices a sender, and puts a direction mark before them. An Arabic keyboard may put
# one before a typed message too, so Arabic notices are known by their words as well.
_MARKED_NOTICE = re.compile(
    r"(?:\u200e[A-Za-z][ -~\u200e\u202a-\u202e“”]*$|[\u200e\u200f].{0,80}"
    r"(?:تمّ? استبعاد|رمز الأمان|ذاتية الاختفاء|(?:أنشأ|أضاف|أزال|غادر|انضم|غيّر).{0,60}المجموعة))"
)


def _cleaned_line(line: str) -> str:
    line = _DIRECTION_MARKS.sub("", line).rstrip("\r\n")
    if '"' in line and (cells := _AS_CELLS.match(line)):
        return f"{cells[1]}, {cells[2].lstrip()}{cells[3]}".replace('""', '"')
    return line


def chat_style(start: str) -> re.Pattern[str] | None:
    """Return the style of stamp that a file's `start` shows as a whole, or None for no chat."""
    lines = [line for line in start.split("\n") if line.strip()]
    timed = {at: _cleaned_line(line) for at, line in enumerate(lines) if _HAS_CLOCK(line, 0, 90)}
    best, most = None, 0
    for style, share in _STYLES.values():
        stamps = {at: match for at, line in timed.items() if (match := style.match(line))}
        senders = [stamp["sender"] for stamp in stamps.values() if stamp["sender"]]
        messages, is_exchange = len(senders), len(senders) > 2 or len(set(senders)) > 1
        # Two stamps of one sender prove little, and nor do stamps that start far from the top.
        needed = share if is_exchange and min(stamps) < 5 else max(share, 0.5)
        if len(stamps) > needed * len(lines) and 2 * messages >= len(stamps) and messages > most:
            best, most = style, messages
    return best


def chat_rows(stream: Stream, style: re.Pattern[str], lines: Iterable[str]) -> Iterator[Row]:
    """Yield the time, the sender and the typed text of each message, and count the notices."""
    for number, stamp, said in _messages(stream, style, lines):
        text = stamp.string[stamp.end() :].strip()
        if len(said) > 1:
            typed = [stamp.string[stamp.end() :], *(line.rstrip("\r\n") for line in said[1:])]
            text = _DIRECTION_MARKS.sub("", "\n".join(typed))
        text = (_MARKERS.sub("", text) if _MAY_HAVE_MARKER(text) else text).strip()
        is_marked = len(said) == 1 and _MARKED_NOTICE.match(said[0].partition(": ")[2].rstrip())
        if stamp["sender"] and text and not is_marked and not _NOTICES.fullmatch(text.rstrip(".")):
            yield number, [stamp["time"], stamp["sender"].strip(), text], "".join(said)
        else:
            stream.skipped["notices"] += 1


def _messages(
    stream: Stream, style: re.Pattern[str], lines: Iterable[str]
) -> Iterator[tuple[int, re.Match[str], list[str]]]:
    """Yield each message's line number, its stamp, and all its lines."""
    message = None
    for number, line in enumerate(lines, 1):
        if stamp := style.match(_cleaned_line(line)):
            if message:
                yield message
            message = number, stamp, [line]
        elif message:
            message[2].append(line)
        elif line.strip():
            stream.skipped["title_rows"] += 1
    if message:
        yield message
