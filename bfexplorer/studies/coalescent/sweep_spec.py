"""What to sweep: a grid of settings, given in Python or as a TOML file."""

import itertools
import math
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import tomli_w

from bfexplorer.checks import changed_fields, checked_count, checked_keys, checked_seed, field_names
from bfexplorer.errors import InputError
from bfexplorer.execution.plan import MAX_REPLICATES
from bfexplorer.models.alphabets import Alphabet
from bfexplorer.models.priors import Priors
from bfexplorer.models.sharing import MODELS, parse_models
from bfexplorer.models.substitution import models_for
from bfexplorer.records import from_record, to_record
from bfexplorer.simulation.settings import LogNormal, SimulationSettings
from bfexplorer.studies.analysis import Analysis

ANALYSING_MODEL = "model"
PARAMETERS = (*field_names(SimulationSettings), ANALYSING_MODEL)
DEFAULT_REPLICATES = 50
MAX_CELLS = 10_000
MAX_SPEC_BYTES = 1_000_000

_SECTIONS = {
    "simulation": ["preset", *field_names(SimulationSettings)],
    "analysis": [*field_names(Analysis), "models"],
    "analysis.priors": field_names(Priors),
}
_CONDITIONS: dict[str, tuple[str, Callable[[SimulationSettings], bool]]] = {
    "kappa": ("HKY as the simulating model", lambda each: each.simulating_model.startswith("HKY")),
    "shape": ("+G in the simulating model", lambda each: "+G" in each.simulating_model),
    "invariant": ("+I in the simulating model", lambda each: "+I" in each.simulating_model),
    "heterotachy_sd": ("heterotachy switched on", lambda each: each.heterotachy),
}
_TOP = ["replicates", "seed", "grid", "simulation", "analysis"]


@dataclass(frozen=True)
class Cell:
    """One grid point. `point` is its value of each swept parameter, fit for a table."""

    point: dict[str, Any]
    simulation: SimulationSettings
    analysis: Analysis


@dataclass(frozen=True)
class SweepSpec:
    """Every combination of the values in `grid`, with all else as in `simulation` and `analysis`."""

    grid: Mapping[str, Any]
    simulation: SimulationSettings = field(default_factory=SimulationSettings)
    analysis: Analysis = field(default_factory=Analysis)
    models: tuple[str, ...] = MODELS
    replicates: int = DEFAULT_REPLICATES
    seed: int | None = None

    def __post_init__(self) -> None:
        grid = checked_keys(self.grid, PARAMETERS, "[grid]")
        if not grid:
            raise InputError("A sweep needs a [grid] with at least one parameter: theta_ratio = [0.1, 1].")
        object.__setattr__(
            self, "grid", {name: _checked_values(name, values) for name, values in grid.items()}
        )
        object.__setattr__(self, "models", parse_models(self.models))
        if len(self.models) < 2:
            raise InputError("A sweep compares at least two models.")
        checked_count("The number of grid points", self.size, 1, MAX_CELLS)
        replicates = checked_count(
            "The number of replicates", self.replicates, 1, MAX_REPLICATES // self.size
        )
        object.__setattr__(self, "replicates", replicates)
        if self.seed is not None:
            object.__setattr__(self, "seed", checked_seed(self.seed))
        # Making every cell also refuses values that are fine alone, but too much together.
        cells = [self.cell(number) for number in range(self.size)]
        simulations = {cell.simulation for cell in cells}
        for model, alphabet in {(cell.analysis.model, cell.simulation.alphabet) for cell in cells}:
            models_for(model, [alphabet])  # refuses a model for other letters
        for name, (needed, has_effect) in _CONDITIONS.items():
            if name in grid and not any(map(has_effect, simulations)):
                raise InputError(f"Sweeping {name} would change nothing: it needs {needed}.")

    @property
    def size(self) -> int:
        return math.prod(map(len, self.grid.values()))

    def levels(self) -> dict[str, list[Any]]:
        """Each parameter's values, as tables show them."""
        return {name: list(map(_label, values)) for name, values in self.grid.items()}

    def cell(self, number: int) -> Cell:
        """Cells are numbered with the last parameter changing fastest."""
        chosen: dict[str, Any] = {}
        for name, values in reversed(list(self.grid.items())):
            number, position = divmod(number, len(values))
            chosen = {name: values[position], **chosen}
        point = {name: _label(value) for name, value in chosen.items()}
        analysis = replace(self.analysis, model=chosen.pop(ANALYSING_MODEL, self.analysis.model))
        return Cell(point, self.simulation.changed(**chosen), analysis)

    def to_dict(self) -> dict[str, Any]:
        """The tables of the TOML file."""
        return {
            "replicates": self.replicates,
            "seed": self.seed,
            "grid": to_record(self.grid),
            "simulation": {
                name: value for name, value in self.simulation.to_dict().items() if name not in self.grid
            },
            "analysis": {**self.analysis.to_dict(), "models": self.models},
        }

    def to_toml(self) -> str:
        tables = self.to_dict()
        tables["analysis"]["priors"] = changed_fields(self.analysis.priors)
        return tomli_w.dumps(_stated(tables))

    @classmethod
    def from_dict(cls, tables: Any) -> "SweepSpec":
        tables = _section(tables, _TOP, "the spec")
        simulation = _section(tables.pop("simulation", {}), _SECTIONS["simulation"], "[simulation]")
        analysis = _section(tables.pop("analysis", {}), _SECTIONS["analysis"], "[analysis]")
        grid = checked_keys(tables.pop("grid", {}), PARAMETERS, "[grid]")
        named = analysis.pop("models", MODELS)
        models = map(str, named) if isinstance(named, list | tuple) else str(named)
        preset = SimulationSettings.chosen(
            str(simulation.pop("preset", "figure1")), {}, analysis.get("model")
        )
        settings = from_record(SimulationSettings, preset.to_dict() | simulation, "[simulation]")
        analysis["model"] = str(models_for(analysis.get("model"), simulated_alphabets(grid, settings)))
        return cls(
            grid, settings, from_record(Analysis, analysis, "[analysis]"), parse_models(models), **tables
        )

    @classmethod
    def read(cls, path: str | PathLike[str]) -> "SweepSpec":
        if Path(path).stat().st_size > MAX_SPEC_BYTES:
            raise InputError(
                f"{path} is over {MAX_SPEC_BYTES:,} bytes, which is too large for a sweep's spec."
            )
        try:
            return cls.from_dict(tomllib.loads(Path(path).read_text(encoding="utf-8-sig")))
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is not TOML in UTF-8: {error}") from None


