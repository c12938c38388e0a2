"""Sites, the bootstrap and other priors on coding genes and proteins; and the second opinion."""

import json
from dataclasses import replace

import numpy as np
import pytest

import bfexplorer as bf
from bfexplorer.examples.volvocales import MAIN_TOPOLOGY, OTHER_TOPOLOGY
from bfexplorer.models.alphabets import MISSING, Alphabet

TAXA = ("A", "B", "C", "D")
ROWS = {"A": (0,), "B": (1,), "C": (2,), "D": (3,), "AB": (0, 1), "AD": (0, 3)}


def coding_gene(name, silent=(), replacing=()):
    """100 codons, in which each taxon has changes of its own, and each listed set of taxa shares one more."""
    codons = np.array([["GCT", "ACT", "CCT", "GTT", "GGT"] * 20] * 4)
    for place, taxa in enumerate([*TAXA * 4, *silent]):
        codons[ROWS[taxa], place] = codons[0, place][:2] + "C"
    for place, taxa in enumerate([*TAXA * 2, *replacing], start=50):
        codons[ROWS[taxa], place] = "T" + codons[0, place][1:]
    return bf.Gene(name, np.array([[Alphabet.DNA.states[b] for b in "".join(row)] for row in codons], "u1"))


def pair(**second):
    return bf.GeneSet(TAXA, (coding_gene("one", replacing=["AB"] * 5), coding_gene("two", **second)))


REAL = pair(replacing=["AD"] * 5)
AT_THIRDS = pair(silent=["AD"] * 14, replacing=["AB"] * 3)
TREES = {"first": OTHER_TOPOLOGY, "second": MAIN_TOPOLOGY}


def test_support_is_summed_by_codon_position():
    found = bf.site_support(REAL, gene="two", **TREES, excluded=[2])
    assert found.to_frame().position[:4].tolist() == [1, 3, 1, 2]
    assert sum(found.by_position.values()) == pytest.approx(found.total)
    assert found.by_position[1] > 0.8 * found.total > 5
    assert "By codon position" in found.summary()


def test_a_translated_gene_is_reported_in_codons():
    protein = REAL.translate()
    found = bf.site_support(protein, gene="two", **TREES)
    assert set(found.decisive_sites[:5]) == set(range(59, 64))
    assert found.to_frame().amino_acids[58] == "FVVF"
    assert "codons of 100" in found.summary() and not found.by_position
    conflict = bf.examine_conflict(protein, result=bf.compare(protein, seed=1, jobs=1), genes=["one", "two"])
    assert list(conflict.to_frame()) == ["gene", "site", "support", "amino_acids"]
    without = bf.exclude_sites(protein, sites={"two": range(59, 64)})
    assert without.genes[1].codon_positions is None and "5 codons" in without.notes[-1]


def test_the_other_checks_take_protein_and_missing_taxa():
    protein = REAL.translate()
    extra = [protein.genes[0].states[:1], np.full((1, 100), MISSING, "u1")]
    genes = [replace(g, states=np.vstack([g.states, e])) for g, e in zip(protein.genes, extra, strict=True)]
    gappy = bf.GeneSet((*TAXA, "E"), tuple(genes))
    whole, partial = (bf.bootstrap_test(each, replicates=19, seed=1, jobs=1) for each in (protein, gappy))
    assert whole == partial and whole.p_value == 0.05
    other = {"short edges": bf.Priors(edge_rate=10.0)}
    found = bf.prior_sensitivity(gappy, alternatives=other, seed=1, jobs=1)
    assert [each.verdict.kind for each in found.comparisons.values()] == ["conflict"] * 2


def test_a_conflict_in_amino_acids_survives_and_one_at_third_positions_goes(tmp_path):
    real = bf.second_opinion(REAL, seed=1, jobs=1, out=tmp_path)
    assert real.survives == {"no-thirds": True, "protein": True, "mixture": True}
    assert [each.analysis.model for each in real.ran.values()] == ["GTR+G", "LG+G", "LG+C10+G"]
    assert "log_ml" not in real.to_json()
    assert json.loads(bf.load_result(tmp_path).to_json()) == json.loads(real.to_json())

    silent = bf.second_opinion(AT_THIRDS, checks="no-thirds,protein", seed=1, jobs=1)
    assert silent.given.verdict.kind == "conflict"
    assert silent.survives == {"no-thirds": False, "protein": False}
    assert "the conflict goes" in silent.finding("protein")
    assert silent.to_frame().check.tolist() == ["given", "no-thirds", "protein"]


def test_skipped_checks_say_why():
    protein = bf.second_opinion(REAL.translate(), checks=["protein", "no-thirds"], seed=1, jobs=1)
    assert not protein.ran and "already protein" in protein.finding("protein")
    noncoding = bf.second_opinion(
        bf.simulate_genes(bf.SimulationSettings(taxa=4, genes=2, sites=301), seed=1).gene_set, seed=1, jobs=1
    )
    assert not noncoding.ran and noncoding.summary().count("no gene reads as codons") == 3
    with pytest.raises(bf.InputError, match="no check"):
        bf.second_opinion(REAL, checks="codons")
