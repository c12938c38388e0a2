"""The options of every command whose work can be saved, and spread over a cluster."""

import argparse
from typing import Any

from bfexplorer.cli.outputs import add_study_folder

_REPLICATES = "save each replicate here as it finishes; the same command resumes, and more replicates extend"


def add_running_options(
    parser: argparse.ArgumentParser, saving: str = _REPLICATES, flag: str = "--out"
) -> None:
    group = parser.add_argument_group("saving and scaling")
    add_study_folder(parser, saving, flag=flag, group=group)
    group.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on this Dask scheduler, not on local cores"
    )


def running_from(arguments: argparse.Namespace, folder: str = "out") -> dict[str, Any]:
    return {"jobs": arguments.jobs, "out": getattr(arguments, folder), "scheduler": arguments.scheduler}
