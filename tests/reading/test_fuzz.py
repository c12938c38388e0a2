"""Any input gives a result or an InputError, and a written file reads back as it was.

For a long run with fresh seeds, set BFEXPLORER_FUZZ_EXAMPLES to the number of examples wanted for each test.
"""

import gzip
import os
from contextlib import suppress

from gene_files import (
    BOTH,
    ONE,
    OTHER_FORMATS,
    SETS,
    TWO,
    fasta,
    matrix,
    nexus,
    phylip,
    read,
    spelled,
    tarred,
    zipped,
)
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bfexplorer.data.exports.writing import to_nexus
from bfexplorer.data.inspection import inspect_genes
from bfexplorer.data.name_tables import read_name_table
from bfexplorer.data.names import name_key
from bfexplorer.data.tree_samples import holds_tree_samples, read_uploaded_tree_samples
from bfexplorer.data.user_trees import read_trees
from bfexplorer.errors import InputError
from bfexplorer.studies.genes.dissonance import measure_dissonance

LONG_RUN = int(os.environ.get("BFEXPLORER_FUZZ_EXAMPLES", "0"))
fuzz = settings(
    max_examples=LONG_RUN or 100,
    derandomize=not LONG_RUN,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)

PARTITIONS = r"""begin mrbayes; charset a = 1-6; charset 'b c' (characters=M) = 7-.\3, 8 9; charset d = a 10;
partition p = 2: a, 7-.; set partition = p; charpartition * q = HKY+G:a, x: 7-9 11;
codonposset * c = N: 1-3, 1: 4-.\3, 2: 5-.\3; exset * e = 1; exclude d; include 2 / only;
wtset * w (vector) = 0 1 2; taxset t = 1-2 Pan; delete t; restore all; assume exset = e; end;"""
ALIGNMENTS = [
    fasta(BOTH),
    phylip(ONE) + phylip(TWO),
    *(write(ONE) for write in OTHER_FORMATS.values()),
    "#mega\n!Format DataType=DNA indel=-;\n!Gene=a CodonStart=2;\n#"
    + matrix(ONE).replace("\n", "\n#")[:-1]
    + "!Domain=b;",
    "4 18 G\nG 2 12 6\n" + matrix(BOTH) + "// notes",
    "4 6 G\nG 2\n112 212\n" + matrix(TWO),
    fasta({f"AB12345{number}.1 {name} sp. voucher": "MKLPEFIQ*" for number, name in enumerate(ONE)}),
    "4 18\n" + matrix(ONE) + "\n".join(TWO.values()),
    nexus(blocks=PARTITIONS).replace("ACGR", "ACG{AG}"),
    nexus(
        form="datatype=mixed(dna:1-12,standard:13-18) interleave matchchar=.", body=matrix(ONE) + matrix(TWO)
    ),
]
TREES = [
    "#NEXUS\nbegin taxa; taxlabels a b c d e; end; begin trees; translate 1 a, 2 'b', 3 c, 4 d, 5 e;\n"
    "tree t1 [&lnP=-1] = [&R] ((1[&r={1,2}]:0.1,2:1e-2),(3,(4,5)));\ntree t2 = ((1,3),(2,(4,5)));\nend;",
    "((a,b)0.9:1,('c,',(d,e)));\n((a,'c,'),(b,(d,e)));\n",
    "Iteration\tReplicate_ID\tpsi\n0\t0\t((a[&index=1]:1,b),(c,d));\n0\t1\t((a,c),(b,d));\n",
]
PIECES = st.sampled_from(
    [
        *"[]()'\"{};:,=*.-\\/>^#\n\r\t 0159AN?é\u0663\xb2\x1c\x85",
        "''",
        "9" * 30,
        "begin ",
        "end;",
        "matrix ",
        "charset ",
        "4 6\n",
        "all",
    ]
)


@st.composite
def damaged(draw, samples, pieces=PIECES):
    text = draw(st.sampled_from(samples))
    random = draw(st.randoms(use_true_random=True))
    for _ in range(draw(st.integers(1, 4))):
        start, other = random.randint(0, len(text)), random.randint(0, len(text))
        new = random.choice([draw(pieces), draw(pieces), text[:0], text[other : other + 20]])
        text = text[:start] + new + text[start + random.choice([0, 0, 1, 1, 3, 12, 1000]) :]
    return text


