"""A stateful pipeline over a stream whose pace the test sets. A lost or repeated element changes its result.

As a program: tally.py FEED OUT VISITS [PIPELINE OPTIONS]
"""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import apache_beam as beam
from apache_beam.io.restriction_trackers import OffsetRange, OffsetRestrictionTracker
from apache_beam.metrics.metric import Metrics
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.transforms import userstate
from apache_beam.transforms.core import RestrictionProvider
from apache_beam.transforms.timeutil import TimeDomain
from apache_beam.utils.timestamp import Duration, Timestamp

from collected import Collected

TOTAL = 600
KEYS = 24
EXPECTED = {(key, TOTAL // KEYS, sum(range(key, TOTAL, KEYS))) for key in range(KEYS)}


def count(name: str) -> None:
    Metrics.counter("test", name).inc()


class Feed:
    """How many numbers the stream has so far. It is a file's size, which cannot be read half written."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.touch()

    def allow(self, n: int) -> None:
        with self.path.open("ab") as file:
            file.truncate(n)

    def allowed(self) -> int:
        return self.path.stat().st_size


class UpToElement(RestrictionProvider):
    def initial_restriction(self, element: int) -> OffsetRange:
        return OffsetRange(0, element)

    def create_tracker(self, restriction: OffsetRange) -> OffsetRestrictionTracker:
        return OffsetRestrictionTracker(restriction)

    def restriction_size(self, element: int, restriction: OffsetRange) -> int:
        return int(restriction.size())


class Numbers(beam.DoFn):
    def __init__(self, feed: Feed) -> None:
        self.feed = feed

    @beam.DoFn.unbounded_per_element()  # type: ignore[untyped-decorator]
    def process(self, total: int, tracker: Any = beam.DoFn.RestrictionParam(UpToElement())) -> Iterator[int]:
        for n in range(tracker.current_restriction().start, total):
            if n >= self.feed.allowed():
                tracker.defer_remainder(Duration(seconds=0.05))
                return
            if not tracker.try_claim(n):
                return
            yield n


class Tally(beam.DoFn):
    SEEN = userstate.BagStateSpec("seen", beam.coders.VarIntCoder())
    END = userstate.TimerSpec("end", TimeDomain.WATERMARK)

    def __init__(self, visit: Callable[[int], None]) -> None:
        self.visit = visit

    def process(self, pair: tuple[int, int], seen: Any = beam.DoFn.StateParam(SEEN), end: Any = beam.DoFn.TimerParam(END)) -> None:
        seen.add(pair[1])
        end.set(Timestamp(0))
        count("tallied")
        self.visit(pair[1])

    @userstate.on_timer(END)
    def report(self, key: Any = beam.DoFn.KeyParam, seen: Any = beam.DoFn.StateParam(SEEN)) -> Iterator[tuple[int, int, int]]:
        numbers = list(seen.read())
        yield key, len(numbers), sum(numbers)


def keyed(n: int) -> tuple[int, int]:
    return n % KEYS, n


def numbers(pipeline: beam.Pipeline, feed: Feed) -> Any:
    return pipeline | beam.Create([TOTAL]) | beam.ParDo(Numbers(feed))


def tally(pipeline: beam.Pipeline, feed: Feed, out: Collected, visit: Callable[[int], None] = lambda n: None) -> None:
    numbers(pipeline, feed) | beam.Map(keyed) | beam.ParDo(Tally(visit)) | out.sink()


def join(pipeline: beam.Pipeline) -> None:
    """Has steps with several inputs, which two submitters need not list in the same order."""
    sides = {name: pipeline | name >> beam.Create([("key", n)]) for n, name in enumerate(["one", "two", "three"])}
    joined = sides | beam.CoGroupByKey() | beam.Values()
    joined | beam.Map(lambda group, **_: count("joined"), **{name: beam.pvalue.AsList(side) for name, side in sides.items()})


def main(feed: str, out: str, visits: str, *flags: str) -> None:
    with beam.Pipeline(options=PipelineOptions(flags)) as pipeline:
        tally(pipeline, Feed(Path(feed)), Collected(Path(out)), Collected(Path(visits)).add)
        join(pipeline)


if __name__ == "__main__":
    main(*sys.argv[1:])
