"""`bfexplorer compare`"""

import argparse

from bfexplorer.cli.inputs import add_input_options, genes_from
from bfexplorer.cli.options import (
    add_inference_options,
    add_json_option,
    add_models_option,
    add_threshold_option,
    inference_from,
    print_result,
    progress_bar,
)
from bfexplorer.studies.genes.combinability import compare


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_options(parser)
    add_inference_options(parser)
    add_models_option(parser)
    add_threshold_option(parser)
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    settings = inference_from(arguments)
    genes = genes_from(arguments)
    with progress_bar():
        result = compare(genes, models=arguments.models, threshold=arguments.threshold, **settings)
    print_result(result, arguments)
