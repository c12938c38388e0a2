import json
import tomllib

import numpy as np
import pandas as pd
import pytest
from drawn import exported_words

import bfexplorer as bf
from bfexplorer.cli.main import main
from bfexplorer.studies.analysis import Analysis
from bfexplorer.studies.coalescent.simulation import SimulationStudy
from bfexplorer.studies.coalescent.sweep_spec import SweepSpec, format_values, parse_values

QUICK = {
    "taxa": 4,
    "genes": 3,
    "sites": 400,
    "height": 0.2,
    "simulating_model": "JC",
    "model": "JC",
    "jobs": 1,
}
SPEC = """replicates = 2
[grid]
theta_ratio = [0, 5]
model = ["jc", "HKY"]
[simulation]
taxa = 4
genes = 2
sites = 50
"""


def test_each_model_wins_where_it_is_true():
    table = bf.sweep(
        {"theta_ratio": np.array([0, 10]), "heterotachy": [False, True]},
        replicates=10,
        heterotachy_sd=2,
        seed=1,
        **QUICK,
    )
    assert list(table)[:3] == ["theta_ratio", "heterotachy", "replicate"] and len(table) == 40
    assert table.drawn_theta_ratio.equals(table.theta_ratio) and table.seed.is_unique
    cells = bf.sweep_cells(table).set_index(["theta_ratio", "heterotachy"])
    assert cells.concatenated_wins[0, False] >= 0.8
    assert cells.hetero_wins[0, True] > 0.5
    assert cells.separate_wins[10, False] > 0.5
    means = table.groupby(["theta_ratio", "heterotachy"]).dissonance.mean()
    assert cells.dissonance.tolist() == pytest.approx(means.tolist())


def test_the_command_stores_extends_and_refuses(tmp_path, capsys):
    spec, out, csv = tmp_path / "spec.toml", tmp_path / "out", tmp_path / "rows.csv"
    spec.write_text(SPEC, encoding="utf-8-sig", newline="\r\n")
    command = ["sweep", str(spec), "--out", str(out), "--jobs", "1"]
    assert main([*command, "--seed", "4", "--replicates", "1"]) == 0
    assert "concatenated_wins" in capsys.readouterr().out
    assert main([*command, "--json", "--csv", str(csv)]) == 0
    cells = json.loads(capsys.readouterr().out)["cells"]
    found = [(cell["theta_ratio"], cell["model"], cell["replicates"]) for cell in cells]
    assert found == [(0, "JC", 2), (0, "HKY", 2), (5, "JC", 2), (5, "HKY", 2)]
    pd.testing.assert_frame_equal(bf.load_sweep(out), bf.sweep(spec, seed=4, jobs=1))
    assert len(pd.read_csv(csv)) == 8
    assert main([*command, "--edge-prior", "exp:10"]) == 2
    assert "edge_rate was None, now 10" in capsys.readouterr().err
    spec.write_text(SPEC.replace("theta_ratio = [0, 5]\n", "").replace("[sim", "theta_ratio = [0, 5]\n[sim"))
    assert main(command) == 2
    assert "order was" in capsys.readouterr().err


def test_failed_replicates_keep_their_rows(monkeypatch, caplog):
    replicate = SimulationStudy.replicate
    monkeypatch.setattr(
        SimulationStudy, "replicate", lambda self, i, seed: 1 / (i % 2) and replicate(self, i, seed)
    )
    table = bf.sweep({"genes": [2, 3]}, replicates=2, **QUICK)
    assert table.error.notna().tolist() == [True, False, True, False]
    assert bf.sweep_cells(table)[["replicates", "failed"]].to_numpy().tolist() == [[0, 2], [2, 0]]
    assert f"seed {table.seed[0]}: ZeroDivisionError" in caplog.text
    assert "genes" in exported_words(bf.sweep_plot(table))


def test_a_spec_survives_toml_and_the_page():
    spec = SweepSpec(
        {"height": [1e-5, bf.LogNormal(0.1, 0.2)], "transferred_gene": [True], "model": ["GTR+I+G8"]},
        bf.SimulationSettings(taxa=5),
        Analysis("HKY", bf.Priors(frequencies=(2, 3, 4, 5), edge_rate=10), 0.2),
        ("hetero", "separate"),
        seed=3,
    )
    assert SweepSpec.from_dict(tomllib.loads(spec.to_toml())) == spec
    assert (
        SweepSpec({name: parse_values(format_values(each)) for name, each in spec.grid.items()}).grid
        == spec.grid
    )


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("replicates", "replicats", "Did you mean 'replicates'"),
        ("[grid]", "[grids]", "Did you mean 'grid'"),
        ("theta_ratio", "theta-ratio", "Did you mean 'theta_ratio'"),
        ("taxa", "Taxa", "Did you mean 'taxa'"),
        ("[simulation]", "[analysis.priors]\nedge_rat = 1\n[simulation]", "Did you mean 'edge_rate'"),
        ("sites = 50", "seed = 1", "belongs at the top"),
        ("replicates = 2", "genes = 2", "belongs under [simulation]"),
        ("theta_ratio = [0, 5]", "kappa = [1, 5]", "would change nothing"),
        ("[0, 5]", "5", "list of values"),
        ("[0, 5]", "[]", "at least one"),
        ("[0, 5]", "[5, 5.0]", "only once"),
        ("[0, 5]", "[0, -1]", "theta ratio must be"),
        ("[0, 5]", "[0, nan]", "theta ratio must be"),
        ("[0, 5]", "[0, 5", "not TOML"),
        ('"jc"', '"K80"', "Unknown substitution model"),
        ("= 2\n[grid]", "= 1e9\n[grid]", "whole number"),
    ],
)
def test_a_bad_spec_names_the_cause(old, new, said, tmp_path, capsys):
    (tmp_path / "spec.toml").write_text(SPEC.replace(old, new))
    assert main(["sweep", str(tmp_path / "spec.toml")]) == 2
    assert said in capsys.readouterr().err
