"""The genes that the page offers, and what a teacher can show with them."""

from dataclasses import dataclass

from bfexplorer.dashboard.frame.code import python_call
from bfexplorer.dashboard.page import Scenario
from bfexplorer.data.genes import GeneSet
from bfexplorer.examples.registry import EXAMPLES, load_example
from bfexplorer.simulation.genes import simulate_genes
from bfexplorer.simulation.settings import SimulationSettings

OWN = "own"  # the visitor's files, or genes handed over in Python
SAVED = "saved"  # the genes in a dropped file of fits
_SEED = 2


@dataclass(frozen=True)
class _Lesson:
    title: str
    watch: str
    settings: SimulationSettings


_LESSONS = {
    "no-conflict": _Lesson(
        "No conflict",
        "These genes grew on one tree. No line joins them, the heat map is blue, and CONCATENATED wins.",
        SimulationSettings(taxa=5, genes=8, sites=800, height=0.1, theta_ratio=0.005),
    ),
    "radiation": _Lesson(
        "A rapid radiation",
        "Species split faster than lineages coalesce. Every gene is well informed, yet most pairs conflict.",
        SimulationSettings(taxa=5, genes=12, sites=2000, height=0.03, theta_ratio=2),
    ),
    "no-information": _Lesson(
        "Too little information",
        "The gene trees differ, but hardly a site has changed. There are no lines, as no gene says anything.",
        SimulationSettings(taxa=5, genes=8, sites=200, height=0.00005, theta_ratio=2),
    ),
    "bad-gene": _Lesson(
        "One bad gene",
        "gene10 was transferred between species, and every line leads to it. Click it to see its tree, and "
        "open Outliers for the verdict without it.",
        SimulationSettings(taxa=6, genes=10, sites=800, height=0.2, theta_ratio=0.005, transferred_gene=True),
    ),
    "heterobathy": _Lesson(
        "Heterobathy",
        "The genes share a topology but coalesced at different times. Lines appear only when you compare "
        "edge lengths.",
        SimulationSettings(taxa=4, genes=5, sites=10_000, height=0.3, theta_ratio=0.3),
    ),
}

SCENARIOS = (
    *(Scenario(lesson.title, lesson.watch, {"source": name}) for name, lesson in _LESSONS.items()),
    Scenario(
        "One decisive site",
        "gene3 was simulated on the main tree, but leans to another, and one site holds all of that lead. "
        "Click gene3 and exclude that site, as Neupane et al. did with a codon of petD.",
        {},
    ),
    Scenario(
        "Branches that agree",
        "Every bar on the tree is one colour: each gene that can tell has the same tree.",
        {"source": "agree", "asks": "branches"},
    ),
    Scenario(
        "Deep coalescence",
        "One branch is short, and the genes that miss it divide evenly between its rivals. Click its bar.",
        {"source": "scattered", "asks": "branches"},
    ),
    Scenario(
        "Gene flow",
        "At one branch, one rival is common and the other absent, which deep coalescence cannot do. "
        "Click its bar.",
        {"source": "lopsided", "asks": "branches"},
    ),
    Scenario(
        "Two genes turn the tree",
        "A paralog and a contaminated sequence outweigh 28 good genes. Under Suspects, compare the two "
        "trees, and untick one suspect.",
        {"source": "paralogs", "asks": "branches", "outgroup": ["F", "G"]},
    ),
)

SOURCES = {
    **{each.title + " (downloads)" * (not each.simulated): name for name, each in EXAMPLES.items()},
    **{f"{lesson.title} (simulated)": name for name, lesson in _LESSONS.items()},
}


def load_source(name: str) -> GeneSet:
    return (
        simulate_genes(_LESSONS[name].settings, seed=_SEED).gene_set
        if name in _LESSONS
        else load_example(name)
    )


def source_code(name: str) -> str:
    if name in _LESSONS:
        return python_call("simulate_genes", _LESSONS[name].settings, seed=_SEED) + ".gene_set"
    return f"bf.load_example({name!r})"
