"""The options and the output that commands share."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from tqdm import tqdm

from bfexplorer.checks import field_names
from bfexplorer.cli.printing import show
from bfexplorer.errors import InputError
from bfexplorer.models.priors import Priors, exponential_rate
from bfexplorer.models.sharing import MODELS
from bfexplorer.progress import listening
from bfexplorer.results import Result

_PRIOR_NAMES = field_names(Priors)


def add_inference_options(parser: argparse.ArgumentParser, *, se: bool = True) -> None:
    group = parser.add_argument_group("inference")
    group.add_argument(
        "--model",
        help="JC, HKY or GTR for DNA, or a protein model, with +I and +G (default GTR+G; LG+G for protein)",
    )
    group.add_argument("--edge-prior", metavar="exp:RATE", help="independent exponential edge lengths")
    group.add_argument("--shape-prior", metavar="exp:RATE", help="prior on the gamma shape (default exp:1)")
    group.add_argument(
        "--prior",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help=f"any other prior, such as frequencies=10,10,10,10; names: {', '.join(_PRIOR_NAMES)}",
    )
    if se:
        group.add_argument("--se", type=float, help="the Monte Carlo error to reach")
    group.add_argument("--seed", type=int, help="fixes the result, whatever --jobs is")
    group.add_argument("--jobs", type=int, help="cores to use (default: all)")


def add_models_option(parser: argparse.ArgumentParser, default: tuple[str, ...] = MODELS) -> None:
    parser.add_argument("--models", default=",".join(default), help="models to compute (default %(default)s)")


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object, and nothing else")


def inference_from(arguments: argparse.Namespace) -> dict[str, Any]:
    """The inference options, as a study's keywords."""
    given = {name: getattr(arguments, name) for name in ("model", "se", "seed", "jobs")}
    return given | {"priors": priors_from(arguments)}


def priors_from(arguments: argparse.Namespace, base: Priors = Priors()) -> Priors:
    chosen: dict[str, Any] = dict(_parse_prior(text) for text in arguments.prior)
    if arguments.edge_prior:
        chosen["edge_rate"] = exponential_rate(arguments.edge_prior)
    if arguments.shape_prior:
        chosen["shape_rate"] = exponential_rate(arguments.shape_prior)
    return replace(base, **chosen)


def _parse_prior(text: str) -> tuple[str, float | tuple[float, ...]]:
    name, _, values = text.partition("=")
    if name not in _PRIOR_NAMES:
        raise InputError(f"Unknown prior {name!r}. Choose from {', '.join(_PRIOR_NAMES)}.")
    try:
        numbers = tuple(float(value) for value in values.split(","))
    except ValueError:
        raise InputError(f"Write this prior as {name}=NUMBER, with commas between several.") from None
    return name, numbers[0] if len(numbers) == 1 else numbers


@contextmanager
def progress_bar() -> Iterator[None]:
    """Show the enclosed work's progress on stderr, once it has taken a second."""
    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left"
    interval = 0.5 if sys.stderr.isatty() else 10  # a log keeps every update
    with tqdm(total=1.0, bar_format=layout, delay=1, leave=False, mininterval=interval, miniters=0) as bar:

        def update(fraction: float | None, message: str) -> None:
            if fraction is not None:
                bar.set_description_str(message, refresh=False)
                bar.update(min(fraction, 1.0) - bar.n)

        with listening(update):
            yield


def print_result(result: Result, arguments: argparse.Namespace) -> None:
    show(result.to_json() if arguments.json else result)
