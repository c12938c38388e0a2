import pytest
from gene_files import BOTH, GENES, SETS, fasta, nexus, noted, read, refused, spelled

BY_GENE = "charset one = 1-12; charset two = 13-18;"
BY_CODON = r"charset p1 = 1-.\3; charset p2 = 2-.\3; charset p3 = 3-.\3;"


def with_sets(commands, block="sets"):
    return nexus(blocks=f"begin {block};\n{commands}\nend;")


def sites(*numbers):
    return {name: "".join(dna[number - 1] for number in numbers) for name, dna in BOTH.items()}


def test_braces_in_a_quoted_name_are_part_of_it():
    assert read(with_sets("charset 'a{0}' = 1-12; charset b = 13-18;")).names == ("a{0}", "b")


@pytest.mark.parametrize("block", ["sets", "assumptions", "mrbayes", "PAUP"])
def test_blocks(block):
    assert spelled(read(with_sets(BY_GENE, block))) == GENES


@pytest.mark.parametrize(
    "ranges, numbers",
    [
        (r"1-9\3", (1, 4, 7)),
        (r"2-.\3", (2, 5, 8, 11, 14, 17)),
        (r"2 - 8 \ 3", (2, 5, 8)),
        ("1-3 7-9", (1, 2, 3, 7, 8, 9)),
        ("1-3, 7-9", (1, 2, 3, 7, 8, 9)),
        ("7,1 -2 .", (1, 2, 7, 18)),
        (r"1-4 3-5 1-7\3", (1, 2, 3, 4, 5, 7)),
        ("all", range(1, 19)),
    ],
)
def test_ranges(ranges, numbers):
    assert spelled(read(with_sets(f"charset x = {ranges};"), genes="x")) == {"x": sites(*numbers)}


@pytest.mark.parametrize(
    "commands",
    [
        "charset one (CHARACTERS = M1) = 1-12; CHARSET * two (CHARACTERS='M 1')=13-18;",
        "charset a=1-6; charset b=7-12; charset one=A b; charset two=13-18; partition p = 2: one, two;",
        "charpartition p = one: 1-6, 7-12, two: 13-.;",
        BY_GENE + "charpartition p = HKY+G:one, GTR{1,2,1,1,2}+G{0.5}:two{2.0};",
        BY_GENE + "charpartition p = 1:one, 2:two;",
        "charset one = DNA, 1-12; charset two = DNA, 13-18;",
        BY_GENE + BY_GENE,
    ],
)
def test_ways_to_name_the_same_genes(commands):
    assert spelled(read(with_sets(commands))) == GENES


@pytest.mark.parametrize("name", ["uce-10.nex", "28S", "5'UTR", "12", "<b>"])
def test_set_names(name):
    partition = "" if name.isdigit() else f"partition p = 2: {name}, two;"
    assert read(with_sets(f"charset {name} = 1-12; charset two = 13-18; {partition}")).names == (name, "two")


@pytest.mark.parametrize(
    "text",
    [
        "DNA, one = 1-12\nDNA, two = 13-18",
        "# genes\n\nGTR+G{0.5,1}, one=1-6,7-12\r\nHKY,two = 13 - 18\r\n",
        '"DNA"," one = 1-12",\n,,\n"DNA"," two = 13-18",',
        "DNA\tone = 1-12\nDNA; two\t= 13-18",
        "one\t= 1-12\ncharset\ttwo = 13-18",
        "one = 1-12;\ntwo = 13-18;",
        "DNA, one = 1-12\\3, 2-12/3, 3-12\\3\nDNA, two = 13-18",
        "charset one = 1-12;\ncharset two = 13-18;",
        "#nexus\n" + SETS,
        SETS,
    ],
)
def test_partition_files(text):
    assert spelled(read(fasta(BOTH), partitions=("parts", text))) == GENES
    assert spelled(read({"all.fa": fasta(BOTH), "parts": text})) == GENES


@pytest.mark.parametrize(
    "others",
    [
        "charset everything = 1-18;",
        "charset all = 1-.;",
        "charset both = one two;",
        "charset again = 1-12;",
        BY_CODON,
        BY_CODON + "charset p12 = p1 p2; charset everything = 1-.;",
        "charset third = 3 6 9 12 15 18;",
    ],
)
def test_overlap_with_one_natural_choice(others):
    gene_set = read(with_sets(BY_GENE + others))
    assert spelled(gene_set) == GENES
    assert noted(gene_set, "the genes are one, two")


def test_the_declared_partition_settles_overlap():
    partitions = BY_GENE + BY_CODON + "partition codons = 3: p1, p2, p3; partition genes = 2: one, two;"
    assert read(with_sets(partitions + "set partition = codons;", "mrbayes")).names == ("p1", "p2", "p3")
    gene_set = read(with_sets(partitions, "mrbayes"))
    assert spelled(gene_set) == GENES
    assert noted(gene_set, "partition genes")


def test_other_overlap_is_asked_about_and_can_be_answered():
    text = with_sets(BY_GENE + "charset middle = 10-14;")
    refused(text, "one and middle overlap at site 10", "--genes")
    assert spelled(read(text, genes="one,two")) == GENES
    refused(text, "overlap", genes="middle,two")
    refused(text, "no gene named twoo", genes="one,twoo")
    refused(
        with_sets("charpartition a = x:1-9, y:10-18; charpartition b = v:1-3, w:4-18;"),
        "several partitions (a, b)",
    )


