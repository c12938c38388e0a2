"""Marshall's simulation: the bias of each treatment, over replicates whose tree length is known."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from bfexplorer.checks import checked_count
from bfexplorer.errors import InputError
from bfexplorer.execution.plan import (
    MAX_REPLICATES,
    Folder,
    Outcome,
    Plan,
    failure_note,
    failure_records,
)
from bfexplorer.execution.runner import run
from bfexplorer.execution.store import StoredStudy, study_seed
from bfexplorer.inference.mcmc.diagnostics import NotConverged
from bfexplorer.inference.mcmc.sampler import MAX_SWEEPS
from bfexplorer.inference.mcmc.summaries import TREE_LENGTH
from bfexplorer.models.alphabets import Alphabet
from bfexplorer.models.priors import Priors
from bfexplorer.models.sharing import TREATMENTS
from bfexplorer.models.substitution import SubstitutionModel, models_for
from bfexplorer.records import from_record
from bfexplorer.results import Result
from bfexplorer.simulation.partitions import (
    MAX_SITES,
    SITES,
    TRUE_KAPPA,
    TRUE_LENGTH,
    TRUE_SHAPE,
    Ratio,
    parse_ratio,
    ratio_text,
    simulate_partitions,
)
from bfexplorer.studies.intervals import mean_interval
from bfexplorer.studies.tree_length.posterior import ESS, MOST_SWEEPS
from bfexplorer.studies.tree_length.study import PartitionedAnalysis, parse_treatments, treat

if TYPE_CHECKING:
    import pandas as pd

KIND = "tree length"
RATIOS = ("1:1:1", "3:1:9", "5:1:25")
MARSHALL = PartitionedAnalysis("HKY+G", Priors(edge_rate=5.247), ("frequencies",))

MAX_RATIOS = 12


def true_values(ratio: Ratio) -> dict[tuple[str, str], float]:
    """What `simulate_partitions` uses, by parameter and partition."""
    rates = parse_ratio(ratio)
    truth = {(TREE_LENGTH, "all"): TRUE_LENGTH}
    for number, rate in enumerate(rates, 1):
        multiplier = rate * len(rates) / sum(rates)
        own = {
            TREE_LENGTH: TRUE_LENGTH * multiplier,
            "multiplier": multiplier,
            "shape": TRUE_SHAPE,
            "kappa": TRUE_KAPPA,
        }
        truth |= {(name, f"part{number}"): value for name, value in own.items()}
    return truth


@dataclass(frozen=True)
class _Means:
    """One replicate's record: a posterior mean for each treatment, parameter and partition."""

    ratio: str
    means: tuple[tuple[str, str, str, float], ...]


