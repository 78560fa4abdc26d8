"""One reader takes every format, however it was saved."""

import bz2
import gzip
import io
import json
import lzma
import sys
import zipfile
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from nadi_core.data.columns import Columns
from nadi_core.data.reading import read_corpus, read_table
from nadi_core.errors import InputError
from nadi_core.labels import COUNTRIES_AND_MSA
from nadi_core.support.limits import UPLOAD
from tests.files.samples import (
    COUNTRY_NAMES,
    GOLD,
    HEADER,
    IDS,
    ROWS,
    TEXTS,
    many,
    quoted,
    unquoted,
    workbook,
)

TABLE = [HEADER, *ROWS]
NADI_ROWS = [(*row[:2], name, "xx_City") for row, name in zip(ROWS, COUNTRY_NAMES, strict=True)]


def parquet(table):
    file = io.BytesIO()
    pq.write_table(table, file)
    return file.getvalue()


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


FORMATS = {
    "a.csv": quoted(TABLE).encode(),
    "a.tsv": unquoted(TABLE).encode(),
    "a.xlsx": workbook(tweets=TABLE),
    "a.jsonl": json_lines({"id": int(i), "text": t, "label": g} for i, t, g in ROWS).encode(),
    "a.parquet": parquet(pa.table({"id": list(map(int, IDS)), "text": TEXTS, "label": GOLD})),
}
SAVED_AS = {
    "nadi2020.tsv": unquoted(
        [["#1 tweet_ID", "#2 tweet_content", "#3 country_label", "#4 province_label"], *NADI_ROWS]
    ),
    "nadi2021.tsv": unquoted(
        [["#1_tweetid", "#2_tweet", "#3_country_label", "#4_province_label"], *NADI_ROWS]
    ),
    "arabic_names.csv": quoted([["المعرّف", "نص التغريدة", "اللهجة"], *ROWS]),
    "semicolons.csv": quoted(TABLE, delimiter=";"),
    "separator_hint.csv": "sep=;\n" + quoted(TABLE, delimiter=";"),
    "bars.txt": unquoted(TABLE, "|"),
    "all_quoted.tsv": quoted(TABLE, delimiter="\t", quoting=1),
    "old_mac.csv": quoted(TABLE, lineterminator="\r"),
    "old_mac_with_a_line_break.csv": quoted(
        [[*row, "a\nb"] for row in TABLE[1:]], lineterminator="\r", quoting=1
    ).replace('"1', '"id","text","label","note"\r"1', 1),
    "spaced.csv": "".join(f'{id_}, "{text}", {label}\n' for id_, text, label in TABLE),
    "no_last_newline.csv": quoted(TABLE).rstrip(),
    "padded.csv": quoted([[*row, "", ""] for row in TABLE]),
    "two_files_joined.csv": "\ufeff" + quoted(TABLE[:3]) + "\ufeff" + quoted([HEADER, *ROWS[2:]]),
    "no_header.csv": quoted(ROWS),
    "wrong_suffix.csv": unquoted(TABLE),
    "big_endian.txt": unquoted(TABLE).encode("utf-16-be"),
    "title.xlsx": workbook(notes=[["Collected in May"]], data=[["Sample"], [], *TABLE]),
    "twitter.jsonl": json_lines(
        {"id": float(i), "id_str": i, "text": t[:9], "full_text": t, "lang": "ar", "label": g}
        for i, t, g in ROWS
    ),
}


def contents(corpus):
    return corpus.ids, corpus.texts, corpus.gold


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_plain_and_on_standard_input(name, save, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORMATS[name])))
    for path in (save(name, FORMATS[name]), "-"):
        assert contents(read_corpus(path)) == (IDS, TEXTS, GOLD)


@pytest.mark.parametrize("name", SAVED_AS)
def test_the_same_table_saved_another_way(name, save):
    assert contents(read_corpus(save(name, SAVED_AS[name]))) == (IDS, TEXTS, GOLD)


@pytest.mark.parametrize(
    ("labels", "codes"),
    [
        (("PL", "EG", "MSA", "LB"), ("PS", "EG", "MSA", "LB")),
        (("DOH", "CAI", "MSA", "BEI"), ("QA", "EG", "MSA", "LB")),
        (("ksa", "uae", "United_Arab_Emirates", "الأردن"), ("SA", "AE", "AE", "JO")),
    ],
)
def test_text_and_label_without_a_header(labels, codes, save):
    path = save("test.txt", unquoted(zip(TEXTS, labels, strict=True)))
    corpus = read_corpus(path, labels=COUNTRIES_AND_MSA)
    assert contents(corpus) == (("1", "2", "3", "4"), TEXTS, codes)


def test_the_qadi_test_set_is_read_line_for_line(shared):
    path = shared / "data/QADI_test.txt"
    lines = path.read_bytes().decode("utf-8-sig").rstrip().split("\n")
    corpus = read_corpus(path)
    assert corpus.texts == tuple(line.split("\t")[0] for line in lines)
    assert (len(corpus), corpus.labels) == (3503, COUNTRIES_AND_MSA)


