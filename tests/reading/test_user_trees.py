import dendropy
import pytest

from bfexplorer.data.name_tables import read_name_table
from bfexplorer.data.user_trees import read_trees, to_dendropy
from bfexplorer.errors import InputError
from bfexplorer.trees.newick import to_newick

TAXA = ("Homo_sapiens", "Pan", "O'Neil (x)", "d", "e")
TREE = (0b11000, 0b11100)
PLAIN = "((Homo_sapiens,Pan),'O''Neil (x)',(d,e));"
NEXUS = """#NEXUS
begin sets; charset ab = a b; end;
begin trees; translate 1 'Homo sapiens', 2 Pan, 3 'O''Neil (x)', 4 d, 5 e;
tree one [&lnP=-3] = [&U] [&W 0.5] ((1[&rate={1,2}]:0.1,2),3,(4,5)[&prob=1]); end;"""


@pytest.mark.parametrize(
    "source",
    [
        PLAIN,
        PLAIN[:-1],
        PLAIN.encode("utf-16"),
        ("tree.nex", NEXUS),
        NEXUS,
        "[ tree 1 lh=-5 ](Homo_sapiens:0.1,Pan:1e-3,(O_Neil__x_:0.1,(d:1,e:1)95.2/100:0.2)80/77:0.1);",
        "(e,(d,('O''Neil (x)',('homo sapiens',Pan)'[q1=0.5;q2=0.3]':1.2)'[pp1=1]':0.3):0.0);\r\n",
        dendropy.Tree.get(data=PLAIN, schema="newick"),
        dendropy.TreeList.get(data=PLAIN, schema="newick"),
    ],
)
def test_forms_of_one_tree(source):
    trees = read_trees(source, TAXA)
    assert trees == [TREE]
    assert not trees.notes


def test_several_trees_with_polytomies_and_extra_taxa(tmp_path):
    (tmp_path / "t.tre").write_text(PLAIN.replace("Pan", "(Pan,(x,y))") + PLAIN.replace("(d,e)", "d,e"))
    trees = read_trees(tmp_path / "t.tre", TAXA)
    assert trees == [TREE, (0b11100,)]
    assert "2 taxa" in trees.notes[0] and "x, y" in trees.notes[0]
    assert read_trees(PLAIN.replace("Pan", "chimp"), TAXA, names={"chimp": "Pan"}) == [TREE]


@pytest.mark.parametrize(
    "text, phrase",
    [
        (PLAIN.replace("Pan", "Pna"), "lacks Pan, which the genes have. It has Pna"),
        (PLAIN.replace("d,", "d,d,"), "d twice"),
        (PLAIN.replace("d,", "d,,"), "no name"),
        (PLAIN.replace("(d", "d"), "not Newick"),
        (PLAIN + "((a,b", "cut off"),
        (">a\nACGT", "holds no complete tree"),
        ("(" * 5000 + "a,b" + ")" * 5000 + ";", "too deeply"),
        ("(" + "a," * 10_000 + "b);", "limit of 10,000"),
        ("translate\n1 a,\n2 b;\n(1,2); 70", "mbsum"),
        ("((a #0.001: 0.1, b #0.002: 0.1) #0.01: 0.2, c); 3", "not read"),
    ],
    ids=range(10),
)
def test_wrong_trees(text, phrase):
    with pytest.raises(InputError, match=phrase):
        read_trees(("t.tre", text), TAXA)


def test_a_ladder_of_256_taxa_goes_to_dendropy_and_back():
    taxa = [*TAXA, "pan", "1", *(f"t {number}" for number in range(249))]
    ladder = tuple(sorted((1 << 256) - (1 << first) for first in range(2, 255)))
    newick = to_newick(ladder, taxa, support=dict.fromkeys(ladder, 0.5))
    tree = to_dendropy(newick, taxa)
    assert [taxon.label for taxon in tree.taxon_namespace] == taxa
    assert read_trees([newick, tree], taxa) == [ladder, ladder]
    assert not tree.is_rooted
    assert tree.find_node_with_taxon_label("t 7").parent_node.label == "0.5"


@pytest.mark.parametrize(
    "text",
    [
        "a 1\tHomo sapiens\nb\tPan\n",
        "Individual,Species\r\na 1, Homo sapiens\r\n,\r\nb,Pan,\r\n",
        'Our samples;\nsample_id;species name\n"a 1";"Homo sapiens"\nb;Pan',
        "# map\n'a 1' 'Homo sapiens'\nb Pan",
        "a 1    Homo sapiens\nb      Pan",
        ",place,sample,species\n,Ulm,a 1,Homo\xa0sapiens\n,,b,Pan",
        "species\tindividual\nHomo sapiens\ta 1\nPan\tb",
    ],
)
def test_forms_of_a_table_of_names(text):
    assert read_name_table(("names", text)) == {"a 1": "Homo sapiens", "b": "Pan"}


@pytest.mark.parametrize(
    "text, phrase", [("a,b\nc\n", "line 2"), ("a,b\na,c", "but as b at line 1"), ("old,new", "no names")]
)
def test_wrong_tables(text, phrase):
    with pytest.raises(InputError, match=phrase):
        read_name_table(text.encode())
