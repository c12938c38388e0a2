import asyncio
import io
import zipfile
from dataclasses import replace
from html import unescape

import pandas as pd
import panel as pn
import pytest
from awkward_genes import AWKWARD, NAMES, as_nexus, conflicting_genes
from genes_page_support import finish, repeat_until_shown
from playwright.sync_api import expect

import bfexplorer as bf
from bfexplorer.dashboard.genes import GenesPage
from bfexplorer.dashboard.genes.request import Request, TooMany
from bfexplorer.dashboard.genes.sources import load_source
from bfexplorer.data.exports.writing import to_fasta
from bfexplorer.models.sharing import MODELS
from bfexplorer.plots.congruence import CongruenceGraph
from bfexplorer.studies.analysis import Analysis

SMALL = {"page": "genes", "source": "no-information", "model": "JC", "seed": 1}
OPTIONS = {"model": "JC", "seed": 1, "jobs": 1}


def test_genes_from_python_give_the_study_s_result_and_its_code():
    genes = conflicting_genes()
    page = GenesPage(genes=genes, model="JC", seed=1, excluded={AWKWARD: "2-4"}, selected=[AWKWARD])
    finish(page)
    expected = bf.compare_pairs(bf.exclude_sites(genes, sites={AWKWARD: [2, 3, 4]}), **OPTIONS)
    assert page.result.to_dict() == expected.to_dict()
    variables = {"bf": bf, "your_genes": genes}
    exec(page.code(), variables)
    assert variables["result"].to_dict() == expected.to_dict()


def test_stopping_and_resuming_concatenated_loses_nothing(monkeypatch):
    monkeypatch.setattr("bfexplorer.dashboard.genes.analysis.REDRAW_SECONDS", 0)
    genes = bf.simulate_genes(bf.SimulationSettings(taxa=4, genes=12, sites=100), seed=1).gene_set
    page = GenesPage(genes=genes, model="JC", seed=1, comparison="concatenated,hetero")

    async def use():
        page.start()
        while page.work.busy and getattr(page.result, "concatenated", None) is None:
            await asyncio.sleep(0.01)
        page.work.stop()
        await asyncio.sleep(0.05)
        page.work.resume()
        while page.work.busy:
            await asyncio.sleep(0.02)

    asyncio.run(use())
    assert not page.work.problem.text
    assert page.result.to_dict() == bf.compare_pairs(genes, **OPTIONS).to_dict()


def test_one_gene_gives_its_marginal_likelihood():
    genes = conflicting_genes()
    page = GenesPage(genes=genes, chosen_genes=[AWKWARD], model="JC", seed=1)
    finish(page)
    assert page.result.to_dict() == bf.compare(genes.select(genes=[AWKWARD]), **OPTIONS).to_dict()


def test_too_many_taxa_are_refused_before_any_work():
    genes = conflicting_genes()
    tall = tuple(replace(gene, states=gene.states.repeat(70, axis=0)) for gene in genes.genes)
    page = GenesPage(genes=bf.GeneSet(tuple(f"t{n}" for n in range(280)), tall))
    with pytest.raises(TooMany, match="280 taxa, and the limit is 256"):
        asyncio.run(page.run())


@pytest.mark.parametrize(
    ("source", "verdict"),
    [
        ("no-conflict", "concatenate"),
        ("radiation", "conflict"),
        ("no-information", "too little information"),
        ("bad-gene", "conflict"),
        ("heterobathy", "same topology"),
    ],
)
def test_each_lesson_shows_what_it_promises(source, verdict):
    assert bf.compare(load_source(source), relative=0.05, seed=1, jobs=1).verdict.kind == verdict


def test_excluded_sites_follow_a_split_by_codon_and_back():
    genes = conflicting_genes()
    first, second = genes.names[:2]
    request = Request(genes, "", [first, second], None, True, {second: "2, 4"}, Analysis(), MODELS, 1)
    assert request.excluded == {"pos1": [134 + 2], "pos2": [133 + 1]}  # after the first gene's 400 sites
    expected = bf.exclude_sites(genes.select(genes=[first, second]), sites={second: [2, 4]}).by_codon()
    assert [g.states.tolist() for g in request.genes.genes] == [g.states.tolist() for g in expected.genes]
    assert request.excluding({"pos3": "1", "pos1": ""}) == {first: "3", second: "2"}


def test_a_question_whose_model_was_not_computed_is_not_answered():
    settings = {"models": "hetero,separate", "comparison": "concatenated,hetero"}
    page = GenesPage(genes=conflicting_genes(), model="JC", seed=1, **settings)
    finish(page)
    text = " ".join(pane.object for pane in page.body.select(pn.pane.HTML) if pane.visible)
    assert "not among the models compared" in text and "0 of 6 pairs" not in text


def test_tree_samples_with_different_taxa_are_compared_on_those_they_share():
    page = GenesPage()
    files = [("one.tre", "((a,b),(c,d),e);\n" * 8), ("two.tre", "((a,c),(b,d),f);\n" * 8)]

    async def use():
        await page.take_files(files)
        while page.work.busy:
            await asyncio.sleep(0.02)

    asyncio.run(use())
    assert sorted(page.result.taxa) == ["a", "b", "c", "d"]
    assert "0.69315" in page.result.verdict()  # ln 2


