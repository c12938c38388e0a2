"""`bfexplorer pairs`"""

import argparse

from bfexplorer.cli import compare
from bfexplorer.cli.inputs import genes_from, names
from bfexplorer.cli.options import print_result, progress_bar
from bfexplorer.cli.outputs import add_output_folder
from bfexplorer.data.exports.csv_tables import to_csv
from bfexplorer.outputs import save_files
from bfexplorer.studies.genes.congruence import compare_pairs

GROUP_FILES = ("README.txt", "names.csv", "group[0-9]*.fasta", "group[0-9]*.nex")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    compare.add_arguments(parser)
    parser.add_argument(
        "--refine",
        action="append",
        type=names,
        default=[],
        metavar="a,b",
        help="above 8 taxa, give this pair of genes chains of its own; repeat it for more",
    )
    add_output_folder(
        parser,
        "--export",
        "write every pair as CSV, and each group's files for IQ-TREE and MrBayes",
        holds=("pairs.csv", "genes.csv", *GROUP_FILES),
    )


def run(arguments: argparse.Namespace) -> None:
    settings = compare.gene_study_from(arguments) | {
        "threshold": arguments.threshold,
        "refine": arguments.refine,
    }
    genes = genes_from(arguments)
    with progress_bar():
        result = compare_pairs(genes, models=arguments.models, **settings)
    print_result(result, arguments)
    if arguments.export:
        tables = {"pairs.csv": to_csv(result.to_frame()), "genes.csv": to_csv(result.genes_frame())}
        save_files(tables | result.group_files(genes), arguments.export, overwrite=arguments.overwrite)
