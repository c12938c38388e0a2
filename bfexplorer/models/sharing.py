"""The three models of Neupane et al. 2019, which differ in what genes share."""

from collections.abc import Iterable

from bfexplorer.errors import InputError

CONCATENATED = "concatenated"  # one topology and one set of edge lengths, times a rate for each gene
HETERO = "hetero"  # one topology; each gene has its own edge lengths
SEPARATE = "separate"  # each gene has its own topology and edge lengths

MODELS = (CONCATENATED, HETERO, SEPARATE)


def parse_models(names: str | Iterable[str]) -> tuple[str, ...]:
    """Model names, or one string of them with commas, in the standard order."""
    chosen = {name.strip().lower() for name in (names.split(",") if isinstance(names, str) else names)}
    if unknown := sorted(chosen - set(MODELS)):
        raise InputError(f"Unknown model {unknown[0]!r}. Choose from {', '.join(MODELS)}.")
    if not chosen:
        raise InputError(f"Choose at least one model from {', '.join(MODELS)}.")
    return tuple(model for model in MODELS if model in chosen)
