"""Above 8 taxa, do answers from the genes' fits agree with answers that do not rest on them?

python verification/sampled_fits.py [pairs] [information] [shares]
"""

import json
import math
import sys
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np

import bfexplorer as bf
from bfexplorer.inference.estimates import Precision
from bfexplorer.inference.fits import GeneFit, sampled_fit
from bfexplorer.inference.mcmc.engine import SampledEngine
from bfexplorer.trees.distribution import dissonance

DATA = Path(__file__).parents[2] / "shared" / "data"


def simulated(taxa, genes, sites, seed):
    settings = bf.SimulationSettings(taxa=taxa, genes=genes, sites=sites, height=0.15, theta_ratio=0.05)
    return bf.simulate_genes(settings, seed=seed).gene_set


def pairs():
    """Each pair's HETERO from the two fits, beside that from chains of its own."""
    turtles = bf.read_genes(
        DATA / "public/turtles/ExampleConcat.fa", partitions=DATA / "public/turtles/ExampleGenes.model"
    )
    sets = [bf.blank_sequences(simulated(taxa, 4, 500, taxa), share=0.1, seed=1) for taxa in (9, 12, 16)]
    scores, broken = [], 0
    for genes in [*sets, turtles.select(genes=turtles.names[10:14])]:
        cheap = bf.compare_pairs(genes, seed=1)
        for names in combinations(genes.names, 2):
            found, both = cheap.pair(*names)["hetero"], genes.select(genes=names)
            chains = own_chains(both)
            score = (found["log_ml"] - chains.log_ml) / math.hypot(found["se"], chains.se)
            print(f"{len(both.taxa)} taxa: {found}, and from its own chains {chains}", flush=True)
            if "bound" in found:
                broken += score < -3
            else:
                scores.append(score)
    within = np.mean(np.abs(scores) < 2)
    print(f"{within:.0%} of {len(scores)} estimates are within two errors. {broken} bounds do not hold.")
    return within >= 0.85 and np.abs(scores).max() < 4 and not broken


def own_chains(both):
    engine = SampledEngine(both, model=bf.SubstitutionModel(), priors=bf.Priors(), seed=2, overlapping=False)
    return engine.evidence(("hetero",), Precision(0.4)).models["hetero"]


def posterior(gene, seed):
    record = sampled_fit(gene, bf.SubstitutionModel(), bf.Priors(), seed, None)
    return GeneFit(gene, record, tuple(range(len(gene.states)))).trees.posterior


def information():
    """No signal has none, a gene agrees with its copy, and on 8 taxa sampling gives the exact value."""
    holds = True
    for taxa in (9, 16, 30):
        (gene, _) = simulated(taxa, 2, 100, taxa).genes
        identical = posterior(replace(gene, states=gene.states[[0] * taxa]), 1).information
        copies = dissonance([posterior(gene, seed) for seed in (1, 2)])
        print(f"{taxa} taxa: identical sequences have {identical:.1f}% information;", end=" ")
        print(f"a short gene and its copy have dissonance {copies:.3f}")
        holds &= identical < 5 and copies < 0.1
    for sites in (20, 60, 300):
        genes = simulated(8, 2, sites, sites)
        exact, sampled = (
            bf.compare(genes, models="separate", se=0.02, seed=1),
            [posterior(gene, 1) for gene in genes.genes],
        )
        found = np.mean([each.information for each in sampled]), dissonance(sampled)
        print(
            f"8 taxa, {sites} sites: information {found[0]:.1f}% ({exact.information:.1f}% exactly),", end=" "
        )
        print(f"dissonance {found[1]:.3f} ({exact.dissonance:.3f})")
        holds &= abs(found[0] - exact.information) < 3 and abs(found[1] - exact.dissonance) < 0.1
    return holds


def shares():
    """The kinds and shares of two simulations by another program."""
    holds = True
    for name, expected in json.loads((DATA / "reference.json").read_text())["branches"].items():
        if name != "about":
            result = bf.branches(genes := bf.read_genes(DATA / name), seed=1).to_dict()
            sides = {
                frozenset(side): each
                for each in result["branches"]
                for side in (each["clade"], set(genes.taxa) - set(each["clade"]))
            }
            found = [(sides[frozenset(each["clade"])], each) for each in expected]
            right = sum(
                (ours["kind"], ours["genes_deciding"]) == (true["kind"], true["genes_deciding"])
                for ours, true in found
            )
            error = math.sqrt(
                np.mean([(ours["shares"][0] - true["true_share"]) ** 2 for ours, true in found])
            )
            print(f"{name}: {right} of {len(found)} kinds are right; root mean square error {error:.3f}")
            holds &= right == len(found) and error < 0.045
    return holds


if __name__ == "__main__":
    checks = {check.__name__: check for check in (pairs, information, shares)}
    failed = [name for name in sys.argv[1:] or checks if not checks[name]()]
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
