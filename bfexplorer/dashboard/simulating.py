"""The settings of every page that simulates genes in species trees."""

from typing import Any

import param

from bfexplorer.dashboard.frame.glossary import GLOSSARY, meanings
from bfexplorer.dashboard.page import se_setting
from bfexplorer.dashboard.replicating import ReplicatingPage, check_bases
from bfexplorer.models.sharing import MODELS
from bfexplorer.simulation.settings import LogNormal, SimulationSettings

DISTRIBUTED = ("height", "theta_ratio")  # each is two parameters here: its mean, and its `_sd`


def page_parameters(settings: SimulationSettings) -> dict[str, Any]:
    values = dict(vars(settings))
    for name in DISTRIBUTED:
        value = values[name]
        values[name], values[f"{name}_sd"] = (
            (value.mean, value.sd) if isinstance(value, LogNormal) else (value, 0.0)
        )
    return values


_START = page_parameters(SimulationSettings())
_SPREAD = GLOSSARY["standard deviation"]
_MEAN = " With an sd above 0, this is the mean over replicates."


class SimulatingPage(ReplicatingPage):
    theta_ratio = param.Number(
        _START["theta_ratio"], label="Theta ratio", doc=GLOSSARY["theta ratio"] + _MEAN
    )
    theta_ratio_sd = param.Number(_START["theta_ratio_sd"], label="Theta sd", doc=_SPREAD)
    height = param.Number(_START["height"], label="Tree height", doc=GLOSSARY["tree height"] + _MEAN)
    height_sd = param.Number(_START["height_sd"], label="Height sd", doc=_SPREAD)
    taxa = param.Integer(_START["taxa"], label="Taxa", doc="Above 8, a replicate takes far longer.")
    genes = param.Integer(_START["genes"], label="Genes")
    sites = param.Integer(_START["sites"], label="Sites", doc="Alignment columns in each gene.")
    heterotachy = param.Boolean(False, label="Heterotachy")
    transferred_gene = param.Boolean(False, label="One transferred gene")
    gene_flow = param.Number(0.0, label="Gene flow", doc="The share of genes that cross between two species.")
    simulating_model = param.String(_START["simulating_model"], label="Simulating substitution model")
    shape = param.Number(_START["shape"], label="Gamma shape")
    kappa = param.Number(_START["kappa"], label="Kappa")
    invariant = param.Number(
        _START["invariant"], label="Invariant", doc="Under +I, the sites that never change."
    )
    heterotachy_sd = param.Number(_START["heterotachy_sd"], label="Heterotachy sd")
    models = param.String(",".join(MODELS), label="Models compared", doc=meanings(*map(str.upper, MODELS)))
    se = se_setting()

    def chosen_simulation(self) -> SimulationSettings:
        values = {name: getattr(self, name) for name in _START}
        for name in DISTRIBUTED:
            if sd := values.pop(f"{name}_sd"):
                values[name] = LogNormal(values[name], sd)
        settings = SimulationSettings(**values)
        check_bases(settings.taxa * settings.genes * settings.sites)
        return settings
