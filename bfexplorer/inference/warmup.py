"""Compile the kernels, or load them from the cache, before anyone is waiting for a result."""

import numpy as np

from bfexplorer.data.genes import Gene, GeneSet
from bfexplorer.inference.engines import engine_for
from bfexplorer.inference.estimates import Precision
from bfexplorer.models.priors import Priors
from bfexplorer.models.sharing import MODELS
from bfexplorer.models.substitution import SubstitutionModel


def warm_up() -> None:
    states = np.array([[1, 2, 4, 8, 1], [1, 2, 4, 8, 1], [1, 2, 4, 8, 2], [1, 2, 4, 8, 2]], np.uint8)
    gene_set = GeneSet(("a", "b", "c", "d"), (Gene("first", states), Gene("second", states)), simulated=True)
    engine_for(gene_set, model=SubstitutionModel(), priors=Priors(), seed=0).evidence(MODELS, Precision(0.1))