def test_sites_in_no_set_are_listed():
    assert noted(read(with_sets("charset a = 2-9; charset b = 13-18;")), "4 sites in no set: 1, 10-12")


@pytest.mark.parametrize(
    "commands, phrases",
    [
        ("charset a = 1-19;", ("line 13", "1-19", "18 sites")),
        ("charset a = 0-5;", ("0-5",)),
        ("charset a = 9-5;", ("9-5",)),
        (r"charset a = 1-5\0;", ("1-5",)),
        ("charset a = a;", ("names itself",)),
        ("charset a = b; charset b = 1-3 a;", ("a -> b -> a",)),
        ("charset a = nothing;", ("nothing",)),
        ("Our genes\ncharset a = 1-3;", ("our", "[brackets]")),
        ("charset a = ;", ("no sites",)),
        ("charset a = 1-3\ncharset b = 4-6;", ("semicolon",)),
        ("charset a = 1-3; charset A = 4-6;", ("defined otherwise",)),
        (BY_GENE + "partition p = 3: one, two;", ("declares 3", "lists 2")),
        ("charpartition p = a: 1-9, b: 9-18;", ("overlap at site 9",)),
        ("charset a = other.phy: 1-9;", ("other.phy",)),
    ],
)
def test_wrong_sets(commands, phrases):
    refused(with_sets(commands), "one.txt", *phrases)


def test_a_wrong_range_in_raxml_is_told_by_its_gene_and_not_its_model():
    refused(
        fasta(BOTH), "line 2: two has the range 13-19", partitions=("p", "DNA, one = 1-12\nDNA, two = 13-19")
    )


def test_codons_start_at_each_genes_first_site():
    gene_set = read(with_sets("charset a = 1-4; charset b = 5-10;"), by="codon")
    assert spelled(gene_set) == {"pos1": sites(1, 4, 5, 8), "pos2": sites(2, 6, 9), "pos3": sites(3, 7, 10)}
    assert noted(gene_set, "first site is taken as position 1")


def test_codons_come_from_the_codonposset():
    codons = r"begin codons; codonposset * c = N: 1-2, 1: 4-.\3, 2: 5-.\3, 3: 3-15\3; end;"
    gene_set = read(nexus(blocks=SETS + codons), by="codon")
    assert spelled(gene_set) == {
        "pos1": sites(4, 7, 10, 13, 16),
        "pos2": sites(5, 8, 11, 14, 17),
        "pos3": sites(3, 6, 9, 12, 15),
        "noncoding": sites(1, 2),
    }
    assert noted(gene_set, "1 site of two")


def test_codon_sets_are_not_split_again():
    assert spelled(read(with_sets(BY_CODON), by="codon")) == spelled(read(with_sets(BY_CODON)))
    once = read(nexus(), by="codon")
    assert spelled(once.by_codon()) == spelled(once)


def test_files_of_one_gene_with_codon_sets_stay_genes():
    files = {f"{name}.nex": nexus(rows, f"begin sets; {BY_CODON} end;") for name, rows in GENES.items()}
    assert spelled(read(files)) == GENES


@pytest.mark.parametrize(
    "commands",
    [
        "charset 4501 = 1-12; charset 2 = 13-18; partition p = 2: 4501, 2; set partition = p;",
        "charset 4501 = 1-12; charset 2 = 13-18; charset both = 4501 2;",
    ],
)
def test_sets_named_by_numbers(commands):
    assert spelled(read(with_sets(commands))) == {"4501": GENES["one"], "2": GENES["two"]}


@pytest.mark.parametrize("fine", ["loci", "markers_v2"])
def test_loci_are_chosen_over_genomes(fine):
    sets = f"charpartition genomes = mt: 1-12, nuc: 13-18; charpartition {fine} = a: 1-6, b: 7-12, c: 13-18;"
    assert read(with_sets(sets)).names == ("a", "b", "c")


@pytest.mark.parametrize(
    "commands",
    ["charset stem = 3-8;", "charset primers = 1-6 12-18;", r"charset one = 1-.; charset p = 1-.\3 2-.\3;"],
)
def test_a_part_does_not_replace_its_gene(commands):
    assert spelled(read(with_sets(commands))) == {"one": BOTH}


def test_a_partition_file_may_choose_a_small_part():
    assert spelled(read(fasta(BOTH), partitions=("p", "DNA, two = 13-18"))) == {"two": GENES["two"]}


@pytest.mark.parametrize(
    "commands, phrase",
    [
        (BY_CODON.replace(r"1-.\3", "1-."), "p2 and p1 overlap at site 2"),
        (r"charset a1 = 1-12\3; charset a2 = 2-12; charset a3 = 3-12\3; charset b = 13-18;", "a2 lack a \\3"),
        (r"charset a1 = 1-12\3; charset a2 = 2-12\3; charset a3 = 3-12\3; charset b = 12-18;", "a3 and b"),
    ],
)
def test_a_mistyped_overlap_drops_nothing(commands, phrase):
    refused(with_sets(commands), phrase)


def test_a_faulty_codonposset_matters_only_to_codons():
    text = with_sets(BY_GENE + r"codonposset * c = 1: 1-.\3, 2: 2-., 3: 3-.\3;")
    assert spelled(read(text)) == GENES
    assert noted(read(text), "codonposset is not used")
    refused(text, "overlap", by="codon")


def test_genes_named_like_models_keep_their_names():
    assert read(with_sets("charpartition p = trnL: 1-6, TIM: 7-12, its: 13-18;")).names == (
        "trnL",
        "TIM",
        "its",
    )
