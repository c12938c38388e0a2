"""The drill-down into one replicate of the Simulate page."""

from functools import partial

import pandas as pd
import panel as pn

from bfexplorer.dashboard.frame.controls import side_by_side
from bfexplorer.dashboard.frame.outputs import Figure, Table, download
from bfexplorer.dashboard.frame.text import Text, html_pane, scroll_to
from bfexplorer.dashboard.frame.work import Work
from bfexplorer.data.exports.writing import to_nexus
from bfexplorer.plots.congruence import congruence_graph
from bfexplorer.plots.replicate import MAX_GENES, genes_in_species_tree, topology_key, topology_posteriors
from bfexplorer.studies.coalescent.design import ReplicateDetail, SimulationDesign

_GRAPH_CAPTION = "A line joins two genes if SEPARATE beats HETERO for them, or if their clades conflict."
_SCROLL = scroll_to("replicate")


class ReplicateView(pn.viewable.Viewer):
    """Makes a replicate again from its seed, and fills in as each part is ready."""

    def __init__(self, study: SimulationDesign, index: int, seed: int) -> None:
        super().__init__()
        self._study, self._index, self._seed = study, index, seed
        self._facts = Text("Making this replicate again from its seed.", kind="note")
        title = Text(f"Replicate {index}", kind="title", align="center")
        data = download(
            "Its DNA (NEXUS)",
            f"replicate{index}.nex",
            lambda: to_nexus(study.genes(index, seed=seed).gene_set),
        )
        self._layout = pn.Column(
            pn.Row(title, data, sizing_mode="stretch_width"),
            self._facts,
            html_pane(_SCROLL, margin=0),
            sizing_mode="stretch_width",
            min_height=700,
            css_classes=["replicate"],
            styles={"scroll-margin-top": "48px"},
        )

    async def fill(self, work: Work) -> None:
        what = f"Replicate {self._index}"
        detail: ReplicateDetail = await work.recall(what, self._study.detail, self._index, seed=self._seed)
        simulated, evidence = detail.simulated, detail.comparison.evidence
        shown = f" The first {MAX_GENES} genes are drawn." * (len(evidence.genes) > MAX_GENES)
        self._facts.show(
            f"Tree height {simulated.height:.3g}, theta ratio {simulated.theta_ratio:.3g}, "
            f"deep coalescences {simulated.deep_coalescences}, extra lineages {simulated.extra_lineages}, "
            f"dissonance {detail.comparison.dissonance:.2f}, "
            f"mean information {detail.comparison.information:.0f}%.{shown}"
        )
        trees = Figure("Gene trees in the species tree", filename="gene-trees")
        posteriors = Figure("Each gene's topology posterior", filename="posteriors")
        key = Figure(
            "The numbered topologies",
            filename="topologies",
            caption="Thick edges are clades that the species tree lacks.",
        )
        models = Table("Marginal likelihoods", filename="marginal-likelihoods")
        models.show(_models_table(detail))
        graph = Figure("Congruence graph", filename="congruence", caption=_GRAPH_CAPTION)
        self._layout[3:] = [
            Text(detail.comparison.verdict.text, kind="verdict"),
            side_by_side(trees, posteriors),
            key,
            models,
            graph,
        ]
        trees.show(partial(genes_in_species_tree, simulated))
        posteriors.show(partial(topology_posteriors, evidence.genes))
        key.show(partial(topology_key, evidence.genes, simulated))
        pairs = await work.recall(
            f"{what}: pairs of genes", self._study.congruence, self._index, seed=self._seed, genes=MAX_GENES
        )
        graph.show(partial(congruence_graph, pairs))

    def __panel__(self) -> pn.Column:
        return self._layout


def _models_table(detail: ReplicateDetail) -> pd.DataFrame:
    estimates = detail.comparison.evidence.models
    best = estimates[detail.comparison.winner].log_ml
    return pd.DataFrame(
        {
            "model": model.upper() + " (a lower bound)" * bool(estimate.bound),
            "log marginal likelihood": estimate.log_ml,
            "standard error": estimate.se,
            "behind the winner by": best - estimate.log_ml,
        }
        for model, estimate in estimates.items()
    )
