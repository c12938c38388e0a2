"""`bfexplorer dissonance`: information and dissonance of posterior tree samples."""

import argparse

from bfexplorer.cli.inputs import names
from bfexplorer.cli.options import add_json_option, print_result, progress_bar
from bfexplorer.cli.outputs import add_output_file
from bfexplorer.data.exports.csv_tables import to_csv
from bfexplorer.data.tree_samples import read_tree_samples
from bfexplorer.outputs import save_file
from bfexplorer.studies.genes.dissonance import measure_dissonance


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="+",
        metavar="TREEFILE",
        help="samples from MrBayes, BEAST or RevBayes, or Newick trees",
    )
    parser.add_argument(
        "--skip", type=int, metavar="N", help="trees to drop from each sample (default: 25%%)"
    )
    parser.add_argument("--rooted", action="store_true", help="count the root as part of the topology")
    parser.add_argument(
        "--taxa", type=names, metavar="a,b", help="prune to these taxa; the first is the outgroup"
    )
    add_output_file(parser, "--clades", "save the whole table by clade, as CSV")
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    with progress_bar():
        trees = read_tree_samples(
            arguments.inputs, skip=arguments.skip, rooted=arguments.rooted, taxa=arguments.taxa
        )
        result = measure_dissonance(trees)
    print_result(result, arguments)
    if arguments.clades:
        save_file(arguments.clades, to_csv(result.clade_frame()), overwrite=arguments.overwrite)
