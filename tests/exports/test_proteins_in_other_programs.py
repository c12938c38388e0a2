"""MrBayes and IQ-TREE accept protein exports, and compute our likelihoods from them."""

import re
from dataclasses import replace

import numpy as np
import pytest
from other_programs import edge_lengths, run
from twin import log_site_likelihoods

from bfexplorer.data.exports.group_export import export_groups
from bfexplorer.data.exports.mrbayes import stepping_stone_file
from bfexplorer.data.exports.writing import iqtree_name, to_fasta
from bfexplorer.errors import InputError
from bfexplorer.models.alphabets import Alphabet
from bfexplorer.models.amino_acids import MATRICES
from bfexplorer.models.priors import Priors
from bfexplorer.models.sharing import MULTIPLIERS, Part, SharingModel
from bfexplorer.models.substitution import SubstitutionModel
from bfexplorer.outputs import save_files
from bfexplorer.simulation.prior import simulate_from_prior

DNA, PROTEIN = Alphabet


def simulated(*alphabets):
    """Five taxa. Protein genes have every ambiguity code and a gap, and lack tryptophan."""
    genes = simulate_from_prior(
        "concatenated",
        taxa=5,
        sites=[60] * len(alphabets),
        alphabets=alphabets,
        priors=Priors(edge_rate=4),
        seed=3,
    ).gene_set
    for gene in genes.genes:
        if gene.alphabet is PROTEIN:
            gene.states[gene.states == PROTEIN.states["W"]] = PROTEIN.states["Y"]
            gene.states[range(4), range(4)] = [PROTEIN.states[symbol] for symbol in "BZJ-"]
    return genes


def twin(genes, name, newick, **values):
    model, (gene,) = SubstitutionModel.parse(name), genes.genes
    parameters = replace(model.fixed_parameters(gene.states), **values)
    return log_site_likelihoods(gene.states, edge_lengths(newick, genes.taxa), parameters, model.categories)


@pytest.mark.parametrize(
    "name", [*(f"{matrix}+G" for matrix in MATRICES), "LG+F+I", "LG+C10", "JTT+C10+I+G3", "LG+C20+G"]
)
def test_iqtree_has_our_site_likelihoods(tmp_path, name):
    genes, tree = simulated(PROTEIN), "(A:0.1,B:0.4,(C:0.02,(D:1.5,E:0.2):0.05):0.3);"
    model = SubstitutionModel.parse(name)
    save_files({"gene.fasta": to_fasta(genes), "gene.tre": tree}, tmp_path)
    options = f"-m {iqtree_name(model)} -a 0.7" + " -i 0.05" * model.invariant
    run(f"iqtree2 -s gene.fasta -st AA -te gene.tre -blfix -wsl {options}".split(), tmp_path)
    theirs = np.array((tmp_path / "gene.fasta.sitelh").read_text().split()[3:], float)
    ours = twin(genes, name, tree, shape=0.7, invariant=0.05 * model.invariant)
    np.testing.assert_allclose(ours, theirs, atol=2e-4)


@pytest.mark.parametrize("name", [*MATRICES, "mtREV+F"])
def test_mrbayes_has_our_likelihood(tmp_path, name):
    genes = simulated(PROTEIN)
    text = export_groups(genes, model=f"{name}+I+G")["group1.mrbayes.nex"]
    save_files({"run.nex": re.sub(r"(?s)mcmc .*sumt;", "mcmc ngen=500 nruns=1 nchains=1;", text)}, tmp_path)
    run(["mb", "run.nex"], tmp_path)
    _, header, *_, last = (tmp_path / "run.nex.p").read_text().splitlines()
    found = dict(zip(header.split(), map(float, last.split()), strict=True))
    numbered = re.findall(r"\(.*;", (tmp_path / "run.nex.t").read_text())[-1]
    tree = re.sub(r"(?<=[(,])\d", lambda number: genes.taxa[int(number[0]) - 1], numbered)
    ours = twin(genes, f"{name}+I+G", tree, shape=found["alpha"], invariant=found["pinvar"]).sum()
    assert ours == pytest.approx(found["LnL"], abs=0.01)


@pytest.mark.parametrize("program", ["iqtree2", "mb"])
def test_groups_of_protein_and_of_both_run(tmp_path, program):
    genes = simulated(PROTEIN, DNA, PROTEIN)
    genes.genes[1].states[4] = PROTEIN.states["-"]
    groups = [genes.names, genes.names, ["gene1", "gene3"]]
    files = export_groups(
        genes, groups=groups, edges=[MULTIPLIERS, "unlinked", "proportional"], model="HKY,WAG+G"
    )
    save_files(
        {name: text.replace("ngen=1000000", "ngen=40 samplefreq=10") for name, text in files.items()},
        tmp_path,
    )
    commands = [line.split() for line in files["README.txt"].splitlines() if line.startswith(f"  {program} ")]
    outputs = [run(command + ["-n", "0"] * (program == "iqtree2"), tmp_path) for command in commands]
    assert len(outputs) == 3
    if program == "iqtree2":
        types = {
            gene: kind for kind, gene in re.findall(r"^\d\t(\w+)\t.*\t(gene\d)$", outputs[0], re.MULTILINE)
        }
        assert types == {"gene1": "AA", "gene2": "DNA", "gene3": "AA"}
    else:
        sampled = (tmp_path / "group1.mrbayes.nex.run1.p").read_text().splitlines()[1].split()[3:]
        bases = [f"pi({base}){{2}}" for base in "ACGT"]
        assert sampled == ["TL{all}", "kappa{2}", *bases, "alpha{1}", "alpha{3}", "m{1}", "m{2}", "m{3}"]


class FirstApart(SharingModel):
    name = "first_apart"

    def parts(self, genes):
        return [Part(tuple(genes[:1])), Part(tuple(genes[1:]), MULTIPLIERS)]


def test_mrbayes_analyses_each_part_of_any_sharing_model(tmp_path):
    genes = simulated(DNA, PROTEIN, PROTEIN)
    text = stepping_stone_file(
        genes, sharing=FirstApart(), model="JC+I,LG+F", generations=1000, runs=1, seed=1
    )
    save_files({"check.nex": text}, tmp_path)
    assert run(["mb", "check.nex"], tmp_path).count("Marginal likelihood (ln)") == 2
    sampled = [path.read_text().splitlines()[1].split()[3:] for path in sorted(tmp_path.glob("*.p"))]
    assert sampled == [["TL", "pinvar"], ["TL{all}", "m{1}", "m{2}"]]


def test_the_export_says_that_mrbayes_has_no_profiles():
    genes = simulated(PROTEIN, DNA)
    with pytest.raises(InputError, match=r"cannot run LG\+C20\+G"):
        stepping_stone_file(genes, model="LG+C20+G")
    files = export_groups(genes, groups=[["gene1"], ["gene2"]], model="LG+C20+G")
    assert "No MrBayes file. MrBayes has no mixtures" in files["README.txt"]
    assert "LG+C20+G:gene1" in files["group1.iqtree.nex"]
    assert [name for name in files if "mrbayes" in name] == ["group2.mrbayes.nex"]
