"""Reading genes, from paths, uploads or DendroPy. docs/inputs.md lists the forms."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from bfexplorer.data import copies
from bfexplorer.data.alignment import Alignment
from bfexplorer.data.contents import FORMATS, Contents, read_contents, read_partition_file
from bfexplorer.data.formats.dendropy_matrices import is_matrix, read_matrix
from bfexplorer.data.genes import GeneSet, check_enough_taxa
from bfexplorer.data.kinds import choose_alphabets, encode, stated_alphabet
from bfexplorer.data.limits import MAX_GENES, check_limit
from bfexplorer.data.merging import Piece, check_near_names, merge_pieces
from bfexplorer.data.name_tables import NameTable, read_name_table
from bfexplorer.data.names import find_names, listing, name_list, shown, told_apart
from bfexplorer.data.near_names import NearNamesError
from bfexplorer.data.partition_files import apply_partition_file, choose_partition_file, names_files
from bfexplorer.data.partitioning import Cut, cut_into_genes
from bfexplorer.data.site_sets import SiteSets
from bfexplorer.data.sources import File, PathLike, Paths, Upload, from_file, from_paths, from_uploads
from bfexplorer.data.taxon_names import settle_names
from bfexplorer.data.text import Source
from bfexplorer.errors import InputError

Names = str | Iterable[str] | None


def read_genes(
    inputs: Paths | Any,
    *,
    partitions: PathLike | None = None,
    genes: Names = None,
    taxa: Names = None,
    by: str = "gene",
    names: NameTable | None = None,
    keep_apart: bool = False,
    kind: str | None = None,
    translate: bool | int | str = False,
) -> GeneSet:
    """Read aligned DNA or protein in FASTA, PHYLIP, NEXUS, Clustal, Stockholm, MEGA or ipyrad's format.

    Args:
        inputs: A file, folder or archive, or several. A partition file among them is recognised. Or a
            DendroPy character matrix, a list of them, or a mapping from gene names to them.
        partitions: A RAxML, NEXUS or PartitionFinder file, which replaces the sets in the alignment.
        genes, taxa: The names to keep, in the order wanted; all by default.
        by: "gene", or "codon" to regroup the chosen genes' sites by codon position.
        names: A two-column file, or a mapping, from names in the alignments to the names of their taxa.
        keep_apart: Take names that look alike, and never meet in a gene, as different taxa. Otherwise they
            raise a `NearNamesError`.
        kind: "dna" or "protein" for every gene. By default each gene's label or letters decide.
        translate: True, or a genetic code, to read coding DNA as protein. See `GeneSet.translate`.

    Returns:
        The genes over one list of taxa, with `notes` that say what was chosen or left out.
    """
    if isinstance(inputs, Mapping):
        given = list(inputs.items())
    else:
        items = [inputs] if isinstance(inputs, str | os.PathLike) or is_matrix(inputs) else inputs
        given = [("", item) for item in items]
    matrices = [read_matrix(item, str(name), n) for n, (name, item) in enumerate(given, 1) if is_matrix(item)]
    paths = [item for _, item in given if not is_matrix(item)]
    if not all(isinstance(path, str | os.PathLike) for path in paths) or (
        paths and isinstance(inputs, Mapping)
    ):
        raise InputError("Give the genes as files, folders or DendroPy character matrices.")
    request = _Request(partitions, genes, taxa, by, names, keep_apart, kind, translate)
    return _read(from_paths(paths), matrices, request)


def read_uploaded_genes(
    files: Iterable[Upload],
    *,
    partitions: Upload | None = None,
    genes: Names = None,
    taxa: Names = None,
    by: str = "gene",
    names: Upload | Mapping[str, str] | None = None,
    keep_apart: bool = False,
    kind: str | None = None,
    translate: bool | int | str = False,
) -> GeneSet:
    """As `read_genes`, with every file as a (name, content) pair. Nothing on disk is read or written."""
    if any(isinstance(file, str | os.PathLike) for file in (partitions, names)):
        raise InputError("Give the partitions and the table of names as (name, content).")
    request = _Request(partitions, genes, taxa, by, names, keep_apart, kind, translate)
    return _read(from_uploads(files), [], request)


@dataclass(frozen=True)
class _Request:
    partitions: File | None
    genes: Names
    taxa: Names
    by: str
    names: NameTable | None
    keep_apart: bool
    kind: str | None
    translate: bool | int | str


def _read(sources: Iterable[Source], matrices: list[Alignment], request: _Request) -> GeneSet:
    if request.by not in ("gene", "codon"):
        raise InputError(f"Split the sites by gene or by codon, not by {request.by!r}.")
    if request.by == "codon" and request.translate:
        raise InputError("Translated genes have no codon positions. Choose one or the other.")
    try:
        contents = read_contents(sources)
        contents.alignments += matrices
        gene_set = _gene_set(contents, request)
    except MemoryError:
        raise InputError(
            "There is not enough memory to read this input. Give each gene its own file."
        ) from None
    if request.translate:
        return gene_set.translate(1 if request.translate is True else request.translate)
    return gene_set.by_codon() if request.by == "codon" else gene_set


def _gene_set(contents: Contents, request: _Request) -> GeneSet:
    if not contents.alignments:
        others = listing(
            [*(f"{name} (site sets only)" for name in contents.partition_files), *contents.passed_over]
        )
        raise InputError(f"No alignment was given{others and ', only ' + others}. Add files in {FORMATS}.")
    wanted = None if request.genes is None else name_list(request.genes)
    taxa = None if request.taxa is None else name_list(request.taxa)
    table = {} if request.names is None else read_name_table(request.names)
    contents.alignments, notes = copies.without_program_copies(contents.alignments)
    name_notes = settle_names(contents.alignments, table)
    contents.notes += notes + name_notes
    _apply_partitions(contents, request)
    where = contents.alignments[0].file if len(contents.alignments) == 1 else "The input"
    pieces = _pieces(contents, wanted or [], request)
    names = [gene.name for piece in pieces for gene in piece.genes]
    if wanted is not None:
        names = [names[index] for index in find_names(wanted, names, "gene")]
    chosen = set(names)
    if not request.keep_apart:
        try:
            check_near_names(pieces, chosen, taxa, table)
        except NearNamesError as error:
            error.args = (" ".join([str(error), *name_notes]),)
            raise
    for piece in pieces:
        piece.genes = [gene for gene in piece.genes if gene.name in chosen]
    gene_set = merge_pieces([piece for piece in pieces if piece.genes], taxa)
    check_enough_taxa(gene_set.taxa, where if taxa is None else "The choice of taxa")
    notes = [*dict.fromkeys(contents.notes), *gene_set.notes]
    if contents.passed_over:
        notes.append(
            f"Left out, as they are no alignment of a known format: {listing(contents.passed_over, 20)}."
        )
    return replace(gene_set, notes=tuple(notes), simulated=contents.simulated).select(genes=wanted and names)


def _apply_partitions(contents: Contents, request: _Request) -> None:
    """Leave out what would count twice, and give the rest the partition file's sets."""
    files: dict[str, SiteSets] = contents.partition_files
    if request.partitions is not None:
        source = from_file(request.partitions)
        files = {source.name: read_partition_file(source)}
    elif files and all(map(copies.is_program_copy, files)):
        first, *others = contents.alignments
        if first.found and (others or first.sets):  # the genes are known without another program's results
            contents.notes.append(f"Left out, as results of another program: {listing(files)}.")
            files = {}
    if not any(map(names_files, files.values())):
        alignments, notes = copies.without_second_copies(contents.alignments, chosen=bool(request.genes))
        if not request.genes:
            alignments, translations = copies.without_translations(alignments)
            notes += translations
        contents.alignments, joined = copies.without_concatenations(
            alignments, partitioned=request.partitions is not None
        )
        contents.notes += notes + joined
        if not request.genes:
            copies.check_no_trimmed_concatenation(contents.alignments)
        if joined and files and len(contents.alignments) > 1 and request.partitions is None:
            contents.notes.append(f"Left out with the concatenation: {listing(files)}.")
            return
    if files:
        name, notes = choose_partition_file(files)
        contents.alignments, applied = apply_partition_file(contents.alignments, name, files[name])
        contents.notes += notes + applied


