"""Posterior tree samples, as counts of topologies over one list of taxa."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from bfexplorer.data.contents import is_alignment
from bfexplorer.data.formats.newick import TopologyParser, taxa_of
from bfexplorer.data.formats.tree_files import TreeFile, has_weights, is_tree_file, read_tree_file
from bfexplorer.data.genes import check_enough_taxa
from bfexplorer.data.limits import MAX_GENES, MAX_TREES, check_limit
from bfexplorer.data.names import counted, find_names, listing, name_key, told_apart
from bfexplorer.data.sources import Paths, Upload, from_paths, from_uploads
from bfexplorer.data.text import Source
from bfexplorer.errors import InputError
from bfexplorer.progress import checkpoint
from bfexplorer.trees.splits import Topology

BURN_IN = 0.25


@dataclass(frozen=True, eq=False)
class TreeSample:
    name: str
    counts: Counter[Topology]
    skipped: int


@dataclass(frozen=True, eq=False)
class TreeSamples:
    """Unless `rooted`, the trees are rooted at the first taxon. `notes` says what was chosen or left out."""

    taxa: tuple[str, ...]
    samples: tuple[TreeSample, ...]
    rooted: bool
    notes: tuple[str, ...] = ()


def read_tree_samples(
    inputs: Paths, *, skip: int | None = None, rooted: bool = False, taxa: str | Iterable[str] | None = None
) -> TreeSamples:
    """Read trees from MrBayes, BEAST or RevBayes, or in Newick: one sample a file.

    Args:
        inputs: A file, folder or zip, or several.
        skip: How many trees to drop from the start of each sample; the first 25% by default.
        rooted: Whether the position of the root is part of a topology.
        taxa: Prune every tree to these taxa, in this order.

    Returns:
        How often each sample has each topology, over one list of taxa, with `notes`.
    """
    return _read(from_paths(inputs), skip, rooted, taxa)


def read_uploaded_tree_samples(
    files: Iterable[Upload],
    *,
    skip: int | None = None,
    rooted: bool = False,
    taxa: str | Iterable[str] | None = None,
) -> TreeSamples:
    """As `read_tree_samples`, for (name, content) pairs. Nothing on disk is read or written."""
    return _read(from_uploads(files), skip, rooted, taxa)


def holds_tree_samples(files: Iterable[Upload]) -> bool:
    """Whether these uploads are for `read_uploaded_tree_samples`: there are trees, and no alignment."""
    trees = False
    for source in from_uploads(files):
        if is_tree_file(source):
            trees = True
        elif is_alignment(source.text):
            return False
    return trees


def _read(
    sources: Iterable[Source], skip: int | None, rooted: bool, wanted: str | Iterable[str] | None
) -> TreeSamples:
    if skip is not None and skip < 0:
        raise InputError(f"The number of trees to skip cannot be negative, as {skip} is.")
    files, notes = _tree_files(sources)
    own_taxa = [taxa_of(file) for file in files]
    taxa = own_taxa[0]
    if wanted is not None:
        taxa = tuple(taxa[index] for index in find_names(wanted, taxa, "taxon"))
    check_enough_taxa(taxa, files[0].file if wanted is None else "The choice of taxa")
    repeated = len({file.name for file in files}) < len(files)
    names = told_apart(file.file if repeated else file.name for file in files)
    samples = []
    for index, (file, own) in enumerate(zip(files, own_taxa, strict=True)):
        _check_same_taxa(own, taxa, file.file, files[0].file, pruning=wanted is not None)
        kept = [
            tree
            for run in file.runs.values()
            for tree in run[int(BURN_IN * len(run)) if skip is None else skip :]
        ]
        if not kept:
            raise InputError(
                f"Skipping {skip} leaves none of the {counted(file.count, 'tree')} in {file.file}."
            )
        parser = TopologyParser(file.file, own, taxa, rooted)
        counts: Counter[Topology] = Counter()
        for number, tree in enumerate(kept):
            counts[parser.topology(tree)] += 1
            if number % 500 == 0:
                checkpoint((index + number / len(kept)) / len(files), "Reading trees")
        samples.append(TreeSample(names[index], counts, file.count - len(kept)))
    if skip is None:
        notes.insert(
            0, f"The first {BURN_IN:.0%} of each sample is dropped as burn-in (--skip changes this)."
        )
    if cut_off := [file.name for file in files if file.cut_off]:
        notes.append(f"Left out the last tree, which is cut off, of {listing(cut_off)}.")
    return TreeSamples(taxa, tuple(samples), rooted, tuple(notes))


def _tree_files(sources: Iterable[Source]) -> tuple[list[TreeFile], list[str]]:
    files: list[TreeFile] = []
    passed_over, trees = [], 0
    for source in sources:
        # MrBayes leaves its summaries and checkpoints beside the samples.
        summary = source.name.endswith((".con.tre", ".trprobs", ".ckp"))
        wanted = not source.found or (is_tree_file(source) and not summary)
        if wanted and has_weights(source):
            raise InputError(
                f"{source.name} is a summary that gives each tree a weight. Give the sample itself, such as "
                "MrBayes's .t file."
            )
        found = read_tree_file(source) if wanted else []
        if not found and not source.found:
            problem = f"is {source.foreign}" if source.foreign else "holds no trees"
            raise InputError(
                f"{source.name} {problem}. Give tree samples from MrBayes (.t), BEAST or RevBayes (.trees), "
                "or Newick trees, one a line."
            )
        files += found
        passed_over += [] if found else [source.path.name]
        trees += sum(file.count for file in found)
        check_limit(trees, MAX_TREES, "trees", "The input", "Thin the samples.")
        check_limit(len(files), MAX_GENES, "samples", "The input")
    if not files:
        raise InputError(f"No tree sample was given{', only ' * bool(passed_over)}{listing(passed_over)}.")
    return files, [f"Left out, as they hold no tree sample: {listing(passed_over)}."] * bool(passed_over)


def _check_same_taxa(
    own: tuple[str, ...], taxa: tuple[str, ...], file: str, first: str, *, pruning: bool
) -> None:
    own_keys, keys = set(map(name_key, own)), set(map(name_key, taxa))
    lacking = [name for name in taxa if name_key(name) not in own_keys]
    extra = [] if pruning else [name for name in own if name_key(name) not in keys]
    if lacking or extra:
        differences = [
            f"{verb} {listing(names)}" for verb, names in (("lacks", lacking), ("adds", extra)) if names
        ]
        raise InputError(
            f"{file} does not have the taxa of {first}: it {' and '.join(differences)}. "
            "Use the same names, or choose the taxa that all samples share (--taxa)."
        )
