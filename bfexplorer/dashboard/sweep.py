"""The Sweep page."""

from dataclasses import replace
from functools import partial
from typing import Any

import param

from bfexplorer.dashboard.frame import controls
from bfexplorer.dashboard.frame.code import finished_part, python_call
from bfexplorer.dashboard.frame.outputs import Figure, Table
from bfexplorer.dashboard.frame.text import Text
from bfexplorer.dashboard.page import Answer, Scenario
from bfexplorer.dashboard.replicating import check_bases
from bfexplorer.dashboard.simulating import DISTRIBUTED, SimulatingPage, page_parameters
from bfexplorer.data.exports.csv_tables import to_csv
from bfexplorer.errors import InputError
from bfexplorer.execution.plan import Plan, choose_seed
from bfexplorer.execution.store import StoredStudy
from bfexplorer.models.sharing import parse_models
from bfexplorer.plots.sweep import QUANTITIES, WINS, cells_curves, cells_heat_map
from bfexplorer.studies.analysis import Analysis
from bfexplorer.studies.coalescent.sweep import SweepStudy
from bfexplorer.studies.coalescent.sweep_result import Sweep
from bfexplorer.studies.coalescent.sweep_spec import SweepSpec, format_values, parameter_name, parse_values

MAX_VALUES = 20
NOTHING = "nothing"
CSV, SPEC = "sweep-replicates.csv", "sweep.toml"

# Choosing a parameter fills in these values, for the visitor to edit.
_USUAL_VALUES = {
    "theta_ratio": "0.01, 0.1, 0.3, 1, 3",
    "height": "0.001, 0.01, 0.05, 0.2",
    "genes": "2, 4, 8",
    "sites": "100, 500, 2000",
    "taxa": "4, 5, 6",
    "simulating_model": "JC, HKY+G, GTR+G",
    "model": "JC, HKY+G, GTR+G",
    "heterotachy": "false, true",
    "heterotachy_sd": "0.1, 0.5, 1",
    "transferred_gene": "false, true",
    "gene_flow": "0, 0.1, 0.3",
    "shape": "0.2, 1, 5",
    "kappa": "1, 2, 8",
    "invariant": "0, 0.3, 0.6",
}
_MENU = {parameter_name(name): name for name in _USUAL_VALUES}
_VALUES_DOC = f"Up to {MAX_VALUES} values, with commas between them."


def _check_fits(spec: SweepSpec) -> None:
    if len(spec.grid) > 2 or max(map(len, spec.grid.values())) > MAX_VALUES:
        raise InputError(
            f"This page shows one or two parameters, of up to {MAX_VALUES} values each. "
            "For more, use Python or the command line."
        )
    cells = (spec.cell(number).simulation for number in range(spec.size))
    check_bases(max(each.taxa * each.genes * each.sites for each in cells))


