"""`bfexplorer inspect`: the taxa and genes that files hold."""

import argparse

from bfexplorer.cli.inputs import add_input_options, genes_from
from bfexplorer.cli.options import add_json_option, print_result
from bfexplorer.data.inspection import inspect_genes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_options(parser)
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    print_result(inspect_genes(genes_from(arguments, show_notes=False)), arguments)
