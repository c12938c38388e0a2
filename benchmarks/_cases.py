"""Each feature at its usual size and at ten times that, and how to ask for it in Python, a shell and a page.

Simulated inputs take their seed from the date, so that nothing can be tuned to them.
"""

import datetime
import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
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
TOPOLOGY, ALL = "hetero,separate", "concatenated,hetero,separate"
GROUPS = {"a": ["A"], "b": ["B"], "c": ["C"]}

Files = Callable[[], dict[str, str]]


@dataclass(frozen=True)
class Page:
    """A link's settings. Then the input is uploaded, each button pressed, and `shown` awaited.

    Attributes:
        download: The label of a file to fetch last.
    """

    query: dict[str, Any]
    shown: str
    buttons: tuple[str, ...] = ()
    uploads: bool = False
    download: str = ""


@dataclass(frozen=True)
class Case:
    """`python` takes the input files. In `command`, INPUT stands for them and OUT for an empty folder."""

    feature: str
    size: str
    python: Callable[[list[Path]], Any] | None
    command: str = ""
    page: Page | None = None
    files: Files = field(default=dict)


def nexus(make: Callable[[], bf.GeneSet]) -> Files:
    return lambda: {"genes.nex": bf.to_nexus(make())}


def simulated(taxa: int, genes: int, sites: int, model: str = "GTR+G") -> Files:
    settings = bf.SimulationSettings(taxa, genes, sites, height=0.08, theta_ratio=0.2, simulating_model=model)
    return nexus(lambda: bf.simulate_genes(settings, seed=SEED).gene_set)


