"""`bfexplorer simulate`."""

import argparse
from typing import Any

from bfexplorer.checks import field_names
from bfexplorer.cli import options
from bfexplorer.cli.outputs import add_output_file
from bfexplorer.cli.running import add_running_options, running_from
from bfexplorer.simulation.settings import PRESETS, LogNormal, SimulationSettings
from bfexplorer.studies.coalescent.simulation import simulate


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--preset", default="figure1", choices=PRESETS, help="default %(default)s")
    parser.add_argument("--replicates", type=int, default=100, help="default %(default)s")
    group = parser.add_argument_group("changes to the preset")
    group.add_argument("--taxa", type=int, help="species, with one sample each")
    group.add_argument("--genes", type=int)
    group.add_argument("--sites", type=int, help="in each gene")
    for name, meaning in (("height", "in substitutions per site"), ("theta-ratio", "theta over height")):
        group.add_argument(
            f"--{name}", type=_quantity, metavar="MEAN[,SD]", help=f"{meaning}; lognormal if SD is given"
        )
    group.add_argument("--simulating-model", metavar="MODEL", help="makes the data; --model analyses them")
    group.add_argument("--shape", type=float, help="the true gamma shape, under +G")
    group.add_argument("--invariant", type=float, help="the true proportion of invariant sites, under +I")
    group.add_argument("--kappa", type=float, help="the true kappa, under HKY")
    switch: dict[str, Any] = {"action": "store_true", "default": None}
    group.add_argument("--heterotachy", **switch, help="give each edge of each gene its own rate")
    group.add_argument("--heterotachy-sd", type=float, metavar="SD", help="the spread of those rates")
    group.add_argument("--transferred-gene", **switch, help="move one species in the last gene's tree")
    group.add_argument(
        "--gene-flow",
        type=float,
        nargs="?",
        const=0.3,
        metavar="SHARE",
        help="this share of genes (default %(const)s) crosses between two species that are not sisters",
    )
    options.add_models_option(parser)
    options.add_inference_options(parser)
    add_running_options(parser)
    options.add_json_option(parser)
    add_output_file(
        parser, "--figure", "save the scatter: .svg, .pdf or .png", suffixes=(".svg", ".pdf", ".png")
    )


def run(arguments: argparse.Namespace) -> int:
    given = {name: getattr(arguments, name) for name in field_names(SimulationSettings)}
    with options.progress_bar():
        result = simulate(
            arguments.preset,
            replicates=arguments.replicates,
            models=arguments.models,
            **options.inference_from(arguments) | running_from(arguments),
            **{name: value for name, value in given.items() if value is not None},
        )
    options.print_result(result, arguments)
    if arguments.figure:
        from bfexplorer.plots.export import save_figure
        from bfexplorer.plots.simulation import dissonance_scatter

        save_figure(dissonance_scatter(result), arguments.figure, overwrite=arguments.overwrite)
    return 0 if result.replicates else 1


def _quantity(text: str) -> float | LogNormal:
    mean, comma, sd = text.partition(",")
    try:
        return LogNormal(float(mean), float(sd)) if comma else float(mean)
    except ValueError:
        raise argparse.ArgumentTypeError(f"write a number, or MEAN,SD, not {text!r}") from None