@pytest.mark.parametrize("header", [["No", "Snippet", "Where"], ["", "tweet", "x"]])
@pytest.mark.parametrize(
    "title", [[["Group A", "", "Group B"]], [["Source", "X"], ["Saved", "2026-02-01"], []]]
)
def test_a_header_is_found_under_details_or_the_names_of_groups(title, header, save):
    rows = [*title, header, *ROWS]
    for path in (save("a.csv", quoted(rows)), save("a.xlsx", workbook(a=rows))):
        assert read_corpus(path).texts == TEXTS


def test_plain_lines_keep_commas_quotes_and_empty_lines(save):
    lines = (f"{TEXTS[0]}, {TEXTS[1]}", "", f'"{TEXTS[2]}', f'{TEXTS[3]}"; 12')
    assert read_corpus(save("a.txt", "\n".join(lines) + "\n\n")).texts == lines


def test_a_table_can_be_taken_as_lines(save):
    corpus = read_corpus(save("a.tsv", unquoted(TABLE)), columns=Columns(lines=True))
    assert corpus.texts == tuple(unquoted(TABLE).splitlines())


@pytest.mark.parametrize("separator", [",", "\t"])
def test_quoted_texts_keep_their_separators_and_line_breaks(separator, save):
    texts = (f'{TEXTS[0]}\n"{TEXTS[1]}"', f"a,b\tc\r\n\r\n{TEXTS[2]}", '"', f"{TEXTS[3]}\u2028\r")
    rows = [HEADER, *zip(IDS, texts, GOLD, strict=True)]
    assert read_corpus(save("a.txt", quoted(rows, delimiter=separator))).texts == texts


@pytest.mark.parametrize("separator", [",", "\t"])
def test_stray_quotes_swallow_no_row(separator, save):
    texts = (f'"{TEXTS[0]}', TEXTS[1], f'{TEXTS[2]}"', f'"{TEXTS[3]}')
    rows = [HEADER, *zip(IDS, texts, GOLD, strict=True)]
    assert read_corpus(save("a.txt", unquoted(rows, separator))).texts == texts


@pytest.mark.parametrize("text", ['{}"', '"{}", "a"', '{}\n"a"\\'])
def test_sparks_backslashes_are_undone(text, save):
    texts = tuple(map(text.format, TEXTS))
    cells = ['"' + t.replace("\\", "\\\\").replace('"', '\\"') + '"' for t in texts]
    rows = [HEADER, *zip(IDS, cells, GOLD, strict=True)]
    assert read_corpus(save("a.csv", unquoted(rows, ","))).texts == texts


@pytest.mark.parametrize("separator", [",", "\t"])
def test_odd_rows_far_into_a_file_are_read_as_the_first_are(separator, save, monkeypatch, caplog):
    """The blocks are small, so that many end inside a record, and few have anything odd."""
    monkeypatch.setattr("nadi_core.data.formats.text._BLOCK_BYTES", 500)
    header, *rows = many(1500)
    for row in rows[::7]:
        row[1] = row[1].replace(" ", '\n"x"\n', 1)
    saved = [quoted([row], delimiter=separator) for row in [header, *rows]]
    rows[701][1] = f'"{TEXTS[0]}'
    saved[702] = unquoted([rows[701]], separator) + "\n" + separator + "\n\ufeff" + saved[0]
    corpus = read_corpus(save("a.txt", "".join(saved)))
    assert list(map(list, zip(corpus.ids, corpus.texts, strict=True))) == rows
    assert caplog.messages == ["Empty rows skipped: 2.", "Repeated headers skipped: 1."]
    last = "".join(saved).count("\n") + 1
    with pytest.raises(InputError, match=f"line {last}: expected 2 cells and found 3"):
        read_corpus(save("b.txt", "".join(saved) + unquoted(["abc"], separator)))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1256"])
def test_a_file_longer_than_the_sample_that_tells_its_encoding(encoding, save):
    rows = many(17_000)
    corpus = read_corpus(save("a.csv", quoted(rows).encode(encoding)))
    assert list(map(list, zip(corpus.ids, corpus.texts, strict=True))) == rows[1:]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("text", ["Ĥ½", "\u0600ؿ", "½U"])
def test_utf_8_is_read_as_such_however_messy_it_looks(encoding, text, save):
    assert (
        read_corpus(save("a.csv", f"text\n{text}\n{text}\n".encode(encoding))).texts == (text,) * 2
    )


def test_json_keys_and_types_may_differ_from_row_to_row(save, predict):
    rows = [{"text": TEXTS[0], "n": 1}, {"text": None, "n": "one", "user": {"id": 2**70}}]
    inputs = [row["input"] for row in predict(save("a.jsonl", json_lines(rows)))]
    assert inputs == [rows[0] | {"user": None}, rows[1]]


