"""The texts are found in exports of any shape, whole, and mended where they were garbled."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from nadi_core.data.columns import Columns
from nadi_core.data.mending import mended
from nadi_core.data.reading import read_corpus, read_table
from nadi_core.errors import InputError
from tests.files.samples import GOLD, HEADER, IDS, ROWS, TEXTS, quoted

POSTS = [{"id": id_, "text": text} for id_, text, _ in ROWS]
TITLE = "تقرير عن حالة الطقس في المنطقة خلال الأسبوع"
CUT = "RT @someone: والله…"


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def each(shape):
    return [shape(id_, text) for id_, text, _ in ROWS]


EXPORTS = {
    "status_and_data.json": json.dumps({"message": "تم بنجاح", "result": {"items": POSTS}}),
    "post_and_comments.json": json.dumps({"post": {"text": TITLE}, "comments": POSTS}),
    "videos.jsonl": lines({"title": TITLE, "tags": [TITLE], "comments": [p]} for p in POSTS),
    "pages.json": json.dumps([{"data": POSTS[:3]}, {"meta": {}}, {"data": POSTS[3:]}], indent=1),
    "printed_pages.txt": "\n".join(json.dumps({"data": [p]}, indent=2) for p in POSTS),
    "list_of_pages.json": json.dumps([POSTS[:2], POSTS[2:]]),
    "stream.jsonl": lines({"data": p, "includes": {"tweets": [{"text": TITLE}]}} for p in POSTS),
    "script.js": f"var posts = {json.dumps(POSTS)};",
    "by_id.json": json.dumps(dict(zip(IDS, TEXTS, strict=True))),
    "records_by_id.json": json.dumps({p["id"]: {"text": p["text"]} for p in POSTS}),
    "pandas_index.json": json.dumps(dict(enumerate(POSTS))),
    "pandas_split.json": json.dumps({"columns": HEADER, "index": [0, 1, 2, 3], "data": ROWS}),
    "pandas_table.json": json.dumps({"schema": {"fields": [{"name": "id"}]}, "data": POSTS}),
    "lists.json": json.dumps({"id": IDS, "tweet": TEXTS}),
    "search_hits.json": json.dumps(
        {"hits": {"hits": each(lambda i, t: {"_id": i, "_source": {"body": t}})}}
    ),
    "youtube.json": json.dumps(
        {"items": each(lambda i, t: {"id": i, "snippet": {"top": {"textOriginal": t}}})}
    ),
    "telegram.json": json.dumps(
        {"messages": each(lambda i, t: {"id": i, "text": [t[:2], {"type": "b", "text": t[2:]}]})}
    ),
    "facebook.json": json.dumps(
        {"messages": each(lambda i, t: {"id": i, "content": t.encode().decode("latin-1")})}
    ),
    "hashtags.json": json.dumps(
        [p | {"entities": {"hashtags": [{"text": TITLE}] * 3}, "replies": [p]} for p in POSTS]
    ),
    "long_posts.jsonl": lines(each(lambda i, t: {"id": i, "text": CUT, "note_tweet": {"text": t}})),
    "retweets.jsonl": lines(
        each(lambda i, t: {"id": i, "full_text": CUT, "retweeted_status": {"full_text": t}})
    ),
    "v2_retweets.jsonl": lines(
        each(
            lambda i, t: {
                "data": [
                    {"id": i, "text": CUT, "referenced_tweets": [{"type": "retweeted", "id": "9"}]}
                ],
                "includes": {"tweets": [{"id": "8", "text": TITLE}, {"id": "9", "text": t}]},
            }
        )
    ),
    "flattened.csv": quoted(
        [
            ["id", "text", "extended_tweet.full_text"],
            [IDS[0], TEXTS[0], ""],
            *each(lambda i, t: [i, CUT, t])[1:],
        ]
    ),
    "title_pairs.csv": "Query,dialects\nContent,All posts\n\n"
    + quoted([["post_id", "Author", "Snippet"], *each(lambda i, t: [i, "a", t])]),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_the_posts_of_an_export(name, save):
    corpus = read_corpus(save(name, EXPORTS[name]))
    assert (corpus.ids, corpus.texts) == (IDS, TEXTS)


@pytest.mark.parametrize("document", [TEXTS, ROWS, {"title": TITLE, "sentences": TEXTS}])
def test_texts_that_have_no_key(document, save):
    assert read_corpus(save("a.json", json.dumps(document))).texts == TEXTS


@pytest.mark.parametrize("rows", [TEXTS, ROWS, each(lambda i, t: {"c1": i, "c2": t})])
def test_a_line_is_one_row_whatever_its_shape(rows, save):
    assert read_corpus(save("a.jsonl", lines(rows))).texts == TEXTS


def test_of_two_lists_one_must_be_chosen(save):
    path = save("a.json", json.dumps({"name": TITLE, "train": POSTS[:3], "test": POSTS[3:]}))
    with pytest.raises(InputError, match=r"texts under train, test\. Name one with --sheet"):
        read_corpus(path)
    for columns in (Columns(sheet="test"), Columns("test.text")):
        assert read_corpus(path, columns=columns).texts == TEXTS[3:]
    assert read_corpus(path, columns=Columns("name")).texts == (TITLE,)


def test_a_dotted_path_names_any_column(save, tmp_path, predict):
    rows = each(lambda i, t: {"text": TITLE, "user": {"id": i, "about": {"bio": t}}})
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "a.parquet")
    nested = save("a.json", json.dumps({"data": rows}))
    for path, start in [(tmp_path / "a.parquet", ""), (nested, ""), (nested, "data.")]:
        corpus = read_corpus(path, columns=Columns(f"{start}user.about.bio", f"{start}user.id"))
        assert (corpus.ids, corpus.texts) == (IDS, TEXTS)
    assert predict(nested, "--group-by", "user.id")[0]["input"]["user.id"] == IDS[0]
    with pytest.raises(InputError, match=r"no column 'user\.bio'.*user\.about\.bio"):
        read_corpus(nested, columns=Columns("user.bio"))


@pytest.mark.parametrize(
    "time",
    [
        "3/14/26, 9:00\u202fPM -",
        "\u200e[14/03/2026, 21:00:05]",
        "[21:00, 14.3.2026]",
        "14.03.26, 21:00 –",
        "2026-03-14 21:00:05",
        "١٤\u200f/٣\u200f/٢٠٢٦، ٩:٠٠ م -",
    ],
)
def test_a_chat_gives_its_messages_without_its_notices(time, save):
    said = [TITLE, f"سارة: {TEXTS[0]}\n\n{TEXTS[1]}: 1, 2", "سارة: <Media omitted>", "Ali: hi"]
    table = read_table(save("a.txt", "".join(f"{time} {line}\r\n" for line in said)))
    assert table["sender"].to_pylist() == ["سارة", "Ali"]
    assert table["text"].to_pylist() == [f"{TEXTS[0]}\n\n{TEXTS[1]}: 1, 2", "hi"]


def test_lines_above_a_chat_are_counted(save, caplog):
    chat = "".join(f"14/03/2026 , 21:00 - Ali: {text}\n" for text in TEXTS)
    assert read_corpus(save("a.txt", f"{TITLE}\n\n{chat}")).texts == TEXTS
    assert "title skipped at the top: 1." in caplog.text


@pytest.mark.parametrize("dialect", [{}, {"delimiter": ";"}, {"delimiter": "\t"}, {"quoting": 1}])
def test_a_chat_that_a_spreadsheet_split_and_saved(dialect, save):
    texts = (f'{TEXTS[0]} "a"', *TEXTS[1:])
    rows = [["14/03/2026", f" 21:00 - سارة: {text}"] for text in texts]
    assert read_corpus(save("a.csv", quoted(rows, **dialect))).texts == texts


@pytest.mark.parametrize(
    ("layout", "gold"), [("سارة, [14.03.2026 21:00]\n{1}\n\n", None), ("__label__{2} {1}\n", GOLD)]
)
def test_telegrams_and_fasttexts_lines(layout, gold, save):
    corpus = read_corpus(save("a.txt", "".join(layout.format(*row) for row in ROWS)))
    assert (corpus.texts, corpus.gold) == (TEXTS, gold)


GARBLED = {
    "latin-1": lambda text: text.encode().decode("latin-1"),
    "twice": lambda text: text.encode().decode("latin-1").encode().decode("latin-1"),
    "cp1252": lambda text: text.encode().decode("cp1252", "ignore"),
    "mac": lambda text: text.encode().decode("mac_roman"),
    "utf-8 as cp1256": lambda text: text.encode().decode("cp1256"),
    "cp1256 as latin-1": lambda text: text.encode("cp1256").decode("latin-1"),
    "bytes": lambda text: repr(text.encode()),
    "json": lambda text: json.dumps(text)[1:-1],
    "entities": lambda text: text.encode("ascii", "xmlcharrefreplace").decode(),
    "R": lambda text: "".join(c if c.isascii() else f"<U+{ord(c):04X}>" for c in text),
}


@pytest.mark.parametrize("damage", GARBLED)
def test_garbled_texts_are_mended_and_counted(damage, save, caplog):
    texts = [TEXTS[0], *map(GARBLED[damage], TEXTS[1:])]
    assert read_corpus(save("a.csv", quoted(zip(texts)))).texts == TEXTS
    assert "written-out escapes: 3." in caplog.text


@pytest.mark.parametrize(
    "text", ["طظ طظ يا ططط", "déjà vu, ÉTÉ À ÖÄÜß", r"C:\users\x", "a &amp; b", "طيب ظبط § ±"]
)
def test_a_sound_text_is_left_alone(text):
    assert mended(text) == text
