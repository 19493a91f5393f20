"""Shapes of pipeline that Beam's own suite lacks."""

from collections.abc import Iterator
from typing import Any

import apache_beam as beam
from apache_beam.testing.test_stream import TestStream as Script
from apache_beam.transforms import combiners, userstate, window
from apache_beam.transforms.timeutil import TimeDomain
from apache_beam.utils.timestamp import Timestamp

from collected import Collected
from server import Server
from tally import count

A, B, C, D, E, F = (userstate.TimerSpec(name, TimeDomain.WATERMARK) for name in "abcdef")
CLOCK = userstate.TimerSpec("clock", TimeDomain.REAL_TIME)
Timer = beam.DoFn.TimerParam
Fired = Iterator[tuple[int, str]]


class ManyTimers(beam.DoFn):
    """Has more timer families than the SDK queues messages for a bundle."""

    def process(self, _: tuple[int, int], a: Any = Timer(A), b: Any = Timer(B), c: Any = Timer(C), d: Any = Timer(D), e: Any = Timer(E)) -> None:
        for time, timer in enumerate([c, a, e, d, b]):
            timer.set(Timestamp(10 * time))

    @userstate.on_timer(A)
    def on_a(self, key: Any = beam.DoFn.KeyParam, f: Any = Timer(F), d: Any = Timer(D)) -> Fired:
        f.set(Timestamp(15))
        d.clear()
        yield key, "a"

    @userstate.on_timer(B)
    def on_b(self, key: Any = beam.DoFn.KeyParam, clock: Any = Timer(CLOCK)) -> Fired:
        clock.set(Timestamp.now())
        yield key, "b"

    @userstate.on_timer(C)
    def on_c(self, key: Any = beam.DoFn.KeyParam) -> Fired:
        yield key, "c"

    @userstate.on_timer(D)
    def on_d(self, key: Any = beam.DoFn.KeyParam) -> Fired:
        yield key, "d"

    @userstate.on_timer(E)
    def on_e(self, key: Any = beam.DoFn.KeyParam) -> Fired:
        yield key, "e"

    @userstate.on_timer(F)
    def on_f(self, key: Any = beam.DoFn.KeyParam) -> Fired:
        yield key, "f"

    @userstate.on_timer(CLOCK)
    def on_clock(self, key: Any = beam.DoFn.KeyParam) -> Fired:
        yield key, "!"


def test_timers_of_many_families_fire_in_order(server: Server, out: Collected) -> None:
    def build(p: beam.Pipeline) -> None:
        fired = p | beam.Create([(key, 0) for key in range(20)]) | beam.ParDo(ManyTimers())  # type: ignore[no-untyped-call]
        # The side input starts a stage, whose bundles run while those of the timers do.
        fired | beam.Map(lambda pair, _: pair, beam.pvalue.AsList(p | "side" >> beam.Create([0]))) | out.sink()

    server.run(build, "--max_bundle_size=3")
    assert ["".join(name for k, name in out.in_order() if k == key) for key in range(20)] == ["cafeb!"] * 20


def test_flatten_of_no_inputs_is_empty_and_ends(server: Server, out: Collected) -> None:
    def build(p: beam.Pipeline) -> None:
        nothing = () | beam.Flatten(pipeline=p)
        counted = nothing | combiners.Count.Globally()
        beside = p | beam.Create([1]) | beam.Map(lambda n, side: n + len(side), beam.pvalue.AsList(nothing))
        (counted, beside) | "both" >> beam.Flatten() | out.sink()

    server.run(build)
    assert out.sorted() == [0, 1]


class Mean(beam.CombineFn):
    def create_accumulator(self) -> tuple[int, int]:
        return 0, 0

    def add_input(self, so_far: tuple[int, int], n: int) -> tuple[int, int]:
        return so_far[0] + n, so_far[1] + 1

    def merge_accumulators(self, parts: Any) -> tuple[int, int]:
        sums, counts = zip(*parts)
        for _ in sums:
            count("accumulators")
        return sum(sums), sum(counts)

    def extract_output(self, so_far: tuple[int, int]) -> float:
        return so_far[0] / so_far[1]


class CountGroupsOfEachBundle(beam.DoFn):
    def start_bundle(self) -> None:
        self.groups: set[tuple[str, int]] = set()

    def process(self, pair: tuple[str, int], w: Any = beam.DoFn.WindowParam) -> Iterator[tuple[str, int]]:
        if (group := (pair[0], int(w.start))) not in self.groups:
            self.groups.add(group)
            count("groups of a bundle")
        yield pair


def test_combiner_is_lifted_in_streaming(server: Server, out: Collected) -> None:
    script = Script()
    for time in (1, 2, 11):
        script.add_elements([window.TimestampedValue((key, time * n), time) for key in "ab" for n in range(101)]).advance_watermark_to(time)
    script.advance_watermark_to_infinity()

    def build(p: beam.Pipeline) -> None:
        pairs = p | script | beam.WindowInto(window.FixedWindows(10)) | beam.ParDo(CountGroupsOfEachBundle())  # type: ignore[no-untyped-call]
        means = pairs | beam.CombinePerKey(Mean())  # type: ignore[no-untyped-call]
        means | beam.Map(lambda pair, w=beam.DoFn.WindowParam: (int(w.start), *pair)) | out.sink()

    job = server.run(build, "--streaming")
    assert out.sorted() == [(0, "a", 75.0), (0, "b", 75.0), (10, "a", 550.0), (10, "b", 550.0)]
    # One for each key and bundle crosses the shuffle, in place of 606 elements. Where bundles end depends on time.
    assert 6 <= job.counter("accumulators") == job.counter("groups of a bundle") <= 60
