"""The arguments of every command that reads alignments."""

import argparse
import csv
import sys

from bfexplorer.data.genes import GeneSet
from bfexplorer.data.inspection import inspect_genes
from bfexplorer.data.reading import read_genes
from bfexplorer.errors import InputError

_EXAMPLE = "example:"


def add_input_options(parser: argparse.ArgumentParser, *, required: bool = True) -> None:
    """If inputs are not `required`, `arguments.inputs` may be empty."""
    group = parser.add_argument_group("input")
    group.add_argument(
        "inputs",
        nargs="+" if required else "*",
        metavar="INPUT",
        help="aligned DNA in FASTA, PHYLIP or NEXUS: files, folders, zip or gzip; "
        "or example:NAME, such as example:volvocales",
    )
    group.add_argument(
        "--partitions", metavar="FILE", help="a RAxML or NEXUS file that says where the genes are"
    )
    group.add_argument("--genes", type=names, metavar="a,b", help="use only these genes")
    group.add_argument("--taxa", type=names, metavar="a,b", help="use only these taxa")
    group.add_argument(
        "--by", choices=("gene", "codon"), default="gene", help="how to group sites (default gene)"
    )


def genes_from(arguments: argparse.Namespace, *, show_notes: bool = True) -> GeneSet:
    """The genes asked for. What was chosen or left out, and any gene without signal, is noted on stderr."""
    if any(str(given).startswith(_EXAMPLE) for given in arguments.inputs):
        gene_set = _example(arguments)
    else:
        gene_set = read_genes(
            arguments.inputs,
            partitions=arguments.partitions,
            genes=arguments.genes,
            taxa=arguments.taxa,
            by=arguments.by,
        )
    if show_notes:
        for note in inspect_genes(gene_set).notes:
            print(f"Note: {note}", file=sys.stderr)
    return gene_set


def _example(arguments: argparse.Namespace) -> GeneSet:
    """`example:NAME`, perhaps followed by a folder that has the example's file."""
    from bfexplorer.examples.registry import load_example

    name, *folders = arguments.inputs
    if not name.startswith(_EXAMPLE) or len(folders) > 1 or arguments.partitions:
        raise InputError("Give example:NAME alone, or followed by a folder that has its file.")
    gene_set = load_example(name.removeprefix(_EXAMPLE), folder=folders[0] if folders else None)
    gene_set = gene_set.select(genes=arguments.genes, taxa=arguments.taxa)
    return gene_set.by_codon() if arguments.by == "codon" else gene_set


def names(text: str) -> list[str]:
    """Names between commas; one that holds a comma goes in double quotes."""
    fields = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True))
    return [name.strip() for name in fields if name.strip()]
