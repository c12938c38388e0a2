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
from bfexplorer.reports.findings import Findings, graph_note, headline, pairs_table
from bfexplorer.reports.html_report import report_writer


@pytest.fixture(scope="module")
def found():
    return bf.report(conflicting_genes(), model="JC", seed=7, jobs=1)


@pytest.fixture(scope="module")
def html(found):
    return found.to_html()


def test_the_report_has_the_verdict_seed_and_methods_with_names_as_text(found, html):
    text = unescape(html)
    assert "Conflict among these 4 genes" in text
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
    assert len(widths) == html.count("<figure>") >= 9 and min(widths) > 100
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]


def test_methods_say_only_what_was_done(found):
    genes, result = found.genes, found.result
    assert "HETERO and CONCATENATED with SEPARATE for all 6 pairs" in found.methods
    assert "A site's support" in found.methods
    for unused in ("gamma shape", "frequencies", "Markov", "Leigh", "simulated"):
        assert unused not in found.methods

    unfinished = result.concatenated.copy()
    unfinished[:, 2:] = np.nan
    partly = bf.methods_paragraph(
        replace(result, concatenated=unfinished, groups=(), left_out=()), genes=genes
    )
    assert "CONCATENATED for 2 of them" in partly and "Chinese" not in partly

    alone = bf.exclude_sites(genes.select(genes=[AWKWARD]), sites={AWKWARD: [5, 6, 9]})
    one = bf.compare(alone, model="HKY+I", priors=bf.Priors(edge_rate=10), se=1, seed=1, jobs=1)
    text = bf.methods_paragraph(one, genes=alone)
    for said in ("397 sites", "(5-6, 9)", "Exponential(mean 0.1) on each edge", "kappa", "invariant"):
        assert said in text
    assert "HETERO" not in text and "tree length" not in text
    assert str(one.evidence.genes[0].estimate) in headline(Findings(one))


def test_the_report_and_the_table_follow_the_graph_s_question_and_threshold(found):
    view = {"model": "concatenated", "over": "hetero", "threshold": 99.0}
    html = report_writer(Findings(found.result), found.genes, [], view)()
    assert "6 of 6 pairs differ: the log Bayes factor of CONCATENATED over HETERO is clearly under 99" in html
    assert "of HETERO over SEPARATE is clearly under 0" in html
    assert re.search(r"of the verdict</td>\s*<td>0<.*of the first graph</td>\s*<td>99<", html, re.S)
    table = pairs_table(found.result, **view, most=None)
    assert table["CONCATENATED over HETERO"].tolist() == sorted(
        found.result.log_bf("concatenated", "hetero")[0]
    )
    assert "No pair has a value" in graph_note(replace(found.result, concatenated=None), **view)


def test_a_saved_folder_gives_its_branches_suspects_and_hypotheses_without_a_fit(
    tmp_path, monkeypatch, capsys
):
    genes = bf.load_example("paralogs")
    settings = {"model": "JC", "seed": 1, "jobs": 1, "out": tmp_path / "fits", "outgroup": "F,G"}
    hypotheses = bf.compare_hypotheses(genes, groups={name: name for name in "ABC"}, **settings)
    branches = bf.branches(genes, **settings)
    before = (tmp_path / "fits/fits.sqlite").read_bytes()
    monkeypatch.setattr("bfexplorer.execution.study.Work._do", None)
    assert main(["report", str(tmp_path / "fits"), "--out", str(tmp_path / "report.html")]) == 0
    text = unescape((tmp_path / "report.html").read_text(encoding="utf-8"))
    for said in (
        hypotheses.summary(),
        branches.suspects[0]["reason"],
        "gains (A, B)",
        "A closer look at gene21",
    ):
        assert said in text
    assert "HETERO (" not in text and (tmp_path / "fits/fits.sqlite").read_bytes() == before
    assert main(["report", str(tmp_path / "fits"), "--methods", "--model", "HKY"]) == 2
    assert "settings that they were made with" in capsys.readouterr().err
    assert main(["report", str(tmp_path / "fits"), "--methods", "--mask-stops"]) == 2
    assert "reported as they are" in capsys.readouterr().err

    number = branches.survey.topology.index(0b1111100) + 1
    look = bf.examine_branch(genes, result=branches, gene="gene21", branch=number)
    own, rival = (set(each.topology) for each in look.rivals)
    assert (own - rival, rival - own) == ({0b1111100}, {0b110})  # A with B, against B with its contaminant
    assert look.sites[0].total < -10


def test_other_priors_are_tried_on_the_models_of_the_saved_study(tmp_path):
    genes = bf.simulate_genes(bf.SimulationSettings(taxa=4, genes=2, sites=200, height=0.05), seed=1).gene_set
    bf.compare(genes, models="hetero,separate", seed=1, jobs=1, out=tmp_path)
    tried = bf.report(tmp_path, other_priors=True, jobs=1).checks[-1].comparisons
    assert {tuple(each.evidence.models) for each in tried.values()} == {("hetero", "separate")}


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
