"""Every form of the same data gives the same genes."""

import unicodedata

import pytest
from gene_files import GENES, ONE, SETS, TAXA, TWO, fasta, matrix, nexus, noted, phylip, read, spelled


def lines(template, rows=ONE):
    return "".join(template(name, sequence) + "\n" for name, sequence in rows.items())


def renamed(rows, *names):
    return dict(zip((*names, *TAXA[len(names) :]), rows.values(), strict=True))


ONE_GENE = {
    "fasta": fasta(ONE),
    "fasta wrapped": lines(lambda name, dna: f">{name}\n{dna[:5]}\n{dna[5:10]}\n{dna[10:]}"),
    "fasta blank lines": "\n\n" + lines(lambda name, dna: f">{name}\n\n{dna[:5]}\n \n{dna[5:]}\n"),
    "fasta descriptions": lines(lambda name, dna: f">{name} voucher 12 [COI] A>G\n{dna}"),
    "fasta gene name as description": lines(lambda name, dna: f">{name} cytb\n{dna}"),
    "fasta comments": "; A>G\n" + lines(lambda name, dna: f"> {name}\n;note\n{dna}"),
    "phylip relaxed": phylip(ONE),
    "phylip strict": " 4 12\n" + lines(lambda name, dna: f"{name:10}{dna[:10]} {dna[10:]}"),
    "phylip wrapped": "4 12\n" + lines(lambda name, dna: f"{name:10}{dna[:5]}\n{dna[5:9]}\n  {dna[9:]}"),
    "phylip name above": "4 12\n" + lines(lambda name, dna: f"{name}\n{dna}"),
    "phylip interleaved": "4 12 I\n"
    + lines(lambda name, dna: f"{name} {dna[:7]}")
    + "\n"
    + lines(lambda _, dna: dna[7:]),
    "phylip interleaved, named again": "4 12\n"
    + lines(lambda name, dna: f"{name} {dna[:7]}")
    + lines(lambda name, dna: f"{name} {dna[7:]}"),
    "phylip dots": phylip(ONE | {"Pan": ".......A...."}),
    "nexus": nexus(ONE, ""),
    "nexus wrapped": nexus(
        ONE, "", body=lines(lambda name, dna: f"{name}\n{dna[:3]} {dna[3:6]}\n{dna[6:9]} {dna[9:]}")
    ),
    "nexus on one line": nexus(ONE, "").replace("\n", " "),
    "nexus matchchar": nexus(ONE | {"Pan": ".......A...."}, "", form="datatype=dna matchchar=."),
    "nexus braces": nexus(ONE, "").replace("ACGR", "ACG{AG}"),
    "nexus parentheses": nexus(ONE, "").replace("ACGR", "ACG(A, G)"),
    "nexus missing=N": nexus(ONE, "", form="datatype=dna missing=N gap=-").replace("G-A", "GNA"),
    "nexus gap=*": nexus(ONE, "", form="datatype=dna gap=*").replace("G-A", "G*A"),
    "nexus nucleotide": nexus(ONE, "", form="datatype = Nucleotide interleave=no"),
    "nexus rna": nexus({name: dna.replace("T", "U") for name, dna in ONE.items()}, "", form="datatype=rna"),
    "lower case": fasta({name: dna.lower() for name, dna in ONE.items()}),
    **{f"missing as {symbol}": fasta(ONE).replace("-", symbol) for symbol in "?NXnx"},
}

INTERLEAVED = matrix(ONE) + "\n[13]\n" + matrix(dict(reversed(TWO.items())))
TAXA_BLOCK = f"begin taxa; dimensions ntax=4; taxlabels {' '.join(TAXA)}; end;\n"
TWO_GENES = {
    "data block": nexus(),
    "taxa and characters": nexus()
    .replace("begin data", TAXA_BLOCK + "begin characters")
    .replace("ntax=4 nchar", "nchar"),
    "interleaved": nexus(form="datatype=dna interleave", body=INTERLEAVED),
    "interleave=yes": nexus(form="interleave=yes datatype=dna", body=INTERLEAVED),
    "interleaved, undeclared": nexus(body=matrix(ONE) + matrix(TWO)),
    "upper case": nexus().replace("begin", "BEGIN").replace("matrix", "Matrix").replace("nchar", "NChar"),
    "endblock": nexus().replace("end;", "endblock;"),
    "comments": nexus().replace(" ", " [it's; [nested]\nhere] ").replace("ACGTACGA", "ACGT[4]ACGA"),
    "quoted": nexus().replace("Pan", "'Pan'").replace("one", "'one'"),
    "other blocks": nexus(
        blocks=f"begin notes; text text='a; [b'; end; begin trees; tree t=(a,b); end; {SETS}"
    ),
    "no last end": nexus().removesuffix("end;\n"),
    "a matrix a gene": "#NEXUS\n"
    + TAXA_BLOCK
    + "".join(
        f"begin characters; title {name}; dimensions nchar={len(rows['Pan'])}; matrix {matrix(rows)}; end;"
        for name, rows in GENES.items()
    ),
}


@pytest.mark.parametrize("form", ONE_GENE)
def test_forms_of_one_gene(form):
    gene_set = read(ONE_GENE[form])
    assert spelled(gene_set) == {"one": ONE}
    assert gene_set.taxa == TAXA
    assert not gene_set.notes