def expect_hover_text(visitor, place, x, y, text):
    tooltip = visitor.page.locator(".bk-tooltip-content:visible", has_text=text).first
    repeat_until_shown(lambda: visitor.page.mouse.move(*visitor.data_point(place, x, y), steps=3), tooltip)


def test_upload_verdict_edge_and_downloads_keep_names_as_text(visitor):
    genes = conflicting_genes()
    expected = bf.compare_pairs(genes, **OPTIONS)
    page = visitor.open(**SMALL)
    verdict = page.locator(".verdict:visible")
    expect(verdict).to_contain_text("Too little information")

    visitor.upload({"first.nex": as_nexus(genes, NAMES[:2]), "second.nex": as_nexus(genes, NAMES[2:])})
    expect(verdict).to_have_text(f"Conflict among these 4 genes. {expected.overall.verdict.advice}")
    expect(page.get_by_text(expected.overall.verdict.text)).to_be_visible()

    visitor.upload({"ragged.fasta": ">a\nACGT\n>b\nAC\n>c\nACGT\n>d\nACGT\n"})
    expect(page.locator(".problem")).to_contain_text("ragged.fasta")
    expect(verdict).to_contain_text("these 4 genes")

    points = CongruenceGraph(expected).points
    expect_hover_text(visitor, ".figure-congruence-graph", *points[0], AWKWARD)
    expect_hover_text(visitor, ".figure-heat-map", 0.5, -3.5, AWKWARD)
    repeat_until_shown(
        lambda: visitor.click_data(".figure-congruence-graph", *(0.6 * points[0] + 0.4 * points[1])),
        page.get_by_text(f"A closer look at {AWKWARD} and {NAMES[1]}"),
    )
    expect(page.get_by_text(f"Sites of {NAMES[1]}")).to_be_visible()
    assert AWKWARD in unescape(visitor.download(".figure-congruence-graph", "SVG").decode())
    assert NAMES[1] in unescape(visitor.download(".figure-conflict-trees", "SVG").decode())
    assert visitor.download(".figure-heat-map", "PDF").startswith(b"%PDF")
    visitor.press("Groups")
    members = pd.read_csv(io.BytesIO(visitor.download(".table-members", "CSV")))
    assert {name.removeprefix("'") for name in members.gene} == set(NAMES)
    assert not members.gene.str.startswith("=").any()
    files = visitor.download(".checks-pair", "MrBayes stepping-stone files")
    assert len(zipfile.ZipFile(io.BytesIO(files)).namelist()) == 3

    visitor.press("Run the bootstrap test")
    expect(page.get_by_text("test rejects one topology")).to_be_visible()
    visitor.press("Try other priors")
    expect(page.get_by_text("(conflict) holds under all")).to_be_visible()
    report = visitor.download(".gene-tabs", "Report (HTML)").decode()
    assert "Leigh et al." in report and AWKWARD in unescape(report) and "<b>" not in report
    visitor.press("Choose genes")
    expect(page.locator(".choose-genes").get_by_text(AWKWARD)).to_be_visible()
    assert page.locator("b", has_text="=1+1").count() == 0

    visitor.box(f"Sites to exclude from {AWKWARD}").fill("1-9999")
    visitor.press("Exclude and recompute")
    expect(page.locator(".problem")).to_contain_text("no site 9999")
    visitor.box(f"Sites to exclude from {AWKWARD}").fill("1-395")
    visitor.press("Exclude and recompute")
    expect(page.get_by_text("With every site: Conflict")).to_be_visible()
    expect(page.get_by_text(f"Excluded from {AWKWARD}: 395 sites (1-395)").first).to_be_visible()
    without = bf.compare_pairs(bf.exclude_sites(genes, sites={AWKWARD: range(1, 396)}), **OPTIONS)
    expect(page.get_by_text(without.overall.verdict.text)).to_be_visible()
    visitor.press("Table of sites")
    sites = pd.read_csv(io.BytesIO(visitor.download(".table-sites", "CSV")))
    assert sites.site[sites.gene == AWKWARD].tolist() == [396, 397, 398, 399, 400]


def test_a_subset_of_taxa_tree_samples_and_calibration(visitor):
    genes = conflicting_genes()
    tall = [replace(gene, states=gene.states[[0, 1, 2, 3] * 65]) for gene in genes.genes[:2]]
    taxa = tuple(f"t{n}" for n in range(260))
    page = visitor.open(**SMALL)
    visitor.upload({f"{n}.fasta": to_fasta(bf.GeneSet(taxa, (gene,))) for n, gene in enumerate(tall)})
    expect(page.locator(".problem")).to_contain_text("260 taxa, and the limit is 256")
    for taxon in taxa[:4]:
        page.locator(".choose-taxa").get_by_text(taxon, exact=True).click()
    page.locator(".choose-taxa").get_by_role("button", name="Apply").click()
    expect(page.locator(".verdict:visible")).to_contain_text("Conflict among these two genes")

    visitor.press("Second opinions")
    visitor.press("Calibrate for my data")
    expect(page.get_by_text("Like your genes")).to_be_visible()
    visitor.go_to("Genes")

    visitor.upload({"one.tre": "((a,b),(c,d));\n" * 8, "two.tre": "((a,c),(b,d));\n" * 8})
    expect(page.locator(".verdict:visible")).to_contain_text("0.69315")  # ln 2
    expect(page.locator(".table-clades")).to_contain_text("c, d")
