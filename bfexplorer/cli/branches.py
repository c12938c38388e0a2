"""`bfexplorer branches`"""

import argparse

from bfexplorer.cli.compare import add_gene_study_options, gene_study_from
from bfexplorer.cli.inputs import genes_from
from bfexplorer.cli.options import print_result, progress_bar
from bfexplorer.cli.outputs import add_output_file, add_output_folder
from bfexplorer.data.exports.csv_tables import to_csv
from bfexplorer.data.genes import GeneSet
from bfexplorer.outputs import save_file, save_files
from bfexplorer.studies.genes.branch_files import BRANCH_FILES, CLEANED_FILES, branch_files, cleaned_files
from bfexplorer.studies.genes.branches import branches
from bfexplorer.studies.genes.concordance_factors import check_quartet_count


def add_tree_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tree", metavar="FILE", help="Newick or NEXUS (default: estimated from the genes)")
    parser.add_argument(
        "--species", metavar="FILE", help="a two-column table of individuals and their species"
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_gene_study_options(parser)
    add_tree_options(parser)
    parser.add_argument(
        "--drop",
        action="append",
        metavar="GENE[:TAXON]",
        help="show the combined tree without this, in place of the suspects; repeat it for more",
    )
    add_output_folder(
        parser, "--export", "write the tree for FigTree, and the tables as CSV", holds=BRANCH_FILES
    )
    add_output_folder(
        parser, "--cleaned", "write the alignments without what is dropped", holds=CLEANED_FILES
    )
    add_output_file(parser, "--quartets", "write quartet concordance factors, as the CSV that SNaQ reads")


def run(arguments: argparse.Namespace) -> None:
    settings, genes = gene_study_from(arguments), genes_from(arguments)
    if arguments.quartets and not arguments.species:
        check_quartet_count(len(genes.taxa), len(genes.genes))
    drop = arguments.drop and [_removal(text, genes) for text in arguments.drop]
    with progress_bar():
        result = branches(genes, tree=arguments.tree, species=arguments.species, drop=drop, **settings)
    print_result(result, arguments)
    if arguments.export:
        save_files(branch_files(result), arguments.export, overwrite=arguments.overwrite)
    if arguments.cleaned:
        save_files(cleaned_files(result, genes), arguments.cleaned, overwrite=arguments.overwrite)
    if arguments.quartets:
        save_file(arguments.quartets, to_csv(result.concordance_factors()), overwrite=arguments.overwrite)


def _removal(text: str, genes: GeneSet) -> tuple[str, str | None]:
    gene, colon, taxon = text.rpartition(":")
    return (gene, taxon) if colon and text not in genes.names else (text, None)
