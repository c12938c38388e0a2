import csv
import io
import time

from browser_support import POINTS, Visitor
from playwright.sync_api import expect

SMALL = {"taxa": 4, "genes": 3, "sites": 200, "model": "JC", "seed": 5}


def rows(visitor):
    text = visitor.download("main", "Every replicate (CSV)").decode()
    return list(csv.DictReader(io.StringIO(text)))


def test_the_plot_fills_restarts_stops_and_survives_bad_settings(visitor):
    page = visitor.open(seed=1)
    first = visitor.points(at_least=4)
    expect(page.locator(".status")).to_contain_text("Simulating")
    expect(page.locator(".verdict")).to_contain_text("simulated replicates")

    visitor.move_slider("theta_ratio", 0.99)
    page.wait_for_function(f"old => !{POINTS}.some(point => String(point) == String(old))", arg=first[0])
    visitor.points(at_least=2)
    assert "theta_ratio=9." in page.url

    visitor.press("Stop")
    expect(page.locator(".status")).to_have_text("Stopped")
    assert visitor.server.workers_idle()
    kept = visitor.points()

    visitor.press("Resume")
    assert all(point in visitor.points(at_least=len(kept) + 1) for point in kept)

    # Settings are checked in this order, so each new fault hides the one before.
    for label, value, words in [
        ("Theta ratio", -1, "theta ratio must be"),
        ("Genes", 0, "number of genes must be"),
        ("Taxa", 3, "number of taxa must be"),
    ]:
        visitor.enter(label, value)
        expect(page.locator(".problem")).to_contain_text(words)
        assert all(point in visitor.points() for point in kept)
    assert visitor.server.workers_idle()


def test_a_link_restores_a_result_that_can_be_explored_and_taken_away(visitor):
    page = visitor.open(**SMALL, replicates=6, height="tall")
    expect(page.locator(".problem")).to_contain_text("height could not be read")
    points = visitor.points(at_least=6)
    expect(page.locator(".table-wins")).to_be_visible()
    table = rows(visitor)
    assert [[int(row["replicate"]), float(row["dissonance"])] for row in table] == [
        [n, y] for n, _, y in points
    ]
    assert b"SEPARATE" in visitor.download(".figure-scatter", "SVG")

    number, x, y = max(points, key=lambda point: point[2])
    visitor.click_data(".figure-scatter", x, y)
    likelihoods = page.locator(".table-marginal-likelihoods")
    expect(likelihoods).to_contain_text(f"{float(table[int(number)]['hetero_log_ml']):.2f}")
    for figure in ("gene-trees", "posteriors", "topologies", "congruence"):
        expect(page.locator(f".figure-{figure} .bk-Figure")).to_be_visible()
    assert visitor.download(".figure-gene-trees", "PDF").startswith(b"%PDF")

    visitor.press("Copy as Python")
    expect(page.locator("textarea")).not_to_have_value("")
    namespace = {}
    exec(page.locator("textarea").input_value().replace("seed=5", "seed=5, jobs=1"), namespace)
    assert [each.dissonance for each in namespace["result"].replicates] == [y for _, _, y in points]

    visitor.press("Save or open")
    saved = visitor.download(".study-file", "Save this study")
    page.reload()
    assert visitor.points(at_least=6) == points
    expect(likelihoods).to_be_visible()

    visitor.press("Too little information")
    expect(page.locator(".watch")).to_contain_text("say nothing")
    expect(visitor.box("Taxa")).to_have_value("6")
    visitor.upload_study(b"not a study")
    expect(page.locator(".problem")).to_contain_text("not a bfexplorer study")
    visitor.upload_study(saved)
    expect(visitor.box("Taxa")).to_have_value("4")
    expect(page.locator(".verdict")).to_contain_text("Of 6 simulated")
    page.wait_for_function(f"{POINTS}.length == 6")  # the plot changes in a later message than the text
    assert visitor.points(at_least=6) == points


def test_leaving_the_page_or_closing_the_tab_frees_the_workers(browser, server):
    visitor = Visitor(browser, server, color_scheme="dark")
    page = visitor.open(**SMALL, replicates=20_000)
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    visitor.press("Light / dark")
    expect(page.locator("html")).to_have_attribute("data-theme", "light")
    visitor.points(at_least=1)

    visitor.go_to("Calibrate")
    expect(page.locator("h1")).not_to_contain_text("deep coalescence")
    visitor.press("Stop")
    assert server.workers_idle()
    assert "page=calibrate" in page.url

    visitor.go_to("Simulate")
    visitor.points(at_least=len(visitor.points(at_least=1)) + 1)
    visitor.close()
    closed = time.monotonic()
    assert server.workers_idle()
    assert time.monotonic() - closed < 14, "it took the session's own expiry to stop the work"
    assert not visitor.faults
