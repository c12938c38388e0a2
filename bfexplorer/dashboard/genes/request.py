"""What the visitor asked to have analysed, checked, and the Python that asks the same."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bfexplorer.data.genes import GeneSet
from bfexplorer.data.inspection import Inspection, inspect_genes
from bfexplorer.data.limits import MAX_GENES
from bfexplorer.errors import InputError
from bfexplorer.studies.analysis import Analysis
from bfexplorer.studies.genes.sites import exclude_sites, parse_site_numbers, sites_text
from bfexplorer.trees.topologies import MAX_GENE_TAXA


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
    models: tuple[str, ...] | None
    seed: int

    @cached_property
    def with_every_site(self) -> GeneSet:
        chosen = self.source.select(genes=self.chosen_genes, taxa=self.chosen_taxa)
        return chosen.by_codon() if self.by_codon else chosen

    @cached_property
    def excluded(self) -> dict[str, list[int]]:
        """By the analysed genes' names and site numbers. `excluded_text` has those of the genes as read."""
        if not self.excluded_text:
            return {}
        serials = self._serials(self._as_read, self.source, self.excluded_text)
        pooled = {name: text for name, text in self.excluded_text.items() if name not in self._as_read}
        return _numbers(
            self._as_analysed, serials + self._serials(self._as_analysed, self.with_every_site, pooled)
        )

    def excluding(self, typed: Mapping[str, str]) -> dict[str, str]:
        """The `excluded_text` under which these analysed genes lose just these sites. It is checked first."""
        others = {name: sites_text(numbers) for name, numbers in self.excluded.items()}
        serials = self._serials(self._as_analysed, self.with_every_site, {**others, **typed})
        exclude_sites(self.with_every_site, sites=_numbers(self._as_analysed, serials))
        unchosen = self._as_read.keys() - set(self.chosen_genes or self._as_read)
        texts = {name: sites_text(numbers) for name, numbers in _numbers(self._as_read, serials).items()}
        return {name: text for name, text in self.excluded_text.items() if name in unchosen} | texts

    @cached_property
    def _as_read(self) -> dict[str, Any]:
        """A serial number for every site, by gene."""
        ends = np.cumsum([gene.sites for gene in self.source.genes])
        return dict(zip(self.source.names, np.split(np.arange(ends[-1]), ends[:-1]), strict=True))

    @cached_property
    def _as_analysed(self) -> dict[str, Any]:
        """Where those go: they are put through the same choice and split as the sequences."""
        chosen = self.source.select(genes=self.chosen_genes)
        if not self.by_codon:
            return {name: self._as_read[name] for name in chosen.names}
        numbered = tuple(replace(gene, states=self._as_read[gene.name][None]) for gene in chosen.genes)
        return {gene.name: gene.states[0] for gene in replace(chosen, genes=numbered).by_codon().genes}

    @staticmethod
    def _serials(serials: Mapping[str, Any], genes: GeneSet, texts: Mapping[str, Any]) -> list[int]:
        named = [gene for gene in genes.genes if gene.name in texts]
        return [
            serials[g.name][site - 1] for g in named for site in parse_site_numbers(str(texts[g.name]), g)
        ]

    @cached_property
    def genes(self) -> GeneSet:
        return exclude_sites(self.with_every_site, sites=self.excluded)

    @cached_property
    def inspection(self) -> Inspection:
        return inspect_genes(self.genes)

    def check(self) -> Inspection:
        if (taxa := len(self.chosen_taxa or self.source.taxa)) > MAX_GENE_TAXA:
            raise TooMany("taxa", taxa, MAX_GENE_TAXA)
        if len(self.genes.genes) > MAX_GENES:
            raise TooMany("genes", len(self.genes.genes), MAX_GENES)
        return self.inspection

    @property
    def variable(self) -> str:
        """The name that `code` gives the genes to analyse."""
        return "kept" if self.excluded else "genes"

    def code(self) -> list[str]:
        lines = [f"genes = {self.source_code}"]
        choice = {"genes": self.chosen_genes, "taxa": self.chosen_taxa}
        if given := [f"{what}={names!r}" for what, names in choice.items() if names is not None]:
            lines.append(f"genes = genes.select({', '.join(given)})")
        lines += ["genes = genes.by_codon()"] * self.by_codon
        if self.excluded:
            lines += [f"excluded = {self.excluded!r}", "kept = bf.exclude_sites(genes, sites=excluded)"]
        return lines


def _numbers(serials: Mapping[str, Any], wanted: Sequence[int]) -> dict[str, list[int]]:
    """Each gene's own numbers for the sites with these serial numbers."""
    found = {name: np.flatnonzero(np.isin(each, wanted)) + 1 for name, each in serials.items()}
    return {name: numbers.tolist() for name, numbers in found.items() if len(numbers)}
