"""Aligned genes in memory."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from bfexplorer.data.names import counted, find_names, listing, told_apart
from bfexplorer.data.translation import code_number, translate_gene
from bfexplorer.errors import InputError
from bfexplorer.models.alphabets import MISSING, Alphabet
from bfexplorer.trees.topologies import MIN_TAXA

# What a file can say of a site's place in a codon, besides 1, 2 and 3.
UNASSIGNED, NONCODING, ALREADY_SPLIT = 0, 4, 5
ASSUMED = 8  # added to positions that were only counted from a gene's first site, before some were excluded
_CODON_SUBSETS = {1: "pos1", 2: "pos2", 3: "pos3", NONCODING: "noncoding"}
# A set's name may also end in its gene's number, as pos1_nad3 does.
_THIRD_POSITIONS = re.compile(r"(?i)^(?!.*(1st|2nd|first|second|pos_?[12])).*(3rd|third|pos_?3|(?<!\d)3$)")
_Value = TypeVar("_Value")


@dataclass(frozen=True, eq=False)
class Gene:
    """One alignment: `states` is taxa by sites, with a row of MISSING for a taxon that lacks the gene.

    `codon_positions` has one entry a site, if the file says where the codons are or excludes some sites; read
    it through `positions`. `genetic_code` is NCBI's number for the code that the gene was translated with, so
    that its sites are codons.
    """

    name: str
    states: NDArray[np.uint8]
    codon_positions: NDArray[np.uint8] | None = None
    alphabet: Alphabet = Alphabet.DNA
    genetic_code: int | None = None

    @property
    def sites(self) -> int:
        return self.states.shape[1]

    @property
    def present(self) -> NDArray[np.bool_]:
        """Which taxa have any data."""
        return np.any(self.states != MISSING, axis=1)

    @property
    def variable_sites(self) -> int:
        """How many sites no single letter explains. Gaps and ambiguity codes alone do not vary."""
        return int(np.count_nonzero(self.alphabet.shared_letters(self.states) == 0))

    @property
    def frame_is_assumed(self) -> bool:
        """Whether nothing says where its codons are, or that it has any."""
        return self.codon_positions is None or bool(np.any(self.codon_positions > ASSUMED))

    def positions(self) -> NDArray[np.uint8]:
        """Each site's place in a codon: as the file says, or else counted from the first site."""
        if self.codon_positions is None:
            return positions_in_frame(self.sites)
        return self.codon_positions % ASSUMED

    def patterns(self) -> tuple[NDArray[np.uint8], NDArray[np.intp], NDArray[np.intp]]:
        """The distinct columns (taxa by patterns), how often each occurs, and each site's pattern."""
        taxa = len(self.states)
        # As one number or one run of bytes a column, sites sort far faster than with unique(axis=1).
        columns = np.zeros((self.sites, max(taxa, 8)), np.uint8)
        columns[:, :taxa] = self.states.T
        keys = columns.view(np.uint64 if taxa <= 8 else f"V{taxa}").ravel()
        _, first, of_site, counts = np.unique(
            keys, return_index=True, return_inverse=True, return_counts=True
        )
        return np.ascontiguousarray(self.states[:, first]), counts, of_site


