"""Information and dissonance of posterior tree samples, as in Galax (Lewis et al. 2016)."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from bfexplorer.data.names import counted, listing
from bfexplorer.data.tree_samples import TreeSamples
from bfexplorer.results import Result
from bfexplorer.trees.clade_table import (
    FIRM_SUPPORT,
    CladeShare,
    clade_shares,
    conflicting_clades,
    supported_clades,
)
from bfexplorer.trees.distribution import TreeDistribution
from bfexplorer.trees.sampled import SampledDistribution, from_counts
from bfexplorer.trees.splits import members

if TYPE_CHECKING:
    import pandas as pd

LEAST_SUPPORT = 0.01  # rarer clades count in every total, but are not listed
LOW_COVERAGE = 0.9
_CLADES_SHOWN = 15
_SAMPLES_SHOWN = 6


@dataclass(frozen=True)
class SampleSummary:
    """`entropy` is in natural logs, `information` a percentage, and `coverage` a probability."""

    name: str
    trees: int
    skipped: int
    unique: int
    entropy: float
    information: float
    coverage: float


@dataclass(frozen=True, eq=False, repr=False)
class Dissonance(Result):
    """`distributions` are in the order of `samples`, and clades are bit masks over `taxa`."""

    taxa: tuple[str, ...]
    rooted: bool
    samples: tuple[SampleSummary, ...]
    merged: SampleSummary
    prior_entropy: float
    clades: tuple[CladeShare, ...]
    notes: tuple[str, ...]
    distributions: tuple[TreeDistribution, ...] = field(repr=False)

    @property
    def dissonance(self) -> float:
        """D: the entropy of the merged samples, less the mean of their own entropies."""
        mean_entropy = sum(sample.entropy for sample in self.samples) / len(self.samples)
        difference = self.merged.entropy - mean_entropy
        return difference if difference > 1e-12 else 0.0

    @property
    def dissonance_percent(self) -> float:
        return 100 * self.dissonance / self.merged.entropy if self.dissonance else 0.0

    def clade_taxa(self, clade: int) -> list[str]:
        return [self.taxa[taxon] for taxon in members(clade)]

    def summary(self) -> str:
        return "\n".join([self.verdict(), *self.reading_notes()])

    def reading_notes(self) -> list[str]:
        rooting = "Trees are rooted." if self.rooted else f"Trees are unrooted, and read from {self.taxa[0]}."
        return [rooting, *self.notes]

    def verdict(self) -> str:
        if len(self.samples) == 1:
            sentences = [
                f"The sample has {self.merged.information:.2f}% information. Dissonance needs two or more."
            ]
        else:
            sentences = [
                f"Dissonance among the {len(self.samples)} samples is {self.dissonance:.5f}, which is "
                f"{self.dissonance_percent:.3f}% of their merged entropy.",
                self._conflict(),
            ]
        if thin := [sample.name for sample in self.samples if sample.coverage < LOW_COVERAGE]:
            sentences.append(
                f"Coverage is under {LOW_COVERAGE:.0%} in {listing(thin)}: much of the posterior was never "
                "sampled, so information and dissonance may be overstated."
            )
        return "\n".join(sentences)

    def _conflict(self) -> str:
        found = next(conflicting_clades(map(supported_clades, self.distributions)), None)
        if found is None:
            return f"No two clades with probability {FIRM_SUPPORT} or more conflict."
        first, second = (
            f"{self.samples[backers[0]].name} has ({listing(self.clade_taxa(clade))})"
            for clade, backers in ((found.first, found.first_backers), (found.second, found.second_backers))
        )
        return f"Clades conflict: {first} and {second}, each with probability {FIRM_SUPPORT} or more."

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        rows = [*self.samples, self.merged] if len(self.samples) > 1 else self.samples
        return pd.DataFrame(map(asdict, rows))

    def clade_frame(self) -> "pd.DataFrame":
        """Each clade's share of the information (in percentage points) and of D, and its probabilities."""
        import pandas as pd

        rows = [
            {"clade": ", ".join(record["taxa"])}
            | {name: record[name] for name in ("dissonance", "information", "probability")}
            | {
                f"in {sample.name}": value
                for sample, value in zip(self.samples, record["probabilities"], strict=True)
            }
            for record in self._clade_records()
        ]
        return pd.DataFrame(rows)

    def _clade_records(self) -> list[dict[str, Any]]:
        return [
            {
                "taxa": self.clade_taxa(share.clade),
                "dissonance": max(0.0, share.dissonance),
                "information": 100 * share.information / self.prior_entropy,
                "probability": share.merged_probability,
                "probabilities": list(share.probabilities),
            }
            for share in self.clades
        ]

    def tables(self) -> "list[pd.DataFrame]":
        samples = self.to_frame()
        for column in ("entropy", "information", "coverage"):  # to Galax's five decimals
            samples[column] = samples[column].map("{:.5f}".format)
        columns = 4 + len(self.samples) * (1 < len(self.samples) <= _SAMPLES_SHOWN)
        clades = self.clade_frame().iloc[:_CLADES_SHOWN, :columns].copy()
        clades["dissonance"] = clades["dissonance"].map("{:.5f}".format)
        clades["clade"] = [self._short_name(share.clade) for share in self.clades[:_CLADES_SHOWN]]
        return [samples, clades]

    def _short_name(self, clade: int) -> str:
        outside = self.clade_taxa(clade ^ ((1 << len(self.taxa)) - 1))
        if len(outside) < min(4, clade.bit_count() - 3) or not outside:
            return (
                f"all but {listing(outside)}"
                if outside
                else f"all {counted(len(self.taxa), 'taxon', 'taxa')}"
            )
        return listing(self.clade_taxa(clade), 4)

    def to_dict(self) -> dict[str, Any]:
        return {
            "taxa": list(self.taxa),
            "rooted": self.rooted,
            "samples": [asdict(sample) for sample in self.samples],
            "merged": asdict(self.merged),
            "prior_entropy": self.prior_entropy,
            "dissonance": self.dissonance,
            "dissonance_percent": self.dissonance_percent,
            "clades": self._clade_records(),
            "notes": list(self.notes),
        }


def measure_dissonance(trees: TreeSamples) -> Dissonance:
    """How much each sample says about the topology, and how much they disagree. Samples weigh equally.

    Args:
        trees: What `read_tree_samples` returned.

    Returns:
        Each sample's entropy and information, and their dissonance in all and by clade.
    """
    counts = [sample.counts for sample in trees.samples]
    distributions, merged = from_counts(counts, len(trees.taxa), rooted=trees.rooted)
    samples = tuple(
        _summary(sample.name, sample.counts.total(), sample.skipped, distribution)
        for sample, distribution in zip(trees.samples, distributions, strict=True)
    )
    kept, skipped = sum(sample.trees for sample in samples), sum(sample.skipped for sample in samples)
    return Dissonance(
        taxa=trees.taxa,
        rooted=trees.rooted,
        samples=samples,
        merged=_summary("merged", kept, skipped, merged),
        prior_entropy=merged.prior_entropy,
        clades=tuple(clade_shares(distributions, merged=merged, least=LEAST_SUPPORT)),
        notes=trees.notes,
        distributions=tuple(distributions),
    )


def _summary(name: str, trees: int, skipped: int, sampled: SampledDistribution) -> SampleSummary:
    unique = len(sampled.probabilities)
    return SampleSummary(name, trees, skipped, unique, sampled.entropy, sampled.information, sampled.coverage)
