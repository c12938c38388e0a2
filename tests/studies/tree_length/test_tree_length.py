import json
from pathlib import Path

import pytest
from drawn import exported_words, words

import bfexplorer as bf
from bfexplorer.cli.main import main
from bfexplorer.execution.store import load
from bfexplorer.progress import listening
from bfexplorer.simulation.partitions import TRUE_LENGTH, TRUE_TREE
from bfexplorer.studies.tree_length.bias import BiasStudy
from bfexplorer.studies.tree_length.study import PartitionedAnalysis

RATES = str(Path(__file__).parents[2] / "data" / "rates_3_1_9.nex")
MARSHALL = ["--model", "HKY+G", "--edge-prior", "exp:5.247", "--link", "frequencies"]
MRBAYES = {"fixed": (0.782, 0.038), "multipliers": (0.659, 0.029), "unlinked": (0.664, 0.028)}


def test_tree_lengths_match_mrbayes(capsys):
    assert main(["treelength", RATES, *MARSHALL, "--seed", "1", "--jobs", "1", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    for name, (mean, sd) in MRBAYES.items():
        ours = found["treatments"][name]
        assert ours["mean"] == pytest.approx(mean, abs=sd / 3)
        assert ours["sd"] == pytest.approx(sd, rel=0.15)
        assert ours["ess"] >= 200 and ours["rhat"] <= 1.02
    assert found["log_bf"]["fixed_over_multipliers"]["log_bf"] < -50
    assert "longer than rate multipliers" in found["verdict"] and "multipliers wins" in found["verdict"]


def test_controls_and_plots():
    genes = bf.simulate_partitions("1:20", sites=300, seed=1)
    everything = "fixed,multipliers,unlinked,unpartitioned,random"
    found = bf.tree_lengths(genes, model="JC+G", treatments=everything, ess=100, seed=1, jobs=1)
    lengths = {name: each.tree_length.mean for name, each in found.treatments.items()}
    assert lengths["random"] == pytest.approx(lengths["unpartitioned"], rel=0.1)
    assert lengths["fixed"] > 1.3 * lengths["random"]
    assert abs(found.log_bf["unpartitioned", "random"].log_bf) < 5  # a needless second shape costs little
    assert "Simulated data" in str(found) and "random" in found._repr_html_()
    assert {"true length", *lengths} <= exported_words(bf.tree_length_plot(found, truth=TRUE_LENGTH))
    assert {"part2", "unlinked"} <= exported_words(bf.partition_plot(found, parameter="shape", ratio="1:20"))
    assert "true tree: 0.64" in words(bf.treatment_trees(found, simulated_truth=True))
    assert "part1" in words(bf.partition_trees(found))
    with pytest.raises(bf.InputError, match="kappa"):
        bf.partition_plot(found, parameter="kappa")


def test_the_simulation_shows_the_bias_and_can_be_reopened(tmp_path):
    assert sum(TRUE_TREE.values()) == pytest.approx(TRUE_LENGTH)
    settings = {"treatments": "fixed,multipliers", "ess": 100, "seed": 1, "jobs": 1, "out": tmp_path}
    found = bf.tree_length_bias("5:1:25", replicates=2, **settings)
    bias = found.lengths().set_index("treatment")["bias_percent"]
    assert 30 < bias["fixed"] < 80 and abs(bias["multipliers"]) < 12
    assert json.loads(found.to_json())["failures"] == [] and "shape part2" in str(found)
    assert "5:1:25" in exported_words(bf.bias_plot(found))
    stored = load(tmp_path)
    assert BiasStudy.from_stored(stored) == found.study
    stored.outcomes[0].value["means"] = [["fixed", "shape"]]
    with pytest.raises(bf.InputError, match="damaged"):
        BiasStudy.from_stored(stored)


def test_the_simulation_gives_up_at_max_sweeps(capsys):
    command = "treelength --simulate 3:1:9 --replicates 1 --treatments fixed --seed 1 --jobs 1 --json"
    assert main([*command.split(), "--sites", "20", "--ess", "100", "--max-sweeps", "1"]) == 1
    assert "did not converge" in json.loads(capsys.readouterr().out)["failures"][0]["error"]


@pytest.mark.parametrize("study", [[], ["--edge-rates", "1,10"]])
def test_chains_that_give_up_leave_only_their_reasons(capsys, study):
    assert (
        main(["treelength", RATES, "--treatments", "fixed", "--max-sweeps", "1", "--jobs", "1", *study]) == 1
    )
    assert capsys.readouterr().out.startswith("No result")


def test_large_trees_are_scouted():
    genes = bf.simulate_genes(bf.SimulationSettings(taxa=9, genes=2, sites=20), seed=1).gene_set
    heard = []
    with listening(lambda fraction, message: heard.append(message)):
        PartitionedAnalysis("JC").sampler(genes, "fixed", 1, 1).started()
    assert "Looking for peaks" in heard


def test_a_slow_partition_follows_the_edge_prior():
    genes = bf.simulate_partitions("1:30", sites=60, seed=1)
    found = bf.edge_prior_sensitivity(genes, edge_rates="1,100", model="JC+G", ess=100, seed=1, jobs=1)
    table = found.to_frame().query("parameter == 'tree length'").set_index(["partition", "edge_rate"])["mean"]
    assert table["part1", 1] > 5 * table["part1", 100]
    assert table["part1", 100] < 9 / 100  # the prior mean, which a slow partition pulls down
    assert [point["edge_rate"] for point in json.loads(found.to_json())["points"]] == [1, 100]
    assert "exp:100" in str(found)
    assert "prior mean" in exported_words(bf.edge_prior_plot(found))
    assert "part1" in words(bf.partition_trees(found))


def test_hetero_chains_stick_and_the_exact_answer_is_conflict():
    found = bf.mistaken_heterotachy(bf.simulate_conflict(seed=1), model="JC", seed=1, jobs=1)
    assert set(found.endings) == {(0b1100,), (0b1010,)}
    assert found.dissonance > 0.4
    assert found.exact.winner == "separate"
    for chain in found.chains:
        (clade,) = chain.topologies.best
        right, wrong = chain.trees if clade == 0b1100 else chain.trees[::-1]
        assert wrong[clade] < 0.01 < 0.08 < right[clade]
        assert sum(wrong.values()) > 1.2 * sum(right.values())
    assert "stuck" in str(found) and "standing in" in json.loads(found.to_json())["verdict"]
    assert "gene2 alone" in words(bf.heterotachy_plot(found))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "either alignments"),
        ([RATES, "--treatments", "fixd"], "Unknown treatment 'fixd'"),
        ([RATES, "--link", "rates"], "Cannot link 'rates'"),
        ([RATES, "--genes", "part1"], "--by codon"),
        ([RATES, "--edge-rates", "1,x"], "numbers with commas"),
        ([RATES, "--edge-rates", "1,-3"], "edge_rate must be"),
        ([RATES, "--ess", "5"], "ESS to reach must be"),
        ([RATES, "--se", "0"], "standard error"),
        (["--simulate", "--model", "LG+G"], "makes DNA"),
        (["--simulate", "--max-sweeps", "0"], "sweeps must be"),
        (["--simulate", "3:0"], "rate must be"),
        (["--simulate", "--replicates", "0"], "replicates must be"),
    ],
)
def test_bad_input_gets_a_message(arguments, message, capsys):
    assert main(["treelength", *arguments]) == 2
    assert message in capsys.readouterr().err
