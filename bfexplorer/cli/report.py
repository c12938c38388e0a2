"""`bfexplorer report`"""

import argparse

from bfexplorer.cli import compare
from bfexplorer.cli.branches import add_tree_options
from bfexplorer.cli.inputs import genes_from, reading_flags
from bfexplorer.cli.options import print_result, progress_bar
from bfexplorer.cli.outputs import add_output_file
from bfexplorer.cli.printing import show
from bfexplorer.data.genes import GeneSet
from bfexplorer.errors import InputError
from bfexplorer.reports.full_analysis import report
from bfexplorer.reports.saved_work import holds_fits


def add_arguments(parser: argparse.ArgumentParser) -> None:
    compare.add_gene_study_options(parser, "--fits")
    compare.add_verdict_options(parser)
    parser.epilog = (
        "INPUT may instead be a folder of saved fits, or its fits.sqlite. No gene is then fitted again."
    )
    add_tree_options(parser)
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
        name: getattr(arguments, name) for name in ("models", "threshold", "tree", "species")
    }
    genes = _genes_or_fits(arguments)
    with progress_bar():
        found = report(genes, other_priors=arguments.other_priors, **settings)
    if out := arguments.out:
        found.save(out, overwrite=arguments.overwrite)
    if arguments.json:
        print_result(found, arguments)
    else:
        show(found.methods if arguments.methods else f"{found}\nThe report is in {out}")


def _genes_or_fits(arguments: argparse.Namespace) -> GeneSet | str:
    """A folder of alignments that also takes their fits, through --fits, is read as alignments."""
    first, *others = arguments.inputs
    if others or arguments.fits or not holds_fits(first):
        return genes_from(arguments)
    if reading_flags(arguments):
        raise InputError(
            f"{first} holds saved fits, which are reported as they are. To choose or read genes differently, "
            f"give the alignments, and --fits {first}."
        )
    return first
