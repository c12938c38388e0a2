"""Where do the genes disagree, which ones, and is that what deep coalescence predicts?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from bfexplorer.data.genes import GeneSet
from bfexplorer.data.name_tables import read_name_table
from bfexplorer.data.names import counted, find_names, listing, name_key
from bfexplorer.data.user_trees import read_trees
from bfexplorer.errors import InputError
from bfexplorer.execution.plan import Folder
from bfexplorer.execution.study import Unfinished, Work, key_of
from bfexplorer.inference.estimates import BayesFactor
from bfexplorer.models.priors import Priors
from bfexplorer.models.substitution import GeneModels
from bfexplorer.packed import Packed
from bfexplorer.progress import part_of_the_work
from bfexplorer.studies.analysis import Analysis
from bfexplorer.studies.genes.branches_result import Branches
from bfexplorer.studies.genes.combinability import outgroup_clade
from bfexplorer.studies.genes.consequence import Consequence, Removal, consequence
from bfexplorer.studies.genes.fitting import Fitted, fit_genes, fitted_so_far
from bfexplorer.studies.genes.inquiry import Inquiry
from bfexplorer.studies.genes.study import GeneStudy, resumed_seed
from bfexplorer.studies.genes.survey import Survey, Tips, survey
from bfexplorer.studies.genes.wording import Names
from bfexplorer.trees.splits import mask_of
from bfexplorer.trees.topologies import MAX_GENE_TAXA, MIN_TAXA, check_taxon_count


@dataclass(frozen=True)
class _Record:
    survey: Survey
    support: Packed
    topology: BayesFactor | None


@dataclass(frozen=True, eq=False)
class BranchesStudy(GeneStudy[Branches]):
    """`BranchesStudy.of` takes the arguments of `branches`.

    Attributes:
        tree: Clades of the tips that the tree must have. The rest is estimated.
        species: That of each taxon, if the tips are species.
        outgroup: A clade of the tips.
        drop: What the combined tree is shown without; by default, the suspects.
        integrate: Give the fits marginal likelihoods too, for a study that is to follow.
    """

    tree: tuple[int, ...] = ()
    species: tuple[str, ...] = ()
    outgroup: int = 0
    drop: tuple[Removal, ...] | None = None
    notes: tuple[str, ...] = ()
    integrate: bool = False

    kind = "branches"

    @classmethod
    def of(
        cls,
        gene_set: GeneSet,
        analysis: Analysis,
        seed: int,
        *,
        tree: Any = None,
        species: Any = None,
        outgroup: str | Sequence[str] | None = None,
        drop: Sequence[str | Sequence[str | None]] | None = None,
    ) -> "BranchesStudy":
        check_taxon_count(len(gene_set.taxa), MAX_GENE_TAXA)
        of_taxon = _species_of(gene_set.taxa, species)
        tips = tuple(dict.fromkeys(of_taxon)) or gene_set.taxa
        if len(tips) < MIN_TAXA:
            raise InputError(
                f"The table leaves {counted(len(tips), 'species', 'species')}, and a branch needs four."
            )
        clades, notes = tuple[int, ...](), list[str]()
        if tree is not None:
            trees = read_trees(tree, tips)
            if len(trees) > 1:
                raise InputError(f"Give one tree, not {len(trees):,}. Several can be tested as hypotheses.")
            clades, notes = trees[0], list(trees.notes)
            notes += ["The tree's polytomies were resolved from the genes."] * (len(clades) < len(tips) - 3)
        removals = None if drop is None else tuple(_removal(each, gene_set) for each in drop)
        return cls(
            gene_set, analysis, seed, clades, of_taxon, outgroup_clade(outgroup, tips), removals, tuple(notes)
        )

    @property
    def tip_names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.species)) or self.gene_set.taxa

    @property
    def tips(self) -> Tips:
        of_taxon = self.species or self.gene_set.taxa
        return Tips([mask_of(t for t, name in enumerate(of_taxon) if name == tip) for tip in self.tip_names])

    def results(self, work: Work) -> Iterator[Branches]:
        try:
            with part_of_the_work(0.0, 0.92):
                fitted = fit_genes(work, self.gene_set, self.analysis, self.seed, integrate=self.integrate)
        except Unfinished:
            if some := fitted_so_far(work, self.gene_set, self.analysis, self.seed):
                yield self._result(some, self._record(Inquiry(some), whole=False))
            raise
        inquiry, key = Inquiry(fitted, threads=work.threads), (fitted.key, self.tree, self.species)
        with part_of_the_work(0.92, 0.96, "Asking the genes at each branch"):
            record = work.once(key_of(self.kind, *key), _Record, lambda: self._record(inquiry, whole=True))
        yield self._result(fitted, record)
        names = fitted.gene_set.names
        suspects = [
            Removal(names[each.gene], None if each.taxon is None else fitted.gene_set.taxa[each.taxon])
            for each in record.survey.suspects
        ]
        if removals := tuple(suspects if self.drop is None else self.drop):
            with part_of_the_work(0.96, 1.0, "Finding the combined tree with and without the suspects"):
                found = work.once(
                    key_of("consequence", *key, removals),
                    Consequence,
                    lambda: consequence(inquiry, self.tips, record.survey, removals),
                )
            yield self._result(fitted, record, found)

    def _record(self, inquiry: Inquiry, *, whole: bool) -> _Record:
        found = survey(inquiry.witnesses, self.tips, self.tree, inquiry.threads, dissents=whole)
        support = self.tips.support(inquiry.witnesses, [each.branch for each in found.branches])
        return _Record(
            found, Packed.of(support, "<f4"), None if self.species else inquiry.topology(inquiry.everyone)
        )

    def _result(self, fitted: Fitted, record: _Record, changes: Consequence | None = None) -> Branches:
        return Branches(
            names=Names(fitted.gene_set.names, fitted.gene_set.taxa, self.tip_names, self.outgroup),
            tips=self.tips,
            genes=tuple(fit.trees for fit in fitted.fits),
            survey=record.survey,
            support=record.support.array(),
            topology=record.topology,
            consequence=changes,
            estimated=not self.tree,
            waiting=len(self.gene_set.genes)
            - len(fitted.fits)
            - sum(each.left_out for each in fitted.troubles),
            analysis=self.analysis,
            seed=self.seed,
            simulated=self.gene_set.simulated,
            notes=self.notes,
            troubles=fitted.troubles,
        )


def _species_of(taxa: Sequence[str], table: Any) -> tuple[str, ...]:
    if table is None:
        return ()
    species = {name_key(individual): name for individual, name in read_name_table(table).items()}
    if not any(name_key(taxon) in species for taxon in taxa):
        raise InputError(
            f"The table's first column names none of the taxa ({listing(taxa, 4)}). "
            "Put individuals in the first column, and their species in the second."
        )
    return tuple(species.get(name_key(taxon), taxon) for taxon in taxa)


def _removal(given: str | Sequence[str | None], gene_set: GeneSet) -> Removal:
    gene, taxon = (given, None) if isinstance(given, str) else given
    (index,) = find_names([str(gene)], gene_set.names, "gene")
    return Removal(
        gene_set.names[index], taxon and gene_set.taxa[find_names([taxon], gene_set.taxa, "taxon")[0]]
    )


def branches(
    gene_set: GeneSet,
    *,
    tree: Any = None,
    outgroup: str | Sequence[str] | None = None,
    species: Any = None,
    drop: Sequence[str | Sequence[str | None]] | None = None,
    model: str | GeneModels | None = None,
    priors: Priors = Priors(),
    se: float | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    out: Folder | None = None,
    scheduler: Any = None,
) -> Branches:
    """Find, for each branch of a tree, the share of the gene trees that has it and each of its two rivals.

    Args:
        gene_set: Up to 5000 genes, of 4 to 256 taxa.
        tree: A file or text in Newick or NEXUS, or a `dendropy.Tree`. Extra taxa are pruned. By default it
            is estimated from the genes' quartets.
        outgroup: The tips that root the result's trees.
        species: A two-column table, or a mapping, from individuals to species. The tips are then species.
            A taxon that it does not list is a species of its own.
        drop: Gene names, or pairs of a gene and a taxon. The combined tree is shown with and without
            these; by default, with and without the suspects.
        se: Up to 8 taxa, a smaller error makes the posteriors more precise too.
        model, priors, seed, jobs, out, scheduler: As for `compare`.

    Returns:
        Each branch's shares and kind, each gene's support, the suspects, and the verdict on topologies.
    """
    gene_set = gene_set.select()
    analysis = Analysis.of(gene_set.alphabets, model, priors, se)
    choices = {"tree": tree, "species": species, "outgroup": outgroup, "drop": drop}
    study = BranchesStudy.of(gene_set, analysis, resumed_seed(seed, out), **choices)
    return study.run(jobs=jobs, out=out, scheduler=scheduler)
