"""The Tree length page: the studies of Marshall et al., and mistaken heterotachy."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import panel as pn
import param

from bfexplorer.checks import changed_fields, field_names
from bfexplorer.dashboard.frame import controls
from bfexplorer.dashboard.frame.code import Variable, finished_part, python_call, without_unfinished
from bfexplorer.dashboard.frame.text import Text, in_page_terms
from bfexplorer.dashboard.frame.work import Stretch
from bfexplorer.dashboard.page import Answer
from bfexplorer.dashboard.reading import OwnData, ReadingPage
from bfexplorer.dashboard.replicating import ReplicatingPage
from bfexplorer.dashboard.tree_length.chains import SAMPLES, sample_files
from bfexplorer.dashboard.tree_length.scenarios import (
    BIAS,
    KIKIHIA,
    ONE,
    PRIOR,
    SCENARIOS,
    SIMULATED,
    STUCK,
    UPLOAD,
)
from bfexplorer.dashboard.tree_length.views import Views
from bfexplorer.data.genes import GeneSet
from bfexplorer.data.inspection import inspect_genes
from bfexplorer.data.names import listing
from bfexplorer.errors import InputError
from bfexplorer.examples.registry import load_example
from bfexplorer.execution.plan import Plan, choose_seed
from bfexplorer.execution.store import StoredStudy
from bfexplorer.inference.mcmc.target import TREATMENTS, UNLINKED
from bfexplorer.models.priors import Priors
from bfexplorer.simulation.partitions import SITES, ratio_text, simulate_partitions
from bfexplorer.studies.lessons.heterotachy import mistaken_heterotachy, simulate_conflict
from bfexplorer.studies.tree_length.bias import MARSHALL, RATIOS, BiasStudy, TreeLengthBias
from bfexplorer.studies.tree_length.edge_prior import parse_edge_rates, vary_prior
from bfexplorer.studies.tree_length.study import (
    CONTROLS,
    SE,
    PartitionedAnalysis,
    parse_treatments,
    treat,
)

_STUDIES = {
    "Treatments of one data set": ONE,
    "Bias over many replicates": BIAS,
    "Sensitivity to the edge prior": PRIOR,
    "Mistaken heterotachy": STUCK,
}
_DATA = {"Simulated": SIMULATED, "Kikihia cicadas (downloads)": KIKIHIA, "My files": UPLOAD}
_TREATMENTS = {
    "All three": ",".join(TREATMENTS),
    "All three, and both controls": ",".join(TREATMENTS + CONTROLS),
    "All three, and a mixture of two matrices": ",".join([*TREATMENTS, "mixture"]),
    "All three, and a mixture of three": ",".join([*TREATMENTS, "mixture3"]),
    "Fixed rates and multipliers": "fixed,multipliers",
    **{f"Only {name}": name for name in TREATMENTS},
}
_LINKS = {"None": "", "Frequencies": "frequencies", "Gamma shape": "shape", "All": "all"}
_GENES = Variable("genes")


@dataclass(frozen=True)
class _Data:
    """`title` names the genes in a figure's title, and `code` is the Python that gives them."""

    genes: GeneSet
    title: str
    code: str

    def description(self) -> str:
        headline = inspect_genes(self.genes).headline()
        return " ".join([f"{self.title[0].upper()}{self.title[1:]}. {headline}", *self.genes.notes])


