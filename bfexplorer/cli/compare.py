"""`bfexplorer compare`, and the options that every study of genes has."""

import argparse
from typing import Any

from bfexplorer.cli.inputs import add_input_options, genes_from, names
from bfexplorer.cli.options import (
    add_inference_options,
    add_json_option,
    inference_from,
    print_result,
    progress_bar,
)
from bfexplorer.cli.running import add_running_options, running_from
from bfexplorer.studies.genes.combinability import compare


def add_gene_study_options(parser: argparse.ArgumentParser, folder: str = "--out") -> None:
    add_input_options(parser)
    add_inference_options(parser)
    saving = "save each gene's fit here; the same command resumes, and other questions reuse the fits"
    add_running_options(parser, saving, folder)
    parser.add_argument("--outgroup", type=names, metavar="a,b", help="root every tree with these taxa")
    add_json_option(parser)


def gene_study_from(arguments: argparse.Namespace, folder: str = "out") -> dict[str, Any]:
    """Those options, as a study's keywords."""
    return inference_from(arguments) | running_from(arguments, folder) | {"outgroup": arguments.outgroup}


def add_verdict_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--models",
        metavar="a,b",
        help="from concatenated, hetero and separate (default: all, but see the docs above 8 taxa)",
    )
    parser.add_argument(
        "--threshold",
        type=float,
        default=0.0,
        help="the log Bayes factor over SEPARATE that a shared topology needs (default 0)",
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_gene_study_options(parser)
    add_verdict_options(parser)


def run(arguments: argparse.Namespace) -> None:
    settings = gene_study_from(arguments)
    genes = genes_from(arguments)
    with progress_bar():
        result = compare(genes, models=arguments.models, threshold=arguments.threshold, **settings)
    print_result(result, arguments)