def _pieces(contents: Contents, wanted: list[str], request: _Request) -> list[Piece]:
    """Each alignment's genes. Symbols are let go as they become states, to free memory."""
    alone, need_codons = len(contents.alignments) == 1, request.by == "codon" or bool(request.translate)
    cuts: list[Cut] = []
    for alignment in contents.alignments:
        own, notes = cut_into_genes(alignment, wanted, alone=alone, need_codons=need_codons)
        contents.notes += [*alignment.notes, *notes]
        cuts += own
        check_limit(len(cuts), MAX_GENES, "genes", "The input")
    contents.alignments.clear()
    contents.notes += _tell_apart(cuts)
    alphabets, notes = choose_alphabets(cuts, stated_alphabet(request.kind))
    pieces: list[Piece] = []
    remarked: dict[str, list[str]] = {}
    cuts.reverse()
    for alphabet in alphabets:
        cut = cuts.pop()
        if not pieces or pieces[-1].taxa is not cut.taxa:
            pieces.append(Piece(cut.file, cut.taxa, []))
        gene, remarks = encode(cut, alphabet)
        pieces[-1].genes.append(gene)
        for remark in remarks:
            remarked.setdefault(remark, []).append(gene.name)
    contents.notes += [*notes, *(f"{remark} in {listing(names)}." for remark, names in remarked.items())]
    return pieces


def _tell_apart(cuts: list[Cut]) -> list[str]:
    """Give the genes distinct names, and return notes."""
    uses, notes = Counter(cut.name.casefold() for cut in cuts), []
    for cut, name in zip(cuts, told_apart(cut.name for cut in cuts), strict=True):
        if uses[cut.name.casefold()] > 1:
            notes.append(
                f"Several genes are named {shown(cut.name)}: the one in {cut.file} is {shown(name)}."
            )
        cut.name = name
    return notes