class TreeLengthPage(ReadingPage, ReplicatingPage):
    question = "Does ignoring rate differences among partitions inflate tree length?"
    scenarios = SCENARIOS

    study: Any = param.Selector(objects=_STUDIES, label="Study")
    data: Any = param.Selector(objects=_DATA, label="Data")
    by: Any = param.Selector(objects={"Gene": "gene", "Codon position": "codon"}, label="Partition by")
    ratio = param.String("3:1:9", label="True rates", doc="The partitions' relative rates, with colons.")
    ratios = param.String(", ".join(RATIOS), label="Sets of true rates", doc="With commas between the sets.")
    sites = param.Integer(SITES, label="Sites in each")
    replicates = param.Integer(20, label="Replicates of each")
    treatments = param.String(
        ",".join(TREATMENTS),
        label="Treatments",
        doc="fixed: all partitions at one rate. multipliers: one tree, times a rate for each. unlinked: "
        "each has its own edge lengths. The controls are no partitions, and random ones at one rate. "
        "A mixture has no partitions: each site is a weighted sum over matrices with their own rates.",
    )
    edge_rates = param.String("1, 3, 10, 30, 100", label="Edge prior rates", doc="A mean edge is 1 / rate.")
    chains = param.Integer(8, label="Chains", doc="Each runs alone, from a random topology.")
    link = param.String("frequencies", label="Linked parameters", doc="Those that all partitions share.")
    model = param.String(MARSHALL.model, label="Substitution model")
    priors = param.Dict({"edge_rate": MARSHALL.priors.edge_rate})

    def __init__(self, **settings: Any) -> None:
        super().__init__(**({"data": UPLOAD} if "genes" in settings else {}) | settings)
        self._views, self._notes = Views(), Text(kind="note")

    def controls(self) -> list[Any]:
        setting, field, select = self.param, controls.field, controls.select

        def simulated(*studies: str) -> Callable[[], bool]:
            return lambda: self.study in studies and self.data == SIMULATED

        uploading = pn.Column(
            *self.upload_controls("Alignments, a zip or partitions"), sizing_mode="stretch_width"
        )
        shown_when: list[tuple[Any, Callable[[], bool]]] = [
            (select(setting.data), lambda: self.study != BIAS),
            (uploading, lambda: self.study != BIAS and self.data == UPLOAD),
            (select(setting.by), lambda: self.study != BIAS and self.data != SIMULATED),
            (field(setting.ratio), simulated(ONE, PRIOR)),
            (field(setting.ratios), lambda: self.study == BIAS),
            (field(setting.sites), lambda: self.study == BIAS or self.data == SIMULATED),
            (field(setting.replicates), lambda: self.study == BIAS),
            (field(setting.chains), lambda: self.study == STUCK),
            (select(setting.treatments, _TREATMENTS), lambda: self.study in (ONE, BIAS)),
            (field(setting.edge_rates), lambda: self.study == PRIOR),
            (self._edge_rate(), lambda: self.study != PRIOR),
            (select(setting.link, _LINKS), lambda: self.study != STUCK),
        ]
        saving = self.saving_controls()

        def show(*events: Any) -> None:
            saving.visible = self.study == BIAS
            for control, wanted in shown_when:
                control.visible = wanted()

        show()
        self.param.watch(show, ["study", "data"])
        return [
            select(setting.study),
            *(control for control, _ in shown_when),
            *self.inference_controls(controls.ANY_MODEL),
            saving,
        ]

    def results(self) -> list[Any]:
        return [
            self._notes,
            *self._views.layout(),
            self.download("Trees and parameters (.t and .p)", SAMPLES),
        ]

    async def run(self) -> None:
        analysis = PartitionedAnalysis.of(self.model, self.chosen_priors(), self.link)
        study = {ONE: self._treat, BIAS: self._replicate, PRIOR: self._vary_prior, STUCK: self._run_chains}
        await study[self.study](analysis, choose_seed(self.seed))

    def choices_for(self, data: OwnData, before: OwnData | None, added: bool) -> dict[str, Any]:
        return {"data": UPLOAD}

    def restore(self, stored: StoredStudy, extras: dict[str, Any]) -> tuple[Plan, dict[str, Any]]:
        study = BiasStudy.from_stored(stored)
        analysis, replicates = study.analysis, max(1, stored.count // len(study.ratios))
        if analysis.ess != MARSHALL.ess:
            raise InputError("This study asks for another ESS than the page's. Open it in Python instead.")
        return study.plan(replicates, stored.seed), {
            "study": BIAS,
            "ratios": ", ".join(study.ratios),
            "sites": study.sites,
            "treatments": ",".join(study.treatments),
            "model": analysis.model,
            "priors": changed_fields(analysis.priors),
            "link": ",".join(analysis.link),
            "replicates": replicates,
            "seed": stored.seed,
        }

    async def _treat(self, analysis: PartitionedAnalysis, seed: int) -> None:
        treatments, data = parse_treatments(self.treatments), await self._load(seed)
        ratio = ratio_text(self.ratio) if self.data == SIMULATED else None
        out = self.locker.folder(ONE, data.genes, analysis, seed)
        stages = self.work.stages(
            "Sampling", treat, data.genes, analysis, treatments, se=SE, seed=seed, out=out
        )
        async for result in stages:
            done = tuple(
                name for name in treatments if name in result.treatments or name in result.unconverged
            )
            weighed = any(each.evidence for each in result.treatments.values())
            call = _call("tree_lengths", analysis, seed, treatments=done, bayes_factors=weighed)
            code = f"{data.code}\n{call}\nbf.tree_length_plot(result)"
            self._present(Answer(result, code, sample_files(out, result.treatments)), data)
            self._views.show_treatments(result, data.title, ratio, done == treatments)

    async def _vary_prior(self, analysis: PartitionedAnalysis, seed: int) -> None:
        rates, data = parse_edge_rates(self.edge_rates), await self._load(seed)
        out = self.locker.folder(PRIOR, data.genes, analysis, seed)
        stages = self.work.stages(
            "Sampling", vary_prior, data.genes, analysis, UNLINKED, rates, seed=seed, out=out
        )
        async for result in stages:
            done = len(result.points) + len(result.unconverged)
            call = _call("edge_prior_sensitivity", analysis, seed, edge_rates=rates[: max(done, 2)])
            files = sample_files(out, [f"exp{rate}" for rate in result.points])
            self._present(Answer(result, f"{data.code}\n{call}\nbf.edge_prior_plot(result)", files), data)
            self._views.show_sensitivity(result, data.title, done == len(rates))

    async def _run_chains(self, analysis: PartitionedAnalysis, seed: int) -> None:
        data = await self._load(seed)
        settings = {"chains": self.chains, "model": analysis.model, "priors": analysis.priors, "seed": seed}
        result = await self.work.recall("Sampling", mistaken_heterotachy, data.genes, jobs=1, **settings)
        call = python_call("mistaken_heterotachy", _GENES, **settings)
        self._present(Answer(result, f"{data.code}\nresult = {call}\nbf.heterotachy_plot(result)"), data)
        self._views.show_chains(result, data.title)

    async def _replicate(self, analysis: PartitionedAnalysis, seed: int) -> None:
        study = BiasStudy.of(self.ratios, self.sites, analysis, self.treatments)
        plan = study.plan(self.chosen_replicates(len(study.ratios)), seed)
        async for outcomes in self.work.outcomes("Simulating", plan, shared=True):
            rounds, unfinished = finished_part([outcome.index for outcome in outcomes], len(study.ratios))
            settings = {"replicates": rounds, "sites": study.sites, "treatments": study.treatments}
            call = _call("tree_length_bias", analysis, seed, study.ratios, **settings)
            code = (
                f"{call}{without_unfinished('result', unfinished, 'outcomes', 'index')}\nbf.bias_plot(result)"
            )
            self._clear_if_outdated("Partitions are simulated anew for each replicate.")
            result = TreeLengthBias(study, seed, outcomes)
            self.present_replicates(Answer(result, code * bool(outcomes)), plan, outcomes)
            self._views.show_bias(result)

    def _present(self, answer: Answer, data: _Data) -> None:
        self._clear_if_outdated(data.description())
        self.present(answer)

    def _clear_if_outdated(self, notes: str) -> None:
        """The old result stays, marked as stale, until the first of the new arrives."""
        if self.outdated_by:
            self._views.clear()
        self._notes.show(in_page_terms(notes))

    async def _load(self, seed: int) -> _Data:
        if self.data == SIMULATED and self.study == STUCK:
            genes = await asyncio.to_thread(simulate_conflict, self.sites, seed=seed)
            code = f"genes = bf.simulate_conflict({self.sites}, seed={seed})"
            return _Data(genes, "two simulated genes in conflict", code)
        if self.data == SIMULATED:
            genes = await asyncio.to_thread(simulate_partitions, self.ratio, sites=self.sites, seed=seed)
            ratio = ratio_text(self.ratio)
            code = f"genes = bf.simulate_partitions({ratio!r}, sites={self.sites}, seed={seed})"
            return _Data(genes, f"simulated partitions at rates {ratio}", code)
        if self.data == KIKIHIA:
            genes = await self.work.call(Stretch("Downloading"), load_example, KIKIHIA)
            title, code = "Kikihia", f"bf.load_example({KIKIHIA!r})"
        elif (own := await self.own_data()) and isinstance(own[0], GeneSet):
            genes, code = own[0], own[1]
            title = f"your {'simulated ' * genes.simulated}genes ({listing(genes.names, 3)})"
        else:
            raise InputError("Drop aligned DNA in the box under Settings: FASTA, PHYLIP or NEXUS, or a zip.")
        if self.by == "codon":
            genes, code = genes.by_codon(), f"{code}.by_codon()"
        return _Data(genes, title, f"genes = {code}")

    def _edge_rate(self) -> pn.widgets.TextInput:
        """The one prior that this page is about, outside the fold that holds them all."""
        _, *boxes = controls.prior_fields(self.param.priors)
        return dict(zip(field_names(Priors), boxes, strict=True))["edge_rate"]


def _call(
    function: str, analysis: PartitionedAnalysis, seed: int, subject: Any = _GENES, **settings: Any
) -> str:
    shared = {"model": analysis.model, "priors": analysis.priors, "link": analysis.link, "seed": seed}
    return f"result = {python_call(function, subject, **settings, **shared)}"
