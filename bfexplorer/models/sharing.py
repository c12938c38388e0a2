"""The three models of Neupane et al. 2019, which differ in what genes share."""

from collections.abc import Iterable

from bfexplorer.checks import checked_choices

CONCATENATED = "concatenated"  # one topology and one set of edge lengths, times a rate for each gene
HETERO = "hetero"  # one topology; each gene has its own edge lengths
SEPARATE = "separate"  # each gene has its own topology and edge lengths

MODELS = (CONCATENATED, HETERO, SEPARATE)


def parse_models(names: str | Iterable[str]) -> tuple[str, ...]:
    """Model names, or one string of them with commas, in the standard order."""
    return checked_choices("model", names, MODELS)
