"""Every notebook runs, and what its prose says of its results is true."""

from pathlib import Path

import nbformat
import pytest
from jupyter_client import KernelManager
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
DRAWN = "application/vnd.holoviews_exec.v0+json"

# By the notebook's number: expressions in its own variables.
CLAIMS = {
    1: [
        "small.species_tree == large.species_tree and small.deep_coalescences < large.deep_coalescences",
        "six.to_frame().discordant.is_monotonic_increasing",
        "six.to_frame().set_index('theta_ratio').discordant[1] > 50",
    ],
    2: [
        "(plain.winner, heterotachy.winner, transfer.winner) == ('concatenated', 'hetero', 'separate')",
        "shortcut.to_frame().eval('overshoot > 3').all()",
        "shortcut.to_frame().eval('spread / se').max() > 10",
    ],
    3: [
        "agreeing.dissonance < 0.1 < conflicting.dissonance and silent.dissonance < 0.1",
        "silent.information < 5 and min(agreeing.information, conflicting.information) > 90",
        "figure1.correlation > 0.5",
        "(deep := figure1.to_frame().query('deep_coalescences > 18')).winner.eq('concatenated').any()",
        "deep.query('information > 90').winner.eq('separate').mean() > 0.5",
    ],
    4: [
        "pairs.groups[1].genes == ('gene17', 'gene42')",
        "pairs.to_frame()[pairs.conflicts()].isin(['gene17', 'gene42']).any(axis=1).all()",
        "lengths.conflicts('concatenated', 'hetero').any()",
        "(with_codon.verdict.kind, without_codon.verdict.kind) == ('conflict', 'same topology')",
        "test.p_value > 0.05",
        "list(opinion.survives.values()) == [False] * 3 and opinion.summary().count('conflict goes') == 3",
    ],
    5: [
        "short.cutoff_interval[0] <= 0 <= short.cutoff_interval[1]",
        "min(short.error_rates['at_zero'].values()) > 0.1",
        "test.p_value <= 0.05",
    ],
    6: [
        "len(stuck.endings) == 2 and stuck.exact.winner == 'separate'",
        "stuck.exact.evidence.log_bf['concatenated', 'hetero'].log_bf < 0",
        "heterotachy.winner == heterobathy.winner == 'hetero'",
        "len({tree.topology for tree in depths.gene_trees}) == 1",
    ],
    7: [
        "treated.to_frame().query('mean > 0.8').treatment.tolist() == ['fixed']",
        "treated.tables()[0].set_index('parameter').loc['shape'].fixed.iloc[:2].max() < 0.5",
        "len({frozenset(each.tree.edges) for each in treated.treatments.values()}) == 1",
        "mixed.to_frame().query('low < 0.64 < high').treatment.tolist() == ['multipliers', 'mixture']",
        "bias.lengths().bias_percent.is_monotonic_increasing",
        "sensitivity.points[1].tree_length.mean > sensitivity.points[100].tree_length.mean",
    ],
    8: [
        "set(result.outliers) == set(result.groups[1].genes) == {'gene17', 'gene42'}",
        "sensitivity.robust and result.overall.verdict.kind == 'conflict'",
        "'simulated' in report.methods and tree.verdict.kind == 'conflict'",
    ],
    9: [
        "cells.query('separate_wins > 0.5')[['theta_ratio', 'height']].values.tolist() == [[3, 0.1]]",
        "(cells.query('height < 0.1').concatenated_wins > 0.5).all()",
    ],
    10: [
        "all(globals()[kind].to_frame().kind[2] == kind for kind in ('agree', 'scattered', 'lopsided'))",
        "scattered.to_frame().own[2] == 'B with A' and abs(scattered.to_frame().own_share[2] - 0.6) < 0.1",
        "votes[0] < 0.9 and noise.to_frame().kind.eq('agree').all()",
        "flow.to_frame().kind.eq('lopsided').any()",
    ],
}


def read(number):
    return nbformat.read(NOTEBOOKS[number - 1], as_version=4)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def test_notebooks_are_committed_small_and_without_outputs():
    assert [int(path.name[:2]) for path in NOTEBOOKS] == list(CLAIMS)
    for number in CLAIMS:
        nbformat.validate(notebook := read(number))
        cells = code_cells(notebook)
        assert cells[0].source.startswith("FULL_SIZE = False")
        assert cells[1].source == "import bfexplorer as bf\n\nbf.start_notebook()"
        assert not any(cell.outputs or cell.execution_count for cell in cells), NOTEBOOKS[number - 1]


@pytest.fixture(scope="module")
def kernel():
    """One for all, since loading the libraries takes longer than most of the notebooks do."""
    manager = KernelManager(client_class="jupyter_client.asynchronous.AsyncKernelClient")
    manager.start_kernel()
    yield manager
    manager.shutdown_kernel()


@pytest.mark.parametrize("number", CLAIMS)
def test_notebook_runs_and_its_conclusion_holds(number, kernel, tmp_path):
    notebook = read(number)
    page = code_cells(notebook)[-1]
    afresh = f"__import__('os').chdir({str(tmp_path)!r})\n%reset -f"
    claims = [new_code_cell(f"assert {claim}") for claim in CLAIMS[number]]
    notebook.cells = [new_code_cell(afresh), *notebook.cells, *claims]
    client = NotebookClient(notebook, kernel, timeout=600)
    try:
        client.execute()
    finally:
        client.kc.stop_channels()

    # A value that cannot be displayed leaves an error, but does not stop the run.
    outputs = [output for cell in code_cells(notebook) for output in cell.outputs]
    assert not [output for output in outputs if output.output_type == "error"]
    assert DRAWN in page.outputs[-1].data
    shown = [output.data for output in outputs if "data" in output]
    plots = [data for data in shown if data.get("text/plain", "").startswith(":Overlay")]
    assert plots and all(DRAWN in plot for plot in plots)
