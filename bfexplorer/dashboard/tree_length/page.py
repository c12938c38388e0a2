"""The Tree length page: the studies of Marshall et al., and mistaken heterotachy."""

import asyncio
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any

import panel as pn
import param

from bfexplorer.checks import changed_fields, field_names
from bfexplorer.dashboard.frame import controls
from bfexplorer.dashboard.frame.code import Variable, python_call
from bfexplorer.dashboard.frame.outputs import download
from bfexplorer.dashboard.frame.replicates import Replicates
from bfexplorer.dashboard.frame.text import Text
from bfexplorer.dashboard.frame.upload import Uploader
from bfexplorer.dashboard.page import Page
from bfexplorer.dashboard.tree_length.chains import KeptChains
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
from bfexplorer.data.reading import read_uploaded_genes
from bfexplorer.data.sources import Upload
from bfexplorer.errors import InputError
from bfexplorer.examples.registry import load_example
from bfexplorer.execution.plan import Plan, choose_seed
from bfexplorer.execution.pool import shared_pool
from bfexplorer.execution.store import StoredStudy
from bfexplorer.inference.mcmc.target import TREATMENTS, UNLINKED
from bfexplorer.models.priors import Priors
from bfexplorer.simulation.partitions import SITES, ratio_text, simulate_partitions
from bfexplorer.studies.lessons.heterotachy import mistaken_heterotachy, simulate_conflict
from bfexplorer.studies.tree_length.bias import MARSHALL, RATIOS, BiasStudy, TreeLengthBias
from bfexplorer.studies.tree_length.edge_prior import parse_edge_rates, vary_prior
from bfexplorer.studies.tree_length.study import (
    ALL_TREATMENTS,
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
    "All three, and both controls": ",".join(ALL_TREATMENTS),
    "Fixed rates and multipliers": "fixed,multipliers",
    **{f"Only {name}": name for name in TREATMENTS},
}
_LINKS = {"None": "", "Frequencies": "frequencies", "Gamma shape": "shape", "All": "all"}
_GENES = Variable("genes")


def _restore(stored: StoredStudy) -> tuple[Plan, dict[str, Any]]:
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


