"""Connections, restarts, reloads, Back and Forward, in a real browser."""

import io
import re
from pathlib import Path

import pandas as pd
from awkward_genes import NAMES, as_nexus, conflicting_genes
from browser_support import POINTS, Visitor
from playwright.sync_api import expect

from bfexplorer.dashboard.frame.locker import Log
from bfexplorer.data.exports.writing import to_fasta
from bfexplorer.data.genes import GeneSet

SMALL = {"taxa": 4, "genes": 2, "sites": 111, "model": "JC"}
KEEP_SOCKET = """const send = WebSocket.prototype.send
WebSocket.prototype.send = function (data) { window.socket = this; send.call(this, data) }"""


def logs(server):
    return {path: path.read_bytes() for path in server.kept.rglob("log")}


def test_a_cut_connection_a_restart_and_a_reload_lose_and_repeat_nothing(visitor):
    server, before = visitor.server, logs(visitor.server)
    visitor.page.add_init_script(KEEP_SOCKET)
    page = visitor.open(**SMALL, replicates=20_000, seed=41)
    alert, points = page.locator("#connection"), visitor.points(at_least=3)

    def carries_on():
        expect(alert).to_be_hidden()
        nonlocal points
        earlier, points = points, visitor.points(at_least=len(points) + 2)
        assert all(point in points for point in earlier)
        expect(page.locator(".status")).to_contain_text("Simulating")

    visitor.context.set_offline(True)
    page.evaluate("socket.close()")
    expect(alert).to_contain_text("Reconnecting")
    expect(page.locator(".status")).to_be_hidden()
    visitor.context.set_offline(False)
    carries_on()

    server.kill()
    expect(alert).to_contain_text("Reconnecting")
    server.start()
    carries_on()

    visitor.reload()
    carries_on()

    visitor.press("Stop")
    expect(page.locator(".status")).to_have_text("Stopped")
    server.process.suspend()  # as when Wi-Fi drops, which closes no socket
    try:
        expect(alert).to_contain_text("not answering")
    finally:
        server.process.resume()
    expect(alert).to_be_hidden()
    (log,) = logs(server).keys() - before.keys()
    numbers = [outcome.index for outcome in Log(log).read()]
    assert len(set(numbers)) == len(numbers) >= len(points)


def test_back_and_forward_keep_settings_seed_scenario_and_theme(visitor):
    page = visitor.open(**SMALL, replicates=3, seed=42, theme="dark")
    visitor.enter("Seed", "")
    page.wait_for_function("!/seed=42(&|$)/.test(location.search)")
    address = visitor.query()
    expect(visitor.box("Seed")).to_have_value(address["seed"])
    expect(page.locator(".stale")).to_be_hidden()
    points = visitor.points(at_least=3)

    visitor.press("Too little information")
    expect(page.locator(".watch")).to_contain_text("say nothing")
    assert visitor.query()["replicates"] == "3"
    visitor.go_to("Sweep")
    visitor.reload()
    visitor.go_to("Simulate")
    expect(page.locator(".watch")).to_contain_text("say nothing")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")

    page.evaluate("history.go(-3)")
    expect(visitor.box("Sites")).to_have_value("111")
    assert visitor.query() == address
    assert visitor.points(at_least=3) == points
    page.evaluate("history.forward()")
    expect(page.locator(".watch")).to_contain_text("say nothing")


