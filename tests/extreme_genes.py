"""Two genes that are valid, but only just."""

from dataclasses import replace

import numpy as np

import bfexplorer as bf

EXTREMES = {
    "identical sequences": lambda states, rng: np.tile(states[0], (len(states), 1)),
    "one site": lambda states, rng: states[:, :1],
    "no G": lambda states, rng: np.where(states == 4, 1, states),
    "only A": lambda states, rng: np.ones_like(states),
    "90% gaps": lambda states, rng: np.where(rng.random(states.shape) < 0.9, 15, states),
    "saturation": lambda states, rng: 1 << rng.integers(4, size=(len(states), 60)),
    "a million sites": lambda states, rng: np.tile(states, 1250),
}


def extreme(kind, taxa=5):
    settings = bf.SimulationSettings(taxa=taxa, genes=2, sites=400, height=0.1, theta_ratio=0.1)
    gene_set, rng = bf.simulate_genes(settings, seed=3).gene_set, np.random.default_rng(3)
    genes = (bf.Gene(gene.name, EXTREMES[kind](gene.states, rng).astype(np.uint8)) for gene in gene_set.genes)
    return replace(gene_set, genes=tuple(genes))
