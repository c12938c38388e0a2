"""What the studies of genes share: their inputs, and the record of those beside their fits."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Generic, Self, TypeVar, get_type_hints

from bfexplorer.checks import checked_seed
from bfexplorer.data.genes import Gene, GeneSet
from bfexplorer.errors import InputError
from bfexplorer.execution.plan import Folder, choose_seed
from bfexplorer.execution.shelf import Entry, Shelf, shelf_file
from bfexplorer.execution.study import Work, key_of, run_study
from bfexplorer.models.alphabets import Alphabet
from bfexplorer.packed import Packed
from bfexplorer.records import from_record, to_record
from bfexplorer.studies.analysis import Analysis

Found = TypeVar("Found")


@dataclass(frozen=True)
class _GeneRecord:
    name: str
    states: Packed
    codon_positions: Packed | None = None
    alphabet: Alphabet = Alphabet.DNA
    genetic_code: int | None = None

    @classmethod
    def of(cls, gene: Gene) -> "_GeneRecord":
        positions = None if gene.codon_positions is None else Packed.of(gene.codon_positions, "|u1")
        return cls(gene.name, Packed.of(gene.states, "|u1"), positions, gene.alphabet, gene.genetic_code)

    def gene(self, taxa: int) -> Gene:
        states, positions = (
            self.states.array(),
            self.codon_positions.array() if self.codon_positions else None,
        )
        if states.dtype != "u1" or states.shape[:-1] != (taxa,) or states.max() >= len(self.alphabet.allowed):
            raise InputError(f"The saved sequences of {self.name} are damaged.")
        return Gene(self.name, states.copy(), positions, self.alphabet, self.genetic_code)


@dataclass(frozen=True)
class _GenesRecord:
    taxa: tuple[str, ...]
    genes: tuple[_GeneRecord, ...]
    notes: tuple[str, ...] = ()
    simulated: bool = False

    @classmethod
    def of(cls, gene_set: GeneSet) -> "_GenesRecord":
        return cls(
            gene_set.taxa, tuple(map(_GeneRecord.of, gene_set.genes)), gene_set.notes, gene_set.simulated
        )

    def gene_set(self) -> GeneSet:
        return GeneSet(
            self.taxa, tuple(each.gene(len(self.taxa)) for each in self.genes), self.notes, self.simulated
        )


@dataclass(frozen=True, eq=False)
class GeneStudy(ABC, Generic[Found]):
    """A question about some genes. Its other fields are plain values, so that it can be saved."""

    gene_set: GeneSet
    analysis: Analysis
    seed: int

    kind: ClassVar[str]

    @abstractmethod
    def results(self, work: Work) -> Iterator[Found]:
        """Ever fuller results. The last is the whole."""

    def run(self, *, jobs: int | None = None, out: Folder | None = None, scheduler: Any = None) -> Found:
        if out is not None:
            self.save(out)
        return run_study(self, jobs=jobs, out=out, scheduler=scheduler)

    def save(self, folder: Folder) -> None:
        """Record the question and the genes beside their fits, so that the folder opens without them."""
        genes = to_record(_GenesRecord.of(self.gene_set))
        question = {field.name: getattr(self, field.name) for field in fields(self)}
        question["gene_set"] = key = key_of("alignments", genes)
        with closing(Shelf(folder)) as shelf:
            entries = [Entry(f"question {self.kind};", "", to_record(question))]
            entries.append(Entry("latest;", "", {"kind": self.kind, "seed": self.seed}))
            shelf.add(entries + [Entry(key, "", genes)] * (not shelf.find(key)))

    @classmethod
    def saved(cls, shelf: Shelf) -> Self | None:
        """The latest question of this kind that was asked of a shelf."""
        if not (entry := shelf.find(f"question {cls.kind};")):
            return None
        values, kinds = from_record(dict[str, Any], entry.value, "the saved question"), get_type_hints(cls)
        alignments = shelf.find(str(values.pop("gene_set", "")) or "alignments")
        gene_set = from_record(_GenesRecord, alignments and alignments.value, "the saved genes").gene_set()
        known = {field.name for field in fields(cls)} & values.keys()
        return cls(
            gene_set, **{name: from_record(kinds[name], values[name], f"the saved {name}") for name in known}
        )


@dataclass(frozen=True)
class Latest:
    kind: str
    seed: int


def latest_question(shelf: Shelf) -> Latest | None:
    entry = shelf.find("latest;")
    return entry and from_record(Latest, entry.value, "the saved question")


def resumed_seed(seed: int | None, out: Folder | None) -> int:
    """`seed`, checked. Without one: that of the fits in `out`, which then serve again, or a new one."""
    if seed is None and out is not None and shelf_file(out).is_file():
        with closing(Shelf(out)) as shelf:
            if latest := latest_question(shelf):
                return checked_seed(latest.seed)
    return choose_seed(seed)
