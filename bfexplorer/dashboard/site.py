"""One visit to the dashboard: the page that its address names, with the browser's locker behind it.

Each page is a visit of its own. All that it shows follows from its address and the locker, so a reload,
Back, Forward and a lost connection are all mended the same way: by loading the address again.
"""

import gc
import json
import logging
import re
import secrets
import sys
import threading
import time
from collections.abc import Sequence
from functools import cache, partial
from importlib import import_module
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl

import panel as pn
from bokeh.settings import settings as bokeh_settings

from bfexplorer.dashboard.frame import controls
from bfexplorer.dashboard.frame.link import apply_query, linked, to_query
from bfexplorer.dashboard.frame.locker import Lockers
from bfexplorer.dashboard.frame.text import Text, asset, html_pane
from bfexplorer.dashboard.frame.turns import drawing_turn, preload
from bfexplorer.execution.plan import choose_seed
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
COOKIE = "bfexplorer"
TIDY_SECONDS = 60
LAST_WRITE_SECONDS = 10  # after which cancelled workers have stopped writing to a locker
_NEEDED_LATER = ("bfexplorer.dashboard.simulate.detail", "scipy.cluster.hierarchy", "matplotlib.pyplot")
_SEED = choose_seed(None)  # every visitor starts with it, so that a class shares its first replicates


@cache
def prepare() -> Lockers:
    """Once in a server's life: start the workers, and import the first page while they load their kernels."""
    lockers = Lockers.from_environment()
    shared_pool()
    first, *others = (f"bfexplorer.dashboard.{slug}" for slug in PAGES)
    import_module(first)
    preload([*others, *_NEEDED_LATER])
    threading.Thread(target=_keep_tidy, args=(lockers,), name="bfexplorer lockers", daemon=True).start()
    sys.setswitchinterval(0.001)  # the event loop waits this long for any other thread at every system call
    bokeh_settings.perform_document_validation = False  # a developer's check, which walks every model
    gc.freeze()  # or every full collection stalls all visitors while it walks the libraries
    return lockers


def _keep_tidy(lockers: Lockers) -> None:
    while True:
        try:
            lockers.tidy()
        except OSError:
            logging.getLogger(__name__).exception("Old uploads and results could not be deleted.")
        time.sleep(TIDY_SECONDS)


class _Template(pn.Template):
    """Spares each visit two costs that together were a third of its time."""

    def __repr__(self) -> str:
        return "Template"  # Panel describes every component again as each one is added

    def server_doc(self, doc: Any = None, *args: Any, **kwargs: Any) -> Any:
        doc = doc or pn.state.curdoc
        with doc.models.freeze():  # or Bokeh walks all models again for each place
            return super().server_doc(doc, *args, **kwargs)


