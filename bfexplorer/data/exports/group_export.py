"""Groups of genes as files on which IQ-TREE and MrBayes estimate each group's tree."""

from collections.abc import Iterable, Sequence

from bfexplorer.data.exports.csv_tables import to_csv
from bfexplorer.data.exports.mrbayes import GENERATIONS, model_commands, mrbayes_file
from bfexplorer.data.exports.writing import renamings, to_fasta, to_partition_file, with_plain_names
from bfexplorer.data.genes import GeneSet
from bfexplorer.data.names import find_names
from bfexplorer.errors import InputError
from bfexplorer.models.priors import Priors
from bfexplorer.models.sharing import CONCATENATED, HETERO
from bfexplorer.models.substitution import SubstitutionModel
from bfexplorer.trees.topologies import MIN_TAXA

EDGES = {"proportional": CONCATENATED, "unlinked": HETERO}
_IQTREE_OPTIONS = {"proportional": "-p", "unlinked": "-Q"}


def export_groups(
    gene_set: GeneSet,
    *,
    groups: Sequence[Iterable[str]] | None = None,
    edges: str | Sequence[str] = "proportional",
    model: str | SubstitutionModel = "GTR+G",
    priors: Priors = Priors(),
) -> dict[str, str]:
    """The name and text of each group's alignment, IQ-TREE partition file and MrBayes file.

    README.txt has the commands to run, and names.csv any names that had to be changed.

    Args:
        groups: The gene names of each group; all genes in one group by default.
        edges: "proportional" where CONCATENATED won and "unlinked" where HETERO did, for all groups or each.
    """
    groups = [gene_set.names] if groups is None else groups
    linkages = [edges] * len(groups) if isinstance(edges, str) else list(edges)
    if len(linkages) != len(groups) or not EDGES.keys() >= set(linkages):
        raise InputError(
            f"Edges must be {' or '.join(EDGES)}, given once or for each of the {len(groups)} groups."
        )
    model = SubstitutionModel.parse(model)
    plain = with_plain_names(gene_set)
    files = {}
    guide = ["These data are simulated.", ""] * gene_set.simulated
    for number, (names, linkage) in enumerate(zip(groups, linkages, strict=True), start=1):
        name = f"group{number}"
        group = plain.select(
            genes=[plain.names[index] for index in find_names(names, gene_set.names, "gene")]
        )
        guide.append(f"{name}, with {linkage} edge lengths: {', '.join(group.names)}")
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
        files[f"{name}.fasta"] = to_fasta(group)
        files[f"{name}.iqtree.nex"] = to_partition_file(group, model=str(model))
        guide.append(
            f"  iqtree2 -s {name}.fasta {_IQTREE_OPTIONS[linkage]} {name}.iqtree.nex -st DNA --prefix {name}"
        )
        try:
            commands = model_commands(group, EDGES[linkage], model, priors)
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
