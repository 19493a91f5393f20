"""A harness that dies or hangs costs its epoch and nothing else."""

import os
import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import apache_beam as beam
import pytest

from collected import Collected
from server import PATIENCE_SECONDS, Server, serve, wait_for
from tally import EXPECTED, TOTAL, Feed, count, numbers, tally
from workers import ProcessWorkers, is_running

FATAL = TOTAL * 3 // 4


def die() -> None:
    os.kill(os.getpid(), signal.SIGKILL)


def freeze() -> None:
    os.kill(os.getpid(), signal.SIGSTOP)


def hang() -> None:
    time.sleep(3 * PATIENCE_SECONDS)


@pytest.mark.parametrize(
    ("fault", "timeout", "cause"),
    [
        (die, "--harness-timeout=0", "signal: killed"),
        (freeze, "--harness-timeout=2s", "has not answered for 2s"),
        (hang, "--bundle-timeout=2s", "no sign of work for 2s"),
    ],
    ids=["dies", "freezes", "hangs"],
)
def test_lost_harness_loses_and_repeats_nothing(
    kafka: str, feed: Feed, out: Collected, workers: ProcessWorkers, tmp_path: Path, fault: Callable[[], None], timeout: str, cause: str
) -> None:
    visits, children = Collected(tmp_path / "visits"), Collected(tmp_path / "children")

    def visit(n: int) -> None:
        visits.add(n)
        if n == FATAL and not children.sorted():
            children.add(subprocess.Popen(["sleep", str(3 * PATIENCE_SECONDS)]).pid)
            fault()

    with serve(tmp_path / "server", "--allow-process-environment", f"--bootstrap-servers={kafka}", timeout) as server:
        # With small bundles, the epoch that is undone has some that ended well.
        job = server.submit(lambda p: tally(p, feed, out, visit), *workers.flags, "--max_bundle_size=5")
        feed.allow(TOTAL // 2)
        job.await_counter("tallied", TOTAL // 2)
        feed.allow(TOTAL)
        job.finish()

        assert set(out.sorted()) == EXPECTED
        assert job.counter("tallied") == TOTAL
        assert cause in job.messages()
        assert visits.sorted().count(FATAL) > 1
        assert len(workers.started()) > 1
        assert not workers.running()
        wait_for("the end of the harness's child", lambda: not is_running(children.sorted()[0]))


def test_harness_that_dies_every_time_fails_the_job(server: Server, workers: ProcessWorkers) -> None:
    with pytest.raises(RuntimeError, match="giving up after 4 attempts.*the SDK harness is lost.*signal: killed"):
        server.run(lambda p: p | beam.Impulse() | beam.Map(lambda _: die()), *workers.flags)
    assert len(workers.started()) == 4
    assert not workers.running()


def test_element_that_hangs_every_time_fails_the_job_although_other_slots_commit(kafka: str, feed: Feed, tmp_path: Path) -> None:
    feed.allow(TOTAL // 2)

    def build(p: beam.Pipeline) -> None:
        # The source commits whenever it finds the feed empty. Each key has a slot, and most are not the source's.
        numbers(p, feed) | beam.Map(lambda n: (n, n)) | beam.Reshuffle() | beam.MapTuple(lambda n, _: hang() if n == 7 else None)

    with serve(tmp_path / "server", f"--bootstrap-servers={kafka}", "--bundle-timeout=1s") as server:
        with pytest.raises(RuntimeError, match="giving up after 4 attempts.*no sign of work"):
            server.run(build)


def test_slow_bundle_that_gets_on_is_not_taken_for_hanging(tmp_path: Path) -> None:
    def slowly(_: int) -> None:
        time.sleep(0.1)
        count("done")

    with serve(tmp_path / "server", "--bundle-timeout=2s") as server:
        job = server.run(lambda p: p | beam.Impulse() | beam.FlatMap(lambda _: range(35)) | beam.Map(slowly))
        assert job.counter("done") == 35
        assert "going back" not in job.messages()


def test_losses_with_work_between_them_do_not_add_up(feed: Feed, out: Collected, tmp_path: Path) -> None:
    hung = Collected(tmp_path / "hung")
    fatal = range(20, 120, 20)

    def visit(n: int) -> None:
        if n in fatal and n not in hung.sorted():
            hung.add(n)
            hang()

    with serve(tmp_path / "server", "--bundle-timeout=500ms") as server:
        job = server.submit(lambda p: tally(p, feed, out, visit), "--internal_parallelism=1")
        for n in range(1, fatal.stop):
            feed.allow(n)
            job.await_counter("tallied", n)
        feed.allow(TOTAL)
        assert job.finish().counter("tallied") == TOTAL
    assert hung.sorted() == list(fatal)
    assert set(out.sorted()) == EXPECTED


def test_cancelling_a_job_that_hangs_ends_its_worker_and_keeps_its_counters(
    server: Server, feed: Feed, out: Collected, workers: ProcessWorkers, tmp_path: Path
) -> None:
    hung = Collected(tmp_path / "hung")

    def visit(n: int) -> None:
        if n == FATAL:
            hung.add(n)
            hang()

    feed.allow(FATAL)
    job = server.submit(lambda p: tally(p, feed, out, visit), *workers.flags)
    job.await_counter("tallied", FATAL)
    feed.allow(FATAL + 1)
    wait_for("the user's code to hang", hung.sorted)
    job.cancel()
    with pytest.raises(RuntimeError, match="CANCELLED"):
        job.finish()
    assert not workers.running()
    assert job.counter("tallied") == FATAL
