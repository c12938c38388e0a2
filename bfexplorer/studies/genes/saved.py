"""Opening what `out=` saved."""

from contextlib import closing
from typing import Any

from bfexplorer.errors import InputError
from bfexplorer.execution.plan import Folder
from bfexplorer.execution.shelf import Shelf, shelf_file
from bfexplorer.execution.study import Unfinished, Work
from bfexplorer.studies.genes.branches import BranchesStudy
from bfexplorer.studies.genes.combinability import CompareStudy
from bfexplorer.studies.genes.congruence import PairsStudy
from bfexplorer.studies.genes.hypotheses import HypothesesStudy
from bfexplorer.studies.genes.second_opinion import SecondOpinionStudy
from bfexplorer.studies.genes.study import GeneStudy, latest_question

STUDIES: dict[str, type[GeneStudy]] = {
    study.kind: study
    for study in (CompareStudy, PairsStudy, BranchesStudy, HypothesesStudy, SecondOpinionStudy)
}


def saved_studies(folder: Folder) -> dict[str, GeneStudy]:
    """The latest question of each kind that was asked in a folder, with the very latest first."""
    if not shelf_file(folder).is_file():
        raise InputError(f"There are no saved gene fits at {folder}.")
    with closing(Shelf(folder)) as shelf:
        latest = latest_question(shelf)
        kinds = sorted(STUDIES, key=lambda kind: not latest or kind != latest.kind)
        found = {kind: study for kind in kinds if (study := STUDIES[kind].saved(shelf))}
    if not found:
        raise InputError(f"{folder} holds no analysis.")
    return found


def load_result(folder: Folder, kind: str | None = None) -> Any:
    """Open the result of `compare`, `compare_pairs`, `branches`, `compare_hypotheses` or `second_opinion`.

    Args:
        folder: What was given as `out`, or its `fits.sqlite`.
        kind: "compare", "pairs", "branches", "hypotheses" or "second opinion"; by default, the latest.

    Returns:
        The result as it was first returned. No gene is fitted again.
    """
    studies = saved_studies(folder)
    if kind is not None and kind not in studies:
        raise InputError(f"{folder} holds no {kind!s:.40} result, only {' and '.join(studies)}.")
    with closing(Shelf(folder)) as shelf:
        try:
            *_, result = studies[kind or next(iter(studies))].results(Work(shelf, waits=False))
        except Unfinished as unfinished:
            raise InputError(
                f"The analysis in {folder} is not finished: {len(unfinished.step.tasks):,} tasks remain "
                f"({unfinished.step.doing.lower()}). Run the same command again to resume."
            ) from None
    return result
