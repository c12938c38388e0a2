import json

import pytest

from bfexplorer.cli.main import main

SMALL = "simulate --replicates 2 --taxa 4 --genes 2 --sites 100 --model JC --seed 3 --jobs 1"


def test_json_holds_the_promised_keys(capsys):
    assert main(f"{SMALL} --height 0.1 --theta-ratio 0.5,0.2 --models hetero,separate --json".split()) == 0
    first, second = json.loads(capsys.readouterr().out)["replicates"]
    assert {"deep_coalescences", "extra_lineages", "dissonance", "information", "winner"} < first.keys()
    assert first["models"].keys() == {"hetero", "separate"}
    assert first["height"] == second["height"] == 0.1
    assert first["theta_ratio"] != second["theta_ratio"]


def test_the_table_says_simulated_and_the_figure_is_saved(capsys, tmp_path):
    assert main([*SMALL.split(), "--figure", str(tmp_path / "figure.pdf")]) == 0
    assert "Of 2 simulated replicates" in capsys.readouterr().out
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("--genes 0", "number of genes"),
        ("--theta-ratio -1", "theta ratio"),
        ("--taxa 3", "number of taxa"),
        ("--replicates 0", "eplicates"),
        ("--models hetero", "at least two models"),
    ],
)
def test_an_impossible_setting_exits_2(capsys, setting, words):
    assert main(f"{SMALL} {setting}".split()) == 2
    assert words in capsys.readouterr().err
