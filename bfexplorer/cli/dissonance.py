"""`bfexplorer dissonance`: information and dissonance of posterior tree samples."""

import argparse
from pathlib import Path

from bfexplorer.cli.inputs import names
from bfexplorer.cli.options import add_json_option, print_result, progress_bar
from bfexplorer.data.exports.csv_tables import to_csv
from bfexplorer.data.exports.writing import save_files
from bfexplorer.data.tree_samples import read_tree_samples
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
    parser.add_argument("--clades", type=Path, metavar="FILE.csv", help="save the whole table by clade")
    parser.add_argument("--overwrite", action="store_true", help="replace that file if it exists")
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    with progress_bar():
        trees = read_tree_samples(
            arguments.inputs, skip=arguments.skip, rooted=arguments.rooted, taxa=arguments.taxa
        )
        result = measure_dissonance(trees)
    if path := arguments.clades:
        save_files({path.name: to_csv(result.clade_frame())}, path.parent, overwrite=arguments.overwrite)
    print_result(result, arguments)
