import importlib.util
import subprocess
import tomllib
import venv
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]


@pytest.fixture
def launcher(tmp_path):
    """run.py, in a folder of its own, where an earlier attempt left a .venv without pip."""
    (tmp_path / "run.py").write_bytes((ROOT / "run.py").read_bytes())
    (tmp_path / "pyproject.toml").touch()
    venv.create(tmp_path / ".venv", with_pip=False)
    spec = importlib.util.spec_from_file_location("launcher", tmp_path / "run.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_a_half_made_environment_is_finished(launcher, monkeypatch):
    steps, run = [], subprocess.run
    monkeypatch.setattr(venv, "create", lambda folder, with_pip: steps.append(("venv", with_pip)))
    monkeypatch.setattr(
        subprocess,
        "run",
        lambda words, **how: steps.append("pip") if "install" in words else run(words, **how),
    )
    launcher.install("")
    launcher.install("")
    assert steps == [("venv", True), "pip"]


def test_a_python_without_ensurepip_is_told_what_to_install(launcher, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(SystemExit, match=r"apt install python3\.\d+-venv"):
        launcher.install("")


@pytest.mark.parametrize(
    ("package", "version", "machine", "allowed"),
    [
        ("numba", "0.62.1", "x86_64", True),
        ("numba", "0.63.0", "x86_64", False),
        ("numba", "0.63.0", "arm64", True),
        ("threadpoolctl", "3.4.0", "arm64", False),
    ],
)
def test_a_mac_gets_versions_that_work_there(package, version, machine, allowed):
    stated = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    mac = {"sys_platform": "darwin", "platform_machine": machine}
    bounds = [
        each.specifier
        for each in map(Requirement, stated)
        if each.name == package and (not each.marker or each.marker.evaluate(mac))
    ]
    assert all(version in bound for bound in bounds) == allowed
