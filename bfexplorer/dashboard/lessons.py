"""Two small pages that only the notebooks show."""

from functools import partial
from typing import Any

import param

from bfexplorer.checks import checked_count
from bfexplorer.dashboard.frame import controls
from bfexplorer.dashboard.frame.code import Variable, python_call
from bfexplorer.dashboard.frame.outputs import Figure, Table
from bfexplorer.dashboard.frame.text import Text
from bfexplorer.dashboard.page import Answer, Page, Scenario
from bfexplorer.data.genes import GeneSet
from bfexplorer.execution.plan import choose_seed
from bfexplorer.plots.harmonic_mean import harmonic_mean_plot
from bfexplorer.plots.replicate import MAX_GENES, genes_in_species_tree
from bfexplorer.simulation.genes import simulate_genes
from bfexplorer.simulation.settings import SimulationSettings
from bfexplorer.studies.lessons.harmonic_mean import EDGE_RATES, try_harmonic_mean
from bfexplorer.studies.tree_length.posterior import ESS


class GeneTreesPage(Page):
    question = "How do gene trees fit inside a species tree?"
    scenarios = (
        Scenario("Small populations", "Lineages meet as soon as they can.", {"theta_ratio": 0.01}),
        Scenario("Large populations", "Most lineages meet above the root, in any order.", {"theta_ratio": 5}),
    )

    theta_ratio = param.Number(0.3, label="Theta ratio")
    height = param.Number(0.05, label="Tree height")
    taxa = param.Integer(6, label="Taxa")
    genes = param.Integer(10, label="Genes")

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._figure = Figure("Simulated gene trees. Dots are coalescences", filename="gene-trees")
        self._verdict = Text(kind="verdict")

    def controls(self) -> list[Any]:
        setting, field = self.param, controls.field
        return [
            controls.slider(setting.theta_ratio, 0.01, 10, log=True),
            controls.slider(setting.height, 0.001, 1, log=True),
            controls.row(field(setting.taxa), field(setting.genes)),
            field(setting.seed),
        ]

    def results(self) -> list[Any]:
        return [self._figure, self._verdict]

    async def run(self) -> None:
        genes, seed = checked_count("The number of genes", self.genes, 2, MAX_GENES), choose_seed(self.seed)
        settings = SimulationSettings(self.taxa, genes, 1, self.height, self.theta_ratio)
        simulated = simulate_genes(settings, seed=seed)
        others = sum(tree.topology != simulated.species_tree.topology for tree in simulated.gene_trees)
        self._figure.show(partial(genes_in_species_tree, simulated))
        self._verdict.show(
            f"Gene trees with another topology than the species tree: {others} of {genes}. "
            f"Deep coalescences: {simulated.deep_coalescences}. Extra lineages: {simulated.extra_lineages}."
        )
        self.present(
            Answer(
                simulated, f"bf.genes_in_species_tree({python_call('simulate_genes', settings, seed=seed)})"
            )
        )


class HarmonicMeanPage(Page):
    """Give it one gene, as in `HarmonicMeanPage(gene=genes.select(genes="gene1"))`."""

    question = "Can the harmonic mean stand in for the marginal likelihood?"

    gene: Any = param.ClassSelector(class_=GeneSet, allow_None=False, precedence=-1)
    edge_rates = param.String(
        ", ".join(f"{rate:g}" for rate in EDGE_RATES),
        label="Edge prior rates",
        doc="A mean edge is 1 / rate.",
    )
    runs = param.Integer(5, label="Runs under each prior")
    ess = param.Integer(ESS, label="ESS of each run")

    def __init__(self, *, gene: GeneSet, **settings: Any) -> None:
        super().__init__(gene=gene, **settings)
        self._figure = Figure("Each triangle is one converged MCMC run", filename="harmonic-mean")
        self._verdict = Text(kind="verdict")
        self._table = Table("Under each prior", filename="harmonic-mean")

    def controls(self) -> list[Any]:
        setting, field = self.param, controls.field
        return [
            field(setting.edge_rates),
            field(setting.runs),
            field(setting.ess),
            controls.select(setting.model, controls.SUBSTITUTION_MODELS),
            field(setting.seed),
        ]

    def results(self) -> list[Any]:
        return [self._figure, self._verdict, self._table]

    async def run(self) -> None:
        settings = {name: getattr(self, name) for name in ("edge_rates", "runs", "ess", "model", "seed")}
        settings["priors"] = self.chosen_priors()
        result = await self.work.call("Sampling", try_harmonic_mean, self.gene, jobs=1, **settings)
        self._figure.show(partial(harmonic_mean_plot, result))
        self._verdict.show(result.summary())
        self._table.show(result.to_frame())
        call = python_call("try_harmonic_mean", Variable("gene"), **settings)
        self.present(Answer(result, f"result = {call}\nbf.harmonic_mean_plot(result)"))
