"""Downloading a known source into a workspace, cleaned for training and evaluation."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from nadi_core.corpus import Corpus
from nadi_core.data.messages import Message
from nadi_core.errors import InputError, NadiError
from nadi_core.model.storage import load_model
from nadi_core.resources import SHIPPED_MODEL
from nadi_core.support.arrays import Ints
from nadi_core.text.normalising import row_hashes, same_as_any
from nadi_core.workspace.cache import Arrays, Progress, by_steps, no_progress
from nadi_core.workspace.corpora import CorpusStore, Entry
from nadi_core.workspace.sources import QADI_TEST, SOURCES, Remote, find_source, mask

DOWNLOADING = "Downloading"
MASKING = "Masking handles and links"
PREPARING = "Preparing the tweets"
DEV_ROWS_PER_COUNTRY = 150

_SILENCE_SECONDS = 30


@dataclass(frozen=True)
class Fetched:
    """The corpora that a source became, and sentences on what was done to its rows."""

    entries: list[Entry]
    notes: list[str]


def fetch(
    workspace: CorpusStore,
    name: str,
    progress: Progress = no_progress,
    *,
    public: bool = False,
    overwrite: bool = False,
) -> Fetched:
    """Download one of `SOURCES`, unless it is there already. A failed download stores nothing."""
    source = find_source(name)
    public = public or source.public
    present = [] if overwrite else _stored_corpora(workspace, name)
    if len(present) == len(source.roles) and all(entry.public >= public for entry in present):
        return Fetched(present, [f"{name} is here already; --overwrite downloads it again."])

    notes = []
    if name == "qadi-test":
        parts = _download(source.files, progress)
    else:
        test, *parts = _download([QADI_TEST, *source.files], progress)
        tweets = Corpus.join(parts, name)
        hashes = by_steps(len(tweets), partial(_hash_rows, tweets), progress, PREPARING)["hashes"]
        leaked = same_as_any(hashes, test.row_hashes)
        notes.append(
            f"Rows dropped: {leaked.sum():,} that the QADI test set has, "
            f"and {(hashes == 0).sum():,} with no Arabic."
        )
        kept = ~leaked & (hashes != 0)
        parts = [tweets.take(kept)]
        if name == "qadi":
            parts = list(_set_dev_aside(parts[0], hashes[kept]))
            notes.append(f"Set aside {len(parts[1]):,} rows that the shipped model has not seen.")

    entries = [
        workspace.add(corpus, part, role, public=public, overwrite=True, source=name)
        for (corpus, role), part in zip(source.roles.items(), parts, strict=True)
    ]
    return Fetched(entries, notes)


def _stored_corpora(workspace: CorpusStore, source: str) -> list[Entry]:
    """Return the source's corpora that are stored, and refuse if the user's own has such a name."""
    stored = {entry.name: entry for entry in CorpusStore(workspace.home).entries()}
    present = [stored[name] for name in SOURCES[source].roles if name in stored]
    for entry in present:
        if entry.source != source:
            raise InputError(Message("download_name_taken", name=entry.name, source=source))
    return present


def _download(remotes: Sequence[Remote], progress: Progress) -> list[Corpus]:
    with TemporaryDirectory(prefix="nadi-") as scratch:
        for done, remote in enumerate(remotes):
            for share in _download_file(remote, Path(scratch, remote.file_name)):
                progress((done + share) / len(remotes), DOWNLOADING)
        progress(0.0, MASKING)
        return [_read_masked(remote, Path(scratch, remote.file_name)) for remote in remotes]


def _download_file(remote: Remote, target: Path) -> Iterator[float]:
    """Write the file to `target`, and yield the share that is done as it goes."""
    import httpx

    url, digest = remote.url, hashlib.sha256()
    yield 0.0
    try:
        with httpx.stream("GET", url, follow_redirects=True, timeout=_SILENCE_SECONDS) as response:
            if not response.is_success:
                status = f"{response.status_code} {response.reason_phrase}"
                raise NadiError(Message("download_refused", url=url, status=status))
            size = int(response.headers.get("content-length", 0))
            with target.open("wb") as file:
                for chunk in response.iter_bytes():
                    file.write(chunk)
                    digest.update(chunk)
                    yield response.num_bytes_downloaded / size if size else 0.0
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = str(error).rstrip(".") or type(error).__name__
        raise NadiError(Message("download_unreachable", url=url, cause=cause)) from error
    if remote.sha256 not in (None, digest.hexdigest()):
        raise NadiError(Message("download_altered", url=url))


def _read_masked(remote: Remote, path: Path) -> Corpus:
    try:
        corpus = remote.read(path)
    except (InputError, KeyError) as error:
        # The error may quote a tweet, so it is not passed on.
        raise NadiError(Message("download_not_a_table", url=remote.url)) from error
    return replace(corpus, texts=tuple(map(mask, corpus.texts)))


def _hash_rows(tweets: Corpus, rows: slice) -> Arrays:
    return {"hashes": row_hashes(tweets.texts[rows])}


def _set_dev_aside(tweets: Corpus, hashes: Ints) -> tuple[Corpus, Corpus]:
    """Split tweets into training rows and dev rows, with equally many dev rows for each country.

    A dev row has no copy among the training rows, and the shipped model has never seen it.
    """
    # Going by hash is as good as shuffling, and gives everyone the same dev set.
    _, first, copies = np.unique(hashes, return_index=True, return_counts=True)
    candidates = first[copies == 1]
    shipped = load_model(SHIPPED_MODEL).provenance
    for seen in (shipped.training_hashes, shipped.dev_hashes):
        if seen is not None:
            candidates = candidates[~np.isin(hashes[candidates], seen)]

    gold = tweets.gold_array[candidates]
    by_country = [candidates[gold == code] for code in tweets.labels]
    size = min(DEV_ROWS_PER_COUNTRY, min(map(len, by_country), default=0) // 2)
    if not size:
        raise NadiError(Message("download_too_few_rows", name=tweets.name))
    in_dev = np.zeros(len(tweets), dtype=bool)
    in_dev[np.concatenate([rows[:size] for rows in by_country])] = True
    return tweets.take(~in_dev), tweets.take(in_dev)
