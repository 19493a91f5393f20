"""Beam's own suite for portable runners, against the job server at $WEIR_JOB_ENDPOINT."""

import os
import unittest

from apache_beam.options.pipeline_options import PipelineOptions, PortableOptions
from apache_beam.runners.portability import portable_runner_test


class WeirRunnerTest(portable_runner_test.PortableRunnerTest):
    """Overrides and skips no test. It only says where the runner and the worker are."""

    @classmethod
    def _create_job_endpoint(cls) -> str:
        return os.environ["WEIR_JOB_ENDPOINT"]

    def create_options(self) -> PipelineOptions:
        options: PipelineOptions = super().create_options()  # type: ignore[no-untyped-call]
        options.view_as(PortableOptions).environment_type = "LOOPBACK"
        return options


if __name__ == "__main__":
    unittest.main()
