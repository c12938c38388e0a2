import json
from pathlib import Path

import pytest

from bfexplorer.cli.main import main

SIX_THREE = str(Path(__file__).parents[1] / "data" / "six_three.nex")


@pytest.fixture(scope="module")
def fits(tmp_path_factory):
    return str(tmp_path_factory.mktemp("fits"))


@pytest.fixture
def printed(fits, capsys):
    """What a command prints of six_three.nex. All share one folder, so that no gene is fitted twice."""

    def run(command, *words):
        assert main([command, SIX_THREE, *words, "--seed", "1", "--jobs", "1", "--out", fits]) == 0
        return capsys.readouterr().out

    return run


def test_compare_prints_the_documented_json(printed):
    found = json.loads(printed("compare", "--json"))
    assert list(found["models"]) == ["concatenated", "hetero", "separate"]
    assert all(
        0 < each["se"] <= 0.1
        for each in [*found["models"].values(), *found["genes"], *found["log_bf"].values()]
    )
    assert [gene["name"] for gene in found["genes"]] == ["gene1", "gene2", "gene3"]
    difference = found["models"]["hetero"]["log_ml"] - found["models"]["separate"]["log_ml"]
    assert found["log_bf"]["hetero_over_separate"]["log_bf"] == pytest.approx(difference)
    assert (found["winner"], found["tie"]) == ("hetero", False)
    assert found["verdict"].startswith("Same topology, different edge lengths.")


def test_compare_takes_one_gene_and_chosen_models(printed):
    found = json.loads(printed("compare", "--genes", "gene3", "--models", "hetero,separate", "--json"))
    assert list(found["models"]) == ["hetero", "separate"]
    assert (
        found["models"]["hetero"]["log_ml"] == found["genes"][0]["log_ml"] == pytest.approx(-712.17, abs=0.3)
    )


def test_pairs_prints_every_pair_and_exports_the_groups(printed, tmp_path):
    found = json.loads(printed("pairs", "--export", str(tmp_path), "--json"))
    assert [(pair["a"], pair["b"]) for pair in found["pairs"]] == [
        ("gene1", "gene2"),
        ("gene1", "gene3"),
        ("gene2", "gene3"),
    ]
    assert all(
        pair[model]["se"] > 0 for pair in found["pairs"] for model in ("concatenated", "hetero", "separate")
    )
    assert found["groups"] == [["gene1", "gene2", "gene3"]]
    assert len((tmp_path / "pairs.csv").read_text().splitlines()) == 4
    assert "unlinked" in (tmp_path / "README.txt").read_text()


@pytest.mark.parametrize("command", ["compare", "pairs"])
def test_the_readable_output_ends_in_the_verdict(printed, command):
    assert printed(command).splitlines()[-1].startswith("Same topology")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--model", "K80"], "Unknown substitution model"),
        (["--models", "hetro"], "Unknown model"),
        (["--se", "0"], "standard error"),
        (["--se", "nan"], "standard error"),
        (["--edge-prior", "10"], "exp:RATE"),
        (["--prior", "frequencies=1,1"], "takes 4 numbers"),
        (["--prior", "edge_concentration=0.01"], "between 0.5"),
        (["--jobs", "0"], "jobs"),
        (["--seed", "-1"], "seed"),
        (["--threshold", "nan"], "threshold"),
        (["--taxa", "t1,t2,t3"], "only one topology"),
    ],
)
def test_bad_settings_exit_with_a_message(capsys, words, message):
    assert main(["compare", SIX_THREE, *words]) == 2
    captured = capsys.readouterr()
    assert message in captured.err
    assert not captured.out


@pytest.mark.parametrize(
    "command",
    [
        "calibrate --kind protein",
        "calibrate --translate",
        "calibrate --genes 3",
        "treelength --simulate --taxa 8",
        "treelength --simulate --by codon",
    ],
)
def test_an_option_for_reading_is_refused_where_nothing_is_read(capsys, command):
    assert main([*command.split(), "--replicates", "0"]) == 2
    assert "needs INPUT" in capsys.readouterr().err
