"""Asgarde, unchanged, on the job server."""

from pathlib import Path

import apache_beam as beam
from asgarde.collection_composer import CollectionComposer
from asgarde.failure import Failure

from collected import Collected
from server import Server


def describe(failure: Failure) -> tuple[str, str, str | None, str]:
    return failure.pipeline_step, failure.input_element, failure.origin_element, failure.exception_type


def test_failures_of_every_step_carry_their_origin(kafka_server: Server, out: Collected, tmp_path: Path) -> None:
    failures = Collected(tmp_path / "failures")

    def build(p: beam.Pipeline) -> None:
        dividend = beam.pvalue.AsSingleton(p | "dividend" >> beam.Create([12]))
        composer = (
            CollectionComposer.of(p | beam.Create(["1,2", "3,x", "0,4", None, "6,12"]))
            .with_origin_element(lambda line: f"line {line}")
            .flat_map("split", lambda line: line.split(","))
            .map("parse", lambda text: int(text))
            .map("divide", lambda n, dividend: dividend // n, dividend=dividend)
            .filter("keep", lambda n: {12: True, 6: False, 4: True, 3: True, 2: True}[n])
        )
        composer.outputs | out.sink()
        composer.failures | beam.Reshuffle() | beam.Map(describe) | failures.sink()

    kafka_server.run(build)
    assert out.sorted() == [2, 3, 4, 12]
    assert failures.sorted() == [
        ("divide", "0", "line 0,4", "ZeroDivisionError"),
        ("keep", "1", "line 6,12", "KeyError"),
        ("parse", "x", "line 3,x", "ValueError"),
        ("split", "None", "line None", "AttributeError"),
    ]
