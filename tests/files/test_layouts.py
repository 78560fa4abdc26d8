"""Each known export gives what people typed, and accounts for everything else."""

import json
import zipfile

import pytest

from nadi_core.data.columns import Columns
from nadi_core.data.layouts.exports import LAYOUTS, layout_of
from nadi_core.data.reading import read_corpus, read_table
from nadi_core.data.table import open_table
from nadi_core.errors import InputError
from tests.files.samples import INPUTS, TEXTS

FOUR = read_corpus(INPUTS / "plain.tsv").take(range(4))
FIRST, SECOND = TEXTS[:2]


def read(path, columns=None):
    """A file's rows, with its texts under "text", and the table that they came from."""
    with open_table(path, columns or Columns()) as table:
        rows = table.whole().rows.to_pylist()
        return [row | {"text": row[table.text_column]} for row in rows], table


def texts(path, columns=None):
    return [row["text"] for row in read(path, columns)[0]]


def as_meta(text):
    return text.encode().decode("latin-1")


@pytest.mark.parametrize(
    ("name", "skipped"),
    [
        ("captions.vtt", {"repeated_captions": 4}),
        ("chat_notices.txt", {"notices": 4}),
        ("doccano.jsonl", {}),
        ("facebook_posts.json", {}),
        ("instagram_posts.json", {}),
        ("label_studio.json", {}),
        ("long_window.zst", {}),
        ("messenger.json", {}),
        ("two_shapes.jsonl", {}),
        ("youtube_threads.json", {}),
        ("zeeschuimer_x.ndjson", {}),
    ],
)
def test_an_export_gives_the_four_texts(name, skipped):
    rows, table = read(INPUTS / name)
    assert tuple(row["text"] for row in rows) == FOUR.texts
    assert +table.skipped == skipped


@pytest.mark.parametrize(
    ("name", "role", "first"),
    [
        ("captions.vtt", "start", "00:00:00.000"),
        ("facebook_posts.json", "time", 1700000000),
        ("messenger.json", "author", "سامي مثال"),
        ("youtube_threads.json", "id", "Ug1"),
        ("youtube_threads.json", "time", "2024-01-01T00:00:00Z"),
        ("zeeschuimer_x.ndjson", "id", "170"),
        ("zeeschuimer_x.ndjson", "time", "Sun Apr 21 06:49:15 +0000 2024"),
    ],
)
def test_an_export_keeps_its_ids_times_and_authors(name, role, first):
    rows, table = read(INPUTS / name)
    assert rows[0][role if role == "start" else table.find(role)] == first


def choices(*labels, **more):
    return {"result": [{"value": {"choices": [label]}} for label in labels], **more}


# For each layout, a record that holds FIRST and nothing else that was typed.
POST = {"rest_id": "1", "legacy": {"full_text": FIRST}}
SAMPLES = {
    "nadi's own JSON": {"dialect": "KW", "probabilities": {}, "input": {"text": FIRST}},
    "a page of X's API v2": {"data": [{"text": FIRST}], "includes": {"tweets": [{"text": SECOND}]}},
    "posts from X": {"text": FIRST[:5], "extended_tweet": {"full_text": FIRST}},
    "posts from X's website": POST | {"quoted_status_result": {"result": POST}},
    "Zeeschuimer's posts": {"source_platform": "tiktok.com", "item_id": 1, "data": {"desc": FIRST}},
    "Facebook's posts or comments": {
        "timestamp": 1,
        "data": [{"comment": {"comment": as_meta(FIRST), "author": as_meta("منى")}}],
    },
    "Messenger's or Instagram's messages": {"senderName": "a", "timestamp": 1, "text": FIRST},
    "Instagram's posts": {"media": [{"creation_timestamp": 1, "title": as_meta(FIRST)}]},
    "Instagram's comments": {"string_map_data": {"Comment": {"value": as_meta(FIRST)}}},
    "Instagram's posts, from a scraper": {
        "shortcode": "a",
        "edge_media_to_caption": {"edges": [{"node": {"text": FIRST}}]},
        "edge_media_to_comment": {"edges": [{"node": {"text": SECOND}}]},
    },
    "Telegram's messages": {"text": [FIRST[:3], {"text": FIRST[3:]}], "text_entities": []},
    "a thread of YouTube's comments": {
        "snippet": {"topLevelComment": {"id": "a", "snippet": {"textDisplay": FIRST}}}
    },
    "Reddit's posts or comments": {"subreddit": "a", "title": FIRST, "selftext": ""},
    "Label Studio's tasks": {"data": {"tweet": FIRST}, "annotations": [choices("KW")]},
    "doccano's examples": {"text": FIRST, "cats": ["KW"]},
}


