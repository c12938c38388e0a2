"""Draws as the text files that MrBayes writes, and that Tracer and FigTree open."""

from collections.abc import Mapping, Sequence

from bfexplorer.inference.mcmc.target import Floats
from bfexplorer.trees.consensus import Consensus
from bfexplorer.trees.newick import quote, to_newick
from bfexplorer.trees.splits import EdgeLengths


def parameter_file(columns: Mapping[str, Floats], stride: int) -> str:
    rows = [
        "\t".join([str(index * stride), *(f"{value:.10g}" for value in row)])
        for index, row in enumerate(zip(*columns.values(), strict=True))
    ]
    return "\n".join(["[ID: bfexplorer, after burn-in]", "\t".join(["Gen", *columns]), *rows, ""])


def tree_file(trees: Sequence[EdgeLengths], taxa: Sequence[str], stride: int) -> str:
    numbers = [str(number) for number in range(1, len(taxa) + 1)]
    table = ",\n".join(f"    {number} {quote(name)}" for number, name in zip(numbers, taxa, strict=True))
    lines = [
        f"  tree gen.{index * stride} = [&U] {to_newick(tree, numbers)}" for index, tree in enumerate(trees)
    ]
    return _trees_block([f"  translate\n{table};", *lines])


def consensus_file(trees: Mapping[str, Consensus], taxa: Sequence[str]) -> str:
    """Each internal node is labelled with its clade's posterior probability."""
    return _trees_block(
        [
            f"  tree {name} = [&U] {to_newick(tree.edges, taxa, support=tree.support)}"
            for name, tree in trees.items()
        ]
    )


def _trees_block(lines: Sequence[str]) -> str:
    return "\n".join(["#NEXUS", "begin trees;", *lines, "end;", ""])
