import io

import pandas as pd
import pytest
from playwright.sync_api import expect

import bfexplorer as bf


def test_a_sweep_fills_and_its_spec_code_and_file_repeat_it(visitor, tmp_path):
    page = visitor.open(page="sweep", first_values="0,5", taxa=4, genes=2, model="JC", replicates=1, seed=1)
    rows = page.locator(".table-sweep-cells tbody tr:visible")
    expect(rows).to_have_count(2)
    visitor.box("And also sweep").select_option("sites")
    expect(visitor.box("Over these")).to_have_value("100, 500, 2000")
    expect(rows).to_have_count(6)
    assert b"CONCATENATED" in visitor.download(".figure-sweep", "SVG")
    page.get_by_role("checkbox").uncheck()
    expect(page.get_by_text("Bars are 95% intervals")).to_be_visible()

    visitor.enter("Over", "0, -1")
    expect(page.locator(".problem")).to_contain_text("theta ratio must be")
    expect(rows).to_have_count(6)

    shown = pd.read_csv(io.BytesIO(visitor.download(".sweep-files", "Every replicate (CSV)")))
    (tmp_path / "spec.toml").write_bytes(visitor.download(".sweep-files", "Spec for the command line"))
    visitor.press("Copy as Python")
    expect(page.locator("textarea")).to_be_visible()
    variables = {}
    exec(page.locator("textarea").input_value().replace("seed=1,", "seed=1, jobs=1"), variables)
    for table in (bf.sweep(tmp_path / "spec.toml", jobs=1), variables["table"]):
        assert table.separate_log_ml.tolist() == pytest.approx(shown.separate_log_ml.tolist())

    visitor.press("Save or open")
    (tmp_path / "study.sqlite").write_bytes(visitor.download(".study-file", "Save this study"))
    visitor.open(page="sweep", seed=2)
    visitor.press("Save or open")
    page.locator(".study-file input[type=file]").set_input_files(tmp_path / "study.sqlite")
    expect(visitor.box("Over these")).to_have_value("100, 500, 2000")
    expect(rows).to_have_count(6)
    assert "theta_ratio_sd" not in visitor.query(), "a value that the file does not hold must not change"
    again = pd.read_csv(io.BytesIO(visitor.download(".sweep-files", "Every replicate (CSV)")))
    pd.testing.assert_frame_equal(again, shown)
