"""Phones, keyboards and screen readers."""

import re

import pytest
from playwright.sync_api import expect

# The width of each plot's frame, without its axes and legend, and how far the page scrolls sideways.
WIDTHS = """[...Bokeh.index.all_views()].filter(view => view.frame && view.el.clientWidth)
    .map(view => view.frame.bbox.width)"""
OVERFLOW = (
    "Math.max(...[...document.querySelectorAll('html, nav, main')].map(e => e.scrollWidth - e.clientWidth))"
)


@pytest.mark.parametrize(
    ("query", "last"),
    [
        ({"taxa": 4, "genes": 3, "sites": 200, "replicates": 2, "replicate": 0}, "congruence"),
        ({"page": "genes", "source": "no-information", "models": "hetero,separate"}, "heat-map"),
        ({"page": "calibrate", "sites": "30,20", "replicates": 5}, "reliability"),
        ({"page": "sweep", "first_values": "0,5", "taxa": 4, "genes": 2, "replicates": 1}, "sweep"),
        ({"page": "tree_length", "ratio": "1:20", "sites": 200, "model": "JC+G"}, "first-parameter"),
    ],
)
def test_plots_are_wide_enough_on_a_phone_and_stay_in_sight_of_the_settings(visitor, query, last):
    visitor.page.set_viewport_size({"width": 390, "height": 800})
    page = visitor.open(**{"model": "JC", "seed": 1, **query})
    expect(page.locator(f".figure-{last} .bk-Figure")).to_be_visible()
    expect(page.get_by_role("button", name="Stop")).to_be_hidden()
    page.wait_for_function(f"Math.min(...{WIDTHS}) >= 240")
    assert min(each.bounding_box()["width"] for each in page.locator(".bk-Figure:visible").all()) >= 280
    assert page.evaluate(OVERFLOW) <= 0
    page.get_by_role("button", name="Settings", exact=True).click()
    expect(page.locator("aside select:visible").first).to_be_in_viewport()
    expect(page.get_by_role("button", name="Copy as Python")).to_be_in_viewport()


def test_boxes_take_what_people_type_and_controls_have_names_and_help(visitor):
    page = visitor.open(taxa=4, genes=2, sites=50, model="JC", replicates=1, seed=1)
    height = page.get_by_role("textbox", name="Tree height", exact=True)
    height.click()
    height.press("ArrowDown")
    page.mouse.wheel(0, 100)
    expect(height).to_have_value("0.05")
    visitor.enter("Tree height", "0,5")
    expect(height).to_have_value("0.5")
    expect(visitor.box("Height sd")).to_have_value("2.2")
    visitor.enter("Sites", "many")
    expect(page.locator(".problem")).to_contain_text("Sites must be a whole number")
    expect(visitor.box("Sites")).to_have_value("50")

    expect(page.get_by_role("checkbox", name="Heterotachy")).to_be_visible()
    page.get_by_role("slider", name="Theta ratio").press("ArrowRight")
    expect(page).to_have_url(re.compile("theta_ratio="))
    height.press("Shift+Tab")
    expect(page.get_by_role("tooltip")).to_contain_text("from the species tree's root")
    with page.expect_download() as pending:
        page.locator(".figure-scatter").get_by_role("button", name="PNG").press("Enter")
    assert pending.value.path().read_bytes().startswith(b"\x89PNG")
