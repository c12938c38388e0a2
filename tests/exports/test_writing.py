import json
from dataclasses import replace

import pytest
from gene_files import BOTH, GENES, ONE, TAXA, TWO, fasta, nexus, read, spelled

from bfexplorer.cli.main import main
from bfexplorer.data.exports.writing import to_fasta, to_nexus, zip_files
from bfexplorer.data.reading import read_genes


def test_a_long_alignment_reads_back():
    rows = {name: dna * 1500 for name, dna in BOTH.items()}
    assert spelled(read(to_nexus(read(fasta(rows))))) == {"one": rows}


def test_simulated_genes_are_still_labelled_when_read_back():
    genes = read(fasta(BOTH))
    assert read(to_nexus(replace(genes, simulated=True))).simulated
    assert not read(to_nexus(genes)).simulated


def test_a_zip_of_files_reads_back():
    files = {f"{name}.fa": to_fasta(read(nexus(), genes=name)) for name in GENES}
    assert spelled(read(zip_files(files))) == GENES


@pytest.fixture
def export(tmp_path):
    (tmp_path / "genes.nex").write_text(nexus())
    return lambda *options: main(
        ["export", str(tmp_path / "genes.nex"), "--out", str(tmp_path / "out"), *options]
    )


@pytest.mark.parametrize("form", ["nexus", "fasta"])
def test_exported_alignments_read_back(export, tmp_path, form):
    assert export("--format", form) == 0
    assert spelled(read_genes(tmp_path / "out")) == GENES


def test_export_writes_a_comparison_and_loses_no_file(export, tmp_path, capsys):
    assert export("--seed", "7", "--generations", "5000", "--json") == 0
    assert len(json.loads(capsys.readouterr().out)["files"]) == 3
    hetero = tmp_path / "out" / "hetero.nex"
    assert export("--seed", "8") == 2
    assert "--overwrite" in capsys.readouterr().err
    assert "seed=7" in hetero.read_text()
    assert "ngen=5000 " in hetero.read_text()
    assert export("--seed", "8", "--overwrite") == 0
    assert "seed=8" in hetero.read_text()


def test_export_of_groups(export, tmp_path):
    assert export("--group", "two", "--group", "one", "--edges", "unlinked") == 0
    assert spelled(read_genes(tmp_path / "out" / "group1.fasta")) == {"group1": TWO}
    assert spelled(read_genes(tmp_path / "out" / "group2.mrbayes.nex")) == {"one": ONE}
    assert read_genes(tmp_path / "out" / "group2.fasta").taxa == TAXA
