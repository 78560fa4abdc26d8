"""Background jobs, and what becomes of a visitor's files."""

import os
import subprocess
import sys
import tempfile
import time
from multiprocessing import active_children
from pathlib import Path

import pytest

from nadi_core.corpus import Corpus
from nadi_core.errors import AppError, InputError
from nadi_core.ui.server.jobs import MAX_UNFINISHED, Jobs
from nadi_core.ui.server.visitors import GRACE_SECONDS, IDLE_SECONDS, MAX_UPLOADS, Visitors
from tests.served import jobs_in_threads


def linger(note, progress):
    """Leave a temporary file, say where, and never end."""
    note.write_text(f"{os.getpid()} {tempfile.mkstemp()[1]}")
    progress(0.5, "")
    time.sleep(600)


def listed(*things):
    return list(things)


def refuse():
    raise InputError("No room.")


def finished(job):
    assert job.done.wait(60)
    return job.outcome()


def test_a_job_reports_takes_its_turn_and_leaves_nothing_when_stopped(tmp_path, eventually):
    jobs, note = Jobs(), tmp_path / "note"
    slow = jobs.get("job_map", linger, note)
    assert eventually(lambda: slow.share == 0.5)
    behind = jobs.get("job_map", os.getpid)
    assert finished(jobs.get("job_index", os.getppid)) == os.getpid()
    assert behind.share is None

    jobs.stop(slow)
    with pytest.raises(AppError, match="stopped"):
        jobs.get("job_map", linger, note).outcome()
    assert finished(behind)
    pid, left = note.read_text().split()
    assert int(pid) not in [child.pid for child in active_children()]
    assert not Path(left).exists()


def test_a_refusal_is_final_and_a_dead_worker_may_be_tried_again():
    jobs = Jobs()
    refused, died = jobs.get("a", refuse), jobs.get("b", os._exit, 1)
    with pytest.raises(InputError, match="No room"):
        finished(refused)
    with pytest.raises(AppError, match="crashed"):
        finished(died)
    assert (refused.worth_retrying, died.worth_retrying) == (False, True)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_worker_does_not_outlive_a_killed_server(tmp_path, eventually):
    note = tmp_path / "note"
    program = (
        "import pathlib, sys; from tests.app.test_jobs import Jobs, linger;"
        "Jobs().get('a', linger, pathlib.Path(sys.argv[1])).done.wait()"
    )
    root, env = Path(__file__).parents[2], os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", program, note], cwd=root, env=env) as server:
        started = eventually(lambda: note.exists() and note.read_text())
        server.kill()
    status = Path("/proc", started.split()[0], "status")
    assert eventually(lambda: not status.exists() or "zombie" in status.read_text())


def test_results_about_uploads_stay_within_their_bytes_and_the_stalest_uploads_go():
    jobs = Jobs(upload_bytes=350_000)

    def ask(upload, size=100_000):
        job = jobs.get("a", os.urandom, size, of=upload)
        finished(job)
        return job

    with jobs_in_threads():
        shared, tiny, used = ask(None), ask("tiny", 10), ask("used")
        stale, made_from_it = ask("stale"), ask("stale", 10)
        ask("used")
        newest = [ask("new"), ask("newer")]
        asked = [shared, tiny, used, stale, made_from_it, *newest]
        assert [job for job in asked if jobs.find(job.id)] == [shared, tiny, used, *newest]
        # Or else a page whose file alone is past the bound would have it read for ever.
        assert jobs.find(ask("huge", 400_000).id)


def test_an_argument_comes_back_as_itself_and_not_as_a_copy():
    corpus = Corpus.of(["شلونك"])
    assert finished(Jobs().get("a", listed, corpus))[0] is corpus


class CachesMeanwhile:
    """Gains an attribute while it is being pickled, as a model does that serves a typist."""

    def __init__(self):
        self.first, self.second = Meddler(self), 2


class Meddler:
    def __init__(self, owner):
        self.owner = owner

    def __reduce__(self):
        self.owner.cached = 3
        return int, ()


def test_a_job_survives_an_argument_that_is_in_use():
    with jobs_in_threads():
        assert finished(Jobs().get("a", listed, CachesMeanwhile()))[0].cached == 3


def test_unfinished_jobs_are_bounded():
    jobs = Jobs()
    for more in range(MAX_UNFINISHED):
        jobs.get("a", time.sleep, 600 + more)
    with pytest.raises(AppError, match="busy"):
        jobs.get("b", os.getpid)
    jobs.forget(lambda _: True)


def received(visitors, visitor, slot="slot"):
    file = Path(tempfile.mkdtemp(dir=visitors.root), "file.csv")
    file.touch()
    visitor.receive(slot, str(file))
    return visitor.uploads[slot]


def test_results_go_with_their_file_and_with_the_choice_they_were_made_under(tmp_path):
    jobs = Jobs()
    visitors = Visitors(tmp_path, jobs)
    visitor = visitors.of("a")
    received(visitors, visitor)
    changes = (
        lambda: visitor.choose("slot", {"text": "body"}),
        lambda: received(visitors, visitor),
        lambda: visitors.leave("a"),
    )
    with jobs_in_threads():
        for change in changes:
            job = jobs.get("a", os.getpid, of=visitor.uploads["slot"])
            finished(job)
            change()
            assert jobs.find(job.id) is None
    assert not list(tmp_path.rglob("*.csv"))


def test_a_page_holds_only_so_many_files(tmp_path):
    visitors = Visitors(tmp_path, Jobs())
    for slot in range(MAX_UPLOADS):
        received(visitors, visitors.of("a"), slot)
    with pytest.raises(AppError, match="too_many_files"):
        received(visitors, visitors.of("a"))
    assert len(list(tmp_path.rglob("*.csv"))) == MAX_UPLOADS


def test_the_sweep_deletes_what_was_abandoned_and_nothing_else(tmp_path):
    visitors = Visitors(tmp_path, Jobs())
    cut_off, idle, briefly_cut = (visitors.of(secret) for secret in "abc")
    cut_off.heard -= GRACE_SECONDS + 1
    briefly_cut.heard -= GRACE_SECONDS / 2
    idle.used -= IDLE_SECONDS + 1
    visitors.of("b", idle=True)
    gone = [tmp_path / "unclaimed", tmp_path / "broken-off", cut_off.folder("x"), idle.folder("x")]
    kept = [tmp_path / "arriving", briefly_cut.folder("x")]
    gone[0].mkdir()
    for file in (gone[0] / "file.csv", gone[1], kept[0]):
        file.touch()
    for old in gone[:2]:
        os.utime(old, (0, 0))

    visitors.sweep()
    assert [path for path in gone + kept if path.exists()] == kept