def test_json_numbers_stay_exact(save):
    columns = {"float": [1, 1e-320, -float("inf")], "long": [1, None, -(2**63)]}
    columns |= {"both": [0.5, 2**53 + 1, None], "yes": [True, False, None], "text": [*TEXTS[:3]]}
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    read = read_table(save("a.jsonl", json_lines(rows))).to_pydict()
    assert read == columns | {"both": ["0.5", str(2**53 + 1), None]}


def test_hugging_face_class_names_are_read(save):
    info = {"info": {"features": {"label": {"names": ["LB", "MA", "EG", "KW"]}}}}
    table = pa.table({"text": TEXTS, "label": [3, 2, 1, 0]})
    path = save(
        "a.parquet", parquet(table.replace_schema_metadata({"huggingface": json.dumps(info)}))
    )
    assert read_corpus(path).gold == GOLD


def test_what_is_guessed_or_passed_over_is_reported(nadi, save):
    path = save("a.csv", quoted([["Sample"], *TABLE[:3], [], HEADER, *ROWS[2:]]).encode("cp1256"))
    assert nadi("predict", path)[2].splitlines() == [
        "Read a.csv as Arabic Windows text (cp1256).",
        "Took line 2 as the header.",
        "Rows of a title skipped at the top: 1.",
        "Empty rows skipped: 1.",
        "Repeated headers skipped: 1.",
    ]


def zipped(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


PACKERS = {
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".zst": lambda data: pa.compress(data, "zstd", asbytes=True),
    ".zip": lambda data: zipped({"May/": "", "May/a": data, "__MACOSX/May/._a": b"\0\5"}),
}


@pytest.mark.parametrize("suffix", PACKERS)
def test_every_format_in_every_compression_within_the_limit(suffix, save):
    for name, content in FORMATS.items():
        path = save(name + suffix, PACKERS[suffix](content))
        assert contents(read_corpus(path)) == (IDS, TEXTS, GOLD)
    large = save(f"b.csv{suffix}", PACKERS[suffix](quoted(ROWS * 500).encode()))
    with pytest.raises(InputError, match=r"limit of 0\.1 MB once unpacked"):
        read_corpus(large, limits=replace(UPLOAD, unpacked_bytes=100_000))
    with pytest.raises(InputError, match="damaged"):
        read_corpus(save("c.csv", large.read_bytes()[:-30]))


def test_a_file_of_an_archive_is_chosen_as_a_sheet_is(save):
    files = {"README": "Hello", "IMG-1.jpg": b"\xff\xd8", "data/a.xlsx": FORMATS["a.xlsx"]}
    assert read_corpus(save("one.zip", zipped(files))).texts == TEXTS
    path = save("a.zip", zipped(files | {"b.csv": "text\n"}))
    with pytest.raises(InputError, match=r"data/a\.xlsx, b\.csv\. Name one with --sheet"):
        read_corpus(path)
    assert read_corpus(path, columns=Columns(sheet="data/a.xlsx")).texts == TEXTS


BROKEN = {
    "wide.csv": (quoted(TABLE) + "5,a,b,KW\n", "line 6: expected 3 cells and found 4"),
    "split.tsv": (unquoted([*TABLE, [TEXTS[0], "KW"]]), "line 6: expected 3 cells and found 2"),
    "cut.csv.gz": (gzip.compress(FORMATS["a.csv"])[:-20], "damaged gzip"),
    "cut.parquet": (FORMATS["a.parquet"][:-20], "damaged Parquet"),
    "cut.xlsx": (FORMATS["a.xlsx"][:-200], "damaged XLSX file: its end is missing.*save it again"),
    "empty.csv": ("\ufeff\r\n", "is empty. Check"),
    "empty.xlsx": (workbook(a=[]), "is empty"),
    "cut.jsonl": (FORMATS["a.jsonl"][:-20], "line 4: not valid JSON"),
    "cut.json": (json.dumps([{"text": TEXTS[0]}] * 2, indent=1)[:-9], "line 6: not valid JSON"),
    "page.xlsx": ("<!DOCTYPE html>\n<table>", "HTML"),
    "a.xml": ("<tweets>\n <tweet>a</tweet>\n</tweets>", "HTML or XML"),
    "a.pdf": (b"%PDF-1.7\n1 0 obj", "format PDF"),
    "old.xls": (b"\xd0\xcf\x11\xe0" + bytes(500), "save it as XLSX"),
    "a.png": (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "not text"),
    "half_a_letter.tsv": (FORMATS["a.tsv"][:-5], "line 5: the bytes are not UTF-8"),
    "two_encodings.csv": (
        quoted(many(9000)).encode() + f"1,{TEXTS[0]}\n".encode("cp1256"),
        "line 9002: the bytes are not UTF-8",
    ),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_file_is_refused_with_the_cause(name, save):
    content, cause = BROKEN[name]
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read_table(save(name, content))


def test_a_missing_file_or_a_folder_is_named(refusal, tmp_path):
    assert "absent.csv: No such file" in refusal("predict", tmp_path / "absent.csv")
    assert str(tmp_path) in refusal("evaluate", tmp_path)
