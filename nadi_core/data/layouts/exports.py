"""The table of known exports. To add one, add a row here and a sample to tests/files.

Fields are named by dotted paths, which pass through lists. Where a role has several paths, the
first that is filled in a record wins.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from nadi_core.data.columns import Role
from nadi_core.support.arrow import unused_prefix

Record = dict[str, Any]


@dataclass(frozen=True)
class Layout:
    name: str
    # Each sign is some paths, separated by spaces. A record has this layout if it has all the paths
    # of any one sign.
    signs: Sequence[str]
    # Where the text, id, time, author and labels are, unless they have their usual names.
    roles: Mapping[Role, str] = field(default_factory=dict)
    # For a page or a thread, which is not itself a row: the paths of the records inside it.
    parts: str = ""
    # The paths of other people's texts in a record, which are counted as left out.
    left_out: str = ""
    # Undoes an oddity of the export. It may be called twice on a record.
    prepare: Callable[[Record], Record] | None = None
    # Tells the records that nobody typed, which are skipped and counted.
    is_notice: Callable[[Record], object] | None = None


def values_at(node: Any, keys: Sequence[str]) -> Iterator[Any]:
    """Yield whatever lies at a path of keys, going into every item of each list on the way."""
    if isinstance(node, list):
        for item in node:
            yield from values_at(item, keys)
    elif not keys:
        yield node
    elif isinstance(node, dict) and node.get(keys[0]) is not None:
        yield from values_at(node[keys[0]], keys[1:])


def _has(node: Any, path: str) -> bool:
    return any(True for _ in values_at(node, path.split(".")))


def _under(prefixes: str, paths: str) -> str:
    """Put each of the paths under each prefix in turn. The prefix `.` stands for none."""
    return " ".join((a + b).lstrip(".") for a in prefixes.split() for b in paths.split())


def _with_input_on_top(answer: Record) -> Record:
    given = answer["input"] if isinstance(answer["input"], dict) else {"text": answer["input"]}
    prefix = unused_prefix(given)
    return given | {prefix + key: value for key, value in answer.items() if key != "input"}


def _with_retweeted_posts(page: Record) -> Record:
    """Attach to each retweet its original, which X's API v2 and twarc each store elsewhere."""
    if "includes" not in page and "referenced_tweets" not in page:
        return page
    included = values_at(page, ["includes", "tweets"])
    originals = {str(post.get("id")): post for post in included if isinstance(post, dict)}
    for post in values_at(page.get("data", page), []):
        match post:
            case {"referenced_tweets": [{"type": "retweeted", "id": id_} as reference, *_]}:
                post.setdefault("retweeted_status", originals.get(str(id_), reference))
    return page


def _from_meta(node: Any) -> Any:
    """Decode a download from Meta, which writes each byte of UTF-8 as a character of its own."""
    if isinstance(node, dict):
        return {_from_meta(key): _from_meta(value) for key, value in node.items()}
    if isinstance(node, list):
        return list(map(_from_meta, node))
    if isinstance(node, str):
        with suppress(UnicodeError):
            return node.encode("latin-1").decode()
    return node


def _with_pieces_joined(message: Record) -> Record:
    """Join the pieces in which Telegram saves a message that has a link or bold words."""
    pieces = (p.get("text", "") if isinstance(p, dict) else p for p in values_at(message, ["text"]))
    return message | {"text": "".join(map(str, pieces))}


def _with_task_on_top(task: Record) -> Record:
    """Lift a Label Studio task's columns out of `data`, and drop its cancelled annotations."""
    done = [a for a in values_at(task, ["annotations"]) if not any(values_at(a, ["was_cancelled"]))]
    return task | (task["data"] if isinstance(task["data"], dict) else {}) | {"annotations": done}


def _lacks(paths: str) -> Callable[[Record], bool]:
    return lambda record: not any(any(values_at(record, p.split("."))) for p in paths.split())


def _is_messenger_notice(message: Record) -> bool:
    text = message.get("content") or message.get("text")
    return not text or "call_duration" in message or bool(_MESSENGER_NOTICE.fullmatch(str(text)))


_MESSENGER_NOTICE = re.compile(
    r".{1,60} (sent an attachment|unsent a message|(أرسل|أرسلت) مرفق\S*)\.?|Liked a message"
    r"|.{0,60}[Rr]eacted \S+ to your message ?"
)
# Where X keeps a post's text, fullest first. A retweet's own text is cut short.
_X_API_POST = "note_tweet.text extended_tweet.full_text full_text rawContent text"
_X_WEB_POST = _under(". tweet.", "note_tweet.note_tweet_results.result.text legacy.full_text")
_X_WEB_RETWEET = _under("retweeted_status_result.result.", _X_WEB_POST)
_X_API_TEXT = f"{_X_WEB_RETWEET} {_under('retweeted_status. retweetedTweet. .', _X_API_POST)}"
_X_WEB_TEXT = f"{_under('legacy. tweet.legacy.', _X_WEB_RETWEET)} {_X_WEB_POST}"
_X_AUTHOR = _under("core.user_results.result.", "legacy.screen_name core.screen_name")
_X_FIELDS = "extended_tweet note_tweet retweeted_status full_text referenced_tweets id_str"
_FACEBOOK_TEXT = "data.post data.comment.comment attachments.data.media.description"
_CHOICES = "result.value.choices result.value.taxonomy"