@dataclass(frozen=True)
class BiasStudy:
    """Replicates go round the ratios in turn, so that any number of them can be extended."""

    ratios: tuple[str, ...]
    sites: int
    analysis: PartitionedAnalysis
    treatments: tuple[str, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "ratios", tuple(dict.fromkeys(map(ratio_text, self.ratios))))
        checked_count("The number of rate ratios", len(self.ratios), 1, MAX_RATIOS)
        object.__setattr__(self, "sites", checked_count("The number of sites", self.sites, 1, MAX_SITES))
        object.__setattr__(self, "treatments", parse_treatments(self.treatments))
        if any(model.alphabet is not Alphabet.DNA for model in models_for(self.analysis.model).models):
            raise InputError(f"Marshall's simulation makes DNA, which {self.analysis.model} cannot analyse.")

    @classmethod
    def of(
        cls,
        ratios: str | Sequence[Ratio],
        sites: int,
        analysis: PartitionedAnalysis,
        treatments: str | Sequence[str],
    ) -> "BiasStudy":
        texts = tuple(map(ratio_text, ratios.split(",") if isinstance(ratios, str) else ratios))
        return cls(texts, sites, analysis, parse_treatments(treatments))

    @classmethod
    def from_stored(cls, stored: StoredStudy) -> "BiasStudy":
        """The study in a saved file, whose settings and outcomes are checked as any input is."""
        study = stored.study(KIND, cls)
        for outcome in (each for each in stored.outcomes if each.value is not None):
            what = f"the damaged record of replicate {outcome.index}"
            found = from_record(_Means, outcome.value, what)
            if found.ratio not in study.ratios or {row[0] for row in found.means} != set(study.treatments):
                raise InputError(f"The ratio or treatments in {what} are not the study's.")
        return study

    def plan(self, replicates: int, seed: int, max_sweeps: int = MAX_SWEEPS) -> Plan:
        """`max_sweeps` is not saved with the settings, so that a higher one retries those that failed."""
        checked_count("The limit on sweeps", max_sweeps, 1, MOST_SWEEPS)
        count = checked_count("The number of replicates", replicates, 1, MAX_REPLICATES // MAX_RATIOS)
        return Plan(
            KIND, self, seed, count * len(self.ratios), partial(self.replicate, max_sweeps=max_sweeps)
        )

    def replicate(self, index: int, seed: int, max_sweeps: int = MAX_SWEEPS) -> dict[str, Any]:
        ratio = self.ratios[index % len(self.ratios)]
        gene_set = simulate_partitions(ratio, sites=self.sites, seed=seed)
        *_, found = treat(gene_set, self.analysis, self.treatments, se=None, seed=seed, max_sweeps=max_sweeps)
        for name, reason in found.unconverged.items():
            raise NotConverged(f"{name}: {reason}")
        means = [[name, TREE_LENGTH, "all", each.tree_length.mean] for name, each in found.treatments.items()]
        for name, treated in found.treatments.items():
            means += [[name, each.name, each.partition, each.mean] for each in treated.parameters]
        return {"ratio": ratio, "means": means}


@dataclass(frozen=True, repr=False)
class TreeLengthBias(Result):
    """Posterior means over simulated replicates, beside the true values."""

    study: BiasStudy
    seed: int
    outcomes: Sequence[Outcome]

    @property
    def failures(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.value is None]

    def to_frame(self) -> "pd.DataFrame":
        """One row for each replicate, treatment, parameter and partition."""
        import pandas as pd

        truths = {ratio: true_values(ratio) for ratio in self.study.ratios}
        rows = [
            (outcome.index, outcome.seed, value["ratio"], *row, truths[value["ratio"]].get((row[1], row[2])))
            for outcome in sorted(self.outcomes, key=lambda outcome: outcome.index)
            if (value := outcome.value)
            for row in value["means"]
        ]
        columns = ["replicate", "seed", "ratio", "treatment", "parameter", "partition", "mean", "truth"]
        return pd.DataFrame(rows, columns=columns).astype({"mean": float, "truth": float})

    def means(self) -> "pd.DataFrame":
        """The mean over replicates with its 95% interval, and the bias as a percentage of the truth."""
        import pandas as pd

        keys = ["ratio", "treatment", "parameter", "partition"]
        rows = [
            (*key, len(group), *mean_interval(group["mean"].tolist()), group["truth"].iloc[0])
            for key, group in self.to_frame().groupby(keys, sort=False)
        ]
        table = pd.DataFrame(rows, columns=[*keys, "replicates", "mean", "low", "high", "truth"])
        table = table.astype({"low": float, "high": float})
        return table.assign(bias_percent=100 * (table["mean"] / table["truth"] - 1))

    def lengths(self) -> "pd.DataFrame":
        """The rows of `means` for overall tree length."""
        table = self.means()
        chosen = table[(table["parameter"] == TREE_LENGTH) & (table["partition"] == "all")]
        return chosen.drop(columns=["parameter", "partition"])

    def tables(self) -> "list[pd.DataFrame]":
        table = self.means()
        table = table[table["parameter"].isin(["shape", "kappa"]) & table["truth"].notna()]
        by_partition = table.pivot_table(
            "mean", ["ratio", "treatment"], ["parameter", "partition"], sort=False
        )
        by_partition.columns = [" ".join(names) for names in by_partition.columns]
        return [table for table in (by_partition.reset_index(), self.lengths()) if len(table)]

    def verdict(self) -> str:
        sentences = []
        for treatment, rows in self.lengths().groupby("treatment", sort=False):
            biases = ", ".join(f"{row.bias_percent:+.0f}% at {row.ratio}" for row in rows.itertuples())
            sentences.append(f"Under {treatment}, tree length is off by {biases}.")
        return " ".join(filter(None, [*sentences, failure_note(self.failures)]))

    def summary(self) -> str:
        truth = f"Simulated with tree length {TRUE_LENGTH:g}, shape {TRUE_SHAPE:g} and kappa {TRUE_KAPPA:g}."
        return f"{truth} {self.verdict()} ({self.study.analysis.model}, seed {self.seed}.)"

    def to_dict(self) -> dict[str, Any]:
        table = self.means().astype(object)
        return {
            "means": table.where(table.notna(), None).to_dict("records"),
            "failures": failure_records(self.failures),
            "verdict": self.verdict(),
            "simulated": True,
            "settings": asdict(self.study),
            "seed": self.seed,
        }


def tree_length_bias(
    ratios: str | Sequence[Ratio] = RATIOS,
    *,
    replicates: int = 20,
    sites: int = SITES,
    treatments: str | Sequence[str] = TREATMENTS,
    model: str | SubstitutionModel = MARSHALL.model,
    priors: Priors = MARSHALL.priors,
    link: str | Sequence[str] = MARSHALL.link,
    ess: float = ESS,
    max_sweeps: int = MAX_SWEEPS,
    seed: int | None = None,
    jobs: int | None = None,
    out: Folder | None = None,
    scheduler: Any = None,
) -> TreeLengthBias:
    """Simulate `replicates` data sets at each ratio, and analyse each under every treatment.

    The defaults are the paper's.

    Args:
        ratios: The partitions' relative rates, such as "3:1:9"; several go between commas or in a list.
        replicates: Data sets at each ratio.
        sites: In each partition.
        treatments: Those of `tree_lengths`.
        model: Used to analyse. The data are DNA, made under HKY+G.
        priors: Used to analyse.
        link: The substitution parameters that partitions share, such as "frequencies", or "all".
        ess: The effective sample size that every parameter reaches.
        max_sweeps: A replicate fails if a treatment has not converged after this many for each chain.
        seed: Fixes the result, whatever `jobs` is.
        jobs: The cores to use; all by default.
        out: A folder in which each replicate is saved as it finishes. The same call resumes there.
        scheduler: A Dask scheduler's address, or a `distributed.Client`, to use in place of local cores.

    Returns:
        Every posterior mean beside its true value. `lengths()` gives the bias of tree length.
    """
    study = BiasStudy.of(ratios, sites, PartitionedAnalysis.of(model, priors, link, ess), treatments)
    plan = study.plan(replicates, study_seed(seed, out), max_sweeps)
    return TreeLengthBias(study, plan.seed, run(plan, jobs=jobs, out=out, scheduler=scheduler))
