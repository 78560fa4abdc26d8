"""The manual's Python examples run, and its `nadi` command lines parse."""

import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from nadi_core.cli import _build
from nadi_core.data.writing import write_table
from nadi_core.workspace.sample import sample_corpus

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
# These need a cluster or a server, and test_batch_function.py and tests/app have them.
RUN_ELSEWHERE = re.compile(
    r"^(import|from) (ray|dask|datasets|datatrove|gradio_client|httpx|requests)\b", re.MULTILINE
)


def blocks(page, language):
    return [code for name, code in BLOCK.findall(page.read_text("utf-8")) if name == language]


def pages_with(language):
    found = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", found, ids=lambda page: page.name)


@pages_with("python")
def test_the_python_examples_run(page, tmp_path, monkeypatch):
    """In order, as one session, where each file that they name holds some of the sample."""
    monkeypatch.chdir(tmp_path)
    tweets, names = sample_corpus().take(range(0, 950, 4)), {}
    for code in blocks(page, "python"):
        for name in re.findall(r'"([\w.-]+\.(?:csv|tsv|xlsx|jsonl|parquet))"', code):
            write_table({"id": tweets.ids, "text": tweets.texts, "label": tweets.gold}, name)
        for name in re.findall(r'"([\w.-]+\.txt)"', code):
            Path(name).write_text("\n".join(reversed(tweets.gold)))
        program = compile(code, page.name, "exec")
        if not RUN_ELSEWHERE.search(code):
            exec(program, names)


@pytest.fixture(scope="module")
def subcommand():
    """The command that some words after `nadi` name, and the words that are left for it."""
    root = get_command(_build(""))

    def find(words):
        command = root
        while words and hasattr(command, "commands") and not words[0].startswith("-"):
            assert words[0] in command.commands, f"There is no command {words[0]}."
            command, words = command.commands[words[0]], words[1:]
        return command, words

    return find


@pages_with("sh")
def test_whole_command_lines_parse(page, subcommand):
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        found = re.search(r"(?:^|[|&] |=\S+ |bin/)nadi (.*?)(?: [|>&#].*)?$", line.strip())
        if found and "--help" not in line:
            command, words = subcommand(shlex.split(found[1]))
            command.make_context("nadi", words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_in_sentences_have_the_options_named(page, subcommand):
    for span in re.findall(r"`nadi\s([^`]+)`", BLOCK.sub("", page.read_text("utf-8"))):
        command, words = subcommand(span.split())
        options = {"--help", *(o for p in command.params for o in [*p.opts, *p.secondary_opts])}
        assert set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", " ".join(words))) <= options, span
