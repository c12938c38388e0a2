"""What the Genes page imports from here; it is defined in `studies.genes.branch_sites`."""

from bfexplorer.studies.genes.branch_sites import branch_rivals, decides

__all__ = ["branch_rivals", "decides"]
