"""`bfexplorer hypotheses`"""

import argparse

from bfexplorer.cli.compare import add_gene_study_options, gene_study_from
from bfexplorer.cli.inputs import genes_from, names
from bfexplorer.cli.options import print_result, progress_bar
from bfexplorer.cli.outputs import add_output_file
from bfexplorer.data.exports.csv_tables import to_csv
from bfexplorer.errors import InputError
from bfexplorer.outputs import save_file
from bfexplorer.studies.genes.hypotheses import compare_hypotheses


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_gene_study_options(parser)
    parser.add_argument(
        "--trees", metavar="FILE", help="two or more trees, in Newick or NEXUS; polytomies allowed"
    )
    parser.add_argument(
        "--group",
        action="append",
        metavar="NAME=a,b",
        help="instead, three groups; the other taxa are the fourth",
    )
    add_output_file(parser, "--csv", "write every gene's estimates")


def run(arguments: argparse.Namespace) -> None:
    settings, groups = gene_study_from(arguments), arguments.group and _groups(arguments.group)
    genes = genes_from(arguments)
    with progress_bar():
        result = compare_hypotheses(genes, trees=arguments.trees, groups=groups, **settings)
    print_result(result, arguments)
    if arguments.csv:
        save_file(arguments.csv, to_csv(result.to_frame()), overwrite=arguments.overwrite)


def _groups(texts: list[str]) -> dict[str, list[str]]:
    groups = {}
    for text in texts:
        name, _, taxa = (part.strip() for part in text.partition("="))
        if not name or not taxa:
            raise InputError(f"Write a group as NAME=taxon,taxon, not {text!r:.80}.")
        if name in groups:
            raise InputError(f"Two groups are named {name!r:.80}. Give each its own name.")
        groups[name] = names(taxa)
    return groups
