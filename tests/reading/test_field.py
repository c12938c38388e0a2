"""Each kind of file that users of other programs have reported. Its folder's EXPECT.txt has the result."""

import json
from pathlib import Path

import pytest

from bfexplorer.cli.main import main

FIELD = Path(__file__).parents[1] / "data" / "field"
TWO = {"g1": 30, "g2": 30}

# The arguments; then the number of taxa, each gene's sites, and phrases in the notes.
READ = {
    "accession-in-header": ("coi.fa its.fa", 6, {"coi": 30, "its": 33}, "accession", "is Alnus nova."),
    "codonposset-overlap": ("a.nex --by codon", 6, {"pos1": 20, "pos2": 20, "pos3": 20}),
    "exclusion-ignored-silently": ("a.phy --partitions p.nex", 6, {"g1": 20, "g2": 30}, "10 excluded"),
    "exclusion-noted-not-applied": ("a.nex", 6, {"g1": 18, "g2": 30}, "12 excluded"),
    "gene-name-in-header": (".", 6, {"uce-12": 30, "uce-40": 33}, "locus", "is Alnus_nova."),
    "genomes-chosen-over-loci": ("a.nex", 6, {"cox_1stpos+cox_2ndpos+cox_3rdpos": 30, "rrnL": 15, "its": 15}),
    "ipyrad-loci": ("run.loci", 6, {"locus0": 30, "locus1": 24, "locus2": 27}, "some genes: Fagus_lenta"),
    "iqtree-codon-table": ("a.phy p.nex", 6, {"p1": 30, "p2": 30}),
    "iqtree-sets-name-files": ("a.phy b.fa p.nex", 6, {"p1": 30, "p2": 30, "p3": 33}),
    "macse-symbols": ("g1_NT.fasta", 6, {"g1_NT": 30}, "MACSE"),
    "matrix-omits-taxa": ("a.nex", 6, {"g1": 30, "g2": 33}, "some genes: Fagus_lenta"),
    "misleading-message": ("a.nex", 6, {"a": 60}),
    "mixed-raxml-matrix": ("a.phy p.txt", 6, {"a": 30, "b": 24}, "not DNA", "indels"),
    "numeric-gene-names": ("a.phy --partitions p.nex", 6, {"12": 30, "40": 30}),
    "other-alignment-formats": ("genes", 6, {"g1": 30, "g2": 33, "g3": 70}),
    "paml-options": ("a.nuc", 6, {"gene1": 24, "gene2": 36}),
    "partitionfinder-cfg": ("a.phy --partitions partition_finder.cfg", 6, TWO),
    "phylip-notes-after-matrix": ("a.txt", 6, {"a": 60}, "left out the text"),
    "reversed-prefix-splits-taxon": (".", 6, {"g1": 30, "g2": 33, "g3": 36}, "_R_"),
    "same-gene-counted-twice": ("genes", 6, {"g1": 30, "g2": 33}, "g1.fa.reduced", "g2.fa.uniqueseq.phy"),
    "side-charset-replaces-gene": ("g1.nex g2.nex", 6, {"g1": 60, "g2": 60}, "ambiguous"),
    "spaced-names-merge-species": ("g1.fa g2.fa", 7, {"g1": 30, "g2": 33}, "kept whole"),
    "spaced-names-refused": ("g.fa", 5, {"g": 30}, "kept whole"),
    "stray-text-in-nexus": ("a.nex", 6, {"a": 60}),
    "tar-archive": ("genes.tar.gz", 6, {"a": 30, "b": 33}),
}
REFUSED = {
    "near-names-split-taxon": ("inspect coi.fa its.fa", "Fagus_lenta_(reversed)", "Ostrya_rubra_ZZ100201"),
    "overlap-typo-drops-set": ("inspect a.phy --partitions p.nex", "b12 and b3 overlap at site 34"),
    "tree-sample-forms": ("dissonance g1.in", "mbsum"),
}


@pytest.mark.parametrize("kind", sorted(folder.name for folder in FIELD.iterdir()))
def test_kind(kind, monkeypatch, capsys):
    monkeypatch.chdir(FIELD / kind)
    if kind in REFUSED:
        command, *phrases = REFUSED[kind]
        assert main(command.split()) == 2
        said = capsys.readouterr().err
    else:
        arguments, taxa, sites, *phrases = READ[kind]
        assert main(["inspect", *arguments.split(), "--json"]) == 0, capsys.readouterr().err
        result = json.loads(capsys.readouterr().out)
        assert len(result["taxa"]) == taxa
        assert {gene["name"]: gene["sites"] for gene in result["genes"]} == sites
        said = " ".join(result["notes"])
    assert [phrase for phrase in phrases if phrase not in said] == []


def test_near_names_are_joined_or_kept_apart(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(FIELD / "near-names-split-taxon")
    (tmp_path / "names.csv").write_text("Fagus_lenta_(reversed), Fagus_lenta\n")
    for option, taxa in (["--names", str(tmp_path / "names.csv")], 6), (["--keep-apart"], 7):
        assert main(["inspect", "coi.fa", "its.fa", "--json", *option]) == 0
        assert len(json.loads(capsys.readouterr().out)["taxa"]) == taxa
