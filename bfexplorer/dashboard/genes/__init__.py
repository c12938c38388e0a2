"""The Genes page, and its parts, which also work alone in a notebook."""

from bfexplorer.dashboard.genes.page import GenesPage

__all__ = ["GenesPage"]
