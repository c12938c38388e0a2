"""Are one gene's supports and marginal likelihoods right, and their errors true?

    python verification/mcmc_gene.py [CHECK ...] [--seeds N]

exact     On 8 taxa, with and without constraints and absent taxa, beside the importance engine's sums.
sums      On fixed topologies: the mean error over genes, which a sum over hundreds of them would multiply.
trees     The values under `hypotheses` in reference.json.
mrbayes   One constrained gene of 16 taxa, beside MrBayes's stepping-stone runs (`mb` on the PATH).
supports  Clade probabilities, beside those of much longer chains.
wide      Short genes of 53 taxa: the spread over seeds, beside the errors stated.
"""

import json
import math
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np
from _mcmc import errors_are_true, run_checks
from scipy import stats

import bfexplorer as bf
from bfexplorer.data.exports.mrbayes import stepping_stone_file
from bfexplorer.data.genes import Gene
from bfexplorer.data.user_trees import read_trees
from bfexplorer.inference.estimates import Estimate
from bfexplorer.inference.importance.engine import ImportanceEngine
from bfexplorer.inference.mcmc.sampler import Sampler
from bfexplorer.inference.mcmc.single_gene import gene_marginal, sample_gene
from bfexplorer.inference.mcmc.summaries import topologies
from bfexplorer.inference.mcmc.sweep import join_draws
from bfexplorer.inference.mcmc.target import Target
from bfexplorer.trees.splits import Topology, members, unrooted

DEFAULTS = {"model": bf.SubstitutionModel(), "priors": bf.Priors()}
EIGHT = ("Homo", "Anolis", "Gallus", "Taeniopygia", "caiman", "alligator", "phrynops", "emys_orbicularis")
BIRDS, CROCODILES = ("Gallus", "Taeniopygia"), ("caiman", "alligator")
TURTLES = ("phrynops", "emys_orbicularis", "caretta", "chelonoidis_nigra")
ACCEPTED = (BIRDS, CROCODILES, TURTLES, BIRDS + CROCODILES)
CONSTRAINTS = {
    "none": (),
    "groups": ACCEPTED,
    "false": (("Homo", "caiman"), ("Anolis", "Gallus", "phrynops")),
    "resolved": (*ACCEPTED, ("Homo", "Anolis")),
}


@cache
def turtles(folder: Path) -> bf.GeneSet:
    return bf.read_genes(
        [folder / "public" / "turtles" / name for name in ("ExampleConcat.fa", "ExampleGenes.model")]
    )


@cache
def plastid_gene(folder: Path, name: str) -> Gene:
    genes = bf.read_genes(folder / "public" / "plastome" / "dna.zip").genes
    return own_taxa(next(gene for gene in genes if gene.name.split(".")[0] == name))


def own_taxa(gene: Gene) -> Gene:
    return replace(gene, states=gene.states[gene.present])


def constraint(groups: Iterable[Iterable[str]], taxa: tuple[str, ...]) -> Topology:
    return unrooted(
        [sum(1 << taxa.index(name) for name in group if name in taxa) for group in groups], len(taxa)
    )


def exact_value(genes: bf.GeneSet, gene: int, within: Topology) -> Estimate:
    alone = replace(genes, genes=(genes.genes[gene],))
    return ImportanceEngine(alone, seed=0, **DEFAULTS).within(0, within, 0.03)


def _against_exact(folder: Path, name: str, genes: range, seeds: int, se: float) -> bool:
    data, within, pairs = turtles(folder).select(taxa=EIGHT), constraint(CONSTRAINTS[name], EIGHT), []
    for index in genes:
        gene, truth = data.genes[index], exact_value(data, index, within)
        for seed in range(index * seeds, (index + 1) * seeds):
            pairs.append((gene_marginal(gene, seed=seed, se=se, within=within, **DEFAULTS), truth))
    return errors_are_true(f"Constraint {name}, se {se}", pairs)


def exact(folder: Path, seeds: int) -> Iterator[bool]:
    for name in ("none", "groups", "false"):
        yield _against_exact(folder, name, range(40, 48), seeds, 0.3)


def sums(folder: Path, seeds: int) -> Iterator[bool]:
    yield _against_exact(folder, "resolved", range(100, 180), seeds, 0.2)


