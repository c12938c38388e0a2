import pytest
from gene_files import ONE, fasta, nexus, noted, zipped

from bfexplorer.data.tree_samples import holds_tree_samples, read_uploaded_tree_samples
from bfexplorer.errors import InputError

NEWICK = "(a,(b,c),(d,e));\n" * 3 + "(a,(b,d),(c,e));\n"
COUNTS = {(0b00110, 0b11000): 3, (0b01010, 0b10100): 1}
TRANSLATE = "#NEXUS\n[ID: 1]\nbegin trees;\n translate 1 a,\n 2 b,\n 3 'c',\n 4 d,\n 5 e;\n"
MRBAYES = (
    TRANSLATE
    + "tree gen.0 = [&U] ((4:1e-2,5:0.1):2.0E+0,(2:1,3:1):1,1:1);\n" * 3
    + "tree gen.9 = [&U] ((2,4),(3,5),1);\n"
)
BEAST = (
    "#NEXUS\nBegin taxa; Dimensions ntax=5; Taxlabels a b c d e; End;\nBegin trees;\n"
    + 'tree STATE_0 [&lnP=-1,x=2] = [&R] ((1[&r={1,2}]:1,(2:[&rate=1]1,3:1)[&s="("]:1):1,(4,5)):0.0;\n' * 3
    + "tree STATE_9 = (((2,4),1),(3,5));\nEnd;"
)
REVBAYES = "Iteration\tPosterior\tpsi\n" + "".join(
    f"{index}\t-9.5\t{tree.replace('b', 'b[&index=2]:0.1')}\n" for index, tree in enumerate(NEWICK.split())
)


def read(*texts, skip=0, **options):
    files = [(f"run{number}.t", text) for number, text in enumerate(texts, start=1)]
    return read_uploaded_tree_samples(files, skip=skip, **options)


@pytest.mark.parametrize(
    "text",
    [
        MRBAYES + "end;",
        MRBAYES,
        BEAST,
        REVBAYES,
        '"' + REVBAYES.strip().replace("\t", '"\t "').replace("\n", '"\n"') + '"',
        REVBAYES.replace("\n", "\t\r\n").encode("utf-16"),
        NEWICK,
        NEWICK.replace(";", ""),
        NEWICK.rstrip(";\n"),
        NEWICK.replace(",", " ,\n ").replace("),", ")0.95:0.1,").replace("(a", "[&U] (a"),
        NEWICK.replace("c)", "c)'x,)'"),
        zipped({"run.t": MRBAYES, "run.p": "Gen\tLnL", "run.con.tre": TRANSLATE + "tree con = (1,2,3,4,5);"}),
    ],
    ids=lambda _: "",
)
def test_every_form_gives_the_same_counts(text):
    trees = read(text)
    assert trees.taxa == tuple("abcde")
    assert [sample.counts for sample in trees.samples] == [COUNTS]
    assert holds_tree_samples([("run.t", text)])


@pytest.mark.parametrize(
    "text",
    [
        MRBAYES + "tree gen.10 = [&U] ((2,4),(3",
        MRBAYES + "tree gen.10 = [&",
        NEWICK + "(a,(b",
        REVBAYES + "4\t-9.5\t(a,(b[&ind",
        REVBAYES + "4\t-9",
    ],
    ids=lambda _: "",
)
def test_a_run_cut_off_in_a_tree(text):
    trees = read(text)
    assert trees.samples[0].counts == COUNTS
    assert noted(trees, "cut off")


def test_taxa_are_matched_by_name():
    names = NEWICK.replace("a", "Homo_sapiens"), "(e,d,('Homo sapiens',(c,b)));"
    assert read(*names).samples[1].counts == {(0b00110, 0b11000): 1}
    assert read(NEWICK.replace("a", "'a:1,(x);'")).taxa[0] == "a:1,(x);"


def test_burn_in():
    trees = read(NEWICK * 2, skip=None)
    assert (trees.samples[0].skipped, trees.samples[0].counts.total()) == (2, 6)
    assert noted(trees, "25%")


def test_each_revbayes_replicate_has_its_own_burn_in():
    rows = [f"{index}\t{run}\t{tree}\n" for run in (0, 1) for index, tree in enumerate(NEWICK.split())]
    assert read("Iteration\tReplicate_ID\tpsi\n" + "".join(rows), skip=3).samples[0].counts == {
        (0b01010, 0b10100): 2
    }


def test_pruning_to_shared_taxa():
    trees = read(NEWICK, "((a,f),d,(c,b));", taxa="d,a,b,c")
    assert [sample.counts for sample in trees.samples] == [{(0b1100,): 3, (0b1010,): 1}, {(0b1100,): 1}]


@pytest.mark.parametrize(
    "texts, options, message",
    [
        ([NEWICK, NEWICK.replace("e", "f")], {}, "lacks e and adds f"),
        ([NEWICK + "(a,(b,c),d);"], {}, "line 5: this tree lacks e"),
        ([NEWICK + "(a,(b,c),(d,f));"], {}, "has f, which"),
        ([NEWICK + "(a,(b,c),(d,(e,a)));"], {}, "has a twice"),
        ([NEWICK + "(a,(b,c),(d,e);"], {}, "unbalanced"),
        ([NEWICK + "(a,b),(c,(d,e));"], {}, "unbalanced"),
        ([NEWICK + "(a,b,c,(d,e));"], {}, "polytomy"),
        ([NEWICK], {"rooted": True}, "is unrooted"),
        ([NEWICK], {"skip": 4}, "none of the 4 trees"),
        ([NEWICK], {"skip": -1}, "negative"),
        (["(a,b,c);"], {}, "only one topology"),
        ([MRBAYES.replace("[&U]", "[&W 0.25]")], {}, "weight"),
        ([fasta(ONE)], {}, "holds no trees"),
        ([""], {}, "empty"),
        (["(" * 10**5 + "a,b,c,d" + ")" * 10**5 + ";"], {}, "limit of 1,000 nested"),
        (["(" + "a," * 1000 + "b);"], {}, "limit of 1,000 taxa"),
    ],
)
def test_refusals(texts, options, message):
    with pytest.raises(InputError, match=message):
        read(*texts, **options)


def test_an_alignment_with_a_tree_is_not_a_tree_sample():
    assert not holds_tree_samples([("a.nex", nexus(blocks="begin trees; tree t = (a,b); end;"))])
    assert not holds_tree_samples([("a.fa", fasta(ONE)), ("a.tre", NEWICK)])
