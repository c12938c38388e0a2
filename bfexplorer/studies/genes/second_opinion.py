"""Does a conflict survive without third positions, as protein, and under a profile mixture?

Saturation and composition can make genes seem to disagree (Chiari et al. 2012); petD's conflict survived
a profile mixture (Neupane et al. 2019). The checks are of different data, so only posteriors are compared,
never marginal likelihoods.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from bfexplorer.data.genes import GeneSet
from bfexplorer.data.names import counted, listing, shown
from bfexplorer.data.translation import code_number
from bfexplorer.errors import InputError
from bfexplorer.execution.plan import Folder
from bfexplorer.execution.study import Work
from bfexplorer.inference.concordance import Kind
from bfexplorer.models.alphabets import Alphabet
from bfexplorer.models.amino_acids import PROFILES
from bfexplorer.models.priors import Priors
from bfexplorer.models.substitution import GeneModels, SubstitutionModel, models_for
from bfexplorer.progress import part_of_the_work
from bfexplorer.results import Result
from bfexplorer.studies.analysis import Analysis
from bfexplorer.studies.genes.branches import BranchesStudy
from bfexplorer.studies.genes.branches_result import Branches
from bfexplorer.studies.genes.coding import USUAL_CODES, reading_code
from bfexplorer.studies.genes.study import GeneStudy, resumed_seed
from bfexplorer.studies.genes.survey import BranchFinding
from bfexplorer.studies.genes.verdicts import CONFLICT, SAME_TOPOLOGY

if TYPE_CHECKING:
    import pandas as pd

AS_GIVEN, NO_THIRDS, PROTEIN, MIXTURE = "given", "no-thirds", "protein", "mixture"
CHECKS = (NO_THIRDS, PROTEIN, MIXTURE)
TITLES = {
    AS_GIVEN: "As given",
    NO_THIRDS: "Without third positions",
    PROTEIN: "As protein",
    MIXTURE: "Under a profile mixture",
}
_LISTED_BRANCHES = 3
_NO_CODONS = "no gene reads as codons: each has stops, or is too short to tell without a codonposset"
_WHY_NOT = "A gene must be whole codons without stops, and a very short one needs a codonposset."


@dataclass(frozen=True, repr=False, eq=False)
class SecondOpinion(Result):
    """Every check is on the tree of the genes as given, so that its branches can be followed.

    Attributes:
        given: The genes as they were given.
        ran: The result of each check that was run, by its name.
        skipped: Why each other check was not.
    """

    given: Branches
    ran: Mapping[str, Branches]
    skipped: Mapping[str, str]
    notes: tuple[str, ...] = ()

    @property
    def survives(self) -> dict[str, bool]:
        """For each check that was run, whether the genes conflict under it."""
        return {check: found.verdict.kind == CONFLICT for check, found in self.ran.items()}

    def finding(self, check: str) -> str:
        """What one check found, or why it was skipped, in words."""
        if check in self.skipped:
            return f"{TITLES[check]}: not run, since {self.skipped[check]}."
        found, before = self.ran[check], self.given.verdict.kind == CONFLICT
        changes = [(old, _same_branch(found, old)) for old in self.given.survey.conflicting]
        if found.verdict.kind == CONFLICT:
            outcome = "the conflict survives" if before else "the genes conflict"
        elif found.verdict.kind != SAME_TOPOLOGY or any(
            new is None or new.kind == Kind.UNDECIDED for _, new in changes
        ):
            outcome = "no conflict shows, but too little information is left to rule one out"
        else:
            outcome = "the conflict goes" if before else "there is still no conflict"
        sentences = [f"{TITLES[check]} ({found.analysis.model}): {outcome}."]
        for old, new in changes[:_LISTED_BRANCHES]:
            if new:
                change = "is still" if new.kind == old.kind else f"was {old.kind}, and is now"
                shares = "/".join(f"{100 * share:.0f}" for share in new.concordance.shares)
                sentences.append(f"The branch to {found.names.group(old)} {change} {new.kind} ({shares}%).")
        if suspects := dict.fromkeys(each["gene"] for each in found.suspects):
            sentences.append(f"Suspects: {listing(suspects, 5)}.")
        elif self.given.suspects:
            sentences.append("No suspect remains.")
        return " ".join(sentences)

    def summary(self) -> str:
        sentences = ["Simulated data."] * self.given.simulated
        sentences.append(f"As given ({self.given.analysis.model}), the verdict is {self.given.verdict.kind}.")
        sentences += [self.finding(check) for check in CHECKS if check in {**self.ran, **self.skipped}]
        return " ".join([*sentences, *self.notes])

    def to_frame(self) -> "pd.DataFrame":
        """One row for each branch under each check."""
        import pandas as pd

        columns = ["check", "model", "verdict", "branch", "joins", "kind", "own", "rival1", "rival2"]
        joins = self.given.names.arrangements
        rows = [
            (
                check,
                found.analysis.model,
                found.verdict.kind,
                number,
                joins(old)[0],
                str(new.kind),
                *new.concordance.shares,
            )
            for number, old in enumerate(self.given.survey.branches, start=1)
            for check, found in {AS_GIVEN: self.given, **self.ran}.items()
            if (new := _same_branch(found, old))
        ]
        return pd.DataFrame(rows, columns=columns)

    def tables(self) -> "list[pd.DataFrame]":
        """The branches that are scattered or lopsided under any check."""
        frame = self.to_frame()
        disputed = frame.branch[frame.kind.isin([Kind.SCATTERED, Kind.LOPSIDED])]
        return [frame[frame.branch.isin(disputed)].drop(columns="verdict")] if len(disputed) else []

    def to_dict(self) -> dict[str, Any]:
        return {
            "given": self.given.to_dict(),
            "ran": {check: found.to_dict() for check, found in self.ran.items()},
            "survives": self.survives,
            "skipped": dict(self.skipped),
            "notes": list(self.notes),
        }


def _same_branch(found: Branches, branch: BranchFinding) -> BranchFinding | None:
    return next((each for each in found.survey.branches if each.sets == branch.sets), None)


@dataclass(frozen=True, eq=False)
class SecondOpinionStudy(GeneStudy[SecondOpinion]):
    """`tree`, `species` and `outgroup` are those of a `BranchesStudy`; see `second_opinion` for the rest."""

    tree: tuple[int, ...] = ()
    species: tuple[str, ...] = ()
    outgroup: int = 0
    checks: tuple[str, ...] = CHECKS
    protein_model: str | None = None
    profiles: str = "C10"
    code: int | None = None

    kind = "second opinion"

    def __post_init__(self) -> None:
        if unknown := [check for check in self.checks if check not in CHECKS]:
            raise InputError(f"There is no check {shown(str(unknown[0]))}. Choose from {', '.join(CHECKS)}.")
        if self.profiles not in PROFILES:
            raise InputError(f"The profiles are {' or '.join(PROFILES)}, not {shown(str(self.profiles))}.")
        self._protein_model()

    @classmethod
    def of(cls, study: BranchesStudy, **choices: Any) -> "SecondOpinionStudy":
        """A second opinion on what `study` asks, which shares its fits."""
        question = study.gene_set, study.analysis, study.seed, study.tree, study.species, study.outgroup
        return cls(*question, **choices)

    def results(self, work: Work) -> Iterator[SecondOpinion]:
        planned, skipped, notes = self._plan()
        steps, ran = len(planned) + 1, dict[str, Branches]()
        with part_of_the_work(0.0, 1 / steps):
            given = self._branches(work, self.gene_set, self.analysis.model, self.tree)
        yield SecondOpinion(given, {}, skipped, notes)
        for step, (check, (gene_set, model)) in enumerate(planned.items(), start=1):
            with part_of_the_work(step / steps, (step + 1) / steps, TITLES[check]):
                ran = ran | {check: self._branches(work, gene_set, model, given.survey.topology)}
            yield SecondOpinion(given, ran, skipped, notes)

    def _branches(self, work: Work, gene_set: GeneSet, model: str, tree: tuple[int, ...]) -> Branches:
        analysis = Analysis.of(gene_set.alphabets, model, self.analysis.priors, self.analysis.se)
        study = BranchesStudy(gene_set, analysis, self.seed, tree, self.species, self.outgroup, drop=())
        *_, whole = study.results(work)
        return whole

    def _protein_model(self) -> SubstitutionModel:
        if self.protein_model:
            return SubstitutionModel.parse(self.protein_model).of(Alphabet.PROTEIN)
        return models_for(self.analysis.model, set(Alphabet)).of(Alphabet.PROTEIN)

    def _plan(self) -> tuple[dict[str, tuple[GeneSet, str]], dict[str, str], tuple[str, ...]]:
        """The genes and model of each check that applies, why the others do not, and notes."""
        dna = [gene for gene in self.gene_set.genes if gene.alphabet is Alphabet.DNA]
        allowed = (self.code,) if self.code else USUAL_CODES
        codes = {gene.name: code for gene in dna if (code := reading_code(gene, allowed))}
        for_dna, for_protein = (
            models_for(self.analysis.model, set(Alphabet)).of(Alphabet.DNA),
            self._protein_model(),
        )
        reason = _NO_CODONS if dna else "the genes are already protein"
        planned, skipped, notes, protein = {}, dict.fromkeys(CHECKS, reason), [], self.gene_set
        if codes:
            coding = self.gene_set.select(genes=codes, keep_empty=True)
            protein = self._with(coding.translate(codes, mask_stops=True))
            planned[NO_THIRDS] = self._with(coding.without_third_positions()), self.analysis.model
            planned[PROTEIN] = protein, f"{for_dna},{for_protein}"
            used = " and ".join(map(str, sorted(set(codes.values()))))
            notes.append(f"{counted(len(codes), 'gene')} read as coding, with genetic code {used}.")
        if for_protein.frequencies in PROFILES:
            skipped[MIXTURE] = f"{for_protein} is one already"
        elif Alphabet.PROTEIN in protein.alphabets:
            planned[MIXTURE] = protein, f"{for_dna},{replace(for_protein, frequencies=self.profiles)}"
        if planned and (noncoding := [gene.name for gene in dna if gene.name not in codes]):
            notes.append(
                f"Not read as coding, and the same in every check: {listing(noncoding, 5)}. {_WHY_NOT}"
            )
        return (
            {check: planned[check] for check in CHECKS if check in self.checks and check in planned},
            {check: skipped[check] for check in self.checks if check not in planned},
            tuple(notes),
        )

    def _with(self, changed: GeneSet) -> GeneSet:
        by_name = dict(zip(changed.names, changed.genes, strict=True))
        return replace(self.gene_set, genes=tuple(by_name.get(g.name, g) for g in self.gene_set.genes))


def second_opinion(
    gene_set: GeneSet,
    *,
    checks: str | Sequence[str] = CHECKS,
    protein_model: str | None = None,
    profiles: str = "C10",
    code: int | str | None = None,
    tree: Any = None,
    outgroup: str | Sequence[str] | None = None,
    species: Any = None,
    model: str | GeneModels | None = None,
    priors: Priors = Priors(),
    seed: int | None = None,
    jobs: int | None = None,
    out: Folder | None = None,
    scheduler: Any = None,
) -> SecondOpinion:
    """Repeat `branches` without third positions, as protein, and under a profile mixture.

    Args:
        gene_set: The genes in a conflict. Any that do not read as coding stay as they are in every check.
        checks: Any of "no-thirds", "protein" and "mixture". The last is by far the slowest.
        protein_model: For the translation. By default that of the protein genes, or LG+G.
        profiles: "C10" or "C20", which the mixture adds to the protein model.
        code: NCBI's genetic code. By default each gene gets that of 1, 2 and 5 with the fewest stop codons.
            Any that remain are read as missing.
        tree, outgroup, species, model, priors, seed, jobs, out, scheduler: As for `branches`.

    Returns:
        The verdict and each branch's kind under each check that applies, and why any other was skipped.
    """
    gene_set = gene_set.select()
    analysis, seed = Analysis.of(gene_set.alphabets, model, priors), resumed_seed(seed, out)
    names = checks.split(",") if isinstance(checks, str) else checks
    return SecondOpinionStudy.of(
        BranchesStudy.of(gene_set, analysis, seed, tree=tree, species=species, outgroup=outgroup),
        checks=tuple(dict.fromkeys(str(name).strip() for name in names)),
        protein_model=protein_model and str(protein_model),
        profiles=profiles,
        code=None if code is None else code_number(code),
    ).run(jobs=jobs, out=out, scheduler=scheduler)
