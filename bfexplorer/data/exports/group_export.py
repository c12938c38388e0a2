"""Groups of genes as files on which IQ-TREE and MrBayes estimate each group's tree."""

from collections.abc import Iterable, Sequence

from bfexplorer.data.exports.csv_tables import to_csv
from bfexplorer.data.exports.mrbayes import GENERATIONS, mrbayes_file, part_commands
from bfexplorer.data.exports.writing import IQTREE_TYPES, iqtree_files, renamings, with_plain_names
from bfexplorer.data.genes import GeneSet
from bfexplorer.data.names import find_names
from bfexplorer.errors import InputError
from bfexplorer.models.priors import Priors
from bfexplorer.models.sharing import MULTIPLIERS, UNLINKED
from bfexplorer.models.substitution import GeneModels, models_for
from bfexplorer.trees.topologies import MIN_TAXA

EDGES = {"proportional": MULTIPLIERS, "unlinked": UNLINKED}  # the treatments, by IQ-TREE's words for them
_WORDS = {treatment: word for word, treatment in EDGES.items()}
_IQTREE_OPTIONS = {MULTIPLIERS: "-p", UNLINKED: "-Q"}


def export_groups(
    gene_set: GeneSet,
    *,
    groups: Sequence[Iterable[str]] | None = None,
    edges: str | Sequence[str] = "proportional",
    model: str | GeneModels | None = None,
    priors: Priors = Priors(),
) -> dict[str, str]:
    """Each group's alignment, IQ-TREE partition file and MrBayes file.

    Args:
        gene_set: The genes.
        groups: The gene names of each group; all genes in one group by default.
        edges: "proportional" (the treatment MULTIPLIERS) where CONCATENATED won and "unlinked" where HETERO
            did, for all groups or each.
        model: The substitution model; by default GTR+G for DNA and LG+G for protein.
        priors: For MrBayes.

    Returns:
        Each file's name and text. README.txt has the commands to run, and says why if MrBayes cannot run the
        model. names.csv has any names that had to be changed.
    """
    groups = [gene_set.names] if groups is None else groups
    treatments = [
        EDGES.get(each, each) for each in ([edges] * len(groups) if isinstance(edges, str) else edges)
    ]
    if len(treatments) != len(groups) or not _WORDS.keys() >= set(treatments):
        raise InputError(
            f"Edges must be {' or '.join(EDGES)}, given once or for each of the {len(groups)} groups."
        )
    model = models_for(model, gene_set.alphabets)
    plain = with_plain_names(gene_set)
    files: dict[str, str] = {}
    guide = ["These data are simulated.", ""] * gene_set.simulated
    for number, (names, treatment) in enumerate(zip(groups, treatments, strict=True), start=1):
        name = f"group{number}"
        group = plain.select(
            genes=[plain.names[index] for index in find_names(names, gene_set.names, "gene")], keep_empty=True
        )
        guide.append(f"{name}, with {_WORDS[treatment]} edge lengths: {', '.join(group.names)}")
        # IQ-TREE stops at a gene or a taxon that has no data.
        empty_genes = [gene.name for gene in group.genes if not gene.present.any()]
        empty_taxa = group.empty_taxa()
        if len(group.taxa) - len(empty_taxa) < MIN_TAXA:
            guide += [f"  No files: fewer than {MIN_TAXA} taxa have data, so there is only one topology.", ""]
            continue
        if empty_genes or empty_taxa:
            guide.append(f"  Left out, as they have no data here: {', '.join([*empty_genes, *empty_taxa])}")
        group = group.select(
            genes=[gene for gene in group.names if gene not in empty_genes],
            taxa=[taxon for taxon in group.taxa if taxon not in empty_taxa],
        )
        files |= iqtree_files(group, model, name)
        options = f"{_IQTREE_OPTIONS[treatment]} {name}.iqtree.nex"
        if len(group.alphabets) == 1:
            options = f"-s {name}.fasta {options} -st {IQTREE_TYPES[group.genes[0].alphabet]}"
        else:  # the partition file names the alignments
            options += " -t PARS"  # on both alphabets, IQ-TREE 2.0's usual starting trees crash it
        guide.append(f"  iqtree2 {options} --prefix {name}")
        try:
            commands = part_commands(group, treatment, models_for(model, group.alphabets), priors)
        except InputError as reason:
            guide += [f"  No MrBayes file. {reason}", ""]
        else:
            files[f"{name}.mrbayes.nex"] = mrbayes_file(
                group, [*commands, f"mcmc ngen={GENERATIONS};", "sump;", "sumt;"]
            )
            guide += [f"  mb {name}.mrbayes.nex", ""]
    if renamed := renamings(gene_set, plain):
        import pandas as pd

        files["names.csv"] = to_csv(pd.DataFrame(renamed, columns=["original", "exported"]))
        guide += ["names.csv lists the names that were changed so that both programs accept them.", ""]
    return {"README.txt": "\n".join(guide), **files}
