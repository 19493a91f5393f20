"""Brings a pipeline's output to the test. An assertion in a pipeline would pass if it never ran."""

import ast
from pathlib import Path
from typing import Any

import apache_beam as beam


class Collected:
    """A file of Python literals. Work that is done again is written again."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.touch()

    def add(self, value: Any) -> None:
        with self.path.open("ab", buffering=0) as file:
            file.write(f"{value!r}\n".encode())

    def sink(self) -> Any:
        return f"collect {self.path.name}" >> beam.Map(self.add)

    def in_order(self) -> list[Any]:
        return [ast.literal_eval(line) for line in self.path.read_text().splitlines()]

    def sorted(self) -> list[Any]:
        return sorted(self.in_order())
