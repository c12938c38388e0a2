"""The Simulate page."""

from bfexplorer.dashboard.simulate.page import SimulatePage

__all__ = ["SimulatePage"]