@pytest.mark.parametrize("form", TWO_GENES)
def test_forms_of_nexus(form):
    assert spelled(read(TWO_GENES[form])) == GENES


@pytest.mark.parametrize("extension", ["fna", "FASTA", "aln", "nex"])
def test_content_decides_the_format(extension):
    assert spelled(read({f"one.{extension}": fasta(ONE)})) == {"one": ONE}


@pytest.mark.parametrize(
    "names", [("Homo_sapie", "Pan_troglo"), ("Homo sap", "P. trog 2"), ("GATTACAGAT", "CAT")]
)
@pytest.mark.parametrize("interleaved", [False, True])
def test_strict_names_may_touch_the_sequence_or_hold_spaces(names, interleaved):
    rows = renamed(ONE, *names)
    cut = 7 if interleaved else 12
    text = (
        "4 12\n"
        + lines(lambda name, dna: f"{name:10}{dna[:cut]}", rows)
        + lines(lambda _, dna: dna[cut:], rows)
    )
    assert spelled(read(text)) == {"one": rows}


def test_long_phylip_names_are_not_clipped():
    rows = renamed(ONE, "Homo_sapiens_neanderthalensis", "Homo_sapiens_sapiens")
    assert spelled(read(phylip(rows))) == {"one": rows}


def test_bpp_loci_are_genes_and_tags_are_taxa():
    loci = [
        {f"{name[:3]}{number}^{name}": dna for name, dna in rows.items()}
        for number, rows in enumerate((ONE, TWO))
    ]
    assert spelled(read("\n\n".join(map(phylip, loci)))) == {"locus1": ONE, "locus2": TWO}


def test_every_iupac_code():
    rows = dict.fromkeys(TAXA, "ACGTRYSWKMBDHV-")
    assert spelled(read(fasta(rows))) == {"one": rows}  # identical sequences, too


def test_mixed_data_gives_its_dna_and_says_so():
    rows = {name: f"{ONE[name]}01.{TWO[name]}" for name in TAXA}
    sets = "begin mrbayes; charset one=1-12; charset shape=13-15; charset two=16-.; end;"
    gene_set = read(
        nexus(rows, sets, form="datatype=mixed(DNA:1-12,Standard:13-15,DNA:16-21)").replace("01.", "0{01}2")
    )
    assert spelled(gene_set) == GENES
    assert noted(gene_set, "left out", "Standard at sites 13-15")
    assert noted(gene_set, "no DNA", "shape")


def test_a_matrix_of_morphology_is_left_out():
    rows = matrix(dict.fromkeys(TAXA, "01"))
    extra = f"begin characters; dimensions nchar=2; format datatype=standard; matrix {rows}; end;"
    gene_set = read(nexus(blocks=SETS + extra))
    assert spelled(gene_set) == GENES
    assert noted(gene_set, "left out", "standard")


def test_taxa_may_come_in_any_order_or_be_missing():
    two = {name: TWO[name] for name in ("Pongo", "Homo", "Pan")}
    assert spelled(read({"one.fa": fasta(ONE), "two.phy": phylip(two)})) == {
        "one": ONE,
        "two": TWO | {"Gorilla": "------"},
    }


@pytest.mark.parametrize("spelling", ["'Homo sapiens'", '"Homo sapiens"', "homo_Sapiens"])
def test_one_taxon_under_two_spellings(spelling):
    gene_set = read(
        {"one.fa": fasta(renamed(ONE, "Homo_sapiens")), "two.nex": nexus(renamed(TWO, spelling), "")}
    )
    assert spelled(gene_set) == {name: renamed(rows, "Homo_sapiens") for name, rows in GENES.items()}


def test_species_names_in_fasta_headers_are_kept_whole():
    rows = renamed(ONE, "Homo sapiens", "Pan paniscus", "Pan troglodytes", "Pongo abelii")
    gene_set = read(fasta(rows))
    assert spelled(gene_set) == {"one": rows}
    assert noted(gene_set, "species names")


def test_accents_match_however_they_are_stored():
    names = ("Müller", "日本", "Москва", "O'Neil")
    two = unicodedata.normalize("NFD", nexus(renamed(TWO, *names), ""))
    assert read({"one.fa": fasta(renamed(ONE, *names)), "two.nex": two}).taxa == names


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("write", [fasta, phylip, lambda rows: nexus(rows, "")])
def test_encodings(encoding, write):
    for name in ("Homo", "é", "Müller", "Ærø", "Peña_São_Tomé", "O\u2019Neil", "Šárka", "µ", "ß", "École"):
        for rows in (renamed(ONE, name), renamed(dict.fromkeys(TAXA, "-"), name)):
            assert spelled(read(write(rows).encode(encoding))) == {"one": rows}


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_far_into_a_file(encoding):
    rows = dict.fromkeys(("a", "b", "c", "Müller"), "ACGT" * 100_000)
    assert read(fasta(rows).encode(encoding)).taxa == tuple(rows)


@pytest.mark.parametrize(
    "old, new", [("\n", "\r\n"), ("\n", "\r"), ("\n", " \t\n\n"), (" ", "\t"), (" ", "\xa0")]
)
@pytest.mark.parametrize(
    "form", ["fasta descriptions", "phylip interleaved", "phylip wrapped", "nexus wrapped"]
)
def test_line_ends_and_spaces(form, old, new):
    assert spelled(read(ONE_GENE[form].replace(old, new) + "\n\n")) == {"one": ONE}
