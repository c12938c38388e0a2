"""`bfexplorer sweep`"""

import argparse
from dataclasses import replace

from bfexplorer.cli import options
from bfexplorer.cli.outputs import add_output_file
from bfexplorer.cli.running import add_running_options, running_from
from bfexplorer.data.exports.csv_tables import to_csv
from bfexplorer.errors import InputError
from bfexplorer.outputs import save_file
from bfexplorer.studies.coalescent.sweep import run_sweep
from bfexplorer.studies.coalescent.sweep_spec import SweepSpec


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "spec",
        metavar="SPEC.toml",
        help="a [grid] such as theta_ratio = [0.1, 1], and optional [simulation] and [analysis] tables; "
        "the dashboard's Sweep page writes one",
    )
    parser.add_argument("--replicates", type=int, help="for each grid point, in place of the spec's")
    add_output_file(parser, "--csv", "write a row for each replicate")
    options.add_inference_options(parser)
    add_running_options(parser)
    options.add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    spec = SweepSpec.read(arguments.spec)
    if arguments.model and "model" in spec.grid:
        raise InputError("The spec sweeps over the model, so leave out --model.")

    def given(*names: str) -> dict:
        return {name: value for name in names if (value := getattr(arguments, name)) is not None}

    priors = options.priors_from(arguments, spec.analysis.priors)
    analysis = replace(spec.analysis, priors=priors, **given("model", "se"))
    with options.progress_bar():
        result = run_sweep(
            replace(spec, analysis=analysis, **given("replicates", "seed")), **running_from(arguments)
        )
    options.print_result(result, arguments)
    if arguments.csv:
        save_file(arguments.csv, to_csv(result.table), overwrite=arguments.overwrite)
