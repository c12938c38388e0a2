import pytest
from gene_files import ONE, OTHER_FORMATS, TAXA, fasta, nexus, noted, phylip, read, refused, spelled

from bfexplorer.models.alphabets import Alphabet

PROTEIN = dict(zip(TAXA, ("MKLPEFIQNGTW", "MKLPBZJQSGTW", "MRLPEFIQAG--", "MKLPDFIQAGTW"), strict=True))
DNA = {name: dna * 6 for name, dna in ONE.items()}
MIXED = {name: DNA[name] + PROTEIN[name] for name in TAXA}
WRITERS = OTHER_FORMATS | {
    "fasta": fasta,
    "lower case": lambda rows: phylip({name: row.lower() for name, row in rows.items()}),
    "phylip": phylip,
    "phylip interleaved": lambda rows: (
        phylip({name: row[:7] for name, row in rows.items()}).replace("4 7", "4 12")
        + "\n".join(row[7:] for row in rows.values())
    ),
    "nexus": lambda rows: nexus(rows, "", form="datatype=protein"),
    "nexus choices": lambda rows: nexus(rows, "", form="datatype=protein").replace("BZJ", "{DN}(QE){I,L}"),
    "nexus wrapped": lambda rows: nexus(rows, "", form="datatype=protein").replace("LP", "L\nP "),
    "nexus unlabelled": lambda rows: nexus(rows, "", form="gap=-"),
}


@pytest.mark.parametrize("form", WRITERS)
def test_every_format(form):
    gene_set = read(WRITERS[form](PROTEIN | {"Gorilla": "MRLPEFIQAGXX"}))
    assert [*spelled(gene_set).values()] == [PROTEIN]
    assert gene_set.alphabets == {Alphabet.PROTEIN}


def test_a_stop_is_missing_data():
    gene_set = read(fasta(PROTEIN).replace("G--", "G*-"))
    assert spelled(gene_set) == {"one": PROTEIN}
    assert noted(gene_set, "stop codon")


@pytest.mark.parametrize(
    "files",
    [
        {"d.fa": fasta(DNA), "p.fa": fasta(PROTEIN)},
        {"all.phy": phylip(MIXED), "parts": "DNA, d = 1-72\nLG+G4, p = 73-84"},
        {"all.fa": fasta(MIXED), "parts": "d = 1-72\np = 73-84"},
        {"all.fa": fasta(MIXED), "p.nex": "begin sets; charset d = 1-72; charset p = AA, 73-84; end;"},
        nexus(MIXED, "", form="datatype=mixed(DNA:1-72,protein:73-84)"),
    ],
)
def test_dna_and_protein_together(files):
    gene_set = read(files)
    assert [*spelled(gene_set).values()] == [DNA, PROTEIN]
    assert [gene.alphabet for gene in gene_set.genes] == [Alphabet.DNA, Alphabet.PROTEIN]
    assert gene_set.by_codon().genes[-1].alphabet is Alphabet.PROTEIN


@pytest.mark.parametrize(
    "file, sequence, alphabet",
    [
        ("short.fa", "GATTACAGAT", Alphabet.DNA),
        ("short.fa", "GATTACAGATR" * 5, Alphabet.DNA),
        ("short.fa", "MKRSDHWAG", Alphabet.PROTEIN),
        ("short.fa", "GAGAGAEGAG", Alphabet.PROTEIN),
        ("short.faa", "GATTACAGAT", Alphabet.PROTEIN),
        ("short.fna", "GAT", Alphabet.DNA),
    ],
)
def test_a_short_gene_among_proteins_goes_by_its_extension_or_letters(file, sequence, alphabet):
    rows = dict.fromkeys(TAXA, sequence)
    gene_set = read({"p.fa": fasta(PROTEIN), file: fasta(rows)})
    assert spelled(gene_set)["short"] == rows
    assert gene_set.genes[1].alphabet is alphabet


@pytest.mark.parametrize("sequence", ["GATTACANA", "GAGAGSGAGAGS", "GAGAAAGGAGTA"])
def test_a_short_gene_that_could_be_either_is_asked_about_only_among_proteins(sequence):
    files = {"p.fa": fasta(PROTEIN), "short.fa": fasta(dict.fromkeys(TAXA, sequence))}
    refused(files, "short could be DNA or protein", ".faa", "--kind")
    assert read(files, kind="protein").alphabets == {Alphabet.PROTEIN}
    assert read(files["short.fa"]).alphabets == {Alphabet.DNA}


@pytest.mark.parametrize("form", ["datatype=protein", "gap=-"])
def test_amino_acids_are_not_excluded_as_ambiguous_bases(form):
    gene_set = read(nexus(PROTEIN, "begin paup; exclude missambig; end;", form=form))
    assert spelled(gene_set) == {"one": {name: row[:4] + row[7:10] for name, row in PROTEIN.items()}}


def test_wrong_labels_and_hidden_dna():
    refused(nexus(PROTEIN, ""), "labelled DNA", "are protein")
    refused({"a.fa": fasta(PROTEIN), "p": "DNA, x = 1-12"}, "x is labelled DNA")
    refused(fasta(PROTEIN), "are protein", kind="dna")
    refused({"a.fa": fasta(DNA), "p": "WAG, x = 1-72"}, "labelled protein", "are DNA")
    refused(fasta({name: DNA[name] + PROTEIN[name] * 9 for name in TAXA}), "sites 1 to 72", "partition file")
    refused(fasta({name: row * 6 for name, row in PROTEIN.items()} | {"Pan": DNA["Pan"]}), "Pan is DNA")
    assert spelled(read(nexus(PROTEIN, ""), kind="protein")) == {"one": PROTEIN}
