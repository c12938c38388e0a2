"""The arguments of every command that reads alignments."""

import argparse
import csv
import sys

from bfexplorer.data.genes import GeneSet
from bfexplorer.data.inspection import inspect_genes
from bfexplorer.data.reading import read_genes


def add_input_options(parser: argparse.ArgumentParser, *, required: bool = True) -> None:
    """If inputs are not `required`, `arguments.inputs` may be empty."""
    group = parser.add_argument_group("input")
    group.add_argument(
        "inputs",
        nargs="+" if required else "*",
        metavar="INPUT",
        help="aligned DNA in FASTA, PHYLIP or NEXUS: files, folders, zip or gzip",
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


def names(text: str) -> list[str]:
    """Names between commas; one that holds a comma goes in double quotes."""
    fields = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True))
    return [name.strip() for name in fields if name.strip()]
