"""Computing what the Genes page was asked, with all that finishes kept in the visitor's locker."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Any

from bfexplorer.dashboard.frame.work import Stretch, Work
from bfexplorer.dashboard.genes.request import Request
from bfexplorer.models.sharing import CONCATENATED
from bfexplorer.reports.findings import Analysed
from bfexplorer.studies.genes.combinability import compare
from bfexplorer.studies.genes.concatenated_pairs import concatenation_plan, with_concatenated
from bfexplorer.studies.genes.congruence import congruence_stages

REDRAW_SECONDS = 2.0  # while CONCATENATED fills in


async def analyse(request: Request, work: Work) -> AsyncIterator[Analysed]:
    """Ever fuller results."""
    genes, analysis = request.genes, request.analysis
    settings: dict[str, Any] = {"models": request.models, "seed": request.seed, "jobs": 1}
    if len(genes.genes) == 1:
        yield await work.recall("The gene alone", compare, genes, **vars(analysis), **settings)
        return
    half = 0.5 if CONCATENATED in request.models else 1.0
    first = Stretch("Each gene alone", 0, half)
    async for congruence in work.stages(first, congruence_stages, genes, analysis, **settings):
        yield congruence
    if CONCATENATED in request.models:
        plan, shown_at = await asyncio.to_thread(concatenation_plan, genes, congruence), 0.0
        async for blocks in work.outcomes(Stretch("CONCATENATED for each pair", half, 1), plan, genes):
            if blocks and (len(blocks) == plan.count or time.monotonic() - shown_at > REDRAW_SECONDS):
                yield with_concatenated(congruence, blocks)
                shown_at = time.monotonic()
