"""State, side inputs and groups of many pages, with the SDK's cache on."""

import zlib
from collections.abc import Iterable, Iterator
from typing import Any

import apache_beam as beam
import pytest
from apache_beam.testing.test_stream import TestStream as Script
from apache_beam.transforms import trigger, userstate, window
from apache_beam.utils.timestamp import Timestamp

from collected import Collected
from server import Server


def rows(start: int, stop: int) -> list[bytes]:
    return [b"%07d " % i * 125 for i in range(start, stop)]


def digest(values: Iterable[bytes]) -> tuple[int, int]:
    every = list(values)
    return len(every), zlib.crc32(b"".join(every))


def one_by_one(elements: Iterable[Any]) -> Script:
    """The pipeline comes to rest after each element, so each has a bundle of its own."""
    script = Script()
    for element in elements:
        script.add_elements([window.TimestampedValue(element, 0)])
    script.advance_watermark_to_infinity()
    return script


class Bag(beam.DoFn):
    ROWS = userstate.BagStateSpec("rows", beam.coders.BytesCoder())

    def process(self, command: tuple[str, tuple[str, int, int]], bag: Any = beam.DoFn.StateParam(ROWS)) -> Iterator[tuple[int, int]]:
        verb, start, stop = command[1]
        if verb == "replace":
            bag.clear()
        for row in rows(start, stop):
            bag.add(row)
        yield digest(bag.read())


# The SDK keeps all of a bag that it has written itself, so only without its cache does it read the pages.
@pytest.mark.parametrize("cache_mb", [100, 0])
def test_large_bag_is_never_stale(server: Server, out: Collected, cache_mb: int) -> None:
    commands = [("add", 0, 3000), ("add", 0, 0), ("add", 3000, 5000), ("add", 0, 0), ("replace", 7000, 9500), ("add", 9500, 9501), ("replace", 0, 0)]
    flags = ["--streaming", f"--max_cache_memory_usage_mb={cache_mb}"]
    server.run(lambda p: p | one_by_one(("key", c) for c in commands) | beam.ParDo(Bag()) | out.sink(), *flags)  # type: ignore[no-untyped-call]
    spans = [(0, 3000), (0, 3000), (0, 5000), (0, 5000), (7000, 9500), (7000, 9501), (0, 0)]
    assert out.in_order() == [digest(rows(*span)) for span in spans]


def test_large_bag_that_is_only_partly_cached_shows_what_is_added(server: Server, out: Collected) -> None:
    class AddOrRead(beam.DoFn):
        def process(self, command: tuple[str, tuple[int, int]], bag: Any = beam.DoFn.StateParam(Bag.ROWS)) -> Iterator[tuple[int, int]]:
            added = rows(*command[1])
            for row in added:
                bag.add(row)
            if not added:
                yield digest(bag.read())

    # The SDK first reads when there are several pages, and then keeps the first page with its token.
    # A page never ends within what one bundle has added.
    spans = [(0, 1200), (1200, 2400), (2400, 3000), (0, 0), (3000, 3001), (0, 0), (3001, 6000), (0, 0)]
    server.run(lambda p: p | one_by_one(("key", span) for span in spans) | beam.ParDo(AddOrRead()) | out.sink(), "--streaming")  # type: ignore[no-untyped-call]
    assert out.in_order() == [digest(rows(0, stop)) for stop in (3000, 3001, 6000)]


class OrderedList(beam.DoFn):
    ROWS = userstate.OrderedListStateSpec("rows", beam.coders.BytesCoder())

    def process(self, command: tuple[str, tuple[str, int, int]], state: Any = beam.DoFn.StateParam(ROWS)) -> Iterator[tuple[int, int]]:
        verb, start, stop = command[1]
        # Half of the times are negative, and their encoding does not sort as they do.
        low, high = Timestamp(start - 2000), Timestamp(stop - 2000)
        if verb == "add":
            for i, row in enumerate(rows(start, stop)):
                state.add((low + i, row))
        elif verb == "clear":
            state.clear_range(low, high)
        else:
            yield digest(row for _, row in state.read_range(low, high))


