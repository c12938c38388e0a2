"""Each feature at its usual size and at ten times that, and how to ask for it in Python, a shell and a page.

Simulated inputs take their seed from the date, so that nothing can be tuned to them.
"""

import datetime
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from _measuring import SHARED_DATA

import bfexplorer as bf
from bfexplorer.examples.volvocales import simulate_volvocales
from bfexplorer.simulation.prior import draw_topology
from bfexplorer.studies.tree_length.bias import MARSHALL
from bfexplorer.trees.newick import to_newick

SEED = datetime.date.today().toordinal()
YEAST = SHARED_DATA / "public" / "yeast" / "yeast106.nex"
TOPOLOGY = "hetero,separate"


@dataclass(frozen=True)
class Page:
    """A link's settings. Then the input is uploaded, each button pressed, and `shown` awaited."""

    query: dict[str, Any]
    shown: str = ".verdict"
    buttons: tuple[str, ...] = ()


@dataclass(frozen=True)
class Case:
    """`python` takes the input files. In `command`, INPUT stands for them and OUT for an empty folder."""

    feature: str
    size: str
    python: Callable[[list[Path]], Any]
    command: str = ""
    page: Page | None = None
    files: Callable[[], dict[str, str]] = field(default=dict)


def nexus(make: Callable[[], bf.GeneSet]) -> Callable[[], dict[str, str]]:
    return lambda: {"genes.nex": bf.to_nexus(make())}


def simulated(taxa: int, genes: int, sites: int) -> Callable[[], dict[str, str]]:
    settings = bf.SimulationSettings(taxa=taxa, genes=genes, sites=sites, height=0.08, theta_ratio=0.2)
    return nexus(lambda: bf.simulate_genes(settings, seed=SEED).gene_set)