LAYOUTS = (
    Layout("nadi's own JSON", ["input probabilities"], prepare=_with_input_on_top),
    Layout("a page of X's API v2", ["data includes"], parts="data", prepare=_with_retweeted_posts),
    Layout(
        "posts from X",
        [*(f"text {key}" for key in _X_FIELDS.split()), "full_text", "rawContent"],
        {"text": _X_API_TEXT},
        prepare=_with_retweeted_posts,
    ),
    Layout(
        "posts from X's website",
        ["rest_id legacy.full_text"],
        {"text": _X_WEB_TEXT, "id": "rest_id", "time": "legacy.created_at", "author": _X_AUTHOR},
        left_out="quoted_status_result.result",
    ),
    Layout(
        "Zeeschuimer's posts",
        ["source_platform item_id data"],
        {
            "text": _under("data.", f"{_X_WEB_TEXT} caption.text desc text commentary.text.text"),
            "id": "item_id",
            "time": _under(
                "data.", "legacy.created_at tweet.legacy.created_at taken_at createTime"
            ),
            "author": _under("data.", f"{_X_AUTHOR} user.username author.uniqueId"),
        },
        left_out="data.quoted_status_result.result data.preview_comments",
    ),
    Layout(
        "Facebook's posts or comments",
        [f"timestamp {path}" for path in _FACEBOOK_TEXT.split()],
        {"text": _FACEBOOK_TEXT},
        prepare=_from_meta,
        is_notice=_lacks(_FACEBOOK_TEXT),
    ),
    Layout(
        "Messenger's or Instagram's messages",
        ["sender_name timestamp_ms", "senderName timestamp"],
        {"text": "content text"},
        prepare=_from_meta,
        is_notice=_is_messenger_notice,
    ),
    Layout(
        "Instagram's posts",
        ["media.creation_timestamp"],
        {"text": "title media.title", "time": "creation_timestamp media.creation_timestamp"},
        prepare=_from_meta,
    ),
    Layout(
        "Instagram's comments",
        ["string_map_data.Comment"],
        {"text": "string_map_data.Comment.value", "time": "string_map_data.Time.timestamp"},
        prepare=_from_meta,
    ),
    Layout(
        "Instagram's posts, from a scraper",
        ["shortCode caption", "shortCode latestComments", "shortcode edge_media_to_caption"],
        {"text": "caption edge_media_to_caption.edges.node.text", "author": "ownerUsername"},
        left_out="latestComments edge_media_to_comment.edges",
    ),
    Layout(
        "Telegram's messages",
        ["text text_entities", "text from_id type", "text actor action", "text.type text.text"],
        prepare=_with_pieces_joined,
        is_notice=_lacks("text"),
    ),
    Layout(
        "a thread of YouTube's comments",
        ["snippet.topLevelComment"],
        parts="snippet.topLevelComment replies.comments",
    ),
    Layout(
        "Reddit's posts or comments",
        ["subreddit body", "subreddit selftext"],
        {"text": "body title+selftext"},
        left_out="replies.data.children",
    ),
    Layout(
        "Label Studio's tasks",
        ["data annotations", "data completions", "data predictions"],
        {
            "label": _under("annotations. completions.", _CHOICES),
            "prediction": _under("predictions.", _CHOICES),
        },
        prepare=_with_task_on_top,
    ),
    Layout("doccano's examples", ["text label Comments", "text cats"], {"label": "label cats"}),
)


def layout_of(record: Record) -> Layout | None:
    """Return the first layout whose sign the record shows."""
    for layout, deeper_paths in _signs_within(tuple(record)):
        for key, rest in deeper_paths:
            if type(record.get(key)) not in (dict, list) or not _has(record[key], rest):
                break
        else:
            return layout
    return None


def may_have_roles(names: Sequence[str]) -> bool:
    """Whether a table with these columns may have a layout that names some of them."""
    return any(layout.roles for layout, _ in _signs_within(tuple(names)))


@lru_cache(maxsize=256)
def _signs_within(keys: tuple[str, ...]) -> list[tuple[Layout, list[tuple[str, str]]]]:
    """Return the signs that a record's keys allow, each with the paths that remain to be checked.

    A flattened export has a key such as `extended_tweet.full_text`.
    """
    present = {key.partition(".")[0] for key in keys}
    return [
        (layout, [(key, rest) for key, rest in paths if rest and f"{key}.{rest}" not in keys])
        for layout in LAYOUTS
        for paths in ([path.partition(".")[::2] for path in sign.split()] for sign in layout.signs)
        if all(key in present for key, _ in paths)
    ]