def test_uploads_and_choices_are_kept_for_their_browser_alone_until_deleted(visitor, browser):
    genes, server = conflicting_genes(), visitor.server
    first, second, third = NAMES[1:]
    page = visitor.open(page="genes", source="own", model="JC", seed=43)
    expect(page.get_by_role("button", name="CSV")).to_have_count(0)
    visitor.upload({"gene10.nex": as_nexus(genes, [second]), "gene2.nex": as_nexus(genes, [first])})
    verdict = page.locator(".verdict:visible")
    expect(verdict).to_contain_text(re.compile("(two|2) genes"))
    assert visitor.code().index("gene2.nex") < page.locator("textarea").input_value().index("gene10.nex")

    visitor.box("Look at").select_option(first)
    visitor.box("against").select_option(second)
    expect(visitor.box(f"Sites to exclude from {second}")).to_be_visible()
    visitor.box(f"Sites to exclude from {first}").fill("1-400")
    visitor.press("Exclude and recompute")
    expect(page.locator(".problem")).to_contain_text("every site")
    assert "excluded" not in visitor.query()
    visitor.box(f"Sites to exclude from {first}").fill("1-6")
    visitor.press("Exclude and recompute")
    expect(page.get_by_text("6 sites (1-6)").first).to_be_visible()

    page.get_by_role("checkbox", name="Add to the files already read").check()
    visitor.upload({"more.nex": as_nexus(genes, [third])})
    expect(verdict).to_contain_text("3 genes")
    expect(page.get_by_text("6 sites (1-6)").first).to_be_visible()
    page.locator(".gene-tabs").get_by_role("button", name="Methods").click()
    visitor.press("Run the bootstrap test")
    expect(page.locator(".figure-bootstrap")).to_be_visible()
    expect(page.locator(".gene-tabs")).to_contain_text("Leigh")
    expect(page.get_by_role("button", name="Stop")).to_be_hidden()

    kept, found = logs(server), verdict.inner_text()
    visitor.reload()
    expect(verdict).to_have_text(found)
    expect(page.locator(".figure-bootstrap")).to_be_visible()
    expect(page.get_by_role("button", name="Stop")).to_be_hidden()
    assert logs(server) == kept, "something was computed again"

    stranger, address = Visitor(browser, server), visitor.query()
    stranger.open(**address)
    expect(stranger.page.locator(".problem")).to_contain_text("only the browser that uploaded")
    expect(stranger.page.locator(".verdict:visible")).to_have_count(0)
    stranger.close()

    visitor.press("Your files and results")
    with page.expect_navigation():
        visitor.press("Delete all of mine")
    visitor.open(**address)
    expect(page.locator(".problem")).to_contain_text("only the browser that uploaded")
    assert not any(b"gene10.nex" in content for content in logs(server).values())


def test_a_result_is_marked_when_stale_and_its_code_gives_just_what_is_shown(visitor):
    page = visitor.open(**SMALL, replicates=20_000, seed=44)
    visitor.points(at_least=2)
    visitor.enter("Taxa", 3)
    expect(page.locator(".stale")).to_contain_text("earlier settings of: taxa")
    shown = pd.read_csv(io.BytesIO(visitor.download("main", "Every replicate (CSV)")))
    page.wait_for_function(f"{POINTS}.length == {len(shown)}")
    variables = {}
    exec(visitor.code().replace("seed=44", "seed=44, jobs=1"), variables)
    assert [each.replicate for each in variables["result"].replicates] == shown.replicate.tolist()
    visitor.press("Restore its settings")
    expect(visitor.box("Taxa")).to_have_value("4")
    expect(page.locator(".stale")).to_be_hidden()


def test_a_public_example_downloads_once(visitor, public_files):
    page = visitor.open(page="genes", source="finch", model="JC", seed=45)
    expect(page.locator(".problem")).to_contain_text("could not be downloaded")
    served = public_files[0] / "owner" / "name" / "commit" / "finch.nex"
    served.parent.mkdir(parents=True)
    served.write_bytes((Path(__file__).parents[1] / "data" / "four_pair.nex").read_bytes())
    for _ in range(2):
        visitor.reload()
        expect(page.get_by_text("Data from Jennings").first).to_be_visible()
        expect(page.locator(".verdict:visible")).to_contain_text(re.compile("(two|2) genes"))
        served.unlink(missing_ok=True)


def test_a_dropped_folder_is_read_past_its_readme_once_near_names_are_settled(visitor, tmp_path):
    genes, folder = conflicting_genes(), tmp_path / "genes"
    folder.mkdir()
    (folder / "README.txt").write_text("Aligned with MAFFT.")
    for number, last in enumerate(["Podarcis_muralis", "Podarcis_muralis", "Podarcis_murallis"]):
        taxa = ("Gallus_gallus", "Homo_sapiens", "Emys_orbicularis", last)
        (folder / f"gene{number}.fasta").write_text(to_fasta(GeneSet(taxa, (genes.genes[number],))))
    page = visitor.open(page="genes", source="own", model="JC", models="hetero,separate", seed=46)
    chooser = page.locator(".upload input[type=file]")
    chooser.evaluate("input => input.webkitdirectory = true")
    chooser.set_input_files(folder)
    page.get_by_role("checkbox", name="murallis is Podarcis").check()
    visitor.press("Join those ticked")
    expect(page.get_by_text("4 taxa, 3 genes")).to_be_visible()
    visitor.reload()
    expect(page.get_by_text("4 taxa, 3 genes")).to_be_visible()
    assert "names={'Podarcis_murallis': 'Podarcis_muralis'}" in visitor.code()
