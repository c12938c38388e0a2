import asyncio
import io
from urllib.parse import parse_qsl, urlsplit

import pandas as pd
import pytest
from playwright.sync_api import expect

import bfexplorer as bf
from bfexplorer.dashboard.calibrate import CalibratePage
from bfexplorer.errors import InputError
from bfexplorer.execution.store import from_bytes

SMALL = {"page": "calibrate", "sites": "30,20", "model": "JC", "seed": 1}


def test_your_genes_are_marked_and_their_dissonance_tested(monkeypatch):
    monkeypatch.setattr("bfexplorer.dashboard.calibrate.dissonance.DEFAULT_REPLICATES", 19)
    genes = bf.simulate_genes(bf.SimulationSettings(taxa=4, genes=2, sites=50), seed=1).gene_set
    page = CalibratePage(genes=genes, model="JC", replicates=2, seed=1)

    async def use():
        await page.run()
        await page.dissonance.run()

    asyncio.run(use())
    options = {"model": "JC", "seed": 1, "jobs": 1}
    assert page.calibration == bf.calibrate(genes, replicates=2, **options)
    assert page.dissonance.test == bf.assess_dissonance(genes, replicates=19, **options)
    assert "assess_dissonance" in page.code()

    reopened = CalibratePage()

    async def reopen():
        await reopened._open([("study.sqlite", page.answer.files["study.sqlite"]())], added=False)
        while reopened.work.busy:
            await asyncio.sleep(0.02)

    asyncio.run(reopen())
    assert (reopened.calibration, reopened.dissonance.test) == (page.calibration, page.dissonance.test)
    with pytest.raises(InputError, match="only the browser that uploaded"):
        asyncio.run(CalibratePage(own=reopened.own).run())


def test_a_calibration_fills_downloads_and_reopens(visitor):
    page = visitor.open(**SMALL, replicates=20)
    expect(page.get_by_text("40 simulated data sets")).to_be_visible()
    expected = bf.calibrate(bf.Design(4, (30, 20)), replicates=20, model="JC", seed=1, jobs=1)
    expect(page.locator(".verdict:visible")).to_have_text(expected.verdict())
    expect(page.locator(".table-error-rates")).to_contain_text("SEPARATE")
    assert b"SEPARATE is true" in visitor.download(".figure-calibration", "SVG")
    table = pd.read_csv(io.BytesIO(visitor.download(".every-replicate", "Every replicate (CSV)")))
    assert table.log_bf.tolist() == pytest.approx(expected.to_frame().log_bf.tolist())

    visitor.enter("Gene lengths", "30")
    expect(page.locator(".problem")).to_contain_text("at least two genes")
    expect(page.get_by_text("40 simulated data sets")).to_be_visible()
    visitor.press("Copy as Python")
    expect(page.locator("textarea")).to_be_visible()
    variables = {}
    exec(page.locator("textarea").input_value().replace("seed=1,", "seed=1, jobs=1"), variables)
    assert variables["calibration"] == expected

    visitor.press("Save or open")
    saved = visitor.download(".study-file", "Save this study")
    assert len(from_bytes(saved).outcomes) == 40

    visitor.open(page="calibrate", replicates=5000)
    visitor.press("Stop")
    assert visitor.server.workers_idle()
    visitor.press("Save or open")
    for content, shown in [(b"#NEXUS", "not a bfexplorer study"), (saved, "40 simulated data sets")]:
        file = {"name": "study.sqlite", "mimeType": "application/octet-stream", "buffer": content}
        page.locator(".study-file input[type=file]").set_input_files(file)
        expect(page.get_by_text(shown)).to_be_visible()
    expect(page.locator(".verdict:visible")).to_have_text(expected.verdict())
    linked = dict(parse_qsl(urlsplit(page.url).query))
    assert linked == {name: str(value) for name, value in SMALL.items()} | {"replicates": "20"}
