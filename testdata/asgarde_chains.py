"""Runs the chains of accounting_test.go on Asgarde.

Usage: asgarde_chains.py CHAINS.json RESULTS.jsonl
"""

import json
import sys
import zlib
from collections.abc import Iterator
from typing import TypedDict

import apache_beam as beam
from asgarde.collection_composer import CollectionComposer
from asgarde.failure import Failure


class Chain(TypedDict):
    inputs: list[str]
    links: list[str]


def luck(kind: str, s: str) -> int:
    n = zlib.crc32((kind + s).encode()) % 11
    if n < 2:
        raise ValueError("unlucky")
    return n


def lucky_map(s: str) -> str:
    luck("map", s)
    return s + "m"


def lucky_flat_map(s: str) -> Iterator[str]:
    return (f"{s}.{i}" for i in range(luck("flat_map", s) % 4))


def lucky_filter(s: str) -> bool:
    return luck("filter", s) % 4 != 0


def bracketed(s: str) -> str:
    return f"<{s}>"


def compose(pipeline: beam.Pipeline, index: int, chain: Chain) -> CollectionComposer:
    composer = CollectionComposer.of(pipeline | f"inputs {index}" >> beam.Create(chain["inputs"]))
    for i, kind in enumerate(chain["links"]):
        name = f"{kind} {i}"
        if kind == "origin":
            composer = composer.with_origin_element(bracketed)
        elif kind == "map":
            composer = composer.map(name, lucky_map)
        elif kind == "flat_map":
            composer = composer.flat_map(name, lucky_flat_map)
        else:
            composer = composer.filter(name, lucky_filter)
    return composer


def write_output(value: str, index: int, path: str) -> None:
    with open(path, "a") as results:
        print(json.dumps({"chain": index, "output": value}), file=results)


def write_failure(failure: Failure, index: int, path: str) -> None:
    line = {"chain": index, "failure": failure.to_dict(), "encoded": failure.to_dict_with_encoded_elements()}
    with open(path, "a") as results:
        print(json.dumps(line), file=results)


def main(chains_path: str, results_path: str) -> None:
    with open(chains_path) as file:
        chains: list[Chain] = json.load(file)
    for index, chain in enumerate(chains):
        with beam.Pipeline(runner="FnApiRunner") as pipeline:
            composer = compose(pipeline, index, chain)
            composer.outputs | "outputs" >> beam.Map(write_output, index, results_path)
            composer.failures | "failures" >> beam.Map(write_failure, index, results_path)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2])
