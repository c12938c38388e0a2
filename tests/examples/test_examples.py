"""Downloads go to a server that the test starts, and nowhere else."""

import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from gene_files import GENES, nexus, noted, spelled

from bfexplorer.cli.main import main
from bfexplorer.errors import InputError
from bfexplorer.examples import downloads
from bfexplorer.examples.downloads import PublicFile
from bfexplorer.examples.registry import EXAMPLES, Example, load_example
from bfexplorer.examples.volvocales import PLANTED_GENES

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
    assert EXAMPLES[name].description.startswith(f"{len(load_example(name, folder=shared_data).taxa)} ")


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
