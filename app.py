"""The dashboard. Start it with `panel serve app.py`."""

from bfexplorer.dashboard.site import Dashboard

Dashboard().servable()
