"""The Calibrate page."""

from bfexplorer.dashboard.calibrate.page import CalibratePage

__all__ = ["CalibratePage"]
