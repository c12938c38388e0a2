"""`bfexplorer treelength`"""

import argparse
from typing import Any

from bfexplorer.cli.inputs import add_input_options, genes_from, reading_flags
from bfexplorer.cli.options import (
    add_inference_options,
    add_json_option,
    print_result,
    priors_from,
    progress_bar,
)
from bfexplorer.cli.sample import add_chain_options
from bfexplorer.errors import InputError
from bfexplorer.models.sharing import TREATMENTS, UNLINKED
from bfexplorer.simulation.partitions import SITES
from bfexplorer.studies.tree_length.bias import MARSHALL, RATIOS, tree_length_bias
from bfexplorer.studies.tree_length.edge_prior import edge_prior_sensitivity
from bfexplorer.studies.tree_length.study import ALL_TREATMENTS, CONTROLS, tree_lengths


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_options(parser, required=False)
    add_inference_options(parser)
    group = parser.add_argument_group("study")
    group.add_argument(
        "--treatments",
        metavar="a,b",
        help=f"from {', '.join(ALL_TREATMENTS)} (default: the first three); "
        "the mixtures have two and three rate matrices, and no partitions",
    )
    group.add_argument("--controls", action="store_true", help="add the unpartitioned and random controls")
    group.add_argument("--no-bayes-factors", action="store_true", help="skip the marginal likelihoods")
    other = group.add_mutually_exclusive_group()
    other.add_argument(
        "--edge-rates",
        metavar="1,10,100",
        help="prior sensitivity: repeat one treatment (default unlinked) with exponential edges of each rate",
    )
    other.add_argument(
        "--simulate",
        nargs="?",
        const=",".join(RATIOS),
        metavar="RATIOS",
        help="with no INPUT, Marshall's simulation at these partition rates (default %(const)s), "
        "under his model and priors: HKY+G, exp:5.247, frequencies linked",
    )
    group.add_argument("--replicates", type=int, default=20, help="of each simulated ratio (default 20)")
    group.add_argument(
        "--sites", type=int, default=SITES, help="in each simulated partition (default %(default)s)"
    )
    add_chain_options(parser)
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> int:
    """Exits with 1 if some chains did not converge, after printing the rest."""
    if bool(arguments.inputs) == bool(arguments.simulate):
        raise InputError("Give either alignments to analyse, or --simulate.")
    if arguments.simulate and (flags := reading_flags(arguments)):
        raise InputError(f"{flags[0]} needs INPUT, and --simulate makes its own data.")
    names = ("ess", "max_sweeps", "seed", "jobs", "out")
    settings: dict[str, Any] = {name: getattr(arguments, name) for name in names}
    if arguments.model:
        settings["model"] = arguments.model
    if arguments.link:
        settings["link"] = ",".join(arguments.link)
    usual = UNLINKED if arguments.edge_rates else ",".join(TREATMENTS)
    treatments = ",".join([arguments.treatments or usual, *(CONTROLS if arguments.controls else ())])

    if arguments.simulate:
        settings |= {"replicates": arguments.replicates, "sites": arguments.sites, "treatments": treatments}
        with progress_bar():
            bias = tree_length_bias(
                arguments.simulate, priors=priors_from(arguments, MARSHALL.priors), **settings
            )
        print_result(bias, arguments)
        return int(bool(bias.failures))

    settings["priors"] = priors_from(arguments)
    genes = genes_from(arguments)
    with progress_bar():
        result = (
            edge_prior_sensitivity(genes, edge_rates=arguments.edge_rates, treatment=treatments, **settings)
            if arguments.edge_rates
            else tree_lengths(
                genes,
                treatments=treatments,
                bayes_factors=not arguments.no_bayes_factors,
                se=arguments.se,
                **settings,
            )
        )
    print_result(result, arguments)
    return int(bool(result.unconverged))
