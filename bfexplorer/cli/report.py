"""`bfexplorer report`"""

import argparse

from bfexplorer.cli import compare
from bfexplorer.cli.inputs import genes_from
from bfexplorer.cli.options import print_result, progress_bar
from bfexplorer.cli.outputs import add_output_file
from bfexplorer.reports.full_analysis import report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    compare.add_gene_study_options(parser, "--fits")
    compare.add_verdict_options(parser)
    add_output_file(
        parser,
        "--out",
        "the file to write (default report.html)",
        default=lambda arguments: None if arguments.methods else "report.html",
    )
    parser.add_argument(
        "--other-priors", action="store_true", help="also test the verdict under other priors"
    )
    parser.add_argument(
        "--methods",
        action="store_true",
        help="print the methods paragraph, and write no file unless --out is given",
    )


def run(arguments: argparse.Namespace) -> None:
    settings = compare.gene_study_from(arguments, "fits") | {
        "models": arguments.models,
        "threshold": arguments.threshold,
    }
    genes = genes_from(arguments)
    with progress_bar():
        found = report(genes, other_priors=arguments.other_priors, **settings)
    if out := arguments.out:
        found.save(out, overwrite=arguments.overwrite)
    if arguments.json:
        print_result(found, arguments)
    else:
        print(found.methods if arguments.methods else f"{found}\nThe report is in {out}")
