"""The options of every command that runs many replicates."""

import argparse
from typing import Any

from bfexplorer.cli.outputs import add_study_folder


def add_running_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("saving and scaling")
    add_study_folder(
        parser,
        "save each replicate here as it finishes; the same command resumes, and more replicates extend",
        group=group,
    )
    group.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on this Dask scheduler, not on local cores"
    )


def running_from(arguments: argparse.Namespace) -> dict[str, Any]:
    return {"jobs": arguments.jobs, "out": arguments.out, "scheduler": arguments.scheduler}
