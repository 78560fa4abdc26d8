"""Records can be written back just as the file had them."""

import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from nadi_core.data.columns import Columns
from nadi_core.data.reading import read_corpus, read_table
from nadi_core.data.stream import is_readable
from nadi_core.data.table import open_table
from nadi_core.data.writing import as_is_writer, output_name
from nadi_core.errors import InputError
from tests.files.samples import INPUTS, TEXTS, many, quoted, unquoted, workbook

HEADER, *ROWS = many(900)
GARBLED = TEXTS[0].encode().decode("latin-1")


def copy_rows(source, target, step=1):
    with (
        open_table(source, Columns(), originals=True) as table,
        as_is_writer(target, table) as write,
    ):
        rows = pa.concat_batches([chunk.rows for chunk in table])
        write(rows.take(list(range(0, len(rows), step))))
    return target


# Each file's start, and its records.
FILES = {
    "a.txt": ("", [f" {text}\r\n" for _, text in ROWS]),
    "a.jsonl": (
        "\ufeff",
        [json.dumps({"text": t, "n": 1.0}, separators=",:") + "\n" for _, t in ROWS],
    ),
    "b.jsonl": ("", [f'{{"text": "{t}",  "meta": {{"n": 1.50}}}}\r\n' for _, t in ROWS]),
    "c.jsonl": ("", [f'{{"text": "{t}\t\\ud83d", "n": [NaN]}}\n' for _, t in ROWS]),
    "a.csv": ("\ufeffid;text\r\n", [quoted([[i, f'{t}\n"a"']], delimiter=";") for i, t in ROWS]),
    "a.tsv": (unquoted([HEADER]), [f'{id_}\t"{text}\n' for id_, text in ROWS]),
    "chat.txt": ("", [f"1/3/24, 9:00 - Ali: {text}\nmore\n" for _, text in ROWS]),
}


@pytest.mark.parametrize("name", FILES)
def test_the_records_of_a_text_file_keep_their_bytes(name, save, tmp_path, monkeypatch):
    monkeypatch.setattr("nadi_core.data.formats.text._BLOCK_BYTES", 5000)
    start, records = FILES[name]
    source = save(name, start + "".join(records))
    written = copy_rows(source, tmp_path / f"out-{name}.gz", step=2).read_bytes()
    assert gzip.decompress(written).decode() == start + "".join(records[::2])


@pytest.mark.parametrize("name", ["excel_cp1256.csv", "excel_unicode.txt", "mojibake.csv"])
def test_neither_the_encoding_nor_a_garbled_text_is_changed(name, tmp_path):
    assert copy_rows(INPUTS / name, tmp_path / name).read_bytes() == (INPUTS / name).read_bytes()


@pytest.mark.parametrize("name", ["captions.vtt", "api_pages.jsonl", "tweets.js", "one_table.zip"])
def test_other_records_are_read_back_the_same(name, tmp_path):
    again = read_corpus(copy_rows(INPUTS / name, tmp_path / name))
    assert again.fingerprint == read_corpus(INPUTS / name).fingerprint


def test_a_shard_of_one_line_and_no_suffix_keeps_its_bytes(save, tmp_path):
    line = f'{{"text":"{TEXTS[0]}","a":1.50}}\n'
    assert copy_rows(save("part-7", line), tmp_path / "out").read_bytes() == line.encode()


def test_typed_rows_keep_their_types_and_are_not_mended(save, tmp_path):
    table = pa.table({"text": pa.array([GARBLED, None]).dictionary_encode(), "n": [[1], None]})
    table = table.append_column("user", pa.array(["a", "b"], pa.string_view()))
    pq.write_table(table, tmp_path / "a.parquet")
    written = pq.read_table(copy_rows(tmp_path / "a.parquet", tmp_path / "b.parquet"))
    assert (written.to_pylist(), written.schema.types[:2]) == (
        table.to_pylist(),
        table.schema.types[:2],
    )
    book = copy_rows(save("a.xlsx", workbook(a=[HEADER, [1, GARBLED]])), tmp_path / "b.xlsx")
    assert read_table(book, columns=Columns("id")).to_pylist() == [{"id": 1, "text": GARBLED}]


def test_a_name_of_another_format_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"end the output's name in \.tsv"):
        copy_rows(INPUTS / "clean.tsv", tmp_path / "out.csv")


def test_names_tell_what_is_readable_and_what_it_becomes():
    names = ["a.CSV.gz", "RC_2024-01.zst", "part.0001.gz", "a.srt", "a.tar.gz", "README", "a.md"]
    assert list(map(output_name, filter(is_readable, names))) == [
        "a.CSV.gz",
        "RC_2024-01.jsonl.zst",
        "part.0001.jsonl.gz",
        "a.jsonl",
    ]
