import ast
import asyncio
import dataclasses
from urllib.parse import parse_qsl

import holoviews as hv
import pandas as pd
import param
import pytest

import bfexplorer as bf
import bfexplorer.plots.style
from bfexplorer.dashboard.frame import controls
from bfexplorer.dashboard.frame.code import Variable, python_call
from bfexplorer.dashboard.frame.glossary import GLOSSARY, explained, tooltip
from bfexplorer.dashboard.frame.link import apply_query, to_query
from bfexplorer.dashboard.frame.outputs import Figure, Table
from bfexplorer.dashboard.frame.text import in_page_terms
from bfexplorer.dashboard.page import Page, Scenario
from bfexplorer.dashboard.simulate import SimulatePage
from bfexplorer.errors import InputError
from bfexplorer.models.substitution import SubstitutionModel

HOSTILE = "<b>=1+1</b>\"'\n</script>"


class Counting(Page):
    view_settings = ("colour",)
    genes = param.Integer(2)
    colour = param.String("blue")
    upload = param.Parameter(precedence=-1)

    def __init__(self, **settings):
        super().__init__(**settings)
        self.log = []

    async def run(self):
        if (genes := self.genes) < 1:
            raise InputError("Too few genes.")
        await asyncio.sleep(0.02)
        self.log.append(genes)

    def redraw(self):
        self.log.append(self.colour)


async def settled(page):
    while page.work.busy:
        await asyncio.sleep(0.005)


def test_a_change_cancels_outdated_work_and_a_view_setting_does_not():
    async def use():
        page = Counting()
        page.start()
        await asyncio.sleep(0.001)
        page.genes = 3
        page.genes = 4
        page.colour = "red"
        await settled(page)
        assert page.log == ["red", 4]

        page.genes = 0
        await settled(page)
        assert page.work.problem.text == "Too few genes."

        page.play(Scenario("Five", "Watch.", {"genes": 5}))
        page.work.stop()
        await asyncio.sleep(0.05)
        assert page.log == ["red", 4, "blue"]
        page.work.resume()
        await settled(page)
        assert (page.log[-1], page.work.problem.text) == (5, "")

    asyncio.run(use())


def test_settings_survive_a_link_and_uploads_stay_out_of_it():
    page, copy = Counting(genes=7, colour=HOSTILE, priors={"edge_rate": 5}, upload="mine"), Counting()
    query = to_query("counting", page, page.locker)
    assert not set(query) & set("<>\"'\\\n")
    assert apply_query(copy, dict(parse_qsl(query)) | {"upload": '"theirs"'}, copy.locker) == []
    assert (copy.genes, copy.colour, copy.seed, copy.upload) == (7, HOSTILE, page.seed, None)
    assert copy.chosen_priors() == bf.Priors(edge_rate=5)


@pytest.mark.parametrize("value", ["many", "2.5", "NaN", "[1]", "null", "true", "1e999", "9" * 30])
def test_one_unreadable_value_in_a_link_loses_no_other(value):
    page = Counting()
    assert apply_query(page, {"genes": value, "colour": "red"}, page.locker) == ["genes"]
    assert (page.genes, page.colour) == (2, "red")


@pytest.mark.parametrize("page", ["GenesPage", "CalibratePage", "TreeLengthPage"])
def test_pages_that_take_genes_offer_protein_models(page):
    menus = getattr(bf, page)().sidebar.select(controls.Menu)
    (offered,) = (menu.values for menu in menus if menu.label == "Substitution model")
    assert {"HKY+G", "WAG+F+G", "LG+C20+G"} <= {
        str(SubstitutionModel.parse(name)) for name in offered if name
    }


def test_pages_share_no_settings():
    first, second = Counting(), Counting()
    first.priors["edge_rate"] = 1
    assert second.priors == {}


def test_prior_boxes_edit_the_priors():
    page = Counting()
    boxes = {box.label: box for box in controls.prior_fields(page.param.priors)[1:]}
    boxes["Base frequencies"].value = "10, 10 10,10"
    assert page.chosen_priors() == bf.Priors(frequencies=(10,) * 4)
    boxes["Kappa"].value = "two"
    with pytest.raises(InputError, match="kappa takes 2 numbers"):
        page.chosen_priors()
    page.priors = {"edge_rate": 75}
    assert [box.value for box in boxes.values() if box.value] == ["75"]


