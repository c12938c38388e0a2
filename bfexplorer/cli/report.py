"""`bfexplorer report`"""

import argparse
from pathlib import Path

from bfexplorer.cli import compare
from bfexplorer.cli.inputs import genes_from
from bfexplorer.cli.options import inference_from, print_result, progress_bar
from bfexplorer.errors import InputError
from bfexplorer.reports.full_analysis import report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    compare.add_arguments(parser)
    parser.add_argument("--out", type=Path, metavar="FILE", help="the file to write (default report.html)")
    parser.add_argument("--overwrite", action="store_true", help="replace that file if it is already there")
    parser.add_argument(
        "--other-priors", action="store_true", help="also test the verdict under other priors"
    )
    parser.add_argument(
        "--methods",
        action="store_true",
        help="print the methods paragraph, and write no file unless --out is given",
    )


def run(arguments: argparse.Namespace) -> None:
    out = arguments.out or (None if arguments.methods else Path("report.html"))
    if out:
        _check_writable(out, arguments.overwrite)
    settings = inference_from(arguments) | {"models": arguments.models, "threshold": arguments.threshold}
    genes = genes_from(arguments)
    with progress_bar():
        found = report(genes, other_priors=arguments.other_priors, **settings)
    if out:
        found.save(out)
    if arguments.json:
        print_result(found, arguments)
    else:
        print(found.methods if arguments.methods else f"{found}\nThe report is in {out}")


def _check_writable(out: Path, overwrite: bool) -> None:
    """Before the analysis, which may take minutes."""
    if out.is_dir():
        raise InputError(f"{out} is a folder. Give --out a file's name, such as {out / 'report.html'}")
    if out.exists() and not overwrite:
        raise InputError(f"{out} is already there. Choose another name with --out, or --overwrite.")
    out.parent.mkdir(parents=True, exist_ok=True)
