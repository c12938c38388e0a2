import subprocess
import sys

import numpy as np
import pytest

from bfexplorer.errors import InputError
from bfexplorer.inference.estimates import Bound, Estimate
from bfexplorer.models.priors import Priors
from bfexplorer.records import from_record, to_record
from bfexplorer.simulation.settings import LogNormal, SimulationSettings
from bfexplorer.studies.analysis import Analysis
from bfexplorer.studies.coalescent.simulation import SimulationStudy


@pytest.mark.parametrize(
    "value",
    [
        Estimate(np.float64(-0.1) - 0.2, 1e-300, Bound.LOWER),
        SimulationStudy(
            SimulationSettings(height=2, theta_ratio=LogNormal(1, 2)),
            ("hetero", "separate"),
            Analysis("hky", Priors(frequencies=(1, 2, 3, 4), edge_rate=7), 0.3),
        ),
    ],
)
def test_a_record_reads_back_exactly(value):
    assert from_record(type(value), to_record(value), "it") == value


def test_missing_fields_take_their_defaults():
    assert from_record(SimulationStudy, {"analysis": {"priors": {}}}, "it") == SimulationStudy()


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ([], "In it, the value should be a table, not []."),
        ({"settings": {"taxa": "6"}}, "In it, settings.taxa should be a whole number, not '6'."),
        ({"settings": {"taxa": 3}}, "The number of taxa must be a whole number from 4 to "),
        ({"settings": {"heterotachy": 1}}, "In it, settings.heterotachy should be a valid boolean, not 1."),
        ({"settings": {"height": "tall"}}, "In it, settings.height should be a valid number, not 'tall'."),
        ({"settings": {"height": {"mean": 1}}}, "There is no settings.height.sd in it."),
        ({"settings": {"height": {"mean": 1, "sdd": 1}}}, "Unknown key 'sdd' in height of it. Did you mean"),
        ({"analysis": {"se": float("nan")}}, "In it, analysis.se should be a finite number, not nan."),
        ({"analysis": {"priors": {"kapa": 1}}}, "Unknown key 'kapa' in priors of it. Did you mean 'kappa'?"),
    ],
)
def test_a_wrong_field_is_named(values, said):
    with pytest.raises(InputError) as raised:
        from_record(SimulationStudy, values, "it")
    assert str(raised.value).startswith(said)


def test_help_does_not_load_pydantic():
    code = "import sys, bfexplorer.cli.simulate, bfexplorer.cli.calibrate; print('pydantic' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