def trees(folder: Path, seeds: int) -> Iterator[bool]:
    for case in json.loads((folder / "reference.json").read_text())["hypotheses"]:
        genes = bf.read_genes(folder / case["file"])
        for gene in genes.genes:
            given = zip(
                read_trees(folder / case["trees"], genes.taxa),
                case["values"][gene.name].values(),
                strict=True,
            )
            for within, value in given:
                found = [
                    gene_marginal(gene, seed=seed, se=0.03, within=within, **DEFAULTS)
                    for seed in range(seeds)
                ]
                print(f"{gene.name}: {value['log_ml']}; ours {', '.join(map(str, found))}", flush=True)
                yield all(
                    abs(each.log_ml - value["log_ml"]) < value["within"] + 2 * each.se for each in found
                )


def mrbayes(folder: Path, seeds: int) -> Iterator[bool]:
    """Turtles are held to birds, which the gene does not favour, and it lacks six of the taxa."""
    genes = replace(turtles(folder), genes=turtles(folder).genes[:1])
    within = constraint((BIRDS, CROCODILES, TURTLES, BIRDS + TURTLES), genes.taxa)
    commands = [
        f"constraint c{clade} = {' '.join(str(taxon + 1) for taxon in members(clade))};" for clade in within
    ]
    commands.append(f"prset topologypr=constraints({','.join(f'c{clade}' for clade in within)});")
    theirs = []
    for seed in range(1, seeds + 1):
        text = stepping_stone_file(genes, generations=500_000, runs=1, seed=seed)
        with tempfile.TemporaryDirectory() as where:
            Path(where, "run.nex").write_text(re.sub(r"(?m)^(?=\s*ss )", "\n".join(commands), text))
            output = subprocess.check_output(
                ["mb", "run.nex"], cwd=where, stdin=subprocess.DEVNULL, text=True
            )
        theirs.append(float(re.findall(r"(?m)^\s+1\s+(-\d+\.\d+)\s*$", output)[-1]))
    ours = gene_marginal(genes.genes[0], seed=1, se=0.05, within=within, **DEFAULTS)
    print(f"Ours {ours}; MrBayes {np.mean(theirs):.2f} ± {stats.sem(theirs):.2f}, from {theirs}", flush=True)
    yield abs(ours.log_ml - np.mean(theirs)) < 3 * math.hypot(ours.se, stats.sem(theirs))


def clade_probabilities(trees: list[Topology]) -> Counter:
    return Counter({clade: count / len(trees) for clade, count in Counter(chain(*trees)).items()})


def supports(folder: Path, seeds: int) -> Iterator[bool]:
    """The worst of a hundred doubtful clades lies some 2.5 errors out, so 0.12 is allowed for it."""
    genes = [own_taxa(gene) for gene in turtles(folder).genes[:6]]
    for gene in genes + [plastid_gene(folder, name) for name in ("psbJ", "petD", "rps4")]:
        long_run = Sampler(Target((gene,), **DEFAULTS), seed=(10**6,), scouting=True)
        while long_run.started().sweeps < 4000:
            long_run.run_round()
        truth, worst = clade_probabilities(topologies(join_draws(long_run.kept()))), []
        for seed in range(seeds):
            sample = sample_gene(gene, seed=seed, **DEFAULTS)
            ours = clade_probabilities(list(chain(*sample.topologies)))
            worst.append(max(abs(ours[clade] - truth[clade]) for clade in ours | truth))
            yield worst[-1] < 0.12 and not sample.problem
        print(f"{gene.name}: the worst clade is off by {np.round(worst, 3)}", flush=True)


def wide(folder: Path, seeds: int) -> Iterator[bool]:
    for name in ("psbJ", "petD"):
        gene = plastid_gene(folder, name)
        found = [gene_marginal(gene, seed=seed, se=0.5, **DEFAULTS) for seed in range(seeds)]
        print(f"{name}: {', '.join(map(str, found))}", flush=True)
        values, ses = np.array([(each.log_ml, each.se) for each in found]).T
        scatter = np.sum(((values - np.average(values, weights=ses**-2)) / ses) ** 2)
        yield stats.chi2.sf(scatter, seeds - 1) > 0.005 and not any(each.bound for each in found)


if __name__ == "__main__":
    raise SystemExit(run_checks(__doc__, {exact: 6, sums: 2, trees: 4, mrbayes: 4, supports: 2, wide: 4}))
