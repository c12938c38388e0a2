"""Downloads go to a server that the test starts, and nowhere else."""

import hashlib
import threading
from collections import Counter
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from gene_files import GENES, nexus, noted, spelled
from scipy import stats

from bfexplorer.cli.main import main
from bfexplorer.data.genes import Gene
from bfexplorer.errors import InputError
from bfexplorer.examples import downloads
from bfexplorer.examples.branch_kinds import simulate_branch
from bfexplorer.examples.downloads import PublicFile
from bfexplorer.examples.registry import EXAMPLES, Example, load_example
from bfexplorer.examples.two_bad_genes import CONTAMINATED, PARALOG, TRUE_TREE
from bfexplorer.examples.volvocales import PLANTED_GENES
from bfexplorer.studies.genes.combinability import compare

DATA = nexus().encode()
APES = Example(
    "apes",
    "Apes",
    "",
    "Someone 2000",
    PublicFile("a/b", "c0ffee", "apes.nex", hashlib.sha256(DATA).hexdigest()),
)


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    (tmp_path / "site/a/b/c0ffee").mkdir(parents=True)
    (tmp_path / "site/a/b/c0ffee/apes.nex").write_bytes(DATA)
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    ) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(downloads, "SERVER", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(downloads, "cache_folder", lambda: tmp_path / "cache")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


def test_a_download_is_credited_and_cached(tmp_path):
    assert noted(APES.load(), "Someone 2000")
    (tmp_path / "site/a/b/c0ffee/apes.nex").unlink()
    assert spelled(APES.load()) == GENES


def test_a_changed_file_is_discarded(tmp_path):
    (tmp_path / "site/a/b/c0ffee/apes.nex").write_bytes(DATA.lower())
    with pytest.raises(InputError, match="checksum"):
        APES.load()
    assert not list((tmp_path / "cache").iterdir())


def test_offline_it_says_so_and_takes_a_folder(server, tmp_path):
    server.shutdown()
    server.server_close()
    with pytest.raises(InputError, match=r"offline.*folder"):
        APES.load()
    assert spelled(APES.load(folder=tmp_path / "site")) == GENES
    with pytest.raises(InputError, match=r"no apes\.nex"):
        APES.load(folder=tmp_path / "cache")


@pytest.mark.parametrize("name", [name for name, example in EXAMPLES.items() if not example.simulated])
def test_checksums_and_descriptions_match_the_public_files(shared_data, name):
    genes = load_example(name, folder=shared_data)
    assert EXAMPLES[name].description.startswith(f"{len(genes.taxa)} ")
    assert noted(genes, EXAMPLES[name].credit)
    if name == "turtles":  # whose genes are in a second file
        assert (len(genes.genes), sum(gene.sites for gene in genes.genes)) == (248, 187_026)


def test_commands_take_an_example_by_name(capsys):
    assert main(["inspect", "example:volvocales", "--genes", "gene1,gene56"]) == 0
    assert "Simulated data: 4 taxa, 2 genes and 2,352 sites" in capsys.readouterr().out
    assert main(["inspect", "example:fnch"]) == 2
    assert "Did you mean finch" in capsys.readouterr().err


def test_the_volvocales_set_has_the_papers_shape_and_two_planted_genes():
    gene_set = load_example("volvocales")
    sites = [gene.sites for gene in gene_set.genes]
    assert (len(gene_set.taxa), len(sites), min(sites), max(sites)) == (4, 56, 93, 2259)
    assert gene_set.simulated
    lead = {}
    for gene in gene_set.genes:
        a, b, c, d = gene.states
        lead[gene.name] = np.sum((a == d) & (b == c)) - np.sum((a == b) & (c == d))
    assert set(sorted(lead, key=lead.get)[-2:]) == set(PLANTED_GENES)


@pytest.mark.parametrize(
    ("kind", "shares"), [("agree", [1, 0, 0]), ("scattered", [0.6, 0.2, 0.2]), ("lopsided", [0.65, 0.35, 0])]
)
def test_each_kind_of_branch_has_the_gene_trees_that_theory_expects(kind, shares):
    simulated = simulate_branch(kind)
    counts = Counter(tree.topology for tree in simulated.gene_trees)
    found = [counts[tuple(sorted((0b110000, 0b111000, clade)))] for clade in (0b111100, 0b000110, 0b111010)]
    assert sum(found) == 100
    for count, share in zip(found, shares, strict=True):
        assert stats.binomtest(count, 100, share).pvalue > 0.05
    assert spelled(load_example(kind)) == spelled(simulated.gene_set)


def test_two_bad_genes_turn_the_concatenated_tree():
    genes = load_example("paralogs")
    assert (len(genes.taxa), len(genes.genes), genes.simulated) == (7, 30, True)
    good = [name for name in genes.names if name not in (PARALOG, CONTAMINATED)]
    best = []
    for chosen in (genes, genes.select(genes=good)):
        joined = replace(chosen, genes=(Gene("all", np.hstack([gene.states for gene in chosen.genes])),))
        result = compare(joined, models="separate", model="HKY+G", se=1, seed=1, jobs=1)
        best.append(result.evidence.genes[0].posterior.best)
    assert 0b110 in best[0] and best[1] == TRUE_TREE.topology
