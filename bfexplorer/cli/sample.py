"""`bfexplorer sample`"""

import argparse

from bfexplorer.cli.inputs import add_input_options, genes_from
from bfexplorer.cli.options import (
    add_inference_options,
    add_json_option,
    print_result,
    priors_from,
    progress_bar,
)
from bfexplorer.cli.outputs import add_study_folder
from bfexplorer.inference.mcmc.sampler import MAX_SWEEPS
from bfexplorer.likelihood.partials_model import SPANS
from bfexplorer.models.sharing import MULTIPLIERS, TREATMENTS
from bfexplorer.studies.tree_length.posterior import ESS, sample_posterior


def add_chain_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("chains")
    group.add_argument(
        "--link",
        action="append",
        metavar="a,b",
        help=f"substitution parameters that partitions share: {', '.join(SPANS)} or all (default: none)",
    )
    group.add_argument(
        "--ess", type=float, default=ESS, help="the effective sample size to reach (default %(default)s)"
    )
    group.add_argument(
        "--max-sweeps",
        type=int,
        default=MAX_SWEEPS,
        help="give up after this many a chain (default %(default)s)",
    )
    add_study_folder(
        parser,
        "save the work here as it goes, and the .p, .t and consensus files; the same command resumes",
        group=group,
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_options(parser)
    add_inference_options(parser, se=False)
    parser.add_argument(
        "--treatment",
        choices=TREATMENTS,
        default=MULTIPLIERS,
        help="how partitions' edge lengths differ (default %(default)s)",
    )
    add_chain_options(parser)
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    names = ("model", "treatment", "ess", "max_sweeps", "seed", "jobs", "out")
    settings = {name: getattr(arguments, name) for name in names}
    priors, genes = priors_from(arguments), genes_from(arguments)
    with progress_bar():
        result = sample_posterior(genes, priors=priors, link=",".join(arguments.link or ()), **settings)
    print_result(result, arguments)
