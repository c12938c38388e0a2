from itertools import product

import pytest
from Bio.Seq import translate
from gene_files import TAXA, fasta, nexus, noted, read, spelled

from bfexplorer.errors import InputError


def coding(sequence, **others):
    return read(fasta(dict.fromkeys(TAXA, sequence) | others))


@pytest.mark.parametrize("code", [1, 2, 5, 11])
def test_every_codon_as_biopython_translates_it(code):
    dna = "".join(map("".join, product("TCAG", repeat=3)))
    genes = coding(dna).translate(code, mask_stops=True)
    assert spelled(genes)["one"]["Pan"] == translate(dna, code).replace("*", "-")
    assert genes.genes[0].genetic_code == code


def test_ambiguous_codons_gaps_and_final_stops():
    genes = coding("ATGGCNRAY---A-GNNNTAA", Pan="ATGGCTGATTGA---------").translate("standard")
    assert spelled(genes)["one"] == dict.fromkeys(TAXA, "MAB---") | {"Pan": "MAD---"}


@pytest.mark.parametrize(
    "dna, phrase, settings, protein",
    [
        (
            "ATGTGACTAACTAAA",
            "stop codons inside 4 sequences, such as codon 2 of Homo.*--code 2",
            {"code": 2},
            "MWLTK",
        ),
        ("TAAGCTAAGGCAC", "13 sites are no multiple of three.*--frame one=2", {"frame": {"one": 2}}, "KLRH"),
    ],
)
def test_a_message_suggests_the_code_or_frame(dna, phrase, settings, protein):
    with pytest.raises(InputError, match=f"one cannot be translated.*{phrase}"):
        coding(dna).translate()
    assert spelled(coding(dna).translate(**settings))["one"]["Pan"] == protein


def test_the_codonposset_gives_the_frame():
    sets = r"""begin sets; charset a = 1-8; charset b = 9-12;
    codonposset * c = N: 9-12, 1: 2-8\3, 2: 3-8\3, 3: 1-8\3; end;"""
    genes = read(nexus(dict.fromkeys(TAXA, "CATGAAAGTTTT"), sets))
    assert [rows["Pan"] for rows in spelled(genes.translate()).values()] == ["MK", "TTTT"]
    assert [rows["Pan"] for rows in spelled(genes.without_third_positions()).values()] == ["ATAAG", "TTTT"]


def test_third_positions_go_however_the_sites_are_grouped():
    genes = coding("ACGACGAC")
    assert spelled(genes.without_third_positions())["one"]["Pan"] == "ACACAC"
    assert noted(genes.without_third_positions(), "2 sites at third")
    assert genes.by_codon().without_third_positions().names == ("pos1", "pos2")


@pytest.mark.parametrize(
    "names", ["nad3_1 nad3_2 nad3_3", "pos1_nad3 pos2_nad3 pos3_nad3", "pos1_a 2nd_a pos3_a"]
)
def test_a_set_of_third_positions_is_known_by_its_name(names):
    sets = "".join(rf"charset {name} = {first}-.\3;" for first, name in enumerate(names.split(), 1))
    genes = read(nexus(blocks=f"begin sets; {sets} end;"))
    assert list(genes.without_third_positions().names) == names.split()[:2]
