"""An account's archive from X, which spreads its posts over several files.

The posts are in data/tweets.js, tweets-part1.js and so on. A long post is cut short there, and its
whole text is in note-tweet.js, with no id to join the two by.
"""

import html
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nadi_core.data.layouts.exports import values_at

_POSTS = re.compile(r"(?:.*/)?tweets?(?:-part(\d+))?\.js")
_LONG_POSTS = re.compile(r"(?:.*/)?note-tweet(?:-part\d+)?\.js")
# A post and its note differ in their links, their spaces and the people who are replied to.
_INCIDENTAL = re.compile(r"https?://\S+|@\w+|\s+")
_OPENING = 20


def post_files(names: Sequence[str]) -> list[str]:
    """Return the files of posts among an archive's names, in their order."""
    parts = {name: int(match[1] or 0) for name in names if (match := _POSTS.fullmatch(name))}
    return sorted(parts, key=parts.__getitem__)


def with_long_posts(chosen: list[str], names: Sequence[str]) -> list[str]:
    """Put the files of long posts first, if the chosen files are posts."""
    return [*filter(_LONG_POSTS.fullmatch, names), *chosen] if post_files(chosen) else chosen


def files_beside(path: Path) -> list[str]:
    """If `path` is a part of an unpacked archive, return the names of its other parts."""
    if not _POSTS.fullmatch(path.name):
        return []
    names = sorted(other.name for other in path.parent.glob("*tweet*.js"))
    return [name for name in with_long_posts(post_files(names), names) if name != path.name]


def join_long_posts(documents: list[Any]) -> list[Any]:
    """Return the posts of all the documents, with each long post's note moved into it.

    A note that fits no post becomes a post of its own, so that its text is not lost.
    """
    posts = [each for each in values_at(documents, []) if not any(values_at(each, ["noteTweet"]))]
    cut_short = defaultdict(list)
    for post in values_at(posts, ["tweet"]):
        text = _comparable_text(html.unescape(str(post.get("full_text"))))
        if text.endswith("…"):
            cut_short[text[:_OPENING]].append((text[:-1], post))
    for note in values_at(documents, ["noteTweet"]):
        text = "".join(map(str, values_at(note, ["core", "text"])))
        whole, time = _comparable_text(text), str(note.get("createdAt"))
        fitting = [
            post
            for start, post in cut_short[whole[:_OPENING]]
            if whole.startswith(start) and "note_tweet" not in post
            if not post["full_text"].startswith("RT @")
        ]
        # Posts that open alike are told apart by their time of day.
        fitting.sort(key=lambda post: time[11:16] not in str(post.get("created_at")))
        if fitting:
            fitting[0]["note_tweet"] = {"text": text}
        else:
            post = {"id_str": note.get("noteTweetId"), "created_at": time, "full_text": text}
            posts.append({"tweet": post})
    return posts


def _comparable_text(text: str) -> str:
    return _INCIDENTAL.sub("", text)
