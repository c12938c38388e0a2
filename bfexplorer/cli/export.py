"""`bfexplorer export`: files for MrBayes and IQ-TREE, or the genes in one clean alignment."""

import argparse
import json

from bfexplorer.cli.inputs import add_input_options, genes_from, names
from bfexplorer.cli.options import add_inference_options, add_json_option, add_models_option, priors_from
from bfexplorer.cli.outputs import add_output_folder
from bfexplorer.cli.printing import show
from bfexplorer.data.exports.group_export import EDGES, export_groups
from bfexplorer.data.exports.mrbayes import GENERATIONS, stepping_stone_files
from bfexplorer.data.exports.writing import to_fasta, to_nexus, to_partition_file
from bfexplorer.data.genes import GeneSet
from bfexplorer.errors import InputError
from bfexplorer.models.substitution import models_for
from bfexplorer.outputs import save_files

_ADVICE = {
    "stepping-stone": "Run `mb FILE` on each, and read the mean marginal likelihood that it prints. "
    "SEPARATE's is the sum of one for each gene.",
    "groups": "README.txt has the commands for IQ-TREE and MrBayes.",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_options(parser)
    # Which files depends on --format. There is no analysis to lose, so they are checked as they are saved.
    add_output_folder(parser, "--out", "the folder to write (default export)", holds=(), default="export")
    parser.add_argument(
        "--format",
        choices=("stepping-stone", "groups", "nexus", "fasta"),
        help="MrBayes files that check a comparison (the default); files that estimate the tree of each "
        "--group in IQ-TREE and MrBayes; or just the alignment",
    )
    add_json_option(parser)
    add_models_option(parser)
    parser.add_argument(
        "--generations", type=int, default=GENERATIONS, help="of each run (default %(default)s)"
    )
    parser.add_argument("--runs", type=int, default=2, help="stepping-stone runs (default %(default)s)")
    parser.add_argument(
        "--group", type=names, action="append", metavar="a,b", help="one group's genes; repeat it"
    )
    parser.add_argument("--edges", choices=EDGES, help="edge lengths within a group (default proportional)")
    add_inference_options(parser, se=False)


def run(arguments: argparse.Namespace) -> None:
    grouped = arguments.group or arguments.edges
    form = arguments.format or ("groups" if grouped else "stepping-stone")
    if grouped and form != "groups":
        raise InputError(f"--group and --edges go with --format groups, not {form}.")
    files = _files(genes_from(arguments), form, arguments)
    paths = [str(path) for path in save_files(files, arguments.out, overwrite=arguments.overwrite)]
    show(
        json.dumps({"files": paths}) if arguments.json else "\n".join([*paths, _ADVICE.get(form, "")]).strip()
    )


def _files(gene_set: GeneSet, form: str, arguments: argparse.Namespace) -> dict[str, str]:
    if form == "nexus":
        return {"genes.nex": to_nexus(gene_set)}
    if form == "fasta":
        return {"genes.fasta": to_fasta(gene_set), "partitions.nex": to_partition_file(gene_set)}
    model, priors = str(models_for(arguments.model, gene_set.alphabets)), priors_from(arguments)
    if form == "groups":
        edges = arguments.edges or "proportional"
        return export_groups(gene_set, groups=arguments.group, edges=edges, model=model, priors=priors)
    return stepping_stone_files(
        gene_set,
        models=arguments.models,
        model=model,
        priors=priors,
        generations=arguments.generations,
        runs=arguments.runs,
        seed=arguments.seed,
    )
