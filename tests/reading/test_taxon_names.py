"""One taxon never becomes two, nor two one."""

import pickle

import pytest
from gene_files import BOTH, ONE, TWO, fasta, nexus, noted, phylip, read, refused, spelled

from bfexplorer.data.near_names import NearNamesError, near_pairs

SPECIES = ("Salix alba", "Salix nigra", "Alnus nova", "Fagus lenta")
GENERA = ("Salix", "Populus", "Alnus", "Fagus")


def underscored(names):
    return tuple(name.replace(" ", "_") for name in names)


def genes(first, second, files=("4471.fa", "uce-52.fa")):
    return {
        file: fasta(dict(zip(names, rows.values(), strict=True)))
        for file, names, rows in zip(files, (first, second), (ONE, TWO), strict=True)
    }


def headers(template, names):
    return [
        [template.format(name=name, gene=gene, n=f"{number}{row}") for row, name in enumerate(names)]
        for number, gene in enumerate(("4471", "uce-52"), start=1)
    ]


@pytest.mark.parametrize(
    "template, names",
    [
        ("{name}-{gene}", underscored(SPECIES)),
        ("{name}-{gene} single_hit", underscored(SPECIES)),
        ("_R_{gene}_{name} |{gene}", underscored(SPECIES)),
        ("{name}|{gene}", SPECIES),
        ("{name}@{gene}", GENERA),
        ("{name} {gene}", SPECIES),
        ("{name}_MK1234{n}", underscored(SPECIES)),
        ("MK1234{n}.1_{name}", underscored(SPECIES)),
        ("{name}|NC_0123{n}.1", underscored(SPECIES)),
        ("{name} MK1234{n}", SPECIES),
        ("{name} (MK1234{n})", SPECIES),
        ("{name} voucher K{n}", SPECIES),
        ("MK1234{n}.1:1-12 {name} isolate {n} maturase K (matK) gene, partial cds", SPECIES),
        ("gi|12{n}|gb|MK1234{n}.1| {name} tRNA-Leu gene {n}", SPECIES),
        ("U123{n}.1 {name} cytochrome b {n}", ("Canis lupus", "Bos taurus indicus", *SPECIES[:2])),
        ("MK1234{n}.1 {name} 18S gene {n}", ("Salix sp. AB-2019", "Poa annua var. reptans", *SPECIES[:2])),
        ("MK1234{n}.1 {name} matrix {n}", SPECIES),
        ("MK1234{n}.1_{name}_voucher_{n}_maturase", underscored(SPECIES)),
        ("uce-9{gene[0]}_{name} |uce-9{gene[0]}", GENERA),
        ("{name} len={n}", GENERA),
        ("{name} {n} bp", underscored(SPECIES)),
        ("{name} cytb {n}", GENERA),
        ("{name}", ("sample 1", "sample 2", "sample 3", "sample 4")),
    ],
)
def test_what_differs_from_gene_to_gene_is_dropped(template, names):
    gene_set = read(genes(*headers(template, names)))
    assert gene_set.taxa == tuple(names)
    assert all(gene.present.all() for gene in gene_set.genes)


@pytest.mark.parametrize(
    "one, other",
    [
        ("Ulmus minor", "Ulmus maior"),
        ("Ulmus sp. A", "Ulmus sp. B"),
        ("Ulmus glabra 1", "Ulmus glabra 2"),
        ("Ulmus_sp_AB123456", "Ulmus_sp_AB654321"),
        ("Ulmus X1", "Ulmus Y2"),
        ("Ulmus_sp. A", "Ulmus_sp. B"),
        ("Ulmus cf. laevis", "Ulmus x hollandica"),
    ],
)
@pytest.mark.parametrize("others", [SPECIES[1:], GENERA[1:]])
def test_different_taxa_stay_apart(one, other, others):
    assert read(genes([one, *others], [other, *others])).taxa == (one, *others, other)


