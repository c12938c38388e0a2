"""Branches, hypotheses, suspects and saved fits on the Genes page."""

import asyncio
import io
import re
import sqlite3
import zipfile
from contextlib import closing
from dataclasses import replace

import pandas as pd
import panel as pn
import pytest
from awkward_genes import NAMES, conflicting_genes
from genes_page_support import finish, repeat_until_shown, until_idle
from playwright.sync_api import expect

import bfexplorer as bf
from bfexplorer.dashboard.genes import GenesPage, analysis
from bfexplorer.plots.branch_genes import BranchGenes
from bfexplorer.plots.branch_tree import BranchTree
from bfexplorer.reports.findings import headline

OPTIONS = {"model": "JC", "seed": 1, "jobs": 1}


@pytest.fixture(scope="module")
def paralogs():
    return bf.load_example("paralogs")


@pytest.fixture(scope="module")
def saved(paralogs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    return bf.branches(paralogs, outgroup="F,G", out=folder, **OPTIONS), folder / "fits.sqlite"


@pytest.fixture
def tasks(monkeypatch):
    """The key of each task that a page has finished, in order."""
    keys, keep = [], analysis._keep
    monkeypatch.setattr(
        analysis, "_keep", lambda folder, new: keys.extend(each.key for each in new) or keep(folder, new)
    )
    return keys


def words(page):
    return re.sub(
        "<[^>]*>", "", " ".join(pane.object for pane in page.body.select(pn.pane.HTML) if pane.visible)
    )


def test_a_tree_species_ticks_and_hypotheses_give_the_library_s_results_and_code(
    paralogs, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    genes = paralogs.select(genes=[f"gene{n}" for n in range(5, 10)], taxa=list("ABCDFG"))
    tree, species = tmp_path / "mine.tre", {"F": "FG", "G": "FG"}
    tree.write_text("(((A,C),B),D,FG);")
    asked = {
        "outgroup": ["G"],
        "drop": [["gene8", None]],
        "groups": [["A"], ["B"], ["C"]],
        "asks": "branches",
    }
    page = GenesPage(genes=genes, model="JC", seed=1, branch=1, selected=["gene8"], **asked)
    page.param.update(tree=page.locker.put((tree.name, tree.read_text())), species=page.locker.put(species))
    finish(page)
    branches = bf.branches(genes, tree=tree, species=species, outgroup="FG", drop=["gene8"], **OPTIONS)
    hypotheses = bf.compare_hypotheses(genes, groups={n: n for n in "ABC"}, outgroup="G", **OPTIONS)
    variables = {"bf": bf, "your_genes": genes}
    exec(page.code(), variables)
    for name, expected in (("branches", branches), ("hypotheses", hypotheses)):
        assert getattr(page.findings, name).to_dict() == expected.to_dict() == variables[name].to_dict()
    assert "examine_branch(genes, result=branches, gene='gene8', branch=1)" in page.code()


def test_stop_resume_and_reload_repeat_no_fit_and_the_bar_never_goes_back(monkeypatch, tasks):
    monkeypatch.setattr(analysis, "REDRAW_SECONDS", 0)
    genes = bf.simulate_genes(bf.SimulationSettings(taxa=6, genes=40, sites=300), seed=1).gene_set
    settings = {"genes": genes, "model": "JC", "seed": 1, "models": "hetero,separate"}
    page, bars = GenesPage(**settings), []
    page.work.status.param.watch(
        lambda event: bars.extend(re.findall(r"width:([\d.]+)", event.new)), "object"
    )

    async def stop_and_resume():
        page.start()
        while not tasks:
            await asyncio.sleep(0.005)
        page.work.stop()
        await asyncio.sleep(0.3)
        assert "has not finished" in page.code()
        page.work.resume()

    until_idle(page, stop_and_resume)
    assert len(tasks) == len(set(tasks)) == 40
    assert [*map(float, bars)] == sorted(map(float, bars))
    finish(reloaded := GenesPage(locker=page.locker, **settings))
    assert len(tasks) == 40 and reloaded.result.to_dict() == page.result.to_dict()


def test_the_tree_is_shown_from_the_genes_fitted_so_far_without_a_verdict():
    genes = conflicting_genes()
    finish(page := GenesPage(genes=genes, chosen_genes=list(NAMES[:3]), model="JC", seed=1, asks="branches"))
    page.chosen_genes, seen = None, []
    page.redraw = lambda: seen.append(page.findings)
    finish(page)
    first, *_, last = filter(None, seen)
    assert headline(first) == "No verdict yet: 3 of 4 genes are fitted." and first.branches.survey.decided
    assert headline(last).startswith("Conflict among these 4 genes")


def test_saved_fits_open_without_a_task_and_hold_no_other_genes(tasks, tmp_path):
    genes = conflicting_genes()
    page = GenesPage(genes=genes, model="HKY", seed=5, groups=[[taxon] for taxon in genes.taxa[:3]])
    finish(page)
    page.param.update(chosen_genes=list(NAMES[:3]), outgroup=[genes.taxa[3]])
    finish(page)
    (path := tmp_path / "fits.sqlite").write_bytes(asyncio.run(page._studies.file()))
    with closing(sqlite3.connect(path)) as connection:
        assert NAMES[3] not in str(connection.execute("SELECT * FROM shelf").fetchall())
    assert bf.load_result(path).to_dict() == page.result.to_dict()

    tasks.clear()
    other = GenesPage()
    until_idle(other, lambda: other.take_files([(path.name, path.read_bytes())]))
    assert not tasks
    for name in ("pairs", "branches", "hypotheses"):
        assert getattr(other.findings, name).to_dict() == getattr(page.findings, name).to_dict()
    with pytest.raises(bf.InputError, match=r"^That file is not a file of gene fits"):
        asyncio.run(other.take_files([("bad.sqlite", path.read_bytes()[:16] + b"x" * 5000)]))


def test_protein_genes_get_their_own_model():
    genes = conflicting_genes().select(genes=NAMES[:2])
    short = tuple(replace(gene, states=gene.states[:, :90]) for gene in genes.genes)
    protein = replace(genes, genes=short).translate(1, mask_stops=True)
    page = GenesPage(genes=protein, seed=1, models="hetero,separate", selected=list(NAMES[:2]))
    finish(page, drawn=True)
    assert page.result.overall.analysis.model == "LG+G" and f"Sites of {NAMES[1]}" in words(page)


def test_a_gene_that_starts_inside_a_codon_is_translated_in_the_frame_given():
    fasta = "".join(f">{taxon}\nTATGGC{base}AAA\n" for taxon, base in zip("abcd", "ACGT", strict=True))
    page = GenesPage(source="own", asks="hypotheses", translate=1, frame="COI=2")
    until_idle(page, lambda: page.take_files([("COI.fasta", fasta)]))
    genes, code = asyncio.run(page.own_data())
    assert bf.to_fasta(genes).split()[1::2] == ["MAK"] * 4 and "frame={'COI': 2}" in code
    page.param.update(frame="COI 2", upload="")
    with pytest.raises(bf.InputError, match="Write the frame as"):
        asyncio.run(page.take_files([("COI.fasta", fasta)]))


def test_a_second_opinion_is_the_library_s():
    genes = conflicting_genes()
    finish(page := GenesPage(genes=genes, model="JC", seed=1, asks="branches"))
    tabs = page._results._tabs
    until_idle(page, lambda: tabs._checks.reread(("no-thirds",)))
    expected = bf.second_opinion(genes, checks="no-thirds", **OPTIONS)
    assert [each.to_dict() for each in tabs._opinions()] == [expected.to_dict()]


def test_above_64_taxa_there_are_branches_alone():
    genes = conflicting_genes()
    tall = tuple(replace(gene, states=gene.states.repeat(20, axis=0)) for gene in genes.genes)
    page = GenesPage(genes=bf.GeneSet(tuple(f"t{n}" for n in range(80)), tall))
    questions = asyncio.run(page._ask(asyncio.run(page._request(page.genes, ""))))
    assert questions.models is None and not questions.branches(None).integrate


def test_a_dropped_file_its_branches_hypotheses_suspects_and_downloads(visitor, saved):
    expected, path = saved
    page = visitor.open(page="genes", source="no-information", model="JC", seed=1)
    upload = {"name": path.name, "mimeType": "application/x-sqlite3", "buffer": path.read_bytes()}
    page.locator(".upload input[type=file]").set_input_files(upload)
    suspects = page.locator(".suspects")
    expect(suspects).to_contain_text("it loses (B, C), and gains (A, B)")
    expect(suspects).to_contain_text(expected.suspects[0]["reason"])

    number = expected.survey.topology.index(0b1111100) + 1  # A with B
    repeat_until_shown(
        lambda: visitor.click_data(".figure-branch-tree", *BranchTree(expected).points[number]),
        page.locator(".branch-look").get_by_text("arrangement joins"),
    )
    repeat_until_shown(
        lambda: visitor.click_data(
            ".figure-branch-genes", BranchGenes(expected, number).names.index("gene21") + 0.5, 0.5
        ),
        page.get_by_text("Sites of gene21"),
    )
    visitor.press("Exact Bayes factors")
    expect(page.locator(".hypotheses")).to_contain_text("Over 30 genes")
    assert len(pd.read_csv(io.BytesIO(visitor.download(".hypotheses", "Every gene (CSV)")))) == 30

    suspects.get_by_role("checkbox", name="gene21").uncheck()
    expect(suspects).to_contain_text(re.compile("Dropping 1 (gene|sequence) (does not change|changes)"))
    page = visitor.reload()
    expect(suspects).to_contain_text(re.compile("Dropping 1 (gene|sequence) (does not change|changes)"))
    expect(page.locator(".hypotheses")).to_contain_text("Over 30 genes")
    cleaned = zipfile.ZipFile(io.BytesIO(visitor.download(".suspects", "Cleaned alignments")))
    assert pd.read_csv(cleaned.open("removed.csv")).gene.tolist() == ["gene8"]
    assert visitor.download(".gene-tabs", "Tree for FigTree").decode() == bf.annotated_tree(expected)
    assert visitor.download(".gene-tabs", "Concordance factors for SNaQ").startswith(b"t1,t2,t3,t4,CF12_34")
    assert visitor.download(".gene-tabs", "Save the fits").startswith(b"SQLite")
    report = visitor.download(".gene-tabs", "Report (HTML)").decode()
    assert all(title in report for title in ("Branch by branch", "Suspects", "Hypotheses", "look at gene21"))

    visitor.press("Your tree and species")
    mine = {"name": "mine.tre", "mimeType": "text/plain", "buffer": b"((A,B),(C,D),(E,(F,Z)));"}
    page.locator(".tree-file input[type=file]").set_input_files(mine)
    expect(page.locator(".problem")).to_contain_text("G")
    page.locator(".tree-file input[type=file]").set_input_files(mine | {"buffer": b"((A,C),B,(D,E),(F,G));"})
    expect(page.locator(".figure-branch-tree")).to_contain_text("Your tree.")