class TreeLengthPage(Page):
    question = "Does ignoring rate differences among partitions inflate tree length?"
    scenarios = SCENARIOS

    study: Any = param.Selector(objects=_STUDIES, label="Study")
    data: Any = param.Selector(objects=_DATA, label="Data")
    genes = param.ClassSelector(class_=GeneSet, precedence=-1)  # what the data "upload" are
    by: Any = param.Selector(objects={"Gene": "gene", "Codon position": "codon"}, label="Partition by")
    ratio = param.String("3:1:9", label="True rates", doc="The partitions' relative rates, with colons.")
    ratios = param.String(", ".join(RATIOS), label="Sets of true rates", doc="With commas between the sets.")
    sites = param.Integer(SITES, label="Sites in each")
    replicates = param.Integer(20, label="Replicates of each")
    treatments = param.String(
        ",".join(TREATMENTS),
        label="Treatments",
        doc="fixed: all partitions at one rate. multipliers: one tree, times a rate for each. unlinked: "
        "each has its own edge lengths. The controls are no partitions, and random ones at one rate.",
    )
    edge_rates = param.String("1, 3, 10, 30, 100", label="Edge prior rates", doc="A mean edge is 1 / rate.")
    chains = param.Integer(8, label="Chains", doc="Each runs alone, from a random topology.")
    link = param.String("frequencies", label="Linked parameters", doc="Those that all partitions share.")
    model = param.String(MARSHALL.model, label="Substitution model")
    priors = param.Dict({"edge_rate": MARSHALL.priors.edge_rate})

    def __init__(self, **settings: Any) -> None:
        super().__init__(**({"data": UPLOAD} if "genes" in settings else {}) | settings)
        self.result: Any = None
        self._views, self._kept = Views(), Replicates(self, _restore)
        self._notes, self._chains = Text(kind="note"), KeptChains()
        self._files = download(
            "Trees and parameters (.t and .p)",
            "samples.zip",
            self._chains.zipped,
            visible=False,
            margin=(4, 10),
        )
        self._source = self._code_text = ""

    def controls(self) -> list[Any]:
        setting, field, select = self.param, controls.field, controls.select

        def simulated(*studies: str) -> Callable[[], bool]:
            return lambda: self.study in studies and self.data == SIMULATED

        shown_when: list[tuple[Any, Callable[[], bool]]] = [
            (select(setting.data), lambda: self.study != BIAS),
            (pn.panel(Uploader(self.work, self._read)), lambda: self.study != BIAS and self.data == UPLOAD),
            (select(setting.by), lambda: self.study != BIAS and self.data != SIMULATED),
            (field(setting.ratio), simulated(ONE, PRIOR)),
            (field(setting.ratios), lambda: self.study == BIAS),
            (field(setting.sites, step=100), lambda: self.study == BIAS or self.data == SIMULATED),
            (field(setting.replicates), lambda: self.study == BIAS),
            (field(setting.chains), lambda: self.study == STUCK),
            (select(setting.treatments, _TREATMENTS), lambda: self.study in (ONE, BIAS)),
            (field(setting.edge_rates), lambda: self.study == PRIOR),
            (self._edge_rate(), lambda: self.study != PRIOR),
            (select(setting.link, _LINKS), lambda: self.study != STUCK),
        ]
        saving = controls.fold("Save or open", lambda: [self._kept])

        def show(*events: Any) -> None:
            saving.visible = self.study == BIAS
            for control, wanted in shown_when:
                control.visible = wanted()

        show()
        self.param.watch(show, ["study", "data"])
        return [
            select(setting.study),
            *(control for control, _ in shown_when),
            *self.inference_controls(),
            saving,
        ]

    def results(self) -> list[Any]:
        return [*self._views.layout(), self._notes, self._files]

    async def run(self) -> None:
        analysis = PartitionedAnalysis.of(self.model, self.chosen_priors(), self.link)
        study = {ONE: self._treat, BIAS: self._replicate, PRIOR: self._vary_prior, STUCK: self._run_chains}
        await study[self.study](analysis, choose_seed(self.seed))

    def code(self) -> str:
        return self._code_text

    async def _treat(self, analysis: PartitionedAnalysis, seed: int) -> None:
        treatments, (genes, loading) = parse_treatments(self.treatments), await self._load(seed)
        ratio, out = ratio_text(self.ratio) if self.data == SIMULATED else None, self._out(analysis, seed)
        call = _call("tree_lengths", analysis, seed, treatments=treatments)
        code = f"{loading}\n{call}\nbf.tree_length_plot(result)"
        async for result in self._follow(genes, code, treat, analysis, treatments, se=SE, seed=seed, out=out):
            complete = len(result.treatments) + len(result.unconverged) == len(treatments)
            self._views.show_treatments(result, self._source, ratio, complete)
            self._files.visible = complete and out is not None

    async def _vary_prior(self, analysis: PartitionedAnalysis, seed: int) -> None:
        rates, (genes, loading) = parse_edge_rates(self.edge_rates), await self._load(seed)
        call = _call("edge_prior_sensitivity", analysis, seed, edge_rates=rates)
        out = self._out(analysis, seed)
        code = f"{loading}\n{call}\nbf.edge_prior_plot(result)"
        async for result in self._follow(
            genes, code, vary_prior, analysis, UNLINKED, rates, seed=seed, out=out
        ):
            complete = len(result.points) + len(result.unconverged) == len(rates)
            self._views.show_sensitivity(result, self._source, complete)
            self._files.visible = complete and out is not None

    async def _run_chains(self, analysis: PartitionedAnalysis, seed: int) -> None:
        genes, loading = await self._load(seed)
        settings = {"chains": self.chains, "model": analysis.model, "priors": analysis.priors, "seed": seed}
        call = python_call("mistaken_heterotachy", _GENES, **settings)
        code = f"{loading}\nresult = {call}\nbf.heterotachy_plot(result)"
        async for result in self._follow(genes, code, mistaken_heterotachy, jobs=1, **settings):
            self._views.show_chains(result, self._source)

    async def _replicate(self, analysis: PartitionedAnalysis, seed: int) -> None:
        study = BiasStudy.of(self.ratios, self.sites, analysis, self.treatments)
        settings = {"replicates": self.replicates, "sites": study.sites, "treatments": study.treatments}
        call = _call("tree_length_bias", analysis, seed, study.ratios, **settings)
        code, first = f"{call}\nbf.bias_plot(result)", True
        async for outcomes in self._kept.follow(study.plan(self.replicates, seed), "Simulating"):
            if first:
                first = False
                self._begin(code, ())
            self.result = TreeLengthBias(study, seed, outcomes)
            self._views.show_bias(self.result)

    async def _follow(
        self, genes: GeneSet, code: str, function: Any, /, *args: Any, **kwargs: Any
    ) -> AsyncIterator[Any]:
        """Each new result of a study. The old one stays on the page until the first arrives."""
        job, last = shared_pool().call(function, genes, *args, **kwargs), None
        async for _ in self.work.follow(job, "Sampling"):
            newest = job.partial
            if newest is not None and newest is not last:
                if last is None:
                    self._begin(code, genes.notes)
                self.result = last = newest
                yield newest

    def _begin(self, code: str, notes: tuple[str, ...]) -> None:
        self._views.clear()
        self._notes.show(" ".join(notes))
        self._code_text, self._files.visible = code, False

    async def _load(self, seed: int) -> tuple[GeneSet, str]:
        """The genes, and the Python that gives them."""
        if self.data == SIMULATED and self.study == STUCK:
            self._source = "two simulated genes in conflict"
            genes = await asyncio.to_thread(simulate_conflict, self.sites, seed=seed)
            return genes, f"genes = bf.simulate_conflict({self.sites}, seed={seed})"
        if self.data == SIMULATED:
            genes = await asyncio.to_thread(simulate_partitions, self.ratio, sites=self.sites, seed=seed)
            ratio = ratio_text(self.ratio)
            self._source = f"simulated partitions at rates {ratio}"
            return genes, f"genes = bf.simulate_partitions({ratio!r}, sites={self.sites}, seed={seed})"
        if self.data == KIKIHIA:
            genes = await self.work.call("Downloading", load_example, KIKIHIA)
            self._source, loading = "Kikihia", f"bf.load_example({KIKIHIA!r})"
        elif self.genes is None:
            raise InputError("Drop aligned DNA in the box on the left: FASTA, PHYLIP or NEXUS, or a zip.")
        else:
            genes, loading = self.genes, 'bf.read_genes(["your files"])'
            self._source = "your simulated genes" if genes.simulated else "your data"
        if self.by == "codon":
            genes, loading = genes.by_codon(), f"{loading}.by_codon()"
        return genes, f"genes = {loading}"

    def _out(self, *settings: object) -> Path | None:
        if self.data == SIMULATED:
            return None
        return self._chains.folder_for(self.study, self.data, self.genes, self.by, *settings)

    def _edge_rate(self) -> pn.widgets.TextInput:
        """The one prior that this page is about, outside the fold that holds them all."""
        _, *boxes = controls.prior_fields(self.param.priors)
        return dict(zip(field_names(Priors), boxes, strict=True))["edge_rate"]

    async def _read(self, files: list[Upload]) -> None:
        self.genes = await self.work.call("Reading", read_uploaded_genes, files)


def _call(
    function: str, analysis: PartitionedAnalysis, seed: int, subject: Any = _GENES, **settings: Any
) -> str:
    shared = {"model": analysis.model, "priors": analysis.priors, "link": analysis.link, "seed": seed}
    return f"result = {python_call(function, subject, **settings, **shared)}"