def test_individuals_of_one_species_keep_their_accessions():
    names = ["Salix_alba_MK000011", "Salix_alba_MK000012", "Alnus_MK000013", "Fagus_MK000014"]
    gene_set = read(genes(names, [*names[:2], "Alnus_MK000023", "Fagus"]))
    assert gene_set.taxa == (*names[:2], "Alnus", "Fagus")


def test_one_rule_serves_every_format():
    rows = dict(zip(underscored(SPECIES), TWO.values(), strict=True))
    first = fasta(dict(zip(SPECIES, ONE.values(), strict=True)))
    assert read({"a.fa": first, "b.phy": phylip(rows).replace("Alnus", "_R_Alnus")}).taxa == SPECIES


@pytest.mark.parametrize(
    "name",
    [
        "Fagus_sylv",
        "Fagus_syl",
        "Fagis_silvatica",
        "Fagus_silvatica",
        "Fagus_sylvatcia",
        "Fagus_sylvaticus",
        "Fagus-sylvatica",
        "F_sylvatica",
        "Fagussylvatica",
        "Fagus_sylvatica_K123",
        "Fagus_sylvatica_20417",
        "OG_Fagus_sylvatica",
        "Fägus_sylvatica",
        "Fagus",
    ],
)
def test_near_names_are_refused_then_joined_or_kept_apart(name):
    files = genes([*GENERA[:3], "Fagus_sylvatica"], [*GENERA[:3], name])
    with pytest.raises(NearNamesError, match=r"--names.*--keep-apart") as error:
        read(files)
    assert set(*pickle.loads(pickle.dumps(error.value)).pairs) == {name, "Fagus_sylvatica"}
    assert read(files, names=("t.csv", f"{name},Fagus_sylvatica")).taxa == (*GENERA[:3], "Fagus_sylvatica")
    assert len(read(files, keep_apart=True).taxa) == len(read(files, names={name: name}).taxa) == 5


@pytest.mark.parametrize(
    "pair",
    [
        "t1/t10",
        "t1_2/t12",
        "sample_101/sample_1012",
        "taxonA/taxonB",
        "Mus/Sus",
        "Bufo/Bubo",
        "Poa_nova/Poa_nova_2",
        "clade_VII/clade_VIII",
        "Poa_sp_A/Poa_sp_B",
        "Anas/Anaspis",
        "Poa_alba_K1/Poa_alba_M2",
        "A/B",
        "a/ab",
    ],
)
def test_no_false_alarm(pair):
    assert not near_pairs(dict(zip(pair.split("/"), (1, 2), strict=True)))


def test_names_that_meet_in_a_gene_are_different_taxa():
    assert not near_pairs({"Canis_lupus": 0b011, "Canis_lupus_dingo": 0b110})
    assert not near_pairs({"taxona": 0b01, "taxonb": 0b10, "taxonc": 0b11})


def test_a_taxon_split_between_rows_of_one_matrix():
    rows = BOTH | {"Gorilla": ONE["Gorilla"] + "?" * 6, "Gorrilla": "?" * 12 + TWO["Gorilla"]}
    refused(nexus(rows), "Gorrilla", "probably one taxon")
    gene_set = read(nexus(rows), names={"Gorrilla": "Gorilla"})
    assert spelled(gene_set) == {"one": ONE, "two": TWO}
    assert noted(gene_set, "Gorrilla is Gorilla")
    refused(nexus(rows), "two sequences for Homo in one", names={"Pan": "Homo"}, keep_apart=True)
    refused(nexus(rows), "No name in the first column", names={"Pna": "Pan"})


def test_taxa_without_data_go_however_the_genes_are_chosen():
    text = nexus(BOTH | {"Hylobates": "?" * 12 + "ACGTAC", "Nomascus": "-" * 18})
    assert noted(read(text), "no data", "Nomascus")
    for gene_set in read(text).select(genes="one"), read(text, genes="one"):
        assert spelled(gene_set) == {"one": ONE}
        assert noted(gene_set, "no data", "Hylobates")
    assert "Hylobates" in read(text).select(genes="one", keep_empty=True).taxa
