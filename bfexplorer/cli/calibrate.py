"""`bfexplorer calibrate`"""

import argparse

from bfexplorer.cli import options
from bfexplorer.cli.inputs import add_input_options, genes_from, reading_flags
from bfexplorer.cli.running import add_running_options, running_from
from bfexplorer.data.genes import GeneSet
from bfexplorer.errors import InputError
from bfexplorer.models.sharing import CONCATENATED, SEPARATE
from bfexplorer.results import Result
from bfexplorer.studies.calibration.design import DESIGNS, Design, parse_sites
from bfexplorer.studies.calibration.significance import assess_dissonance
from bfexplorer.studies.calibration.study import calibrate


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "design",
        "Give INPUT to calibrate for your own genes. Without it, --taxa is a number, as in --taxa 4.",
    )
    group.add_argument(
        "--preset",
        choices=DESIGNS,
        help="one of the paper's designs (default long-short): "
        + "; ".join(f"{name} is {design}" for name, design in DESIGNS.items()),
    )
    group.add_argument("--sites", metavar="2259,93", help="each gene's length; 10x2000 is ten genes of 2000")
    add_input_options(parser, required=False)
    parser.add_argument(
        "--replicates", type=int, help="data sets from each model (default 1000; 200 with --dissonance)"
    )
    parser.add_argument(
        "--dissonance",
        action="store_true",
        help="ask instead whether INPUT's dissonance is more than one shared topology would give",
    )
    options.add_models_option(parser, (CONCATENATED, SEPARATE))
    options.add_inference_options(parser)
    add_running_options(parser)
    options.add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    design = _design_from(arguments)
    keywords = options.inference_from(arguments) | running_from(arguments)
    if arguments.replicates is not None:
        keywords["replicates"] = arguments.replicates
    with options.progress_bar():
        if not arguments.dissonance:
            result: Result = calibrate(design, models=arguments.models, **keywords)
        elif isinstance(design, GeneSet):
            result = assess_dissonance(design, **keywords)
        else:
            raise InputError("--dissonance tests your own genes: name their files as INPUT.")
    options.print_result(result, arguments)


def _design_from(arguments: argparse.Namespace) -> Design | GeneSet:
    if arguments.inputs:
        if arguments.preset or arguments.sites:
            raise InputError("With INPUT, your genes set the design. Leave out --preset and --sites.")
        return genes_from(arguments)
    if flags := [flag for flag in reading_flags(arguments) if flag != "--taxa"]:
        raise InputError(
            f"{flags[0]} needs INPUT. Without it, --sites 10x2000 sets the genes, and --model their letters."
        )
    preset = Design.preset(arguments.preset or "long-short")
    try:
        taxa = preset.taxa if arguments.taxa is None else int(",".join(arguments.taxa))
    except ValueError:
        raise InputError("Without INPUT, --taxa is a number of taxa, such as 4.") from None
    return Design(taxa, preset.sites if arguments.sites is None else parse_sites(arguments.sites))
