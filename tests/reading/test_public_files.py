"""Other authors' alignments, which are not part of the repository."""

import dendropy
import pytest
from gene_files import spelled

from bfexplorer.data.reading import read_genes


@pytest.mark.parametrize(
    "inputs, taxa, sites, genes, alphabet",
    [
        ("kikihia/S1679.nex", 32, 2152, 5, "DNA"),
        ("kikihia/marshall.nex", 32, 2090, 4, "DNA"),
        ("finch/finch.nex", 4, 16119, 30, "DNA"),
        ("bloodroot/twogenes.nex", 5, 402, 2, "DNA"),
        ("bloodroot/bloodroot.nex", 5, 402, 1, "DNA"),
        ("yeast/Rokas2003-5species.phy", 5, 127026, 106, "DNA"),
        ("yeast/yeast106.nex", 8, 127026, 106, "DNA"),
        ("ds/DS1.fasta", 27, 1949, 1, "DNA"),
        ("ds/DS2.fasta", 29, 2520, 1, "DNA"),
        ("ds/DS3.fasta", 36, 1812, 1, "DNA"),
        ("ds/DS4.fasta", 41, 1137, 1, "DNA"),
        ("turtles", 16, 187026, 248, "DNA"),
        ("plastome/dna.zip", 53, None, 79, "DNA"),
        ("plastome/protein.zip", 53, None, 79, "protein"),
        ("../simulated/protein", 4, None, 3, "protein"),
    ],
)
def test_shapes(shared_data, inputs, taxa, sites, genes, alphabet):
    gene_set = read_genes(shared_data / "public" / inputs)
    assert (len(gene_set.taxa), len(gene_set.genes), gene_set.alphabets) == (taxa, genes, {alphabet})
    assert sites in (None, sum(gene.sites for gene in gene_set.genes))


def test_finch_reads_as_dendropy_reads_it(shared_data):
    path = shared_data / "public/finch/finch.nex"
    ours = spelled(read_genes(path)).values()
    for taxon, sequence in dendropy.DnaCharacterMatrix.get(path=path, schema="nexus").items():
        theirs = str(sequence).replace("?", "-").replace("N", "-")
        assert "".join(rows[taxon.label] for rows in ours) == theirs


def test_atpase6_starts_at_a_third_position(shared_data):
    path = shared_data / "public/kikihia/marshall.nex"
    whole = read_genes(path, genes="ATPase6").genes[0].states
    assert (read_genes(path, genes="ATPase6", by="codon").genes[2].states == whole[:, ::3]).all()
    assert [gene.sites for gene in read_genes(path, by="codon").genes] == [697, 696, 697]