def test_large_ordered_list_is_read_and_cleared_by_range(server: Server, out: Collected) -> None:
    commands = [("add", 2500, 4000), ("add", 0, 2500), ("read", 0, 4000), ("read", 500, 3000), ("clear", 1000, 2100), ("read", 0, 4000)]
    server.run(lambda p: p | one_by_one(("key", c) for c in commands) | beam.ParDo(OrderedList()) | out.sink(), "--streaming")  # type: ignore[no-untyped-call]
    assert out.in_order() == [digest(rows(0, 4000)), digest(rows(500, 3000)), digest(rows(0, 1000) + rows(2100, 4000))]


class Set(beam.DoFn):
    MEMBERS = userstate.SetStateSpec("members", beam.coders.BytesCoder())

    def process(self, command: tuple[str, tuple[int, int]], members: Any = beam.DoFn.StateParam(MEMBERS)) -> Iterator[tuple[int, int]]:
        yield digest(sorted(members.read()))
        if command[1] == (0, 0):
            members.clear()
        for row in rows(*command[1]):
            members.add(row * 300)


def test_large_set_has_each_member_once(server: Server, out: Collected) -> None:
    spans = [(0, 6), (3, 10), (0, 0), (1, 2), (1, 2)]
    server.run(lambda p: p | one_by_one(("key", span) for span in spans) | beam.ParDo(Set()) | out.sink(), "--streaming")  # type: ignore[no-untyped-call]
    assert out.in_order() == [digest(row * 300 for row in rows(*span)) for span in [(0, 0), (0, 6), (0, 10), (0, 0), (1, 2)]]


def test_large_side_input_that_changes_is_never_stale(server: Server, out: Collected) -> None:
    def read(_: Any, whole: Any, by_key: Any) -> tuple[tuple[int, int], tuple[int, int]]:
        return digest(sorted(row for _, row in whole)), digest(by_key[5])

    def build(p: beam.Pipeline) -> None:
        events = p | one_by_one([("side", 0), ("main", 0), ("main", 0), ("side", 1), ("main", 0), ("side", 2), ("main", 0)])
        side = (
            events
            | beam.FlatMapTuple(lambda kind, version: enumerate(rows(version, version + 3000)) if kind == "side" else [])
            | beam.WindowInto(window.GlobalWindows(), trigger.Repeatedly(trigger.AfterCount(1)), trigger.AccumulationMode.DISCARDING)
            | beam.CombinePerKey(lambda versions: max(versions, default=b"")).with_output_types(tuple[int, bytes])
        )
        events | beam.Filter(lambda e: e[0] == "main") | beam.Map(read, beam.pvalue.AsIter(side), beam.pvalue.AsMultiMap(side)) | out.sink()

    # With one slot, every read meets what the last one left in the cache.
    server.run(build, "--streaming", "--internal_parallelism=1")
    assert out.in_order() == [(digest(rows(v, v + 3000)), digest(rows(v + 5, v + 6))) for v in (0, 0, 1, 2)]


# A group that goes straight into a shuffle travels whole. Otherwise the SDK gets a token for it.
@pytest.mark.parametrize("paged", [True, False])
def test_large_group_can_be_read_twice_and_passed_on(kafka_server: Server, out: Collected, paged: bool) -> None:
    def build(p: beam.Pipeline) -> None:
        groups = p | beam.Create(range(12)) | beam.FlatMap(lambda i: [("key", row) for row in rows(i * 1000, i * 1000 + 1000)]) | beam.GroupByKey()
        twice = groups | beam.MapTuple(lambda _, values: ("twice", digest(sorted(values)), digest(sorted(values))))
        passed = (groups | "touch" >> beam.Map(lambda group: group) if paged else groups) | beam.Reshuffle() | beam.MapTuple(lambda _, values: ("passed", digest(sorted(values))))
        (twice, passed) | beam.Flatten() | out.sink()

    kafka_server.run(build)
    whole = digest(rows(0, 12_000))
    assert out.sorted() == [("passed", whole), ("twice", whole, whole)]
