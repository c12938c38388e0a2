"""No gene counts twice, and no excluded site counts at all."""

import numpy as np
import pytest
from Bio.Seq import translate
from gene_files import (
    BOTH,
    GENES,
    ONE,
    SETS,
    TAXA,
    fasta,
    nexus,
    noted,
    phylip,
    read,
    refused,
    spelled,
    zipped,
)

_RNG = np.random.default_rng(1)
A, B, C = ({name: "".join(_RNG.choice(list("ACGT"), sites)) for name in TAXA} for sites in (30, 36, 42))
FILES = {"a.fa": fasta(A), "b.fa": fasta(B), "c.fa": fasta(C)}
JOINED = {name: C[name] + A[name] + B[name] for name in TAXA}
PARTS = "DNA, c = 1-42\nDNA, a = 43-72\nDNA, b = 73-108"
TRIMMED = {name: dna[:9] + dna[12:] for name, dna in B.items()}


@pytest.mark.parametrize(
    "extra",
    [
        {"b.fa.reduced": phylip(TRIMMED)},
        {"run7.raxml.reduced.phy": phylip(TRIMMED)},
        {"a.uniqueseq.phy": phylip(dict(list(A.items())[:3]))},
        {"c.fa.varsites.phy": phylip(C)},
        {"run.uniqueseq.phy": phylip({name: dna[::-1] for name, dna in JOINED.items()})},
        {"run.best_scheme": "HKY, a_b = 1-66\nJC, c = 67-108"},
        {"a.nex": nexus(A, "")},
        {"c_AA.fasta": fasta({name: translate(dna) for name, dna in C.items()})},
        {"a copy.fa": fasta(A)},
        {"supermatrix.phy": phylip(JOINED)},
        {
            "all.fa": fasta(JOINED),
            "all.phy.reduced": phylip(JOINED),
            "parts.txt": PARTS,
            "parts.txt.reduced": PARTS,
        },
        {"ab.nex": nexus({name: A[name] + "NN" + B[name] for name in TAXA}, "")},
    ],
    ids=lambda extra: next(iter(extra)),
)
def test_copies_and_concatenations_are_left_out(extra):
    gene_set = read(zipped(FILES | extra))
    assert spelled(gene_set) == {"a": A, "b": B, "c": C}
    assert noted(gene_set, "Left out", next(iter(extra)))


def test_a_concatenation_is_kept_for_the_partition_file_that_is_named():
    assert read(FILES | {"all.fa": fasta(JOINED)}, partitions=("p", PARTS)).names == ("c", "a", "b")


def test_a_copy_without_its_original_is_a_gene():
    assert len(read({"a.fa": fasta(A), "b.fa.reduced": phylip(B)}).genes) == 2


def test_partial_copies_are_asked_about():
    refused(FILES | {"b.trimmed.fa": fasta(TRIMMED)}, "b.trimmed.fa is b.fa with some sites removed")
    refused({"a.fa": fasta(A), "all.fa": fasta(JOINED)}, "all.fa holds a.fa", "twice")


def evolved(rng, taxa, sites):
    """Related sequences with gaps, as an array of letters."""
    letters = np.array(list("ACGT-"))
    changed = rng.random((taxa, sites)) < 0.4 / taxa**0.5
    return np.where(changed, rng.choice(letters, (taxa, sites)), rng.choice(letters[:4], sites))


def as_fasta(letters):
    return fasta({f"t{number}": "".join(row) for number, row in enumerate(letters) if set(row) != {"-"}})


TRIMMERS = {
    "gaps": lambda joined: (joined == "-").sum(axis=0) <= (joined == "-").sum(axis=0).mean(),
    "constant sites": lambda joined: (joined[:-1] != joined[0]).any(axis=0),
    "blocks": lambda joined: np.arange(joined.shape[1]) % 130 < 90,
    "third positions": lambda joined: np.arange(joined.shape[1]) % 3 < 2,
}