class Dashboard:
    """`links` are the addresses by which a class reaches this server. The page offers them as QR codes."""

    def __init__(self, links: Sequence[str] = ()) -> None:
        self._lockers, self._links = prepare(), links
        pn.config.raw_css = [asset("widgets.css")]
        pn.extension("filedropper")  # a drop box that is opened later cannot load its scripts
        secret = pn.state.cookies.get(COOKIE, "")
        self._secret = secret if re.fullmatch("[0-9a-f]{32}", secret) else secrets.token_hex(16)
        self._locker = self._lockers.of(self._secret)
        self._script = html_pane(margin=0, height=0)
        self._leaving = False

        query = {name: values[-1].decode(errors="replace") for name, values in pn.state.session_args.items()}
        self._slug = query["page"] if query.get("page") in PAGES else next(iter(PAGES))
        if query.keys() <= {"page", "theme"}:
            query = dict(parse_qsl(self._locker.remembered(self._slug), keep_blank_values=True))
        self._places = {name: pn.Column(sizing_mode="stretch_width") for name in PLACES}
        self._page: Page | None = None
        # Not sooner, since a browser loses updates that are sent while it first draws.
        pn.state.onload(lambda: pn.state.execute(partial(self._fill, query)))

    def template(self) -> pn.Template:
        """The page to serve, tied to the present session."""
        if document := pn.state.curdoc:
            document.title, document.theme = "bfexplorer", THEME
            document.on_session_destroyed(lambda context: self._close())
        items = {"script": self._script, **self._places}
        template = _Template(asset("page.html"), items=items, location=False)
        variables = {
            "menu": {slug: label for slug, (label, _) in PAGES.items()},
            "slug": self._slug,
            "cookie": f"{COOKIE}={self._secret}; SameSite=Lax; max-age={400 * 86_400}",
            "page_script": asset("page.js"),
            "qr_codes": {link: _qr_code(link) for link in self._links},
        }
        for name, value in variables.items():
            template.add_variable(name, value)
        return template

    def servable(self) -> None:
        self.template().servable()

    async def _fill(self, query: dict[str, str]) -> None:
        """A visit begins as an empty frame, and a class that arrives at once gets results before controls."""
        async with drawing_turn():
            self._page = page = self._new_page(self._slug, seed=_SEED)
            unusable = apply_query(page, query, self._locker)
            page.open_page = self._open_page
            page.param.watch(
                lambda *events: self._write_address(page), list(linked(type(page))), precedence=1
            )
            self._write_address(page)
            self._show(status=[page.status], body=[page.body])
            page.start()
            if unusable:
                page.work.problem.show(
                    f"This link's {', '.join(unusable)} could not be read, so was left out."
                )
        async with drawing_turn():
            keeping = controls.fold("Your files and results", partial(self._keeping, page))
            self._show(heading=[page.heading], sidebar=[page.sidebar, keeping])

    def _show(self, **parts: list[Any]) -> None:
        for name, objects in parts.items():
            self._places[name].objects = objects

    def _new_page(self, slug: str, **settings: Any) -> "Page":
        kind = getattr(import_module(f"bfexplorer.dashboard.{slug}"), PAGES[slug][1])
        return kind(locker=self._locker, **settings)

    def _open_page(self, slug: str, /, **settings: Any) -> None:
        self._leave("go", to_query(slug, self._new_page(slug, **settings), self._locker))

    def _write_address(self, page: "Page") -> None:
        # Panel's Location would add a step to the Back button's history with every change of a control.
        if not self._leaving:
            query = to_query(self._slug, page, self._locker)
            self._locker.remember(self._slug, query)
            self._tell("address", query, page.steps)

    def _keeping(self, page: "Page") -> list[Any]:
        text = (
            "This server keeps your uploads, results and settings for this browser alone, until "
            f"{self._lockers.days:g} days after you last use them. All visitors share "
            f"{self._lockers.megabytes:,g} MB: when that is full, whoever holds most loses their oldest."
        )
        reset = page.defaults(but=["seed"])
        return [
            Text(text, kind="note", margin=(2, 8)),
            controls.button("Return to the default settings", lambda: page.step(**reset), **controls.FILL),
            controls.button("Delete all of mine from the server", self._delete, **controls.FILL),
        ]

    def _delete(self) -> None:
        self._close()
        self._locker.empty()
        timer = threading.Timer(LAST_WRITE_SECONDS, self._locker.empty)
        timer.daemon = True
        timer.start()
        self._leave("startAfresh", f"page={self._slug}", COOKIE)

    def _leave(self, function: str, *arguments: Any) -> None:
        self._leaving = True
        self._tell(function, *arguments)

    def _tell(self, function: str, *arguments: Any) -> None:
        """Call a function of page.js. Queries are percent-encoded, so they cannot end the script."""
        self._script.object = f"<script>bfexplorer.{function}(...{json.dumps(arguments)})</script>"

    def _close(self) -> None:
        if self._page:
            self._page.work.close()


@cache
def _qr_code(link: str) -> str:
    import segno

    return segno.make(link, micro=False).svg_inline(omitsize=True, light="white")
