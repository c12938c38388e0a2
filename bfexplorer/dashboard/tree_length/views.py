"""The results of the Tree length page's four studies."""

from functools import partial
from typing import Any

from bfexplorer.dashboard.frame.controls import side_by_side
from bfexplorer.dashboard.frame.outputs import Figure, Table
from bfexplorer.dashboard.frame.text import Text
from bfexplorer.plots.heterotachy import heterotachy_plot
from bfexplorer.plots.tree_length import (
    bias_plot,
    edge_prior_plot,
    partition_plot,
    partition_rows,
    partition_trees,
    treatment_trees,
    tree_length_plot,
)
from bfexplorer.simulation.partitions import TRUE_LENGTH
from bfexplorer.studies.lessons.heterotachy import StuckChains
from bfexplorer.studies.tree_length.bias import TreeLengthBias
from bfexplorer.studies.tree_length.edge_prior import EdgePriorSensitivity
from bfexplorer.studies.tree_length.result import TreeLengths

_INTERVALS = "Posterior means and 95% intervals."


class Views:
    """One set of places, which each study fills as far as it needs."""

    def __init__(self) -> None:
        self._main = Figure("", filename="tree-length")
        self._verdict = Text(kind="verdict")
        self._parameters = [Figure("", filename=name) for name in ("first-parameter", "second-parameter")]
        self._trees = Figure("Consensus trees at one scale", filename="treatment-trees")
        self._own_trees = Figure("", filename="partition-trees")
        self._table = Table("", filename="tree-length")
        self._details = Table("", filename="tree-length-parameters")
        self._drawn: object = None

    def layout(self) -> list[Any]:
        pair = side_by_side(*self._parameters)
        return [self._main, self._verdict, pair, self._trees, self._own_trees, self._table, self._details]

    def clear(self) -> None:
        self._drawn = None
        self._verdict.show("")
        for figure in (self._main, *self._parameters, self._trees, self._own_trees):
            figure.show(None)
        for table in (self._table, self._details):
            table.show(None)

    def show_treatments(self, result: TreeLengths, source: str, ratio: str | None, complete: bool) -> None:
        """`source` names the data, and `ratio` their true rates. Other figures wait until `complete`."""
        self._verdict.show(result.verdict())
        if not result.treatments:
            return
        _fill(self._table, "Tree length, and the marginal likelihood of each treatment", result.to_frame())
        if self._drawn == (tuple(result.treatments), complete):
            return  # only a marginal likelihood is new
        self._drawn = tuple(result.treatments), complete
        plot = partial(tree_length_plot, result, truth=TRUE_LENGTH if ratio else None)
        _fill(self._main, f"Tree length of {source}", plot, "")
        if not complete:
            return
        names = [
            name
            for name in ("shape", "kappa", "invariant", "tree length")
            if len(partition_rows(result, name))
        ]
        for figure, name in zip(self._parameters, names, strict=False):
            plot = partial(partition_plot, result, parameter=name, ratio=ratio)
            _fill(
                figure,
                f"{name.capitalize()} by partition",
                plot,
                _INTERVALS + " Dashes mark the truth." * bool(ratio),
            )
        self._trees.show(partial(treatment_trees, result, simulated_truth=bool(ratio)))
        if "unlinked" in result.treatments:
            _fill(
                self._own_trees,
                "Each partition's tree, with unlinked edges",
                partial(partition_trees, result),
            )
        _fill(self._details, "Parameters by partition", result.parameters_frame())

    def show_bias(self, result: TreeLengthBias) -> None:
        self._verdict.show(result.verdict())
        if len(result.outcomes) > len(result.failures):
            caption = "Dots are replicates' posterior means. Bars are 95% intervals for their mean."
            _fill(self._main, "Tree length over simulated replicates", partial(bias_plot, result), caption)
            _fill(self._table, "Bias in tree length", result.lengths())
            _fill(self._details, "Every parameter against its true value", result.means())

    def show_sensitivity(self, result: EdgePriorSensitivity, source: str, complete: bool) -> None:
        self._verdict.show(result.verdict())
        if result.points:
            _fill(
                self._main,
                f"Tree length of {source}, by edge prior",
                partial(edge_prior_plot, result),
                _INTERVALS,
            )
            _fill(self._table, "Posterior means under each edge prior", result.tables()[0])
            if complete:
                title = f"Each partition's tree under the most diffuse prior, of rate {min(result.points):g}"
                _fill(self._own_trees, title, partial(partition_trees, result))
                _fill(self._details, "Parameters by partition", result.to_frame())

    def show_chains(self, result: StuckChains, source: str) -> None:
        caption = (
            "A marked edge is one that the gene's own tree lacks. It shrinks, and tip edges grow instead."
        )
        _fill(self._main, f"HETERO chains on {source}", partial(heterotachy_plot, result), caption)
        self._verdict.show(result.verdict())
        _fill(self._table, "Where the chains settled, and HETERO's exact posterior", result.to_frame())
        _fill(self._details, "Marginal likelihoods, summed over every topology", result.exact.to_frame())


def _fill(place: Any, title: str, content: Any, caption: str | None = None) -> None:
    place.title.show(title)
    place.show(content)
    if caption is not None:
        place.caption.show(caption)