@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: layout.name)
def test_every_layout_has_a_sample_that_it_reads(layout, save):
    record = SAMPLES[layout.name]
    assert layout_of(record) is layout
    for name, content in {"a.json": [record] * 2, "b.json": {"export": [record] * 2}}.items():
        assert texts(save(name, json.dumps(content))) == [FIRST] * 2
    assert texts(save("a.jsonl", f"{json.dumps(record)}\n" * 2)) == [FIRST] * 2


def test_a_long_post_is_whole_however_x_wraps_it(save):
    note = {"note_tweet": {"note_tweet_results": {"result": {"text": FIRST}}}}
    post = note | {"legacy": {"full_text": FIRST[:5]}}
    retweet = {
        "legacy": {"full_text": "RT", "retweeted_status_result": {"result": {"tweet": post}}}
    }
    items = [{"source_platform": "x.com", "item_id": 1, "data": d} for d in (post, retweet)]
    items += [item | {"data": {"tweet": item["data"]}} for item in items]
    assert texts(save("a.ndjson", "\n".join(map(json.dumps, items)))) == [FIRST] * 4


def test_a_facebook_post_with_no_text_is_counted(save):
    posts = [{"timestamp": 1, "data": data} for data in ([{"post": FIRST}], [{}], [])]
    rows, table = read(save("a.json", json.dumps(posts)))
    assert (len(rows), +table.skipped) == (1, {"notices": 2})


def test_texts_that_are_left_out_are_named_and_can_be_chosen(save):
    path = INPUTS / "instagram_posts.json"
    assert "Left out the texts under latestComments (4)." in read(path)[1].notes
    assert len(texts(path, Columns(sheet="latestComments"))) == 4
    unknown = [{"about": SECOND, "comments": {"data": [{"text": FIRST}]}}] * 2
    assert "under about (2)." in read(save("a.json", json.dumps(unknown)))[1].notes[-1]


def test_a_known_export_whose_texts_are_somewhere_new_is_a_question(save):
    post = {"source_platform": "new.example", "item_id": 1, "data": {"said": {"words": FIRST}}}
    path = save("a.ndjson", json.dumps(post))
    with pytest.raises(InputError, match=r"'data\.said\.words' holds Arabic"):
        texts(path)
    assert texts(path, Columns("data.said.words")) == [FIRST]


def test_the_options_that_reached_these_texts_before_still_do():
    legacy = Columns(sheet="data.legacy")
    assert tuple(texts(INPUTS / "zeeschuimer_x.ndjson", legacy)) == FOUR.texts
    replies = Columns(sheet="items.replies.comments.snippet")
    assert tuple(texts(INPUTS / "youtube_threads.json", replies)) == FOUR.texts[1:3]
    assert read_corpus(INPUTS / "doccano.jsonl", columns=Columns(label="label")).gold == FOUR.gold


@pytest.mark.parametrize(
    "second",
    [
        {"n": 2},
        {"n": 0.5},
        {"n": 2**60 + 1},
        {"n": "2"},
        {"n": [2]},
        {"more": True},
        {"text": None},
    ],
)
def test_arrow_reads_flat_lines_as_python_does(second, save, monkeypatch):
    records = [{"text": FIRST, "n": 1, "absent": None}, {"text": SECOND, "absent": "a"} | second]
    path = save("a.jsonl", "\n".join(map(json.dumps, records)))
    quick = read_table(path)
    monkeypatch.setattr("nadi_core.data.formats.json.is_flat_record", lambda _: False)
    assert quick.equals(read_table(path))


