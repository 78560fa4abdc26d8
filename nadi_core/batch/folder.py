"""Labelling a corpus of many shards into a folder, in a way that can be stopped and resumed."""

import errno
import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import metadata
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from nadi_core.batch.journal import Journal, claim_outputs, record_finished
from nadi_core.batch.options import Options
from nadi_core.batch.run import Labeller
from nadi_core.batch.shards import JOURNAL_NAME, Shard, find_shards
from nadi_core.batch.small_files import label_together
from nadi_core.batch.summary import Summary
from nadi_core.batch.workers import Advance, run_tasks
from nadi_core.data.messages import FileError
from nadi_core.data.stream import FilePath, split_name
from nadi_core.data.writing import OUTPUT_SUFFIXES, output_file, output_name
from nadi_core.errors import InputError, NadiError
from nadi_core.model.model import Model

# One task is a large file, or as many small ones as stay within both of these.
_TASK_BYTES, _TASK_FILES = 1_000_000, 100
# Of the notes of one kind, a run shows only this many.
_NOTES_SHOWN = 3


@dataclass
class FolderSummary:
    """What `predict_folder` did. A file goes by its path below the folder that was read.

    Attributes:
        total: The rows and words of every file that has an output, whether this run or an earlier
            one wrote it, and the first few notes of each kind.
        written: The files that this run labelled.
        skipped: The files whose outputs were finished already.
        failed: For each file that could not be labelled, the reason.
    """

    total: Summary = field(default_factory=Summary)
    written: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)


class _Job(NamedTuple):
    """One shard, and the path of its output inside the output folder."""

    source: Path
    name: str
    output: str
    size: int
    # Changes whenever the shard, the model or an option does.
    made_from: str


def predict_folder(
    model: Model,
    sources: FilePath | Sequence[FilePath],
    folder: FilePath,
    options: Options | None = None,
    progress: Callable[[float], object] | None = None,
) -> FolderSummary:
    """Write one output for each file of a corpus, with the same relative path, format and packing.

    An output is skipped if an earlier run finished it from the same input, model and options. A
    file that cannot be read is reported in the result, and the others are labelled all the same.

    Args:
        model: The model, as `nadi_core.load` returns it.
        sources: One or more files, folders or patterns such as `crawl/**/*.jsonl.gz`.
        folder: Where to write. It is made if need be, and may lie inside a source.
        options: The options of `nadi predict`, which apply to each file by itself. With `jobs`
            above 1, a script must make this call under `if __name__ == "__main__":`.
        progress: Called now and then with the share of the work that is done, from 0 to 1.

    Returns:
        The totals, and which files were written, skipped or failed.

    Raises:
        NadiError: There is nothing to read, an option cannot be used, or an output would replace
            a file that nadi did not write. Nothing has been written then.

    Example:
        >>> import nadi_core
        >>> Path("crawl").mkdir()
        >>> _ = Path("crawl/a.txt").write_text("إنت عامل إيه النهارده\\nhello\\n", "utf-8")
        >>> run = predict_folder(nadi_core.load(), "crawl", "egypt", Options(keep="EG", as_is=True))
        >>> run.written, run.total.kept_rows
        (['a.txt'], {'EG': 1})
    """
    options, folder = options or Options(), Path(folder).expanduser()
    if options.submission:
        raise InputError("A submission is made from one file; name that file, and no folder.")
    if folder.is_file() or (not folder.exists() and split_name(folder.name)[1] in OUTPUT_SUFFIXES):
        raise InputError(f"Several files need a folder to be written to, and {folder} is a file.")
    journal = Journal(folder)
    given = [sources] if isinstance(sources, str | PathLike) else list(sources)
    shards, notes = find_shards(_without_own_outputs(given, folder, journal), exclude=folder)
    jobs = _plan(shards, _settings(model, options), as_is=options.as_is)
    finished = {job: journal.finished(job.output, job.made_from) for job in jobs}
    to_do = [job for job in jobs if finished[job] is None]

    tasks = list(_tasks(to_do, options))
    # A lone task has all the cores to itself.
    labeller = Labeller(model, options if len(tasks) == 1 else replace(options, jobs=1))
    _check_outputs(to_do, shards, folder, journal)
    folder.mkdir(parents=True, exist_ok=True)
    if unclaimed := [job.output for job in to_do if job.output not in journal.claimed]:
        claim_outputs(folder, unclaimed)
    size = max(sum(job.size for job in to_do), 1)
    work = partial(_run_task, labeller, folder)
    done = run_tasks(work, tasks, options.jobs, lambda read: progress and progress(read / size))
    outcomes = {job: outcome for task in done for job, outcome in task.items()}

    result, notes_by_file = FolderSummary(Summary(notes=notes)), {}
    for job in jobs:
        outcome = outcomes.get(job, finished[job])
        if isinstance(outcome, Summary):
            (result.written if job in outcomes else result.skipped).append(job.name)
            result.total.add_counts(outcome)
            notes_by_file[job.name] = outcome.notes if job in outcomes else []
        else:
            stale = " Its output from an earlier run is still there."
            result.failed[job.name] = f"{outcome}{stale * (folder / job.output).exists()}"
    result.total.notes += _condensed(notes_by_file)
    return result


def _without_own_outputs(sources: list[FilePath], folder: Path, journal: Journal) -> list[FilePath]:
    """Drop the outputs of earlier runs, which a shell brings in when it expands `corpus/*`."""
    outputs = {Path(name) for name in journal.claimed}
    own = {Path(), *outputs, *(parent for output in outputs for parent in output.parents)}
    real = folder.resolve()

    def is_own(source: FilePath) -> bool:
        path = Path(source).resolve()
        return path.is_relative_to(real) and path.relative_to(real) in own

    return [source for source in sources if not is_own(source)] or sources


