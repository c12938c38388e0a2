"""What other programs write, beyond the plain forms of FASTA, PHYLIP and NEXUS."""

import bz2
import gzip
import lzma

import dendropy
import pytest
from gene_files import (
    BOTH,
    FILES,
    GENES,
    ONE,
    OTHER_FORMATS,
    TAXA,
    TWO,
    fasta,
    matrix,
    nexus,
    noted,
    phylip,
    read,
    refused,
    spelled,
    tarred,
    zipped,
)

from bfexplorer.data.reading import read_genes


@pytest.mark.parametrize("form", OTHER_FORMATS)
def test_formats(form):
    assert [*spelled(read(OTHER_FORMATS[form](ONE))).values()] == [ONE]
    refused(OTHER_FORMATS[form](ONE | {"Pan": "ACGTACGTAC"}), "one.txt", "not aligned")


def test_mega_genes_with_their_frames():
    rows = ("".join(f"#{name}_{{apes}} {dna}\n" for name, dna in each.items()) for each in (ONE, TWO))
    text = (
        "#MEGA\n!Title it's ours;\n!Gene=one Property=Coding CodonStart=2;\n{}[a; #note]!Gene=two;\n{}"
    ).format(*rows)
    assert spelled(read(text.replace("ACGTACGAACGT", ".......A...."))) == GENES
    assert spelled(read(text, genes="one", by="codon"))["pos1"]["Homo"] == ONE["Homo"][1::3]


@pytest.mark.parametrize(
    "text",
    [
        "4 18 G\nG 2 4 2\n" + matrix(BOTH),
        "4 18 GS\nG 2\n111111111111\n222222\n\n" + matrix(BOTH) + "\n4 1\n((1,2),3,4);\n",
        "4 18 I G\nG 2 12 6\n" + "\n".join([*TAXA, "1", *ONE.values(), "13", *TWO.values()]),
        phylip(ONE) + "Site 3 is doubtful\n" + phylip(TWO) + "END OF DATA FROM SMITH\n10 20\nthe end",
    ],
)
def test_paml(text):
    assert [*spelled(read(text)).values()] == [ONE, TWO]


def test_phylip_names_with_single_spaces():
    rows = {f"{name} sapiens A": dna for name, dna in ONE.items()}
    assert spelled(read(phylip(rows))) == {"one": rows}


@pytest.mark.parametrize(
    "text",
    [
        "Our data\n" + nexus(),
        nexus().replace("begin data", "Aligned by O'Neil; set aside in May\nbegin data"),
        nexus().replace("begin sets", "Our genes\nbegin sets"),
        nexus().replace("begin data;", ""),
        nexus().replace("charset two", "\n# it's nuclear; new\ncharset two") + "Delete this later",
    ],
)
def test_text_outside_nexus_blocks(text):
    assert spelled(read(text)) == GENES


@pytest.mark.parametrize(
    "sets",
    [
        "charset one = dir/all.fa:DNA, 1-12; charset two = 'two.phy': ;",
        "charset one = all.fa: 1-12; charset two = CODON, 1-6; charpartition m = HKY:one, GY:two;",
    ],
)
def test_iqtree_sets_that_name_files(sets):
    files = {"all.fa": fasta(BOTH), "two.phy": phylip(TWO), "p.nex": f"#nexus\nbegin sets; {sets} end;"}
    assert spelled(read(files)) == GENES
    refused({"b.fa": fasta(BOTH), "p.nex": files["p.nex"]}, "all.fa", "not among")


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_tar(pack):
    archive = tarred({f"./genes/{name}": text for name, text in (FILES | {"._one.fa": "x"}).items()})
    assert spelled(read(pack(archive))) == GENES
    refused(pack(archive[:1024]), "damaged")


def test_a_dropped_folder_reads_as_its_zip():
    extras = {"README.txt": "> Our genes", "run.log": "3 4", "__MACOSX/a.fa": "x", "ref.gb": "LOCUS  x"}
    files = {f"/genes/{name}": text for name, text in reversed((FILES | extras).items())}
    dropped, packed = read(files), read(zipped(files))
    assert (spelled(dropped), dropped.names, dropped.notes) == (GENES, packed.names, packed.notes)
    assert noted(dropped, "README.txt", "ref.gb (a GenBank record)")
    refused(files | {"/genes/three.pir": ">DL;Homo\nits gene\nACGT*"}, "three.pir is a PIR")


def test_dendropy_matrices():
    one, two = (dendropy.DnaCharacterMatrix.from_dict(rows) for rows in (ONE, TWO))
    assert spelled(read_genes({"one": one, "two": two})) == GENES
    assert spelled(read_genes([one, two])) == {"gene1": ONE, "gene2": TWO}
    both = dendropy.DnaCharacterMatrix.get(data=nexus().replace("ACGR", "ACG(AG)"), schema="nexus")
    assert spelled(read_genes(both)) == GENES
    protein = dendropy.ProteinCharacterMatrix.from_dict(dict.fromkeys(TAXA, "GATN"))
    assert spelled(read_genes(protein))["gene1"]["Pan"] == "GATN"
