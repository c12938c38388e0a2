"""A gene's marginal likelihood when its topology must hold some clades."""

from collections.abc import Sequence
from functools import partial

from bfexplorer.data.genes import Gene, GeneSet
from bfexplorer.execution.study import Task, Work
from bfexplorer.inference.estimates import Estimate
from bfexplorer.models.substitution import models_for
from bfexplorer.records import from_record
from bfexplorer.studies.analysis import Analysis
from bfexplorer.studies.genes.fitting import cost_of, data_key, is_light, seed_of
from bfexplorer.trees.splits import Topology
from bfexplorer.trees.topologies import MAX_LISTED_TAXA


def constrained_tasks(
    genes: Sequence[Gene], topologies: Sequence[Topology], analysis: Analysis, seed: int, se: float
) -> list[Task]:
    """For each gene in turn, one for each topology."""
    tasks = []
    for gene in genes:
        cost = cost_of(gene)
        for topology in topologies:
            key = data_key("within", gene, analysis, seed, topology, se)
            tasks.append(
                Task(key, gene.name, partial(_within, gene, topology, analysis, seed_of(key), se), cost)
            )
    return tasks


def constrained_estimates(
    work: Work,
    genes: Sequence[Gene],
    topologies: Sequence[Topology],
    analysis: Analysis,
    seed: int,
    se: float,
) -> list[list[Estimate] | str]:
    """For each gene, its estimate within each topology; or the reason that one of them failed."""
    tasks = constrained_tasks(genes, topologies, analysis, seed, se)
    entries = work.entries(
        tasks, "Integrating each gene on each tree", light=is_light(len(tasks), len(genes[0].states))
    )
    found: list[list[Estimate] | str] = []
    for gene in genes:
        own = [next(entries) for _ in topologies]
        failure = next((entry.error for entry in own if entry.error), None)
        found.append(
            failure or [from_record(Estimate, entry.value, f"an estimate for {gene.name}") for entry in own]
        )
    return found


def _within(gene: Gene, topology: Topology, analysis: Analysis, seed: int, se: float) -> Estimate:
    """The mean over the topologies that fit: summed where they can be listed, and otherwise sampled."""
    model, taxa = models_for(analysis.model).of(gene.alphabet), len(gene.states)
    if taxa > MAX_LISTED_TAXA:
        from bfexplorer.inference.mcmc.single_gene import gene_marginal

        return gene_marginal(gene, model=model, priors=analysis.priors, seed=seed, se=se, within=topology)
    from bfexplorer.inference.importance.engine import ImportanceEngine

    alone = GeneSet(tuple(map(str, range(taxa))), (gene,))
    return ImportanceEngine(alone, model=model, priors=analysis.priors, seed=seed).within(0, topology, se)