def tree_samples(count: int) -> dict[str, str]:
    rng, taxa = np.random.default_rng(SEED), [f"taxon{number}" for number in range(20)]
    trees = [to_newick(draw_topology(len(taxa), rng), taxa) for _ in range(count // 4)]
    return {f"run{run}.tre": "\n".join(rng.choice(trees, count)) for run in (1, 2)}


def on_genes(study: str, **settings: Any) -> Callable[[list[Path]], Any]:
    return lambda files: getattr(bf, study)(bf.read_genes(files), **settings)


def shape(taxa: int, genes: int, sites: int) -> str:
    return f"{taxa} taxa, {genes} × {sites:,} sites"  # noqa: RUF001


def genes_page(models: str = "concatenated,hetero,separate", **steps: Any) -> Page:
    return Page({"page": "genes", "source": "own", "models": models}, **{"shown": ".table-groups", **steps})


def compare(*size: int) -> Case:
    return Case(
        "compare", shape(*size), on_genes("compare", seed=SEED), "compare INPUT", files=simulated(*size)
    )


def pairs(size: str, files: Callable[[], dict[str, str]], models: str) -> Case:
    python = on_genes("compare_pairs", models=models, seed=SEED)
    feature = "pairs, topologies" if models == TOPOLOGY else "pairs"
    return Case(feature, size, python, f"pairs INPUT --models {models}", genes_page(models), files)


def report(*size: int) -> Case:
    def python(files: list[Path]) -> bf.Report:
        made = on_genes("report", models=TOPOLOGY, seed=SEED)(files)
        made.to_html()
        return made

    command = f"report INPUT --models {TOPOLOGY} --out OUT/report.html"
    page = genes_page(TOPOLOGY, buttons=("Report (HTML)",))
    return Case("report", shape(*size), python, command, page, simulated(*size))


def export(*size: int) -> Case:
    python = on_genes("stepping_stone_files")
    return Case("export", shape(*size), python, "export INPUT --out OUT", files=simulated(*size))


def bootstrap(*size: int) -> Case:
    page = genes_page(buttons=("Second opinions", "Run the bootstrap test"), shown=".figure-bootstrap")
    return Case(
        "bootstrap test", shape(*size), on_genes("bootstrap_test", seed=SEED), "", page, simulated(*size)
    )


def other_priors(*size: int) -> Case:
    page = genes_page(buttons=("Second opinions", "Try other priors"), shown=".table-priors-all")
    python = on_genes("prior_sensitivity", seed=SEED)
    return Case("other priors", shape(*size), python, "", page, simulated(*size))


def significance(*size: int) -> Case:
    python, command = on_genes("assess_dissonance", seed=SEED), "calibrate INPUT --dissonance"
    return Case("dissonance test", shape(*size), python, command, files=simulated(*size))


def dissonance(count: int) -> Case:
    return Case(
        "dissonance",
        f"two samples of {count:,} trees",
        lambda files: bf.measure_dissonance(bf.read_tree_samples(files)),
        "dissonance INPUT",
        genes_page(shown=".table-samples"),
        partial(tree_samples, count),
    )


def simulate(replicates: int, genes: int) -> Case:
    return Case(
        "simulate",
        f"{replicates} replicates of {genes} genes",
        lambda _: bf.simulate(replicates=replicates, genes=genes, seed=SEED),
        f"simulate --replicates {replicates} --genes {genes}",
        Page({"replicates": replicates, "genes": genes}, ".table-wins"),
    )


def calibrate(*sites: int) -> Case:
    text = ",".join(map(str, sites))
    return Case(
        "calibrate",
        f"50 of each model, {sites[0]:,} + {sites[1]} sites",
        lambda _: bf.calibrate(bf.Design(4, sites), replicates=50, seed=SEED),
        f"calibrate --sites {text} --replicates 50",
        Page({"page": "calibrate", "sites": text, "replicates": 50}, ".table-error-rates"),
    )


def sweep(sites: int) -> Case:
    spec = (
        "replicates = 20\n[grid]\ntheta_ratio = [0.01, 0.1, 0.3, 1, 3]\n"
        f"[simulation]\ntaxa = 5\ngenes = 4\nsites = {sites}\nheight = 0.05\n"
    )
    return Case(
        "sweep",
        f"5 points of 20 replicates, {shape(5, 4, sites)}",
        lambda files: bf.sweep(files[0], seed=SEED),
        "sweep INPUT",
        Page({"page": "sweep", "sites": sites, "replicates": 20}, ".table-sweep-cells"),
        lambda: {"sweep.toml": spec},
    )


def tree_length(sites: int) -> Case:
    return Case(
        "treelength",
        shape(6, 3, sites),
        on_genes("tree_lengths", model=MARSHALL.model, priors=MARSHALL.priors, link=MARSHALL.link, seed=SEED),
        "treelength INPUT --model HKY+G --edge-prior exp:5.247 --link frequencies",
        Page({"page": "tree_length", "sites": sites}, ".table-tree-length-parameters"),
        nexus(lambda: bf.simulate_partitions(sites=sites, seed=SEED)),
    )


def sample(*size: int) -> Case:
    python = on_genes("sample_posterior", seed=SEED)
    return Case("sample", shape(*size), python, "sample INPUT", files=simulated(*size))


CASES = [
    compare(4, 2, 1000),
    compare(6, 10, 2000),
    compare(6, 100, 2000),
    compare(6, 10, 100_000),
    compare(8, 10, 2000),
    compare(12, 2, 500),
    compare(12, 2, 5000),
    pairs(shape(5, 6, 600), simulated(5, 6, 600), "concatenated,hetero,separate"),
    pairs("4 taxa, 56 genes", nexus(lambda: simulate_volvocales(seed=SEED)), "concatenated,hetero,separate"),
    pairs(shape(5, 100, 600), simulated(5, 100, 600), TOPOLOGY),
    pairs(shape(5, 1000, 600), simulated(5, 1000, 600), TOPOLOGY),
    *[pairs("8 taxa, 106 yeast genes", nexus(lambda: bf.read_genes(YEAST)), TOPOLOGY)] * YEAST.exists(),
    *(case(5, genes, 600) for case in (report, export) for genes in (10, 100)),
    *(case(5, 2, sites) for case in (bootstrap, other_priors, significance) for sites in (600, 6000)),
    dissonance(1000),
    dissonance(10_000),
    simulate(20, 10),
    simulate(20, 100),
    simulate(1000, 10),
    calibrate(2259, 93),
    calibrate(22_590, 930),
    sweep(500),
    sweep(5000),
    tree_length(800),
    tree_length(8000),
    sample(16, 2, 500),
    sample(16, 2, 5000),
]
