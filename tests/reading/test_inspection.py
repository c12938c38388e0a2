import json

import pytest
from gene_files import ONE, TAXA, TWO, fasta, nexus, noted, read

from bfexplorer.cli.main import main
from bfexplorer.data.inspection import GeneSummary, inspect_genes


def test_counts():
    files = {"one.fa": fasta(ONE), "two.fa": fasta({name: TWO[name] for name in TAXA[1:]})}
    inspection = inspect_genes(read(files))
    assert inspection.genes == (
        GeneSummary("one", 12, 4, 4, pytest.approx(100 / 48)),
        GeneSummary("two", 6, 3, 3, pytest.approx(25)),
    )
    assert inspection.missing_percent == pytest.approx(100 * 7 / 72)
    assert noted(inspection, "missing from some genes: Homo")
    assert noted(inspection, "fewer than 4 taxa", "two")


def test_genes_that_can_say_nothing_are_kept_and_listed():
    same = dict(zip(TAXA, ("AAC", "ARC", "A-C", "ANY"), strict=True))
    inspection = inspect_genes(
        read({"one": fasta(ONE), "gaps": fasta(dict.fromkeys(TAXA, "--?")), "same": fasta(same)})
    )
    assert len(inspection.genes) == 3
    assert noted(inspection, "only gaps", ": gaps")
    assert noted(inspection, "no variable site: same.")


def test_names_stay_text_in_a_notebook():
    assert (
        "<b>" not in inspect_genes(read(nexus(blocks="begin sets; charset '<b>' = 1-.; end;")))._repr_html_()
    )


def test_command(tmp_path, capsys):
    path = tmp_path / "genes.nex"
    path.write_text(nexus().replace("Homo", "'Homo, wise'"))
    assert (
        main(["inspect", str(path), "--genes", "two", "--taxa", 'Pan, "Homo, wise",Gorilla,Pongo', "--json"])
        == 0
    )
    result = json.loads(capsys.readouterr().out)
    assert result["taxa"] == ["Pan", "Homo, wise", "Gorilla", "Pongo"]
    assert result["genes"] == [
        {
            "name": "two",
            "sites": 6,
            "taxa_present": 4,
            "variable_sites": 3,
            "missing_percent": 0,
            "kind": "DNA",
        }
    ]
    assert main(["inspect", str(path), "--by", "codon"]) == 0
    assert "4 taxa, 3 genes and 18 sites" in capsys.readouterr().out
    assert main(["inspect", str(tmp_path / "absent")]) == 2
