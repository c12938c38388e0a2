"""Reading genes, from paths or from uploads. docs/inputs.md lists the forms."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from bfexplorer.data.alignment import Alignment
from bfexplorer.data.exports.writing import SIMULATED_LABEL
from bfexplorer.data.formats.fasta import is_fasta, read_fasta
from bfexplorer.data.formats.nexus import read_nexus
from bfexplorer.data.formats.nexus_syntax import is_nexus
from bfexplorer.data.formats.partition_files import is_raxml_partitions, read_raxml_partitions
from bfexplorer.data.formats.phylip import is_phylip, read_phylip
from bfexplorer.data.genes import GeneSet, check_enough_taxa
from bfexplorer.data.limits import MAX_GENES, check_limit
from bfexplorer.data.merging import Piece, merge_pieces
from bfexplorer.data.names import find_names, listing, name_list, shown, told_apart
from bfexplorer.data.partitioning import cut_into_genes
from bfexplorer.data.site_sets import SiteSets
from bfexplorer.data.sources import PathLike, Paths, Source, Upload, from_paths, from_uploads
from bfexplorer.errors import InputError
from bfexplorer.trees.topologies import MIN_TAXA

Names = str | Iterable[str] | None

_ALIGNMENT_SUFFIX = re.compile(r"(?i)\.(fa|fas|fasta|fna|ffn|fsa|fst|afa|mfa|aln|phy|phylip|nex|nexus|nxs)")
_OTHER_FORMATS = {
    r"CLUSTAL|MUSCLE": "a Clustal alignment",
    r"#mega": "a MEGA file",
    r"# STOCKHOLM": "a Stockholm alignment",
    r"LOCUS\s": "a GenBank record",
    r"@": "a FASTQ file of reads",
    r"<": "a web page or XML file",
    r"(\[[^\]]*+\]\s*+)?\(": "a tree file (the dissonance command reads those)",
}


def read_genes(
    inputs: Paths,
    *,
    partitions: PathLike | None = None,
    genes: Names = None,
    taxa: Names = None,
    by: str = "gene",
) -> GeneSet:
    """Read aligned DNA in FASTA, PHYLIP or NEXUS. The result's `notes` say what was chosen or left out.

    Args:
        inputs: A file, folder or zip, or several. A partition file among them is recognised.
        partitions: A RAxML or NEXUS partition file, which replaces the sets in the one alignment.
        genes, taxa: The names to keep, in the order wanted; all by default.
        by: "gene", or "codon" to regroup the chosen genes' sites by codon position.
    """
    return _read(from_paths(inputs), [] if partitions is None else from_paths(partitions), genes, taxa, by)


def read_uploaded_genes(
    files: Iterable[Upload],
    *,
    partitions: Upload | None = None,
    genes: Names = None,
    taxa: Names = None,
    by: str = "gene",
) -> GeneSet:
    """As `read_genes`, for (name, content) pairs. Nothing on disk is read or written."""
    return _read(
        from_uploads(files), [] if partitions is None else from_uploads([partitions]), genes, taxa, by
    )


@dataclass
class _Contents:
    alignments: list[Alignment] = field(default_factory=list)
    partition_files: dict[str, SiteSets] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)
    simulated: bool = False


def _read(
    sources: Iterable[Source], partitions: Iterable[Source], genes: Names, taxa: Names, by: str
) -> GeneSet:
    if by not in ("gene", "codon"):
        raise InputError(f"Split the sites by gene or by codon, not by {by!r}.")
    try:
        contents = _parse(sources)
    except MemoryError:
        raise InputError(
            "There is not enough memory to read this input. Give each gene its own file."
        ) from None
    if not contents.alignments:
        others = listing(
            [*(f"{name} (site sets only)" for name in contents.partition_files), *contents.passed_over]
        )
        raise InputError(
            f"No alignment was given{others and ', only ' + others}. Add FASTA, PHYLIP or NEXUS files."
        )
    _apply_partition_file(contents, _given_partitions(partitions) or contents.partition_files)
    where = contents.alignments[0].file if len(contents.alignments) == 1 else "The input"
    wanted = None if genes is None else name_list(genes)
    pieces = _cut(contents, wanted or [])
    if wanted is not None:
        names = [gene.name for piece in pieces for gene in piece.genes]
        wanted = [names[index] for index in find_names(wanted, names, "gene")]
        chosen = set(wanted)
        for piece in pieces:
            piece.genes = [gene for gene in piece.genes if gene.name in chosen]
    gene_set = merge_pieces(
        [piece for piece in pieces if piece.genes], None if taxa is None else name_list(taxa)
    )
    check_enough_taxa(gene_set.taxa, where if taxa is None else "The choice of taxa")
    notes = [*dict.fromkeys(contents.notes), *gene_set.notes]
    if contents.passed_over:
        notes.append(f"Left out, as they hold no alignment: {listing(contents.passed_over, 20)}.")
    gene_set = gene_set.select(genes=wanted)
    if (
        wanted
        and taxa is None
        and 0 < len(empty := set(gene_set.empty_taxa())) <= len(gene_set.taxa) - MIN_TAXA
    ):
        notes.append(f"Left out the taxa with no data in the chosen genes: {listing(sorted(empty))}.")
        gene_set = gene_set.select(taxa=[taxon for taxon in gene_set.taxa if taxon not in empty])
    gene_set = replace(gene_set, notes=tuple(notes), simulated=contents.simulated)
    return gene_set.by_codon() if by == "codon" else gene_set


def _parse(sources: Iterable[Source]) -> _Contents:
    contents = _Contents()
    for source in sources:
        if is_fasta(source.text):
            contents.alignments.append(read_fasta(source))
        elif is_phylip(source.text):
            contents.alignments += read_phylip(source)
        elif is_nexus(source.text):
            nexus = read_nexus(source)
            contents.alignments += nexus.alignments
            contents.notes += nexus.notes
            contents.simulated |= SIMULATED_LABEL in source.text
            if not nexus.alignments and nexus.sets:
                contents.partition_files[source.name] = nexus.sets
            elif not nexus.alignments:
                trees = bool(re.search(r"(?i)begin\s++trees", source.text))
                kind = (
                    "a tree file (the dissonance command reads those)"
                    if trees
                    else "a NEXUS file with no matrix"
                )
                _pass_over(source, kind, contents, harmless=trees)
        elif is_raxml_partitions(source):
            contents.partition_files[source.name] = read_raxml_partitions(source)
        else:
            _pass_over(source, source.foreign or _what_text_is(source), contents)
        check_limit(len(contents.alignments), MAX_GENES, "genes", "The input")
    return contents


def _what_text_is(source: Source) -> str:
    line, text = next(source.lines(), (1, ""))
    for pattern, kind in _OTHER_FORMATS.items():
        if re.match(pattern, text.lstrip(), re.IGNORECASE):
            return kind
    expected = "'>name', '#NEXUS' or the numbers of taxa and sites"
    return f"in no known format: line {line} is '{shown(text)}', not {expected}"


def _pass_over(source: Source, kind: str, contents: _Contents, *, harmless: bool = False) -> None:
    """A folder may hold notes and logs, but a file that was named, or looks like a gene, must be read."""
    if not source.found or (_ALIGNMENT_SUFFIX.fullmatch(source.path.suffix) and not harmless):
        cure = (
            "Unpack it, or use zip."
            if "archive" in kind
            else "Give aligned DNA as plain text: FASTA, PHYLIP or NEXUS."
        )
        raise InputError(f"{source.name} is {kind}. {cure}")
    contents.passed_over.append(source.path.name + (f" ({source.foreign})" if source.foreign else ""))


def _given_partitions(sources: Iterable[Source]) -> dict[str, SiteSets]:
    found = {}
    for source in sources:
        if source.foreign:
            raise InputError(f"{source.name} is {source.foreign}. Give the partitions as plain text.")
        if is_nexus(source.text):
            nexus = read_nexus(source)
            found[source.name] = nexus.alignments[0].sets if nexus.alignments else nexus.sets
        else:
            found[source.name] = read_raxml_partitions(source)
        if not found[source.name]:
            raise InputError(f"{source.name} defines no site sets. Write lines such as 'DNA, gene1 = 1-300'.")
    return found


def _apply_partition_file(contents: _Contents, files: dict[str, SiteSets]) -> None:
    if not files:
        return
    if len(files) > 1:
        raise InputError(
            f"There are several partition files ({listing(files)}). Give one, or name it with --partitions."
        )
    ((name, sets),) = files.items()
    if len(contents.alignments) > 1:
        names = listing(dict.fromkeys(alignment.file for alignment in contents.alignments))
        raise InputError(
            f"The partition file {name} can divide only one alignment, but there are several "
            f"({names}). Give the concatenated alignment with it, or the separate genes without it."
        )
    alignment = contents.alignments[0]
    own = alignment.sets
    if not sets.charsets:  # it may group the alignment's own sets, or give only codon positions
        sets.charsets = own.charsets
        if not sets.partitions:
            sets.partitions, sets.active_partition = own.partitions, own.active_partition
    elif own.charsets or own.partitions:
        contents.notes.append(f"The sets in {name} are used in place of those in {alignment.file}.")
    sets.codons = sets.codons or own.codons
    alignment.sets = sets


def _cut(contents: _Contents, wanted: list[str]) -> list[Piece]:
    """Each alignment's genes, under distinct names. Alignments are let go one by one, to free memory."""
    pieces: list[Piece] = []
    count = 0
    contents.alignments.reverse()
    while contents.alignments:
        alignment = contents.alignments.pop()
        genes, notes = cut_into_genes(alignment, wanted, alone=not (pieces or contents.alignments))
        contents.notes += [*alignment.notes, *notes]
        pieces.append(Piece(alignment.file, alignment.taxa, genes))
        count += len(genes)
        check_limit(count, MAX_GENES, "genes", "The input")
    names = [gene.name for piece in pieces for gene in piece.genes]
    uses = Counter(name.casefold() for name in names)
    distinct = iter(told_apart(names))
    for piece in pieces:
        for index, gene in enumerate(piece.genes):
            piece.genes[index] = replace(gene, name=next(distinct))
            if uses[gene.name.casefold()] > 1:
                contents.notes.append(
                    f"Several genes are named {shown(gene.name)}: the one in {piece.file} is "
                    f"{shown(piece.genes[index].name)}."
                )
    return pieces
