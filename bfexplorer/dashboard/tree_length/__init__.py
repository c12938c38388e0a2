"""The Tree length page."""

from bfexplorer.dashboard.tree_length.page import TreeLengthPage

__all__ = ["TreeLengthPage"]
