"""Jobs, turnstiles and the sweep of visitors' files."""

import os
from threading import Event, Thread
from types import SimpleNamespace

import pytest

from nadi_core.corpus import Corpus
from nadi_core.errors import InputError, NadiError
from nadi_core.ui import jobs as jobs_module
from nadi_core.ui.i18n import Translator
from nadi_core.ui.jobs import MAX_JOBS, Jobs
from nadi_core.ui.lanes import Turnstile
from nadi_core.ui.visitors import IDLE_SECONDS, Visitors

CORPUS = Corpus.of(["نص"])


def test_a_slow_job_answers_later_and_holds_up_no_other_kind():
    jobs, go = Jobs(), Event()
    assert jobs.result(CORPUS, "map", "job_map", lambda _: go.wait()) is None
    assert jobs.start("job_index", lambda _: None).done.wait(30)

    slow = jobs.active[0]
    go.set()
    slow.done.wait()
    assert jobs.result(CORPUS, "map", "job_map", lambda _: go.wait()) is True


def test_a_failure_is_told_and_later_tried_again(monkeypatch):
    jobs, faults = Jobs(), [InputError("No room.")]

    def work(_):
        if faults:
            raise faults.pop()
        return "done"

    def wait():
        while (result := jobs.result(CORPUS, "key", "job_map", work)) is None:
            pass
        return result

    for _ in range(2):
        with pytest.raises(NadiError, match="No room"):
            wait()
    monkeypatch.setattr(jobs_module, "_RETRY_SECONDS", -1)
    assert wait() == "done"


def test_jobs_are_bounded():
    jobs, go = Jobs(), Event()
    for _ in range(MAX_JOBS):
        jobs.start("job_map", lambda _: go.wait())
    with pytest.raises(NadiError, match="busy"):
        jobs.start("job_map", lambda _: None)
    go.set()


def test_a_full_turnstile_says_busy_until_a_place_is_free():
    turnstile, inside, go = Turnstile(1), Event(), Event()

    def hold():
        with turnstile.turn(Translator()):
            inside.set()
            go.wait()

    holder = Thread(target=hold)
    holder.start()
    inside.wait()
    with pytest.raises(NadiError, match="مشغول"), turnstile.turn(Translator("ar")):
        pass
    go.set()
    holder.join()
    hold()


def test_the_sweep_deletes_what_was_abandoned_and_nothing_else(tmp_path):
    visitors = Visitors(tmp_path)
    idle, active = (visitors.of(SimpleNamespace(session_hash=name)) for name in "ab")
    gone, kept = [idle.folder("upload")], [active.folder("upload")]
    idle.last_seen -= IDLE_SECONDS + 1
    gone += [tmp_path / "unclaimed", tmp_path / "broken-off"]
    kept += [tmp_path / "arriving"]
    gone[1].mkdir()
    for file in (gone[1] / "file.csv", gone[2], kept[1]):
        file.touch()
    for old in gone[1:]:
        os.utime(old, (0, 0))

    visitors.sweep()
    assert [path for path in gone + kept if path.exists()] == kept