class SweepPage(SimulatingPage):
    question = "Under which conditions does each model win?"
    view_settings = ("quantity", "heat_map")
    scenarios = (
        Scenario(
            "Theta ratio by tree height",
            "Conflict needs both deep coalescence and enough substitutions to reveal it.",
            {"second": "height", "second_values": _USUAL_VALUES["height"], "replicates": 20},
        ),
        Scenario(
            "Longer genes",
            "The gene trees differ as much at every length, but longer genes expose it.",
            {"first": "sites", "first_values": "50, 200, 800, 3200", "theta_ratio": 1.0},
        ),
        Scenario(
            "More heterotachy",
            "All genes have one topology. Watch HETERO take over from CONCATENATED.",
            {
                "first": "heterotachy_sd",
                "first_values": "0, 0.25, 0.5, 1, 2",
                "heterotachy": True,
                "theta_ratio": 0.0,
            },
        ),
    )

    first: Any = param.Selector(objects=_MENU, label="Sweep", doc="The parameter along the horizontal axis.")
    first_values = param.String(_USUAL_VALUES["theta_ratio"], label="Over", doc=_VALUES_DOC)
    second: Any = param.Selector(
        objects={NOTHING: NOTHING, **_MENU}, label="And also sweep", doc="A second parameter makes a grid."
    )
    second_values = param.String("", label="Over these", doc=_VALUES_DOC)
    replicates = param.Integer(50, label="Replicates per grid point")
    quantity = param.String(WINS, label="Show")
    heat_map = param.Boolean(True, label="As a heat map")

    # Smaller than the paper's data sets, so that a whole grid fills while one watches.
    taxa = param.Integer(5, label="Taxa")
    genes = param.Integer(4, label="Genes")
    sites = param.Integer(500, label="Sites")
    theta_ratio_sd = param.Number(0.0, label="Theta sd")
    height_sd = param.Number(0.0, label="Height sd")

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._figure = Figure("Simulated replicates at each grid point", filename="sweep")
        self._verdict = Text(kind="verdict")
        self._caveats = Text(kind="note")
        self._cells = Table("Grid points (the CSV adds the intervals)", filename="sweep-cells", rows=60)
        self._cells.exported = lambda: self.result.cells

    def controls(self) -> list[Any]:
        setting, field = self.param, controls.field
        only_with_two = [field(setting.second_values), field(setting.heat_map)]

        def show(*events: Any) -> None:
            for control in only_with_two:
                control.visible = self.second != NOTHING

        show()
        self.param.watch(show, "second")
        return [
            self._parameter_menu("first"),
            field(setting.first_values),
            self._parameter_menu("second"),
            only_with_two[0],
            field(setting.replicates),
            controls.select(setting.quantity, {label: name for name, label in QUANTITIES.items()}),
            only_with_two[1],
            controls.fold("What is held fixed", self._fixed_controls),
            controls.fold("Analysis", self._analysis_controls),
            self.saving_controls(),
        ]

    def results(self) -> list[Any]:
        files = controls.wrapping(
            self.download("Every replicate (CSV)", CSV),
            self.download("Spec for the command line", SPEC),
            css_classes=["sweep-files"],
        )
        return [self._figure, self._verdict, self._caveats, self._cells, files]

    async def run(self) -> None:
        study = SweepStudy(self._spec())
        rows: dict[int, dict[str, Any]] = {}
        plan = study.plan()
        async for outcomes in self.work.outcomes("Simulating", plan, shared=True):
            # A failed replicate is tried again on Resume, so its row may change.
            new = [each for each in outcomes if each.index not in rows or rows[each.index]["error"]]
            rows |= {outcome.index: study.read(outcome) for outcome in new}
            result = study.result(rows.values())
            files: dict[str, Any] = {CSV: partial(to_csv, result.table), SPEC: result.spec.to_toml}
            self.present_replicates(Answer(result, partial(self._code_for, result), files), plan, outcomes)
            self._verdict.show(self.result.verdict() if rows else "")
            self._caveats.show(self.result.caveats())
            self._cells.show(self.result.tables()[0] if rows else None)
            self.redraw()

    def restore(self, stored: StoredStudy, extras: dict[str, Any]) -> tuple[Plan, dict[str, Any]]:
        study = SweepStudy.from_stored(stored)
        spec = study.spec
        _check_fits(spec)
        for outcome in stored.outcomes:
            study.read(outcome)
        (first, first_values), (second, second_values) = [*spec.grid.items(), (NOTHING, ())][:2]
        unsaved = {
            *spec.grid,
            *(f"{name}_sd" for name in spec.grid.keys() & DISTRIBUTED),
        }  # as they are swept
        return study.plan(), {
            **{
                name: value for name, value in page_parameters(spec.simulation).items() if name not in unsaved
            },
            **spec.analysis.changes(),
            "first": first,
            "first_values": format_values(first_values),
            "second": second,
            "second_values": format_values(second_values),
            "models": ",".join(spec.models),
            "replicates": spec.replicates,
            "seed": spec.seed,
        }

    def redraw(self) -> None:
        if not self.result:
            return
        spec = self.result.spec
        levels, quantity = spec.levels(), self._shown_quantity(self.result)
        draw = cells_heat_map if self._as_heat_map(spec) else cells_curves
        layers = levels, spec.models, quantity
        self._figure.show(partial(draw, self.result.cells, *layers), layers=(draw, *layers))
        fixed = {"taxa", "genes", "sites", "height", "theta_ratio", "simulating_model"} - spec.grid.keys()
        held = [
            f"{parameter_name(name)} {value}"
            for name, value in vars(spec.simulation).items()
            if name in fixed
        ]
        marks = "Brackets" if draw is cells_heat_map else "Bars"
        instead = "The model chosen under “Show” is not among those compared, so all wins are shown. "
        self._figure.caption.show(
            instead * (quantity != self.quantity)
            + f"{marks} are 95% intervals. Held fixed: {', '.join(held)}."
        )

    def _code_for(self, result: Sweep) -> str:
        if result.table.empty:
            return ""
        spec = result.spec
        rounds, unfinished = finished_part(result.table["replicate"].tolist(), spec.size)
        call = python_call(
            "sweep",
            spec.to_dict()["grid"],
            replicates=rounds,
            simulation=spec.simulation,
            models=spec.models,
            **spec.analysis.keywords(),
            seed=spec.seed,
        )
        if unfinished:
            call += f"\ntable = table[~table.replicate.isin({unfinished})]  # unfinished on the page"
        view = f"quantity={self._shown_quantity(result)!r}, heat_map={self._as_heat_map(spec)}"
        return f"table = {call}\nprint(bf.sweep_cells(table))\nbf.sweep_plot(table, {view})"

    def _spec(self) -> SweepSpec:
        if self.first == self.second:
            raise InputError("Choose two different parameters to sweep.")
        typed = {self.first: self.first_values, self.second: self.second_values}
        spec = SweepSpec(
            {name: parse_values(text) for name, text in typed.items() if name != NOTHING},
            self.chosen_simulation(),
            Analysis(self.model, self.chosen_priors(), self.se),
            parse_models(self.models),
            1,
            choose_seed(self.seed),
        )
        _check_fits(spec)
        return replace(spec, replicates=self.chosen_replicates(spec.size))

    def _shown_quantity(self, result: Sweep) -> str:
        """The one chosen, unless its model has since been left out."""
        return self.quantity if self.quantity in result.cells else WINS

    def _as_heat_map(self, spec: SweepSpec) -> bool:
        return self.heat_map and len(spec.grid) == 2

    def _parameter_menu(self, name: str) -> Any:
        return controls.select(
            self.param[name], also=lambda swept: {f"{name}_values": _USUAL_VALUES.get(swept, "")}
        )

    def _fixed_controls(self) -> list[Any]:
        setting, field, row = self.param, controls.field, controls.row
        return [
            Text("A swept parameter ignores its value here.", kind="note"),
            row(field(setting.theta_ratio), field(setting.theta_ratio_sd)),
            row(field(setting.height), field(setting.height_sd)),
            row(field(setting.taxa), field(setting.genes), field(setting.sites, min_width=80)),
            controls.select(setting.simulating_model, controls.SUBSTITUTION_MODELS),
            row(field(setting.shape), field(setting.kappa)),
            row(field(setting.invariant), field(setting.heterotachy_sd)),
            field(setting.heterotachy),
            field(setting.transferred_gene),
            field(setting.gene_flow),
        ]

    def _analysis_controls(self) -> list[Any]:
        models = controls.select(self.param.models, controls.MODEL_SETS)
        return [models, controls.field(self.param.se), *self.inference_controls()]