def test_a_shape_that_first_appears_late_is_read(save, monkeypatch):
    monkeypatch.setattr("nadi_core.data.formats.text._BLOCK_BYTES", 2000)
    late = [{"body": SECOND}, {"data": [{"text": SECOND}]}, {"text": SECOND, "n": 2**60 + 1}]
    records = [{"text": FIRST, "n": 0.5}] * 600
    for record in late:
        records += [record, *records[:50]]
    rows, _ = read(save("a.jsonl", "\n".join(map(json.dumps, records))))
    assert [row["text"] for row in rows] == [FIRST] * 600 + [SECOND, *[FIRST] * 50] * 3
    assert rows[-51]["n"] == str(2**60 + 1)


@pytest.mark.parametrize("name", ["label_studio.json", "doccano.jsonl"])
def test_an_annotation_tool_gives_its_labels(name):
    assert read_corpus(INPUTS / name, gold="required").gold == FOUR.gold


def test_label_studios_other_answers_are_no_gold(save):
    def tasks(*annotations):
        data = {"data": {"text": FIRST}, "predictions": [choices("EG")]}
        return save("a.json", json.dumps([data | {"annotations": each} for each in annotations]))

    agreed = [choices("Positive", "KW"), choices("KW"), choices("MA", was_cancelled=True)]
    assert read_corpus(tasks(agreed, []), gold="some").gold == ("KW",)
    with pytest.raises(InputError, match=r"record 2.*'KW, BH'"):
        read_corpus(tasks(agreed, [choices("KW"), choices("BH")]), gold="required")
    path = "annotations.result.value.choices"
    assert read_corpus(INPUTS / "label_studio.json", columns=Columns(label=path)).gold == FOUR.gold


def test_an_x_archive_gives_every_part_and_its_long_posts_whole(tmp_path):
    corpus = read_corpus(INPUTS / "x_archive.zip")
    assert corpus.ids == tuple("12345")
    assert [len(text) > 400 for text in corpus.texts] == [False, True, False, False, False]
    rows, table = read(INPUTS / "x_archive.zip", Columns(sheet="data/tweets.js"))
    assert tuple(row["text"] for row in rows) == corpus.texts[:3]
    assert "data/tweets-part1.js" in table.notes[0]
    zipfile.ZipFile(INPUTS / "x_archive.zip").extractall(tmp_path)
    assert "note-tweet.js, tweets-part1.js" in read(tmp_path / "data/tweets.js")[1].notes[0]


