import json
import re
import shutil
from base64 import b64decode
from dataclasses import replace
from html import unescape

import numpy as np
import pytest
from awkward_genes import AWKWARD, NAMES, as_nexus, conflicting_genes
from browser_support import chromium

import bfexplorer as bf
from bfexplorer.cli.main import main
from bfexplorer.reports.findings import headline


@pytest.fixture(scope="module")
def found():
    return bf.report(conflicting_genes(), model="JC", seed=7, jobs=1)


@pytest.fixture(scope="module")
def html(found):
    return found.to_html()


def test_the_report_has_the_verdict_seed_and_methods_with_names_as_text(found, html):
    text = unescape(html)
    assert "Conflict: do not analyse these 4 genes together" in text
    assert found.result.overall.verdict.text in text
    assert found.methods in text
    assert re.search(r"Seed</td>\s*<td>7<", html)
    assert f"A closer look at {AWKWARD}" in text
    assert "<b>" not in html and "<script" not in html
    graph = unescape(b64decode(re.search(r"base64,([^\"]+)", html)[1]).decode())
    assert all(name in graph for name in NAMES)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_it_opens_offline(html, tmp_path):
    (path := tmp_path / "report.html").write_bytes(html.encode())
    with chromium() as browser:
        page, requests = browser.new_page(offline=True), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        widths = page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth)")
    assert len(widths) == 7 and min(widths) > 100
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]


def test_methods_say_only_what_was_done(found):
    genes, result = found.genes, found.result
    assert "HETERO and CONCATENATED with SEPARATE for all 6 pairs" in found.methods
    assert "A site's support" in found.methods
    for unused in ("gamma shape", "frequencies", "Markov", "Leigh", "simulated"):
        assert unused not in found.methods

    unfinished = result.concatenated.copy()
    unfinished[:, 2:] = np.nan
    partly = bf.methods_paragraph(replace(result, concatenated=unfinished, groups=()), genes=genes)
    assert "CONCATENATED for 2 of them" in partly and "Chinese" not in partly

    alone = bf.exclude_sites(genes.select(genes=[AWKWARD]), sites={AWKWARD: [5, 6, 9]})
    one = bf.compare(alone, model="HKY+I", priors=bf.Priors(edge_rate=10), se=1, seed=1, jobs=1)
    text = bf.methods_paragraph(one, genes=alone)
    for said in ("397 sites", "(5-6, 9)", "Exponential(mean 0.1) on each edge", "kappa", "invariant"):
        assert said in text
    assert "HETERO" not in text and "tree length" not in text
    assert str(one.evidence.genes[0].estimate) in headline(one)


def test_other_genes_are_refused(found):
    with pytest.raises(bf.InputError, match="not the genes"):
        bf.html_report(found.result, genes=found.genes.select(genes=NAMES[1:]))


def test_the_command_writes_one_file_and_never_replaces_one_unasked(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "gene.nex").write_text(as_nexus(conflicting_genes(), [AWKWARD]))
    command = ["report", "gene.nex", "--model", "JC", "--seed", "1", "--jobs", "1"]
    assert main([*command, "--methods"]) == 0
    methods = capsys.readouterr().out.strip()
    assert not (tmp_path / "report.html").exists()
    assert main([*command, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["methods"] == methods
    written = (tmp_path / "report.html").read_bytes()
    assert methods in unescape(written.decode())
    assert main(command) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert (tmp_path / "report.html").read_bytes() == written
