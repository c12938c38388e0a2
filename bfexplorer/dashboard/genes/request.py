"""What the visitor asked to have analysed, checked, and the Python that asks the same."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bfexplorer.dashboard.frame.code import Variable, python_call
from bfexplorer.data.genes import GeneSet
from bfexplorer.data.inspection import Inspection, inspect_genes
from bfexplorer.errors import InputError
from bfexplorer.studies.analysis import Analysis
from bfexplorer.studies.genes.congruence import MAX_PAIRED_GENES
from bfexplorer.studies.genes.sites import exclude_sites, parse_site_numbers
from bfexplorer.trees.topologies import MAX_SAMPLED_TAXA


class TooMany(InputError):
    """A subset of the genes or of the taxa has to be chosen."""

    def __init__(self, what: str, count: int, limit: int) -> None:
        super().__init__(
            f"There are {count:,} {what}, and the limit is {limit:,}. Tick a subset under "
            f"“Choose {what}”, and press Apply."
        )
        self.what = what


@dataclass(frozen=True)
class Request:
    """`source` is the genes as they were read, and `source_code` the Python that reads them."""

    source: GeneSet
    source_code: str
    chosen_genes: Sequence[str] | None
    chosen_taxa: Sequence[str] | None
    by_codon: bool
    excluded_text: Mapping[str, Any]
    analysis: Analysis
    models: tuple[str, ...]
    seed: int

    @cached_property
    def with_every_site(self) -> GeneSet:
        chosen = self.source.select(genes=self.chosen_genes, taxa=self.chosen_taxa)
        return chosen.by_codon() if self.by_codon else chosen

    @cached_property
    def excluded(self) -> dict[str, list[int]]:
        return {
            gene.name: parse_site_numbers(str(self.excluded_text[gene.name]), gene)
            for gene in self.with_every_site.genes
            if gene.name in self.excluded_text
        }

    @cached_property
    def genes(self) -> GeneSet:
        return exclude_sites(self.with_every_site, sites=self.excluded)

    @cached_property
    def inspection(self) -> Inspection:
        return inspect_genes(self.genes)

    def check(self) -> Inspection:
        if (taxa := len(self.chosen_taxa or self.source.taxa)) > MAX_SAMPLED_TAXA:
            raise TooMany("taxa", taxa, MAX_SAMPLED_TAXA)
        if len(self.genes.genes) > MAX_PAIRED_GENES:
            raise TooMany("genes", len(self.genes.genes), MAX_PAIRED_GENES)
        return self.inspection

    def code(self, view: Mapping[str, Any], selected: Sequence[str]) -> str:
        lines = [f"genes = {self.source_code}"]
        choice = {"genes": self.chosen_genes, "taxa": self.chosen_taxa}
        if given := [f"{what}={names!r}" for what, names in choice.items() if names is not None]:
            lines.append(f"genes = genes.select({', '.join(given)})")
        lines += ["genes = genes.by_codon()"] * self.by_codon
        if self.excluded:
            lines += [f"excluded = {self.excluded!r}", "kept = bf.exclude_sites(genes, sites=excluded)"]
        several = len(self.genes.genes) > 1
        call = python_call(
            "compare_pairs" if several else "compare",
            Variable("kept" if self.excluded else "genes"),
            models=self.models,
            **self.analysis.keywords(),
            seed=self.seed,
        )
        lines += [f"result = {call}", "print(result)"]
        if selected:
            rest = ", excluded=excluded" * bool(self.excluded)
            lines.append(f"print(bf.examine_conflict(genes, result=result, genes={list(selected)!r}{rest}))")
        if several:
            options = ", ".join(f"{name}={value!r}" for name, value in view.items())
            lines.append(f"bf.congruence_graph(result, {options})")
        return "\n".join(lines)
