"""Background jobs, and what becomes of a visitor's files."""

import os
import subprocess
import sys
import tempfile
import time
from multiprocessing import active_children
from pathlib import Path
from threading import Event

import pytest

from nadi_core.corpus import Corpus
from nadi_core.errors import AppError, InputError
from nadi_core.model import storage
from nadi_core.ui.server import turns
from nadi_core.ui.server.jobs import MAX_UNFINISHED_PER_PAGE, Jobs
from nadi_core.ui.server.visitors import (
    CLOSED_SECONDS,
    GRACE_SECONDS,
    IDLE_SECONDS,
    MAX_UPLOADS,
    Visitors,
)
from nadi_core.ui.server.worker import JobLimits
from tests.served import jobs_in_threads


def linger(note, progress):
    """Leave a temporary file, say where, and never end."""
    note.write_text(f"{os.getpid()} {tempfile.mkstemp()[1]}")
    progress(0.5, "")
    time.sleep(600)


def listed(*things):
    return list(things)


def attributes(thing):
    return vars(thing)


def surroundings():
    return "gradio" in sys.modules, "table" in storage._SHIPPED_MEMBERS, os.getppid()


def refuse():
    raise InputError("No room.")


STARTED, OPEN = [], Event()


def gated(name):
    STARTED.append(name)
    OPEN.wait()


@pytest.fixture
def gates():
    """Jobs run in threads, where `gated` waits until `OPEN` is set."""
    STARTED.clear()
    OPEN.clear()
    with jobs_in_threads():
        yield
        OPEN.set()


def finished(job):
    assert job.done.wait(60)
    return job.outcome()


def test_a_job_reports_takes_its_turn_and_leaves_nothing_when_stopped(tmp_path, eventually):
    jobs, note = Jobs(), tmp_path / "note"
    slow = jobs.get("job_map", linger, note)
    assert eventually(lambda: slow.share == 0.5)
    behind = jobs.get("job_map", os.getpid)
    assert finished(jobs.get("job_index", os.getpid, of="another")) != os.getpid()
    assert behind.share is None

    jobs.stop(slow)
    with pytest.raises(AppError, match="stopped"):
        jobs.get("job_map", linger, note).outcome()
    assert finished(behind)
    pid, left = note.read_text().split()
    assert int(pid) not in [child.pid for child in active_children()]
    assert not Path(left).exists()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks its workers")
def test_a_worker_is_forked_with_the_model_read_and_without_gradio_or_threads():
    has_gradio, has_table, fork_server = finished(Jobs().get("a", surroundings))
    assert has_table and not has_gradio
    # Arrow's allocator has a thread from its import on, and makes it anew after a fork.
    threads = [path.read_text() for path in Path(f"/proc/{fork_server}/task").glob("*/comm")]
    assert len([name for name in threads if "jemalloc" not in name]) == 1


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
        assert finished(Jobs().get("a", attributes, CachesMeanwhile())) == {"first": 0, "second": 2}


def test_one_page_cannot_take_all_the_room_for_jobs(gates):
    jobs = Jobs()
    for number in range(MAX_UNFINISHED_PER_PAGE):
        jobs.get("a", gated, number, page="greedy")
    with pytest.raises(AppError, match="busy"):
        jobs.get("b", os.getpid, page="greedy")
    assert finished(jobs.get("b", os.getpid, page="other"))
    jobs.forget(lambda _: True)


def test_pages_take_turns(gates):
    jobs = Jobs()
    asked = [jobs.get("a", gated, name, page=name[0]) for name in ("a1", "a2", "a3", "b1", "b2")]
    OPEN.set()
    for job in asked:
        finished(job)
    assert STARTED == ["a1", "b1", "a2", "b2", "a3"]


def test_a_long_job_holds_up_its_own_page_alone(gates, monkeypatch):
    monkeypatch.setattr(turns, "LONG_JOB_SECONDS", 0)
    jobs = Jobs()
    long, own = (jobs.get("a", gated, name, page="a") for name in ("long", "own"))
    assert finished(jobs.get("a", os.getpid, page="b"))
    assert not long.done.is_set()
    assert own.share is None
    jobs.forget(lambda _: True)


def hoard():
    """Hold up to 1 GB, so that the test is safe even if the cap fails."""
    held = []
    for _ in range(100):
        held.append(b"x" * 10_000_000)
        time.sleep(0.01)


def dawdle():
    time.sleep(60)


def test_a_job_is_ended_at_its_cap_on_memory_or_on_time():
    jobs = Jobs()
    large = jobs.get("a", hoard, limits=JobLimits(bytes=400_000_000, seconds=60))
    long = jobs.get("b", dawdle, limits=JobLimits(bytes=10**10, seconds=0.1))
    for job, reason in ((large, "job_too_large"), (long, "job_too_long")):
        with pytest.raises(AppError, match=reason):
            finished(job)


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
        lambda: (visitor.discard("slot"), received(visitors, visitor)),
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
    closed, reloading = (visitors.of(secret) for secret in "de")
    for secret in "de":
        visitors.close(secret, {})
    closed.heard -= CLOSED_SECONDS + 1
    gone = [tmp_path / "unclaimed", tmp_path / "broken-off"]
    gone += [page.folder("x") for page in (cut_off, idle, closed)]
    kept = [tmp_path / "arriving", briefly_cut.folder("x"), reloading.folder("x")]
    gone[0].mkdir()
    for file in (gone[0] / "file.csv", gone[1], kept[0]):
        file.touch()
    for old in gone[:2]:
        os.utime(old, (0, 0))

    visitors.sweep()
    assert [path for path in gone + kept if path.exists()] == kept