def test_an_x_archive_without_long_posts_has_an_empty_file_of_them(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("data/note-tweet.js", "window.YTD.note_tweet.part0 = [ ]")
        archive.writestr("data/like.js", "window.YTD.like.part0 = [ ]")
        posts = json.dumps([{"tweet": {"full_text": FIRST}}])
        archive.writestr("data/tweets.js", f"window.YTD.tweets.part0 = {posts}")
    assert texts(tmp_path / "a.zip") == [FIRST]


def test_a_chat_keeps_only_what_people_typed(save):
    assert texts(INPUTS / "chat_markers.txt") == [
        "انا مش عارف اعمل ايه دلوقتي",
        "ماشي",
        "هو انت رايح فين النهارده",
    ]
    typed = [
        "تم حذف الحساب امس",
        "قال: left",
        "مكالمة فيديو بكرة؟",
        f"{FIRST}\n[1/3/24, 9:00] a: {SECOND}",
    ]
    said = [*typed, f"IMG-1.jpg (file attached)\n{FIRST}", "\u200e<attached: 1-PHOTO.jpg>"]
    said += ["\u200eMissed voice call, \u200eTap to call back", "لقد حذفت هذه الرسالة."]
    said += ["\u200eYou created the group", "\u200fأنشأ سامي هذه المجموعة", "<الوسائط غير مدرجة>"]
    said += [f"\u200f{SECOND}", f"{FIRST} \u200eimage omitted"]
    chat = "".join(f"1/3/24, 9:00 - Ali: {text}\n" for text in said).replace("left", "\u200eleft")
    notice = '1/3/24, 9:00 - Ali changed the subject to "a: b"\n'
    assert texts(save("a.txt", notice + chat)) == [*typed, FIRST, SECOND, FIRST]


def test_a_message_goes_on_through_a_line_that_starts_with_a_time():
    first, second, third, fourth = texts(INPUTS / "chat_continued.txt")
    assert (first, third.strip("<>"), fourth) == (FOUR.texts[0], *FOUR.texts[2:])
    assert second.splitlines() == [FOUR.texts[1], "10:30 - نروح السوق", "وبعدين نرجع البيت"]


@pytest.mark.parametrize("start", ["10:30 - عاجل: ", "1/3/2024, 10:30 - عاجل: ", "[10:30] خبر: "])
@pytest.mark.parametrize(("count", "ending"), [(1, "\n"), (2, "\n"), (1, "\r")])
def test_plain_lines_that_start_with_a_time_are_no_chat(start, count, ending, save):
    lines = [start * (at < count) + text for at, text in enumerate(TEXTS)]
    assert texts(save("a.txt", ending.join(lines))) == lines


def test_subtitles_lose_their_markup_but_no_line_that_was_said_twice(save):
    said = [f"<i>{FIRST}</i>\r\n{{\\an8}}{SECOND}", "لا &amp; لا", "لا &amp; لا", "7"]
    cues = (f"{n}\r\n00:00:0{n},000 --> 00:00:0{n},900\r\n{t}\r\n" for n, t in enumerate(said, 1))
    table = read_table(save("a.srt", "\ufeff" + "\r\n".join(cues)))
    assert table["text"].to_pylist() == [f"{FIRST} {SECOND}", "لا & لا", "لا & لا", "7"]
    assert table["end"][0].as_py() == "00:00:01.900"
    vtt = f"WEBVTT\n\nfirst\n00:01.000 --> 00:02.000\n<v Ali>{FIRST}\n\nNOTE a remark\n\n"
    assert texts(save("a.vtt", f"{vtt}second\n00:02.000 --> 00:03.000\n{SECOND}")) == [
        FIRST,
        SECOND,
    ]


@pytest.mark.parametrize(
    "cue", ["00:00:0{0},000 --> 00:00:0{0},900\n{1}\n\n", "0:00:0{0}.000,0:00:0{0}.900\n{1}\n\n"]
)
def test_subtitles_that_have_no_numbers(cue, save):
    path = save("a.txt", "".join(cue.format(*each) for each in enumerate(TEXTS)))
    assert texts(path) == list(TEXTS)


def test_a_caption_that_the_parser_passes_over_is_counted(save):
    cues = [f"{name}\n00:00:01,000 --> 00:00:02,000\n{FIRST}\n\n" for name in ("1", "two")]
    rows, table = read(save("a.srt", "".join(cues)))
    assert (len(rows), +table.skipped) == (1, {"bad_captions": 1})


def test_lists_of_texts_under_their_labels_are_a_question(save):
    with pytest.raises(InputError, match="texts under EG, KW"):
        texts(save("a.json", json.dumps({"EG": TEXTS[1:], "KW": TEXTS[:1]})))


def test_the_replies_to_a_post_that_has_no_text_are_still_left_out(save):
    replies = {"replies": [{"text": SECOND}]}
    rows, table = read(save("a.json", json.dumps([replies, {"text": FIRST} | replies])))
    assert [row["text"] for row in rows] == [None, FIRST]
    assert "Left out the texts under replies (2)." in table.notes
