"""Compile the kernels, or load them from the cache, before anyone is waiting for a result."""

import numpy as np

from bfexplorer.compiled.lanes import WIDE
from bfexplorer.data.genes import Gene, GeneSet
from bfexplorer.inference.engines import engine_for
from bfexplorer.inference.estimates import Precision
from bfexplorer.inference.importance.proposals import StudentMixture, propose, whitened_moments
from bfexplorer.models.priors import Priors
from bfexplorer.models.sharing import MODELS
from bfexplorer.models.substitution import SubstitutionModel


def warm_up() -> None:
    states = np.array([[1, 2, 4, 8, 1], [1, 2, 4, 8, 1], [1, 2, 4, 8, 2], [1, 2, 4, 8, 2]], np.uint8)
    gene_set = GeneSet(("a", "b", "c", "d"), (Gene("first", states), Gene("second", states)), simulated=True)
    engine_for(gene_set, model=SubstitutionModel(), priors=Priors(), seed=0).evidence(MODELS, Precision(0.1))


def load_proposals() -> None:
    """The kernels that `warm_up` needs last, for another process to have cached by then."""
    points, means, whiteners = (np.ones(shape, np.float32) for shape in ((1, WIDE), (1, 1), (1, 1, 1)))
    mixture = StudentMixture(np.ones(1), means, whiteners, np.ones(1, bool), 5.0)
    whitened_moments(mixture, points, propose(mixture, points, 0, 0, False)[1])
