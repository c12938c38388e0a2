"""Does the verdict survive other reasonable priors? More data never free a Bayes factor of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from bfexplorer.data.genes import GeneSet
from bfexplorer.execution.plan import choose_seed
from bfexplorer.models.priors import BPIC_PRIORS, Priors
from bfexplorer.models.substitution import GeneModels
from bfexplorer.progress import part_of_the_work
from bfexplorer.results import Result
from bfexplorer.studies.genes.combinability import Comparison, compare

if TYPE_CHECKING:
    import pandas as pd

REASONABLE_PRIORS = {
    "MrBayes defaults": Priors(),
    "tree length, mean 1": Priors(tree_length_rate=1.0),
    "exponential edges, mean 0.1": Priors(edge_rate=10.0),
    "gamma shape, mean 5": Priors(shape_rate=0.2),
    "BPIC": BPIC_PRIORS,
}


@dataclass(frozen=True, repr=False)
class PriorSensitivity(Result):
    """One comparison for each set of priors, by its name; the user's own comes first."""

    comparisons: Mapping[str, Comparison]

    @property
    def robust(self) -> bool:
        return len({comparison.verdict.kind for comparison in self.comparisons.values()}) == 1

    def summary(self) -> str:
        own, *_ = self.comparisons.values()
        label, kind = "Simulated data. " * own.simulated, own.verdict.kind
        if self.robust:
            return f"{label}The verdict ({kind}) holds under all {len(self.comparisons)} sets of priors."
        changes = [
            f"{name}: {c.verdict.kind}" for name, c in self.comparisons.items() if c.verdict.kind != kind
        ]
        return f"{label}The verdict ({kind}) depends on the priors. Under {'. Under '.join(changes)}."

    def to_frame(self) -> "pd.DataFrame":
        """One row for each set of priors."""
        import pandas as pd

        rows = []
        for name, comparison in self.comparisons.items():
            row: dict[str, Any] = {"priors": name, "verdict": comparison.verdict.kind}
            for (first, second), factor in comparison.evidence.log_bf.items():
                row |= {f"{first}_over_{second}": factor.log_bf, f"{first}_over_{second}_se": factor.se}
            rows.append(row)
        return pd.DataFrame(rows)

    def to_dict(self) -> dict[str, Any]:
        return {
            "robust": self.robust,
            "priors": {name: each.to_dict() for name, each in self.comparisons.items()},
        }


def prior_sensitivity(
    gene_set: GeneSet,
    *,
    model: str | GeneModels | None = None,
    priors: Priors = Priors(),
    alternatives: Mapping[str, Priors] = REASONABLE_PRIORS,
    models: str | Sequence[str] | None = None,
    threshold: float = 0.0,
    seed: int | None = None,
    jobs: int | None = None,
) -> PriorSensitivity:
    """Repeat `compare` under `priors` and under each alternative, with precision following the question.

    Args:
        gene_set: DNA or protein genes, of 4 to 64 taxa.
        alternatives: Other priors, by name.
        model, priors, models, threshold, seed, jobs: As for `compare`.

    Returns:
        A comparison under each set of priors, and whether the verdict is the same under all.
    """
    own = next((name for name, each in alternatives.items() if each == priors), "your priors")
    every = {own: priors} | dict(alternatives)
    settings: dict[str, Any] = {"model": model, "models": models, "threshold": threshold, "jobs": jobs}
    seed, comparisons = choose_seed(seed), {}
    for done, (name, each) in enumerate(every.items()):
        with part_of_the_work(done / len(every), (done + 1) / len(every), f"Priors: {name}"):
            comparisons[name] = compare(gene_set, priors=each, relative=0.05, seed=seed, **settings)
    return PriorSensitivity(comparisons)
