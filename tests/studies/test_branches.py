import json

import dendropy
import numpy as np
import pytest

import bfexplorer as bf
from bfexplorer.cli.main import main
from bfexplorer.inference.concordance import concordance
from bfexplorer.models.substitution import SubstitutionParameters
from bfexplorer.simulation.faults import contaminate
from bfexplorer.simulation.genes import TrueGene, evolve_genes
from bfexplorer.trees.splits import edge_clades

QUICK = {"model": "JC", "seed": 1, "jobs": 1}
TREE, RIVAL = (6, 14, 48), (12, 14, 48)  # (A,((B,C),D),(E,F)), and the same with (C,D)


def genes_on(topologies, sites=400, seed=1):
    taxa = len(topologies[0]) + 3
    truth = [
        TrueGene(dict.fromkeys(edge_clades(t, taxa), 0.04), SubstitutionParameters(), sites)
        for t in topologies
    ]
    return evolve_genes(truth, categories=1, rng=np.random.default_rng(seed))


@pytest.fixture(scope="module")
def contaminated():
    return contaminate(genes_on([TREE] * 12), gene="gene5", taxon="B", source="F", seed=1)


@pytest.mark.parametrize(
    ("shares", "kind"),
    [((1, 0, 0), "agree"), ((0.6, 0.2, 0.2), "scattered"), ((0.6, 0.38, 0.02), "lopsided")],
)
def test_noisy_genes_give_the_true_shares_and_kind(shares, kind):
    rng, covered = np.random.default_rng(1), 0
    for _ in range(20):
        signal = 3.0 * np.eye(3)[rng.choice(3, 200, p=shares)] + rng.normal(size=(200, 3))
        support = np.exp(3.0 * signal)
        found = concordance(support / support.sum(axis=1, keepdims=True))
        assert found.kind(5) == kind
        covered += found.intervals[0][0] <= shares[0] <= found.intervals[0][1]
    assert covered >= 17


def test_a_contaminated_sequence_is_named_and_can_be_dropped(contaminated):
    result = bf.branches(contaminated, outgroup="A", **QUICK)
    assert [(each["gene"], each["taxon"]) for each in result.suspects] == [("gene5", "B")]
    assert result.suspects[0]["reason"].startswith(
        "B sits with F (posterior 1.00), but 11 other genes firmly put it with C"
    )
    assert [each["kind"] for each in result.to_dict()["branches"]] == ["agree"] * 3
    assert "does not change" in result.consequence_text()
    files = bf.cleaned_files(result, contaminated)
    assert files["removed.csv"].splitlines()[1].startswith("gene5,B,")
    assert [gene.present.sum() for gene in result.cleaned(contaminated).genes] == [6] * 4 + [5] + [6] * 7
    assert contaminated.genes[4].present.all()


def test_one_long_gene_turns_the_combined_tree_but_not_the_tree_of_quartets():
    short, long = genes_on([TREE] * 8, sites=150), genes_on([RIVAL], sites=6000)
    genes = bf.GeneSet(short.taxa, (*short.genes, bf.Gene("long", long.genes[0].states)))
    found = bf.branches(genes, outgroup="A", drop=["long"], **QUICK).to_dict()
    assert ["B", "C"] in [each["clade"] for each in found["branches"]]
    assert (found["consequence"]["lost"], found["consequence"]["gained"]) == ([["C", "D"]], [["B", "C"]])


def test_a_users_tree_is_kept_even_where_the_genes_disagree_with_it():
    genes = genes_on([TREE] * 6)
    tree = dendropy.Tree.get(data="(A,(B,(C,D)90)[note],(E,F),extra);", schema="newick")
    result = bf.branches(genes, tree=tree, **QUICK)
    (wrong,) = (each for each in result.to_dict()["branches"] if each["clade"] == ["C", "D"])
    assert wrong["shares"][0] < 0.1
    assert wrong["rivals"][np.argmax(wrong["shares"]) - 1] == ["B", "C"]
    assert result.verdict.kind == "same topology"
    assert {leaf.taxon.label for leaf in result.tree.leaf_node_iter()} == set(genes.taxa)
    with pytest.raises(bf.InputError, match=r"\bF\b"):
        bf.branches(genes, tree="(A,(B,(C,D)),(E,G));", **QUICK)


