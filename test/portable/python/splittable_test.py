"""Splittable DoFns."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import apache_beam as beam
from apache_beam.io.restriction_trackers import OffsetRange
from apache_beam.transforms import window

from collected import Collected
from server import Server
from tally import UpToElement, count


class InHalves(UpToElement):
    def split(self, element: int, restriction: OffsetRange) -> Iterator[OffsetRange]:
        yield from restriction.split_at(element // 2)


class Scaled(beam.DoFn):
    """Gives up its turn after every position, so that it reads the side input in many bundles."""

    def process(self, _: int, factor: int, tracker: Any = beam.DoFn.RestrictionParam(InHalves())) -> Iterator[int]:
        n = tracker.current_restriction().start
        if tracker.try_claim(n):
            yield n * factor
            tracker.defer_remainder()


def test_side_input_of_each_window_reaches_every_part_of_a_restriction(server: Server, out: Collected) -> None:
    def build(p: beam.Pipeline) -> None:
        factors = p | "factors" >> beam.Create([(10, 1), (100, 11)]) | "stamp factors" >> beam.MapTuple(window.TimestampedValue)
        ends = p | "ends" >> beam.Create([(4, 2), (6, 12)]) | "stamp ends" >> beam.MapTuple(window.TimestampedValue)
        factor = beam.pvalue.AsSingleton(factors | "window factors" >> beam.WindowInto(window.FixedWindows(10)))
        ends | beam.WindowInto(window.FixedWindows(10)) | beam.ParDo(Scaled(), factor) | out.sink()  # type: ignore[no-untyped-call]

    server.run(build)
    assert out.sorted() == [0, 0, 10, 20, 30, 100, 200, 300, 400, 500]


class Endless(beam.DoFn):
    """Never gives up its turn. It ends once the file exists."""

    def __init__(self, stop: Path) -> None:
        self.stop = stop

    @beam.DoFn.unbounded_per_element()  # type: ignore[untyped-decorator]
    def process(self, end: int, tracker: Any = beam.DoFn.RestrictionParam(UpToElement())) -> Iterator[int]:
        n = tracker.current_restriction().start
        while tracker.try_claim(end if self.stop.exists() else n):
            count("claimed")
            yield n
            n += 1
            time.sleep(0.002)


def test_unbounded_source_that_never_yields_is_split_so_that_its_output_commits(kafka_server: Server, out: Collected, tmp_path: Path) -> None:
    stop = tmp_path / "stop"
    job = kafka_server.submit(lambda p: p | beam.Create([10**9]) | beam.ParDo(Endless(stop)) | beam.Reshuffle() | out.sink())
    job.await_counter("claimed", 300)
    stop.touch()
    assert job.finish().counter("claimed") == len(out.sorted())
    assert out.sorted() == list(range(job.counter("claimed")))


class Bulky(beam.DoFn):
    def process(self, _: int, tracker: Any = beam.DoFn.RestrictionParam(UpToElement())) -> Iterator[tuple[int, bytes]]:
        n = start = tracker.current_restriction().start
        while tracker.try_claim(n):
            yield n, bytes(100_000)
            n += 1
            # Well past the SDK's buffer and the epoch's size, the first call leaves time for the runner's request.
            if start == 0 and n > 220:
                time.sleep(0.5)
        count("calls")


def test_bounded_source_that_outgrows_the_epoch_is_split(server: Server, out: Collected) -> None:
    job = server.run(
        lambda p: p | beam.Create([300]) | beam.ParDo(Bulky()) | beam.Reshuffle() | beam.Keys() | out.sink(), "--internal_parallelism=8"  # type: ignore[no-untyped-call]
    )
    assert out.sorted() == list(range(300))
    assert job.counter("calls") > 1
