"""A Congruence as plain records, for its JSON and its tables."""

import math
from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from bfexplorer.trees.newick import to_newick

if TYPE_CHECKING:
    from bfexplorer.studies.genes.congruence_result import Congruence


def pair_records(congruence: "Congruence", chosen: NDArray[np.intp]) -> list[dict[str, Any]]:
    names = np.array(congruence.names, object)
    columns: dict[str, list] = {
        "a": list(names[congruence.pairs[0][chosen]]),
        "b": list(names[congruence.pairs[1][chosen]]),
    }
    for model in congruence.models:
        values = np.transpose(congruence.estimates(model))[chosen].tolist()
        columns[model] = [None if math.isnan(se) else {"log_ml": value, "se": se} for value, se in values]
    columns["hetero_over_separate"] = [vars(congruence.topology[index]) for index in chosen.tolist()]
    columns["clades_conflict"] = congruence.clashes[chosen].tolist()
    columns["verdict"] = congruence.verdict_kinds[chosen].tolist()
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


def gene_records(congruence: "Congruence") -> list[dict[str, Any]]:
    conflicts = Counter(np.concatenate([side[congruence.conflicts()] for side in congruence.pairs]).tolist())
    records = {
        gene.name: {
            "name": gene.name,
            **gene.estimate.to_dict(),
            "information": information,
            "conflicts": conflicts[index],
        }
        for index, (gene, information) in enumerate(
            zip(congruence.genes, congruence.information.tolist(), strict=True)
        )
    }
    for number, group in enumerate(congruence.groups, start=1):
        for name, certainty in zip(group.genes, group.certainty, strict=True):
            records[name] |= {"group": number, "certainty": certainty}
    for each in congruence.left_out:
        against = {"log_bf": each.log_bf.log_bf, "se": each.log_bf.se}
        against |= {"bound": each.log_bf.bound} if each.log_bf.bound else {}  # type: ignore[dict-item]
        records[each.name] |= {
            "with_rest": against,
            "outlier": each.outlier,
            "verdict_without": each.verdict_without,
        }
    return list(records.values())


def group_records(congruence: "Congruence") -> list[dict[str, Any]]:
    return [
        {
            "group": number,
            "genes": list(group.genes),
            "verdict": group.comparison.verdict.kind if len(group.genes) > 1 else "one gene",
            "edges": group.edges,
            "tree": to_newick(group.tree, congruence.overall.taxa, support=group.support),
        }
        for number, group in enumerate(congruence.groups, start=1)
    ]
