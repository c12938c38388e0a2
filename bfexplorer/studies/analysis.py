"""How genes are analysed, in a form that can be saved, and is checked and completed on loading."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from typing import Any

from bfexplorer.checks import changed_fields, checked_number
from bfexplorer.data.genes import GeneSet
from bfexplorer.inference.engines import Engine, engine_for
from bfexplorer.inference.estimates import MIN_SE, Precision
from bfexplorer.models.alphabets import Alphabet
from bfexplorer.models.priors import Priors
from bfexplorer.models.substitution import GeneModels, models_for
from bfexplorer.trees.topologies import MAX_LISTED_TAXA


@dataclass(frozen=True)
class Analysis:
    """The substitution model, the priors, and the Monte Carlo error to reach.

    Attributes:
        model: One for DNA, one for protein, or one for each, as in "GTR+G,LG+G".
        se: Without it, precision follows the question: the larger of 0.1 (0.5 above 8 taxa) and 5% of each
            log Bayes factor.
    """

    model: str = "GTR+G"
    priors: Priors = field(default_factory=Priors)
    se: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "model", str(models_for(self.model)))
        if self.se is not None:
            object.__setattr__(
                self, "se", checked_number("The standard error to reach", self.se, MIN_SE, 100)
            )

    @classmethod
    def of(
        cls,
        alphabets: Collection[Alphabet],
        model: str | GeneModels | None = None,
        priors: Priors = Priors(),
        se: float | None = None,
    ) -> "Analysis":
        """The analysis of genes in these alphabets. Each that `model` leaves out gets its usual model."""
        return cls(str(models_for(model, alphabets)), priors, se)

    def precision(self, taxa: int) -> Precision:
        return (
            Precision(0.1 if taxa <= MAX_LISTED_TAXA else 0.5, 0.05)
            if self.se is None
            else Precision(self.se)
        )

    def engine(self, gene_set: GeneSet, seed: int, threads: int = 1) -> Engine:
        model = models_for(self.model, gene_set.alphabets)
        return engine_for(gene_set, model=model, priors=self.priors, seed=seed, threads=threads)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def changes(self) -> dict[str, Any]:
        """Like `to_dict`, but with only the priors that differ from their defaults."""
        return self.to_dict() | {"priors": changed_fields(self.priors)}

    def keywords(self) -> dict[str, Any]:
        """The arguments that give this analysis to a study's entry point, leaving out defaults."""
        return {name: value for name, value in vars(self).items() if value != getattr(Analysis(), name)}


def analysis_seed(data_seed: int) -> int:
    """The engine's random numbers must not be those that made the data."""
    return data_seed + 1