@pytest.mark.parametrize("taxa", [5, 30])
@pytest.mark.parametrize("trimmer", TRIMMERS)
def test_a_concatenation_that_was_trimmed_after_joining_is_asked_about(trimmer, taxa):
    rng = np.random.default_rng(taxa)
    genes = [evolved(rng, taxa, sites) for sites in (390, 400, 410)]
    genes[1][-1] = "-"
    files = {f"g{number}.fa": as_fasta(gene) for number, gene in enumerate(genes)}
    joined = np.hstack([genes[2], genes[0], genes[1]])
    files["all.fa"] = as_fasta(joined[:, TRIMMERS[trimmer](joined)])
    refused(files, "all.fa", "g0.fa", "count twice")
    assert read(files, genes="g0,g1").names == ("g0", "g1")


@pytest.mark.parametrize("taxa", [4, 30])
def test_genes_that_overlap_in_the_genome_are_both_kept(taxa):
    genome = evolved(np.random.default_rng(taxa), taxa, 30_000)
    spans = {"atp8": slice(200), "atp6": slice(150, 830), "rest": slice(830, None)}
    assert read({f"{name}.fa": as_fasta(genome[:, span]) for name, span in spans.items()}).names == (*spans,)


def without(*numbers):
    return {
        name: {
            taxon: "".join(BOTH[taxon][site - 1] for site in span if site not in numbers) for taxon in TAXA
        }
        for name, span in (("one", range(1, 13)), ("two", range(13, 19)))
    }


@pytest.mark.parametrize(
    "commands, numbers",
    [
        (r"exclude 2-3 15-.\3;", (2, 3, 15, 18)),
        ("exclude 1-5; include 2-4;", (1, 5)),
        ("exclude 1-5; exclude 7 / only;", (7,)),
        ("exclude 1-5; include all;", ()),
        ("charset bad = 11-14; exclude bad;", (11, 12, 13, 14)),
        ("exset * e = 4 6; exset other = 1;", (4, 6)),
        ("exset * e = 4 6; exset other = 1; assume exset = other;", (1,)),
        ("exset e = 4 6; exclude e;", (4, 6)),
        ("exset * e (vector) = 011000000 000000001;", (2, 3, 18)),
        ("EXSET * UNTITLED = ;", ()),
        ("wtset * w = 0: 1-2 17, 1: 3-16 18;", (1, 2, 17)),
        ("wtset w = 0: 1-2;", ()),
        ("wtset w (vector) = 0 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 0; assume wtset = w;", (1, 18)),
        ("weights 0: 5;", (5,)),
        ("exclude gapped;", (8,)),
        ("exclude missambig;", (8, 12)),
        (r"codonposset * c = 1: 1-4\3, 2: 2-5\3, 3: 3-6\3; exclude pos3;", (3, 6)),
    ],
)
def test_exclusions_in_the_alignment_or_a_partition_file(commands, numbers):
    blocks = f"{SETS} begin paup; {commands} end;"
    for files in nexus(blocks=blocks), {"all.fa": fasta(BOTH), "p.nex": blocks}:
        gene_set = read(files)
        assert spelled(gene_set) == without(*numbers)
        assert noted(gene_set, f"{len(numbers)} excluded") == bool(numbers)


def test_exclusions_outlast_a_partition_file_and_keep_the_frame():
    text = nexus(blocks="begin mrbayes; charset bad = 2; exclude bad; end;")
    assert spelled(read(text, partitions=("p", SETS))) == without(2)
    assert spelled(read(text, by="codon"))["pos3"] == {name: dna[2::3] for name, dna in BOTH.items()}


@pytest.mark.parametrize(
    "commands",
    ["delete x_1 y;", "delete 5-6;", "taxset out = 'x 1' 6; delete out;", "delete 4-.; restore Pongo;"],
)
def test_deleted_taxa(commands):
    rows, block = BOTH | dict.fromkeys(("x_1", "y"), "A" * 18), f"{SETS} begin mrbayes; {commands} end;"
    for files in nexus(rows, block), {"all.fa": fasta(rows), "p.nex": block}:
        assert spelled(read(files)) == GENES
        assert noted(read(files), "2 deleted taxa: x_1, y")


def test_deleting_a_taxon_that_is_not_there():
    refused(nexus(ONE, "begin mrbayes; delete Pna; end;"), "delete Pna", "4 taxa")