@dataclass(frozen=True, eq=False)
class GeneSet:
    """Genes over one list of taxa. `notes` says what reading chose or left out."""

    taxa: tuple[str, ...]
    genes: tuple[Gene, ...]
    notes: tuple[str, ...] = ()
    simulated: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(gene.name for gene in self.genes)

    @property
    def alphabets(self) -> set[Alphabet]:
        return {gene.alphabet for gene in self.genes}

    def select(
        self,
        *,
        genes: str | Iterable[str] | None = None,
        taxa: str | Iterable[str] | None = None,
        keep_empty: bool = False,
    ) -> "GeneSet":
        """Choose genes and taxa. Taxa that then have no data are left out, provided that four remain.

        Args:
            genes, taxa: The names to keep, in the order wanted. None keeps them all.
            keep_empty: Keep taxa with no data, so that trees over these taxa still apply.

        Returns:
            The chosen data, with a note of any taxa left out.
        """
        chosen = self
        if genes is not None:
            indices = find_names(genes, self.names, "gene")
            chosen = replace(chosen, genes=tuple(self.genes[index] for index in indices))
        if taxa is not None:
            chosen = chosen._rows(find_names(taxa, self.taxa, "taxon"))
            check_enough_taxa(chosen.taxa, "The choice of taxa")
        empty = () if keep_empty else chosen.empty_taxa()
        if not 0 < len(empty) <= len(chosen.taxa) - MIN_TAXA:
            return chosen
        kept = chosen._rows(np.flatnonzero(~np.isin(chosen.taxa, empty)).tolist())
        return kept.with_notes(f"Left out the taxa with no data in these genes: {listing(empty, 20)}.")

    def _rows(self, rows: list[int]) -> "GeneSet":
        genes = tuple(replace(gene, states=gene.states[rows]) for gene in self.genes)
        return replace(self, taxa=tuple(self.taxa[row] for row in rows), genes=genes)

    def with_notes(self, *notes: str) -> "GeneSet":
        return replace(self, notes=(*self.notes, *notes))

    def empty_taxa(self) -> tuple[str, ...]:
        """The taxa that have no data in any gene."""
        present = np.any([gene.present for gene in self.genes], axis=0)
        return tuple(taxon for taxon, has_data in zip(self.taxa, present, strict=True) if not has_data)

    def by_codon(self) -> "GeneSet":
        """The sites regrouped as pos1, pos2 and pos3, pooled over genes, and any marked noncoding.

        Protein genes stay as they are.
        """
        if Alphabet.DNA not in self.alphabets:
            raise InputError(
                "These genes are protein, which has no codon positions. Group the sites by gene."
            )
        proteins = [gene for gene in self.genes if gene.alphabet is Alphabet.PROTEIN]
        pools: dict[int, list[NDArray[np.uint8]]] = {position: [] for position in _CODON_SUBSETS}
        kept, pooled, unassigned = [], [], []
        for gene in (gene for gene in self.genes if gene.alphabet is Alphabet.DNA):
            positions = gene.positions()
            if np.all(positions == ALREADY_SPLIT):
                kept.append(gene)
                continue
            pooled.append(gene)
            for position, pool in pools.items():
                pool.append(np.compress(positions == position, gene.states, axis=1))
            if count := int(np.count_nonzero(positions == UNASSIGNED)):
                unassigned.append(f"{counted(count, 'site')} of {gene.name}")
        subsets = [
            Gene(_CODON_SUBSETS[position], np.hstack(pool), np.full(sites, ALREADY_SPLIT, np.uint8))
            for position, pool in pools.items()
            if (sites := sum(part.shape[1] for part in pool))
        ]
        if not subsets and not kept:
            raise InputError("The codonposset gives no site of these genes a codon position.")
        notes = []
        if not all(gene.frame_is_assumed for gene in pooled):
            notes.append("Codon positions are those of the alignment as read, pooled over genes.")
        notes += _assumed_frames(pooled)
        if kept:
            notes.append(f"Already split by codon position, and kept: {listing(gene.name for gene in kept)}.")
        if unassigned:
            notes.append(f"Left out, with no position in the codonposset: {listing(unassigned)}.")
        genes = [*kept, *subsets, *proteins]
        named = zip(genes, told_apart(gene.name for gene in genes), strict=True)
        return replace(self, genes=tuple(replace(gene, name=name) for gene, name in named)).with_notes(*notes)

    def without_third_positions(self) -> "GeneSet":
        """Drop the third position of every codon, which saturates first.

        Returns:
            The same genes, shorter, with notes. Positions are found as for `by_codon`. Noncoding sites and
            protein genes stay, and a subset that holds only third positions goes.
        """
        if Alphabet.DNA not in self.alphabets:
            raise InputError("These genes are protein, which has no third positions.")
        genes = []
        for gene in self.genes:
            if gene.alphabet is Alphabet.PROTEIN:
                genes.append(gene)
                continue
            positions = gene.positions()
            kept = positions != 3
            if _THIRD_POSITIONS.search(gene.name):
                kept &= positions != ALREADY_SPLIT
            if kept.any():
                states = np.compress(kept, gene.states, axis=1)
                genes.append(replace(gene, states=states, codon_positions=positions[kept]))
        dropped = sum(gene.sites for gene in self.genes) - sum(gene.sites for gene in genes)
        if not genes:
            raise InputError("These genes hold nothing but third positions.")
        return replace(self, genes=tuple(genes)).with_notes(
            f"Left out {counted(dropped, 'site')} at third codon positions.",
            *_assumed_frames(gene for gene in self.genes if gene.alphabet is Alphabet.DNA),
        )

    def translate(
        self,
        code: int | str | Mapping[str, int | str] = 1,
        *,
        frame: int | Mapping[str, int] | None = None,
        mask_stops: bool = False,
    ) -> "GeneSet":
        """Read coding DNA as protein. A stop codon may end a sequence; one inside it is an error.

        Args:
            code: NCBI's number or name for the genetic code, or one for each named gene, the rest having 1.
            frame: The site, 1, 2 or 3, at which the first whole codon begins, for all genes or by gene.
                Without it, a gene follows its codonposset, or else must consist of whole codons.
            mask_stops: Read stop codons inside a gene as missing data.

        Returns:
            The genes as protein, each with its `genetic_code`. Genes that are protein already, or that the
            codonposset marks as noncoding, stay as they are.
        """
        codes: dict[int, int | str] = self._by_gene(code)
        frames: dict[int, int] = self._by_gene(frame)
        genes, errors, remarked = [], [], dict[str, list[str]]()
        for index, gene in enumerate(self.genes):
            number = code_number(codes.get(index, 1))
            try:
                gene, remarks = _translated(gene, self.taxa, number, frames.get(index), mask_stops)
            except InputError as error:
                errors.append((gene.name, str(error)))
                continue
            genes.append(gene)
            for remark in remarks:
                remarked.setdefault(remark, []).append(gene.name)
        if errors:
            others = listing(name for name, _ in errors[1:])
            raise InputError(errors[0][1] + f" Nor can these be translated: {others}." * bool(others))
        translated = replace(self, genes=tuple(genes))
        return translated.with_notes(*(f"{remark}: {listing(names)}." for remark, names in remarked.items()))

    def _by_gene(self, setting: _Value | Mapping[str, _Value] | None) -> dict[int, _Value]:
        if isinstance(setting, Mapping):
            return {find_names([name], self.names, "gene")[0]: value for name, value in setting.items()}
        return {} if setting is None else dict.fromkeys(range(len(self.genes)), setting)


