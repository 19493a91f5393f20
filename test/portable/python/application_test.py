"""Jobs with one application id are one application."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

import tally as tally_program
from collected import Collected
from server import PATIENCE_SECONDS, Job, Server, application_status, new_name, serve, wait_for
from tally import EXPECTED, TOTAL, Feed, tally


@contextmanager
def client(server: Server, *arguments: object, hash_seed: int) -> Iterator[Job]:
    """Submits from a process of its own, whose sets have an order of their own, and expects it to end well."""
    name = new_name()
    command = [sys.executable, tally_program.__file__, *map(str, arguments), *server.flags(name)]
    with subprocess.Popen(command, env={**os.environ, "PYTHONHASHSEED": str(hash_seed)}) as process:
        try:
            wait_for("the submission", lambda: name in server.jobs() or process.poll() is not None)
            yield server.jobs()[name]
            assert process.wait(PATIENCE_SECONDS) == 0
        finally:
            process.kill()


def test_second_submission_to_another_server_shares_the_work(server: Server, kafka: str, feed: Feed, out: Collected, tmp_path: Path) -> None:
    name, visits = new_name(), [Collected(tmp_path / f"visits-{i}") for i in range(2)]
    flags = [f"--bootstrap_servers={kafka}", f"--application_id={name}"]

    def shares() -> list[int]:
        return [len(process["slots"]) for process in application_status(kafka, name)["processes"]]

    feed.allow(TOTAL // 2)
    with serve(tmp_path / "other") as other, client(server, feed.path, out.path, visits[0].path, *flags, hash_seed=1) as first:
        first.await_counter("tallied", TOTAL // 2)
        with client(other, feed.path, out.path, visits[1].path, *flags, hash_seed=2) as second:
            wait_for("each server to have two slots", lambda: shares() == [2, 2])
            feed.allow(TOTAL)
            wait_for("both jobs' end", lambda: first.over() and second.over())
            assert [(job.counter("tallied"), job.counter("joined")) for job in (first, second)] == [(TOTAL, 1)] * 2

    assert set(out.sorted()) == EXPECTED
    assert [max(seen.sorted(), default=0) >= TOTAL // 2 for seen in visits] == [True, True]


def test_cancelled_job_continues_from_its_state(server: Server, kafka_server: Server, kafka: str, feed: Feed, out: Collected, tmp_path: Path) -> None:
    flags, visits = [f"--bootstrap_servers={kafka}", f"--application_id={new_name()}"], Collected(tmp_path / "visits")
    feed.allow(TOTAL // 2)
    job = server.submit(lambda p: tally(p, feed, out), *flags)
    job.await_counter("tallied", TOTAL // 2)
    job.result.cancel()
    with pytest.raises(RuntimeError, match="CANCELLED"):
        job.finish()
    assert (job.counter("tallied"), out.sorted()) == (TOTAL // 2, [])

    # The other server has no local copy, so the state comes from Kafka.
    job = kafka_server.submit(lambda p: tally(p, feed, out, visits.add), *flags)
    job.await_counter("tallied", TOTAL // 2)
    feed.allow(TOTAL)
    job.finish()
    assert out.sorted() == sorted(EXPECTED)
    assert job.counter("tallied") == TOTAL
    assert visits.sorted() == list(range(TOTAL // 2, TOTAL))
