import json
import math

import numpy as np
import pytest

from bfexplorer.cli.main import main
from bfexplorer.data.tree_samples import read_tree_samples, read_uploaded_tree_samples
from bfexplorer.simulation.prior import draw_topology
from bfexplorer.studies.genes.dissonance import measure_dissonance
from bfexplorer.trees.distribution import TreeDistribution, dissonance
from bfexplorer.trees.newick import to_newick


def measure(*texts):
    files = [(f"<i>{number}", text) for number, text in enumerate(texts)]
    return measure_dissonance(read_uploaded_tree_samples(files, skip=0))


@pytest.fixture
def galax(shared_data):
    return json.loads((shared_data / "reference.json").read_text())["galax"]


def test_galax_on_one_sample(shared_data, galax):
    folder = shared_data / "public/galax"
    for trees in (
        read_tree_samples(folder / "rooted.t", rooted=True, skip=0),
        read_tree_samples(folder / "unrooted.t", skip=0, taxa=["Outgroup", *"ABCDEFG"]),
    ):
        result = measure_dissonance(trees).to_dict()
        found = result["samples"][0] | result
        expected = galax["rooted.t, --rooted --skip 0"]
        assert {name: round(found[name], 5) for name in expected} == expected


def test_galax_on_bloodroot(shared_data, galax, capsys):
    files = [str(shared_data / f"public/galax/trees{end}prime.t") for end in (5, 3)]
    assert main(["dissonance", *files, "--skip", "1", "--json"]) == 0
    result, expected = json.loads(capsys.readouterr().out), galax["trees5prime.t trees3prime.t, --skip 1"]
    assert [round(sample["information"], 5) for sample in result["samples"]] == expected["information"]
    assert round(result["merged"]["information"], 5) == expected["merged_information"]
    assert round(result["dissonance"], 5) == expected["dissonance"]
    assert round(result["dissonance_percent"], 3) == expected["dissonance_percent"]


def test_two_certain_samples_that_disagree_weigh_equally():
    result = measure("(a,b,(c,d));" * 9, "(a,c,(b,d));")
    assert result.dissonance == pytest.approx(math.log(2))
    assert result.dissonance_percent == pytest.approx(100)
    assert "Clades conflict" in str(result)
    assert "<i>" not in result._repr_html_()


def test_certain_samples_that_agree():
    result = measure("(a,b,(c,d));", "(a,b,(c,d));")
    assert (result.dissonance, result.dissonance_percent, result.merged.information) == (0, 0, 100)


def test_the_fast_path_agrees_with_plain_distributions():
    rng = np.random.default_rng(3)
    samples = [[draw_topology(7, rng) for _ in range(size)] for size in (200, 50, 80)]
    plain = [
        TreeDistribution(7, {tree: trees.count(tree) / len(trees) for tree in trees}) for trees in samples
    ]
    result = measure(*("\n".join(to_newick(tree, "abcdefg") for tree in trees) for trees in samples))
    assert [sample.entropy for sample in result.samples] == pytest.approx([each.entropy for each in plain])
    assert result.dissonance == pytest.approx(dissonance(plain))
    assert "Coverage is under" in result.summary()


def test_command_states_its_burn_in_and_saves_the_clades(tmp_path, capsys):
    (tmp_path / "run.t").write_text("(a,b,(=c,d));" * 8)
    assert main(["dissonance", str(tmp_path / "run.t"), "--clades", str(tmp_path / "clades.csv")]) == 0
    assert "first 25%" in capsys.readouterr().out
    assert '"\'=c, d"' in (tmp_path / "clades.csv").read_text()
