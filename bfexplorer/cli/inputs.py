"""The arguments of every command that reads alignments."""

import argparse
import csv
import sys
from collections.abc import Sequence

from bfexplorer.data.genes import GeneSet
from bfexplorer.data.inspection import inspect_genes
from bfexplorer.data.reading import read_genes
from bfexplorer.errors import InputError

_EXAMPLE = "example:"
_READING = ("partitions", "genes", "taxa", "by", "names", "keep_apart", "kind")  # keywords of `read_genes`
_TRANSLATING = ("translate", "code", "frame", "mask_stops")


def add_input_options(parser: argparse.ArgumentParser, *, required: bool = True) -> None:
    """If inputs are not `required`, `arguments.inputs` may be empty."""
    group = parser.add_argument_group("input")
    group.add_argument(
        "inputs",
        nargs="+" if required else "*",
        metavar="INPUT",
        help="aligned DNA or protein in FASTA, PHYLIP, NEXUS, Clustal, Stockholm or MEGA: files, folders or "
        "archives; or example:NAME, such as example:volvocales",
    )
    group.add_argument(
        "--partitions",
        metavar="FILE",
        help="a RAxML, NEXUS or PartitionFinder file that says where the genes are",
    )
    group.add_argument("--genes", type=names, metavar="a,b", help="use only these genes")
    group.add_argument("--taxa", type=names, metavar="a,b", help="use only these taxa")
    group.add_argument(
        "--by", choices=("gene", "codon"), default="gene", help="how to group sites (default gene)"
    )
    group.add_argument(
        "--names", metavar="FILE", help="a table of two columns: a name in the alignments, and its taxon"
    )
    group.add_argument(
        "--keep-apart",
        action="store_true",
        help="take near names that never meet in a gene as different taxa",
    )
    group.add_argument(
        "--kind", type=str.lower, choices=("dna", "protein"), help="what every gene is (default: detect each)"
    )
    group.add_argument("--translate", action="store_true", help="read coding DNA as protein")
    group.add_argument(
        "--code",
        type=_by_gene,
        metavar="N",
        help="NCBI's genetic code for --translate (default 1), or one for each gene, as in COI=5,ND2=5",
    )
    group.add_argument(
        "--frame",
        type=_by_gene,
        metavar="N",
        help="the first whole codon's site, 1, 2 or 3, for --translate; or one for each gene, as in COI=2",
    )
    group.add_argument(
        "--mask-stops", action="store_true", help="with --translate, read stop codons inside genes as missing"
    )


def genes_from(arguments: argparse.Namespace, *, show_notes: bool = True) -> GeneSet:
    """The genes asked for. What was chosen or left out, and any gene without signal, is noted on stderr."""
    if arguments.translate and arguments.by == "codon":
        raise InputError("Translated genes have no codon positions. Give --translate or --by codon.")
    if not arguments.translate and _given_flags(arguments, _TRANSLATING):
        raise InputError("--code, --frame and --mask-stops apply only with --translate.")
    if any(str(given).startswith(_EXAMPLE) for given in arguments.inputs):
        gene_set = _example(arguments)
    else:
        gene_set = read_genes(arguments.inputs, **{name: getattr(arguments, name) for name in _READING})
    if arguments.translate:
        code = 1 if arguments.code is None else arguments.code
        gene_set = gene_set.translate(code, frame=arguments.frame, mask_stops=arguments.mask_stops)
    if show_notes:
        for note in inspect_genes(gene_set).notes:
            print(f"Note: {note}", file=sys.stderr)
    return gene_set


def reading_flags(arguments: argparse.Namespace) -> list[str]:
    """The options given that say how to read alignments. Where none is read, they must not pass unnoticed."""
    flags = _given_flags(arguments, (*_READING, *_TRANSLATING))
    return [flag for flag in flags if flag != "--by" or arguments.by != "gene"]


def _given_flags(arguments: argparse.Namespace, options: Sequence[str]) -> list[str]:
    values = {f"--{name.replace('_', '-')}": getattr(arguments, name) for name in options}
    return [flag for flag, value in values.items() if value is not None and value is not False]


def _example(arguments: argparse.Namespace) -> GeneSet:
    """`example:NAME`, perhaps followed by a folder that has the example's file."""
    from bfexplorer.examples.registry import load_example

    name, *folders = arguments.inputs
    if not name.startswith(_EXAMPLE) or len(folders) > 1 or arguments.partitions or arguments.names:
        raise InputError("Give example:NAME alone, or followed by a folder that has its file.")
    gene_set = load_example(name.removeprefix(_EXAMPLE), folder=folders[0] if folders else None)
    gene_set = gene_set.select(genes=arguments.genes, taxa=arguments.taxa)
    return gene_set.by_codon() if arguments.by == "codon" else gene_set


def names(text: str) -> list[str]:
    """Names between commas; one that holds a comma goes in double quotes."""
    fields = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True))
    return [name.strip() for name in fields if name.strip()]


def _by_gene(text: str) -> int | str | dict[str, int | str]:
    """One value for every gene, or `gene=value` between commas."""

    def value(word: str) -> int | str:
        return int(word) if word.strip().isdecimal() else word

    if "=" not in text:
        return value(text)
    return {gene.strip(): value(word) for gene, _, word in (item.rpartition("=") for item in names(text))}