def test_terms_get_one_tooltip_and_markup_stays_text():
    html = explained(f"Dissonance, dissonance, separate, SEPARATE {HOSTILE}")
    assert html.count("<abbr") == 2
    assert "<b>" not in html
    assert tooltip("Theta ratio") == GLOSSARY["theta ratio"]
    table = Table("Genes", filename="genes")
    table.show(pd.DataFrame({HOSTILE: [HOSTILE]}))
    assert "<b>" not in table.__panel__()[1].object


def test_copied_code_keeps_text_as_text():
    settings = bf.SimulationSettings(genes=3, height=bf.LogNormal(1, 2))
    call = ast.parse(python_call("f", Variable("genes"), HOSTILE, settings=settings), mode="eval").body
    assert (call.args[0].id, call.args[1].value) == ("genes", HOSTILE)
    assert eval(ast.unparse(call.keywords[0].value), {"bf": bf}) == settings


def test_every_scenario_and_preset_is_a_valid_simulation():
    page = SimulatePage()
    for scenario in page.scenarios:
        page.play(scenario)
        assert page.chosen_simulation().transferred_gene == (scenario.title == "One bad gene")
    page.sidebar[1].value = "as-printed"
    assert page.chosen_simulation() == bf.SimulationSettings.preset("as-printed")
    page.height = 0.5
    assert page.sidebar[1].value == "your own"


@pytest.mark.parametrize(
    ("page", "settings"),
    [
        ("SimulatePage", {"sites": 10**6}),
        ("CalibratePage", {"sites": "6x1000000"}),
        ("SweepPage", {"first": "sites", "first_values": "10, 1000000", "genes": 5}),
    ],
)
def test_no_page_simulates_more_than_a_shared_server_can_hold(page, settings):
    with pytest.raises(InputError, match="at most 20,000,000"):
        asyncio.run(getattr(bf, page)(**settings).run())


def test_a_figure_draws_only_its_newest_plot():
    figure = Figure("Curves", filename="curves")

    async def show_two():
        for height in (1, 2):
            figure.show(hv.Curve([height, height]))
        while not figure.__panel__().visible:
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.2)

    asyncio.run(asyncio.wait_for(show_two(), 60))
    (renderer,) = figure.__panel__()[1][0].object.renderers
    assert renderer.data_source.data["y"].tolist() == [2, 2]


def test_a_value_too_long_for_an_address_stays_with_its_browser():
    page = Counting(colour="blue," * 2000)
    query = dict(parse_qsl(address := to_query("counting", page, page.locker)))
    assert len(address) < 100
    mine, theirs = Counting(locker=page.locker), Counting()
    assert (apply_query(mine, query, mine.locker), mine.colour) == ([], page.colour)
    assert apply_query(theirs, query, theirs.locker) == ["colour"]


@pytest.mark.parametrize(
    ("name", "text", "meant"),
    [("height", "0,5", 0.5), ("height", " 1e-3", 0.001), ("sites", "2,000", 2000), ("se", "", None)],
)
def test_numbers_are_read_as_people_type_them(name, text, meant):
    assert controls.typed_number(SimulatePage.param[name], text) == meant


@pytest.mark.parametrize(
    ("name", "text"), [("height", "1,000"), ("height", "nan"), ("sites", "2,5"), ("sites", "")]
)
def test_what_is_not_one_number_is_refused(name, text):
    with pytest.raises(InputError):
        controls.typed_number(SimulatePage.param[name], text)


def test_copied_code_leaves_out_the_replicates_that_were_not_finished():
    page = SimulatePage()
    whole = bf.simulate(bf.SimulationSettings(4, 2, 30), replicates=3, model="JC", seed=1, jobs=1)
    stopped = dataclasses.replace(whole, replicates=whole.replicates[::2])
    variables = {"bf": bf, "dataclasses": dataclasses}
    exec(page._code_for(stopped, [0, 2]).replace("seed=1", "seed=1, jobs=1"), variables)
    assert variables["result"].replicates == stopped.replicates


def test_messages_name_the_page_s_controls_and_limits():
    assert (
        in_page_terms("Choose fewer taxa (--taxa) in a--taxa.")
        == "Choose fewer taxa (“Choose taxa”) in a--taxa."
    )
    with pytest.raises(InputError, match="from 1 to 20,000"):
        asyncio.run(SimulatePage(replicates=0).run())
