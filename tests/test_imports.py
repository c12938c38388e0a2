"""Imports point one way, and the library loads none of the heavy packages that only some users need."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import bfexplorer

PACKAGE = Path(bfexplorer.__file__).parent
LAYERS = [
    *(
        "errors",
        "checks",
        "outputs",
        "records",
        "packed",
        "interrupts",
        "progress",
        "threads",
        "results",
        "compiled",
        "trees",
        "models",
        "data",
        "simulation",
    ),
    *("likelihood", "inference", "execution", "examples", "studies", "plots", "reports", "dashboard", "cli"),
    "__main__",
]


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            modules = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (module.split(".")[1] for module in modules if module.startswith("bfexplorer."))


def test_each_layer_imports_only_from_those_above_it():
    wrong = [
        f"{path.relative_to(PACKAGE)} imports {layer}"
        for path in PACKAGE.rglob("*.py")
        for layer in set(imported_layers(path))
        if LAYERS.index(layer) > LAYERS.index(path.relative_to(PACKAGE).with_suffix("").parts[0])
    ]
    assert not wrong


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import bfexplorer.cli.main", "numpy pandas panel dask"),
        (
            "from bfexplorer import calibrate, compare, compare_pairs, simulate, sweep",
            "panel holoviews dask distributed",
        ),
    ],
)
def test_heavy_packages_load_only_when_needed(code, unwanted):
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True
    )
    assert not set(unwanted.split()) & set(loaded.split())


def test_every_public_name_loads():
    assert all(getattr(bfexplorer, name) is not None for name in bfexplorer.__all__)