def simulated_alphabets(grid: Any, simulation: SimulationSettings) -> set[Alphabet]:
    """Those of the genes at any point of a grid."""
    names = checked_keys(grid, PARAMETERS, "[grid]").get("simulating_model", [simulation.simulating_model])
    return {
        simulation.changed(simulating_model=name).alphabet
        for name in _checked_values("simulating_model", names)
    }


def parameter_name(name: str) -> str:
    return {"model": "analysing model", "height": "tree height"}.get(name, name.replace("_", " "))


def value_text(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def parse_values(text: str) -> list[Any]:
    """Grid values typed between commas, written as in TOML or, for model names, without quotes."""
    try:
        return tomllib.loads(f"values = [{text}]")["values"]
    except (ValueError, RecursionError):
        if "," in text:
            return [value for part in text.split(",") for value in parse_values(part)]
        try:
            return [float(text)]  # TOML has no .5
        except ValueError:
            return [text.strip()]


def format_values(values: Iterable[Any]) -> str:
    """The text that `parse_values` reads back."""
    return ", ".join(map(_typed, values))


def _section(values: Any, known: list[str], where: str) -> dict[str, Any]:
    """As `checked_keys`, but a right key in the wrong table is told where to go."""
    homes = {key: f"under [{name}]" for name, keys in _SECTIONS.items() for key in keys}
    homes |= dict.fromkeys(["replicates", "seed"], "at the top, before any [table]")
    for key in values if isinstance(values, Mapping) else ():
        if key not in known and key in homes:
            raise InputError(f"The key {key!r} belongs {homes[key]}, not in {where}.")
    return checked_keys(values, known, where)


def _checked_values(name: str, values: Any) -> tuple[Any, ...]:
    """A parameter's values, each as the simulator would hold it."""
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        raise InputError(f"Give the grid's {name} as a list of values, not {values!r:.80}.")
    smallest = SimulationSettings(taxa=4, genes=2, sites=1)
    checked = tuple(
        Analysis(value).model if name == ANALYSING_MODEL else getattr(smallest.changed(**{name: value}), name)
        for value in itertools.islice(values, MAX_CELLS + 1)
    )
    if not checked or len(set(map(_label, checked))) < len(checked):
        raise InputError(f"The grid's {name} needs at least one value, and each only once.")
    return checked


def _label(value: Any) -> Any:
    return str(value) if isinstance(value, LogNormal) else value


def _typed(value: Any) -> str:
    if isinstance(value, LogNormal):
        return f"{{ mean = {value.mean}, sd = {value.sd} }}"
    return str(value).lower() if isinstance(value, bool) else str(value)


def _stated(table: Mapping[str, Any]) -> dict[str, Any]:
    """Without what is unset, since TOML has no null."""
    return {
        key: _stated(value) if isinstance(value, Mapping) else value
        for key, value in table.items()
        if value not in (None, {})
    }