def read_or_refuse(files, by="gene"):
    with suppress(InputError):
        gene_set = read(files, by=by)
        assert len(set(gene_set.taxa)) == len(gene_set.taxa) >= 4
        assert len(set(gene_set.names)) == len(gene_set.genes) > 0
        for gene in gene_set.genes:
            assert len(gene.states) == len(gene_set.taxa)
            assert set(gene.states.ravel()) <= set(gene.alphabet.states.values())
        inspect_genes(gene_set).to_json()
        gene_set.without_third_positions()
        gene_set.translate()


@fuzz
@given(damaged(ALIGNMENTS), st.sampled_from(["gene", "codon"]))
def test_damaged_alignments(text, by):
    read_or_refuse(text, by)


@fuzz
@given(
    damaged(
        [
            PARTITIONS,
            SETS,
            "DNA, one = 1-12\\3, 2\nGTR{1,2}, two = 13-18\n",
            "[data_blocks]\na = 1-9;\n[schemes]",
            "begin sets; charset a = all.fa:CODON5, 1-9; charset 7 = all.fa: 10-.; "
            "charpartition m = LG:a, MK:7; end;",
        ]
    ),
    st.sampled_from(["gene", "codon"]),
)
def test_damaged_partition_files(text, by):
    read_or_refuse({"all.fa": fasta(BOTH), "parts": text}, by)


@fuzz
@given(
    damaged(
        [
            zipped({"a.fa": fasta(ONE)}),
            gzip.compress(fasta(ONE).encode(), mtime=0),
            fasta(ONE).encode("utf-16"),
            tarred({"a.fa": fasta(ONE)})[:2048],
        ],
        st.binary(max_size=3),
    )
    | st.binary()
)
def test_damaged_bytes(data):
    read_or_refuse(data)


@fuzz
@given(damaged(TREES), st.booleans())
def test_damaged_trees(text, rooted):
    with suppress(InputError):
        holds_tree_samples([("run.t", text)])
        result = measure_dissonance(read_uploaded_tree_samples([("run.t", text)], rooted=rooted, skip=0))
        assert 0 <= result.merged.information <= 100
        assert 0 < result.merged.coverage <= 1
        result.to_json()


@fuzz
@given(damaged(TREES[:2]), damaged(['name,species\n"a 1",b\nc,d\n', "a\tb\n'c d' e"]))
def test_damaged_user_trees_and_tables(trees, table):
    with suppress(InputError):
        assert all(len(tree) <= 1 for tree in read_trees(("t.tre", trees), "abde"))
    with suppress(InputError):
        assert all(old and new for old, new in read_name_table(("names", table)).items())


@fuzz
@given(damaged(ALIGNMENTS), damaged(ALIGNMENTS))
def test_damaged_folders(first, second):
    read_or_refuse({"Pan_1.fa": first, "Pan_1.x": second, "two.fa": fasta(TWO)})


@st.composite
def alignments(draw, names):
    taxa = draw(st.lists(names.filter(name_key), min_size=4, max_size=6, unique_by=name_key))
    sites = draw(st.integers(1, 25))
    return {
        name: draw(st.text("ACGT-RYKB", min_size=sites, max_size=sites).filter(lambda dna: dna.strip("-")))
        for name in taxa
    }


@fuzz
@given(
    alignments(st.text("ACGTabz_1", min_size=1, max_size=10)),
    st.integers(1, 25),
    st.sampled_from([" ", "   ", None]),
    st.booleans(),
)
def test_no_layout_is_misread(rows, width, gap, interleaved):
    """Names made of bases, with lines broken anywhere, are what could pass for another layout."""
    sites = len(next(iter(rows.values())))
    cells = [(start, index, name) for index, name in enumerate(rows) for start in range(0, sites, width)]
    body = "".join(
        (f"{name:10}" if gap is None else name + gap) * (start == 0)
        + rows[name][start : start + width]
        + "\n"
        for start, _, name in (sorted(cells) if interleaved else cells)
    )
    texts = [f"{len(rows)} {sites}\n{body}"] + [nexus(rows, "", body=body)] * (bool(gap) and not interleaved)
    for text in texts:
        try:
            assert spelled(read(text)) == {"one": rows}
        except InputError as error:
            assert "more than one way" in str(error)


@fuzz
@given(
    alignments(
        st.text(
            st.characters(categories=["L", "N", "P", "S"], include_characters=" '[];"), min_size=1, max_size=6
        )
    )
)
def test_any_names_survive_nexus(rows):
    quoted = {"'" + name.replace("'", "''") + "'": dna for name, dna in rows.items()}
    gene_set = read(nexus(quoted, ""))
    assert spelled(gene_set) == spelled(read(to_nexus(gene_set))) == {"one": rows}