def positions_in_frame(sites: int) -> NDArray[np.uint8]:
    """The codon position of each site, if the first begins a codon."""
    return np.tile(np.array([1, 2, 3], np.uint8), sites // 3 + 1)[:sites]


def _assumed_frames(genes: Iterable[Gene]) -> list[str]:
    """A note on the genes whose codon positions are only counted, if there are any."""
    names = listing(gene.name for gene in genes if gene.frame_is_assumed)
    return [f"With no codonposset, the first site is taken as position 1 in {names}."] if names else []


def _translated(
    gene: Gene, taxa: tuple[str, ...], code: int, frame: int | None, mask_stops: bool
) -> tuple[Gene, list[str]]:
    if gene.alphabet is Alphabet.PROTEIN:
        return gene, []
    positions = None if gene.codon_positions is None else gene.positions()
    if frame is None and positions is not None and np.all(positions == NONCODING):
        return gene, ["Noncoding, and kept as DNA"]
    protein, remarks = translate_gene(gene.name, gene.states, positions, taxa, code, frame, mask_stops)
    return Gene(gene.name, protein, None, Alphabet.PROTEIN, code), remarks


def check_enough_taxa(taxa: tuple[str, ...], where: str) -> None:
    if len(taxa) < MIN_TAXA:
        raise InputError(
            f"{where} has {counted(len(taxa), 'taxon', 'taxa')} ({listing(taxa)}). With fewer than "
            f"{MIN_TAXA} taxa there is only one topology, so there is nothing to compare."
        )
