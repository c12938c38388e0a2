"""Each study takes a protein model, and keeps each gene's alphabet."""

import json

import pytest

import bfexplorer as bf
from bfexplorer.cli.main import main
from bfexplorer.execution.store import load
from bfexplorer.models.alphabets import Alphabet
from bfexplorer.studies.calibration.study import CalibrationStudy

QUICK = {"seed": 1, "jobs": 1}
SHORT_EDGES = bf.Priors(edge_rate=10)


@pytest.fixture(scope="module")
def mixed():
    alphabets = [Alphabet.DNA, Alphabet.PROTEIN]
    return bf.simulate_from_prior(
        "hetero", taxa=4, sites=[200, 100], alphabets=alphabets, priors=SHORT_EDGES, seed=1
    ).gene_set


def test_a_protein_model_simulates_protein_and_finds_the_transferred_gene():
    design = {"taxa": 4, "genes": 2, "sites": 300, "height": 0.5, "theta_ratio": 0, "transferred_gene": True}
    found = bf.simulate(replicates=3, model="LG+G", **design, **QUICK)
    assert found.study.genes(0, seed=1).gene_set.alphabets == {Alphabet.PROTEIN}
    assert not found.failures and found.wins["separate"] >= 2


def test_a_sweep_analyses_each_alphabet_with_its_own_model(tmp_path, capsys):
    spec = tmp_path / "spec.toml"
    spec.write_text('[grid]\nsimulating_model = ["JC", "WAG"]\n[simulation]\ntaxa = 4\ngenes = 2\nsites = 50')
    assert main(["sweep", str(spec), "--replicates", "1", "--jobs", "1", "--seed", "1", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["spec"]["analysis"]["model"], found["failures"]) == ("GTR+G,LG+G", [])
    assert main(["sweep", str(spec), "--model", "HKY"]) == 2
    assert "HKY is a model for DNA" in capsys.readouterr().err


def test_calibration_tells_the_models_apart_on_protein():
    found = bf.calibrate(bf.Design(4, (100, 100)), replicates=3, model="LG+G", priors=SHORT_EDGES, **QUICK)
    assert not found.failures
    assert found.log_bf["concatenated"].mean() > 0 > found.log_bf["separate"].mean()


def test_calibration_copies_the_alphabets_of_ones_own_genes(mixed, tmp_path):
    assert not bf.calibrate(mixed, replicates=1, priors=SHORT_EDGES, out=tmp_path, **QUICK).failures
    copied = CalibrationStudy.from_stored(load(tmp_path)).data(0, 1)
    assert [gene.alphabet for gene in copied.genes] == [Alphabet.DNA, Alphabet.PROTEIN]
    assert len(bf.assess_dissonance(mixed, replicates=2, se=0.2, **QUICK).simulated) == 2


def test_tree_length_of_protein_is_near_the_truth():
    settings = {"taxa": 4, "model": "LG+G", "priors": SHORT_EDGES, "seed": 1}
    simulated = bf.simulate_from_prior("concatenated", sites=[200, 200], **settings)
    truth = sum(sum(gene.edges.values()) for gene in simulated.truth) / 2
    found = bf.tree_lengths(
        simulated.gene_set, treatments="multipliers,unpartitioned", priors=SHORT_EDGES, ess=100, **QUICK
    )
    length = found.treatments["multipliers"].tree_length
    assert abs(length.mean - truth) < 3 * length.sd
    assert json.loads(found.to_json())["settings"]["model"] == "LG+G" and not found.unconverged
