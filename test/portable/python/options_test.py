"""Each option gets from Python's command line to where it has its effect, in both spellings."""

import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import apache_beam as beam
import pytest

from collected import Collected
from server import Server, application_status, new_name
from tally import TOTAL, Feed, UpToElement, tally

Flag = Callable[[str, object], str]


@pytest.fixture(params=["camelCase", "snake_case"])
def flag(request: pytest.FixtureRequest) -> Flag:
    if request.param == "camelCase":
        return lambda name, value: f"--{name}={value}"
    return lambda name, value: "--" + re.sub("([A-Z])", r"_\1", name).lower() + f"={value}"


def impulse(p: beam.Pipeline) -> None:
    p | beam.Impulse() | beam.Map(len)


def test_bootstrap_servers_replace_the_embedded_broker(server: Server, kafka: str, flag: Flag, feed: Feed, out: Collected) -> None:
    feed.allow(1)
    job = server.submit(lambda p: tally(p, feed, out), flag("bootstrapServers", kafka))
    job.await_counter("tallied", 1)
    assert len(application_status(kafka, f"weir-{job.id}")["processes"]) == 1
    feed.allow(TOTAL)
    job.finish()


def test_application_has_its_id_parallelism_and_state_directory(kafka_server: Server, kafka: str, flag: Flag, tmp_path: Path) -> None:
    name = new_name()
    kafka_server.run(impulse, flag("applicationId", name), flag("internalParallelism", 3), flag("stateDir", tmp_path))
    assert [slot["finished"] for slot in application_status(kafka, name)["slots"]] == [True] * 3
    assert list((tmp_path / name).iterdir())


def test_replication_factor_reaches_the_broker(kafka_server: Server, flag: Flag) -> None:
    with pytest.raises(RuntimeError, match="INVALID_REPLICATION_FACTOR.* 9 "):
        kafka_server.run(impulse, flag("topicReplicationFactor", 9))


def test_session_timeout_reaches_the_broker(kafka_server: Server, flag: Flag) -> None:
    with pytest.raises(RuntimeError, match="INVALID_SESSION_TIMEOUT"):
        kafka_server.run(impulse, flag("sessionTimeoutMs", 200))


class BundleSizes(beam.DoFn):
    def __init__(self, out: Collected) -> None:
        self.out = out

    def start_bundle(self) -> None:
        self.size = 0

    def process(self, _: Any) -> None:
        self.size += 1

    def finish_bundle(self) -> None:
        self.out.add(self.size)


def test_bundle_size_limits_bundles(server: Server, flag: Flag, out: Collected) -> None:
    server.run(lambda p: p | beam.Create(range(200)) | beam.ParDo(BundleSizes(out)), flag("maxBundleSize", 7))
    assert (max(out.sorted()), sum(out.sorted())) == (7, 200)


class NoteSplits(beam.DoFn):
    """Works until the runner has stopped it twice."""

    def __init__(self, out: Collected) -> None:
        self.out = out

    @beam.DoFn.unbounded_per_element()  # type: ignore[untyped-decorator]
    def process(self, end: int, tracker: Any = beam.DoFn.RestrictionParam(UpToElement())) -> Iterator[int]:
        n = end if len(self.out.sorted()) == 2 else tracker.current_restriction().start
        while tracker.try_claim(n):
            time.sleep(0.01)
            n += 1
        if n < end:
            self.out.add(time.monotonic())
        yield n


def test_bundle_time_is_how_long_a_source_may_run(server: Server, flag: Flag, out: Collected) -> None:
    server.run(lambda p: p | beam.Create([10**9]) | beam.ParDo(NoteSplits(out)), flag("maxBundleTimeMs", 700))
    first, second = out.sorted()
    # A slow machine only lengthens this. The default is 0.1.
    assert second - first >= 0.7
