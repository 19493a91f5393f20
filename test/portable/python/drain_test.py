"""The Job API's Drain."""

from collections.abc import Iterator
from typing import Any

import apache_beam as beam
from apache_beam.io.restriction_trackers import OffsetRange, OffsetRestrictionTracker
from apache_beam.utils.timestamp import Duration

from collected import Collected
from server import Server, wait_for
from tally import UpToElement, count

FAR = 10**9


class Unending(OffsetRestrictionTracker):
    def is_bounded(self) -> bool:
        return False


class Dropped(UpToElement):
    def create_tracker(self, restriction: OffsetRange) -> OffsetRestrictionTracker:
        return Unending(restriction)


class TwoMore(UpToElement):
    def truncate(self, element: int, restriction: OffsetRange) -> OffsetRange:
        return OffsetRange(restriction.start, restriction.start + 2)


def step(tracker: Any) -> Iterator[int]:
    """Gives one number. Until a drain has truncated the restriction, it then rests for a day."""
    restriction = tracker.current_restriction()
    if tracker.try_claim(restriction.start):
        count("claimed")
        yield restriction.start
        tracker.defer_remainder(Duration(seconds=86400 if restriction.stop == FAR else 0))


class Endless(beam.DoFn):
    @beam.DoFn.unbounded_per_element()  # type: ignore[untyped-decorator]
    def process(self, _: int, tracker: Any = beam.DoFn.RestrictionParam(Dropped())) -> Iterator[tuple[str, int]]:
        yield from (("dropped", n) for n in step(tracker))


class Lingering(beam.DoFn):
    @beam.DoFn.unbounded_per_element()  # type: ignore[untyped-decorator]
    def process(self, _: int, name: str, tracker: Any = beam.DoFn.RestrictionParam(TwoMore())) -> Iterator[tuple[str, int]]:
        yield from ((name, n) for n in step(tracker))


def test_drain_drops_or_truncates_restrictions_and_closes_the_global_window(server: Server, out: Collected) -> None:
    def build(p: beam.Pipeline) -> None:
        far, name = p | "far" >> beam.Create([FAR]), beam.pvalue.AsSingleton(p | "name" >> beam.Create(["lingering"]))
        both = (far | beam.ParDo(Endless()), far | beam.ParDo(Lingering(), name)) | beam.Flatten()  # type: ignore[no-untyped-call]
        both | beam.GroupByKey() | beam.MapTuple(lambda key, values: f"{key} {sorted(values)}") | out.sink()

    job = server.submit(build, "--allow_unsafe_triggers")
    job.await_counter("claimed", 2)
    job.drain()
    wait_for("the job's end", job.over)
    assert job.state() == "DRAINED", job.messages()
    assert out.sorted() == ["dropped [0]", "lingering [0, 1, 2]"]