def tree_samples(count: int) -> dict[str, str]:
    rng, taxa = np.random.default_rng(SEED), [f"taxon{number}" for number in range(20)]
    trees = [to_newick(draw_topology(len(taxa), rng), taxa) for _ in range(count // 4)]
    return {f"run{run}.tre": "\n".join(rng.choice(trees, count)) for run in (1, 2)}


def on_genes(study: str, **settings: Any) -> Callable[[list[Path]], Any]:
    return lambda files: getattr(bf, study)(bf.read_genes(files), **settings)


def shape(taxa: int, genes: int, sites: int) -> str:
    return f"{taxa} taxa, {genes} × {sites:,} sites"  # noqa: RUF001


def drawn(figure: str) -> str:
    return f".figure-{figure} .bk-Figure"


def genes_page(shown: str, *buttons: str, download: str = "", **query: Any) -> Page:
    return Page({"page": "genes", "source": "own", **query}, shown, buttons, True, download)


def inspect(*size: int) -> Case:
    page = genes_page(".table-genes-read", asks="hypotheses")  # with none to test, it only reads
    return Case("inspect", shape(*size), on_genes("inspect_genes"), "inspect INPUT", page, simulated(*size))


def compare(*size: int, feature: str = "compare", model: str = "GTR+G") -> Case:
    python, command = on_genes("compare", model=model, seed=SEED), f"compare INPUT --model {model}"
    page = genes_page(".gene-tabs .bk-btn:has-text('Marginal likelihoods')", asks="compare", model=model)
    return Case(feature, shape(*size), python, command, page, simulated(*size, model))


def branches(*size: int, feature: str = "branches", model: str = "GTR+G") -> Case:
    python, command = on_genes("branches", model=model, seed=SEED), f"branches INPUT --model {model}"
    page = genes_page(drawn("gene-map"), asks="branches", model=model)
    return Case(feature, shape(*size), python, command, page, simulated(*size, model))


def hypotheses(*size: int) -> Case:
    python = on_genes("compare_hypotheses", groups=GROUPS, seed=SEED)
    command = " ".join(["hypotheses INPUT", *(f"--group {name}={taxa[0]}" for name, taxa in GROUPS.items())])
    page = genes_page(drawn("hypotheses-1"), asks="hypotheses", groups=json.dumps(list(GROUPS.values())))
    return Case("hypotheses", shape(*size), python, command, page, simulated(*size))


def pairs(size: str, files: Files, models: str) -> Case:
    python = on_genes("compare_pairs", models=models, seed=SEED)
    feature = "pairs, topologies" if models == TOPOLOGY else "pairs"
    page = genes_page(drawn("heat-map"), models=models)
    return Case(feature, size, python, f"pairs INPUT --models {models}", page, files)


def report(*size: int) -> Case:
    def python(files: list[Path]) -> bf.Report:
        made = on_genes("report", models=TOPOLOGY, seed=SEED)(files)
        made.to_html()
        return made

    command = f"report INPUT --models {TOPOLOGY} --out OUT/report.html"
    page = genes_page(drawn("heat-map"), download="Report (HTML)", models=TOPOLOGY)
    return Case("report", shape(*size), python, command, page, simulated(*size))


def export(*size: int) -> Case:
    python, label = on_genes("stepping_stone_files"), "MrBayes stepping-stone files"
    page = genes_page(".checks-all", "Second opinions", download=label, asks="branches")
    return Case("export", shape(*size), python, "export INPUT --out OUT", page, simulated(*size))


def bootstrap(*size: int) -> Case:
    page = genes_page(drawn("bootstrap"), "Second opinions", "Run the bootstrap test")
    python = on_genes("bootstrap_test", seed=SEED)
    return Case("bootstrap test", shape(*size), python, "", page, simulated(*size))


def other_priors(*size: int) -> Case:
    page = genes_page(".table-priors-all", "Second opinions", "Try other priors")
    python, command = on_genes("prior_sensitivity", seed=SEED), "report INPUT --other-priors --methods"
    return Case("other priors", shape(*size), python, command, page, simulated(*size))


def second_opinion(*size: int) -> Case:
    shown = ".checks-all >> text=Under a profile mixture"
    page = genes_page(shown, "Second opinions", "Try a profile mixture", asks="branches")
    python = on_genes("second_opinion", seed=SEED)
    return Case("second opinion, protein", shape(*size), python, "", page, simulated(*size, "LG+G"))


def significance(*size: int) -> Case:
    python, command = on_genes("assess_dissonance", seed=SEED), "calibrate INPUT --dissonance"
    asking = ("Is your genes' dissonance significant?",)
    page = Page({"page": "calibrate", "replicates": 1}, drawn("dissonance"), asking, uploads=True)
    return Case("dissonance test", shape(*size), python, command, page, simulated(*size))


def dissonance(count: int) -> Case:
    return Case(
        "dissonance",
        f"two samples of {count:,} trees",
        lambda files: bf.measure_dissonance(bf.read_tree_samples(files)),
        "dissonance INPUT",
        genes_page(drawn("sample-trees")),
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
    inspect(16, 25, 1000),
    inspect(16, 250, 1000),
    compare(6, 10, 2000),
    compare(6, 100, 2000),
    compare(6, 10, 20_000),
    compare(12, 2, 500),
    compare(12, 2, 5000),
    *(case(12, genes, 500) for case in (branches, hypotheses) for genes in (4, 40)),
    *(compare(6, genes, 300, feature="compare, protein", model="LG+G") for genes in (4, 40)),
    *(branches(5, genes, 200, feature="profile mixture", model="LG+C10+G") for genes in (2, 20)),
    *(second_opinion(5, genes, 200) for genes in (2, 20)),
    pairs(shape(5, 6, 600), simulated(5, 6, 600), ALL),
    pairs("4 taxa, 56 genes", nexus(lambda: simulate_volvocales(seed=SEED)), ALL),
    pairs(shape(5, 50, 600), simulated(5, 50, 600), TOPOLOGY),
    pairs(shape(5, 500, 600), simulated(5, 500, 600), TOPOLOGY),
    *[pairs("8 taxa, 106 yeast genes", nexus(lambda: bf.read_genes(YEAST)), TOPOLOGY)] * YEAST.exists(),
    *(case(5, genes, 600) for case in (report, export) for genes in (10, 100)),
    *(case(5, 2, sites) for case in (bootstrap, other_priors, significance) for sites in (600, 6000)),
    dissonance(1000),
    dissonance(10_000),
    simulate(20, 10),
    simulate(20, 100),
    replace(simulate(1000, 10), python=None, command=""),  # Figure 1
    calibrate(2259, 93),
    calibrate(22_590, 930),
    sweep(500),
    sweep(5000),
    tree_length(800),
    tree_length(8000),
    sample(16, 2, 500),
    sample(16, 2, 5000),
]
