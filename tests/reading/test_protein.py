import pytest
from gene_files import ONE, OTHER_FORMATS, TAXA, fasta, nexus, noted, phylip, read, refused, spelled

from bfexplorer.data.reading import read_genes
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


def test_a_short_peptide_of_bases_goes_with_the_proteins():
    peptide = dict.fromkeys(TAXA, "GATTACANA")
    gene_set = read({"p.fa": fasta(PROTEIN), "short.fa": fasta(peptide)})
    assert spelled(gene_set)["short"] == peptide
    assert gene_set.alphabets == {Alphabet.PROTEIN}
    assert noted(gene_set, "read as protein", "short")
    assert read(fasta(peptide)).alphabets == {Alphabet.DNA}
    assert read(fasta(peptide), kind="protein").alphabets == {Alphabet.PROTEIN}


def test_wrong_labels_and_hidden_dna():
    refused(nexus(PROTEIN, ""), "labelled DNA", "are protein")
    refused({"a.fa": fasta(PROTEIN), "p": "DNA, x = 1-12"}, "x is labelled DNA")
    refused(fasta(PROTEIN), "are protein", kind="dna")
    refused({"a.fa": fasta(DNA), "p": "WAG, x = 1-72"}, "labelled protein", "are DNA")
    refused(fasta({name: DNA[name] + PROTEIN[name] * 9 for name in TAXA}), "sites 1 to 72", "partition file")
    refused(fasta({name: row * 6 for name, row in PROTEIN.items()} | {"Pan": DNA["Pan"]}), "Pan is DNA")
    assert spelled(read(nexus(PROTEIN, ""), kind="protein")) == {"one": PROTEIN}


@pytest.mark.parametrize(
    "inputs, taxa, genes, alphabet",
    [
        ("public/plastome/protein.zip", 53, 79, Alphabet.PROTEIN),
        ("public/plastome/dna.zip", 53, 79, Alphabet.DNA),
        ("public/turtles", 16, 248, Alphabet.DNA),
        ("simulated/protein", 4, 3, Alphabet.PROTEIN),
    ],
)
def test_public_genes(shared_data, inputs, taxa, genes, alphabet):
    gene_set = read_genes(shared_data / inputs)
    assert (len(gene_set.taxa), len(gene_set.genes), gene_set.alphabets) == (taxa, genes, {alphabet})
