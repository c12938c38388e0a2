"""`bfexplorer pairs`"""

import argparse

from bfexplorer.cli import compare
from bfexplorer.cli.inputs import genes_from
from bfexplorer.cli.options import inference_from, print_result, progress_bar
from bfexplorer.data.exports.csv_tables import to_csv
from bfexplorer.data.exports.writing import save_files
from bfexplorer.studies.genes.congruence import compare_pairs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    compare.add_arguments(parser)
    parser.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler for the CONCATENATED pairs")
    parser.add_argument(
        "--export",
        metavar="DIR",
        help="write every pair as CSV, and each group's files for IQ-TREE and MrBayes",
    )


def run(arguments: argparse.Namespace) -> None:
    settings = inference_from(arguments) | {
        "threshold": arguments.threshold,
        "scheduler": arguments.scheduler,
    }
    genes = genes_from(arguments)
    with progress_bar():
        result = compare_pairs(genes, models=arguments.models, **settings)
    print_result(result, arguments)
    if arguments.export:
        tables = {"pairs.csv": to_csv(result.to_frame()), "genes.csv": to_csv(result.genes_frame())}
        save_files(tables | result.group_files(genes), arguments.export)
