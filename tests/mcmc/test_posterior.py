import json
from pathlib import Path

import dendropy
import numpy as np
import pandas as pd
import pytest

import bfexplorer as bf
from bfexplorer.cli.main import main
from bfexplorer.inference.mcmc.diagnostics import diagnose
from bfexplorer.inference.mcmc.sampler import Sampler
from bfexplorer.inference.mcmc.target import Target
from bfexplorer.progress import Cancelled, listening
from bfexplorer.trees.consensus import majority_rule
from bfexplorer.trees.distribution import TreeDistribution

DATA = Path(__file__).parents[1] / "data"
JC = bf.SubstitutionModel.parse("JC")


@pytest.fixture(scope="module")
def genes():
    found = bf.simulate_partitions("1:3", sites=150, seed=1)
    return bf.GeneSet(("Homo sapiens", "it's", "日本", "a(b)", "E", "F"), found.genes)


def test_consensus_keeps_only_clades_over_a_half():
    trees = TreeDistribution(5, {(0b00110, 0b11000): 0.5, (0b01010, 0b11010): 0.2, (0b11000, 0b11100): 0.3})
    found = majority_rule(trees, {clade: clade / 100 for clade in range(32)})
    assert found.support == {0b11000: pytest.approx(0.8)}
    assert found.edges == {clade: clade / 100 for clade in (0b11110, 2, 4, 8, 16, 0b11000)}


@pytest.mark.parametrize(
    ("treatment", "tree_file", "column"),
    [("multipliers", "run2.t", "TL{all}"), ("unlinked", "tree2.run2.t", "TL{2}")],
)
def test_files_hold_the_same_draws_for_other_programs(genes, tmp_path, treatment, tree_file, column):
    posterior = bf.sample_posterior(
        genes, model="HKY", treatment=treatment, link="kappa", ess=100, seed=1, jobs=1, out=tmp_path
    )
    table = pd.read_csv(tmp_path / "run2.p", sep="\t", skiprows=1)
    assert {"Gen", "LnL", "kappa{all}", "pi(A){1}", "pi(T){2}"} < set(table.columns)
    trees = dendropy.TreeList.get(data=(tmp_path / tree_file).read_text("utf-8"), schema="nexus")
    assert [taxon.label for taxon in trees.taxon_namespace] == list(genes.taxa)
    np.testing.assert_allclose([tree.length() for tree in trees], table[column], rtol=1e-5)
    consensus = dendropy.Tree.get(data=(tmp_path / "consensus.tre").read_text("utf-8"), schema="nexus")
    supports = sorted(float(node.label) for node in consensus.internal_nodes() if node.label)
    assert supports == pytest.approx(sorted(posterior.consensus().support.values()), abs=1e-3)
    assert bf.measure_dissonance(bf.read_tree_samples([tmp_path / tree_file], skip=0)).taxa == genes.taxa


def test_a_stopped_run_resumes_to_the_same_result(genes, tmp_path):
    settings = {"model": "JC+G", "ess": 100, "jobs": 1}
    whole = bf.sample_posterior(genes, seed=5, **settings)

    def stop(fraction, _):
        if fraction and fraction > 0.2:
            raise Cancelled

    with listening(stop), pytest.raises(Cancelled):
        bf.sample_posterior(genes, seed=5, out=tmp_path, **settings)
    assert [path.name for path in tmp_path.iterdir()] == ["chains.npz"]
    assert bf.sample_posterior(genes, out=tmp_path, **settings | {"jobs": 2}).files() == whole.files()
    assert bf.sample_posterior(genes, out=tmp_path, **settings | {"ess": 500}).diagnostics.ess >= 500
    with pytest.raises(bf.InputError, match="different model"):
        bf.sample_posterior(genes, out=tmp_path, model="JC")


def test_chains_saved_in_the_first_format_still_resume(tmp_path):
    (tmp_path / "chains.npz").write_bytes((DATA / "chains_format_1.npz").read_bytes())
    posterior = bf.sample_posterior(
        bf.read_genes(DATA / "four_pair.nex"), model="JC", ess=100, jobs=1, out=tmp_path
    )
    assert posterior.seed == 7


def test_a_damaged_file_is_refused_and_kept(genes, tmp_path):
    bf.sample_posterior(genes, model="JC", ess=100, seed=1, jobs=1, out=tmp_path)
    path = tmp_path / "chains.npz"
    with np.load(path) as file:
        arrays = dict(file)
    arrays["across"][0, 3] = 10**6
    np.savez(path, **arrays)
    for content in (path.read_bytes(), path.read_bytes()[:500], b"", b"text"):
        path.write_bytes(content)
        with pytest.raises(bf.InputError, match="damaged"):
            bf.sample_posterior(genes, model="JC", out=tmp_path)
        assert path.read_bytes() == content


def test_another_programs_files_are_not_overwritten(genes, tmp_path):
    (tmp_path / "run1.t").write_text("mine")
    with pytest.raises(bf.InputError, match="another run's files"):
        bf.sample_posterior(genes, out=tmp_path)


def test_chains_on_different_peaks_fail_the_diagnostics_until_they_cross():
    target = Target(bf.simulate_conflict(600, seed=1).genes, JC, bf.Priors(), "unlinked")
    lone = [
        Sampler(target, seed=(chain,), chains=1, starts=[(clade,)])
        for chain, clade in enumerate((10, 12) * 2)
    ]
    for sampler in lone * 9:
        sampler.run_round()
    assert diagnose(target, [sampler.kept()[0] for sampler in lone], 100).problem
    assert not Sampler(target, seed=(1,), starts=[(10,), (12,)] * 2).converge(100).problem


def test_an_unconverged_run_is_an_error_and_writes_no_result(genes, tmp_path, monkeypatch):
    monkeypatch.setattr("bfexplorer.inference.mcmc.diagnostics.ess_and_rhat", lambda _: (10.0, 1.5))
    with pytest.raises(bf.NotConverged, match=r"ESS 10 and R-hat 1\.5"):
        bf.sample_posterior(genes, model="JC", ess=100, max_sweeps=50, seed=1, jobs=1, out=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["chains.npz"]
    found = bf.tree_lengths(genes, model="JC", treatments="fixed", ess=100, max_sweeps=50, seed=1, jobs=1)
    assert found.to_dict()["treatments"] == {}
    assert "No result for fixed" in str(found)


def test_the_sample_command(capsys):
    assert (
        main(["sample", str(DATA / "four_pair.nex"), "--model", "JC", "--seed", "1", "--jobs", "1", "--json"])
        == 0
    )
    found = json.loads(capsys.readouterr().out)
    assert found["diagnostics"]["ess"] >= 200
    shares = {"gene1": 2259 / 2352, "gene2": 93 / 2352}
    multipliers = [
        shares[row["partition"]] * row["mean"]
        for row in found["parameters"]
        if row["parameter"] == "multiplier"
    ]
    assert sum(multipliers) == pytest.approx(1)


def test_chains_that_are_crossing_between_peaks_can_be_saved(tmp_path):
    genes = bf.read_genes(DATA / "four_pair.nex")
    bf.sample_posterior(genes, model="HKY+G", seed=1, jobs=1, out=tmp_path)
    assert (tmp_path / "chains.npz").exists()