def test_no_tree_places_a_taxon_that_its_genes_lack():
    genes = genes_on([TREE] * 6)
    for number, gene in enumerate(genes.genes):
        gene.states[4 + number % 2] = 15  # no gene has both E and F
    result = bf.branches(genes, **QUICK)
    assert sorted(each["genes_deciding"] for each in result.to_dict()["branches"])[0] == 0
    assert len(result.survey.decided) == 2
    pairs = bf.compare_pairs(genes, models="hetero,separate", **QUICK)
    assert pairs.groups[0].tree == result.survey.decided
    assert "E" not in pairs.overall.to_dict()["genes"][0]["best_topology"]
    assert bf.examine_conflict(genes, result=pairs, genes="gene1,gene2").taxa in [tuple("ABCDF")]


def test_individuals_count_as_their_species():
    result = bf.branches(genes_on([TREE] * 5), species={"E": "EF", "F": "EF"}, **QUICK)
    assert result.to_dict()["taxa"] == ["A", "B", "C", "D", "EF"]
    assert result.survey.topology == (6, 14)
    assert result.concordance_factors().ngenes.tolist() == [5] * 5


def test_the_command_writes_its_files(contaminated, tmp_path, capsys):
    (tmp_path / "genes.nex").write_text(bf.to_nexus(contaminated))
    words = f"branches {tmp_path}/genes.nex --model JC --jobs 1 --json --outgroup E,F --export {tmp_path}/e"
    assert main([*words.split(), "--cleaned", f"{tmp_path}/c", "--quartets", f"{tmp_path}/cf.csv"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["verdict_kind"], len(found["genes"][0]["support"])) == ("conflict", 3)
    tree = dendropy.Tree.get(path=tmp_path / "e/tree.nex", schema="nexus")
    assert {leaf.taxon.label for leaf in tree.seed_node.child_nodes()[1].leaf_iter()} == {"E", "F"}
    assert {node.annotations.get_value("kind") for node in tree.internal_nodes(exclude_seed_node=True)} == {
        "agree"
    }
    assert not bf.read_genes(tmp_path / "c/cleaned.nex").genes[4].present[1]
    assert len((tmp_path / "cf.csv").read_text().splitlines()) == 16


def test_hypotheses_are_means_over_the_topologies_that_fit():
    genes = genes_on([TREE, TREE, RIVAL, TREE], sites=150)
    genes.genes[3].states[1] = 15
    result = bf.compare_hypotheses(genes, groups={"b": "B", "c": "C", "d": "D"}, se=0.03, **QUICK)
    found = result.to_dict()
    assert found["hypotheses"] == ["b+c", "b+d", "c+d"]
    assert found["genes"][3]["hypotheses"] is None
    assert (result.ranking[0], next(iter(result.log_bf("c+d", "b+c")))) == ("b+c", "gene3")
    assert result.turning[1] == "c+d"
    (alone,) = bf.compare(genes.select(genes="gene1"), se=0.03, **QUICK).evidence.genes
    share = sum(p for tree, p in alone.posterior.probabilities.items() if {6, 14} <= set(tree))
    expected = alone.estimate.log_ml + np.log(share * 105 / 3)
    assert found["genes"][0]["hypotheses"]["b+c"]["log_ml"] == pytest.approx(expected, abs=0.15)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"groups": {"x": "A,B", "y": "B,C", "z": "D"}}, "x and y overlap in B"),
        ({"groups": {"x": "A", "y": "Q", "z": "D"}}, "no taxon named Q"),
        ({"groups": {"x": "A,B", "y": "C,D", "z": "E,F"}}, "fourth group"),
        ({"trees": "((A,B),C,D,E,F); (((C,D,E,F),B),A);"}, "tree1 and tree2 are the same"),
        ({"trees": "((A,B),C,D,E,F);"}, "2 to 100 trees"),
        ({}, "either"),
    ],
)
def test_bad_hypotheses_are_refused_before_any_work(given, words, tmp_path):
    with pytest.raises(bf.InputError, match=words):
        bf.compare_hypotheses(genes_on([TREE]), **given, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_two_trees_of_ten_taxa_give_the_reference_values(shared_data):
    (case,) = json.loads((shared_data / "reference.json").read_text())["hypotheses"]
    result = bf.compare_hypotheses(
        bf.read_genes(shared_data / case["file"]), trees=shared_data / case["trees"], se=0.1, seed=1, jobs=1
    )
    for gene, row in case["values"].items():
        for name, expected in row.items():
            found = result.deciding[gene][name]
            assert abs(found.log_ml - expected["log_ml"]) < expected["within"] + 3 * found.se
