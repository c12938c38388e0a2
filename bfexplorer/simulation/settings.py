"""What to simulate: the settings of Neupane et al.'s experiment, and its presets."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from bfexplorer.checks import checked_count, checked_keys, checked_number, field_names
from bfexplorer.data.limits import MAX_GENES
from bfexplorer.errors import InputError
from bfexplorer.models.alphabets import Alphabet
from bfexplorer.models.substitution import SubstitutionModel, models_for
from bfexplorer.trees.topologies import MAX_SAMPLED_TAXA, MIN_TAXA

MAX_SITES = 1_000_000
MAX_BASES = 200_000_000  # taxa x genes x sites
HEIGHT_LIMITS = (1e-6, 100.0)
THETA_RATIO_LIMITS = (0.0, 1000.0)


def check_size(taxa: int, total_sites: int) -> None:
    if taxa * total_sites > MAX_BASES:
        raise InputError(
            f"{taxa} taxa with {total_sites:,} sites in all is over the limit of {MAX_BASES:,} bases "
            "for one simulated data set. Use fewer genes or sites."
        )


@dataclass(frozen=True)
class LogNormal:
    """A lognormal distribution, by the mean and standard deviation of the value itself, not of its log."""

    mean: float
    sd: float

    @classmethod
    def from_log_scale(cls, log_mean: float, log_sd: float) -> "LogNormal":
        mean = math.exp(log_mean + log_sd**2 / 2)
        return cls(mean, mean * math.sqrt(math.expm1(log_sd**2)))

    def __str__(self) -> str:
        return f"lognormal (mean {self.mean:.3g}, sd {self.sd:.3g})"


def draw(quantity: float | LogNormal, rng: np.random.Generator) -> float:
    if not isinstance(quantity, LogNormal):
        return quantity
    log_variance = math.log1p((quantity.sd / quantity.mean) ** 2)
    return quantity.mean * rng.lognormal(-log_variance / 2, math.sqrt(log_variance))


@dataclass(frozen=True)
class SimulationSettings:
    """Genes in a Yule species tree. The defaults are the `figure1` preset.

    Attributes:
        taxa, genes, sites: Species (one sample each), genes, and sites in each gene.
        height: The species tree's height in substitutions per site: a value, or a LogNormal (or a
            mapping with its `mean` and `sd`) drawn afresh for each replicate.
        theta_ratio: Theta over height, likewise. At 0 every gene tree is the species tree.
        simulating_model: For DNA, frequencies are equal, and GTR exchangeabilities are
            Dirichlet(1, 2, 1, 1, 2, 1) in each gene. A protein model, such as LG+G, gives protein genes.
        shape, invariant, kappa: Used if the model has +G, +I or HKY.
        heterotachy: Multiply each edge of each gene by its own lognormal rate, whose mean is 1 and
            whose standard deviation is `heterotachy_sd`.
        transferred_gene: One species takes its copy of the last gene from a distant one.
        gene_flow: The chance that a gene follows an introgression between two species that are not sisters.
            Each species tree has one such pair, drawn at random. At 0 there is none.
    """

    taxa: int = 6
    genes: int = 10
    sites: int = 2000
    height: float | LogNormal = LogNormal(0.05, 0.22)
    theta_ratio: float | LogNormal = LogNormal(0.60, 0.77)
    simulating_model: str = "GTR+G"
    shape: float = 1.0
    invariant: float = 0.2
    kappa: float = 2.0
    heterotachy: bool = False
    heterotachy_sd: float = 0.75
    transferred_gene: bool = False
    gene_flow: float = 0.0

    def __post_init__(self) -> None:
        checked = {
            "taxa": checked_count("The number of taxa", self.taxa, MIN_TAXA, MAX_SAMPLED_TAXA),
            "genes": checked_count("The number of genes", self.genes, 2, MAX_GENES),
            "sites": checked_count("The number of sites in a gene", self.sites, 1, MAX_SITES),
            "height": _checked_quantity("tree height", self.height, *HEIGHT_LIMITS),
            "theta_ratio": _checked_quantity("theta ratio", self.theta_ratio, *THETA_RATIO_LIMITS),
            "simulating_model": str(SubstitutionModel.parse(str(self.simulating_model))),
            "shape": checked_number("The gamma shape", self.shape, 0.01, 1000),
            "invariant": checked_number("The proportion of invariant sites", self.invariant, 0, 0.99),
            "kappa": checked_number("Kappa", self.kappa, 0.01, 1000),
            "heterotachy_sd": checked_number("The heterotachy sd", self.heterotachy_sd, 0, 10),
            "gene_flow": checked_number("The share of genes that follow gene flow", self.gene_flow, 0, 1),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        for switch in ("heterotachy", "transferred_gene"):
            if not isinstance(getattr(self, switch), bool):
                raise InputError(f"{switch} must be true or false, not {getattr(self, switch)!r}.")
        check_size(self.taxa, self.genes * self.sites)

    @classmethod
    def preset(cls, name: "str | SimulationSettings") -> "SimulationSettings":
        if isinstance(name, SimulationSettings):
            return name
        if name not in PRESETS:
            raise InputError(f"Unknown preset {name!r}. Choose from {', '.join(PRESETS)}.")
        return PRESETS[name]

    @property
    def alphabet(self) -> Alphabet:
        return SubstitutionModel.parse(self.simulating_model).alphabet

    @classmethod
    def chosen(
        cls, preset: "str | SimulationSettings", changes: Mapping[str, Any], analysing_model: Any = None
    ) -> "SimulationSettings":
        """A preset with changes. Unless told otherwise, a protein model also makes the genes it analyses."""
        settings = cls.preset(preset)
        if isinstance(preset, str):
            first, *others = models_for(analysing_model).models
            if first.alphabet is Alphabet.PROTEIN and not others:
                settings = settings.changed(simulating_model=str(first))
        return settings.changed(**changes)

    def changed(self, **changes: Any) -> "SimulationSettings":
        """These settings with some replaced. `SimulationSettings().changed(**s.to_dict())` gives `s` back."""
        return replace(self, **checked_keys(changes, field_names(self), "the simulation settings"))

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def _checked_quantity(what: str, value: Any, lowest: float, highest: float) -> float | LogNormal:
    if isinstance(value, Mapping):
        if value.keys() != {"mean", "sd"}:
            raise InputError(f"A distribution for the {what} takes `mean` and `sd`, not {dict(value)}.")
        value = LogNormal(**value)
    if not isinstance(value, LogNormal):
        return checked_number(f"The {what}", value, lowest, highest)
    return LogNormal(
        checked_number(f"The mean {what}", value.mean, max(lowest, 1e-6), highest),
        checked_number(f"The standard deviation of the {what}", value.sd, 0, highest),
    )


# The paper prints Lognormal(0.05, 0.22) and Lognormal(0.60, 0.77) as log-scale parameters, but its
# Figure 1 appears only if they are the means and standard deviations of the values themselves.
PRESETS = {
    "figure1": SimulationSettings(),
    "as-printed": SimulationSettings(
        height=LogNormal.from_log_scale(0.05, 0.22), theta_ratio=LogNormal.from_log_scale(0.60, 0.77)
    ),
}
