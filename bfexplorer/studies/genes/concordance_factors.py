"""Quartet concordance factors, the input of SNaQ (Solís-Lemus & Ané 2016), from the genes' posteriors."""

from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from bfexplorer.errors import InputError
from bfexplorer.inference.concordance import likeliest_shares
from bfexplorer.progress import checkpoint
from bfexplorer.trees.distribution import Distribution
from bfexplorer.trees.splits import membership

if TYPE_CHECKING:
    import pandas as pd

MAX_TIPS = 64
MAX_ENTRIES = 100_000_000  # genes times quartets
_CHUNK_ENTRIES = 500_000
_EM_STEPS = 100


def concordance_factors(
    posteriors: Sequence[Distribution], tips: Sequence[int], names: Sequence[str]
) -> "pd.DataFrame":
    """A row for each quartet that some gene has. Its factors are the shares of highest likelihood."""
    import pandas as pd

    check_quartet_count(len(tips), len(posteriors))
    quartets = np.array(list(combinations(range(len(tips)), 4)))
    support = np.array([_support(each, tips, quartets) for each in posteriors])
    genes = (~np.isnan(support[..., 0])).sum(axis=0)
    chunks = np.array_split(support, support[..., 0].size // _CHUNK_ENTRIES + 1, axis=1)
    shares = np.concatenate([likeliest_shares(chunk, _EM_STEPS) for chunk in chunks])
    columns = dict(zip(("t1", "t2", "t3", "t4"), np.array(list(names), object)[quartets.T], strict=True))
    columns |= dict(zip(("CF12_34", "CF13_24", "CF14_23"), shares.T, strict=True))
    return pd.DataFrame(columns | {"ngenes": genes})[genes > 0]


def check_quartet_count(tips: int, genes: int) -> None:
    quartets = tips * (tips - 1) * (tips - 2) * (tips - 3) // 24
    if tips > MAX_TIPS or quartets * genes > MAX_ENTRIES:
        raise InputError(
            f"Concordance factors take up to {MAX_TIPS} tips, and {MAX_ENTRIES:,} for quartets times genes. "
            f"These are {tips} tips and {genes:,} genes. Choose fewer, or map individuals to species."
        )


def _support(posterior: Distribution, tips: Sequence[int], quartets: NDArray) -> NDArray[np.float32]:
    """As `quartet_support`, but for every quartet of tips at once, by one product of pairs with pairs."""
    checkpoint()
    table, count = posterior.fork_table, posterior.taxon_count
    own = membership([tip & posterior.present for tip in tips], count)
    left, right = (membership(table.clades, count) @ own.T)[table.children.T]
    sides, (first, second) = (left, right, own.sum(axis=1) - left - right), np.triu_indices(len(tips), 1)
    counts = np.zeros((len(first),) * 2, np.float32)
    weights = table.probabilities.astype(np.float32)[:, None]
    for x, y, z in (sides, sides[1:] + sides[:1], sides[2:] + sides[:2]):
        counts += (x[:, first] * y[:, second] + y[:, first] * x[:, second]).T @ (
            weights * z[:, first] * z[:, second]
        )
    pair = np.zeros((len(tips),) * 2, np.intp)
    pair[first, second] = np.arange(len(first))
    a, b, c, d = quartets.T
    found = np.column_stack(
        [counts[pair[a, b], pair[c, d]], counts[pair[a, c], pair[b, d]], counts[pair[a, d], pair[b, c]]]
    )
    with np.errstate(invalid="ignore"):
        return found / found.sum(axis=1, keepdims=True)
