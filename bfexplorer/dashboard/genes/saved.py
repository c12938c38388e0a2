"""A dropped `fits.sqlite`, as the settings that ask its questions again."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any
from uuid import uuid4

from bfexplorer.checks import changed_fields
from bfexplorer.dashboard.frame.locker import Locker
from bfexplorer.dashboard.genes.questions import ASKS, SAVED_TREES
from bfexplorer.errors import InputError
from bfexplorer.execution.shelf import FILE_NAME
from bfexplorer.trees.newick import to_newick
from bfexplorer.trees.splits import members, unrooted


def settings_of(studies: Mapping[str, Any], locker: Locker) -> dict[str, Any]:
    """`studies` are by kind, the latest first, and are of the same genes."""
    if not (kinds := [kind for kind in ASKS.values() if kind in studies]):
        raise InputError("That file holds no analysis that this page shows. Open it with bf.load_result.")
    latest, options = studies[kinds[0]], {}
    taxa, analysis = latest.gene_set.taxa, latest.analysis
    priors = {
        name: list(v) if isinstance(v, tuple) else v for name, v in changed_fields(analysis.priors).items()
    }
    settings = {
        "asks": kinds[0],
        "seed": latest.seed,
        "model": analysis.model,
        "priors": priors,
        "se": analysis.se,
    }
    outgroup = latest.outgroup
    if kinds[0] in ("pairs", "compare"):
        settings |= {"models": ",".join(latest.models or ()), "threshold": latest.threshold}
        settings["refine"] = [list(pair) for pair in getattr(latest, "refine", ())]
        options = {
            name: value for name in ("threshold", "relative") if (value := getattr(latest, name, None))
        }
    if branches := studies.get("branches"):
        if branches.species and len(branches.species) != len(taxa):
            raise InputError("That file's table of species is damaged.")
        if branches is latest or not outgroup:
            outgroup = branches.tips.taxa(branches.outgroup & (1 << len(branches.tip_names)) - 1)
        if branches.integrate != (branches is not latest):
            options["integrate"] = branches.integrate
        settings |= {
            "tree": _kept([branches.tree], branches.tip_names, locker) if branches.tree else "",
            "species": locker.put(dict(zip(taxa, branches.species, strict=True))) if branches.species else "",
            "drop": None if branches.drop is None else [[each.gene, each.taxon] for each in branches.drop],
        }
    if hypotheses := studies.get("hypotheses"):
        settings["rivals"] = _kept(hypotheses.trees.values(), taxa, locker)
        options["hypotheses"] = list(hypotheses.trees)
    rooting = [taxa[taxon] for taxon in members(outgroup & (1 << len(taxa)) - 1)]
    return settings | {"outgroup": rooting, "options": options}


def unpack(content: bytes, folder: Path) -> None:
    """Put the file where the page's studies look for their fits, whole or not at all."""
    folder.mkdir(parents=True, exist_ok=True)
    (partial := folder / uuid4().hex).write_bytes(content)
    partial.replace(folder / FILE_NAME)


def _kept(trees: Iterable[Sequence[int]], names: Sequence[str], locker: Locker) -> str:
    return locker.put(
        (SAVED_TREES, "\n".join(to_newick(unrooted(tree, len(names)), names) for tree in trees))
    )
