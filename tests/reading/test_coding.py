"""Which genes are taken as coding when no file says so."""

import numpy as np
import pytest
from gene_files import TAXA, fasta, nexus, read

from bfexplorer.data.genes import Gene
from bfexplorer.data.reading import read_genes
from bfexplorer.studies.genes.coding import known_positions, reading_code
from bfexplorer.studies.genes.sites import exclude_sites

# 20 codons, of which 12 differ at the third position in Pan.
GENE = dict.fromkeys(TAXA, "GCTACTAAAGTTGAT" * 4) | {"Pan": "GCCACCAAGGTTGAT" * 4}


def gene(rows, commands=""):
    return read(nexus(rows, f"begin paup; {commands} end;")).genes[0]


def test_the_code_is_the_one_without_stops():
    assert reading_code(gene(GENE)) == 1
    assert reading_code(gene({name: "TGA" + dna for name, dna in GENE.items()})) == 2
    assert reading_code(gene({name: "TGAAGA" + dna for name, dna in GENE.items()})) == 5
    assert reading_code(gene({name: "TAA" + dna for name, dna in GENE.items()})) is None


def test_a_shifted_frame_is_not_coding_even_without_stops():
    rows = {name: dna.replace("AAA", "CCA").replace("GAT", "GGT") for name, dna in GENE.items()}
    assert known_positions(gene({name: dna[-1] + dna[:-1] for name, dna in rows.items()})) is None


def test_only_a_codonposset_makes_a_few_codons_coding():
    rows = {name: dna[:15] for name, dna in GENE.items()}
    assert reading_code(gene(rows)) is None
    assert reading_code(gene(rows, r"codonposset * c = 1: 1-.\3, 2: 2-.\3, 3: 3-.\3;")) == 1


def test_excluding_sites_keeps_the_frame_but_makes_no_gene_coding():
    assert known_positions(gene(GENE, "exclude 2;"))[:4].tolist() == [1, 3, 1, 2]
    assert known_positions(gene({name: "TAA" * 9 + dna for name, dna in GENE.items()}, "exclude 2;")) is None


def test_a_gene_with_no_data_is_not_coding():
    assert reading_code(read(fasta(dict.fromkeys(TAXA, "-" * 300))).genes[0]) is None


@pytest.mark.parametrize("sites", [30, 90, 300])
@pytest.mark.parametrize("frequencies", [(0.25, 0.25, 0.25, 0.25), (0.15, 0.35, 0.35, 0.15)])
def test_noncoding_genes_rarely_pass(sites, frequencies):
    rng, count = np.random.default_rng(sites), 1000
    bases = rng.choice(np.array([1, 2, 4, 8], np.uint8), (count, 5, sites), p=frequencies)
    genes = np.where(rng.random((count, 4, sites)) < 0.03, bases[:, 1:], bases[:, :1])
    assert sum(reading_code(Gene("g", states)) is not None for states in genes) <= 3


def test_real_genes(shared_data):
    def share(inputs):
        return np.mean(
            [bool(reading_code(each)) for each in read_genes(shared_data / "public" / inputs).genes]
        )

    assert share("yeast/yeast106.nex") == 1
    assert share("finch/finch.nex") == 0


def test_exclude_sites_makes_no_gene_coding():
    genes = read(nexus(dict.fromkeys(TAXA, "ACCGCA" * 3), ""))
    (trimmed,) = exclude_sites(genes, sites={genes.names[0]: [1, 2, 3]}).genes
    assert known_positions(trimmed) is None
