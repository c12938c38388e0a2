"""MrBayes and IQ-TREE accept what we export, and understand it as we mean it."""

import re
from dataclasses import replace

import numpy as np
import pytest
from other_programs import run

from bfexplorer.data.exports.group_export import export_groups
from bfexplorer.data.exports.mrbayes import stepping_stone_file
from bfexplorer.data.genes import MISSING, Gene
from bfexplorer.errors import InputError
from bfexplorer.examples.volvocales import simulate_volvocales
from bfexplorer.models.priors import BPIC_PRIORS, Priors
from bfexplorer.outputs import save_files

TAXA = ("<b>=1+1</b>", "Müller's wren]; quit;", "日本", "2")
NAMES = ("28S", "all", "uce-10.nex", "Uce 10 nex")


@pytest.fixture(scope="module")
def awkward():
    source = simulate_volvocales()
    genes = tuple(Gene(name, gene.states[:, :90]) for name, gene in zip(NAMES, source.genes, strict=False))
    return replace(source, taxa=TAXA, genes=genes)


def stepping_stone(gene_set, folder, **options):
    """MrBayes's output, and the parameters that it sampled in its first analysis."""
    save_files(
        {"check.nex": stepping_stone_file(gene_set, generations=1000, runs=1, seed=1, **options)}, folder
    )
    output = run(["mb", "check.nex"], folder)
    header = min(folder.glob("*.p")).read_text().splitlines()[1]
    return " ".join(output.split()), header.split()[3:]


@pytest.mark.parametrize(
    "sharing, model, parameters",
    [
        ("concatenated", "JC", ["TL{all}", "m{1}", "m{2}", "m{3}", "m{4}"]),
        ("hetero", "JC+G", [f"{name}{{{gene}}}" for name in ("TL", "alpha") for gene in range(1, 5)]),
        ("separate", "HKY+I+G19", ["TL", "kappa", "pi(A)", "pi(C)", "pi(G)", "pi(T)", "alpha", "pinvar"]),
    ],
)
def test_mrbayes_samples_our_parameters_and_no_others(awkward, tmp_path, sharing, model, parameters):
    output, sampled = stepping_stone(awkward, tmp_path, sharing=sharing, model=model)
    assert sampled == parameters
    assert output.count("Marginal likelihood (ln)") == (4 if sharing == "separate" else 1)
    assert len(list(tmp_path.glob("*.t"))) == {"concatenated": 1, "hetero": 4, "separate": 4}[sharing]


def test_mrbayes_reports_our_priors(awkward, tmp_path):
    priors = replace(BPIC_PRIORS, tree_length_shape=2, tree_length_rate=4, edge_concentration=3, shape_rate=5)
    output, sampled = stepping_stone(awkward, tmp_path, priors=priors)
    for prior in (
        "Dirichlet(10.00,20.00,10.00,10.00,20.00,10.00)",
        "Dirichlet(10.00,10.00,10.00,10.00)",
        "GammaDir(2.0,4.0000,3.0,1.0)",
        "Exponential(5.00)",
    ):
        assert prior in output
    assert len(sampled) == 1 + 4 * (6 + 4 + 1 + 1)
    output, _ = stepping_stone(
        awkward, tmp_path / "exp", priors=Priors(edge_rate=75, kappa=(2, 3)), model="HKY"
    )
    assert "Exponential(75.0)" in output
    assert "Beta(2.00,3.00)" in output


def test_separate_analyses_each_gene_alone(awkward, tmp_path):
    genes = tuple(
        Gene(name, awkward.genes[0].states[:, :sites])
        for name, sites in zip(("a", "c", "allele"), (10, 50, 30), strict=True)
    )
    output, _ = stepping_stone(replace(awkward, genes=genes), tmp_path, sharing="separate", model="JC")
    distinct = [str(gene.patterns()[0].shape[1]) for gene in genes]
    assert re.findall(r"Division 1 has (\d+) unique site patterns", output) == distinct
    output, _ = stepping_stone(replace(awkward, genes=genes), tmp_path / "together", model="JC")
    assert re.findall(r"Division \d has (\d+) unique site patterns", output) == distinct


@pytest.mark.parametrize("genes, sites", [(1, 120_000), (200, 5)])
def test_mrbayes_takes_long_alignments_and_many_genes(awkward, tmp_path, genes, sites):
    states = np.tile(awkward.genes[0].states, 2000)[:, :sites]
    large = replace(awkward, genes=tuple(Gene(f"g{number}", states) for number in range(genes)))
    assert "Marginal likelihood (ln)" in stepping_stone(large, tmp_path, model="JC")[0]


@pytest.mark.parametrize("generations", [5000, 12_345])
def test_mrbayes_finishes_two_runs_of_any_length(awkward, tmp_path, generations):
    text = stepping_stone_file(awkward.select(genes="28S"), model="JC", generations=generations, seed=1)
    save_files({"check.nex": text}, tmp_path)
    assert "Marginal likelihood (ln)" in run(["mb", "check.nex"], tmp_path)


def test_what_mrbayes_cannot_express_is_refused(awkward):
    with pytest.raises(InputError, match="uniform prior"):
        stepping_stone_file(awkward, model="JC+I", priors=Priors(invariant=(2, 5)))
    with pytest.raises(InputError, match="at most 19"):
        stepping_stone_file(awkward, model="JC+G20")
    assert "No MrBayes file" in export_groups(awkward, model="JC+G20")["README.txt"]


@pytest.mark.parametrize("program", ["iqtree2", "mb"])
def test_the_commands_in_a_group_export_run(awkward, tmp_path, program):
    # A fifth taxon has only the first gene, and one gene is all gaps.
    genes = [
        Gene(gene.name, np.vstack([gene.states, np.full((1, 90), MISSING, np.uint8)]))
        for gene in awkward.genes
    ]
    genes[0].states[4] = np.roll(genes[0].states[0], 1)
    gaps = Gene("gaps", np.full((5, 9), MISSING, np.uint8))
    gene_set = replace(awkward, taxa=(*TAXA, "end"), genes=(*genes, gaps))
    groups = [NAMES[:2], [*NAMES[2:], "gaps"], NAMES[:1], ["gaps"]]
    files = export_groups(gene_set, groups=groups, edges=["proportional", "unlinked"] * 2, model="HKY+G")
    assert "<b>=1+1</b>,b_1_1_b" in files["names.csv"]
    assert "Left out, as they have no data here: gaps, end" in files["README.txt"]
    save_files({name: text.replace("ngen=1000000", "ngen=2000") for name, text in files.items()}, tmp_path)
    commands = [line.split() for line in files["README.txt"].splitlines() if line.startswith(f"  {program} ")]
    assert len(commands) == 3
    for command in commands:
        run(command, tmp_path)
    if program == "iqtree2":
        assert "Edge-linked-proportional" in (tmp_path / "group1.iqtree").read_text()
        assert "Edge-unlinked" in (tmp_path / "group2.iqtree").read_text()
    else:
        assert len(list(tmp_path.glob("*.con.tre"))) == 4
