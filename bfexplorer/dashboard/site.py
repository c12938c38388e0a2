"""The whole dashboard for one visitor: a menu, and pages that are built when first opened."""

import gc
import sys
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

import panel as pn

from bfexplorer.dashboard.frame.link import apply_query, linked, to_query
from bfexplorer.dashboard.frame.text import asset, html_pane
from bfexplorer.dashboard.frame.turns import preload
from bfexplorer.execution.pool import shared_pool
from bfexplorer.plots.theme import THEME

if TYPE_CHECKING:
    from bfexplorer.dashboard.page import Page

# The module in this package, which is also the name in a link: the menu's label, and the class.
PAGES = {
    "simulate": ("Simulate", "SimulatePage"),
    "genes": ("Genes", "GenesPage"),
    "calibrate": ("Calibrate", "CalibratePage"),
    "sweep": ("Sweep", "SweepPage"),
    "tree_length": ("Tree length", "TreeLengthPage"),
}
PLACES = ("sidebar", "heading", "status", "body")  # of the template, and of each page
_NEEDED_LATER = ("bfexplorer.dashboard.simulate.detail", "scipy.cluster.hierarchy", "matplotlib.pyplot")


@cache
def prepare() -> None:
    """Once in a server's life: start the workers, and import the first page while they load their kernels."""
    shared_pool()
    first, *others = (f"bfexplorer.dashboard.{slug}" for slug in PAGES)
    import_module(first)
    preload([*others, *_NEEDED_LATER])
    sys.setswitchinterval(0.001)  # the event loop waits this long for any other thread at every system call
    gc.freeze()  # or every full collection stalls all visitors while it walks the libraries


class _Template(pn.Template):
    """Spares each visit two costs that together were a third of its time."""

    def __repr__(self) -> str:
        return "Template"  # Panel describes every component again as each one is added

    def server_doc(self, doc: Any = None, *args: Any, **kwargs: Any) -> Any:
        doc = doc or pn.state.curdoc
        with doc.models.freeze():  # or Bokeh walks all models again for each place
            return super().server_doc(doc, *args, **kwargs)


class Dashboard:
    def __init__(self) -> None:
        prepare()
        pn.extension("filedropper")  # a page opened later cannot load its scripts
        pn.config.raw_css = [asset("widgets.css")]
        self._link = html_pane(margin=0, height=0)
        self._pages: dict[str, Page] = {}
        self._places = {name: pn.Column(sizing_mode="stretch_width") for name in PLACES}
        query = {name: values[-1].decode(errors="replace") for name, values in pn.state.session_args.items()}
        self._slug = query["page"] if query.get("page") in PAGES else next(iter(PAGES))
        self._menu = pn.widgets.RadioButtonGroup(
            options={label: slug for slug, (label, _) in PAGES.items()},
            value=self._slug,
            margin=0,
            stylesheets=[asset("menu.css")],
        )
        self._menu.param.watch(self._switch, "value")
        page = self._page(self._slug)
        unusable = apply_query(page, query)
        self._show(page)
        if unusable:
            page.work.problem.show(f"This link's {', '.join(unusable)} could not be read, so was left out.")

    def open_page(self, slug: str, /, **settings: Any) -> None:
        self._page(slug).param.update(**settings)
        self._menu.value = slug

    def template(self) -> pn.Template:
        """The page to serve, tied to the present session."""
        if document := pn.state.curdoc:
            document.title, document.theme = "bfexplorer", THEME
            document.on_session_destroyed(self._close)
        items = {"menu": self._menu, "link": self._link, **self._places}
        return _Template(asset("page.html"), items=items, location=False)

    def servable(self) -> None:
        self.template().servable()

    def _page(self, slug: str) -> "Page":
        if slug not in self._pages:
            page = getattr(import_module(f"bfexplorer.dashboard.{slug}"), PAGES[slug][1])()
            page.open_page = self.open_page
            page.param.watch(self._write_link, list(linked(type(page))))
            self._pages[slug] = page
        return self._pages[slug]

    def _switch(self, event: Any) -> None:
        page = self._page(event.new)
        self._pages[self._slug].pause()
        self._slug = event.new
        self._show(page)

    def _show(self, page: "Page") -> None:
        for name, place in self._places.items():
            place.objects = [getattr(page, name)]
        self._write_link()
        page.start()

    def _write_link(self, *events: Any) -> None:
        # Panel's Location would add a step to the Back button's history with every change of a control.
        query = to_query(self._slug, self._pages[self._slug])  # percent-encoded, so it cannot end the string
        self._link.object = f'<script>history.replaceState(null, "", "{query}")</script>'

    def _close(self, session_context: Any) -> None:
        for page in self._pages.values():
            page.work.close()
        self._pages.clear()
