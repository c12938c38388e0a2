import io
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

from bfexplorer.inference.mcmc.sampler import load_kernels

FOUR_PAIR = Path(__file__).parents[1] / "data" / "four_pair.nex"


@pytest.fixture(autouse=True, scope="module")
def compiled():
    load_kernels()  # so that no wait in the browser includes compiling


def test_treatments_fill_in_and_the_code_repeats_them(visitor):
    page = visitor.open(page="tree_length", ratio="1:20", sites=200, model="JC+G", seed=1)
    expect(page.get_by_text("over unlinked")).to_be_visible()
    expect(page.get_by_role("button", name="Stop")).to_be_hidden()
    shown = pd.read_csv(io.BytesIO(visitor.download(".table-tree-length", "CSV")))
    assert shown["treatment"].tolist() == ["fixed", "multipliers", "unlinked"]
    assert b"true length" in visitor.download(".figure-tree-length", "SVG")

    visitor.enter("True rates", "1:0")
    expect(page.locator(".problem")).to_contain_text("rate must be")
    expect(page.locator(".table-tree-length tbody tr:visible")).to_have_count(3)
    visitor.press("Copy as Python")
    expect(page.locator("textarea")).to_be_visible()
    variables = {}
    exec(page.locator("textarea").input_value(), variables)
    assert variables["result"].to_frame()["mean"].tolist() == pytest.approx(shown["mean"].tolist())


def test_an_upload_is_sampled_and_its_files_download(visitor):
    page = visitor.open(page="tree_length", data="upload", model="JC", treatments="multipliers", seed=1)
    expect(page.get_by_text("Drop aligned DNA")).to_be_visible()
    content = FOUR_PAIR.read_bytes().replace(b"gene2", b"'<b>=1+1</b>'")
    upload = {"name": "genes.nex", "mimeType": "application/octet-stream", "buffer": content}
    page.locator(".upload input[type=file]").set_input_files(upload)
    expect(page.locator(".table-tree-length-parameters")).to_contain_text("<b>=1+1</b>")
    archive = zipfile.ZipFile(io.BytesIO(visitor.download("body", "Trees and parameters (.t and .p)")))
    assert {"multipliers/run1.p", "multipliers/run4.t", "multipliers/consensus.tre"} < set(archive.namelist())


def test_the_other_studies(visitor):
    page = visitor.open(
        page="tree_length", study="bias", ratios="1:9", replicates=2, sites=100, model="JC", seed=1
    )
    expect(page.get_by_text("Under unlinked, tree length is off by")).to_be_visible()
    visitor.box("Study").select_option(label="Sensitivity to the edge prior")
    expect(page.get_by_text("under the most diffuse prior, of rate 1")).to_be_visible()
    visitor.box("Study").select_option(label="Mistaken heterotachy")
    expect(page.get_by_text("Summed over every topology, HETERO")).to_be_visible()
    expect(page.locator(".figure-partition-trees")).to_be_hidden()
