"""The engines' plain twin: textbook pruning, and the mean likelihood over prior draws."""

from dataclasses import replace

import numpy as np
from scipy import linalg, special, stats

from bfexplorer.models.blocks import EXCHANGEABILITIES, FREQUENCIES, KAPPA
from bfexplorer.trees.splits import children, root_clade


def blurred(gene, rng):
    """The gene with a tenth of its states redrawn from all that there are, ambiguous and missing included."""
    redrawn = rng.choice(list(gene.alphabet.states.values()), gene.states.shape).astype(np.uint8)
    return replace(gene, states=np.where(rng.random(redrawn.shape) < 0.1, redrawn, gene.states))


def site_likelihoods(states, edges, parameters, categories):
    return np.exp(log_site_likelihoods(states, edges, parameters, categories))


def log_site_likelihoods(states, edges, parameters, categories):
    """One matrix exponential for each edge, component and category, and one recursion down the tree."""
    root = root_clade(len(states))
    forks = children(edges, root)
    allowed = parameters.alphabet.indicators[states]

    def above(clade, matrix):
        """The partial likelihoods beyond a clade's edge, and the log of what they were divided by."""
        if clade in forks:
            (left, log_left), (right, log_right) = (above(child, matrix) for child in forks[clade])
            largest = np.maximum((left * right).max(axis=1), 1e-300)
            below, log_scale = left * right / largest[:, None], log_left + log_right + np.log(largest)
        else:
            below, log_scale = allowed[clade.bit_length() - 1], 0.0
        return below @ linalg.expm(matrix * edges[clade]).T, log_scale

    terms, log_scales = [], []
    for share, component in parameters.components():
        matrix = component.rate_matrix()
        for rate, weight in zip(*parameters.site_rates(categories), strict=True):
            if weight:
                partials, log_scale = above(root, matrix * rate)
                terms.append(share * weight * (allowed[0] * partials) @ component.frequencies)
                log_scales.append(log_scale)
    return special.logsumexp(log_scales, b=terms, axis=0)


def prior_mean_likelihoods(gene_set, topologies, model, priors, draws, seed):
    """Each model's log marginal likelihood and its standard error, by brute force. For a few sites only."""
    rng = np.random.default_rng(seed)
    taxa, sites = len(gene_set.taxa), np.array([gene.sites for gene in gene_set.genes])
    count = 2 * taxa - 3

    def draw_edges():
        if priors.edge_rate:
            return rng.exponential(1 / priors.edge_rate, (count, draws))
        length = rng.gamma(priors.tree_length_shape, 1 / priors.tree_length_rate, draws)
        return length * rng.dirichlet([priors.edge_concentration] * count, draws).T

    shared = draw_edges()
    multipliers = rng.dirichlet([priors.multiplier_concentration] * len(sites), draws) * sites.sum() / sites
    own, together = [], []
    for index, gene in enumerate(gene_set.genes):
        likelihood = _vectorised_likelihood(gene.states, model.of(gene.alphabet), priors, draws, rng)
        own.append(likelihood(topologies, draw_edges()))
        together.append(likelihood(topologies, shared * multipliers[:, index]))

    def estimate(log_value, relative_parts):
        return log_value, np.sqrt(sum(part.var() for part in relative_parts) / draws)

    concatenated = np.prod(together, axis=0).mean(axis=0)
    table = np.mean(own, axis=2)
    shares = table.prod(axis=0) / table.prod(axis=0).sum()
    return {
        "concatenated": estimate(np.log(concatenated.mean()), [concatenated / concatenated.mean()]),
        "hetero": estimate(
            np.log(table.prod(axis=0).mean()), [shares / z @ each for z, each in zip(table, own, strict=True)]
        ),
        "separate": estimate(
            np.log(table.mean(axis=1)).sum(), [each.mean(axis=0) / each.mean() for each in own]
        ),
    }


def _vectorised_likelihood(states, model, priors, draws, rng):
    """Draw the substitution parameters, and return the likelihood as a function of topologies and edges."""
    fixed, size = model.fixed_parameters(states), len(model.alphabet.letters)
    frequencies, exchange = np.array([fixed.frequencies]), np.array([fixed.exchangeabilities])
    if FREQUENCIES in model.blocks:
        frequencies, exchange = rng.dirichlet(priors.frequencies, draws), np.ones((draws, 6))
    if EXCHANGEABILITIES in model.blocks:
        exchange = rng.dirichlet(priors.exchangeabilities, draws)
    if KAPPA in model.blocks:
        share = rng.beta(*priors.kappa, draws)
        exchange[:, [1, 4]] = (share / (1 - share))[:, None]
    invariant = rng.beta(*priors.invariant, draws) if model.invariant else np.zeros(draws)
    shape = np.maximum(rng.exponential(1 / priors.shape_rate, (draws, 1)), 1e-3)
    cuts = stats.gamma.ppf(np.linspace(0, 1, model.categories + 1), shape)
    rates = model.categories * np.diff(special.gammainc(shape + 1, cuts)) / (1 - invariant[:, None])

    matrix = np.zeros((len(exchange), size, size))
    matrix[:, *np.triu_indices(size, 1)] = exchange
    matrix = (matrix + matrix.swapaxes(1, 2)) * frequencies[:, None]
    leaving = matrix.sum(axis=2)
    matrix = (matrix - leaving[:, :, None] * np.eye(size)) / (leaving * frequencies).sum(axis=1)[
        :, None, None
    ]
    roots = np.sqrt(frequencies)
    values, vectors = np.linalg.eigh(roots[:, :, None] * matrix / roots[:, None])
    left, right = vectors / roots[:, :, None], vectors.swapaxes(1, 2) * roots[:, None]
    allowed = model.alphabet.indicators[states].swapaxes(1, 2)
    root = root_clade(len(states))

    def likelihood(topologies, lengths):
        decays = np.exp(np.minimum(values, 0)[:, None] * (rates * lengths[:, :, None])[..., None])
        transitions = (left[:, None] * decays[..., None, :]) @ right[:, None]
        tips = {1 << taxon: transitions[taxon] @ allowed[taxon] for taxon in range(1, len(states))}
        found = []
        for topology in topologies:
            above = dict(tips)
            for clade, (one, other) in children(topology, root).items():
                edge = 0 if clade == root else len(states) + topology.index(clade)
                above[clade] = transitions[edge] @ (above[one] * above[other])
            varying = np.einsum("db,bs,dcbs->ds", frequencies, allowed[0], above[root]) / model.categories
            constant = frequencies @ allowed.prod(axis=0)
            found.append(((1 - invariant[:, None]) * varying + invariant[:, None] * constant).prod(axis=1))
        return np.array(found)

    return likelihood
