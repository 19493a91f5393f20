"""Where the SDK harness runs."""

import hashlib
import logging
import os
import random
from pathlib import Path

import apache_beam as beam
import grpc
import pytest
from apache_beam.options.value_provider import RuntimeValueProvider

from collected import Collected
from server import Build, Server, serve, wait_for
from workers import ProcessWorkers, is_running, worker_pool


def sums_with_pid(out: Collected) -> Build:
    return lambda p: (
        p | beam.Create([("a", 1), ("b", 2), ("a", 3)]) | beam.CombinePerKey(sum) | beam.Map(lambda kv: (*kv, os.getpid())) | out.sink()
    )


def test_loopback_runs_in_the_submitter(server: Server, out: Collected) -> None:
    server.run(sums_with_pid(out))
    assert out.sorted() == [("a", 4, os.getpid()), ("b", 2, os.getpid())]


def test_external_pool_lends_a_worker_and_gets_it_back(server: Server, out: Collected) -> None:
    with worker_pool() as flags:
        server.run(sums_with_pid(out), *flags)
        pid = out.sorted()[0][2]
        assert out.sorted() == [("a", 4, pid), ("b", 2, pid)]
        assert pid != os.getpid()
        wait_for("the pool to end its worker", lambda: not is_running(pid))


def test_process_gets_options_and_artifacts_and_its_log_reaches_the_submitter(
    server: Server, out: Collected, workers: ProcessWorkers, tmp_path: Path
) -> None:
    model = tmp_path / "model.bin"
    model.write_bytes(random.Random(1).randbytes(5 << 20))

    def look_around(_: bytes) -> tuple[int, str, str, str]:
        logging.warning("logged by the worker")
        print("printed by the worker", flush=True)
        directory = os.environ["SEMI_PERSISTENT_DIRECTORY"]
        digest = hashlib.sha256(Path(directory, "staged", "model.bin").read_bytes()).hexdigest()
        return os.getpid(), digest, RuntimeValueProvider.get_value("max_bundle_size", str, None), directory

    job = server.run(lambda p: p | beam.Impulse() | beam.Map(look_around) | out.sink(), *workers.flags, f"--files_to_stage={model}", "--max_bundle_size=77")
    [(pid, digest, option, directory)] = out.sorted()
    assert ([pid], digest, option) == (workers.started(), hashlib.sha256(model.read_bytes()).hexdigest(), "77")
    assert "logged by the worker" in job.messages()
    assert "printed by the worker" in job.messages()
    assert not workers.running()
    assert not Path(directory).exists()


def test_process_needs_the_servers_consent(out: Collected, workers: ProcessWorkers, tmp_path: Path) -> None:
    with serve(tmp_path / "server") as strict, pytest.raises(grpc.RpcError, match="--allow-process-environment"):
        strict.submit(sums_with_pid(out), *workers.flags)
    assert not workers.started()


def test_command_that_fails_to_start_a_harness_is_quoted(server: Server, out: Collected, tmp_path: Path) -> None:
    command = tmp_path / "broken"
    command.write_text("#!/bin/sh\necho no such interpreter >&2\nexit 3\n")
    command.chmod(0o755)
    with pytest.raises(RuntimeError, match="starting an SDK harness.*exit status 3, after printing:\nno such interpreter"):
        server.run(sums_with_pid(out), *ProcessWorkers(tmp_path / "workers", command).flags)


def test_docker_is_refused_with_the_alternatives(server: Server, out: Collected) -> None:
    with pytest.raises(grpc.RpcError, match="Docker.*LOOPBACK.*EXTERNAL.*PROCESS"):
        server.submit(sums_with_pid(out), "--environment_type=DOCKER")
