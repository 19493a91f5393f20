"""What a user's code raises reaches the submitter."""

from collections.abc import Callable, Iterator
from typing import Any

import apache_beam as beam
import pytest
from apache_beam.io.restriction_trackers import OffsetRange, OffsetRestrictionTracker
from apache_beam.portability.api import beam_job_api_pb2 as job_api
from apache_beam.transforms import userstate, window
from apache_beam.transforms.timeutil import TimeDomain
from apache_beam.utils.timestamp import Timestamp

from collected import Collected
from server import Server
from tally import UpToElement
from workers import ProcessWorkers


class Faulty:
    """Raises in the method that it is given. The text is in no line of source, which a traceback would quote."""

    def __init__(self, method: str) -> None:
        self.method = method

    def enter(self, method: str) -> None:
        if method == self.method:
            raise ValueError(f"défaut in {method}")


class FaultyDoFn(Faulty, beam.DoFn):
    TIMER = userstate.TimerSpec("timer", TimeDomain.WATERMARK)

    def setup(self) -> None:
        self.enter("setup")

    def start_bundle(self) -> None:
        self.enter("start_bundle")

    def process(self, pair: tuple[str, int], timer: Any = beam.DoFn.TimerParam(TIMER)) -> Iterator[tuple[str, int]]:
        self.enter("process")
        timer.set(Timestamp(0))
        yield pair

    @userstate.on_timer(TIMER)
    def on_timer(self) -> None:
        self.enter("on_timer")

    def finish_bundle(self) -> None:
        self.enter("finish_bundle")

    def teardown(self) -> None:
        self.enter("teardown")


class FaultyCombineFn(Faulty, beam.CombineFn):
    def create_accumulator(self) -> int:
        self.enter("create_accumulator")
        return 0

    def add_input(self, total: int, n: int) -> int:
        self.enter("add_input")
        return total + n

    def merge_accumulators(self, totals: Any) -> int:
        self.enter("merge_accumulators")
        return int(sum(totals))

    def extract_output(self, total: int) -> int:
        self.enter("extract_output")
        return total


class FaultyProvider(Faulty, UpToElement):
    def initial_restriction(self, element: int) -> OffsetRange:
        self.enter("initial_restriction")
        return OffsetRange(0, element)

    def split(self, element: int, restriction: OffsetRange) -> Iterator[OffsetRange]:
        self.enter("split")
        yield restriction

    def create_tracker(self, restriction: OffsetRange) -> OffsetRestrictionTracker:
        self.enter("create_tracker")
        return OffsetRestrictionTracker(restriction)


class FaultyWindowFn(Faulty, window.WindowFn):
    def assign(self, context: Any) -> list[window.IntervalWindow]:
        self.enter("assign")
        return [window.IntervalWindow(context.element[1], 10)]

    def merge(self, context: Any) -> None:
        self.enter("merge")

    def get_window_coder(self) -> Any:
        return beam.coders.coders.IntervalWindowCoder()


def splittable(method: str) -> Any:
    class Splittable(beam.DoFn):
        def process(self, n: int, tracker: Any = beam.DoFn.RestrictionParam(FaultyProvider(method))) -> Iterator[int]:
            yield from filter(tracker.try_claim, range(n))

    return beam.Values() | beam.ParDo(Splittable())  # type: ignore[no-untyped-call]


STEPS: dict[str, Callable[[str], Any]] = {
    **{m: lambda m: beam.ParDo(FaultyDoFn(m)) for m in ("setup", "start_bundle", "process", "finish_bundle", "on_timer")},
    **{m: lambda m: beam.CombinePerKey(FaultyCombineFn(m)) for m in ("create_accumulator", "add_input", "merge_accumulators", "extract_output")},
    **{m: splittable for m in ("initial_restriction", "split", "create_tracker")},
    **{m: lambda m: beam.WindowInto(FaultyWindowFn(m)) | beam.GroupByKey() for m in ("assign", "merge")},
}
PAIRS = [("a", 1), ("a", 2), ("b", 3)]


@pytest.mark.parametrize("method", STEPS)
def test_exception_fails_the_job_with_its_text_and_no_retry(server: Server, out: Collected, method: str) -> None:
    job = server.submit(lambda p: p | beam.Create(PAIRS) | "faulty" >> STEPS[method](method) | out.sink())
    with pytest.raises(RuntimeError, match=f'(?s)FAILED: weir: .*step ".*ValueError: défaut in {method}'):
        job.finish()
    assert "going back" not in job.messages()


def test_exception_names_its_step_among_fused_ones(server: Server) -> None:
    with pytest.raises(RuntimeError, match='(?s)step "it\'s second" failed.*ZeroDivisionError'):
        server.run(lambda p: p | beam.Create([1]) | "first" >> beam.Map(lambda n: n - 1) | "it's second" >> beam.Map(lambda n: 1 // n))


def test_exception_in_teardown_is_a_message_of_a_job_that_is_done(server: Server, out: Collected, workers: ProcessWorkers) -> None:
    job = server.run(lambda p: p | beam.Create(PAIRS) | beam.ParDo(FaultyDoFn("teardown")) | out.sink(), *workers.flags)
    assert out.sorted() == PAIRS
    assert "ValueError: défaut in teardown" in job.messages()
    assert job.messages(least=job_api.JobMessage.JOB_MESSAGE_ERROR) == "", "Java would take it for the job's failure"
