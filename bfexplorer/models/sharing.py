"""What genes share: the models of Neupane et al. 2019, and the edge treatments of Marshall et al. 2006."""

from collections.abc import Iterable, Sequence
from typing import ClassVar, NamedTuple, Self

from bfexplorer.checks import checked_choices

# How genes on one topology share their edge lengths.
FIXED = "fixed"  # one set
MULTIPLIERS = "multipliers"  # one set, times a rate for each gene
UNLINKED = "unlinked"  # a set for each gene
TREATMENTS = (FIXED, MULTIPLIERS, UNLINKED)


class Part(NamedTuple):
    """Genes on one topology, and the treatment of their edge lengths: MULTIPLIERS or UNLINKED."""

    genes: tuple[int, ...]
    edges: str = UNLINKED


class SharingModel(str):
    """A division of genes into independent parts, which is all that engines and the simulator know of it.

    A model equals its `name`, so results can be looked up by either. To try a new one, subclass this and
    pass an instance among the `models` of `compare`.
    """

    name: ClassVar[str]

    def __new__(cls, _name: str = "") -> Self:
        return super().__new__(cls, cls.name)

    def parts(self, genes: Sequence[int]) -> list[Part]:
        raise NotImplementedError

    def shares_topology(self, genes: Sequence[int]) -> bool:
        """Whether it puts all these genes on one topology."""
        return len(self.parts(genes)) == 1


class Concatenated(SharingModel):
    """One topology and one set of edge lengths, times a rate for each gene."""

    name = "concatenated"

    def parts(self, genes: Sequence[int]) -> list[Part]:
        return [Part(tuple(genes), MULTIPLIERS if len(genes) > 1 else UNLINKED)]


class Hetero(SharingModel):
    """One topology; each gene has its own edge lengths."""

    name = "hetero"

    def parts(self, genes: Sequence[int]) -> list[Part]:
        return [Part(tuple(genes))]


class Separate(SharingModel):
    """Each gene has its own topology and edge lengths."""

    name = "separate"

    def parts(self, genes: Sequence[int]) -> list[Part]:
        return [Part((gene,)) for gene in genes]


CONCATENATED, HETERO, SEPARATE = Concatenated(), Hetero(), Separate()
MODELS: tuple[SharingModel, ...] = (CONCATENATED, HETERO, SEPARATE)


def parse_models(models: str | Iterable[str]) -> tuple[SharingModel, ...]:
    """Models, their names, or one string of names with commas: any new ones, then ours in the usual order."""
    if isinstance(models, str):
        models = [models] if isinstance(models, SharingModel) else models.split(",")
    given = list(models)
    new = [model for model in given if isinstance(model, SharingModel) and model not in MODELS]
    names = [model for model in given if model not in new]
    chosen = checked_choices("model", names, MODELS) if names or not new else ()
    return (*new, *(model for model in MODELS if model in chosen))