def _settings(model: Model, options: Options) -> str:
    """Describe all that an output depends on, other than its input."""
    version = ""
    with suppress(metadata.PackageNotFoundError):
        version = metadata.version("nadi")
    return repr([version, model.fingerprint, model.use_names, replace(options, jobs=1)])


def _plan(shards: Sequence[Shard], settings: str, *, as_is: bool) -> list[_Job]:
    usual = [shard.name.with_name(output_name(shard.name.name, as_is)) for shard in shards]
    uses, jobs = Counter(usual), []
    for (path, name), output in zip(shards, usual, strict=True):
        if uses[output] > 1 and output != name:
            # a.txt beside a.jsonl becomes a.txt.jsonl.
            output = name.with_name(name.name + "".join(split_name(output.name)[1:]))
        size, stamp = 0, None
        # A broken link is reported with the other files that cannot be read.
        with suppress(OSError):
            status = path.stat()
            # Copying can give another file the old time of modification, but not of change.
            size, stamp = status.st_size, (status.st_mtime_ns, status.st_ctime_ns)
        made_from = hashlib.sha256(repr([settings, size, stamp]).encode()).hexdigest()[:32]
        jobs.append(_Job(path, name.as_posix(), output.as_posix(), size, made_from))
    return jobs


def _check_outputs(
    jobs: Sequence[_Job], shards: Sequence[Shard], folder: Path, journal: Journal
) -> None:
    in_the_way = [job for job in jobs if (folder / job.output).exists()]
    inputs = {_identity(shard.path) for shard in shards} if in_the_way else set()
    for job in in_the_way:
        if _identity(target := folder / job.output) in inputs:
            raise InputError(f"{target} would replace an input; choose another folder to write to.")
        if job.output not in journal.claimed:
            raise InputError(
                f"{target} exists, and no earlier run over a folder wrote it. "
                "Move it away, or choose another folder to write to."
            )
    # Outputs that lay among the inputs under other names would be read by the next run.
    if (folder / shards[0].name).resolve() == shards[0].path.resolve():
        raise InputError(f"{folder} is the folder that is read; choose another to write to.")


def _identity(path: Path) -> tuple[int, int] | None:
    """Return what all the names of one file have in common, or None if there is no such file."""
    with suppress(OSError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return None


def _tasks(jobs: Sequence[_Job], options: Options) -> Iterator[list[_Job]]:
    """Group the small files. The largest files come first, so that the cores finish together."""
    # These options look at a whole file before they answer any of its rows.
    alone = options.adapt or options.group_by is not None
    task: list[_Job] = []
    size = 0
    for job in sorted(jobs, key=lambda job: -max(job.size, _TASK_BYTES)):
        if task and (alone or size + job.size > _TASK_BYTES or len(task) == _TASK_FILES):
            yield task
            task, size = [], 0
        task.append(job)
        size += job.size
    if task:
        yield task


def _run_task(
    labeller: Labeller, folder: Path, jobs: list[_Job], advance: Advance
) -> dict[_Job, Summary | str]:
    """Label some shards, and return each one's summary or the reason why it failed."""
    outcomes: dict[_Job, Summary | str] = {}
    if len(jobs) > 1:
        # Whatever goes wrong here is met again below, where it is clear which file is at fault.
        with suppress(Exception):
            files = [(job.source, folder / job.output) for job in jobs]
            for job, summary in zip(jobs, label_together(labeller, files), strict=False):
                outcomes[job] = summary
        advance(sum(job.size for job in outcomes))
    for job in jobs[len(outcomes) :]:
        try:
            outcomes[job] = _label_shard(labeller, job, folder / job.output, advance)
        except Exception as error:
            if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise
            outcomes[job] = str(error) if isinstance(error, NadiError) else repr(error)
    written = [(job, outcome) for job, outcome in outcomes.items() if isinstance(outcome, Summary)]
    record_finished(folder, [(job.output, job.made_from, summary) for job, summary in written])
    return outcomes


def _label_shard(labeller: Labeller, job: _Job, target: Path, advance: Advance) -> Summary:
    share_done = 0.0

    def reach(share: float) -> None:
        nonlocal share_done
        advance((share - share_done) * job.size)
        share_done = share

    try:
        return labeller.label_file(job.source, target, lambda _rows, share: reach(share or 0.0))
    except FileError as error:
        # A filter that kept nothing leaves an empty file of lines, but never an empty Parquet file.
        if error.kind != "empty" or split_name(target.name)[1] in (".parquet", ".xlsx"):
            raise
        with output_file(target):
            return Summary()
    finally:
        reach(1.0)


def _condensed(notes_by_file: dict[str, list[str]]) -> Iterator[str]:
    """Yield the first few notes of each kind with their files' names, and count the rest."""
    by_kind: dict[str, list[str]] = {}
    for name, notes in notes_by_file.items():
        for note in notes:
            kind = getattr(note, "kind", note.partition(":")[0])
            by_kind.setdefault(kind, []).append(note if name in note else f"{name}: {note}")
    for notes in by_kind.values():
        yield from notes[:_NOTES_SHOWN]
        if (more := len(notes) - _NOTES_SHOWN) > 0:
            yield f"Further notes of this kind: {more:,}. They are in the output's {JOURNAL_NAME}."
